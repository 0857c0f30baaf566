//! Reporting to Agones' sidecar. The game's thread only sets flags and reads what has been seen.
//!
//! `reporter.rs` is the thread that sends, and `watcher.rs` the one that listens.

mod config;
mod game_server;
mod reporter;
mod shared;
mod sidecar;
mod watcher;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Thread};
use std::time::Duration;

use onrep_core::Server;
use parking_lot::Mutex;

pub use self::config::AgonesConfig;
pub use self::game_server::GameServer;
use self::reporter::Reporter;
use self::shared::Shared;
use self::sidecar::Sidecar;
use crate::error::Error;

/// Keeps [Agones](https://agones.dev) informed of a server, through the sidecar in its pod.
///
/// Requests are made on other threads, and made again until the sidecar takes them. Only
/// [`shutdown`](Self::shutdown) waits. Outside a cluster there is no thread and no socket, and every
/// method does nothing, so a game needs no second code path.
///
/// Dropping it stops the reports and does not report a shutdown, so Agones sees a failure.
///
/// ```no_run
/// # use onrep::prelude::*;
/// # let mut server = Server::new(&Protocol::builder("game").build()?, ServerConfig::default());
/// use onrep::fleet::{Agones, AgonesConfig};
///
/// let listener = quic::Listener::bind("0.0.0.0:7777", quic::Identity::self_signed()?)?;
/// let agones = Agones::start(AgonesConfig::default().identity(listener.identity_handle()))?;
/// server.listen(listener);
/// agones.ready();
///
/// // Each tick:
/// agones.update(&server);
/// if let Some(game_server) = agones.take_allocation() {
///     println!("the map is {:?}", game_server.labels.get("map"));
/// }
///
/// // After the match:
/// agones.shutdown()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Agones {
    /// `None` outside a cluster.
    running: Option<Running>,
}

#[derive(Debug)]
struct Running {
    shared: Arc<Shared>,
    reporter: Thread,
    /// In a lock only so that `Agones` is `Sync`.
    has_shut_down: Mutex<Receiver<()>>,
    shutdown_timeout: Duration,
}

impl Agones {
    /// Starts reporting, if `AGONES_SDK_HTTP_PORT` is set. The sidecar need not be up yet.
    ///
    /// Fails if that variable or a setting is not valid, or if no thread can be started.
    pub fn start(config: AgonesConfig) -> Result<Self, Error> {
        let Some(port) = config.checked_port()? else { return Ok(Self { running: None }) };
        let sidecar = Sidecar::new(port);
        let shared = Arc::new(Shared::default());
        let shutdown_timeout = config.shutdown_timeout;
        let (sender, receiver) = mpsc::channel();
        let reporter = Reporter::new(sidecar.clone(), config, shared.clone());
        // Made before the second thread, so that a failure there stops the first.
        let running = Running {
            shared: shared.clone(),
            reporter: spawn("onrep-agones", move || reporter.run(&sender))?,
            has_shut_down: Mutex::new(receiver),
            shutdown_timeout,
        };
        spawn("onrep-agones-watch", move || watcher::run(&sidecar, &shared))?;
        Ok(Self { running: Some(running) })
    }

    /// Whether there is a sidecar to report to, though it may not have answered yet.
    pub fn is_active(&self) -> bool {
        self.running.is_some()
    }

    /// Says that the server can take players, so that it may be allocated. A server becomes Ready
    /// once: this never returns an allocated one to its fleet.
    pub fn ready(&self) {
        if let Some(running) = &self.running {
            running.shared.is_ready.store(true, SeqCst);
        }
    }

    /// Call it each tick. Health is reported only while these calls go on, so Agones replaces a
    /// server whose loop hangs. It also notes the number of clients.
    pub fn update(&self, server: &Server) {
        if let Some(running) = &self.running {
            running.shared.players.store(server.clients().count(), SeqCst);
            running.shared.has_ticked.store(true, SeqCst);
        }
    }

    /// A copy of this server's GameServer, once the sidecar has described it.
    pub fn game_server(&self) -> Option<GameServer> {
        self.running.as_ref()?.shared.seen.lock().latest.clone()
    }

    /// The GameServer as it was when it was allocated, if that has happened since the last call.
    /// A matchmaker that allocates it again, to fill a match, is heard again.
    pub fn take_allocation(&self) -> Option<GameServer> {
        self.running.as_ref()?.shared.seen.lock().allocation.take()
    }

    /// Tells Agones that the server is done, so that it deletes the pod. Save first.
    ///
    /// Fails if the sidecar has not taken that within the
    /// [timeout](AgonesConfig::shutdown_timeout). Exit all the same.
    pub fn shutdown(self) -> Result<(), Error> {
        let Some(running) = self.running else { return Ok(()) };
        running.shared.is_shutting_down.store(true, SeqCst);
        running.reporter.unpark();
        let timeout = running.shutdown_timeout;
        if running.has_shut_down.lock().recv_timeout(timeout).is_ok() {
            return Ok(());
        }
        let failure = running.shared.shutdown_failure.lock().take();
        Err(Error::Agones(format!(
            "Agones was not told of the shutdown within {timeout:?} ({}); see the sidecar's log, or \
             raise `AgonesConfig::shutdown_timeout`",
            failure.as_deref().unwrap_or("the sidecar did not answer"),
        )))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, SeqCst);
        self.reporter.unpark();
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<Thread, Error> {
    let handle = thread::Builder::new().name(name.into()).spawn(run).map_err(Error::Thread)?;
    Ok(handle.thread().clone())
}
