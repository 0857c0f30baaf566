//! Telling clients of actors that have ended. A tick's ends and last records share one message.

use std::borrow::BorrowMut;

use super::downlink::Downlink;
use super::pair::PairFlags;
use super::recipient::RecipientIndex;
use super::reliable::RecordSender;
use super::shard::Shard;
use super::{Sender, TickContext};
use crate::ids::{ActorIndex, SessionIndex};
use crate::link::Channel;
use crate::wire::messages::Gone;

/// A message takes no further entry past this many bytes, which any `Limits` allow.
const FULL_MESSAGE: usize = 16 << 10;

impl Sender {
    /// Ends every pair of an actor that has stopped replicating. `sessions` is by session index.
    pub(crate) fn end_actor<S: BorrowMut<Downlink>>(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        sessions: &mut [Option<S>],
    ) {
        for shard in &mut self.shards {
            shard.end_actor(context, actor, sessions);
        }
    }

    /// Sends a client its ends so far, so that the calls which follow come after them.
    pub(crate) fn send_gone_now(
        &mut self,
        context: &TickContext<'_>,
        session: SessionIndex,
        downlink: &mut Downlink,
    ) {
        if downlink.is_connected() {
            let (shard, index) = self.shard_mut(session);
            shard.send_gone(context, index, downlink);
        }
    }
}

impl Shard {
    fn end_actor<S: BorrowMut<Downlink>>(
        &mut self,
        context: &TickContext<'_>,
        actor: ActorIndex,
        sessions: &mut [Option<S>],
    ) {
        let Some(mut pairs) = self.pairs.get_mut(actor).map(std::mem::take) else { return };
        let entry = context.world.entry(actor);
        let reason = entry.reason_for_loss();
        // A client keeps a torn actor, has placed a level actor and may have predicted a spawn, so
        // those matter even to one that was never sent them. Any other can come and go unseen.
        let is_predicted = context.world.type_of(actor).layout.spawn.is_some();
        let matters_unseen = entry.is_torn() || entry.id.is_level() || is_predicted;
        for pair in &mut pairs.list {
            let session = sessions.get_mut(self.session(pair.recipient).as_usize());
            let recipient = &mut self.recipients[pair.recipient];
            if (matters_unseen || pair.has(PairFlags::ANNOUNCED))
                && let Some(Some(session)) = session
            {
                let downlink: &mut Downlink = session.borrow_mut();
                let mut sender = RecordSender {
                    moment: context.moment_in(downlink.dialect),
                    recipient,
                    downlink,
                    records: &mut self.records,
                    out: &mut self.out,
                };
                match sender.lacking(context, actor, pair, &mut pairs.cache_hint) {
                    Some(record) if record.is_large() => {
                        sender.send(Channel::Ordered, pair, record)
                    }
                    Some(record) => {
                        pair.set(PairFlags::ANNOUNCED, true);
                        recipient.final_records.push((pair.slot(), record));
                    }
                    None => {}
                }
            }
            recipient.end_pair(*pair, reason, context.tick());
        }
    }

    /// Sends a client the ends that it has not been sent on this connection.
    #[inline]
    pub(super) fn send_gone(
        &mut self,
        context: &TickContext<'_>,
        index: RecipientIndex,
        downlink: &mut Downlink,
    ) {
        let recipient = &mut self.recipients[index];
        if !recipient.slots.has_unsent_gone() {
            return;
        }
        let mut unsent = recipient.slots.take_unsent_gone().peekable();
        let mut final_records = recipient.final_records.drain(..).peekable();
        let next_calls = downlink.unreliable.next_seq();
        let out = &mut self.out;
        let mut is_open = false;
        while let Some(gone) = unsent.next() {
            if !is_open {
                Gone::begin(out, context.moment_in(downlink.dialect));
            }
            match *gone {
                Gone::Possession(end) => {
                    downlink.send(Channel::Ordered, end.write(out));
                    continue;
                }
                Gone::Level(ref change) => {
                    downlink.send(Channel::Ordered, change.write(out, next_calls));
                    continue;
                }
                Gone::Destroyed(destroyed) => destroyed.write(out, next_calls),
                Gone::Slot { slot, tick, reason } => {
                    Gone::write_slot(out, slot, context.tick().since(tick), reason);
                    match final_records.next_if(|(of, _)| *of == slot) {
                        Some((_, record)) => self.records.write_final(out, record),
                        None => out.count(0),
                    }
                }
            }
            is_open =
                out.len() / 8 < FULL_MESSAGE && unsent.peek().is_some_and(|next| next.is_entry());
            out.flag(is_open);
            if !is_open {
                downlink.send(Channel::Ordered, out.bytes());
            }
        }
    }
}
