//! Certificates and trust, and the TLS choices that both sides share. No process-wide provider is
//! read or installed.

mod handle;
mod identity;
#[cfg(feature = "web")]
mod short_lived;
mod trust;
mod validity;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;

pub use self::handle::IdentityHandle;
pub use self::identity::Identity;
pub use self::trust::Trust;
use crate::error::Error;

pub const ALPN: &[u8] = b"onrep/1";
/// What a browser asks for on QUIC.
#[cfg(feature = "web")]
pub const ALPN_HTTP3: &[u8] = b"h3";

/// The default puts P-384 first, which makes each handshake several times dearer.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange; the transport uses ring all the same"
)]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    Arc::new(CryptoProvider { kx_groups, ..ring::default_provider() })
});

/// The text of a PEM file, without the byte-order mark that some editors add.
fn read_pem(path: &Path) -> Result<Vec<u8>, Error> {
    let text = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    Ok(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec())
}

/// The certificates in a PEM file, of which there is at least one.
fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let certificates = CertificateDer::pem_slice_iter(&read_pem(path)?)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| Error::file(path, format!("its PEM is damaged ({error})")))?;
    let Some(first) = certificates.first() else {
        let problem = "it has no certificate; give a PEM file with a BEGIN CERTIFICATE section";
        return Err(Error::file(path, problem));
    };
    ParsedCertificate::try_from(first)
        .map_err(|error| Error::file(path, format!("it is not X.509 version 3 ({error})")))?;
    Ok(certificates)
}
