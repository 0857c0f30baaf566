//! Collections, components, and values that cannot be taken.

use onrep::prelude::*;

use super::Scene;
use crate::pause::{lag, links, ms};

impl Scene {
    /// The fields that the owner's game has been told could not be sent.
    fn unsent(&mut self) -> Vec<String> {
        let events = self.net.take_events(self.owner).into_iter();
        let unsent = events.filter_map(|event| match event {
            ClientEvent::Rejected(rejection) => Some(rejection.call),
            _ => None,
        });
        unsent.collect()
    }
}

#[test]
fn an_owners_edits_to_lists_are_not_made_again_by_their_echoes() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        let mut expected = Vec::new();
        for value in 1..80 {
            // Echoes arrive in ticks with and without an edit.
            if value % 20 < 8 {
                expected.insert(expected.len() / 2, value);
                scene.own().path.clone_from(&expected);
                scene.own().strokes.insert((expected.len() - 1) / 2, value);
            }
            scene.net.step();
            let own = &scene.net.client_world(scene.owner)[scene.avatar];
            assert_eq!((&own.path, &*own.strokes), (&expected, &expected));
        }
        let truth = scene.settled();
        assert_eq!((&truth.path, &*truth.strokes), (&expected, &expected));
    }
}

#[test]
fn lists_are_overruled_whole() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.own().path = vec![1, 2];
        *scene.own().strokes = vec![1, 2];
        scene.settled();

        scene.own().path.push(0);
        scene.own().strokes.resize(101, 1);
        let truth = scene.settled();
        assert_eq!((&*truth.path, &**truth.strokes), (&[1, 2][..], &[1, 2][..]));

        scene.own().path.insert(0, 3);
        scene.own().strokes.insert(0, 3);
        scene.truth().path.push(4);
        scene.truth().strokes.push(4);
        let truth = scene.settled();
        assert_eq!((&*truth.path, &**truth.strokes), (&[1, 2, 4][..], &[1, 2, 4][..]));

        scene.own().strokes.push(5);
        assert_eq!(*scene.settled().strokes, [1, 2, 4, 5]);
    }
}

#[test]
fn a_write_leaves_the_unsent_parts_of_a_component_alone() {
    let mut scene = Scene::new(lag());
    scene.truth().look.paid = 10;
    scene.truth().look.mesh = 11;
    scene.own().look.paid = 20;
    scene.own().look.mesh = 21;
    scene.own().look.hat = 1;
    let truth = &scene.settled().look;
    assert_eq!((truth.hat, truth.paid, truth.mesh), (1, 10, 11));
    assert_eq!((scene.own().look.paid, scene.own().look.mesh), (20, 21));
}

#[test]
fn a_number_that_is_not_finite_is_refused() {
    for bad in [f32::NAN, f32::NEG_INFINITY] {
        let mut scene = Scene::new(lag());
        scene.own().volume = 1.0;
        scene.settled();
        scene.own().volume = bad;
        assert_eq!(scene.settled().volume, 1.0);
        assert_eq!(scene.rejections()[0].reason, RejectReason::NonFinite);
    }
}

#[test]
fn a_quantised_number_that_is_not_finite_is_undone() {
    for before in [0.0, 1.0] {
        for bad in [f32::NAN, f32::INFINITY] {
            let mut scene = Scene::new(lag());
            scene.own().head[1] = before;
            scene.settled();
            scene.own().head[1] = bad;
            assert_eq!(scene.settled().head[1], before);
        }
    }
}

#[test]
fn a_value_too_large_to_send_is_undone_and_reported() {
    let mut scene = Scene::new(lag());
    scene.own().status = "x".repeat(900);
    scene.settled();
    scene.own().status = "x".repeat(2000);
    scene.own().volume = 1.0;
    let truth = scene.settled();
    assert_eq!((truth.status.len(), truth.volume), (900, 1.0));
    assert_eq!(scene.unsent(), ["Avatar::status"]);
}

#[test]
fn a_value_too_large_gives_way_to_the_write_that_is_on_its_way() {
    let mut scene = Scene::new(lag());
    scene.own().status = "small".into();
    scene.net.step();
    scene.own().status = "x".repeat(2000);
    assert_eq!(scene.settled().status, "small");
}

#[test]
fn a_tracked_list_that_is_too_large_is_undone_once() {
    let mut scene = Scene::new(lag());
    scene.own().strokes.push(1);
    scene.net.step();
    scene.own().strokes.resize(1000, u32::MAX);
    assert_eq!(*scene.settled().strokes, [1]);
    assert_eq!(scene.unsent(), ["Avatar::strokes"]);
}

#[test]
fn of_values_that_are_too_large_together_the_largest_new_one_is_undone() {
    let mut scene = Scene::new(lag());
    scene.own().status = "x".repeat(950);
    scene.own().path = vec![u32::MAX; 20];
    assert_eq!(scene.settled().path.len(), 20);
    assert_eq!(scene.unsent(), ["Avatar::status"]);
}

#[test]
fn the_server_may_write_more_than_an_owner_can_send() {
    let mut scene = Scene::new(lag());
    scene.truth().status = "x".repeat(5000);
    scene.settled();
    scene.own().volume = 1.0;
    scene.net.run_for(ms(500));
    assert_eq!(scene.settled().volume, 1.0);
    assert!(scene.unsent().is_empty());
}
