//! A recording with a marker for each kill, which is the same for a server and a client.

use anyhow::Result;
use onrep::prelude::*;
use onrep::replay::Recording;

use crate::game::{Player, name_of};

pub struct Recorder {
    recording: Recording,
    /// Who was alive at the last look.
    alive: Vec<Ref<Player>>,
    has_warned: bool,
}

impl Recorder {
    pub fn new(recording: Recording) -> Self {
        Self { recording, alive: Vec::new(), has_warned: false }
    }

    /// Call it in each tick or frame, with the world that is being recorded.
    pub fn mark_kills(&mut self, world: &World) {
        for player in self.alive.drain(..).filter_map(|id| world.get(id).ok()) {
            if !player.is_alive() {
                let killer = name_of(world, player.killer);
                self.recording.mark(&format!("{killer} killed {}", player.name()));
            }
        }
        let alive = world.iter::<Player>().filter(|(_, player)| player.is_alive());
        self.alive.extend(alive.map(|(id, _)| id));

        // A full disk is no reason to end the game.
        if !self.has_warned
            && let Err(error) = self.recording.check()
        {
            eprintln!("warning: {error}; the game goes on unrecorded");
            self.has_warned = true;
        }
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.recording.finish()?)
    }
}
