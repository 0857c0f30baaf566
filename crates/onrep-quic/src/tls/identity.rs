//! A server's certificate and key. An `Identity` exists only if the two belong together.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use ring::hkdf::{HKDF_SHA256, Prk, Salt};
use ring::hmac;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::validity::Validity;
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::tls;

/// What a server proves itself with: a certificate chain and its private key.
#[derive(Clone)]
pub struct Identity {
    key: Arc<CertifiedKey>,
    /// Extracted from the private key, which rustls does not give back.
    secret: Arc<Prk>,
    validity: Validity,
}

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
        Fingerprint::of(&self.key.cert[0])
    }

    /// When the server's own certificate expires. A listener logs a warning as that time nears.
    pub fn expires(&self) -> SystemTime {
        self.validity.not_after
    }

    pub(crate) fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, rustls::Error> {
        let secret = Salt::new(HKDF_SHA256, b"onrep identity").extract(key.secret_der());
        let key = CertifiedKey::from_der(chain, key, &tls::PROVIDER)?;
        // Pinning ignores the dates, so a certificate whose dates cannot be read is still of use.
        let validity = Validity::of(&key.cert[0]).unwrap_or_else(|_| Validity::unlimited());
        Ok(Self { key: Arc::new(key), secret: Arc::new(secret), validity })
    }

    pub(super) fn certified_key(&self) -> Arc<CertifiedKey> {
        self.key.clone()
    }

    /// A key that only the holder of the private key can make, one for each purpose and place.
    pub(super) fn derive_key(&self, purpose: &[u8], place: &[u8]) -> hmac::Key {
        let info = [purpose, place];
        self.secret
            .expand(&info, hmac::HMAC_SHA256)
            .expect("one block is within HKDF's limit")
            .into()
    }

    pub(super) fn date_problem(&self, now: SystemTime) -> Option<String> {
        self.validity.problem(now)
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
