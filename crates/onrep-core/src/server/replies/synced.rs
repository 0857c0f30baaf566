//! Answering a client's report that it has placed a level, once it has what differs there.
//!
//! Each level waits for its own actors alone, so a small cell does not wait for a large one. Nothing is
//! pushed on the ordered channel, since a client may report many levels at once.

use std::collections::BTreeMap;

use super::SCANNED_PER_TICK;
use super::barrier::Barrier;
use crate::ids::{ClientId, Era, Placing, SessionIndex, Tick};
use crate::send::{Downlink, InFlight, Sender, TickContext};
use crate::wire::bits::BitWriter;
use crate::wire::messages::LevelSynced;

enum Wait {
    /// For its turn, and for the client to confirm an era, before which actors may be kept from it.
    Era(Era),
    Actors(Barrier),
}

/// One client's reports that await an answer: the newest of each level, with its number.
#[derive(Default)]
pub(in crate::server) struct Unsynced {
    reports: BTreeMap<Placing, (u64, Wait)>,
    next_scan: Tick,
}

impl Unsynced {
    pub(in crate::server) fn add(&mut self, placing: Placing, number: u64, era: Era) {
        self.reports.insert(placing, (number, Wait::Era(era)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    pub(super) fn answer(
        &mut self,
        context: &TickContext<'_>,
        sender: &Sender,
        (session, client): (SessionIndex, ClientId),
        downlink: &mut Downlink,
    ) {
        let (levels, tick) = (context.world.levels(), context.moment.tick);
        let (mut scanned, in_flight) = (0, InFlight::default());
        self.reports.retain(|&placing, (number, wait)| {
            let Some(level) = levels.level_of_placing(placing) else { return false };
            if let Wait::Era(era) = *wait
                && tick >= self.next_scan
                && levels.is_confirmed(client, era)
            {
                let (barrier, count) =
                    Barrier::of(levels.actors_in(level), &in_flight, context, sender, session);
                *wait = Wait::Actors(barrier);
                scanned += count;
                self.next_scan = tick + (scanned / SCANNED_PER_TICK) as u64;
            }
            let Wait::Actors(barrier) = wait else { return true };
            let is_synced = barrier.has_passed(&in_flight, context, sender, session);
            if is_synced {
                let synced = LevelSynced { placing, number: *number };
                downlink.after_ends.push(synced.write(&mut BitWriter::default()).to_vec());
            }
            !is_synced
        });
    }
}
