//! Which servers a client believes. Whatever the rule for the certificate, the server must also
//! prove that it holds the certificate's key.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use quinn_proto::crypto::rustls::QuicClientConfig;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};

use crate::error::Error;
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::tls;

/// How a client decides that it has reached the right server.
///
/// A server that fails the test ends the connection with
/// [`Untrusted`](onrep_core::link::DisconnectKind::Untrusted) before any message is sent.
#[derive(Clone, Debug)]
pub struct Trust(Arc<Rule>);

#[derive(Debug)]
enum Rule {
    Pinned(Fingerprints),
    Roots { pinned: Vec<Fingerprint>, roots: Arc<dyn ServerCertVerifier> },
    Anyone,
}

impl Trust {
    /// Trusts one exact certificate, whatever its names and dates.
    pub fn fingerprint(fingerprint: Fingerprint) -> Self {
        Self::fingerprints(fingerprint.into())
    }

    /// Trusts any of several exact certificates. With a server's
    /// [`fingerprints`](crate::IdentityHandle::fingerprints), it works in a browser too.
    pub fn fingerprints(fingerprints: Fingerprints) -> Self {
        Self(Arc::new(Rule::Pinned(fingerprints)))
    }

    /// Trusts the certificates in a PEM file. A server may show one of them, as if it were
    /// pinned, or a current certificate for its host name that one of them issued.
    pub fn pem_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let certificates = tls::read_certificates(path)?;
        let pinned = certificates.iter().map(|der| Fingerprint::of(der)).collect();
        let mut store = rustls::RootCertStore::empty();
        for certificate in certificates {
            store.add(certificate).map_err(|error| Error::file(path, error))?;
        }
        let roots =
            WebPkiServerVerifier::builder_with_provider(store.into(), tls::PROVIDER.clone())
                .build()
                .map_err(|error| Error::file(path, error))?;
        Ok(Self(Arc::new(Rule::Roots { pinned, roots })))
    }

    /// Trusts a current certificate for the host name from an authority that the operating
    /// system trusts, as a browser does.
    pub fn system_roots() -> Result<Self, Error> {
        let roots =
            rustls_platform_verifier::Verifier::new(tls::PROVIDER.clone()).map_err(|error| {
                Error::Tls(format!("{error}; install the system's root certificates"))
            })?;
        Ok(Self(Arc::new(Rule::Roots { pinned: Vec::new(), roots: Arc::new(roots) })))
    }

    /// Trusts **any** server, so anyone on the path can read and change the traffic, login token
    /// included. For development only. Each connection logs a warning.
    ///
    /// A browser has no such mode, so there it pins whatever the server names on its WebSocket.
    pub fn dangerously_unverified() -> Self {
        Self(Arc::new(Rule::Anyone))
    }

    pub(crate) fn into_crypto(
        self,
        addr: &str,
        protocol: &[u8],
    ) -> Result<QuicClientConfig, Error> {
        if matches!(*self.0, Rule::Anyone) {
            tracing::warn!(addr, "connecting without verifying the server; anyone can pose as it");
        }
        let mut config = rustls::ClientConfig::builder_with_provider(tls::PROVIDER.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(Error::tls)?
            .dangerous()
            .with_custom_certificate_verifier(self.0)
            .with_no_client_auth();
        config.alpn_protocols = vec![protocol.to_vec()];
        config.resumption = Resumption::disabled();
        config.try_into().map_err(Error::tls)
    }
}

impl ServerCertVerifier for Rule {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let shown = Fingerprint::of(certificate);
        match self {
            Self::Pinned(pinned) if !pinned.as_slice().contains(&shown) => {
                let error = Arc::new(WrongFingerprint { shown, pinned: pinned.clone() });
                Err(CertificateError::Other(OtherError(error)).into())
            }
            Self::Roots { pinned, roots } if !pinned.contains(&shown) => {
                roots.verify_server_cert(certificate, intermediates, name, ocsp, now)
            }
            Self::Pinned(_) | Self::Roots { .. } | Self::Anyone => {
                Ok(ServerCertVerified::assertion())
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls13RequiredForQuic.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &tls::PROVIDER.signature_verification_algorithms;
        rustls::crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        tls::PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

#[derive(thiserror::Error)]
#[error(
    "the server's fingerprint is {shown}, but {pinned} is pinned; check the address, or ask its operator for the current one"
)]
struct WrongFingerprint {
    shown: Fingerprint,
    pinned: Fingerprints,
}

/// rustls words its error with `Debug`.
impl fmt::Debug for WrongFingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
