//! The game's side of driven actors, and how far back a client's claims may reach.

use std::time::Duration;

use super::dispatch::Pending;
use super::{Server, ServerEvent};
use crate::calls::Delivered;
use crate::ids::{Ref, SessionIndex};
use crate::link::Channel;
use crate::prediction::Driven;
use crate::prediction::claims::Reach;
use crate::prediction::server::Pulled;
use crate::row::Mode;
use crate::value::replicate::Replicate;

/// A client draws two ticks behind its slowest usual packet. The others allow for a lost datagram.
const TICKS_BEHIND: u32 = 4;
/// For a slow frame, and for jitter that the smoothed round trip has not caught up with.
const SLACK: Duration = Duration::from_millis(75);
/// For a client that has acknowledged nothing.
const UNMEASURED: Duration = Duration::from_millis(100);

impl Server {
    /// The next input of a [`Driven`] actor's owner. Take one in each step of the game, and `send`
    /// after the step, so that the owner is told which input the state follows.
    ///
    /// `None` if none has come in time, if it was refused, if no client controls the actor, or in a
    /// pause. Step with the last input, or with an idle one. Inputs wait for as long as the link's
    /// jitter needs, and at most a quarter of a second's worth do. Older ones are dropped as
    /// [`Late`](crate::RejectReason::Late). Calls do not wait behind them.
    ///
    /// Age alone drops none, so take and discard them while the player may not move.
    pub fn take_input<T: Driven>(&mut self, actor: Ref<T>) -> Option<T::Input> {
        self.world.get(actor).ok()?;
        let index = self.world.index_of(actor.id)?;
        self.world.type_of(index).input.as_ref().filter(|input| input.is_pulled)?;
        let dropped = |it| self.pending.push_back(Pending::Event(ServerEvent::Rejected(it)));
        let Pulled { client, input, delivered } =
            self.inputs.pull(&mut self.world, index, dropped)?;
        if matches!(delivered, Ok(Delivered::Ran)) {
            return T::Input::load(input.all(), Mode::WIRE);
        }
        let session = self.sessions.index_of(client)?;
        // The rejection goes before any `Left` that it causes.
        let place = self.pending.len();
        let event = self.conclude(session, delivered)?;
        self.pending.insert(place, Pending::Event(event));
        None
    }

    /// What a client can have drawn when it sent a message that arrived `at`.
    pub(super) fn reach(&self, index: SessionIndex, channel: Channel, at: Duration) -> Reach {
        let newest = self.clock.last_tick_time();
        let is_trusted = self.sessions.get(index).is_some_and(|it| it.intake.is_trusted());
        if is_trusted || !self.world.schema().has_history() {
            return Reach { oldest: Duration::ZERO, newest };
        }
        let round_trip = self.sender.slowest_round_trip(index).unwrap_or(UNMEASURED);
        // A reliable message may have been lost, and sent again a round trip later.
        let trips = if channel == Channel::Datagram { 1 } else { 2 };
        let age = round_trip * trips + self.clock.interval() * TICKS_BEHIND + SLACK;
        let arrived = self.clock.steady_time_at(at, &self.world);
        Reach { oldest: self.world.unpaused_before(arrived, age), newest }
    }
}
