//! Serving a feed: the queue between HTTP requests and the game's loop.
//!
//! Only the game's thread touches the world. The queue is bounded, and so is a tick's work.

mod config;
mod listener;
mod origin;
mod route;

use std::net::ToSocketAddrs;
use std::sync::Arc;

use onrep_core::Server;
use tokio::sync::mpsc;

pub use self::config::ServerConfig;
pub use self::listener::Listener;
use self::route::{Request, Shared};
use crate::error::Error;

/// Serves a game's feed. [`bind`](Self::bind) it or mount its [`router`](Self::router), and call
/// [`answer`](Self::answer) each tick. Once it is dropped, requests get a 503.
#[derive(Debug)]
pub struct Feed {
    shared: Arc<Shared>,
    waiting: mpsc::Receiver<Request>,
}

impl Feed {
    /// A feed with no way in yet.
    pub fn new(config: ServerConfig) -> Self {
        let (queue, waiting) = mpsc::channel(config.max_waiting);
        Self { shared: Arc::new(Shared { config, queue }), waiting }
    }

    /// Serves plain HTTP at `addr`, on a thread of its own, until the listener is dropped.
    pub fn bind(&self, addr: impl ToSocketAddrs) -> Result<Listener, Error> {
        let router = self.router().fallback(route::not_found);
        Listener::start(addr, router, self.shared.config.max_connections)
    }

    /// An axum 0.8 router with the one route `/feed`, to merge or nest in the game's own. Its
    /// runtime needs tokio's timers.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        route::router(self.shared.clone())
    }

    /// Answers the requests that are waiting, and gives how many. Call it after each
    /// [`Server::send`], on a server that has had [`Server::enable_feed`].
    pub fn answer(&mut self, server: &mut Server) -> usize {
        let mut answered = 0;
        let mut bytes = 0;
        // Not those that come meanwhile, or a busy feed would never let the tick end.
        for _ in 0..self.waiting.len() {
            let Ok(Request { client, query, reply }) = self.waiting.try_recv() else {
                break;
            };
            // The request has timed out, or its reader has hung up.
            if reply.is_closed() {
                continue;
            }
            let cursor = query.cursor.as_deref();
            let page = if query.quoted {
                server.feed_page_quoted(client, cursor, query.limit)
            } else {
                server.feed_page(client, cursor, query.limit)
            };
            bytes += page.as_ref().map_or(0, Vec::len);
            if reply.send(page).is_ok() {
                answered += 1;
            }
            if bytes >= self.shared.config.bytes_per_tick {
                break;
            }
        }
        answered
    }
}
