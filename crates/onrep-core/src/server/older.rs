//! The calls of clients with an older schema, as they enter and leave the server.

use smallvec::SmallVec;

use super::sessions::Session;
use crate::calls::{Attempt, Delivered, REJECTION_WORK, RejectReason, Rejection};
use crate::ids::Ref;
use crate::link::Channel;
use crate::schema::Schema;
use crate::versions::{Dialect, DialectIndex};
use crate::wire::messages::{CallHeader, MAX_UNRELIABLE};
use crate::world::{QueuedCall, World};

/// One of the server's calls in each dialect that it has been wanted in so far.
#[derive(Default)]
pub(super) struct OlderMessages(SmallVec<[(DialectIndex, Option<Vec<u8>>); 2]>);

impl OlderMessages {
    /// The call as a client has to be sent it. `None` if that client cannot take it.
    #[inline]
    pub(super) fn get<'a>(
        &'a mut self,
        world: &'a World,
        call: &QueuedCall,
        index: DialectIndex,
    ) -> Option<&'a [u8]> {
        let message = world.outbox().message(call);
        let Some(dialect) = world.protocol().dialects().get(index) else { return Some(message) };
        let position = self.0.iter().position(|(known, _)| *known == index).unwrap_or_else(|| {
            self.0.push((index, convert(world.schema(), dialect, message, call.reliable)));
            self.0.len() - 1
        });
        self.0[position].1.as_deref()
    }
}

fn convert(
    current: &Schema,
    dialect: &Dialect,
    message: &[u8],
    is_reliable: bool,
) -> Option<Vec<u8>> {
    let longest = if is_reliable { current.limits.client_message() } else { MAX_UNRELIABLE };
    dialect.call_to_client(current, message).filter(|converted| converted.len() <= longest)
}

impl Session {
    /// Turns down a call that this server no longer has. `header` is in the client's schema.
    pub(super) fn refuse_removed(
        &mut self,
        dialect: &Dialect,
        header: CallHeader,
        work: &mut usize,
    ) -> Delivered {
        if let Some(refusal) = dialect.refusal(header) {
            self.downlink.send(Channel::Ordered, &refusal);
        }
        *work += REJECTION_WORK;
        let name = &header.declared(&dialect.schema).name;
        let attempt = Attempt { actor: Ref::new(header.actor), name, client: Some(self.client) };
        let has_reply = header.question.is_some();
        Delivered::Rejected(Rejection { has_reply, ..attempt.rejection(RejectReason::Unsupported) })
    }
}
