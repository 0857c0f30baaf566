//! Reconnecting: within the grace period, after it, and to a server that has restarted.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::Start;
use onrep::link::{self, Conditions, DisconnectKind, Side};
use onrep::prelude::*;
use onrep::testing::Harness;

const GRACE: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Moon {
    #[rep]
    mass: u32,
    #[rep]
    survey: Vec<u8>,
    #[rep(owner_only)]
    claim: u32,
}

#[onrep::rpcs]
impl Moon {
    #[server(reliable, validate = may_mine)]
    fn mine(&mut self, _cx: &mut Context<Self>) {
        self.mass += 1;
    }

    fn may_mine(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    #[multicast(reliable)]
    fn quake(&mut self, cx: &mut Context<Self>);
}

fn protocol() -> Protocol {
    Protocol::builder("resume").actor::<Moon>().build().unwrap()
}

fn config() -> ServerConfig {
    ServerConfig::default().resume_grace(GRACE)
}

fn line() -> Conditions {
    Conditions::default().delay(Duration::from_millis(40)).timeout(TIMEOUT)
}

fn spawn(world: &mut World, count: u32, options: &Spawn) -> Vec<Ref<Moon>> {
    let moons = (0..count).map(|mass| Moon { mass, survey: vec![mass as u8; 100], claim: 0 });
    moons.map(|moon| world.spawn_with(moon, options.clone()).unwrap()).collect()
}

fn moons(world: &World) -> BTreeMap<Ref<Moon>, Moon> {
    world.iter::<Moon>().map(|(it, moon)| (it, moon.clone())).collect()
}

/// A synced client, the moon that it owns, and `count` others. No events are waiting.
fn game(count: u32) -> (Harness, ClientId, Ref<Moon>, Vec<Ref<Moon>>) {
    let mut game = Harness::with_config(&protocol(), config());
    let client = game.add_client(line());
    let own = spawn(game.world(), 1, &Spawn::new().owner(client))[0];
    let others = spawn(game.world(), count, &Spawn::new());
    game.run_until_synced();
    game.take_events(client);
    game.take_server_events();
    (game, client, own, others)
}

/// Cuts the link, and waits until both sides know.
fn interrupt(game: &mut Harness, client: ClientId) {
    game.link(client).cut();
    game.run_for(2 * TIMEOUT);
}

/// The name of each event.
fn names(events: &[impl std::fmt::Debug]) -> Vec<String> {
    let name = |text: String| text.split(['(', ' ']).next().unwrap().to_owned();
    events.iter().map(|event| name(format!("{event:?}"))).collect()
}

fn start(events: &[ClientEvent]) -> Option<Start> {
    events.iter().find_map(|event| match event {
        ClientEvent::Connected { start, .. } => Some(*start),
        _ => None,
    })
}

#[test]
fn a_resumed_client_gets_only_what_changed_or_vanished() {
    let (mut game, client, own, others) = game(500);
    let full_sync = game.link(client).bytes_sent(Side::First);
    interrupt(&mut game, client);
    assert_eq!(names(&game.take_events(client)), ["Interrupted"]);
    assert_eq!(names(&game.take_server_events()), ["Interrupted"]);
    assert_eq!(game.world_of(client).len(), 501);

    game.world()[others[3]].mass = 9000;
    game.world().despawn(others[4]).unwrap();
    let brief = spawn(game.world(), 2, &Spawn::new())[0];
    game.step();
    game.world().despawn(brief).unwrap();
    game.step();
    game.reconnect(client, line());
    game.run_until_synced();

    let events = game.take_events(client);
    assert_eq!(start(&events), Some(Start::Resumed));
    let mut told = names(&events);
    assert_eq!(told.pop().unwrap(), "Synced");
    told.sort();
    assert_eq!(told, ["Changed", "Connected", "Despawned", "Spawned"]);
    assert_eq!(names(&game.take_server_events()), ["Resumed", "Synced"]);
    assert_eq!(moons(game.world_of(client)), moons(game.world()));
    assert_eq!(game.client(client).id(), Some(client));
    assert_eq!(game.world_of(client).role(own), Some(Role::AutonomousProxy));
    let resume = game.link(client).bytes_sent(Side::First);
    assert!(full_sync > 50_000 && resume < 1000, "{resume} bytes after {full_sync}");
}

#[test]
fn a_resume_takes_over_from_a_connection_that_seems_alive() {
    let (mut game, client, own, _) = game(3);
    game.link(client).cut();
    game.reconnect(client, line());
    game.run_for(TIMEOUT + 2 * GRACE);
    assert_eq!(names(&game.take_server_events()), ["Resumed", "Synced"]);
    assert_eq!(names(&game.take_events(client)), ["Connected", "Synced"]);
    game.world_of(client).call(own).mine().unwrap();
    game.run_until_synced();
    assert_eq!(game.world_of(client)[own].mass, 1);
}

#[test]
fn knowing_a_players_id_does_not_resume_its_session() {
    let (mut game, ann, own, _) = game(0);
    interrupt(&mut game, ann);
    game.take_server_events();

    // It holds a session under the same id, from a server of its own.
    let (mut elsewhere, (ours, theirs)) = (Server::new(&protocol(), config()), link::memory());
    let mut other =
        Client::new(&protocol(), theirs, ClientConfig::default().token(ann.to_string()));
    elsewhere.add_connection(ours);
    elsewhere.receive(game.now());
    let Some(ServerEvent::Login(login)) = elsewhere.next_event() else { panic!("no login") };
    elsewhere.accept(login, ann).unwrap();
    elsewhere.send(game.now());
    other.receive(game.now());
    while other.next_event().is_some() {}
    assert_eq!(other.id(), Some(ann));

    let (ours, theirs) = link::memory();
    game.server().add_connection(ours);
    other.reconnect(theirs);
    game.step();
    let [ServerEvent::Login(login)] = <[_; 1]>::try_from(game.take_server_events()).unwrap() else {
        panic!("it was not asked to log in");
    };
    game.server().refuse(login, "who are you?");
    game.step();
    other.receive(game.now());
    let Some(ClientEvent::Disconnected(reason)) = other.next_event() else { panic!("let in") };
    assert_eq!(reason.kind(), DisconnectKind::Refused);

    game.reconnect(ann, line());
    game.run_until_synced();
    assert_eq!(start(&game.take_events(ann)), Some(Start::Resumed));
    assert!(game.world_of(ann).is_mine(own));
}

#[test]
fn after_the_grace_period_both_sides_end_the_session() {
    let (mut game, client, own, _) = game(2);
    game.link(client).cut();
    game.run_for(GRACE);
    assert!(game.world().contains(own) && game.world_of(client).contains(own));
    game.run_for(2 * TIMEOUT);
    assert_eq!(names(&game.take_server_events()), ["Interrupted", "Left"]);
    let told = ["Interrupted", "Despawned", "Despawned", "Despawned", "Disconnected"];
    assert_eq!(names(&game.take_events(client)), told);
    assert!(!game.world().contains(own));

    game.reconnect(client, line());
    game.run_until_synced();
    assert_eq!(start(&game.take_events(client)), Some(Start::Fresh));
    assert_eq!(moons(game.world_of(client)), moons(game.world()));
}

#[test]
fn a_session_that_only_the_server_has_ended_gets_a_clean_sync() {
    let (mut game, client, _, others) = game(2);
    interrupt(&mut game, client);
    game.server().kick(client, "idle").unwrap();
    game.world().despawn(others[0]).unwrap();
    game.reconnect(client, line());
    game.run_until_synced();
    let events = game.take_events(client);
    assert_eq!(start(&events), Some(Start::Fresh));
    assert_eq!(
        names(&events)[1..],
        ["Despawned", "Despawned", "Despawned", "Connected", "Spawned", "Synced"]
    );
    assert_eq!(moons(game.world_of(client)), moons(game.world()));
}

#[test]
fn a_restarted_server_gives_a_new_world() {
    let (mut game, client, own, _) = game(5);
    game.run_for(Duration::from_secs(100));
    interrupt(&mut game, client);
    *game.server() = Server::new(&protocol(), config());
    let same_id = game.world().spawn(Moon { mass: 77, ..Moon::default() }).unwrap();
    assert_eq!(same_id, own);
    game.reconnect(client, line());
    game.run_until_synced();
    assert_eq!(start(&game.take_events(client)), Some(Start::NewWorld));
    assert_eq!(moons(game.world_of(client)), moons(game.world()));
    assert!(game.world_of(client).time() < Duration::from_secs(5));
}

#[test]
fn calls_in_flight_are_lost_and_never_repeated() {
    let (mut game, client, own, _) = game(0);
    game.world_of(client).call(own).mine().unwrap();
    game.run_until(|game| game.world()[own].mass == 1);
    game.world_of(client).call(own).mine().unwrap();
    game.world().call(own).quake().unwrap();
    game.step();
    interrupt(&mut game, client);
    assert_eq!(game.world_of(client).call(own).mine(), Err(onrep::Error::NotConnected(None)));
    game.world().call(own).quake().unwrap();
    game.reconnect(client, line());
    game.run_until_synced();
    assert_eq!(game.world_of(client)[own].mass, 1);
    assert!(!names(&game.take_events(client)).contains(&"Call".into()));

    game.world().call(own).quake().unwrap();
    game.run_until_synced();
    assert_eq!(names(&game.take_events(client)), ["Call"]);
}

#[test]
fn failed_attempts_do_not_stretch_the_grace_period() {
    let (mut game, client, _, _) = game(0);
    interrupt(&mut game, client);
    let end = game.now() + GRACE + 2 * TIMEOUT;
    while game.client(client).id().is_some() {
        assert!(game.now() < end, "the session outlived its grace period");
        game.reconnect(client, line().loss(1.0));
        game.run_until(|game| !game.take_events(client).is_empty());
    }
    assert!(game.world_of(client).is_empty());
}

#[test]
fn a_client_that_quits_has_no_grace_period() {
    let (mut game, client, own, _) = game(0);
    game.client(client).disconnect("bye");
    game.run_for(Duration::from_secs(1));
    assert_eq!(names(&game.take_server_events()), ["Left"]);
    assert!(!game.world().contains(own));
}

#[test]
fn resuming_at_any_moment_on_a_bad_link_converges() {
    let seeds = std::env::var("RESUME_SEEDS").map_or(30, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (mut rng, (mut game, client, _, mut all)) = (fastrand::Rng::with_seed(seed), game(10));
        let mut hidden = std::collections::BTreeSet::new();
        for step in 0..300 {
            let (at, bad) = (rng.usize(..all.len()), line().seed(seed << 16 | step));
            let bad = bad.loss(0.2).duplication(0.1).jitter(Duration::from_millis(35));
            let (moon, world) = (all[at], game.world());
            match rng.u8(..22) {
                0 | 1 if all.len() > 2 => world.despawn(all.swap_remove(at)).unwrap(),
                2 | 3 => all.extend(spawn(world, 1, &Spawn::new())),
                4 | 5 if hidden.insert(moon) => world.hide(moon, client).unwrap(),
                4..=7 if hidden.remove(&moon) => world.reset_visibility(moon, client).unwrap(),
                8 => world.set_owner(moon, client).unwrap(),
                9 => world.clear_owner(moon).unwrap(),
                10 => world[moon].survey = (0..rng.usize(..4000)).map(|_| rng.u8(..)).collect(),
                11 | 12 => world[moon].survey.insert(0, rng.u8(..)),
                13 => world[moon].claim += 1,
                14 => world.call(moon).quake().unwrap(),
                15 => game.link(client).cut(),
                16 | 17 => game.reconnect(client, bad),
                _ => world[moon].mass += 1,
            }
            game.step();
        }
        game.reconnect(client, line());
        game.run_until_synced();
        let mut expected = moons(game.world());
        expected.retain(|moon, _| !hidden.contains(moon));
        for (it, moon) in &mut expected {
            moon.claim *= u32::from(game.world().owning_client(*it).is_some());
        }
        assert_eq!(moons(game.world_of(client)), expected, "seed {seed}");
        let events = game.take_server_events();
        assert!(!names(&events).contains(&"Left".into()), "seed {seed}: {events:?}");
    }
}

#[cfg(feature = "quic")]
#[test]
fn a_session_resumes_over_quic() {
    let identity = quic::Identity::self_signed().unwrap();
    let trust = quic::Trust::fingerprint(identity.fingerprint());
    let listener = quic::Listener::bind("127.0.0.1:0", identity).unwrap();
    let addr = listener.local_addr().to_string();
    let connect = || quic::connect(&addr, trust.clone()).unwrap();
    let (id, clock) = (ClientId::new(7), std::time::Instant::now());
    let mut server = Server::new(&protocol(), ServerConfig::default().resume_grace(10 * GRACE));
    server.listen(listener);
    let own = spawn(server.world_mut(), 200, &Spawn::new().owner(id));
    let sync = |server: &mut Server, client: &mut Client| {
        let mut events = Vec::new();
        while !client.is_synced() {
            assert!(clock.elapsed() < Duration::from_secs(60), "{events:?}");
            std::thread::sleep(Duration::from_millis(2));
            server.receive(clock.elapsed());
            while let Some(event) = server.next_event() {
                match event {
                    ServerEvent::Login(login) => server.accept(login, id).unwrap(),
                    ServerEvent::Left { reason, .. } => panic!("the session ended: {reason}"),
                    _ => {}
                }
            }
            server.send(clock.elapsed());
            client.receive(clock.elapsed());
            events.extend(std::iter::from_fn(|| client.next_event()));
            client.send(clock.elapsed());
        }
        events
    };
    let mut client = Client::new(&protocol(), connect(), ClientConfig::default());
    assert_eq!(start(&sync(&mut server, &mut client)), Some(Start::Fresh));

    client.reconnect(connect());
    server.world_mut()[own[0]].claim = 5;
    server.world_mut().despawn(own[1]).unwrap();
    let events = sync(&mut server, &mut client);
    assert_eq!(start(&events), Some(Start::Resumed));
    assert_eq!(events.len(), 4, "{events:?}");
    assert_eq!(moons(client.world()), moons(server.world()));
}
