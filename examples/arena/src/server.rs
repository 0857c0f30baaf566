//! The server's tick, which is the same for a host and a dedicated server.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use onrep::prelude::*;

use crate::game;
use crate::recorder::Recorder;

pub struct Arena {
    pub server: Server,
    pub recorder: Option<Recorder>,
    clients: u64,
}

impl Arena {
    pub fn new(protocol: &Protocol, listener: quic::Listener) -> Result<Self> {
        let mut server = Server::new(protocol, ServerConfig::default());
        server.listen(listener);
        server.world_mut().insert_resource(Rng::with_seed(std::process::id().into()));
        game::scatter_items(server.world_mut())?;
        Ok(Self { server, recorder: None, clients: 0 })
    }

    fn next_id(&mut self) -> ClientId {
        self.clients += 1;
        ClientId::new(self.clients)
    }

    pub fn connect_local(&mut self) -> Client {
        let id = self.next_id();
        self.server.connect_local(id)
    }

    pub fn tick(&mut self, now: Duration) -> Result<()> {
        self.server.receive(now);
        // This goes first, so that a new bullet's first state is at its muzzle.
        game::tick(self.server.world_mut())?;
        // The players' inputs run in here.
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => {
                    let id = self.next_id();
                    // It fails if the client has gone again, which is no fault of ours.
                    _ = self.server.accept(login, id);
                }
                ServerEvent::Joined(client) => {
                    game::add_player(self.server.world_mut(), client)?;
                    println!("{client} joined");
                }
                ServerEvent::Left { client, reason, .. } => println!("{client} left: {reason}"),
                ServerEvent::Rejected(rejection) => println!("{rejection}"),
                _ => {}
            }
        }
        self.server.send(now);
        // After `send`, since a marker goes at the last tick that was recorded.
        if let Some(recorder) = &mut self.recorder {
            recorder.mark_kills(self.server.world());
        }
        Ok(())
    }
}
