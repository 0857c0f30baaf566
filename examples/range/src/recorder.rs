//! A replay of everything in a match, with markers.

use std::path::Path;

use anyhow::Result;
use onrep::prelude::*;
use onrep::replay::{Recording, Sink};

use crate::game::{Flag, Soldier};

/// What is worth a marker when it changes. Deaths are not: there are several a second.
#[derive(Clone, Copy, Default)]
struct Situation {
    is_flag_carried: bool,
    is_car_driven: bool,
}

pub struct Recorder {
    recording: Recording,
    last: Situation,
}

impl Recorder {
    pub fn start(server: &mut Server, path: &Path) -> Result<Self> {
        Ok(Self { recording: server.record(Sink::file(path)?), last: Situation::default() })
    }

    pub fn mark(&self, name: &str) {
        self.recording.mark(name);
    }

    /// Call it after the server's `send`, since a marker goes at the last tick that was recorded.
    pub fn mark_changes(&mut self, world: &World) {
        let now = Situation {
            is_flag_carried: world.iter::<Flag>().any(|(_, flag)| flag.place.parent().is_some()),
            is_car_driven: world.iter::<Soldier>().any(|(_, soldier)| soldier.is_seated),
        };
        if now.is_flag_carried != self.last.is_flag_carried {
            self.mark(if now.is_flag_carried { "flag taken" } else { "flag dropped" });
        }
        if now.is_car_driven != self.last.is_car_driven {
            self.mark(if now.is_car_driven { "car entered" } else { "car left" });
        }
        self.last = now;
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.recording.finish()?)
    }
}
