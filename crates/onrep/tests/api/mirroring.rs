//! Looking at a world without its types, and draining what has changed in it.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Change, Level, Placement, Pose, Tracked};

#[derive(Replicate, Default)]
struct Stats {
    hunger: u8,
    mood: f32,
}

#[derive(Actor, Default)]
#[actor(name = "Beast")]
struct Horse {
    #[rep(position, interpolate)]
    movement: Movement,
    #[rep]
    stats: Stats,
    #[rep]
    bags: Tracked<Vec<u32>>,
    #[rep(save_only)]
    births: u8,
    unsent: u8,
}

#[derive(Actor, Default)]
struct Rider {
    #[rep(position, interpolate)]
    place: Placement,
}

#[derive(Actor, Default)]
#[actor(with_motion)]
struct Arrow {
    #[rep(position, interpolate)]
    movement: Movement,
}

fn scene() -> (Harness, ClientId, Ref<Horse>) {
    let protocol = Protocol::builder("stable").actor::<Horse>().actor::<Rider>().actor::<Arrow>();
    let mut net = Harness::new(&protocol.build().unwrap());
    let me = net.add_client(Conditions::default().delay(crate::scene::ms(40)));
    let horse = net.world().spawn(Horse::default()).unwrap();
    net.run_until_synced();
    (net, me, horse)
}

fn drain(world: &mut World) -> Vec<String> {
    let words = |change| match change {
        Change::Added(actor) => format!("add {actor:?}"),
        Change::Changed { actor, fields, .. } => format!("change {actor:?} {fields:?}"),
        Change::Moved(actor) => format!("move {actor:?}"),
        Change::Removed { actor, actor_type, .. } => {
            format!("remove {actor:?} {}", actor_type.name())
        }
        _ => unreachable!(),
    };
    world.drain_changes().into_iter().map(|change| words(change).replace('"', "")).collect()
}

#[test]
fn every_actor_can_be_listed_and_asked_for_its_type() {
    let (mut net, _, horse) = scene();
    let world = net.world();
    let local = world.spawn_with(Rider::default(), Spawn::new().local()).unwrap();
    let gone = world.spawn(Rider::default()).unwrap();
    world.despawn(gone).unwrap();
    assert!(world.actors().eq([horse.any(), local.any()]));
    let found = world.actor_type(horse.any()).unwrap();
    assert!(found.is::<Horse>() && !found.is::<Rider>());
    assert_eq!((found.name(), found.id()), ("Beast", std::any::TypeId::of::<Horse>()));
    assert_eq!(world.actor_type(gone), None);
}

#[test]
fn both_sides_are_told_which_fields_changed() {
    let (mut net, me, horse) = scene();
    assert_eq!(drain(net.world()), ["add #1"]);
    assert_eq!(drain(net.world_of(me)), ["add #1"]);
    net.world().each::<Horse>(|_, horse| {
        horse.stats.mood = 0.5;
        horse.bags.push(1);
        horse.births = 1;
    });
    let Change::Changed { fields, .. } = net.world().drain_changes().remove(0) else { panic!() };
    assert!(fields.iter().eq(["stats.mood", "bags", "births"]));
    assert!(
        fields.contains("stats")
            && fields.contains("bags")
            && !fields.contains("stat")
            && !fields.contains("stats.hunger")
    );
    net.run_until_synced();
    assert_eq!(drain(net.world_of(me)), ["change #1 [stats.mood, bags]"]);

    net.world_of(me)[horse].stats.hunger = 3;
    assert_eq!(drain(net.world_of(me)), ["change #1 [stats.hunger]"]);
    net.world().set_owner(horse, me).unwrap();
    net.run_until_synced();
    assert_eq!(drain(net.world_of(me)), ["change #1 []"]);
    assert!(drain(net.world()).is_empty());
}

#[test]
fn what_came_and_went_in_between_is_left_out() {
    let (mut net, _, horse) = scene();
    let world = net.world();
    drain(world);
    let foal = world.spawn(Horse::default()).unwrap();
    world[horse].bags.push(1);
    world[horse].unsent = 1;
    net.step();
    let world = net.world();
    world.despawn(foal).unwrap();
    world[horse].bags.clear();
    assert!(drain(world).is_empty());

    world[horse].stats.hunger = 1;
    world.despawn(horse).unwrap();
    assert_eq!(drain(world), ["remove #1 Beast"]);
    net.step();
    assert!(drain(net.world()).is_empty());
}

#[test]
fn smoothing_is_a_move_and_so_is_being_carried() {
    let (mut net, me, horse) = scene();
    let rider = net.world().spawn(Rider::default()).unwrap();
    net.world().attach(rider, horse, Pose::default()).unwrap();
    net.run_until_synced();
    drain(net.world());
    drain(net.world_of(me));
    net.world()[horse].movement.position[0] = 1.0;
    assert_eq!(drain(net.world()), ["change #1 [movement.position]", "move #2"]);

    let mut moves = 0;
    for _ in 0..40 {
        net.world()[horse].movement.position[0] += 1.0;
        let before = net.client_world(me).pose(rider);
        net.step();
        let changes = drain(net.world_of(me));
        assert!(!changes.iter().any(|it| it.starts_with("change #1")), "{changes:?}");
        if net.client_world(me).pose(rider) != before {
            assert!(
                changes.contains(&"move #1".into()) && changes.contains(&"move #2".into()),
                "{changes:?}"
            );
            moves += 1;
        }
    }
    assert!(moves > 30);
    net.run_until_synced();
    drain(net.world_of(me));
    net.step();
    assert!(drain(net.world_of(me)).is_empty());
}

#[test]
fn an_actor_whose_spawn_waits_is_added_when_it_appears() {
    let (mut net, me, _) = scene();
    drain(net.world_of(me));
    let arrow = net.world().spawn(Arrow::default()).unwrap();
    net.run_until(|net| {
        let is_there = net.client_world(me).contains(arrow);
        assert_eq!(drain(net.world_of(me)) == ["add #2"], is_there);
        is_there
    });
}

#[test]
fn an_id_that_is_used_again_is_removed_and_then_added() {
    let (mut net, _, _) = scene();
    let level = Level::new("field");
    let place = |world: &mut World| {
        world.spawn_with(Rider::default(), Spawn::new().level_key("a").in_level(level)).unwrap()
    };
    let rider = place(net.world());
    drain(net.world());
    net.world().unload_level(level);
    place(net.world());
    assert_eq!(drain(net.world()), [format!("remove {rider:?} Rider"), format!("add {rider:?}")]);

    net.world().unload_level(level);
    let text = net.server().snapshot().to_json().unwrap();
    net.server().load_json(text, Load::new()).unwrap();
    let mut changes = drain(net.world());
    assert_eq!(changes.pop().unwrap(), "add #1");
    changes.sort();
    assert_eq!(changes, ["remove #1 Beast".into(), format!("remove {rider:?} Rider")]);
}

#[test]
fn a_busy_actor_is_reported_once_it_is_free_and_forgetting_starts_over() {
    let (mut net, _, horse) = scene();
    let world = net.world();
    drain(world);
    world
        .with(horse, |horse, cx| {
            horse.stats.hunger = 1;
            assert!(drain(cx).is_empty());
        })
        .unwrap();
    assert_eq!(drain(world), ["change #1 [stats.hunger]"]);
    world.forget_changes();
    assert_eq!(drain(world), ["add #1"]);
}
