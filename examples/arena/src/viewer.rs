//! Playing a replay, be it a file or a kill-cam's clip. Nothing here needs a window.

use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::{Playback, Replay, ReplayError};

use crate::scene::View;
use crate::sparks::Sparks;

pub struct Viewer {
    pub playback: Playback,
    /// A player's number.
    pub followed: Option<u32>,
    /// Why it has stopped, if it has met damage. A seek can go on from elsewhere.
    pub damage: Option<String>,
    sparks: Sparks,
    last_frame: Option<Duration>,
}

impl Viewer {
    pub fn new(protocol: &Protocol, replay: Replay) -> Result<Self, ReplayError> {
        Ok(Self {
            playback: Playback::new(protocol, replay, ClientConfig::default())?,
            followed: None,
            damage: None,
            sparks: Sparks::default(),
            last_frame: None,
        })
    }

    pub fn frame(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.last_frame.replace(now).unwrap_or(now));
        if !self.playback.is_paused() {
            self.sparks.advance(elapsed.as_secs_f32() * self.playback.speed());
        }
        self.playback.receive(now);
        while let Some(event) = self.playback.next_event() {
            match &event {
                ClientEvent::Connected { .. } => self.damage = None,
                ClientEvent::Disconnected(reason) => self.damage = Some(reason.text().into()),
                _ => {}
            }
            self.sparks.add(self.playback.world(), event);
        }
    }

    pub fn view(&self) -> View<'_> {
        View { followed: self.followed, ..View::new(self.playback.world(), &self.sparks) }
    }

    /// How far through the replay a time is, from 0 to 1.
    pub fn share_of(&self, time: Duration) -> f32 {
        time.div_duration_f32(self.playback.replay().duration().max(Duration::from_millis(1)))
    }
}
