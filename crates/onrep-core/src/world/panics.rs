//! Panics in the game's own code, during a tick.
//!
//! A tick runs a game's `when` and `group` methods, its conversions, its `Position` and its `Drop`.
//! Unwinding from the middle of one would leave changes found but never sent. So a panic is caught,
//! the tick is finished without that actor's change, and only then does the panic go on.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use parking_lot::Mutex;

use super::World;
use crate::ids::{ActorId, ActorIndex};

/// The panics of one tick. Threads that send can add to it.
#[derive(Default)]
pub(super) struct CaughtPanics(Mutex<Option<Caught>>);

struct Caught {
    /// That of the first. The panic hook has reported each already.
    payload: Box<dyn Any + Send>,
    actors: Vec<ActorId>,
}

impl CaughtPanics {
    /// Runs game code for an actor, and gives `None` if it panics.
    ///
    /// `run` must leave onrep's own state whole wherever it calls the game.
    #[inline(always)]
    pub(super) fn guard<R>(&self, actor: ActorId, run: impl FnOnce() -> R) -> Option<R> {
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(result) => Some(result),
            Err(payload) => {
                self.keep(actor, payload);
                None
            }
        }
    }

    #[cold]
    fn keep(&self, actor: ActorId, payload: Box<dyn Any + Send>) {
        self.0.lock().get_or_insert(Caught { payload, actors: Vec::new() }).actors.push(actor);
    }
}

impl World {
    /// Runs a part of a tick that calls the game's code for an actor. `None` if that panics.
    #[inline(always)]
    pub(crate) fn guard<R>(&self, index: ActorIndex, run: impl FnOnce() -> R) -> Option<R> {
        self.panics.guard(self.entry(index).id, run)
    }

    /// Goes on with a panic that this tick caught, and has the next tick try its actors again.
    #[inline]
    pub(crate) fn resume_caught_panic(&mut self) {
        let Some(Caught { payload, actors }) = self.panics.0.get_mut().take() else { return };
        for id in actors {
            if let Some(index) = self.index_of(id) {
                self.force(index);
            }
        }
        resume_unwind(payload);
    }
}
