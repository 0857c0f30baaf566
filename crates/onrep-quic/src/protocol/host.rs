//! What an engine needs from whatever runs it.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use quinn_proto::{EcnCodepoint, Transmit};

use super::Dial;

/// Names an endpoint and its socket within an engine. No id is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EndpointId(pub usize);

impl EndpointId {
    pub const LISTENER: Self = Self(0);
}

/// The clock and the sockets that an engine runs on.
pub trait Host {
    type Socket: Socket;

    fn now(&self) -> Instant;

    /// Opens a client's socket, whose packets are to be handed to the engine under `endpoint`.
    fn open(&mut self, endpoint: EndpointId, local: SocketAddr) -> io::Result<Self::Socket>;

    /// The seed of a new endpoint's random choices, or `None` for one from the system.
    fn seed(&mut self) -> Option<[u8; 32]>;
}

/// The sending side of a UDP socket. No method blocks.
pub trait Socket {
    /// Whether the system may split a packet, in which case the path's MTU cannot be probed.
    fn may_fragment(&self) -> bool;

    /// How many packets one [`send`](Self::send) may hold.
    fn max_segments(&self) -> usize;

    /// Whether there is space to send.
    fn is_ready(&mut self) -> bool;

    /// A failure is a lost packet, which QUIC repairs or times out on. It serves to explain that.
    fn send(&mut self, transmit: Transmit, bytes: &[u8]) -> io::Result<()>;
}

/// A UDP datagram that has arrived.
pub struct Packet<'a> {
    pub from: SocketAddr,
    /// Which of this machine's addresses it was sent to. Answers have to come from the same one.
    pub to: Option<IpAddr>,
    pub ecn: Option<EcnCodepoint>,
    pub bytes: &'a [u8],
}

/// What an engine is told by other threads.
pub enum Command {
    Dial(Box<Dial>),
    /// A name has been resolved, or a connection closed before it was established.
    CheckDials,
    /// End when every session has, or at this time.
    Stop(Instant),
}
