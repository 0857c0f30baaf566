//! Running the server's calls: at once, or when their actor's drawn motion gets to them.

use std::ops::Range;

use super::Client;
use crate::calls::{Delivered, RejectReason, run_received_call};
use crate::link::{Disconnect, DisconnectKind};
use crate::replicas::{Applied, ClientEvent, Due};
use crate::wire::Decoded;
use crate::wire::messages::{CallHeader, CallTime, Kind, read_arguments};

impl Client {
    /// Runs or queues the call that these bytes of the current message hold.
    pub(super) fn run_call(&mut self, bytes: Range<usize>) -> Decoded<Applied> {
        let message = std::mem::take(&mut self.message);
        let call = &message[bytes];
        let applied = match self.protocol.schema().has_action_types() && self.queue_call(call) {
            true => Ok(Applied::Nothing),
            false => self.run_call_now(call),
        };
        self.message = message;
        applied
    }

    /// False if the call does not wait. One that is malformed does not, so it is refused in turn.
    fn queue_call(&mut self, message: &[u8]) -> bool {
        let schema = self.protocol.schema();
        let Ok((Kind::Call, mut reader)) = Kind::of(message) else { return false };
        let Ok(header) = CallHeader::read(schema, &mut reader) else { return false };
        let time = CallTime::read(message, self.world.steady_time());
        CallTime::is_carried(schema, header.type_index, true)
            && self.replicas.queue_call(&self.world, header.actor, time, message)
    }

    pub(super) fn finish_due(&mut self, due: Due) -> Decoded<Applied> {
        match due {
            Due::Applied(applied) => Ok(applied),
            Due::Call(message) => self.run_call_now(&message),
        }
    }

    fn run_call_now(&mut self, message: &[u8]) -> Decoded<Applied> {
        if self.replicas.has_concealed() {
            self.reveal_mentioned(message)?;
        }
        let delivered = run_received_call(
            &mut self.world,
            &self.protocol,
            message,
            None,
            &mut self.arguments,
            &mut self.replicas.work,
        )?;
        let has_revealed = !self.events.is_empty();
        Ok(match self.report_call(delivered) {
            Applied::Event(event) if has_revealed => {
                self.events.push_back(event);
                Applied::Nothing
            }
            applied => applied,
        })
    }

    /// A call's references have to resolve, so the actors that they name stop waiting to spawn.
    fn reveal_mentioned(&mut self, message: &[u8]) -> Decoded<()> {
        let schema = self.protocol.schema();
        let (_, mut reader) = Kind::of(message)?;
        let node = schema.layout(CallHeader::read(schema, &mut reader)?.declared(schema).arguments);
        let work = read_arguments(schema, node, &mut reader, &mut self.arguments)?;
        self.replicas.work = self.replicas.work.saturating_add(work);
        schema.each_ref(node, self.arguments.all(), &mut |id| {
            self.events.extend(self.replicas.reveal_early(&self.protocol, &mut self.world, id));
        });
        Ok(())
    }

    /// Turns what came of a call into an event. A validator that kicks ends the session.
    pub(super) fn report_call(&mut self, delivered: Delivered) -> Applied {
        match delivered {
            Delivered::Ran => Applied::Nothing,
            Delivered::Event(call) => Applied::Event(ClientEvent::Call(call)),
            Delivered::Rejected(rejection) => {
                if let RejectReason::Kicked(why) = &rejection.reason {
                    self.end(Disconnect::new(DisconnectKind::Kicked, why));
                }
                Applied::Event(ClientEvent::Rejected(rejection))
            }
        }
    }
}
