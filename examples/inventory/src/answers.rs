//! A client's end of the calls with replies: it keeps each `Reply`, and polls it once a frame.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{Reply, ReplyError};

use crate::game::Player;
use crate::shop::{Receipt, Shop};
use crate::text::{describe, list, note};

/// With no timeout, a reply waits for as long as the connection lasts.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub enum Question {
    Buy { me: Ref<Player>, shop: Ref<Shop>, reply: Reply<Receipt> },
    Value { slot: usize, reply: Reply<u16> },
}

impl Question {
    /// Shows the outcome if it has come, and says whether it has.
    pub fn show_answer(&mut self, world: &mut World) -> bool {
        let outcome = match self {
            Self::Buy { me, shop, reply } => {
                reply.try_take().map(|outcome| outcome.map(|it| bought(world, *me, *shop, it)))
            }
            Self::Value { slot, reply } => reply
                .try_take()
                .map(|outcome| outcome.map(|gold| format!("slot {slot} is worth {gold} gold"))),
        };
        let line = match outcome {
            None => return false,
            Some(Ok(line)) => line,
            Some(Err(ReplyError::Rejected(why))) => format!("the answer is no: {why}"),
            // Each of these says whether the call may have run.
            Some(Err(error)) => error.to_string(),
        };
        note(world, line);
        true
    }
}

/// Only the item and its price come from the receipt. The rest is read from the replicas, since all that
/// a call changed arrives before its answer.
fn bought(world: &World, me: Ref<Player>, shop: Ref<Shop>, receipt: Receipt) -> String {
    let line = format!("bought a {:?} for {} gold", receipt.item, receipt.price);
    // The map may have changed in the same frame.
    let (Ok(me), Some(shop)) = (world.get(me), describe(world, shop.any())) else { return line };
    format!("{line}, leaving {} gold, a bag{}, and {shop}", me.gold(), list(&me.bag))
}
