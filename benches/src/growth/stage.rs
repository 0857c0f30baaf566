//! A server and its clients in simulated time, with each side's work timed on this thread.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use onrep::link::{self, Arrival, Channel, Connection, Disconnect};
use onrep::prelude::*;
use onrep_meter::Meter;
use onrep_workloads::{TICK, thread_cpu};

use crate::rig::{play, serve};

/// A wait longer than this many ticks is a failure.
const PATIENCE: usize = 30 * 120;

/// What one tick cost. The game's writes are not in it.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Receiving, running calls and sending.
    pub server: Duration,
    /// Receiving and applying, summed over the clients.
    pub clients: Duration,
}

struct Player {
    /// `None` once it is [retired](Stage::retire).
    client: Option<Client>,
    /// `None` once it has [left](Stage::leave).
    link: Option<KeptOpen>,
}

/// A client's id is its place in the order of connecting, from zero.
pub struct Stage {
    pub server: Server,
    /// What the server has sent and received.
    pub meter: Meter,
    players: Vec<Player>,
    protocol: Protocol,
    now: Duration,
}

impl Stage {
    pub fn new(protocol: &Protocol, config: ServerConfig) -> Self {
        Self {
            server: Server::new(protocol, config),
            meter: Meter::default(),
            players: Vec::new(),
            protocol: protocol.clone(),
            now: Duration::ZERO,
        }
    }

    /// The server's world.
    pub fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// Adds a client on a perfect link. It logs in over the next ticks.
    pub fn connect(&mut self) -> ClientId {
        let (server_end, client_end) = link::memory();
        self.connect_over(server_end, client_end)
    }

    pub fn connect_over(
        &mut self,
        server_end: impl Connection,
        client_end: impl Connection,
    ) -> ClientId {
        let id = self.players.len() as u64;
        self.server.add_connection(self.meter.wrap(server_end));
        let link = KeptOpen(Arc::new(Mutex::new(client_end)));
        let config = ClientConfig::default().token(id.to_string());
        let client = Client::new(&self.protocol, link.clone(), config);
        self.players.push(Player { client: Some(client), link: Some(link) });
        ClientId::new(id)
    }

    /// Panics if it has been retired or has left.
    pub fn client(&mut self, id: ClientId) -> &mut Client {
        self.players[id.get() as usize].client.as_mut().expect("the client is gone")
    }

    /// Those that have neither been retired nor left.
    pub fn clients(&self) -> impl Iterator<Item = (ClientId, &Client)> {
        let players = (0..).map(ClientId::new).zip(&self.players);
        players.filter_map(|(id, player)| Some((id, player.client.as_ref()?)))
    }

    /// Frees a client's world, though to the server it is still there and has nothing to say. So
    /// thousands of clients of a still world fit in memory.
    pub fn retire(&mut self, id: ClientId) {
        self.players[id.get() as usize].client = None;
    }

    /// Closes a client's link.
    pub fn leave(&mut self, id: ClientId) {
        self.players[id.get() as usize] = Player { client: None, link: None };
    }

    /// Runs a tick of the server, and then a frame of each client.
    pub fn tick(&mut self) -> Result<Cost> {
        let mut cost = Cost { server: self.tick_server()?, ..Cost::default() };
        for id in 0..self.players.len() {
            cost.clients += self.play_client(ClientId::new(id as u64))?;
        }
        Ok(cost)
    }

    pub fn tick_server(&mut self) -> Result<Duration> {
        self.now += TICK;
        let (result, time) = thread_cpu(|| {
            serve(&mut self.server, self.now)?;
            self.server.send(self.now);
            Ok(())
        });
        result.map(|()| time)
    }

    /// Runs a frame of one client, unless it is gone.
    pub fn play_client(&mut self, id: ClientId) -> Result<Duration> {
        let player = &mut self.players[id.get() as usize];
        let (Some(client), Some(_)) = (&mut player.client, &player.link) else {
            return Ok(Duration::ZERO);
        };
        let (result, time) = thread_cpu(|| play(client, self.now));
        client.send(self.now);
        result.map(|()| time)
    }

    /// Ticks at least once, and until `done`. False if that never comes.
    pub fn settle(&mut self, mut done: impl FnMut(&Self) -> bool) -> Result<bool> {
        for _ in 0..PATIENCE {
            self.tick()?;
            if done(self) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn wait_for_joins(&mut self) -> Result<()> {
        if !self.settle(|stage| stage.clients().all(|(_, client)| client.is_synced()))? {
            bail!("a client never finished joining");
        }
        Ok(())
    }

    /// Lifts every client's budget, so that a check need not wait for a backlog.
    pub fn lift_budgets(&mut self) -> Result<()> {
        for client in self.server.clients().collect::<Vec<_>>() {
            self.server.set_bandwidth(client, None)?;
        }
        Ok(())
    }
}

/// A client's end of a link, which closes only when the last copy of it is dropped.
#[derive(Clone)]
struct KeptOpen(Arc<Mutex<dyn Connection>>);

impl KeptOpen {
    fn inner(&self) -> MutexGuard<'_, dyn Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connection for KeptOpen {
    fn poll(&mut self, now: Duration) {
        self.inner().poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.inner().recv(message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.inner().send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.inner().flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.inner().room(horizon)
    }

    fn queued(&self) -> usize {
        self.inner().queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.inner().set_max_message(bytes);
    }

    fn close(&mut self, _: Disconnect) {}

    fn closed(&self) -> Option<Disconnect> {
        self.inner().closed()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        self.inner().peer_addr()
    }
}
