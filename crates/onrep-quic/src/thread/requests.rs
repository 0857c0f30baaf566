//! What other threads ask of a network thread.
//!
//! A request is never missed, and costs a system call only if the thread has asked to be woken.

use std::mem;

use mio::Waker;
use parking_lot::Mutex;

use crate::mailbox::SessionId;
use crate::protocol::Command;

pub struct Requests {
    waker: Waker,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    woken: Vec<SessionId>,
    commands: Vec<Command>,
    asleep: bool,
}

impl Requests {
    pub fn new(waker: Waker) -> Self {
        Self { waker, pending: Mutex::default() }
    }

    pub fn wake(&self, session: SessionId) {
        self.add(|pending| pending.woken.push(session));
    }

    pub fn command(&self, command: Command) {
        self.add(|pending| pending.commands.push(command));
    }

    fn add(&self, request: impl FnOnce(&mut Pending)) {
        let mut pending = self.pending.lock();
        request(&mut pending);
        let asleep = mem::take(&mut pending.asleep);
        drop(pending);
        if asleep && let Err(error) = self.waker.wake() {
            tracing::error!(%error, "cannot wake the network thread");
        }
    }

    /// Moves the pending requests to the two lists.
    pub fn take(&self, woken: &mut Vec<SessionId>, commands: &mut Vec<Command>) {
        let mut pending = self.pending.lock();
        pending.asleep = false;
        woken.append(&mut pending.woken);
        commands.append(&mut pending.commands);
    }

    /// Asks to be woken by the next request. False if one is already waiting.
    pub fn try_sleep(&self) -> bool {
        let mut pending = self.pending.lock();
        pending.asleep = pending.woken.is_empty() && pending.commands.is_empty();
        pending.asleep
    }
}
