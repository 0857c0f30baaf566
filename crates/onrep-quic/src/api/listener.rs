//! A server's port. It admits clients only while there is room and someone to accept them.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use onrep_core::link;

use super::Connection;
use crate::config::Config;
use crate::ending::not_listening;
use crate::error::Error;
use crate::mailbox::{AcceptQueue, Driver, Mailbox};
use crate::protocol::Admission;
use crate::thread::{NetworkThread, UdpSocket};
use crate::tls::{Identity, IdentityHandle};
#[cfg(feature = "web")]
use crate::{origins::Origins, thread::WebSocketPort, websocket::Service};

/// How often a free UDP port is picked, in the hope that its number is free for TCP too.
#[cfg(feature = "web")]
const PORT_TRIES: usize = 16;

/// A UDP port that clients connect to, with its own network thread.
///
/// Accepted connections outlive it. The port and the thread are free as soon as it and all of
/// them have been dropped.
pub struct Listener {
    /// The UDP port, and then the TCP port if there is one.
    ports: Vec<Port>,
    identity: IdentityHandle,
    linger: Duration,
}

/// A socket that takes clients, and the thread that serves them.
pub(crate) struct Port {
    pub addr: SocketAddr,
    pub accept_queue: AcceptQueue,
    pub driver: Arc<dyn Driver>,
}

impl Listener {
    /// Listens on `addr`. `0.0.0.0:7777` takes IPv4 clients and `[::]:7777` both families.
    /// Port 0 picks a free port.
    pub fn bind(
        addr: impl ToSocketAddrs + fmt::Display,
        identity: Identity,
    ) -> Result<Self, Error> {
        Self::bind_with(addr, identity, Config::default())
    }

    /// [`bind`](Self::bind) with other limits than the default.
    pub fn bind_with(
        addr: impl ToSocketAddrs + fmt::Display,
        identity: Identity,
        config: Config,
    ) -> Result<Self, Error> {
        #[cfg(feature = "web")]
        if let Some(browsers) = config.browsers.as_ref().filter(|it| it.has_websocket) {
            return Self::bind_both(&addr, browsers.websocket_addr, identity, config);
        }
        Self::start(bind_udp(&addr)?, identity, config)
    }

    /// Opens a TCP port for WebSockets as well: `tcp_addr`, or else the one like the UDP port.
    #[cfg(feature = "web")]
    fn bind_both(
        addr: &(impl ToSocketAddrs + fmt::Display),
        tcp_addr: Option<SocketAddr>,
        identity: Identity,
        config: Config,
    ) -> Result<Self, Error> {
        let mut tries = 1..PORT_TRIES;
        let (udp, tcp) = loop {
            let udp = bind_udp(addr)?;
            let wanted = tcp_addr.unwrap_or(udp.1);
            let cause = match WebSocketPort::bind(wanted) {
                Ok(tcp) => break (udp, tcp),
                Err(cause) => cause,
            };
            let is_picked =
                addr.to_socket_addrs().is_ok_and(|mut all| all.any(|it| it.port() == 0));
            if tcp_addr.is_some() || !is_picked || tries.next().is_none() {
                return Err(Error::Browsers(format!(
                    "the WebSocket cannot have the TCP port {wanted}: {cause}; free it, choose \
                     another with `Browsers::websocket_on`, or use `without_websocket`"
                )));
            }
        };
        let origins = Origins::of(&config)?;
        let mut listener = Self::start(udp, identity, config.clone())?;
        let addr = tcp.addr();
        tracing::info!(local_addr = %addr, "taking WebSockets");
        let accept_queue = AcceptQueue::default();
        let identity = listener.identity.clone();
        let driver =
            tcp.start(Service { identity, origins, config, accept_queue: accept_queue.clone() })?;
        listener.add_port(Port { addr, accept_queue, driver });
        Ok(listener)
    }

    fn start(
        (socket, addr): (UdpSocket, SocketAddr),
        identity: Identity,
        config: Config,
    ) -> Result<Self, Error> {
        socket.warn_of_small_buffer();
        tracing::info!(local_addr = %addr, fingerprint = %identity.fingerprint(), "listening");
        let linger = config.linger;
        let accept_queue = AcceptQueue::default();
        let host_name = gethostname::gethostname();
        let identity = IdentityHandle::new(identity, host_name.as_encoded_bytes(), addr, &config)?;
        identity.warn_of_dates();
        #[cfg(feature = "web")]
        if config.browsers.is_some() {
            tracing::info!(fingerprints = %identity.fingerprints(), "taking browsers");
        }
        let admission = Admission::new(identity.clone(), config, accept_queue.clone())?;
        let driver = NetworkThread::for_listener(socket, admission).map_err(Error::Thread)?;
        Ok(Self::new(Port { addr, accept_queue, driver }, identity, linger))
    }

    pub(crate) fn new(port: Port, identity: IdentityHandle, linger: Duration) -> Self {
        Self { ports: vec![port], identity, linger }
    }

    #[cfg(feature = "web")]
    pub(crate) fn add_port(&mut self, port: Port) {
        self.ports.push(port);
    }

    /// A handle that replaces the certificate and tells the fingerprints to pin. It still works once
    /// a server has the listener.
    pub fn identity_handle(&self) -> IdentityHandle {
        self.identity.clone()
    }

    /// The address that it listens on, with the port that was picked.
    pub fn local_addr(&self) -> SocketAddr {
        self.ports[0].addr
    }

    /// The TCP address that it takes WebSockets on, if it does.
    #[cfg(feature = "web")]
    pub fn websocket_addr(&self) -> Option<SocketAddr> {
        self.ports.get(1).map(|port| port.addr)
    }
}

impl Port {
    fn hold(&self, mailbox: Mailbox, linger: Duration) -> Connection {
        Connection::new(mailbox, self.driver.clone(), linger)
    }
}

fn bind_udp(addr: &(impl ToSocketAddrs + fmt::Display)) -> Result<(UdpSocket, SocketAddr), Error> {
    open(addr).map_err(|cause| match cause.kind() {
        io::ErrorKind::AddrInUse => Error::PortInUse(addr.to_string()),
        io::ErrorKind::InvalidInput => Error::Address(addr.to_string()),
        _ => Error::Bind { addr: addr.to_string(), cause },
    })
}

/// Binds the first address of a name that this machine has. A port in use is final, or two
/// servers could share `localhost` with one family each.
fn open(addr: &impl ToSocketAddrs) -> io::Result<(UdpSocket, SocketAddr)> {
    let mut failure = io::Error::other("the name has no address");
    for addr in addr.to_socket_addrs()? {
        match UdpSocket::bind(addr) {
            Ok(socket) => return socket.local_addr().map(|addr| (socket, addr)),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

impl link::Listener for Listener {
    fn accept(&mut self) -> Option<Box<dyn link::Connection>> {
        let (port, mailbox) =
            self.ports.iter().find_map(|it| Some((it, it.accept_queue.pop()?)))?;
        Some(Box::new(port.hold(mailbox, self.linger)))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        for port in &self.ports {
            for mailbox in port.accept_queue.close() {
                link::Connection::close(&mut port.hold(mailbox, self.linger), not_listening());
            }
            port.driver.linger(self.linger);
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.local_addr()).finish()
    }
}
