//! `save.json` is of format 2: two levels, a rider with loot, and a pause. It opens whole.

use std::time::Duration;

use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Error, Owner, Pose, Serde};

use crate::game::{self, Chest, Input, Kit, Loot, Rules, Thief, Tool};
use crate::game::{SHAFT, TOWN, VAULT, assert_at, chests, lift};
use crate::play::settle;

const SAVE: &str = include_str!("save.json");

/// The harness gives its first client this id.
const ANN: ClientId = ClientId::new(1);
/// This does not fit a double, so format 2 quotes it.
const BOB: ClientId = ClientId::new(76_561_198_012_345_677);
const CREW: Group = Group::new(u64::MAX);
/// Nor does this.
const TIME: Duration = Duration::new(123_456_789, 123_456_789);

const THIEF: Ref<Thief> = Ref::from_id(1);
const CARRIED: Ref<Loot> = Ref::from_id(2);
const DROPPED: Ref<Loot> = Ref::from_id(3);
const KIT: Ref<Kit> = Ref::from_id(4);
const RULES: Ref<Rules> = Ref::from_id(5);
const LEDGER: Ref<Ledger> = Ref::from_id(6);

/// The values that format 2 spells in its own way.
#[derive(Actor, Debug, Default, PartialEq)]
#[actor(local)]
struct Ledger {
    #[rep]
    integers: (u64, i64, u128),
    #[rep]
    zero: f64,
    #[rep]
    texts: Vec<String>,
    #[rep]
    foreign: Serde<(u64, String)>,
}

fn ledger() -> Ledger {
    Ledger {
        integers: (u64::MAX, i64::MIN, u128::MAX),
        zero: -0.0,
        texts: vec!["76561198012345677".into(), "-0.0".into(), "12".into()],
        foreign: Serde((u64::MAX, u64::MAX.to_string())),
    }
}

fn protocol() -> Protocol {
    let builder = game::shared().actor::<Kit>().actor::<Rules>().actor::<Ledger>();
    builder.save_version(2).build().unwrap()
}

/// Builds the world that the release saved, and saves it.
pub fn write() -> String {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let empty = r#"{"format": 2, "version": 2, "time": "123456789.123456789", "actors": []}"#;
    server.load_json(empty, Load::new()).unwrap();
    let world = server.world_mut();
    game::place(world, TOWN);
    world.hold_back_level(VAULT);
    game::place(world, VAULT);
    world[chests(VAULT)[0]].gems = 1;
    world.despawn(chests(VAULT)[1]).unwrap();
    world[lift()].movement.position[2] = 2.0;

    let (thief, _) = game::laden_thief(world, ANN, 50);
    world[thief].target = chests(VAULT)[0].into();
    world.attach(thief, lift(), Pose::at([0.5, 0.0, 0.0])).unwrap();
    world.spawn_with(Loot { worth: 5, ..Loot::default() }, Spawn::new().in_level(VAULT)).unwrap();
    let kit = Kit { tool: Tool::Pick { uses: 3 }, coins: 20 };
    world.spawn_with(kit, Spawn::new().owner(BOB).group(CREW)).unwrap();
    world.join_group(BOB, CREW);
    world.spawn(Rules { alarms: 2 }).unwrap();
    world.spawn(ledger()).unwrap();
    world.set_time_scale(0.0).unwrap();
    server.send(Duration::ZERO);
    server.snapshot().to_json().unwrap()
}

fn load(server: &mut Server, text: &str) {
    let report = server.load_json(text, Load::new()).unwrap();
    assert!(report.is_clean() && report.version == 2, "{report}");
    game::place_new_levels(server.world_mut());
}

fn assert_whole(world: &World) {
    assert_eq!((world.len(), world.time(), world.time_scale()), (10, TIME, 0.0));
    assert!(world.loaded_levels().eq([TOWN, VAULT]));
    let gems = |chest: Ref<Chest>| world.get(chest).ok().map(|it| it.gems);
    assert_eq!(chests(TOWN).map(gems), [Some(2), Some(0)]);
    assert_eq!(chests(VAULT).map(gems), [Some(1), None]);
    assert_eq!((world.level_of(DROPPED), world.level_of(CARRIED)), (Some(VAULT), None));

    let thief = &world[THIEF];
    assert_eq!((thief.place.parent(), thief.place.position), (Some(lift().any()), [0.5, 0.0, 0.0]));
    assert_eq!((thief.carrying, thief.target.actor()), (Some(CARRIED), chests(VAULT)[0].any()));
    assert_eq!((thief.health.points, thief.pulse, thief.password), (100, 70, 1234));
    assert_eq!((thief.plan.as_str(), thief.chat.as_str()), ("go left", "hello"));
    assert_eq!(world[CARRIED].place.parent(), Some(THIEF.any()));
    assert_at(world, CARRIED, [SHAFT + 0.5, 0.0, 3.0]);
    assert_eq!((world[CARRIED].worth, world[DROPPED].worth, world[RULES].alarms), (50, 5, 2));

    assert_eq!(world.owning_client(CARRIED), Some(ANN));
    assert_eq!((world.owner(KIT), world.group(KIT)), (Some(Owner::Client(BOB)), Some(CREW)));
    assert!(world.is_in_group(BOB, CREW));
    assert_eq!((&world[KIT].tool, world[KIT].coins), (&Tool::Pick { uses: 3 }, 20));
    assert_eq!(world[LEDGER], ledger());
    assert!(world[LEDGER].zero.is_sign_negative());
}

#[test]
fn the_save_loads_whole_before_or_after_its_levels_are_placed() {
    for placed in [&[][..], &[VAULT], &[TOWN, VAULT]] {
        let mut server = Server::new(&protocol(), ServerConfig::default());
        placed.iter().for_each(|level| game::place(server.world_mut(), *level));
        load(&mut server, SAVE);
        assert_whole(server.world());
    }
}

#[test]
fn the_same_world_is_saved_whole_today() {
    let mut loaded = Server::new(&protocol(), ServerConfig::default());
    load(&mut loaded, SAVE);
    for text in [write(), loaded.snapshot().to_json().unwrap()] {
        let mut server = Server::new(&protocol(), ServerConfig::default());
        load(&mut server, &text);
        assert_whole(server.world());
    }
}

#[test]
fn the_saved_game_is_resumed() {
    let mut net = Harness::new(&protocol());
    load(net.server(), SAVE);
    assert_eq!(net.add_client(Default::default()), ANN);
    net.run_until_synced();
    assert!(net.client_world(ANN).is_mine(THIEF));
    assert!(!net.client_world(ANN).contains(DROPPED), "the vault is held back");
    settle(&mut net, &[ANN]);
    let world = net.client_world(ANN);
    assert!(world.contains(DROPPED) && !world.contains(chests(VAULT)[1]) && !world.contains(KIT));
    assert!(matches!(net.client(ANN).input(THIEF, Input::default()), Err(Error::Paused)));
    assert_eq!(net.server_world().time(), TIME);

    net.world().set_time_scale(1.0).unwrap();
    net.world()[lift()].movement.position[2] = 0.0;
    net.run_for(Duration::from_secs(5));
    net.client(ANN).input(THIEF, Input { walk: -1, throw: false }).unwrap();
    net.run_for(Duration::from_secs(5));
    assert!(net.server_world().time() > TIME);
    assert_at(net.server_world(), CARRIED, [SHAFT, 0.0, 1.0]);
    assert_at(net.client_world(ANN), CARRIED, [SHAFT, 0.0, 1.0]);
    assert!(net.world().spawn(Loot::default()).unwrap().id() > LEDGER.id());
}
