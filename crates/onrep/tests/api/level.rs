//! Actors that both sides place under a key, so that only differences travel.

use onrep::Error;
use onrep::link::Conditions;
use onrep::prelude::*;

use crate::scene::*;

fn place(world: &mut World) -> [Ref<Pawn>; 3] {
    ["door", "lamp", "chest"].map(|key| {
        let actor = Pawn { health: 10, armour: 5, load: noise(5000, 1), ..Pawn::default() };
        world.spawn_with(actor, Spawn::new().level_key(key)).unwrap()
    })
}

#[test]
fn only_differences_travel() {
    let (mut net, []) = joined::<Pawn, 0>();
    let [door, ..] = place(net.world());
    let a = net.add_client(Conditions::default());
    assert_eq!(place(net.world_of(a))[0], door);
    assert!(cost(&mut net, a) < 150);
    assert_eq!(net.world_of(a).role(door), Some(Role::SimulatedProxy));
    net.world()[door].health = 0;
    assert!(cost(&mut net, a) < 50);
    assert_eq!(heard(&mut net, a, door), ["health 10 to 0"]);
    assert_eq!(net.world_of(a)[door].load.len(), 5000);
}

#[test]
fn a_late_joiner_learns_what_changed_and_was_destroyed_whenever_it_loads_the_level() {
    for steps in [0, 3, 6, 9, 90] {
        let (mut net, []) = joined::<Pawn, 0>();
        let [door, lamp, chest] = place(net.world());
        net.step();
        net.world().despawn(lamp).unwrap();
        net.world()[door].health = 0;
        let a = net.add_client(rough(steps));
        (0..steps).for_each(|_| net.step());
        place(net.world_of(a));
        net.run_until_synced();
        let world = net.world_of(a);
        assert_eq!([door, lamp, chest].map(|actor| world.contains(actor)), [true, false, true]);
        assert_eq!((world[door].health, world[door].armour, world[chest].health), (0, 5, 10));
    }
}

#[test]
fn a_level_actor_that_changes_back_ends_as_placed() {
    for seed in 0..10 {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(seed));
        let ([door, ..], _) = (place(net.world()), place(net.world_of(a)));
        for health in [3, 10] {
            net.world()[door].health = health;
            (0..=seed).for_each(|_| net.step());
        }
        net.run_until_synced();
        assert_eq!(net.world_of(a)[door].health, 10, "seed {seed}");
    }
}

#[test]
fn an_untouched_level_actor_takes_calls_references_owners_and_a_despawn() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let ([door, lamp, chest], _) = (place(net.world()), place(net.world_of(a)));
    net.run_until_synced();
    net.world().call(door).point(lamp).unwrap();
    net.world().set_owner(chest, a).unwrap();
    net.run_until_synced();
    assert_eq!(heard(&mut net, a, door), ["point at Some(10)"]);
    net.world_of(a).call(chest).hurt(1).unwrap();
    net.world().despawn(lamp).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(a)[chest].health, 11);
    assert_eq!(last_state::<Pawn>(&mut net, a).1, DespawnReason::Destroyed);
}

#[test]
fn a_level_actor_destroyed_out_of_sight_is_removed_too() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let options = Spawn::new().level_key("far").cull_distance(1.0);
    let far = pawn(&mut net, options.clone());
    net.world_of(a).spawn_with(Pawn::default(), options).unwrap();
    net.run_until_synced();
    net.world().despawn(far).unwrap();
    net.run_until_synced();
    assert!(net.world_of(a).is_empty());
}

#[test]
fn a_key_names_one_actor_for_good() {
    let (mut net, []) = joined::<Pawn, 0>();
    let [door, ..] = place(net.world());
    let again =
        |world: &mut World| world.spawn_with(Pawn::default(), Spawn::new().level_key("door"));
    assert_eq!(again(net.world()), Err(Error::LevelKeyUsed("door".into())));
    net.world().despawn(door).unwrap();
    net.step();
    assert_eq!(again(net.world()), Err(Error::LevelKeyUsed("door".into())));
}

#[derive(Actor, Default)]
#[actor(on_spawn = appear)]
struct Lever {
    #[rep]
    pulls: u32,
    #[rep]
    label: u32,
    /// The label that `on_spawn` found.
    mesh: Option<u32>,
}

impl Lever {
    fn appear(&mut self, _: &mut Context<Self>) {
        self.mesh = Some(self.label);
    }
}

#[test]
fn what_on_spawn_sets_is_the_same_whether_placing_or_the_record_comes_first() {
    let place = |world: &mut World| {
        let lever = Lever { label: 7, ..Lever::default() };
        world.spawn_with(lever, Spawn::new().level_key("lever")).unwrap()
    };
    let (mut net, [early, late]) = crate::scene::joined::<Lever, 2>();
    place(net.world_of(early));
    let lever = place(net.world());
    net.world()[lever].pulls = 3;
    net.run_until_synced();
    assert!(net.world_of(late).contains(lever));
    place(net.world_of(late));
    net.run_until_synced();
    for client in [early, late] {
        let lever = &net.world_of(client)[lever];
        assert_eq!((lever.pulls, lever.label, lever.mesh), (3, 7, Some(7)));
    }
}
