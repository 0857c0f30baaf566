//! A UDP socket that never blocks, and keeps the one transmit that a full buffer refused.
//!
//! Where the system refuses quinn-udp's socket options, as Wine does, the socket falls back to
//! plain `send_to` and `recv_from`. Connections work as before, at these costs:
//!
//! - Packets may be fragmented, so the MTU is not probed and they stay within 1,200 bytes.
//! - Each packet takes a system call.
//! - ECN marks are neither set nor read. QUIC notices, and goes by loss and delay.
//! - The system picks the source address. A listener on a wildcard address of a machine that has
//!   several may answer from another than the client dialled, and the client ignores that.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;

use mio::{Interest, Registry, Token};
use quinn_proto::Transmit;
use quinn_udp::{EcnCodepoint, RecvMeta, UdpSocketState};
use socket2::{Domain, SockRef, Type};

use crate::protocol::Socket;

/// A tick's packets to or from every client come in one burst.
const BUFFER: usize = 4 << 20;
/// A buffer this small is no better than the default.
const SMALL_BUFFER: usize = 64 << 10;
/// Packets in one system call. More would make bursts that shallow router queues drop.
const MAX_SEGMENTS: usize = 10;

pub struct UdpSocket {
    udp: mio::net::UdpSocket,
    calls: Calls,
    refused: Option<(Transmit, Vec<u8>)>,
}

/// The system calls that move packets.
enum Calls {
    /// quinn-udp's, with control messages.
    Extended(UdpSocketState),
    Plain,
}

impl UdpSocket {
    pub fn bind(addr: SocketAddr) -> io::Result<Self> {
        Self::bind_with(addr, |udp| UdpSocketState::new(udp.into()))
    }

    fn bind_with(
        addr: SocketAddr,
        set_up: impl FnOnce(&mio::net::UdpSocket) -> io::Result<UdpSocketState>,
    ) -> io::Result<Self> {
        let udp = open(addr)?;
        let error = match set_up(&udp) {
            Ok(state) => return Ok(Self { udp, calls: Calls::Extended(state), refused: None }),
            Err(error) => error,
        };
        // Clients bind port 0, and may send from any address.
        if addr.ip().is_unspecified() && addr.port() != 0 {
            tracing::warn!(
                %error,
                "the system refused a UDP socket option, so answers may leave from the wrong \
                 address; if this machine has several, listen on the one that clients dial"
            );
        } else {
            tracing::debug!(%error, "the system refused a UDP socket option; using plain calls");
        }
        // Options set before the failure would stay. One of them joins received packets, which
        // `recv_from` could not tell apart.
        drop(udp);
        Ok(Self { udp: open(addr)?, calls: Calls::Plain, refused: None })
    }

    /// Linux grants less than was asked without saying so.
    pub fn warn_of_small_buffer(&self) {
        if let Ok(bytes @ ..BUFFER) = SockRef::from(&self.udp).recv_buffer_size() {
            tracing::warn!(
                bytes,
                "the UDP receive buffer may overflow with hundreds of clients; on Linux set \
                 net.core.rmem_max and net.core.wmem_max to {BUFFER}, and on macOS raise \
                 kern.ipc.maxsockbuf"
            );
        }
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.udp.local_addr()
    }

    pub fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.udp, token, Interest::READABLE)
    }

    /// Any error but `WouldBlock` concerns one packet, and the caller reads on. Windows reports
    /// this way that an earlier send met a closed port (`WSAECONNRESET`), or that a packet was
    /// larger than the buffer (`WSAEMSGSIZE`), which none is if that holds 64 KiB.
    pub fn recv(&self, buffers: &mut [IoSliceMut<'_>], meta: &mut [RecvMeta]) -> io::Result<usize> {
        match &self.calls {
            Calls::Extended(state) => {
                self.udp.try_io(|| state.recv((&self.udp).into(), buffers, meta))
            }
            Calls::Plain => {
                let (len, addr) = self.udp.recv_from(&mut buffers[0])?;
                meta[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
                Ok(1)
            }
        }
    }
}

fn open(addr: SocketAddr) -> io::Result<mio::net::UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(addr), Type::DGRAM, None)?;
    // Each of these is an improvement that some systems refuse.
    if addr.is_ipv6() {
        socket.set_only_v6(false).ok();
    }
    grow_buffer(|bytes| socket.set_recv_buffer_size(bytes));
    grow_buffer(|bytes| socket.set_send_buffer_size(bytes));
    socket.bind(&addr.into())?;
    socket.set_nonblocking(true)?;
    Ok(mio::net::UdpSocket::from_std(socket.into()))
}

/// Linux cuts a size down to its limit. macOS and the BSDs may refuse it and keep their default,
/// so this asks for less until one is granted.
fn grow_buffer(mut set_size: impl FnMut(usize) -> io::Result<()>) {
    let mut bytes = BUFFER;
    while bytes > SMALL_BUFFER && set_size(bytes).is_err() {
        bytes /= 2;
    }
}

impl Socket for UdpSocket {
    fn may_fragment(&self) -> bool {
        match &self.calls {
            Calls::Extended(state) => state.may_fragment(),
            Calls::Plain => true,
        }
    }

    fn max_segments(&self) -> usize {
        match &self.calls {
            Calls::Extended(state) => state.max_gso_segments().min(MAX_SEGMENTS),
            Calls::Plain => 1,
        }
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
        let sent = match &self.calls {
            Calls::Extended(state) => state.try_send((&self.udp).into(), &packets),
            Calls::Plain => {
                debug_assert!(packets.segment_size.is_none(), "more packets than `max_segments`");
                self.udp.send_to(packets.contents, packets.destination).map(drop)
            }
        };
        match sent {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.refused.get_or_insert_with(|| (transmit, packets.contents.to_vec()));
                Ok(())
            }
            result => result,
        }
    }
}

#[cfg(test)]
mod tests;
