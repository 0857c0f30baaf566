//! Named levels, which load and unload while players stay. `level.rs` has the actors with keys alone.

mod motion;
mod neighbours;
mod owners;
mod reports;
mod respawns;
mod retyped;
mod rounds;
mod stored;
mod streaming;

use std::collections::BTreeMap;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Error, Level};

use crate::scene::{cost, rough};

const DOCKS: Level = Level::new("docks");
const TOWN: Level = Level::new("town");

#[derive(Actor, Default)]
struct Door {
    #[rep]
    angle: u32,
    #[rep]
    paint: u32,
    #[rep(initial_or_owner)]
    maker: String,
    /// What the level gives it.
    mesh: &'static str,
    knocks: u32,
}

#[onrep::rpcs]
impl Door {
    #[multicast(unreliable)]
    fn creak(&mut self, _: &mut Context<Self>) {
        self.knocks += 1;
    }

    #[multicast(reliable)]
    fn slam(&mut self, _: &mut Context<Self>) {
        self.knocks += 1;
    }
}

#[derive(Actor, Default)]
struct Walker {}

#[onrep::rpcs]
impl Walker {
    #[server(reliable, validate = is_there)]
    fn open(&mut self, cx: &mut Context<Self>, door: Ref<Door>) {
        cx[door].angle = 90;
    }

    #[server(reliable, validate = any)]
    fn count(
        &mut self,
        cx: &mut Context<Self>,
        doors: BTreeMap<Ref<Door>, Option<Ref<Door>>>,
    ) -> (usize, usize) {
        let named = doors.keys().chain(doors.values().flatten());
        (doors.len(), named.filter(|door| cx.contains(**door)).count())
    }

    fn any<T>(&self, _: &Context<Self>, _: &T) -> Verdict {
        Verdict::Accept
    }

    #[client(reliable)]
    fn go(&mut self, cx: &mut Context<Self>);

    fn is_there(&self, cx: &Context<Self>, door: &Ref<Door>) -> Verdict {
        Verdict::require(cx.contains(*door), "no door")
    }
}

fn protocol() -> Protocol {
    Protocol::builder("travel").actor::<Door>().actor::<Walker>().build().unwrap()
}

fn door(level: Level, number: u32) -> Ref<Door> {
    level.actor(&format!("door {number}"))
}

fn key(level: Level, number: u32) -> Spawn {
    Spawn::new().level_key(format!("door {number}")).in_level(level)
}

fn place(world: &mut World, level: Level, doors: u32) {
    for number in 0..doors {
        world
            .spawn_with(Door { paint: 7, mesh: "oak", ..Door::default() }, key(level, number))
            .unwrap();
    }
}

fn joined(link: Conditions) -> (Harness, ClientId) {
    let config = ServerConfig::default().resume_grace(std::time::Duration::from_secs(60));
    let mut net = Harness::with_config(&protocol(), config);
    let me = net.add_client(link);
    net.run_until_synced();
    net.take_events(me);
    net.take_server_events();
    (net, me)
}

/// A step in which each client places the levels that it is told of. Gives their other events.
fn step(net: &mut Harness, doors: u32) -> Vec<ClientEvent> {
    let mut others = Vec::new();
    net.step_with(|net, turn| {
        let Turn::Client(client) = turn else { return };
        for event in net.take_events(client) {
            match event {
                ClientEvent::LevelLoaded(level) => place(net.world_of(client), level, doors),
                other => others.push(other),
            }
        }
    });
    others
}

/// Settles such clients.
fn settle(net: &mut Harness, doors: u32) -> Vec<ClientEvent> {
    net.run_until_synced();
    let events = step(net, doors);
    net.run_until_synced();
    events
}

fn story(events: Vec<ClientEvent>) -> Vec<String> {
    let words = |event| match event {
        ClientEvent::Despawned { reason, .. } => Some(format!("{reason:?}")),
        ClientEvent::LevelLoaded(level) => Some(format!("load {level}")),
        ClientEvent::LevelUnloaded(level) => Some(format!("unload {level}")),
        ClientEvent::Call(_) => Some("call".into()),
        _ => None,
    };
    events.into_iter().filter_map(words).collect()
}

#[test]
fn levels_load_and_unload_apart_and_share_no_keys() {
    let (mut net, me) = joined(rough(1));
    place(net.world(), DOCKS, 3);
    place(net.world(), TOWN, 3);
    let loot = net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    net.world()[door(DOCKS, 0)].angle = 1;
    net.world()[door(TOWN, 0)].angle = 2;
    settle(&mut net, 3);
    let spark = net.world_of(me).spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    assert_eq!([DOCKS, TOWN].map(|it| net.client_world(me)[door(it, 0)].angle), [1, 2]);
    assert!(net.server_world().loaded_levels().eq([DOCKS, TOWN]));
    assert_eq!(net.server_world().level_of(loot), Some(DOCKS));

    net.world().unload_level(DOCKS);
    assert_eq!(net.server_world().len(), 3);
    net.run_until_synced();
    assert_eq!(
        story(net.take_events(me)),
        ["Unloaded", "Unloaded", "Unloaded", "Unloaded", "unload docks"]
    );
    let world = net.client_world(me);
    assert_eq!(world.len(), 3);
    assert!(!world.contains(loot) && !world.contains(spark));
    assert_eq!(world[door(TOWN, 0)].angle, 2);
    assert!(world.loaded_levels().eq([TOWN]));
}

#[test]
fn unloading_costs_one_small_message_however_many_actors_were_sent() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 1000);
    for _ in 0..500 {
        net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    }
    net.world().each::<Door>(|_, door| door.angle = 5);
    settle(&mut net, 1000);
    net.server().start_profiling();
    net.world().unload_level(DOCKS);
    let bytes = cost(&mut net, me);
    assert!(bytes < 60, "{bytes} bytes");
    assert!(net.client_world(me).is_empty());
    let profile = net.server().profile().unwrap();
    let messages = profile.sent().iter().filter(|cost| cost.name != "clock");
    assert!(messages.map(|cost| (cost.name.as_str(), cost.count)).eq([("levels", 1)]));
}

#[test]
fn a_hundred_rotations_leave_nothing_behind() {
    let mut net = Harness::new(&protocol());
    net.server().enable_feed(onrep::feed::FeedConfig::default());
    // It is disconnected if it is charged for what it no longer has.
    let stayer = net
        .add_client_with(Conditions::default(), ClientConfig::default().max_world_bytes(200_000));
    let mut costs = Vec::new();
    for round in 0..=100 {
        // Half the rounds have a name that never comes again.
        let level = if round % 2 == 0 { DOCKS } else { Level::new(&format!("map {round}")) };
        place(net.world(), level, 1000);
        for number in 0..100 {
            net.world().despawn(door(level, number)).unwrap();
            net.world()[door(level, 500 + number)].angle = 3;
        }
        settle(&mut net, 1000);
        assert_eq!(net.client_world(stayer).len(), 900);
        if round == 0 || round == 100 {
            let joiner = net.add_client(Conditions::default());
            let join = cost(&mut net, joiner);
            net.client(joiner).disconnect("");
            net.take_events(joiner);
            let save = net.server().snapshot().to_json().unwrap().len();
            let page = net.server().feed_page(None, None, 10_000).unwrap().len();
            costs.push([join as usize, save, page]);
        }
        net.world().unload_level(level);
    }
    // Ticks, times and counts have grown by a few digits.
    for (first, last) in costs[0].into_iter().zip(costs[1]) {
        assert!(last.abs_diff(first) <= 32, "{costs:?}");
    }
}

#[test]
fn a_late_joiner_is_told_of_the_levels_and_may_place_them_before_or_after() {
    let (mut net, _) = joined(Conditions::default());
    for _ in 0..3 {
        net.world().unload_level(DOCKS);
        place(net.world(), DOCKS, 3);
        settle(&mut net, 3);
    }
    net.world().despawn(door(DOCKS, 1)).unwrap();
    net.world()[door(DOCKS, 2)].angle = 4;
    let [early, late] = [1, 2].map(|seed| net.add_client(rough(seed)));
    place(net.world_of(early), DOCKS, 3);
    net.run_until_synced();
    assert_eq!(story(net.take_events(early)), ["load docks", "Destroyed"]);
    settle(&mut net, 3);
    for client in [early, late] {
        let world = net.client_world(client);
        assert_eq!(world.len(), 2);
        assert_eq!((world[door(DOCKS, 2)].angle, world[door(DOCKS, 2)].paint), (4, 7));
        assert!(net.server_world().has_placed(client, DOCKS));
    }
}

#[test]
fn calls_keep_their_place_among_loadings_and_unloadings() {
    let (mut net, me) = joined(rough(3));
    let walker = net.world().spawn_with(Walker {}, Spawn::new().owner(me)).unwrap();
    place(net.world(), DOCKS, 1);
    settle(&mut net, 1);
    net.world().call(walker).go().unwrap();
    net.world().unload_level(DOCKS);
    net.world().call(walker).go().unwrap();
    place(net.world(), DOCKS, 1);
    net.world().call(walker).go().unwrap();
    net.run_until_synced();
    assert_eq!(
        story(net.take_events(me)),
        ["call", "Unloaded", "unload docks", "call", "load docks", "call"]
    );
}

#[test]
fn an_actor_with_no_key_can_leave_its_level() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    let [kept, moved] = [(); 2]
        .map(|()| net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap());
    settle(&mut net, 1);
    assert_eq!(net.world().set_level(door(DOCKS, 0), None), Err(Error::Placed));
    assert_eq!(net.world_of(me).set_level(kept, None), Err(Error::NotAuthority));
    net.world().set_level(kept, None).unwrap();
    net.world().set_level(moved, Some(TOWN)).unwrap();
    net.world().unload_level(DOCKS);
    net.run_until_synced();
    assert_eq!(net.client_world(me).len(), 2);
    net.world().unload_level(TOWN);
    net.run_until_synced();
    assert!(net.client_world(me).actors().eq([kept.any()]));
}

#[test]
fn a_handler_can_unload_its_own_level() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 2);
    settle(&mut net, 2);
    let reload = |_: &mut Door, cx: &mut Context<Door>| {
        cx.unload_level(DOCKS);
        place(cx, DOCKS, 2);
    };
    net.world_of(me).with(door(DOCKS, 0), reload).unwrap();
    net.run_until_synced();
    assert_eq!(net.client_world(me).len(), 2);
    net.world().with(door(DOCKS, 0), reload).unwrap();
    net.world()[door(DOCKS, 0)].angle = 6;
    settle(&mut net, 2);
    assert_eq!(net.client_world(me)[door(DOCKS, 0)].angle, 6);
}

#[test]
fn the_end_of_a_session_unloads_its_levels() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    settle(&mut net, 1);
    net.server().kick(me, "").unwrap();
    assert!(!net.server_world().has_placed(me, DOCKS));
    net.run_until_synced();
    assert_eq!(story(net.take_events(me)), ["Disconnected", "unload docks"]);
    net.reconnect(me, Conditions::default());
    settle(&mut net, 1);
    assert!(net.server_world().has_placed(me, DOCKS));
}

#[test]
fn a_long_name_is_shortened_to_one_that_gives_the_same_level() {
    let names = ["é".repeat(40), "é".repeat(41)];
    let [one, other] = names.map(|name| Level::new(&name));
    assert_ne!(one, other);
    assert!(one.name().len() <= 63 && one.name().starts_with("éé"));
    assert_eq!(Level::new(one.name()), one);
    assert_ne!(Level::new("a").actor::<Door>("bc"), Level::new("ab").actor::<Door>("c"));
    assert_eq!(Level::new("two\nlines").to_string(), "two\\nlines");
}
