//! A running listener's identity, and the keys that follow from it.
//!
//! A server that has lost a connection, as in a crash, can still end it with a stateless reset
//! (RFC 9000, section 10.3), if it has the keys that it had then. So they are derived and not
//! random. The host and the address go into them because servers may share a certificate, and one
//! of them must not hand out the resets for another's connections.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use quinn_proto::crypto::rustls::QuicServerConfig;
use quinn_proto::crypto::{CryptoError, HmacKey};
use quinn_proto::{
    ConnectionId, ConnectionIdGenerator, EndpointConfig, InvalidCid, RandomConnectionIdGenerator,
};
use ring::hmac;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

#[cfg(feature = "web")]
use super::short_lived::ShortLived;
use crate::config::Config;
use crate::error::Error;
use crate::fingerprint::Fingerprints;
use crate::tls::{self, Identity};

/// A connection id is random bytes and then a tag over them, so that stray packets get no reset.
/// quinn's own tagged ids have three random bytes, few enough to collect the resets for them all.
const ID_RANDOM: usize = 5;
const ID_LEN: usize = 8;

/// Replaces the identity of a running [`Listener`](crate::Listener), and tells its fingerprints,
/// from any thread.
///
/// ```
/// # use onrep_quic::{Identity, Listener};
/// let listener = Listener::bind("127.0.0.1:0", Identity::self_signed()?)?;
/// let handle = listener.identity_handle();
/// // The listener can go to a server. Later, after a renewal:
/// handle.replace(Identity::self_signed()?);
/// # Ok::<(), onrep_quic::Error>(())
/// ```
#[derive(Clone)]
pub struct IdentityHandle(Arc<Shared>);

struct Shared {
    /// The listener's address, and the name of its host.
    place: Vec<u8>,
    keys: RwLock<Keys>,
    /// The protocols of its QUIC port, the preferred one first.
    protocols: Vec<Vec<u8>>,
    /// What browsers are shown, if not the identity.
    #[cfg(feature = "web")]
    short_lived: Option<ShortLived>,
}

struct Keys {
    identity: Identity,
    reset: hmac::Key,
    connection_id: hmac::Key,
}

impl Keys {
    fn derive(identity: Identity, place: &[u8]) -> Self {
        Self {
            reset: identity.derive_key(b"onrep stateless reset ", place),
            connection_id: identity.derive_key(b"onrep connection id ", place),
            identity,
        }
    }
}

impl IdentityHandle {
    /// Shows `identity` to clients that connect from now on. Those that are connected stay so.
    ///
    /// It logs a warning if the certificate has expired or soon will.
    pub fn replace(&self, identity: Identity) {
        tracing::info!(fingerprint = %identity.fingerprint(), "replaced the certificate");
        *self.0.keys.write() = Keys::derive(identity, &self.0.place);
        self.warn_of_dates();
    }

    /// The identity that new clients are shown.
    pub fn current(&self) -> Identity {
        self.0.keys.read().identity.clone()
    }

    /// What a client passes to [`Trust::fingerprints`](crate::Trust::fingerprints): the identity's
    /// fingerprint, and those of any short-lived certificates that browsers are shown.
    ///
    /// Those change as time passes. A list is good for at least six days, unless the identity is
    /// replaced. It outlasts a restart if the identity does and has a P-256 key, as the one from
    /// [`Identity::load_or_create`] has.
    pub fn fingerprints(&self) -> Fingerprints {
        let identity = self.current();
        let all = [identity.fingerprint()].into_iter();
        #[cfg(feature = "web")]
        let all = all.chain(
            self.0.short_lived.iter().flat_map(|it| it.offered(&identity, SystemTime::now())),
        );
        Fingerprints(all.collect())
    }

    /// Those of them that a browser may be shown.
    #[cfg(feature = "web")]
    pub(crate) fn browser_fingerprints(&self) -> Vec<crate::fingerprint::Fingerprint> {
        let identity = self.current();
        match &self.0.short_lived {
            Some(short_lived) => short_lived.offered(&identity, SystemTime::now()).into(),
            None => vec![identity.fingerprint()],
        }
    }

    #[cfg_attr(not(feature = "web"), expect(unused_variables))]
    pub(crate) fn new(
        identity: Identity,
        host_name: &[u8],
        addr: SocketAddr,
        config: &Config,
    ) -> Result<Self, Error> {
        let place = [format!("{addr} ").as_bytes(), host_name].concat();
        let keys = RwLock::new(Keys::derive(identity, &place));
        let protocols = [tls::ALPN].into_iter();
        #[cfg(feature = "web")]
        let protocols = protocols.chain(config.browsers.is_some().then_some(tls::ALPN_HTTP3));
        #[cfg(feature = "web")]
        let is_pinned = config.browsers.as_ref().is_some_and(|browsers| browsers.is_pinned);
        Ok(Self(Arc::new(Shared {
            place,
            keys,
            protocols: protocols.map(Vec::from).collect(),
            #[cfg(feature = "web")]
            short_lived: is_pinned.then(ShortLived::new).transpose()?,
        })))
    }

    pub(crate) fn warn_of_dates(&self) {
        let identity = self.current();
        if let Some(problem) = identity.date_problem(SystemTime::now()) {
            tracing::warn!(
                fingerprint = %identity.fingerprint(),
                "the server's certificate {problem}; clients that do not pin it refuse it outside \
                 its dates, so check the clock, or renew it and call `IdentityHandle::replace`"
            );
        }
    }

    pub(crate) fn crypto(&self) -> Result<QuicServerConfig, Error> {
        self.tls(self.0.protocols.clone())?.try_into().map_err(Error::tls)
    }

    pub(crate) fn tls(&self, protocols: Vec<Vec<u8>>) -> Result<rustls::ServerConfig, Error> {
        let mut config = rustls::ServerConfig::builder_with_provider(tls::PROVIDER.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(Error::tls)?
            .with_no_client_auth()
            .with_cert_resolver(self.0.clone());
        config.alpn_protocols = protocols;
        config.send_tls13_tickets = 0;
        Ok(config)
    }

    pub(crate) fn endpoint_config(&self) -> EndpointConfig {
        let shared = self.0.clone();
        let mut config = EndpointConfig::new(self.0.clone());
        config.cid_generator(move || Box::new(ConnectionIds(shared.clone())));
        // By default one client in 20 ms is told. No limit is needed, since a reset answers only an
        // id that this server made, and is smaller than the packet that it answers.
        config.min_reset_interval(Duration::ZERO);
        config
    }
}

impl fmt::Debug for IdentityHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IdentityHandle").field(&self.current().fingerprint()).finish()
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Shared(..)")
    }
}

impl ResolvesServerCert for Shared {
    #[cfg_attr(not(feature = "web"), expect(unused_variables))]
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let identity = &self.keys.read().identity;
        #[cfg(feature = "web")]
        if let Some(short_lived) = &self.short_lived
            && !hello.alpn()?.any(|protocol| protocol == tls::ALPN)
        {
            return Some(short_lived.shown(identity, SystemTime::now()));
        }
        Some(identity.certified_key())
    }
}

/// The key of stateless resets. It follows the identity, since a restart will load the latest one.
impl HmacKey for Shared {
    fn sign(&self, data: &[u8], signature: &mut [u8]) {
        self.keys.read().reset.sign(data, signature);
    }

    fn signature_len(&self) -> usize {
        self.keys.read().reset.signature_len()
    }

    fn verify(&self, data: &[u8], signature: &[u8]) -> Result<(), CryptoError> {
        self.keys.read().reset.verify(data, signature)
    }
}

struct ConnectionIds(Arc<Shared>);

impl ConnectionIds {
    fn with_tag(&self, random: &[u8]) -> ConnectionId {
        let tag = hmac::sign(&self.0.keys.read().connection_id, random);
        ConnectionId::new(&[random, &tag.as_ref()[..ID_LEN - ID_RANDOM]].concat())
    }
}

impl ConnectionIdGenerator for ConnectionIds {
    fn generate_cid(&mut self) -> ConnectionId {
        self.with_tag(&RandomConnectionIdGenerator::new(ID_RANDOM).generate_cid())
    }

    fn validate(&self, id: &ConnectionId) -> Result<(), InvalidCid> {
        let random = id.get(..ID_RANDOM).ok_or(InvalidCid)?;
        if self.with_tag(random) == *id { Ok(()) } else { Err(InvalidCid) }
    }

    fn cid_len(&self) -> usize {
        ID_LEN
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}
