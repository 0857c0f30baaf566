//! A player's side: it places each map, and turns what arrives into lines of text.

use std::time::Duration;

use anyhow::{Result, bail};
use onrep::Level;
use onrep::link::DisconnectKind;
use onrep::prelude::*;

use crate::answers::Question;
use crate::commands::{self, first};
use crate::game::{Block, Chest, Journal, Player};
use crate::maps;
use crate::shop::Shop;
use crate::text::{describe, note};

pub struct GameClient {
    pub client: Client,
    journal: Ref<Journal>,
    questions: Vec<Question>,
    /// A map that the server has loaded, and that is yet to be placed here.
    loading: Option<Level>,
    /// While this is set, loading does not finish. The scene uses it for a slow machine.
    pub is_slow: bool,
    /// Whether the server has shut down.
    pub is_over: bool,
}

impl GameClient {
    pub fn new(mut client: Client) -> Result<Self> {
        let journal = client.world_mut().spawn(Journal::default())?;
        Ok(Self {
            client,
            journal,
            questions: Vec::new(),
            loading: None,
            is_slow: false,
            is_over: false,
        })
    }

    /// Runs one frame, and gives what happened in it.
    pub fn frame(&mut self, now: Duration) -> Result<Vec<String>> {
        self.client.receive(now);
        // Updates are applied, and calls run, as events are taken.
        while let Some(event) = self.client.next_event() {
            let world = self.client.world_mut();
            match event {
                ClientEvent::Spawned(actor) => {
                    if let Some(actor) = describe(world, actor) {
                        note(world, format!("sees {actor}"));
                    }
                }
                ClientEvent::Despawned { state, reason: DespawnReason::Destroyed, .. } => {
                    if let Some(player) = state.get::<Player>() {
                        note(world, format!("{} left", player.name));
                    } else if let Some(block) = state.get::<Block>() {
                        note(world, format!("the block at {:?} is destroyed", block.at));
                    }
                }
                // This also comes on joining, for the map that the server has then.
                ClientEvent::LevelLoaded(map) => {
                    note(world, format!("loads the {}", map.name()));
                    self.loading = Some(map);
                }
                // Its actors are gone already, those that were spawned here included.
                ClientEvent::LevelUnloaded(_) => self.loading = None,
                ClientEvent::Disconnected(reason) => match reason.kind() {
                    DisconnectKind::Shutdown => {
                        note(world, reason.to_string());
                        self.is_over = true;
                    }
                    DisconnectKind::Untrusted => {
                        bail!("{reason}; pass the --fingerprint that the server prints")
                    }
                    _ => bail!("disconnected: {reason}"),
                },
                _ => {}
            }
        }
        let world = self.client.world_mut();
        if let Some(map) = self.loading.take_if(|_| !self.is_slow) {
            maps::place(world, map)?;
        }
        self.questions.retain_mut(|question| !question.show_answer(world));
        self.client.send(now);
        Ok(std::mem::take(&mut self.client.world_mut()[self.journal].lines))
    }

    /// Whether this client has joined, and has the chest or the shop of the present map. The server
    /// holds those back, so they can come after `is_synced`.
    pub fn is_ready(&self) -> bool {
        let world = self.client.world();
        self.client.is_synced()
            && (first::<Chest>(world).is_some() || first::<Shop>(world).is_some())
    }

    /// Whether a call of this client's is yet to be answered.
    pub fn is_waiting(&self) -> bool {
        !self.questions.is_empty()
    }

    pub fn command(&mut self, line: &str) -> Result<()> {
        self.questions.extend(commands::run(self.client.world_mut(), line)?);
        Ok(())
    }
}
