//! naia's sockets over queues in this process: packets arrive whole, in order and at once. The
//! addresses are only labels, and nothing is bound to them.

use std::{
    collections::VecDeque,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use naia_client::transport::{self as client, IdentityReceiverResult, ServerAddr};
use naia_server::transport as server;
use naia_shared::IdentityToken;

/// A client's index is its port, so this many fit.
pub const MAX_CLIENTS: usize = u16::MAX as usize;

/// One naia acknowledgement covers 33 packets, and the server resends any before those. So a
/// client is handed a burst in parts that it can acknowledge, as if it polled as they arrived.
const PACKETS_PER_POLL: usize = 32;

const SERVER: SocketAddr = address(MAX_CLIENTS);

const fn address(index: usize) -> SocketAddr {
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), index as u16)
}

/// The index of the client with this address.
pub fn index(address: &SocketAddr) -> usize {
    address.port().into()
}

#[derive(Default)]
struct Queues {
    knocks: VecDeque<SocketAddr>,
    to_server: VecDeque<(SocketAddr, Vec<u8>)>,
    clients: Vec<Mailbox>,
    bytes_to_clients: usize,
}

#[derive(Default)]
struct Mailbox {
    answer: Option<IdentityReceiverResult>,
    packets: VecDeque<Vec<u8>>,
    /// How many of `packets` the client may take now.
    released: usize,
}

impl Mailbox {
    fn take(&mut self) -> Option<Vec<u8>> {
        self.released = self.released.checked_sub(1)?;
        self.packets.pop_front()
    }
}

/// The server's end. A clone shares the queues.
#[derive(Clone, Default)]
pub struct Hub {
    queues: Arc<Mutex<Queues>>,
    /// The packet last lent to naia.
    packet: Vec<u8>,
}

/// One client's end.
#[derive(Clone)]
pub struct Spoke {
    hub: Hub,
    index: usize,
}

impl Hub {
    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spoke(&self) -> Spoke {
        let clients = &mut self.queues().clients;
        clients.push(Mailbox::default());
        Spoke { hub: self.clone(), index: clients.len() - 1 }
    }

    /// The bytes sent to clients since the last call.
    pub fn take_bytes(&self) -> usize {
        std::mem::take(&mut self.queues().bytes_to_clients)
    }

    /// Lets a client take the next part of its packets. Returns whether there are any.
    pub fn release(&self, client: usize) -> bool {
        let mailbox = &mut self.queues().clients[client];
        mailbox.released = mailbox.packets.len().min(PACKETS_PER_POLL);
        mailbox.released > 0
    }

    pub fn free_queues(&self) {
        *self.queues() = Queues::default();
    }
}

impl server::Socket for Hub {
    fn listen(self: Box<Self>) -> server::ListenResult {
        (self.clone(), self.clone(), self.clone(), self)
    }
}

impl server::AuthReceiver for Hub {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        Ok(self.queues().knocks.pop_front().map(|address| (address, &[][..])))
    }
}

impl server::AuthSender for Hub {
    fn accept(&self, to: &SocketAddr, token: &IdentityToken) -> Result<(), server::SendError> {
        let answer = IdentityReceiverResult::Success(token.clone());
        self.queues().clients[index(to)].answer = Some(answer);
        Ok(())
    }

    fn reject(&self, to: &SocketAddr) -> Result<(), server::SendError> {
        const UNAUTHORISED: u16 = 401;
        let answer = IdentityReceiverResult::ErrorResponseCode(UNAUTHORISED);
        self.queues().clients[index(to)].answer = Some(answer);
        Ok(())
    }
}

impl server::PacketSender for Hub {
    fn send(&self, to: &SocketAddr, payload: &[u8]) -> Result<(), server::SendError> {
        let mut queues = self.queues();
        queues.bytes_to_clients += payload.len();
        queues.clients[index(to)].packets.push_back(payload.to_vec());
        Ok(())
    }
}

impl server::PacketReceiver for Hub {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        let Some((from, packet)) = self.queues().to_server.pop_front() else { return Ok(None) };
        self.packet = packet;
        Ok(Some((from, &self.packet)))
    }
}

type Ends = (
    Box<dyn client::IdentityReceiver>,
    Box<dyn client::PacketSender>,
    Box<dyn client::PacketReceiver>,
);

/// The server requires no credentials, so every way of connecting is the same.
impl client::Socket for Spoke {
    fn connect(self: Box<Self>) -> Ends {
        self.hub.queues().knocks.push_back(address(self.index));
        (self.clone(), self.clone(), self)
    }

    fn connect_with_auth(self: Box<Self>, _: Vec<u8>) -> Ends {
        self.connect()
    }

    fn connect_with_auth_headers(self: Box<Self>, _: Vec<(String, String)>) -> Ends {
        self.connect()
    }

    fn connect_with_auth_and_headers(
        self: Box<Self>,
        _: Vec<u8>,
        _: Vec<(String, String)>,
    ) -> Ends {
        self.connect()
    }
}

impl client::IdentityReceiver for Spoke {
    fn receive(&mut self) -> IdentityReceiverResult {
        let answer = self.hub.queues().clients[self.index].answer.take();
        answer.unwrap_or(IdentityReceiverResult::Waiting)
    }
}

impl client::PacketSender for Spoke {
    fn send(&self, payload: &[u8]) -> Result<(), client::SendError> {
        self.hub.queues().to_server.push_back((address(self.index), payload.to_vec()));
        Ok(())
    }

    fn server_addr(&self) -> ServerAddr {
        ServerAddr::Found(SERVER)
    }
}

impl client::PacketReceiver for Spoke {
    fn receive(&mut self) -> Result<Option<&[u8]>, client::RecvError> {
        let next = self.hub.queues().clients[self.index].take();
        let Some(packet) = next else { return Ok(None) };
        self.hub.packet = packet;
        Ok(Some(&self.hub.packet))
    }

    fn server_addr(&self) -> ServerAddr {
        ServerAddr::Found(SERVER)
    }
}
