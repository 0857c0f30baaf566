//! The network thread's lifetime and its doorbell.
//!
//! The thread runs exactly as long as a listener or a connection refers to it. A ring is never
//! missed, and costs a system call only if the thread has asked to be woken.

use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{io, mem};

use mio::{Poll, Registry, Token, Waker};
use parking_lot::Mutex;

use crate::Error;
use crate::dial::Dial;
use crate::listener::Listen;
use crate::reactor::Reactor;

/// Sockets have the tokens after these two.
pub const BELL: Token = Token(0);
pub const LISTENER: Token = Token(1);

pub enum Command {
    Listen(Box<Listen>),
    Dial(Box<Dial>),
    /// A name has been resolved, or a connection closed before it was established.
    CheckDials,
    /// End when every session has, or at this time.
    Stop(Instant),
}

pub struct Bell {
    waker: Waker,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    sessions: Vec<usize>,
    commands: Vec<Command>,
    asleep: bool,
}

impl Bell {
    /// Asks for a session's mailbox to be looked at.
    pub fn ring(&self, session: usize) {
        self.call(|calls| calls.sessions.push(session));
    }

    pub fn send(&self, command: Command) {
        self.call(|calls| calls.commands.push(command));
    }

    fn call(&self, add: impl FnOnce(&mut Calls)) {
        let mut calls = self.calls.lock();
        add(&mut calls);
        let asleep = mem::take(&mut calls.asleep);
        drop(calls);
        if asleep && let Err(error) = self.waker.wake() {
            tracing::error!(%error, "cannot wake the network thread");
        }
    }

    /// Moves the sessions that were rung for to `sessions`, and returns the commands.
    pub fn answer(&self, sessions: &mut Vec<usize>) -> Vec<Command> {
        let mut calls = self.calls.lock();
        calls.asleep = false;
        sessions.append(&mut calls.sessions);
        mem::take(&mut calls.commands)
    }

    /// Asks to be woken by the next call. False if one is already waiting.
    pub fn sleep(&self) -> bool {
        let mut calls = self.calls.lock();
        calls.asleep = calls.sessions.is_empty() && calls.commands.is_empty();
        calls.asleep
    }
}

pub struct NetworkThread {
    pub bell: Arc<Bell>,
    registry: Registry,
    /// The latest time that a dropped user has asked to be waited for.
    deadline: Mutex<Instant>,
    handle: Option<JoinHandle<()>>,
}

impl NetworkThread {
    pub fn start(name: &str) -> Result<Arc<Self>, Error> {
        let start = || {
            let poll = Poll::new()?;
            let registry = poll.registry().try_clone()?;
            let waker = Waker::new(&registry, BELL)?;
            let bell = Arc::new(Bell { waker, calls: Mutex::default() });
            let reactor = Reactor::new(poll, bell.clone());
            let handle = std::thread::Builder::new().name(name.into()).spawn(|| reactor.run())?;
            Ok(Self { bell, registry, deadline: Mutex::new(Instant::now()), handle: Some(handle) })
        };
        start().map(Arc::new).map_err(Error::Thread)
    }

    /// The thread that all client connections share.
    pub fn for_clients() -> Result<Arc<Self>, Error> {
        static CURRENT: Mutex<Weak<NetworkThread>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock();
        let running = |thread: &Arc<Self>| thread.handle.as_ref().is_some_and(|h| !h.is_finished());
        if let Some(thread) = current.upgrade().filter(running) {
            return Ok(thread);
        }
        let thread = Self::start("onrep-client")?;
        *current = Arc::downgrade(&thread);
        Ok(thread)
    }

    pub fn listen(&self, mut listen: Listen) -> io::Result<()> {
        listen.socket.register(&self.registry, LISTENER)?;
        self.bell.send(Command::Listen(Box::new(listen)));
        Ok(())
    }

    /// Lets closing sessions keep the thread alive for this long from now.
    pub fn linger(&self, time: Duration) {
        let mut deadline = self.deadline.lock();
        *deadline = (Instant::now() + time).max(*deadline);
    }
}

impl Drop for NetworkThread {
    fn drop(&mut self) {
        self.bell.send(Command::Stop(*self.deadline.get_mut()));
        if self.handle.take().is_some_and(|handle| handle.join().is_err()) {
            tracing::error!("the network thread panicked");
        }
    }
}
