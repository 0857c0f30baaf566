//! Saving and loading. Nothing that refers to the world before a load acts on the one after it.

use std::path::Path;

use super::dispatch::Pending;
use super::{Server, ServerEvent};
use crate::changes::Shadows;
use crate::collections::Set;
use crate::link::{Disconnect, DisconnectKind};
use crate::prediction::server::InputRunner;
use crate::relevancy::RelevancyTracker;
use crate::save::{
    Autosave, Load, LoadError, LoadReport, Loaded, SaveError, Snapshot, load_bytes, load_file,
};
use crate::secret::secret;
use crate::send::Sender;
use crate::world::World;
use crate::writes::server::WriteRunner;

impl Server {
    /// Writes the world to a file, and waits for it. A failure leaves the previous file whole.
    pub fn save(&self, file: impl AsRef<Path>) -> Result<(), SaveError> {
        self.snapshot().save(file)
    }

    /// Copies the world, to be written later, elsewhere or on another thread.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.world)
    }

    /// Replaces the world with a saved one, whose time carries on. A failure changes nothing.
    ///
    /// Place the level first: saved values are laid over it. `on_spawn` does not run for loaded
    /// actors. Every session ends with [`DisconnectKind::Reloaded`], and no actor leaves with it.
    pub fn load(&mut self, file: impl AsRef<Path>) -> Result<LoadReport, LoadError> {
        self.load_with(file, Load::new())
    }

    /// As [`load`](Self::load), with a migration hook or a progress callback.
    pub fn load_with(
        &mut self,
        file: impl AsRef<Path>,
        options: Load<'_>,
    ) -> Result<LoadReport, LoadError> {
        let Loaded { world, report } = load_file(&mut self.world, file.as_ref(), options)?;
        self.replace_world(world);
        Ok(report)
    }

    /// As [`load_with`](Self::load_with), from a save in memory.
    pub fn load_json(
        &mut self,
        text: impl AsRef<[u8]>,
        options: Load<'_>,
    ) -> Result<LoadReport, LoadError> {
        let Loaded { world, report } = load_bytes(&mut self.world, text.as_ref(), None, options)?;
        self.replace_world(world);
        Ok(report)
    }

    fn replace_world(&mut self, mut world: World) {
        let reason = Disconnect::new(DisconnectKind::Reloaded, "connect again");
        for index in self.sessions.indexes() {
            self.end_session(index, reason.clone());
        }
        self.close_cluster_links(&reason);
        self.logins.end_all_held(&reason);
        self.drop_stale_events();
        world.inherit(&mut self.world);
        self.world = world;
        self.shadows = Shadows::new(&self.world);
        self.relevancy = RelevancyTracker::new(self.config.margin);
        self.sender = Sender::new(self.config.threads);
        self.tally_while_profiling();
        self.inputs = InputRunner::default();
        self.writes = WriteRunner::default();
        self.epoch = secret();
        self.clock.restart();
    }

    /// Keeps logins, and the `Left` of each session whose `Joined` the game has had.
    fn drop_stale_events(&mut self) {
        let mut unannounced = Set::default();
        self.departure = None;
        self.late_event = None;
        self.pending.retain_mut(|pending| match pending {
            Pending::Event(
                ServerEvent::Login(_)
                | ServerEvent::Mismatched { .. }
                | ServerEvent::LoginAbandoned { .. },
            ) => true,
            Pending::SessionEvent { client, event, .. } => {
                if matches!(event(*client), ServerEvent::Joined(_)) {
                    unannounced.insert(*client);
                }
                false
            }
            Pending::Left { departure, .. } => {
                departure.actors = None;
                !unannounced.remove(&departure.client)
            }
            _ => false,
        });
    }
}

impl Autosave {
    /// Call it each tick. It gives the result of a save that has ended, or else starts one if that
    /// is due and none is running.
    #[must_use = "a failed save should be reported"]
    pub fn update(&mut self, server: &Server) -> Option<Result<(), SaveError>> {
        self.update_from(&server.world)
    }
}
