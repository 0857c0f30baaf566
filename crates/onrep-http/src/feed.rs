//! The queue between HTTP requests and the game's loop.
//!
//! Only the game's thread touches the world. The queue is bounded, and so is a tick's work.

use std::net::ToSocketAddrs;
use std::sync::Arc;

use onrep_core::Server;
use tokio::sync::mpsc;

use crate::route::{self, Entrance, Request};
use crate::{Error, Listener, ServerConfig};

/// Serves a game's feed. [`bind`](Self::bind) it or mount its [`router`](Self::router), and call
/// [`answer`](Self::answer) each tick. Once it is dropped, requests get a 503.
#[derive(Debug)]
pub struct Feed {
    entrance: Arc<Entrance>,
    waiting: mpsc::Receiver<Request>,
}

impl Feed {
    /// A feed with no way in yet.
    pub fn new(config: ServerConfig) -> Self {
        let (queue, waiting) = mpsc::channel(config.max_waiting);
        Self { entrance: Arc::new(Entrance { config, queue }), waiting }
    }

    /// Serves plain HTTP at `addr`, on a thread of its own, until the listener is dropped.
    pub fn bind(&self, addr: impl ToSocketAddrs) -> Result<Listener, Error> {
        let router = self.router().fallback(route::not_found);
        Listener::start(addr, router, self.entrance.config.max_connections)
    }

    /// An axum 0.8 router with the one route `/feed`, to merge or nest in the game's own. Its
    /// runtime needs tokio's timers.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        route::router(self.entrance.clone())
    }

    /// Answers the requests that are waiting, and gives how many. Call it after each
    /// [`Server::send`], on a server that has had [`Server::enable_feed`].
    pub fn answer(&mut self, server: &mut Server) -> usize {
        let (mut answered, mut bytes) = (0, 0);
        // Not those that come meanwhile, or a busy feed would never let the tick end.
        for _ in 0..self.waiting.len() {
            let Ok(Request { client, cursor, limit, reply }) = self.waiting.try_recv() else {
                break;
            };
            if reply.is_closed() {
                continue;
            }
            let page = server.feed_page(client, cursor.as_deref(), limit);
            bytes += page.as_ref().map_or(0, Vec::len);
            answered += usize::from(reply.send(page).is_ok());
            if bytes >= self.entrance.config.bytes_per_tick {
                break;
            }
        }
        answered
    }
}
