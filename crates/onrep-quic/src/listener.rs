//! A server's port. It admits clients only while there is room and someone to accept them.

use std::collections::VecDeque;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use onrep_core::link;
use parking_lot::Mutex;
use quinn_proto::ServerConfig;

use crate::mailbox::Mailbox;
use crate::socket::Socket;
use crate::thread::NetworkThread;
use crate::{Config, Connection, Error, Identity};

/// Each first packet is answered at once, so few ever wait.
const MAX_INCOMING: usize = 256;

/// Established connections that have not been accepted. `None` once the listener is gone.
pub(crate) type Lobby = Arc<Mutex<Option<VecDeque<Mailbox>>>>;

/// What the network thread needs in order to listen.
pub(crate) struct Listen {
    pub socket: Socket,
    pub server: ServerConfig,
    pub config: Config,
    pub lobby: Lobby,
}

/// A UDP port that clients connect to, with its own network thread.
///
/// Accepted connections outlive it. The port and the thread are free as soon as it and all of
/// them have been dropped.
pub struct Listener {
    lobby: Lobby,
    thread: Arc<NetworkThread>,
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
        let mut server = ServerConfig::with_crypto(Arc::new(identity.into_crypto()?));
        server.transport_config(config.transport()).max_incoming(MAX_INCOMING);

        let thread = NetworkThread::start("onrep-server")?;
        let lobby = Arc::new(Mutex::new(Some(VecDeque::new())));
        let linger = config.linger;
        let listen = Listen { socket, server, config, lobby: lobby.clone() };
        thread.listen(listen).map_err(Error::Thread)?;
        Ok(Self { lobby, thread, local_addr, linger })
    }

    /// The address that it listens on, with the port that was picked.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    fn hold(&self, mailbox: Mailbox) -> Connection {
        Connection::new(mailbox, self.thread.clone(), self.linger)
    }
}

/// Binds the first address of a name that this machine has. A port in use is final, or two
/// servers could share `localhost` with one family each.
fn open(addr: &impl ToSocketAddrs) -> io::Result<(Socket, SocketAddr)> {
    let mut failure = io::Error::other("the name has no address");
    for addr in addr.to_socket_addrs()? {
        match Socket::bind(addr) {
            Ok(socket) => return socket.local_addr().map(|addr| (socket, addr)),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

impl link::Listener for Listener {
    fn accept(&mut self) -> Option<Box<dyn link::Connection>> {
        let mailbox = self.lobby.lock().as_mut()?.pop_front()?;
        Some(Box::new(self.hold(mailbox)))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let unaccepted = self.lobby.lock().take();
        for mailbox in unaccepted.into_iter().flatten() {
            link::Connection::close(&mut self.hold(mailbox), crate::reason::not_listening());
        }
        self.thread.linger(self.linger);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.local_addr).finish()
    }
}
