//! A reader of the pull feed, which places levels as a client does.

use std::time::Duration;

use fastrand::Rng;
use onrep::feed::Replica;
use onrep::prelude::*;

use super::mirror::Mirror;
use super::model::{Model, Side};
use super::player::follow_event;
use super::replicas::Share;
use super::stage::Stage;
use crate::authority::client_id;

pub struct Reader {
    share: Share,
    replica: Replica,
    mirror: Mirror,
    /// It asks in one tick of this many.
    pace: u8,
}

impl Reader {
    pub fn new(
        protocol: &Protocol,
        client: Option<usize>,
        model: &mut Model,
        rng: &mut Rng,
    ) -> Self {
        let share = Share { side: Side(model.stages.len()), client };
        model.stages.push(Stage::default());
        let replica = Replica::new(protocol, ClientConfig::default());
        Self { share, replica, mirror: Mirror::default(), pace: rng.choice([2, 6, 20]).unwrap() }
    }

    /// Follows each tick.
    pub fn step(&mut self, server: &mut Server, model: &mut Model, rng: &mut Rng) {
        model.tend_levels(self.share.side, self.replica.world_mut(), rng);
        self.take_events(model, rng);
        while rng.u8(..self.pace) == 0 {
            self.pull(server, model, rng);
        }
    }

    /// Pulls until it has everything, which `pull` then checks.
    pub fn catch_up(&mut self, server: &mut Server, model: &mut Model, rng: &mut Rng) {
        for _ in 0..100 + 10 * model.lives.len() {
            if self.pull(server, model, rng) && !self.replica.has_more() {
                return;
            }
        }
        panic!("feed: {:?} never catches up", self.share.side);
    }

    /// False if the page is lost.
    fn pull(&mut self, server: &mut Server, model: &mut Model, rng: &mut Rng) -> bool {
        let limit = rng.choice([1, 3, 1000]).unwrap();
        let client = self.share.client.map(client_id);
        let page = server.feed_page(client, self.replica.cursor(), limit).unwrap();
        if rng.u8(..6) == 0 {
            return false;
        }
        trace!("{:?} reads {}", self.share.side, String::from_utf8_lossy(&page));
        self.replica.apply(&page, Duration::ZERO).unwrap();
        self.take_events(model, rng);
        if !self.replica.has_more()
            && let Some(difference) =
                model.difference(self.share, self.replica.world(), server.world())
        {
            panic!("feed: {difference}");
        }
        true
    }

    fn take_events(&mut self, model: &mut Model, rng: &mut Rng) {
        let mut has_heard = false;
        while let Some(event) = self.replica.next_event() {
            trace!("{:?}: {event:?}", self.share.side);
            follow_event(event, self.share, self.replica.world_mut(), model, rng);
            has_heard = true;
        }
        if has_heard {
            model.check_replicas(self.share, self.replica.world());
            self.mirror.follow(self.replica.world_mut());
        }
    }
}
