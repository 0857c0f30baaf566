//! Saving on another thread. The game hears each result once, and no save is cut short by a drop.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::SaveError;
use super::Snapshot;
use crate::world::World;

/// A save that another thread is writing. Dropping it waits, and logs a failure.
#[derive(Debug)]
#[must_use = "dropping it waits for the save"]
pub struct Saving(Option<std::io::Result<JoinHandle<Result<(), SaveError>>>>);

impl Saving {
    pub(super) fn start(write: impl FnOnce() -> Result<(), SaveError> + Send + 'static) -> Self {
        Self(Some(thread::Builder::new().name("onrep-save".into()).spawn(write)))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        !matches!(&self.0, Some(Ok(thread)) if !thread.is_finished())
    }

    /// Waits for the save, and gives its result.
    pub fn wait(mut self) -> Result<(), SaveError> {
        self.join()
    }

    fn join(&mut self) -> Result<(), SaveError> {
        let Some(thread) = self.0.take() else { return Ok(()) };
        let panicked = |_| SaveError::io(std::io::Error::other("the saving thread panicked"));
        thread.map_err(SaveError::io)?.join().map_err(panicked)?
    }
}

impl Drop for Saving {
    fn drop(&mut self) {
        if let Err(error) = self.join() {
            tracing::error!(%error, "a save failed");
        }
    }
}

/// Saves a world to one file at intervals of game time. The tick pays only for the snapshot.
#[derive(Debug)]
pub struct Autosave {
    file: PathBuf,
    interval: Duration,
    /// The game time from which the interval counts.
    since: Option<Duration>,
    running: Option<Saving>,
}

impl Autosave {
    /// The first save starts one `interval` after the first [`update`](Self::update).
    pub fn new(file: impl Into<PathBuf>, interval: Duration) -> Self {
        Self { file: file.into(), interval, since: None, running: None }
    }

    /// What [`update`](Self::update) does, given the server's world.
    pub(crate) fn update_from(&mut self, world: &World) -> Option<Result<(), SaveError>> {
        if self.running.is_some() {
            return self.running.take_if(|saving| saving.is_finished()).map(Saving::wait);
        }
        let time = world.time();
        // A load can set the time back.
        let since = self.since.insert(self.since.map_or(time, |since| since.min(time)));
        if time - *since >= self.interval {
            *since = time;
            self.running = Some(Snapshot::of(world).save_in_background(&self.file));
        }
        None
    }

    /// Waits for the save that is running, if any, and gives its result.
    pub fn wait(&mut self) -> Result<(), SaveError> {
        self.running.take().map_or(Ok(()), Saving::wait)
    }
}
