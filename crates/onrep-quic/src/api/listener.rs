//! A server's port. It admits clients only while there is room and someone to accept them.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use onrep_core::link;

use super::Connection;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::{AcceptQueue, Mailbox};
use crate::protocol::{Admission, Driver, not_listening};
use crate::thread::{NetworkThread, UdpSocket};
use crate::tls::{Identity, IdentityHandle};

/// A UDP port that clients connect to, with its own network thread.
///
/// Accepted connections outlive it. The port and the thread are free as soon as it and all of
/// them have been dropped.
pub struct Listener {
    accept_queue: AcceptQueue,
    driver: Arc<dyn Driver>,
    identity: IdentityHandle,
    local_addr: SocketAddr,
    linger: Duration,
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
        let (socket, local_addr) = open(&addr).map_err(|cause| match cause.kind() {
            io::ErrorKind::AddrInUse => Error::PortInUse(addr.to_string()),
            io::ErrorKind::InvalidInput => Error::Address(addr.to_string()),
            _ => Error::Bind { addr: addr.to_string(), cause },
        })?;
        socket.warn_of_small_buffer();
        tracing::info!(%local_addr, fingerprint = %identity.fingerprint(), "listening");
        let linger = config.linger;
        let accept_queue = AcceptQueue::default();
        let host_name = gethostname::gethostname();
        let identity = IdentityHandle::new(identity, host_name.as_encoded_bytes(), local_addr);
        identity.warn_of_dates();
        let admission = Admission::new(identity.clone(), config, accept_queue.clone())?;
        let driver = NetworkThread::for_listener(socket, admission).map_err(Error::Thread)?;
        Ok(Self::new(accept_queue, driver, identity, local_addr, linger))
    }

    pub(crate) fn new(
        accept_queue: AcceptQueue,
        driver: Arc<dyn Driver>,
        identity: IdentityHandle,
        local_addr: SocketAddr,
        linger: Duration,
    ) -> Self {
        Self { accept_queue, driver, identity, local_addr, linger }
    }

    /// A handle that replaces the certificate, and still works once a server has the listener.
    pub fn identity_handle(&self) -> IdentityHandle {
        self.identity.clone()
    }

    /// The address that it listens on, with the port that was picked.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    fn hold(&self, mailbox: Mailbox) -> Connection {
        Connection::new(mailbox, self.driver.clone(), self.linger)
    }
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
        let mailbox = self.accept_queue.pop()?;
        Some(Box::new(self.hold(mailbox)))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        for mailbox in self.accept_queue.close() {
            link::Connection::close(&mut self.hold(mailbox), not_listening());
        }
        self.driver.linger(self.linger);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.local_addr).finish()
    }
}
