//! The kill-cam: a ring on the client, and a clip of it that plays while the player is dead.
//!
//! The clip has a world of its own, so the live session goes on. Nothing can harm a dead player,
//! and the clip never outlasts the death.

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;
use onrep::replay::{Recording, Sink};

use crate::game;
use crate::viewer::Viewer;

pub const LENGTH: Duration = Duration::from_millis(3500);
/// The clip is taken this long after the death, so that it shows the kill land.
pub const AFTERMATH: Duration = Duration::from_millis(600);

enum State {
    Alive,
    Dying {
        clip_at: Duration,
    },
    Playing(Box<Viewer>),
    /// It has ended or been skipped, and the player is still dead.
    Over,
}

pub struct KillCam {
    protocol: Protocol,
    ring: Recording,
    state: State,
}

impl KillCam {
    pub fn new(protocol: &Protocol, client: &mut Client) -> Self {
        Self {
            protocol: protocol.clone(),
            ring: client.record(Sink::ring(LENGTH)),
            state: State::Alive,
        }
    }

    /// Call it after each frame of the client, with its world.
    pub fn frame(&mut self, now: Duration, live: &World) -> Result<()> {
        let Some(me) = game::own_player(live).filter(|me| !me.is_alive()) else {
            self.state = State::Alive;
            return Ok(());
        };
        match self.state {
            State::Alive => self.state = State::Dying { clip_at: now + AFTERMATH },
            State::Dying { clip_at } if now >= clip_at => {
                let mut viewer = Viewer::new(&self.protocol, self.ring.clip()?)?;
                viewer.followed = Some(me.killer);
                self.state = State::Playing(Box::new(viewer));
            }
            _ => {}
        }
        if let State::Playing(viewer) = &mut self.state {
            viewer.frame(now);
            if viewer.playback.is_finished() {
                self.state = State::Over;
            }
        }
        Ok(())
    }

    pub fn skip(&mut self) {
        if !matches!(self.state, State::Alive) {
            self.state = State::Over;
        }
    }

    /// What to show in place of the live game, if anything.
    pub fn viewer(&self) -> Option<&Viewer> {
        if let State::Playing(viewer) = &self.state { Some(viewer) } else { None }
    }
}
