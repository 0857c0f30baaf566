//! What a client sends at the end of a frame.

use std::time::Duration;

use super::Client;
use crate::calls::write_answer;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};

/// What may wait beyond two of the largest calls. Calls stop at half of it, so only answers to a
/// server that writes and never reads get this far.
const MAX_BACKLOG: usize = 64 << 20;
/// Unreliable calls that could not leave within this time are dropped, since they would be stale.
const UNRELIABLE_HORIZON: Duration = Duration::from_millis(100);

impl Client {
    /// Ends the frame: sends calls, inputs and acknowledgements.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// #[onrep::rpcs]
    /// impl Door {
    ///     #[server(reliable, validate = is_shut)]
    ///     fn push(&mut self, _: &mut Context<Self>) {
    ///         self.open = true;
    ///     }
    ///
    ///     fn is_shut(&self, _: &Context<Self>) -> Verdict {
    ///         Verdict::require(!self.open, "it is open")
    ///     }
    /// }
    /// # let mut net = Harness::new(&protocol);
    /// # let player = net.add_client(Conditions::default());
    /// # let door = net.world().spawn_with(Door::default(), Spawn::new().owner(player))?;
    /// # net.run_until_synced();
    /// # let now = net.now();
    /// # let client = net.client(player);
    ///
    /// client.world_mut().call(door).push()?;
    /// client.send(now);
    ///
    /// // The server's next tick runs the call.
    /// net.step();
    /// assert!(net.world()[door].open);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn send(&mut self, now: Duration) {
        self.advance_time(now);
        self.queue_messages();

        let Some(connection) = &mut self.connection else { return };
        connection.link.flush(self.now);
        if connection.link.queued() > MAX_BACKLOG + 2 * self.protocol.limits().client_message() {
            let text = "the server has left 64 MiB of what this client sent unread";
            self.end(Disconnect::new(DisconnectKind::LimitExceeded, text));
        }
    }

    /// Gives the link all that is due. Nothing is, until the server has accepted the connection.
    fn queue_messages(&mut self) {
        let Some(connection) = &mut self.connection else { return };
        let Some(session) = &mut self.session else { return };
        if !connection.is_accepted {
            return;
        }
        let link = &mut *connection.link;
        let out = &mut self.out;

        let schema = self.protocol.schema();
        let is_paused = self.world.is_paused();

        let inputs = self.replicas.prediction.traffic(self.now, is_paused);
        if let Some(ack) = connection.acks.write(out, inputs, self.now) {
            link.send(Channel::Datagram, ack);
        }
        if let Some(ack) = session.take_gone_ack(|id| self.replicas.is_end_waiting(&self.world, id))
        {
            link.send(Channel::Ordered, ack.write(out));
        }

        while let Some(report) = self.world.next_report() {
            link.send(Channel::Ordered, report.write(out));
        }
        self.replicas.send_writes(&mut self.world, link, out, &mut self.events);

        let prediction = &mut self.replicas.prediction;
        let outbox = self.world.outbox_mut();
        for (position, call) in outbox.calls().iter().enumerate() {
            let message = outbox.message(call);
            if call.reliable {
                prediction.send_before_call(position, schema, link, out);
                link.send(Channel::Ordered, message);
            } else {
                connection.calls_out.push(message);
            }
        }
        prediction.send(schema, link, out, self.now, is_paused);
        if connection.calls_out.len() > 0 {
            let room = link.room(UNRELIABLE_HORIZON);
            connection.calls_out.send(link, out, room);
        }
        // A client has no budget, so only their own windows hold streams back.
        connection.streams.send(link, out, usize::MAX);

        outbox.set_backlog(Some(link.queued()));
        self.world.finish_sending();
        self.send_answers();
    }

    /// Gives the link the answers that the game has given. They follow the calls that their handlers made.
    #[inline]
    fn send_answers(&mut self) {
        let Some(connection) = self.connection.as_mut().filter(|_| self.questions.owed() > 0)
        else {
            return;
        };
        for answer in self.questions.take_answers() {
            let message = write_answer(self.protocol.schema(), &answer, &mut self.out, &mut |_| {});
            connection.link.send(Channel::Ordered, message);
            self.questions.note_sent();
        }
    }
}
