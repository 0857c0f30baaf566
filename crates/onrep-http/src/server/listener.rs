//! Serving a router on a thread of its own.
//!
//! Connections are bounded in number and in age, so silent ones cannot hold the listener for good.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use crate::error::Error;

/// How long a connection may take to send a request, or stay idle between two.
const IDLE: Duration = Duration::from_secs(5);
/// A connection takes requests for this long, and then has as long again to read its last answer.
const AGE: Duration = Duration::from_secs(60);
/// The most that a request's line and headers may take.
const MAX_HEAD: usize = 64 << 10;

/// A feed's own HTTP server, from [`Feed::bind`](crate::Feed::bind). Dropping it closes its
/// connections, frees its port and ends its thread.
#[derive(Debug)]
#[must_use = "the feed is served only while its listener is kept"]
pub struct Listener {
    addr: SocketAddr,
    /// Taken when the listener is dropped.
    running: Option<Running>,
}

#[derive(Debug)]
struct Running {
    /// Dropping it tells the thread to end.
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Listener {
    pub(super) fn start(
        addr: impl ToSocketAddrs,
        router: Router,
        max_connections: usize,
    ) -> Result<Self, Error> {
        let socket = std::net::TcpListener::bind(addr).map_err(Error::Bind)?;
        socket.set_nonblocking(true).map_err(Error::Bind)?;
        let addr = socket.local_addr().map_err(Error::Bind)?;
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        // The runtime lives and dies on its thread, since the caller may be inside another.
        let run = move || match runtime(socket, router, max_connections) {
            Ok(runtime) => {
                _ = report.send(Ok(()));
                _ = runtime.block_on(stopped);
            }
            Err(error) => _ = report.send(Err(error)),
        };
        let thread = std::thread::Builder::new().name("onrep-http".into()).spawn(run);
        let thread = thread.map_err(Error::Thread)?;
        let listener = Self { addr, running: Some(Running { stop, thread }) };
        match started.recv() {
            Ok(Ok(())) => Ok(listener),
            Ok(Err(error)) => Err(Error::Thread(error)),
            Err(gone) => Err(Error::Thread(io::Error::other(gone))),
        }
    }

    /// The address that it listens on, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> SocketAddr {
        self.addr
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(Running { stop, thread }) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

/// A runtime that serves `socket` for as long as something blocks on it.
fn runtime(
    socket: std::net::TcpListener,
    router: Router,
    max_connections: usize,
) -> io::Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let socket = runtime.block_on(async { TcpListener::from_std(socket) })?;
    runtime.spawn(accept(socket, router, max_connections));
    Ok(runtime)
}

async fn accept(socket: TcpListener, router: Router, max_connections: usize) {
    let permits = Arc::new(Semaphore::new(max_connections));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        match socket.accept().await {
            Ok((stream, _)) => {
                // When permits run short, none is spent on waiting for a second request.
                let keep_alive = permits.available_permits() >= max_connections / 2;
                let served = serve(stream, router.clone(), keep_alive);
                tokio::spawn(async move {
                    served.await;
                    drop(permit);
                });
            }
            Err(error) => {
                // Out of file descriptors, most likely, which trying at once would not cure.
                tracing::warn!(%error, "cannot accept an HTTP connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(stream: TcpStream, router: Router, keep_alive: bool) {
    _ = stream.set_nodelay(true);
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            .max_buf_size(MAX_HEAD)
            .keep_alive(keep_alive)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
    );
    if timeout(AGE, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        _ = timeout(AGE, connection).await;
    }
}
