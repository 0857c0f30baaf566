//! Attachment follows into Bevy's hierarchy.

use crate::prelude::*;

fn attach(play: &mut Play, child: Entity, parent: Entity, x: f32) {
    let [child, parent] = [child, parent].map(|entity| play.server().actor(entity));
    play.server().on_server(move |server| {
        server.world_mut().attach(child, parent, Pose::at([x, 0.0, 0.0])).unwrap();
    });
}

fn parent_of(world: &World, entity: Entity) -> Option<Entity> {
    world.get::<ChildOf>(entity).map(ChildOf::parent)
}

#[test]
fn an_attached_actor_is_a_child_and_moves_with_its_parent() {
    for mut play in Play::both(|_| {}) {
        let (cart, seen_cart) = play.spawn(Barrel::at(10.0));
        let (load, seen_load) = play.spawn(Barrel::at(0.0));
        attach(&mut play, load, cart, 1.0);
        play.settle();
        assert_eq!(parent_of(play.server(), load), Some(cart));
        assert_eq!(parent_of(play.me(), seen_load), Some(seen_cart));
        assert_near(play.me().of::<Transform>(seen_load).translation.x, 1.0);

        for _ in 0..100 {
            play.server().of_mut::<Barrel>(cart).place.position[0] += 0.1;
            play.apps.update();
            assert_near(play.me().x(seen_load) - play.me().x(seen_cart), 1.0);
        }
        let actor = play.server().actor(load);
        play.server().on_server(move |server| server.world_mut().detach(actor).unwrap());
        play.settle();
        assert_eq!(parent_of(play.me(), seen_load), None);
        assert_near(play.me().x(seen_load), 21.0);
    }
}

#[test]
fn attaching_and_detaching_in_place_is_drawn_with_no_jump() {
    for mut play in Play::both(|_| {}) {
        let (cart, _) = play.spawn(Barrel::at(10.0));
        let (load, seen) = play.spawn(Barrel::at(11.0));
        let hold_still = |play: &mut Play| {
            for _ in 0..200 {
                play.apps.update();
                assert_near(play.me().x(seen), 11.0);
            }
        };
        attach(&mut play, load, cart, 1.0);
        hold_still(&mut play);
        let actor = play.server().actor(load);
        play.server().on_server(move |server| server.world_mut().detach(actor).unwrap());
        hold_still(&mut play);
    }
}

#[test]
fn despawning_a_parent_leaves_an_attached_actor_where_it_is() {
    for is_by_commands in [true, false] {
        for mut play in Play::both(|_| {}) {
            let (cart, seen_cart) = play.spawn(Barrel::at(10.0));
            let (load, seen_load) = play.spawn(Barrel::at(0.0));
            let mesh = play.me().spawn(ChildOf(seen_cart)).id();
            attach(&mut play, load, cart, 1.0);
            play.settle();
            let actor = play.server().actor(cart);
            if is_by_commands {
                play.server().command(|commands| commands.entity(cart).despawn());
            } else {
                play.server().on_server(move |server| server.world_mut().despawn(actor).unwrap());
            }
            for _ in 0..200 {
                play.apps.update();
                assert_near(play.me().x(seen_load), 11.0);
            }
            assert_eq!(parent_of(play.me(), seen_load), None);
            assert!(play.me().get_entity(mesh).is_err());
        }
    }
}

#[test]
fn a_late_joiner_gets_the_hierarchy() {
    let mut play = Play::host(game);
    let barrels = [(); 3].map(|()| play.spawn(Barrel::at(5.0)).0);
    // The children have the lower ids, so they arrive first.
    attach(&mut play, barrels[0], barrels[1], 1.0);
    attach(&mut play, barrels[1], barrels[2], 2.0);
    let late = play.apps.add_client(lossy(3));
    play.settle();
    let actors = barrels.map(|entity| play.server().actor(entity));
    let world = play.apps.clients[late].world();
    let [top, middle, root] = actors.map(|it| world.resource::<Actors>().entity(it).unwrap());
    assert_eq!([top, middle].map(|it| parent_of(world, it)), [Some(middle), Some(root)]);
    assert_near(world.x(top), 8.0);
}

#[test]
fn a_parent_and_its_child_can_change_places() {
    for mut play in Play::both(|_| {}) {
        let (first, seen_first) = play.spawn(Barrel::at(10.0));
        let (second, seen_second) = play.spawn(Barrel::at(11.0));
        attach(&mut play, second, first, 1.0);
        play.settle();
        let actor = play.server().actor(second);
        play.server().on_server(move |server| server.world_mut().detach(actor).unwrap());
        attach(&mut play, first, second, -1.0);
        play.settle();
        assert_eq!(parent_of(play.me(), seen_first), Some(seen_second));
        assert_eq!(parent_of(play.me(), seen_second), None);
        assert_near(play.me().x(seen_first), 10.0);
    }
}

#[test]
fn an_actor_under_an_entity_of_the_games_goes_with_that() {
    let mut play = Play::guest(game);
    let scene = play.server().spawn(Transform::default()).id();
    let (barrel, _) = play.spawn((Barrel::at(1.0), ChildOf(scene)));
    assert_eq!(parent_of(play.server(), barrel), Some(scene));
    play.server().despawn(scene);
    play.settle();
    assert!(play.me().all::<Barrel>().is_empty());
}
