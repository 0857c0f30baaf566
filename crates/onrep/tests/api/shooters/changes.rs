//! A shot sees what was drawn even as its target is hidden, cloaked, orphaned or paused.

use onrep::{Placement, Pose, Spawner};

use super::*;

#[derive(Actor, Default)]
#[actor(history = 0.6, with_motion)]
struct Train {
    #[rep(position, interpolate)]
    movement: Movement,
}

#[derive(Actor, Default)]
#[actor(history = 0.6, with_motion)]
struct Bandit {
    #[rep(position, interpolate)]
    place: Placement,
    #[rep(interpolate, when = is_shown)]
    glow: f32,
    #[rep]
    is_cloaked: bool,
}

impl Bandit {
    fn is_shown(&self) -> bool {
        !self.is_cloaked
    }
}

#[derive(Actor, Default)]
struct Sheriff {
    #[rep(position, interpolate)]
    place: Placement,
}

/// What a frame drew: the sheriff's x, and the bandit's x and glow.
#[derive(Replicate, Clone, Copy, Debug)]
struct Drawn {
    own: f32,
    bandit: Option<[f32; 2]>,
}

impl Predict for Sheriff {
    type Input = Drawn;
    const STEP: Duration = STEP;

    fn validate(&self, _: &Drawn) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &Drawn, _: &World) {}

    fn predict_spawns(&self, drawn: &Drawn, spawner: &mut Spawner) {
        assert!((self.place.pose(spawner).position[0] - drawn.own).abs() < 0.2);
    }

    fn after_step(&mut self, drawn: &Drawn, cx: &mut Context<Self>) {
        let bandit = cx.all_as_seen::<Bandit>().next();
        let bandit = bandit.map(|(_, it)| [it.place.position[0], it.glow]);
        let seen = Drawn { own: self.place.pose(cx).position[0], bandit };
        cx.resource_mut::<Vec<[Drawn; 2]>>().unwrap().push([*drawn, seen]);
    }
}

#[derive(Clone, Copy)]
struct Cast {
    player: ClientId,
    train: Ref<Train>,
    bandit: Ref<Bandit>,
    sheriff: Ref<Sheriff>,
}

/// Plays five seconds in which all moves at 10 m/s, for a remote player and for the host. `script` is
/// given each tick's number, from 0 before the first. Checks that at most `allowed` shots saw something
/// else than was drawn.
#[track_caller]
fn assert_seen_as_drawn(allowed: usize, script: fn(&mut World, Cast, u32)) {
    for is_host in [false, true] {
        let types = Protocol::builder("west").actor::<Train>().actor::<Bandit>();
        let mut net = harness(types.predicted::<Sheriff>());
        let player = if is_host { net.add_host() } else { net.add_client(steady()) };
        net.set_frame(player, FRAME);
        let world = net.world();
        world.insert_resource(Vec::<[Drawn; 2]>::new());
        let train = world.spawn(Train::default()).unwrap();
        let bandit = world.spawn(Bandit::default()).unwrap();
        let sheriff = world.spawn_with(Sheriff::default(), Spawn::new().owner(player)).unwrap();
        let cast = Cast { player, train, bandit, sheriff };
        script(world, cast, 0);
        net.run_until_synced();

        let (mut tick, mut steps) = (0, FixedStep::new(STEP));
        play(&mut net, ms(5000), |net, turn| match turn {
            Turn::Server => {
                tick += 1;
                move_all(net.world(), bandit);
                script(net.world(), cast, tick);
            }
            Turn::Client(_) => {
                let world = net.client_world(player);
                let bandit = world.pose(bandit).map(|it| [it.position[0], world[bandit].glow]);
                let drawn = Drawn { own: world.pose(sheriff).unwrap().position[0], bandit };
                while tick > 30 && steps.tick(net.client_world(player).time()) {
                    net.client(player).input(sheriff, drawn).unwrap();
                }
            }
        });
        let shots = net.world().remove_resource::<Vec<[Drawn; 2]>>().unwrap();
        let wide: Vec<_> = shots.iter().filter(|[drawn, seen]| !is_near(drawn, seen)).collect();
        assert!(shots.len() > 100 && wide.len() <= allowed, "{} shots: {wide:?}", shots.len());
    }
}

fn move_all(world: &mut World, bandit: Ref<Bandit>) {
    let step = 10.0 * TICK * world.time_scale();
    world.each::<Train>(|_, it| it.movement.position[0] += step);
    world[bandit].glow += step;
    if world[bandit].place.parent().is_none() {
        world[bandit].place.position[0] += step;
    }
}

fn is_near(drawn: &Drawn, seen: &Drawn) -> bool {
    let numbers =
        |it: &Drawn| it.bandit.map_or([it.own, -99.0, 0.0], |[x, glow]| [it.own, x, glow]);
    distance(numbers(drawn), numbers(seen)) < 0.12
}

#[test]
fn a_riders_shot_starts_where_it_drew_itself() {
    assert_seen_as_drawn(0, |world, Cast { train, sheriff, .. }, tick| {
        if tick == 0 {
            world.attach(sheriff, train, Pose::default()).unwrap();
        }
    });
}

#[test]
fn a_rider_is_found_when_its_parent_has_just_ended() {
    assert_seen_as_drawn(0, |world, Cast { train, bandit, .. }, tick| match tick {
        0 => world.attach(bandit, train, Pose::default()).unwrap(),
        70 => world.despawn(train).unwrap(),
        _ => {}
    });
}

#[test]
fn a_rider_is_found_when_the_player_lacks_its_parent() {
    assert_seen_as_drawn(0, |world, Cast { player, train, bandit, .. }, tick| {
        if tick == 0 {
            world.attach(bandit, train, Pose::default()).unwrap();
            world.hide(train, player).unwrap();
        }
    });
}

#[test]
fn a_rider_is_missed_only_briefly_as_its_parent_goes_out_of_sight_and_comes_back() {
    assert_seen_as_drawn(20, |world, Cast { player, train, bandit, .. }, tick| match tick {
        0 => world.attach(bandit, train, Pose::default()).unwrap(),
        50 => world.hide(train, player).unwrap(),
        100 => world.show(train, player).unwrap(),
        _ => {}
    });
}

#[test]
fn a_shot_learns_nothing_of_where_a_target_went_as_it_was_hidden() {
    assert_seen_as_drawn(0, |world, Cast { player, bandit, .. }, tick| {
        if tick == 60 {
            world.hide(bandit, player).unwrap();
            world[bandit].place.position[0] = 100.0;
        }
    });
}

#[test]
fn a_field_is_withdrawn_and_revealed_in_step_and_alike_on_both_sides() {
    assert_seen_as_drawn(0, |world, Cast { bandit, .. }, tick| {
        world[bandit].is_cloaked = (60..90).contains(&tick);
    });
}

#[test]
fn shots_that_a_pause_holds_are_no_older_for_it() {
    assert_seen_as_drawn(0, |world, _, tick| {
        world.set_time_scale(if (60..120).contains(&tick) { 0.0 } else { 1.0 }).unwrap();
    });
}
