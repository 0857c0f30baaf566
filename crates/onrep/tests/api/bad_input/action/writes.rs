//! Forged `Writes`. A client moves only its own actors, and only where the server can put them.

use onrep::link::Channel::Datagram;
use onrep::prelude::*;
use onrep::{Placement, Pose, RejectReason};

use super::forge::{INFINITY, NAN, Place, write_place};
use super::scene::{HOME, SUSPECT, Scene};
use crate::bad_input::action_zoo::{Head, Prop, Secret};

/// The server has overruled the head's place when the client gained it, and for not being the default.
const OVERRULED: u64 = 2;

fn write(scene: &mut Scene, actor: u64, place: Place) {
    scene.suspect.up.forge(Datagram, &write_place(actor, 1, 0, OVERRULED, place));
}

fn spawn_prop(scene: &mut Scene, x: f32, options: Spawn) -> Ref<Prop> {
    let prop = Prop { place: Placement::at([x, 0.0, 0.0]), ..Prop::default() };
    scene.net.world().spawn_with(prop, options).unwrap()
}

/// Checks that a place is refused, and that every side has the head where it was.
#[track_caller]
fn assert_refused(scene: &mut Scene, place: Place) -> RejectReason {
    write(scene, scene.head.id(), place);
    scene.run(8);
    let healthy = scene.net.client_world(scene.healthy);
    for world in [scene.net.server_world(), healthy, scene.suspect.client.world()] {
        assert_eq!(world[scene.head].place.parent(), None);
        assert_eq!(world.pose(scene.head).unwrap().position, HOME);
    }
    let [reason] = scene.take_rejections().try_into().unwrap();
    reason
}

#[test]
fn writes_are_ignored_for_an_actor_that_is_anothers_is_gone_or_has_no_such_field() {
    let mut scene = Scene::new();
    let world = scene.net.world();
    let head = || Head { place: Placement::at(HOME), ..Head::default() };
    let anothers = world.spawn_with(head(), Spawn::new().owner(scene.healthy)).unwrap();
    let nobodys = world.spawn(head()).unwrap();
    scene.run(3);
    scene.net.world().despawn(scene.head).unwrap();
    for _ in 0..2 {
        let heads = [anothers, nobodys, scene.head].map(|head| head.id());
        for actor in heads.into_iter().chain([scene.pawn.id(), 0, 1 << 62, u64::MAX]) {
            write(&mut scene, actor, Place::on(0, 100));
        }
        scene.run(2);
    }
    for head in [anothers, nobodys] {
        assert_eq!(scene.net.world().pose(head), Some(Pose::at(HOME)));
    }
    assert_eq!(scene.net.world().pose(scene.pawn), Some(Pose::default()));
    assert_eq!(scene.take_rejections(), []);
    assert_eq!(scene.suspect.end, None);
}

#[test]
fn a_place_that_is_not_finite_is_refused() {
    for x in [NAN, INFINITY, -INFINITY] {
        assert_eq!(assert_refused(&mut Scene::new(), Place::on(0, x)), RejectReason::NonFinite);
    }
}

#[test]
fn a_parent_that_the_writer_is_not_sent_is_refused() {
    let parents: [fn(&mut Scene) -> u64; 5] = [
        |scene| scene.net.world().resource::<Secret>().unwrap().0.id(),
        |scene| spawn_prop(scene, 900.0, Spawn::new().cull_distance(5.0)).id(),
        |scene| {
            let prop = spawn_prop(scene, 70.0, Spawn::new());
            scene.net.world().hide(prop, SUSPECT).unwrap();
            prop.id()
        },
        |_| 12345,
        |_| 1 << 62,
    ];
    for parent in parents {
        let mut scene = Scene::new();
        let parent = parent(&mut scene);
        scene.run(2);
        assert_refused(&mut scene, Place::on(parent, 0));
    }
}

#[test]
fn a_parent_that_is_the_actor_or_its_child_is_refused() {
    let mut scene = Scene::new();
    let head = scene.head.id();
    assert_refused(&mut scene, Place::on(head, 100));

    let mut scene = Scene::new();
    let child = spawn_prop(&mut scene, 0.0, Spawn::new());
    scene.net.world().attach(child, scene.head, Pose::at([1.0, 0.0, 0.0])).unwrap();
    scene.run(2);
    assert_refused(&mut scene, Place::on(child.id(), 100));
    assert_eq!(scene.net.world()[child].place.parent(), Some(scene.head.any()));
}

#[test]
fn a_level_actor_that_needs_no_record_can_be_the_parent() {
    let mut scene = Scene::new();
    let lift = spawn_prop(&mut scene, 30.0, Spawn::new().level_key("lift"));
    scene.run(2);
    let head = scene.head.id();
    write(&mut scene, head, Place::on(lift.id(), 100));
    scene.run(1);
    assert_eq!(scene.net.world().pose(scene.head), Some(Pose::at([31.0, 0.0, 0.0])));
}

#[test]
fn a_client_that_lacks_the_written_parent_has_the_actor_in_its_place() {
    let mut scene = Scene::new();
    let parent = spawn_prop(&mut scene, 30.0, Spawn::new());
    scene.net.world().hide(parent, scene.healthy).unwrap();
    scene.run(2);
    let head = scene.head.id();
    write(&mut scene, head, Place::on(parent.id(), -1000));
    for _ in 0..20 {
        scene.run(1);
        assert_eq!(scene.net.world_of(scene.healthy).pose(scene.head), Some(Pose::at(HOME)));
    }
    assert_eq!(scene.net.world()[scene.head].place.parent(), Some(parent.any()));
}

#[test]
fn a_claim_that_writes_took_long_holds_the_actor_back_only_briefly() {
    let mut scene = Scene::new();
    for serial in 1..=2000 {
        let place = Place::on(0, serial as i32);
        let message = write_place(scene.head.id(), serial, serial * 250, OVERRULED, place);
        scene.suspect.up.forge(Datagram, &message);
    }
    scene.run(1);
    scene.net.world().despawn(scene.head).unwrap();
    scene.run(60);
    assert!(!scene.net.world_of(scene.healthy).contains(scene.head));
}
