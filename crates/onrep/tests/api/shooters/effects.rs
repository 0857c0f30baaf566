//! With `with_motion`, what happens to a replica happens when its drawn motion gets there.

use onrep::Edit;

use super::*;

const SHELL_SPEED: f32 = 30.0;
/// A little more than a shell flies in one frame.
const ONE_FRAME: f32 = 0.25;

#[derive(Actor, Default)]
#[actor(with_motion, on_spawn = appear)]
struct Shell {
    #[rep(interpolate, quantise = 0.01)]
    x: f32,
    #[rep(notify = on_armed)]
    is_armed: bool,
    #[rep(edits = on_marks)]
    marks: Vec<u8>,
    /// What the game's own code has been told, in order.
    heard: Vec<&'static str>,
}

#[onrep::rpcs]
impl Shell {
    fn appear(&mut self, _: &mut Context<Self>) {
        self.heard.push("spawn");
    }

    fn on_armed(&mut self, _: &mut Context<Self>, _: &bool) {
        self.heard.push("armed");
    }

    fn on_marks(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, u8>]) {
        self.heard.extend(edits.iter().map(|_| "mark"));
    }

    #[multicast(reliable)]
    fn burst(&mut self, cx: &mut Context<Self>, x: f32);

    #[multicast(unreliable)]
    fn whistle(&mut self, cx: &mut Context<Self>, x: f32);
}

#[derive(Actor, Default)]
struct Referee {
    #[rep(notify = on_shell)]
    shell: Ref<Shell>,
    resolved: u32,
}

#[onrep::rpcs]
impl Referee {
    fn on_shell(&mut self, cx: &mut Context<Self>, _: &Ref<Shell>) {
        self.resolved += u32::from(cx.contains(self.shell));
    }

    #[multicast(reliable)]
    fn point_at(&mut self, cx: &mut Context<Self>, shell: Ref<Shell>);
}

fn scene(link: Option<Conditions>) -> (Harness, ClientId) {
    let mut net = harness(Protocol::builder("shells").actor::<Shell>().actor::<Referee>());
    let client = match link {
        Some(link) => net.add_client(link),
        None => net.add_host(),
    };
    net.set_frame(client, FRAME);
    net.run_until_synced();
    net.take_events(client);
    (net, client)
}

/// Fires a shell that is armed at 10 m, whistles at 20 m and bursts at 30 m. Gives each thing that the
/// client's game noticed, and where the shell was last drawn then.
fn fire(net: &mut Harness, client: ClientId, hertz: f32) -> Vec<(&'static str, f32)> {
    let (mut shell, mut noticed, mut drawn, mut was_armed) = (None, Vec::new(), 0.0, false);
    play(net, ms(2500), |net, turn| {
        if turn == Turn::Server {
            let world = net.world();
            let Some(shell) = shell else {
                return shell =
                    world.spawn_with(Shell::default(), Spawn::new().frequency(hertz)).ok();
            };
            let Ok(it) = world.get_mut(shell) else { return };
            it.x += SHELL_SPEED * TICK;
            let x = it.x;
            match x.round() as u32 {
                10 => world[shell].is_armed = world.force_update(shell).is_ok(),
                20 => world.call(shell).whistle(x).unwrap(),
                30 => world.call(shell).burst(x).and_then(|()| world.despawn(shell)).unwrap(),
                _ => {}
            }
            return;
        }
        if let Some((_, it)) = net.client_world(client).iter::<Shell>().next() {
            drawn = it.x;
            if it.is_armed && !std::mem::replace(&mut was_armed, true) {
                noticed.push(("armed", drawn));
            }
        }
        for event in net.take_events(client) {
            match event {
                ClientEvent::Spawned(_) => noticed.push(("spawn", drawn)),
                ClientEvent::Call(call) => match call.get::<Shell>() {
                    Some((_, ShellCall::Whistle { .. })) => noticed.push(("whistle", drawn)),
                    _ => noticed.push(("burst", drawn)),
                },
                ClientEvent::Despawned { state, .. } => {
                    assert_eq!(state.get::<Shell>().unwrap().heard, ["spawn", "armed"]);
                    noticed.push(("despawn", drawn));
                }
                _ => {}
            }
        }
    });
    noticed
}

#[track_caller]
fn assert_in_step(noticed: &[(&str, f32)]) {
    let wanted =
        [("spawn", 0.0), ("armed", 10.0), ("whistle", 20.0), ("burst", 30.0), ("despawn", 30.0)];
    assert_eq!(noticed.len(), wanted.len(), "{noticed:?}");
    for ((what, x), (wanted, wanted_x)) in noticed.iter().zip(wanted) {
        assert!(*what == wanted && (x - wanted_x).abs() <= ONE_FRAME, "{noticed:?}");
    }
}

#[test]
fn a_spawn_a_field_calls_and_a_despawn_each_come_where_they_happened() {
    for hertz in [f32::INFINITY, 5.0] {
        for link in [None, Some(steady()), Some(steady().jitter(ms(10)).duplication(0.2).seed(1))] {
            let (mut net, client) = scene(link);
            assert_in_step(&fire(&mut net, client, hertz));
        }
    }
}

#[test]
fn so_they_do_after_a_resume_and_when_packets_overtake_each_other() {
    let (mut net, client) = scene(Some(steady()));
    net.reconnect(client, steady());
    net.run_until_synced();
    assert_in_step(&fire(&mut net, client, f32::INFINITY));

    let (mut net, client) = scene(Some(steady().jitter(ms(40)).seed(2)));
    fire(&mut net, client, f32::INFINITY);
    for _ in 0..10 {
        let mut noticed = fire(&mut net, client, f32::INFINITY);
        // It appears at the first state that came, which may not be the first that was sent.
        noticed[0].1 = 0.0;
        assert_in_step(&noticed);
    }
}

#[test]
fn under_loss_each_reliable_effect_still_comes_once_and_in_order() {
    for seed in 0..20 {
        let (mut net, client) = scene(Some(rough(seed).loss(0.2)));
        let noticed = fire(&mut net, client, f32::INFINITY);
        let names = noticed.iter().map(|(what, _)| *what).filter(|what| *what != "whistle");
        assert_eq!(
            names.collect::<Vec<_>>(),
            ["spawn", "armed", "burst", "despawn"],
            "seed {seed}"
        );
    }
}

#[test]
fn received_has_the_newest_state_while_the_struct_waits() {
    let (mut net, client) = scene(Some(steady()));
    let shell = net.world().spawn(Shell::default()).unwrap();
    net.run_until_synced();
    net.world()[shell].marks = vec![1, 2];
    net.run_until(|net| net.client(client).received(shell).unwrap().marks == [1, 2]);
    assert!(net.client_world(client)[shell].marks.is_empty());
    net.world()[shell].marks.push(3);
    net.run_until_synced();
    let replica = &net.client_world(client)[shell];
    assert_eq!(
        (&replica.marks[..], &replica.heard[..]),
        (&[1, 2, 3][..], &["spawn", "mark", "mark", "mark"][..])
    );
}

#[test]
fn nothing_waits_for_its_owner_or_with_interpolation_off() {
    for gains_it in [true, false] {
        let (mut net, client) = scene(Some(steady()));
        let shell = net
            .world()
            .spawn_with(Shell { is_armed: true, ..Shell::default() }, Spawn::new().frequency(0.5))
            .unwrap();
        net.world().call(shell).burst(0.0).unwrap();
        net.run_for(ms(500));
        assert!(!net.client_world(client).contains(shell) && net.take_events(client).is_empty());

        if gains_it {
            net.world().set_owner(shell, client).unwrap();
        } else {
            net.client(client).set_interpolation(false);
        }
        net.run_for(ms(100));
        assert_eq!(net.client_world(client)[shell].heard, ["armed", "spawn"]);
        let events = net.take_events(client);
        assert!(
            matches!(events[..], [ClientEvent::Spawned(_), ClientEvent::Call(_)]),
            "{events:?}"
        );
    }
}

#[test]
fn a_call_that_names_a_waiting_actor_brings_its_spawn_forward_and_a_field_waits_for_it() {
    for is_called in [true, false] {
        let (mut net, client) = scene(Some(steady()));
        let shell = net.world().spawn_with(Shell::default(), Spawn::new().frequency(1.0)).unwrap();
        let referee = net.world().spawn(Referee { shell, resolved: 0 }).unwrap();
        if is_called {
            net.world().call(referee).point_at(shell).unwrap();
        }
        net.run_for(ms(300));
        assert_eq!(net.client_world(client).contains(shell), is_called);
        net.run_until_synced();
        assert_eq!(net.client_world(client)[referee].resolved, 1);
        let events = net.take_events(client);
        let spawn = events
            .iter()
            .position(|it| matches!(it, ClientEvent::Spawned(actor) if *actor == shell));
        let call = events.iter().position(|it| matches!(it, ClientEvent::Call(_)));
        assert!(spawn.is_some() && (call > spawn) == is_called, "{events:?}");
    }
}

#[test]
fn a_joiner_has_every_actor_by_the_time_that_it_is_synced() {
    let (mut net, _) = scene(Some(steady()));
    let shell = net.world().spawn_with(Shell::default(), Spawn::new().frequency(1.0)).unwrap();
    let joiner = join(&mut net, steady());
    net.run_until(|net| net.client(joiner).is_synced());
    assert!(net.client_world(joiner).contains(shell));
}

#[test]
fn an_actor_that_comes_back_before_it_is_seen_to_go_stays() {
    let (mut net, client) = scene(Some(steady()));
    let shell = net.world().spawn(Shell::default()).unwrap();
    net.run_until_synced();
    net.take_events(client);
    net.world().hide(shell, client).unwrap();
    net.step();
    net.world().show(shell, client).unwrap();
    net.world()[shell].is_armed = true;
    net.run_until_synced();
    assert!(net.client_world(client)[shell].is_armed);
    assert!(matches!(net.take_events(client)[..], [ClientEvent::Changed(_)]));
}

#[test]
fn the_last_calls_of_a_server_come_before_its_reason() {
    let (mut net, client) = scene(Some(steady()));
    let shell = net.world().spawn(Shell::default()).unwrap();
    net.world().call(shell).burst(0.0).unwrap();
    net.server().shutdown("closed");
    net.run_for(ms(500));
    let events = net.take_events(client);
    use ClientEvent::*;
    assert!(
        matches!(events[..], [Spawned(_), Call(_), Despawned { .. }, Disconnected(_)]),
        "{events:?}"
    );
}

#[test]
fn the_first_change_and_the_end_of_a_level_actor_wait_too() {
    let (mut net, client) = scene(Some(steady()));
    let placed = || (Shell::default(), Spawn::new().level_key("mine").frequency(2.0));
    let shell = net.world().spawn_with(placed().0, placed().1).unwrap();
    net.world_of(client).spawn_with(placed().0, placed().1).unwrap();
    net.run_until_synced();
    net.world()[shell].is_armed = true;
    net.world().force_update(shell).unwrap();
    net.run_for(ms(300));
    assert!(!net.client_world(client)[shell].is_armed);
    net.run_until_synced();
    assert_eq!(net.client_world(client)[shell].heard, ["spawn", "armed"]);

    net.world().despawn(shell).unwrap();
    net.run_for(ms(300));
    assert!(net.client_world(client).contains(shell));
    net.run_until_synced();
    assert!(!net.client_world(client).contains(shell));
}

#[test]
fn a_shot_appears_at_the_muzzle_of_a_fast_player_as_others_draw_it() {
    #[derive(Actor, Default)]
    #[actor(with_motion)]
    struct Ship {
        #[rep(interpolate, quantise = 0.01)]
        x: f32,
    }

    impl Predict for Ship {
        type Input = bool;
        const STEP: Duration = STEP;

        fn validate(&self, _: &bool) -> Verdict {
            Verdict::Accept
        }

        fn step(&mut self, _: &bool, _: &World) {
            self.x += SHELL_SPEED * STEP.as_secs_f32();
        }

        fn after_step(&mut self, fires: &bool, cx: &mut Context<Self>) {
            if *fires {
                cx.spawn(Shell { x: self.x, ..Shell::default() }).unwrap();
            }
        }
    }

    let mut net = harness(Protocol::builder("ships").predicted::<Ship>().actor::<Shell>());
    let (pilot, onlooker) = (join(&mut net, rough(5).jitter(ms(40))), join(&mut net, steady()));
    let ship = net.world().spawn_with(Ship::default(), Spawn::new().owner(pilot)).unwrap();
    net.run_until_synced();
    let (mut steps, mut given, mut gaps) = (FixedStep::new(STEP), 0, Vec::new());
    play(&mut net, ms(10_000), |net, turn| {
        while turn == Turn::Client(pilot) && steps.tick(net.now()) {
            given += 1;
            net.client(pilot).input(ship, given > 120 && given % 7 == 0).unwrap();
        }
        for event in
            if turn == Turn::Client(onlooker) { net.take_events(onlooker) } else { Vec::new() }
        {
            let world = net.client_world(onlooker);
            if let ClientEvent::Spawned(shell) = event
                && let Some(shell) = world.cast::<Shell>(shell)
            {
                gaps.push((world[shell].x - world[ship].x).abs());
            }
        }
    });
    gaps.sort_by(f32::total_cmp);
    assert!(gaps.len() > 60 && gaps[gaps.len() - 3] <= ONE_FRAME, "{gaps:?}");
}
