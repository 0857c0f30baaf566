//! Opening a replay's file, and steering it. Nothing here needs a window.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use onrep::prelude::*;
use onrep::replay::{Replay, ReplayError};

use crate::game::Player;
use crate::viewer::Viewer;

pub const SEEK_STEP: Duration = Duration::from_secs(5);
/// A jump lands this long before its marker, to show what led to it.
pub const LEAD_IN: Duration = Duration::from_secs(2);
/// A jump back passes over a landing as recent as this, or a second press would get no further.
const JUST_LANDED: Duration = Duration::from_millis(700);
const MIN_SPEED: f32 = 0.125;
const MAX_SPEED: f32 = 8.0;

#[derive(Clone, Copy)]
pub enum Command {
    /// Or go on.
    Pause,
    Faster,
    Slower,
    Back,
    Forward,
    Seek(Duration),
    PreviousMarker,
    NextMarker,
    /// Each player in turn, and then nobody.
    FollowNext,
}

impl Viewer {
    pub fn open(protocol: &Protocol, path: &Path) -> Result<Self> {
        let opened = Replay::open(path).and_then(|replay| Self::new(protocol, replay));
        opened.map_err(|error| match error {
            // Only this one names the file itself.
            ReplayError::Io { .. } => error.into(),
            _ => anyhow!("{}: {error}", path.display()),
        })
    }

    pub fn obey(&mut self, command: Command) {
        let playback = &mut self.playback;
        let position = playback.position();
        let markers = playback.replay().markers().iter();
        let mut landings = markers.map(|marker| marker.at.saturating_sub(LEAD_IN));
        let target = match command {
            Command::Pause => return playback.set_paused(!playback.is_paused()),
            Command::Faster => return playback.set_speed(MAX_SPEED.min(playback.speed() * 2.0)),
            Command::Slower => return playback.set_speed(MIN_SPEED.max(playback.speed() / 2.0)),
            Command::FollowNext => {
                let numbers = playback.world().iter::<Player>().map(|(_, player)| player.number);
                self.followed = numbers.filter(|number| Some(*number) > self.followed).min();
                return;
            }
            Command::Back => position.saturating_sub(SEEK_STEP),
            Command::Forward => position + SEEK_STEP,
            Command::Seek(target) => target,
            Command::PreviousMarker => {
                landings.rfind(|at| *at + JUST_LANDED < position).unwrap_or_default()
            }
            Command::NextMarker => match landings.find(|at| *at > position) {
                Some(landing) => landing,
                None => return,
            },
        };
        // A failure also comes as `Disconnected`, in the next frame.
        _ = playback.seek(target);
    }
}
