//! Established connections that the game has not yet accepted. Once closed, it takes no more.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Mailbox;

#[derive(Clone, Default)]
pub struct AcceptQueue(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Mailbox>,
    closed: bool,
}

impl AcceptQueue {
    /// Whether it is open and holds fewer than `limit`.
    pub fn has_room(&self, limit: usize) -> bool {
        let state = self.0.lock();
        !state.closed && state.waiting.len() < limit
    }

    /// False if it is closed.
    #[must_use]
    pub fn push(&self, mailbox: Mailbox) -> bool {
        let mut state = self.0.lock();
        if !state.closed {
            state.waiting.push_back(mailbox);
        }
        !state.closed
    }

    pub fn pop(&self) -> Option<Mailbox> {
        self.0.lock().waiting.pop_front()
    }

    /// Returns those that were never accepted.
    pub fn close(&self) -> VecDeque<Mailbox> {
        let mut state = self.0.lock();
        state.closed = true;
        mem::take(&mut state.waiting)
    }
}
