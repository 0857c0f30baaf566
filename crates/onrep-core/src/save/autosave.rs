//! Saving at intervals. One save runs at a time, and the game hears each result once.

use std::path::PathBuf;
use std::time::Duration;

use super::{SaveError, Saving, Snapshot};
use crate::world::World;

/// Saves a world to one file at intervals of the server's time, which a pause does not stop. The
/// tick pays only for the snapshot.
#[derive(Debug)]
pub struct Autosave {
    file: PathBuf,
    interval: Duration,
    /// The steady time from which the interval counts.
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
        if let Some(saving) = &self.running {
            return if saving.is_finished() { Some(self.wait()) } else { None };
        }
        let time = world.steady_time();
        let since = self.since.get_or_insert(time);
        // A load can set the time back.
        *since = time.min(*since);
        if time - *since >= self.interval {
            *since = time;
            self.running = Some(Snapshot::of(world).save_in_background(&self.file));
        }
        None
    }

    /// Waits for the save that is running, if any, and gives its result.
    pub fn wait(&mut self) -> Result<(), SaveError> {
        match self.running.take() {
            Some(saving) => saving.wait(),
            None => Ok(()),
        }
    }
}
