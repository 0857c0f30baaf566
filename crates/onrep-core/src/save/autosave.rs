//! Saving at intervals. One save runs at a time, and the game hears each result once.

use std::path::PathBuf;
use std::time::Duration;

use super::{SaveError, Saving, Snapshot};
use crate::world::World;

/// Saves a world to one file at intervals of the server's time, which a pause does not stop. The
/// tick pays only for the snapshot.
///
/// In a [cluster](crate::cluster) it also saves whenever a move waits for that, and then lets the move go on. So give it
/// the file that the server restarts from.
#[derive(Debug)]
pub struct Autosave {
    file: PathBuf,
    interval: Duration,
    move_interval: Duration,
    /// The steady time from which the interval counts.
    since: Option<Duration>,
    running: Option<Saving>,
}

impl Autosave {
    /// The first save starts one `interval` after the first [`update`](Self::update).
    pub fn new(file: impl Into<PathBuf>, interval: Duration) -> Self {
        let move_interval = Duration::from_millis(250);
        Self { file: file.into(), interval, move_interval, since: None, running: None }
    }

    /// The least time from one save to the next that a move between servers asks for. A longer one makes moves wait
    /// longer, and share fewer saves. 250 ms by default.
    #[must_use]
    pub fn move_interval(self, move_interval: Duration) -> Self {
        Self { move_interval, ..self }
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
        let checkpoint = world.moves().checkpoint();
        let waited = time - *since;
        if waited >= self.interval || (checkpoint.is_some() && waited >= self.move_interval) {
            *since = time;
            self.running = Some(Snapshot::of(world).save_and_confirm(&self.file, checkpoint));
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
