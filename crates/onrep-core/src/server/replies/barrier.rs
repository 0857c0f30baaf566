//! Waiting until a client has all that it could see at one tick, but for motion.
//!
//! This is for a reply whose call may have changed anything, as one with no body may. Sending all that
//! the client lacks on the ordered channel would overrun its budget. So the actors travel as they
//! always do, and only the last few are sent that way. In a quiet world that is all of them, at once.
//!
//! Interpolated fields are left out. They are drawn late in any case, and some are always on their way.

use crate::ids::{ActorIndex, SessionIndex, Tick};
use crate::send::{Downlink, InFlight, Sender, TickContext};

/// The most records that go on the ordered channel ahead of a reply.
pub(super) const MAX_PUSHED: usize = 64;

/// How many of a barrier's actors are looked at again in one tick.
const CHECKED_PER_TICK: usize = 4096;

pub(super) struct Barrier {
    /// The actors that the client may lack, each with the tick as of which it needs that one.
    lacking: Vec<(ActorIndex, Tick)>,
}

impl Barrier {
    /// A barrier for this tick among some actors, and how many those were.
    pub(super) fn of(
        actors: impl Iterator<Item = ActorIndex>,
        in_flight: &InFlight,
        context: &TickContext<'_>,
        sender: &Sender,
        session: SessionIndex,
    ) -> (Self, usize) {
        let TickContext { world, shadows, moment, .. } = *context;
        let mut lacking = Vec::new();
        let mut scanned = 0;
        for actor in actors {
            scanned += 1;
            // Most have not changed at all, which is quicker to see.
            if sender.has_arrived(
                actor,
                session,
                shadows.status(actor).last_change,
                moment.tick,
                in_flight,
            ) {
                continue;
            }
            let Some(view) = sender.view(actor, session) else { continue };
            let needed = shadows.last_change_but_motion(
                &world.type_of(actor).layout,
                world.entry(actor),
                view,
            );
            if !sender.has_arrived(actor, session, needed, moment.tick, in_flight) {
                lacking.push((actor, needed));
            }
        }
        (Self { lacking }, scanned)
    }

    /// Whether the client has acknowledged all of it. It looks no further than the first that is lacking.
    pub(super) fn has_passed(
        &mut self,
        in_flight: &InFlight,
        context: &TickContext<'_>,
        sender: &Sender,
        session: SessionIndex,
    ) -> bool {
        let has_arrived = |(actor, needed): &mut (ActorIndex, Tick)| {
            sender.has_arrived(*actor, session, *needed, context.moment.tick, in_flight)
        };
        while self.lacking.pop_if(has_arrived).is_some() {}
        self.lacking.is_empty()
    }

    /// True if the client is sure to have all of it before what follows on the ordered channel. For that it
    /// sends up to `max_pushed` actors that way.
    pub(super) fn try_to_pass(
        &mut self,
        max_pushed: usize,
        context: &TickContext<'_>,
        sender: &mut Sender,
        session: SessionIndex,
        downlink: &mut Downlink,
    ) -> bool {
        let in_flight = InFlight::default();
        let first_checked = self.lacking.len().saturating_sub(CHECKED_PER_TICK);
        let arrived = self.lacking.extract_if(first_checked.., |(actor, needed)| {
            sender.has_arrived(*actor, session, *needed, context.moment.tick, &in_flight)
        });
        arrived.for_each(drop);
        if self.lacking.len() > max_pushed {
            return false;
        }
        for (actor, _) in self.lacking.drain(..) {
            sender.send_in_order(context, actor, session, downlink);
        }
        true
    }
}
