//! Work that a handler puts off until no actor is busy.
//!
//! It runs as soon as the outermost handler has given its actor back, so it is part of the same call
//! or input, and nothing else happens in between.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::World;

type Work = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Default)]
pub(super) struct Deferred {
    /// Never locked. The mutex lets a world be `Sync` though the work is not.
    queue: Mutex<VecDeque<Work>>,
    /// The handlers that are running, one inside another. Deferred work counts as one.
    depth: u32,
}

impl Deferred {
    pub(super) fn push(&mut self, work: Work) {
        self.queue.get_mut().push_back(work);
    }

    #[inline]
    pub(super) fn begin_handler(&mut self) {
        self.depth += 1;
    }

    #[inline]
    pub(super) fn end_handler(&mut self) {
        self.depth -= 1;
    }
}

/// Ends a run of deferred work even if that panics.
struct Running<'w>(&'w mut World);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.deferred.end_handler();
    }
}

impl World {
    /// Runs the deferred work, and any that it defers in turn, unless a handler is still running.
    #[inline]
    pub(crate) fn run_deferred(&mut self) {
        if !self.deferred.queue.get_mut().is_empty() && self.deferred.depth == 0 {
            self.run_queue();
        }
    }

    #[inline(never)]
    fn run_queue(&mut self) {
        // Otherwise a chain of explosions would run each inside the last, and overflow the stack.
        self.deferred.begin_handler();
        let running = Running(self);
        while let Some(work) = running.0.deferred.queue.get_mut().pop_front() {
            work(running.0);
        }
    }
}
