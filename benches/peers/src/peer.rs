//! A peer's tick is split into the game's writes, the server's work, the link and each client's
//! work, so that only replication is timed.

use anyhow::Result;
use onrep_workloads::{Actor, Edit, Item, Writes};

/// A way of using a peer library.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum PeerName {
    /// bevy_replicon as it comes
    Replicon,
    /// bevy_replicon with a hand-written dormancy layer and inventory diff
    RepliconByHand,
    /// naia without its bandwidth cap
    Naia,
}

/// An actor entering or leaving a client's view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub client: usize,
    pub actor: usize,
    pub visible: bool,
}

/// A server and its clients, joined in memory without delay or loss.
pub trait Peer {
    /// Fills the world. If `culled`, a client sees only what a [`Sighting`] shows it.
    fn spawn_actors(&mut self, actors: &[Actor], culled: bool);
    fn spawn_inventory(&mut self, items: &[Item]);
    /// Takes `count` more clients through the handshake. The next [`serve`](Self::serve) admits
    /// them to the world.
    fn connect(&mut self, count: usize) -> Result<()>;
    fn write(&mut self, writes: &Writes);
    fn edit(&mut self, edit: Edit) -> Result<()>;
    /// Does all the server's replication work of one tick.
    fn serve(&mut self, sightings: &[Sighting]);
    /// Moves what was sent to the clients, and returns its bytes.
    fn deliver(&mut self) -> usize;
    /// Lets one client decode, apply and acknowledge what it was sent.
    fn apply(&mut self, client: usize);
    fn replicas(&mut self, client: usize) -> Vec<Actor>;
    fn inventory(&mut self, client: usize) -> Option<Vec<Item>>;
    /// Frees the clients without telling the server, so that only its heap remains.
    fn drop_clients(&mut self);
}
