//! A UDP socket that never blocks, and keeps the one transmit that a full buffer refused.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;

use mio::{Interest, Registry, Token};
use quinn_proto::Transmit;
use quinn_udp::{EcnCodepoint, RecvMeta, UdpSocketState};
use socket2::{Domain, SockRef, Type};

use crate::protocol::Socket;

/// A tick's packets to or from every client come in one burst.
const BUFFER: usize = 4 << 20;
/// Packets in one system call. More would make bursts that shallow router queues drop.
const MAX_SEGMENTS: usize = 10;

pub struct UdpSocket {
    udp: mio::net::UdpSocket,
    state: UdpSocketState,
    refused: Option<(Transmit, Vec<u8>)>,
}

impl UdpSocket {
    pub fn bind(addr: SocketAddr) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(addr), Type::DGRAM, None)?;
        // Each of these is an improvement that some systems refuse.
        if addr.is_ipv6() {
            socket.set_only_v6(false).ok();
        }
        socket.set_recv_buffer_size(BUFFER).ok();
        socket.set_send_buffer_size(BUFFER).ok();
        socket.bind(&addr.into())?;
        socket.set_nonblocking(true)?;
        let udp = mio::net::UdpSocket::from_std(socket.into());
        Ok(Self { state: UdpSocketState::new((&udp).into())?, udp, refused: None })
    }

    /// Linux grants less than was asked without saying so.
    pub fn warn_of_small_buffer(&self) {
        if let Ok(bytes @ ..BUFFER) = SockRef::from(&self.udp).recv_buffer_size() {
            tracing::warn!(
                bytes,
                "the UDP receive buffer may overflow with hundreds of clients; on Linux set \
                 net.core.rmem_max and net.core.wmem_max to {BUFFER}"
            );
        }
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.udp.local_addr()
    }

    pub fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.udp, token, Interest::READABLE)
    }

    pub fn recv(&self, buffers: &mut [IoSliceMut<'_>], meta: &mut [RecvMeta]) -> io::Result<usize> {
        self.udp.try_io(|| self.state.recv((&self.udp).into(), buffers, meta))
    }
}

impl Socket for UdpSocket {
    fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }

    fn max_segments(&self) -> usize {
        self.state.max_gso_segments().min(MAX_SEGMENTS)
    }

    fn is_ready(&mut self) -> bool {
        if let Some((transmit, bytes)) = self.refused.take() {
            self.send(transmit, &bytes).ok();
        }
        self.refused.is_none()
    }

    fn send(&mut self, transmit: Transmit, bytes: &[u8]) -> io::Result<()> {
        let packets = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
            contents: &bytes[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        match self.state.try_send((&self.udp).into(), &packets) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.refused.get_or_insert_with(|| (transmit, packets.contents.to_vec()));
                Ok(())
            }
            result => result,
        }
    }
}
