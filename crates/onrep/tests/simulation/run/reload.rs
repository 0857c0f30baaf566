//! Loading a save into the running server. Every session ends, the clients connect again by
//! themselves, and the game plays on under all of its checks.

use std::time::Duration;

use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::Run;
use crate::actors::Flare;
use crate::saves;

/// Far longer than a healed link takes to bring a client the end of its session.
const MOST_SECONDS_TO_HEAR: u32 = 120;

impl Run {
    pub(super) fn reload(&mut self, save: &str) {
        trace!("the server loads {save}");
        self.spoil_world();
        saves::load(&mut self.server, save);
        saves::check_world(self.server.world(), &self.authority.model);
        self.end_connections();
        self.serving.fill(None);
        self.has_loaded = true;

        // Nothing of the old world is on its way, so the model can forget its history.
        self.authority.model.restart();
        self.server.send(self.now);
        self.authority.model.finish_tick(self.now);
        self.readers.step(&mut self.server, &self.authority, self.playing);
    }

    /// Makes changes that the model is not told of, and that the load has to undo.
    fn spoil_world(&mut self) {
        let model = &self.authority.model;
        let world = self.server.world_mut();
        world.spawn(Flare::default()).unwrap();
        if let Some(actor) = model.living().find(|actor| model.actors[*actor].placed.is_none()) {
            world.despawn(model.actors[actor].id).unwrap();
        }
    }

    /// Runs both sides, with no game, until every client has heard that its session is over.
    fn end_connections(&mut self) {
        for line in &mut self.lines {
            line.heal(true);
        }
        for _ in 0..MOST_SECONDS_TO_HEAR {
            self.now += Duration::from_secs(1);
            self.server.receive(self.now);
            while let Some(event) = self.server.next_event() {
                match event {
                    ServerEvent::Login(login) => self.server.refuse(login, "loading"),
                    ServerEvent::Left { reason, client, .. } => {
                        let is_kicked = reason.kind() == DisconnectKind::Kicked;
                        assert!(is_kicked || reason.kind() == DisconnectKind::Reloaded, "{reason}");
                        self.authority.model.audience[client.get() as usize].present = false;
                    }
                    event => panic!("saves: {event:?} outlived a load"),
                }
            }
            let model = &self.authority.model;
            assert!(
                model.audience.iter().all(|it| !it.present),
                "saves: a session outlived a load"
            );
            self.server.send(self.now);
            for player in self.players.iter_mut().flatten() {
                player.client.receive(self.now);
                player.take_events(model, &mut self.lines, usize::MAX);
                player.client.send(self.now);
            }
            if self.players.iter().flatten().all(|player| player.line.is_none()) {
                return;
            }
        }
        panic!("saves: a client never heard of the load");
    }
}
