//! Roles and ownership are components.

use crate::prelude::*;

fn markers(world: &World, entity: Entity) -> String {
    let all = [
        (world.has::<Seen>(entity), "seen"),
        (world.has::<Autonomous>(entity), "autonomous"),
        (world.has::<Simulated>(entity), "simulated"),
        (world.has::<Mine>(entity), "mine"),
    ];
    all.into_iter().filter_map(|(has, name)| has.then_some(name)).collect::<Vec<_>>().join(" ")
}

#[test]
fn markers_follow_the_owner() {
    for mut play in Play::both(|_| {}) {
        let (purse, seen_purse) = play.spawn_mine(Coin::of(1));
        let (coin, seen) = play.spawn((Coin::of(2), OwnedBy::Actor(purse)));
        assert_eq!(markers(play.me(), seen_purse), "seen autonomous mine");
        assert_eq!(markers(play.me(), seen), "seen simulated mine");

        play.server().entity_mut(purse).remove::<OwnedBy>();
        play.settle();
        assert_eq!(markers(play.me(), seen_purse), "seen simulated");
        assert_eq!(markers(play.me(), seen), "seen simulated");

        let owner = OwnedBy::Client(play.id);
        play.server().entity_mut(coin).insert(owner);
        play.settle();
        assert_eq!(markers(play.me(), seen), "seen autonomous mine");
        assert_eq!(play.me().has::<Authority>(seen), play.is_host);
        assert_eq!(play.me().has::<OwnedBy>(seen), play.is_host);
    }
}

#[test]
fn a_dedicated_server_has_authority_and_sees_nothing() {
    let mut play = Play::guest(game);
    let (coin, _) = play.spawn_mine(Coin::of(1));
    assert_eq!(markers(play.server(), coin), "");
    assert!(play.server().has::<Authority>(coin));
}

#[test]
fn owned_by_follows_a_change_by_other_means() {
    let mut play = Play::guest(game);
    let (purse, _) = play.spawn(Coin::of(1));
    let (coin, _) = play.spawn_mine(Coin::of(2));
    let [owner, owned] = [purse, coin].map(|entity| play.server().actor(entity));
    play.server().on_server(move |server| server.world_mut().set_owner(owned, owner).unwrap());
    play.settle();
    assert_eq!(play.server().get(coin), Some(&OwnedBy::Actor(purse)));
    play.server().despawn(purse);
    play.settle();
    assert_eq!(play.server().get::<OwnedBy>(coin), None);
}

#[test]
fn an_owner_can_be_spawned_in_the_same_step_as_what_it_owns() {
    for is_owner_first in [true, false] {
        let mut play = Play::guest(game);
        let owner = OwnedBy::Client(play.id);
        let [purse, coin] = [(); 2].map(|()| play.server().spawn_empty().id());
        let mut bundles = [(purse, owner), (coin, OwnedBy::Actor(purse))];
        if !is_owner_first {
            bundles.reverse();
        }
        for (entity, owner) in bundles {
            play.server().entity_mut(entity).insert((Coin::of(1), owner));
        }
        play.settle();
        assert_eq!(play.me().entities_with::<With<Mine>>().len(), 2);
    }
}

#[test]
fn an_actor_out_of_sight_is_not_seen() {
    const ROOM: Group = Group::new(1);
    for mut play in Play::both(|_| {}) {
        let options = SpawnOptions(onrep::Spawn::new().group(ROOM));
        let coin = play.server().spawn((Coin::of(1), options)).id();
        let id = play.id;
        for _ in 0..2 {
            play.settle();
            assert_eq!(play.me().entities_with::<With<Seen>>(), []);
            play.server().on_server(move |server| server.world_mut().join_group(id, ROOM));
            play.until(|play| play.seen(coin).is_some());
            play.server().on_server(move |server| server.world_mut().leave_group(id, ROOM));
        }
        assert!(play.server().has::<Coin>(coin));
    }
}

#[test]
fn an_observer_of_seen_finds_the_actor_whole() {
    type Whole<'a> = (&'a Barrel, &'a Transform, &'a ActorId, &'a Autonomous, &'a Mine);
    fn dress(seen: OnAdd<Seen>, barrels: Query<Whole>, mut log: ResMut<Log>) {
        log.0.push(barrels.get(seen.entity).unwrap().1.translation.x.to_string());
    }
    for mut play in Play::both(|app| _ = app.add_observer(dress)) {
        play.spawn_mine(Barrel::at(3.0));
        play.settle();
        assert_eq!(play.me().log(), ["3"]);
    }
}

#[test]
fn a_local_actor_is_seen_and_never_sent() {
    #[derive(Actor, Component, Default)]
    #[actor(local)]
    struct Spark {
        #[rep(position)]
        position: Vec3,
    }

    for mut play in Play::both(|app| _ = app.add_actor::<Spark>()) {
        let other = play.apps.add_client(lossy(2));
        let spark = play.me().spawn(Spark { position: Vec3::X }).id();
        play.settle();
        assert!(play.me().has::<Seen>(spark) && play.me().has::<Authority>(spark));
        assert_near(play.me().x(spark), 1.0);
        assert_eq!(play.apps.clients[other].world_mut().entities_with::<With<Spark>>(), []);
    }
}
