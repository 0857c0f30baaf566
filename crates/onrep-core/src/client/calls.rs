//! Running the server's calls, at once or when their actor's drawn motion gets to them, and taking its
//! replies.

use std::ops::Range;

use super::Client;
use crate::calls::{Delivered, Origin, ReceivedReply, RejectReason, run_received_call};
use crate::ids::ActorId;
use crate::link::{Disconnect, DisconnectKind};
use crate::replicas::{Applied, ClientEvent, Due};
use crate::wire::Decoded;
use crate::wire::messages::{CallHeader, CallTime, read_arguments};

/// What a call with a reply adds to a frame's work, since its answer takes memory until the frame ends.
const QUESTION_WORK: usize = 4096;

impl Client {
    /// Runs or queues the call that these bytes of the current message hold.
    ///
    /// It `is_overtaken` if the end of a level actor was sent after it, and has arrived before.
    pub(super) fn run_call(&mut self, bytes: Range<usize>, is_overtaken: bool) -> Decoded<Applied> {
        let message = std::mem::take(&mut self.message);
        let call = &message[bytes];
        let is_recording = !self.replicas.recorders.is_empty();
        if is_recording && !(is_overtaken && self.names_level_actor(call)) {
            self.replicas.record(|capture| capture.call(call));
        }
        let may_wait = self.protocol.schema().has_action_types() && !is_overtaken;
        let applied = if may_wait && self.queue_call(call) {
            Ok(Applied::Nothing)
        } else {
            self.run_call_now(call, is_overtaken)
        };
        self.message = message;
        applied
    }

    /// Whether a call is on a level actor or has one in its arguments, and so does not run if it is overtaken.
    fn names_level_actor(&mut self, message: &[u8]) -> bool {
        let schema = self.protocol.schema();
        let Ok((header, mut reader)) = CallHeader::read(schema, message) else { return false };
        let node = schema.layout(header.declared(schema).arguments);
        header.actor.is_level()
            || (read_arguments(schema, node, &mut reader, &mut self.arguments).is_ok()
                && schema.any_ref(node, self.arguments.all(), ActorId::is_level))
    }

    /// False if the call does not wait. One that is malformed does not, so it is refused in turn.
    fn queue_call(&mut self, message: &[u8]) -> bool {
        let schema = self.protocol.schema();
        let Ok((header, _)) = CallHeader::read(schema, message) else { return false };
        let time = CallTime::read(message, self.world.steady_time());
        CallTime::is_carried(schema, header.type_index, true)
            && self.replicas.queue_call(&self.world, header.actor, time, message)
    }

    pub(super) fn finish_due(&mut self, due: Due) -> Decoded<Applied> {
        match due {
            Due::Applied(applied) => Ok(applied),
            Due::Call(message) => self.run_call_now(&message, false),
            // Its actor's end has overtaken it, so it must not run on a successor with that id.
            Due::Missed(message) => self.run_call_now(&message, true),
        }
    }

    fn run_call_now(&mut self, message: &[u8], is_overtaken: bool) -> Decoded<Applied> {
        if self.replicas.has_concealed() {
            self.reveal_mentioned(message)?;
        }
        let owed = self.questions.owed();
        let delivered = run_received_call(
            &mut self.world,
            &self.protocol,
            message,
            Origin { sight: None, questions: &mut self.questions, gets: &|_| true, is_overtaken },
            &mut self.arguments,
            &mut self.replicas.work,
        )?;
        self.replicas.work += (self.questions.owed() - owed) * QUESTION_WORK;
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
        let (header, mut reader) = CallHeader::read(schema, message)?;
        let node = schema.layout(header.declared(schema).arguments);
        let work = read_arguments(schema, node, &mut reader, &mut self.arguments)?;
        self.replicas.work = self.replicas.work.saturating_add(work);
        schema.each_ref(node, self.arguments.all(), &mut |id| {
            self.events.extend(self.replicas.reveal_early(&self.protocol, &mut self.world, id));
        });
        Ok(())
    }

    /// Resolves the reply that the current message answers.
    pub(super) fn take_reply(&mut self) -> Decoded<()> {
        let reply = ReceivedReply::read(&self.world, &self.message, &mut self.arguments)?;
        self.replicas.work = self.replicas.work.saturating_add(reply.work);
        if self.replicas.has_concealed() {
            reply.each_ref(self.protocol.schema(), &mut |id| {
                self.events.extend(self.replicas.reveal_early(&self.protocol, &mut self.world, id));
            });
        }
        reply.resolve(&mut self.world, None)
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
