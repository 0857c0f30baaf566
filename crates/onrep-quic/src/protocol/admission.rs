//! Which handshakes a listener takes on. It takes one only while there is room for the connection
//! and someone to accept it.

use std::sync::Arc;

use quinn_proto::{Incoming, ServerConfig};

use super::transport_config;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::AcceptQueue;
use crate::tls::Identity;

/// Each first packet is answered at once, so few ever wait.
const MAX_INCOMING: usize = 256;
/// With this many handshakes pending, a client must first prove its address.
const RETRY_ABOVE: usize = 64;

pub struct Admission {
    pub server: Arc<ServerConfig>,
    pub config: Config,
    pub accept_queue: AcceptQueue,
    /// Sessions whose handshake is under way.
    pub handshakes: usize,
}

pub enum Verdict {
    Accept,
    /// Have the client prove its address, which costs the server no memory.
    Retry,
    Refuse,
}

impl Admission {
    pub fn new(
        identity: Identity,
        config: Config,
        accept_queue: AcceptQueue,
    ) -> Result<Self, Error> {
        let mut server = ServerConfig::with_crypto(Arc::new(identity.into_crypto()?));
        server.transport_config(transport_config(&config)).max_incoming(MAX_INCOMING);
        Ok(Self { server: Arc::new(server), config, accept_queue, handshakes: 0 })
    }

    /// Judges a first packet, at an endpoint that has this many `sessions`.
    pub fn judge(&self, incoming: &Incoming, sessions: usize) -> Verdict {
        let limit = self.config.max_connections;
        // Clients that have come and gone stay in the queue until they are accepted.
        if sessions >= limit || !self.accept_queue.has_room(limit) {
            tracing::debug!(peer = %incoming.remote_address(), limit, "refused a connection");
            return Verdict::Refuse;
        }
        let busy = self.handshakes >= RETRY_ABOVE.min(limit / 4);
        if busy && !incoming.remote_address_validated() { Verdict::Retry } else { Verdict::Accept }
    }
}
