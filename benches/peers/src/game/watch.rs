//! Following each write to the same clients that `onrep-bench` follows, for the staleness.

use std::ops::Range;

use anyhow::Result;
use onrep_workloads::{Action, Game, GameOptions, Report, Staleness};

use crate::replicon::game::RepliconGame;

/// Staleness is followed on this many clients at most, since it takes longer than the tick.
const WATCHERS: usize = 20;

struct Watcher {
    client: usize,
    /// The actors that have ended, which it may still have.
    ending: Vec<usize>,
}

pub struct Watch<'a> {
    options: &'a GameOptions,
    staleness: Staleness,
    watchers: Vec<Watcher>,
}

impl<'a> Watch<'a> {
    /// For the writes of the `measured` ticks.
    pub fn new(options: &'a GameOptions, measured: Range<usize>) -> Self {
        let count = options.client_count();
        let clients = (0..count).step_by(count.div_ceil(WATCHERS));
        let watchers: Vec<_> =
            clients.map(|client| Watcher { client, ending: Vec::new() }).collect();
        Self { options, staleness: Staleness::new(watchers.len(), measured), watchers }
    }

    /// Notes what the game wrote in the tick that has just been played, and what has arrived.
    pub fn note_tick(&mut self, game: &Game, peer: &mut RepliconGame, tick: usize) -> Result<()> {
        for action in game.actions() {
            match *action {
                Action::Spawn(key) | Action::Write(key) => {
                    if let Some(body) = game.body(key) {
                        self.staleness.wrote(key, tick, body.clone());
                    }
                }
                Action::Despawn(key) => {
                    self.staleness.ended(key, tick);
                    for watcher in &mut self.watchers {
                        watcher.ending.push(key);
                    }
                }
                Action::Multicast { .. } => {}
            }
        }
        for (place, Watcher { client, ending }) in self.watchers.iter_mut().enumerate() {
            let mut news = peer.take_changed(*client)?;
            news.extend(ending.extract_if(.., |key| peer.replica(*client, *key).is_none()));
            for key in news {
                let is_owner = self.options.owner(key) == Some(*client);
                let replica = peer.replica(*client, key);
                self.staleness.holds(place, key, tick, replica.as_ref(), is_owner);
            }
        }
        Ok(())
    }

    pub fn finish(self, tick: usize, report: &mut Report) {
        let delays = self.watchers.iter().map(|watcher| self.options.link(watcher.client).ticks());
        report.set("link_ticks", delays.sum::<f64>() / self.watchers.len() as f64);
        if let Some(mean) = self.staleness.finish(tick) {
            report.set("staleness_ticks", mean);
        }
    }
}
