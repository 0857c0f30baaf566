//! The calls that were made on one connection and have not arrived.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
pub struct Sent {
    /// Unique in a run.
    pub number: u32,
    pub actor: usize,
    /// The actor in its arguments, and whether that was alive when the call was made.
    pub about: (usize, bool),
    pub tick: usize,
}

/// One direction.
#[derive(Debug, Default)]
pub struct Queue {
    pub reliable: VecDeque<Sent>,
    pub unreliable: Vec<Sent>,
}

#[derive(Debug, Default)]
pub struct Ledger {
    pub to_client: Queue,
    pub to_server: Queue,
}

impl Queue {
    pub fn push(&mut self, call: Sent, reliable: bool) {
        if reliable { self.reliable.push_back(call) } else { self.unreliable.push(call) }
    }

    /// Strikes out a call that has arrived.
    pub fn take(&mut self, number: u32, reliable: bool) -> Sent {
        if reliable {
            let next = self.reliable.pop_front();
            return next.filter(|next| next.number == number).unwrap_or_else(|| {
                panic!("guarantee 3: reliable call {number} arrived, and the next is {next:?}")
            });
        }
        let at = self.unreliable.iter().position(|call| call.number == number);
        self.unreliable.swap_remove(at.unwrap_or_else(|| {
            panic!("guarantee 3: unreliable call {number} arrived twice, or at the wrong place")
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.reliable.is_empty() && self.unreliable.is_empty()
    }
}
