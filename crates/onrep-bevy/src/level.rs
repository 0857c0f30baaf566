//! A host's level actors.
//!
//! The game spawns each once, and it goes to the server. The host's client has to place it too, as any client
//! does, so the plug-in keeps a copy until that client is ready for it.

use foldhash::HashMap;
use onrep::{AnyRef, Level};

use crate::kinds::Placer;

struct Placing {
    level: Option<Level>,
    place: Placer,
}

#[derive(Default)]
pub(crate) struct HostLevel {
    /// Spawned since the server's last tick. The client may still have the level's former placing.
    unsent: Vec<(AnyRef, Placing)>,
    due: Vec<(AnyRef, Placing)>,
    /// Kept for the new client that follows a load.
    placed: HashMap<AnyRef, Placing>,
    /// The levels that the client has heard of since it last placed.
    announced: Vec<Level>,
}

impl HostLevel {
    pub(crate) fn add(&mut self, actor: AnyRef, level: Option<Level>, place: Placer) {
        self.unsent.push((actor, Placing { level, place }));
    }

    pub(crate) fn note_tick(&mut self) {
        self.due.append(&mut self.unsent);
    }

    pub(crate) fn note_loaded(&mut self, level: Level) {
        self.announced.push(level);
    }

    pub(crate) fn note_unloaded(&mut self, level: Level) {
        self.announced.retain(|other| *other != level);
        self.placed.retain(|_, placing| placing.level != Some(level));
    }

    /// Has all that was placed be placed again, in a new client.
    pub(crate) fn restart(&mut self) {
        self.unsent.splice(0..0, self.placed.drain().chain(self.due.drain(..)));
    }

    /// Places what is due in the host's client, which has applied all that the server has sent. False if
    /// nothing was.
    pub(crate) fn place(&mut self, client: &mut onrep::World, server: &onrep::World) -> bool {
        if self.due.is_empty() && self.announced.is_empty() {
            return false;
        }
        let loaded: Vec<_> = server.loaded_levels().collect();
        // The newest goes first, since a level that was placed twice in one frame has two of each.
        for (actor, placing) in self.due.drain(..).rev() {
            if placing.level.is_none_or(|level| loaded.contains(&level))
                && (placing.place)(client).is_ok()
            {
                self.placed.insert(actor, placing);
            }
        }
        // This reports a level that has no actors too.
        for level in self.announced.drain(..) {
            client.load_level(level);
        }
        true
    }
}
