//! A server's certificate and key. An `Identity` exists only if the two belong together.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use quinn_proto::crypto::rustls::QuicServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::error::Error;
use crate::tls::{self, Fingerprint};

/// What a server proves itself with: a certificate chain and its private key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    /// A new identity that lasts as long as the process. Clients pin its
    /// [`fingerprint`](Self::fingerprint).
    pub fn self_signed() -> Result<Self, Error> {
        let (certificate, key) = generate().map_err(Error::tls)?;
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        Self::new(vec![certificate.into()], key).map_err(Error::tls)
    }

    /// Reads a certificate chain, the server's own certificate first, and an unencrypted RSA,
    /// ECDSA or Ed25519 key. The two paths may be the same file.
    pub fn from_pem_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, Error> {
        let chain_path = chain.as_ref();
        let key_path = key.as_ref();
        let chain = tls::read_certificates(chain_path)?;
        let key = PrivateKeyDer::from_pem_slice(&tls::read_pem(key_path)?).map_err(|error| {
            let problem = match error {
                pem::Error::NoItemsFound => "it has no private key; give an unencrypted PEM key",
                // The parser's own text may quote a line of the key.
                _ => "its PEM is damaged",
            };
            Error::file(key_path, problem)
        })?;
        Self::new(chain, key).map_err(|error| {
            let problem = match error {
                rustls::Error::InconsistentKeys(_) => {
                    format!(
                        "it is not the key of the first certificate in {}",
                        chain_path.display()
                    )
                }
                _ => format!("{error}; use an RSA, P-256, P-384 or Ed25519 key"),
            };
            Error::file(key_path, problem)
        })
    }

    /// Reads the identity in the PEM file at `path`, first writing a self-signed one if there is
    /// no such file, so that the fingerprint survives a restart.
    ///
    /// The file holds the private key; on Unix only its owner can read it. A file that exists is
    /// never replaced.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if !path.try_exists().map_err(|error| Error::file(path, error))? {
            let (certificate, key) = generate().map_err(Error::tls)?;
            create(path, &(certificate.pem() + &key.serialize_pem()))
                .map_err(|error| Error::file(path, error))?;
        }
        Self::from_pem_files(path, path)
    }

    /// What a client passes to [`Trust::fingerprint`](crate::Trust::fingerprint).
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0.cert[0])
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, rustls::Error> {
        CertifiedKey::from_der(chain, key, &tls::PROVIDER).map(|key| Self(Arc::new(key)))
    }

    pub(crate) fn into_crypto(self) -> Result<QuicServerConfig, Error> {
        let mut config = rustls::ServerConfig::builder_with_provider(tls::PROVIDER.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(Error::tls)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(self.0)));
        config.alpn_protocols = vec![tls::ALPN.to_vec()];
        config.send_tls13_tickets = 0;
        config.try_into().map_err(Error::tls)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.fingerprint()).finish()
    }
}

fn generate() -> Result<(rcgen::Certificate, rcgen::KeyPair), rcgen::Error> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?;
    Ok((certificate, key))
}

/// Writes the file whole or not at all. If another process gets there first, its file stands.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
