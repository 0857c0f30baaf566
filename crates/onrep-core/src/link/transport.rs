//! What the server and the client need from a transport.

use std::net::SocketAddr;
use std::time::Duration;

use super::{Dialer, Disconnect};

/// The largest message on [`Channel::Datagram`], in bytes. It fits QUIC's smallest packet.
pub const MAX_DATAGRAM: usize = 1100;

/// How a message travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// At most [`MAX_DATAGRAM`] bytes, which may be lost, repeated or reordered.
    Datagram,
    /// Arrives once, after every earlier message on this channel.
    Ordered,
    /// Arrives once, and neither waits for another message nor holds one up.
    Unordered,
}

/// One end of a link between a client and a server.
///
/// Each tick its holder calls [`poll`](Self::poll), [`recv`](Self::recv) until it is empty,
/// [`send`](Self::send) any number of times, then [`flush`](Self::flush). Times are the holder's
/// `now`. A connection may be used at once: what is sent before it is established waits.
/// It notices a dead peer by itself, and stays alive while its holder does not call it.
pub trait Connection: Send + Sync + 'static {
    /// Takes in what has arrived by `now`, a bounded amount. A message that `recv` has not yet
    /// returned is kept.
    fn poll(&mut self, now: Duration);

    /// Replaces the contents of `message` with the next message that `poll` took in.
    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival>;

    /// Queues a message. The caller bounds the queue with [`room`](Self::room) and
    /// [`queued`](Self::queued).
    fn send(&mut self, channel: Channel, message: &[u8]);

    /// Starts the queued messages on their way.
    fn flush(&mut self, now: Duration);

    /// How many bytes of datagrams can leave within `horizon` of the last `poll`, given
    /// congestion and what is waiting. It leaves waiting reliable messages a share, and is not
    /// zero for ever because of them.
    fn room(&self, horizon: Duration) -> usize;

    /// Bytes of reliable messages that this end still holds, because the link is slow or the
    /// peer is not reading.
    fn queued(&self) -> usize;

    /// Sets the size of the largest reliable message that the peer may send from now on. A larger
    /// one closes the connection with [`LimitExceeded`](super::DisconnectKind::LimitExceeded)
    /// before memory is set aside for it.
    fn set_max_message(&mut self, bytes: usize);

    /// Ends the connection and tells the peer why, even if this end is then dropped.
    /// A [graceful](Disconnect::is_graceful) reason follows the reliable messages sent so far,
    /// flushed or not; any other overtakes them.
    fn close(&mut self, reason: Disconnect);

    /// Why the connection ended, once `recv` has returned all that came before the end.
    fn closed(&self) -> Option<Disconnect>;

    /// The peer's address, on a transport that has addresses.
    fn peer_addr(&self) -> Option<SocketAddr> {
        None
    }

    /// On a client's end, what makes more connections like this one. A client needs it to follow a
    /// [redirect](super::Redirect).
    fn dialer(&self) -> Option<Dialer> {
        None
    }
}

/// How and when a message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// The channel that it was sent on.
    pub channel: Channel,
    /// When it reached this machine, on the clock given to [`Connection::poll`].
    pub at: Duration,
}

impl Arrival {
    /// An arrival on `channel` at the time `at`.
    pub fn new(channel: Channel, at: Duration) -> Self {
        Self { channel, at }
    }
}

/// A source of connections for a server.
pub trait Listener: Send + Sync + 'static {
    /// The next client that has connected.
    fn accept(&mut self) -> Option<Box<dyn Connection>>;
}
