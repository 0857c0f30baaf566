//! A reader of the pull feed, of any release.

use std::time::Duration;

use fastrand::Rng;
use onrep::feed::Replica;
use onrep::prelude::*;

use super::builds::Build;
use super::model::{Model, Viewer, difference, scene_of};
use crate::authority::client_id;

pub struct Reader {
    build: Build,
    client: Option<usize>,
    replica: Replica,
}

impl Reader {
    pub fn new(build: Build, client: Option<usize>) -> Self {
        Self { build, client, replica: Replica::new(build.protocol(), ClientConfig::default()) }
    }

    /// Pulls until it has everything, which `pull` then checks.
    pub fn catch_up(&mut self, server: &mut Server, model: &Model, rng: &mut Rng) {
        let has_caught_up = (0..500).any(|_| self.pull(server, model, rng));
        assert!(has_caught_up, "feed: a reader of {:?} never catches up", self.build);
    }

    /// True if it then has everything.
    pub fn pull(&mut self, server: &mut Server, model: &Model, rng: &mut Rng) -> bool {
        let limit = rng.choice([1, 4, 1000]).unwrap();
        let (client, cursor) = (self.client.map(client_id), self.replica.cursor());
        let page = match rng.bool() {
            true => server.feed_page(client, cursor, limit),
            false => server.feed_page_quoted(client, cursor, limit),
        };
        let page = page.unwrap();
        if rng.u8(..6) == 0 {
            return false;
        }
        let (build, viewer) = (self.build, Viewer::Reader(self.client));
        trace!("{viewer:?} of {build:?} reads {}", String::from_utf8_lossy(&page));
        self.replica.apply(&page, Duration::ZERO).unwrap();

        let mut brought = Vec::new();
        while let Some(event) = self.replica.next_event() {
            match event {
                ClientEvent::LevelLoaded(_) => build.place_vault(self.replica.world_mut()),
                ClientEvent::Spawned(id) => brought.push(id),
                ClientEvent::Disconnected(reason) => panic!("feed: {reason}"),
                _ => {}
            }
        }
        let mut held = scene_of(self.replica.world(), build);
        let mut due = model.scene(viewer, build);
        if self.replica.has_more() {
            // A page is as of the last tick, so each actor that it brings is up to date.
            held.retain(|id, _| brought.contains(id));
            due.retain(|id, _| brought.contains(id));
        }
        if let Some(difference) = difference(&held, &due) {
            panic!("feed: {viewer:?}, of {build:?}, has {difference}");
        }
        !self.replica.has_more()
    }
}
