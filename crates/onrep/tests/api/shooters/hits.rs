//! The server sees each target as the shooter drew it.

use onrep::save::Load;

use super::*;
use crate::saves::text_of;

/// A shooter, and targets of each kind.
struct Range {
    net: Harness,
    shooter: ClientId,
    gun: Ref<Soldier>,
    bots: [Ref<Soldier>; 2],
    players: Vec<(ClientId, Ref<Soldier>, FixedStep)>,
    steps: FixedStep,
    shots: usize,
}

#[derive(Clone, Copy)]
enum Weapon {
    Input,
    Call,
}

impl Range {
    fn new(join_shooter: impl FnOnce(&mut Harness) -> ClientId) -> Self {
        let (mut net, shooter, gun) = range_with(join_shooter);
        let bots = [f32::INFINITY, 10.0].map(|hertz| {
            net.world().spawn_with(Soldier::default(), Spawn::new().frequency(hertz)).unwrap()
        });
        let mut players = Vec::new();
        for (seed, hertz) in [(1, f32::INFINITY), (2, 20.0)] {
            let client = join(&mut net, rough(seed).jitter(ms(30)));
            let options = Spawn::new().owner(client).frequency(hertz);
            let soldier = net.world().spawn_with(Soldier::default(), options).unwrap();
            players.push((client, soldier, FixedStep::new(STEP)));
        }
        net.run_until_synced();
        Self { net, shooter, gun, bots, players, steps: FixedStep::new(STEP), shots: 0 }
    }

    /// Gives the misses, in order of size.
    fn shoot_for(&mut self, time: Duration, weapon: Weapon) -> Vec<f32> {
        let Self { net, shooter, gun, bots, players, steps, shots } = self;
        let targets: Vec<_> = players.iter().map(|(_, it, _)| *it).chain(*bots).collect();
        play(net, time, |net, turn| {
            let Turn::Client(id) = turn else {
                let scale = net.world().time_scale();
                let stride = strafe(net.world().time()) * SPEED * TICK * scale;
                return bots.iter().for_each(|bot| net.world()[*bot].at[0] += stride);
            };
            let client = net.client(id);
            let now = client.world().time();
            if let Some((_, soldier, steps)) = players.iter_mut().find(|(it, ..)| *it == id) {
                while steps.tick(now) {
                    _ = client.input(*soldier, Input { run: strafe(now), shot: None });
                }
            }
            while id == *shooter && steps.tick(now) {
                *shots += 1;
                let target = targets[*shots % targets.len()];
                let Ok(drawn) = client.world().get(target).map(|it| it.at[0]) else { continue };
                _ = match weapon {
                    Weapon::Input => {
                        client.input(*gun, Input { run: 0.0, shot: Some((target, drawn)) })
                    }
                    Weapon::Call => client.world_mut().call(*gun).shoot(target, drawn),
                };
            }
        });
        let mut misses = take_misses(net);
        misses.sort_by(f32::total_cmp);
        misses
    }
}

#[track_caller]
fn assert_exact(misses: &[f32]) {
    assert!(misses.len() > 50, "{} shots", misses.len());
    assert!(misses[misses.len() - 1] < 0.02, "{:?}", &misses[misses.len() - 5..]);
}

#[test]
fn on_a_steady_link_every_kind_of_target_is_seen_to_the_centimetre() {
    for weapon in [Weapon::Input, Weapon::Call] {
        let mut range = Range::new(|net| join(net, steady()));
        assert_exact(&range.shoot_for(ms(6000), weapon));
    }
}

#[test]
fn so_it_is_for_the_host_and_for_a_client_with_slow_frames() {
    assert_exact(&Range::new(Harness::add_host).shoot_for(ms(4000), Weapon::Input));
    let mut range = Range::new(|net| net.add_client(steady()));
    range.net.set_frame(range.shooter, ms(50));
    assert_exact(&range.shoot_for(ms(4000), Weapon::Input));
}

#[test]
fn under_loss_nearly_every_shot_is_within_a_head() {
    for weapon in [Weapon::Input, Weapon::Call] {
        let misses = Range::new(|net| join(net, rough(7))).shoot_for(ms(20_000), weapon);
        assert!(misses[misses.len() * 98 / 100] < 0.12, "{:?}", &misses[misses.len() - 30..]);
    }
}

#[test]
fn shots_hit_again_after_a_resume_and_in_slow_motion() {
    let mut range = Range::new(|net| join(net, steady()));
    range.shoot_for(ms(1000), Weapon::Input);
    range.net.reconnect(range.shooter, steady());
    range.shoot_for(ms(1500), Weapon::Input);
    assert_exact(&range.shoot_for(ms(2000), Weapon::Input));

    range.net.world().set_time_scale(0.5).unwrap();
    assert_exact(&range.shoot_for(ms(4000), Weapon::Input));
}

#[test]
fn a_history_is_not_saved_and_starts_again_after_a_load() {
    let mut range = Range::new(|net| join(net, steady()));
    range.shoot_for(ms(1000), Weapon::Input);
    let text = text_of(range.net.server());
    assert!(!text.contains('$'), "{text}");
    range.net.server().load_json(text, Load::new()).unwrap();
    for client in [range.shooter, range.players[0].0, range.players[1].0] {
        range.net.reconnect(client, steady());
    }
    range.net.run_until_synced();
    take_misses(&mut range.net);
    assert_exact(&range.shoot_for(ms(2000), Weapon::Input));
}

#[test]
fn a_validator_and_a_call_with_no_body_see_what_the_caller_drew() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let bot = net.world().spawn(Soldier::default()).unwrap();
    net.run_until_synced();
    net.take_server_events();
    let mut calls = 0;
    play(&mut net, ms(2000), |net, turn| {
        if turn != Turn::Server {
            let drawn = net.client_world(client)[bot].at[0];
            return net.world_of(client).call(gun).point(bot, drawn).unwrap();
        }
        for event in net.take_server_events() {
            let ServerEvent::Call(call) = event else { panic!("{event:?}") };
            let Some((_, SoldierCall::Point { drawn, .. })) = call.get::<Soldier>() else {
                panic!()
            };
            let world = net.server_world();
            assert!((call.as_seen(world, bot).unwrap().at[0] - drawn).abs() < 0.02);
            assert_eq!(call.all_as_seen::<Soldier>(world).count(), 2);
            calls += 1;
        }
        net.world()[bot].at[0] += SPEED * TICK;
    });
    assert!(calls > 250, "{calls}");
}

#[test]
fn an_input_that_does_not_change_still_says_what_each_frame_drew() {
    #[derive(Actor, Default)]
    struct Beam;

    impl Predict for Beam {
        type Input = Ref<Soldier>;
        const STEP: Duration = STEP;

        fn validate(&self, _: &Ref<Soldier>) -> Verdict {
            Verdict::Accept
        }

        fn step(&mut self, _: &Ref<Soldier>, _: &World) {}

        fn after_step(&mut self, target: &Ref<Soldier>, cx: &mut Context<Self>) {
            let seen = cx.as_seen(*target).unwrap().at[0];
            cx.resource_mut::<Vec<f32>>().unwrap().push(seen);
        }
    }

    for frame in [FRAME, ms(33), ms(50)] {
        let mut net =
            harness(Protocol::builder("beams").predicted::<Beam>().predicted::<Soldier>());
        net.world().insert_resource(Vec::<f32>::new());
        let client = net.add_client(steady());
        net.set_frame(client, frame);
        let beam = net.world().spawn_with(Beam, Spawn::new().owner(client)).unwrap();
        let bot = net.world().spawn(Soldier::default()).unwrap();
        net.run_until_synced();
        let (mut steps, mut drawn) = (FixedStep::new(STEP), Vec::new());
        play(&mut net, ms(3000), |net, turn| match turn {
            Turn::Server => net.world()[bot].at[0] += SPEED * TICK,
            Turn::Client(_) => {
                while steps.tick(net.now()) {
                    drawn.push(net.client_world(client)[bot].at[0]);
                    net.client(client).input(beam, bot).unwrap();
                }
            }
        });
        let seen = net.world().remove_resource::<Vec<f32>>().unwrap();
        let misses: Vec<_> =
            seen.iter().zip(drawn).map(|(seen, drawn)| (seen - drawn).abs()).collect();
        assert!(
            misses.len() > 150 && misses.iter().all(|miss| *miss < 0.02),
            "{frame:?}: {misses:?}"
        );
    }
}

#[test]
fn with_no_player_it_is_the_actor_as_it_is_and_with_no_history_it_is_nothing() {
    #[derive(Actor, Default)]
    struct Rock;

    let mut net = harness(Protocol::builder("rocks").predicted::<Soldier>().actor::<Rock>());
    let world = net.world();
    let soldier = world.spawn(Soldier { at: [0.123, 0.0], ammo: 3, health: 0 }).unwrap();
    let rock = world.spawn(Rock).unwrap();
    assert_eq!(world.as_seen(soldier).map(|it| (it.at[0], it.ammo)), Some((0.123, 3)));
    assert!(world.as_seen(rock).is_none());
    world.despawn(soldier).unwrap();
    assert!(world.as_seen(soldier).is_none());
}

#[test]
fn a_history_of_more_than_ten_seconds_is_refused() {
    #[derive(Actor, Default)]
    #[actor(history = 500)]
    struct Ghost;

    let error = Protocol::builder("ghosts").actor::<Ghost>().build().unwrap_err();
    assert!(error.to_string().starts_with("Ghost's `history` is in seconds"), "{error}");
}
