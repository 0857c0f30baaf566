//! Saving on another thread. The game hears each result once, and no save is cut short by a drop.

use std::io;
use std::thread::{self, JoinHandle};

use crate::save::SaveError;

/// A save that another thread is writing. Dropping it waits, and logs a failure.
#[derive(Debug)]
#[must_use = "dropping it waits for the save"]
pub struct Saving(State);

#[derive(Debug)]
enum State {
    Started(JoinHandle<Result<(), SaveError>>),
    /// The system would not start a thread.
    Refused(io::Error),
    /// The result has been given.
    Reported,
}

impl Saving {
    pub(in crate::save) fn start(
        write: impl FnOnce() -> Result<(), SaveError> + Send + 'static,
    ) -> Self {
        match thread::Builder::new().name("onrep-save".into()).spawn(write) {
            Ok(thread) => Self(State::Started(thread)),
            Err(error) => Self(State::Refused(error)),
        }
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        match &self.0 {
            State::Started(thread) => thread.is_finished(),
            State::Refused(_) | State::Reported => true,
        }
    }

    /// Waits for the save, and gives its result.
    pub fn wait(mut self) -> Result<(), SaveError> {
        self.join()
    }

    fn join(&mut self) -> Result<(), SaveError> {
        match std::mem::replace(&mut self.0, State::Reported) {
            State::Started(thread) => match thread.join() {
                Ok(result) => result,
                Err(_) => Err(SaveError::io(io::Error::other("the saving thread panicked"))),
            },
            State::Refused(error) => Err(SaveError::io(error)),
            State::Reported => Ok(()),
        }
    }
}

impl Drop for Saving {
    fn drop(&mut self) {
        if let Err(error) = self.join() {
            tracing::error!(%error, "a save failed");
        }
    }
}
