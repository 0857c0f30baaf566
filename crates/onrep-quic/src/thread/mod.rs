//! The thread that runs an engine on the system's sockets and clock.
//!
//! It runs exactly as long as a listener or a connection refers to it.

mod reactor;
mod requests;
mod socket;
mod wait;
#[cfg(feature = "web")]
mod websocket_port;

use std::io;
use std::net::ToSocketAddrs;
use std::sync::{Arc, Weak, mpsc};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::reactor::Reactor;
use self::requests::Requests;
pub use self::socket::UdpSocket;
#[cfg(feature = "web")]
pub use self::websocket_port::WebSocketPort;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::{Driver, Mailbox, SessionId};
use crate::protocol::{Admission, Command, Dial, Lookup};
use crate::tls::Trust;

/// Starts a client's connection, on the thread that all of them share.
pub fn dial(addr: &str, trust: Trust, config: Config) -> Result<(Mailbox, Arc<dyn Driver>), Error> {
    let mut dial = Dial::new(addr, trust, config, Instant::now())?;
    let thread = NetworkThread::for_clients().map_err(Error::Thread)?;
    if dial.needs_lookup() {
        dial.await_lookup(thread.look_up(addr).map_err(Error::Thread)?);
    }
    let mailbox = dial.mailbox.clone();
    thread.requests.command(Command::Dial(Box::new(dial)));
    Ok((mailbox, thread))
}

pub struct NetworkThread {
    requests: Arc<Requests>,
    /// The latest time that a dropped user has asked to be waited for.
    deadline: Mutex<Instant>,
    handle: Option<JoinHandle<()>>,
}

impl NetworkThread {
    pub fn for_listener(socket: UdpSocket, admission: Admission) -> io::Result<Arc<Self>> {
        let mut reactor = Reactor::new()?;
        reactor.listen(socket, admission)?;
        Self::start("onrep-server", reactor.requests(), || reactor.run())
    }

    /// The thread that all client connections share.
    fn for_clients() -> io::Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<NetworkThread>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock();
        if let Some(thread) = current.upgrade()
            && thread.is_running()
        {
            return Ok(thread);
        }
        let reactor = Reactor::new()?;
        let thread = Self::start("onrep-client", reactor.requests(), || reactor.run())?;
        *current = Arc::downgrade(&thread);
        Ok(thread)
    }

    fn start(
        name: &str,
        requests: Arc<Requests>,
        run: impl FnOnce() + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let handle = Builder::new().name(name.into()).spawn(run)?;
        Ok(Arc::new(Self { requests, deadline: Mutex::new(Instant::now()), handle: Some(handle) }))
    }

    fn is_running(&self) -> bool {
        self.handle.as_ref().is_some_and(|handle| !handle.is_finished())
    }

    /// Looks up a host name. The system's resolver blocks, so it gets a short-lived thread.
    fn look_up(&self, addr: &str) -> io::Result<Lookup> {
        let (answer, lookup) = mpsc::channel();
        let addr = addr.to_owned();
        let requests = self.requests.clone();
        Builder::new().name("onrep-dns".into()).spawn(move || {
            if answer.send(addr.to_socket_addrs().map(Vec::from_iter)).is_ok() {
                requests.command(Command::CheckDials);
            }
        })?;
        Ok(lookup)
    }
}

impl Driver for NetworkThread {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wake(&self, session: SessionId) {
        self.requests.wake(session);
    }

    fn check_dials(&self) {
        self.requests.command(Command::CheckDials);
    }

    fn linger(&self, time: Duration) {
        let mut deadline = self.deadline.lock();
        *deadline = (Instant::now() + time).max(*deadline);
    }
}

impl Drop for NetworkThread {
    fn drop(&mut self) {
        self.requests.command(Command::Stop(*self.deadline.get_mut()));
        if let Some(handle) = self.handle.take()
            && handle.join().is_err()
        {
            tracing::error!("the network thread panicked");
        }
    }
}
