//! Which handshakes a listener takes on. It takes one only while there is room for the connection
//! and someone to accept it.
//!
//! A session that is still handshaking, or already closing, takes a place that the server cannot
//! see or free. One address cannot fill the listener with those: senders that have not proved
//! their address share at most a quarter of the places, and one that has gets at most half.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use quinn_proto::{EndpointConfig, Incoming, ServerConfig};

use super::congestion::Congestion;
use super::session::OpenTunnel;
use super::transport_config;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::AcceptQueue;
use crate::tls::IdentityHandle;

/// Each first packet is answered at once, so few ever wait.
const MAX_INCOMING: usize = 256;
/// With this many unproved handshakes pending, a client must first prove its address.
const RETRY_ABOVE: usize = 64;

pub struct Admission {
    pub identity: IdentityHandle,
    pub config: Config,
    pub accept_queue: AcceptQueue,
    /// Only a listener that takes browsers has it.
    pub open_tunnel: Option<OpenTunnel>,
    server: ServerConfig,
    pub transients: Transients,
}

/// Whom a session is counted against.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// Anyone can write any address on a packet, so it must not count against that address.
    Unproved,
    /// An IPv4 address, or the /64 of an IPv6 address, since one subscriber has all of that.
    Network(IpAddr),
}

impl Source {
    pub fn of_incoming(incoming: &Incoming) -> Self {
        if incoming.remote_address_validated() {
            Self::of_proved(incoming.remote_address())
        } else {
            Self::Unproved
        }
    }

    pub fn of_proved(addr: SocketAddr) -> Self {
        Self::Network(match addr.ip().to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & (u128::MAX << 64)).into(),
            ip => ip,
        })
    }
}

pub enum Verdict {
    Accept,
    /// Have the client prove its address, which costs the server no memory.
    Retry,
    /// The client sends its first packet again by itself, so a crowd behind one router gets in.
    Ignore,
    Refuse,
}

impl Admission {
    pub fn new(
        identity: IdentityHandle,
        config: Config,
        accept_queue: AcceptQueue,
    ) -> Result<Self, Error> {
        let mut server = ServerConfig::with_crypto(Arc::new(identity.crypto()?));
        server.max_incoming(MAX_INCOMING);
        #[cfg(feature = "web")]
        let open_tunnel = super::webtransport::opener(&config)?;
        #[cfg(not(feature = "web"))]
        let open_tunnel = None;
        Ok(Self {
            identity,
            config,
            accept_queue,
            open_tunnel,
            server,
            transients: Transients::default(),
        })
    }

    pub fn endpoint_config(&self) -> EndpointConfig {
        self.identity.endpoint_config()
    }

    /// What the endpoint answers first packets with.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        Arc::new(self.server.clone())
    }

    /// What one connection is accepted with.
    pub fn connection_config(&self, congestion: &Congestion) -> Arc<ServerConfig> {
        let mut server = self.server.clone();
        server.transport_config(transport_config(&self.config, congestion));
        Arc::new(server)
    }

    /// Judges a first packet, at an endpoint that has this many `sessions`.
    pub fn judge(&self, incoming: &Incoming, sessions: usize) -> Verdict {
        let limit = self.config.max_connections;
        // Clients that have come and gone stay in the queue until they are accepted.
        if sessions >= limit || !self.accept_queue.has_room(limit) {
            tracing::debug!(peer = %incoming.remote_address(), limit, "refused a connection");
            return Verdict::Refuse;
        }
        let source = Source::of_incoming(incoming);
        let held = self.transients.of(source);
        match source {
            Source::Unproved if held >= RETRY_ABOVE.min(limit / 4) => Verdict::Retry,
            Source::Network(_) if held >= (limit / 2).max(1) => Verdict::Ignore,
            _ => Verdict::Accept,
        }
    }
}

/// How many handshaking and closing sessions each source has.
#[derive(Default)]
pub struct Transients(HashMap<Source, usize>);

impl Transients {
    pub fn of(&self, source: Source) -> usize {
        self.0.get(&source).copied().unwrap_or(0)
    }

    /// Counts a session that has begun to handshake or to close.
    pub fn charge(&mut self, source: Source) {
        *self.0.entry(source).or_default() += 1;
    }

    pub fn release(&mut self, source: Source) {
        match self.0.get_mut(&source) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.0.remove(&source),
        }
    }
}
