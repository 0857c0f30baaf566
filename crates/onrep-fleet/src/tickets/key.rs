//! The keys of tickets. A key has one algorithm, so a ticket's header cannot choose another.

use std::path::Path;
use std::{fmt, fs};

use jsonwebtoken::crypto::CryptoProvider;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation};
use serde_json::{Map, Value};

use super::error::TicketError;
use super::material::Material;
use crate::error::Error;

/// jsonwebtoken would panic at the first ticket.
const NO_PROVIDER: &str = "this program turns on both of jsonwebtoken's back ends; choose one \
                           first, with `jsonwebtoken::crypto::CryptoProvider::install_default`";

/// A key that checks tickets, and signs them unless it is a public one. Its id is their `kid`.
///
/// | key | algorithm |
/// | --- | --- |
/// | A shared secret | `HS256` |
/// | Ed25519 | `EdDSA` |
/// | P-256 | `ES256` |
/// | RSA of 2048 to 4096 bits, public only | `RS256` |
#[derive(Clone)]
pub struct TicketKey {
    id: String,
    material: Material,
}

impl TicketKey {
    /// A shared secret of at least 32 bytes, which are used as they are.
    pub fn from_secret(id: &str, secret: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::new(id, Material::from_secret(secret.as_ref()))
    }

    /// A shared secret from a file with one line of text, as `openssl rand -hex 32` writes.
    ///
    /// The secret is that text, without a byte order mark or the white space around it. Hex and
    /// Base64 are not decoded.
    pub fn from_secret_file(id: &str, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(id, path.as_ref(), |text| {
            let material = Material::from_secret(text.trim().as_bytes())?;
            if text.trim().contains(['\n', '\r']) {
                return Err("it has several lines; keep only the secret, on one".into());
            }
            Ok(material)
        })
    }

    /// A public or private key in PEM form.
    pub fn from_pem(id: &str, pem: &str) -> Result<Self, Error> {
        Self::new(id, Material::from_pem(pem))
    }

    /// A public or private key from a PEM file.
    pub fn from_pem_file(id: &str, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(id, path.as_ref(), Material::from_pem)
    }

    /// What a ticket's `kid` calls it.
    pub fn id(&self) -> &str {
        &self.id
    }

    fn new(id: &str, material: Result<Material, String>) -> Result<Self, Error> {
        let id = id.to_owned();
        if CryptoProvider::try_get_default().is_none() {
            return Err(Error::Key { id, problem: NO_PROVIDER.into() });
        }
        match material {
            Ok(material) => Ok(Self { id, material }),
            Err(problem) => Err(Error::Key { id, problem }),
        }
    }

    fn from_file(
        id: &str,
        path: &Path,
        read: fn(&str) -> Result<Material, String>,
    ) -> Result<Self, Error> {
        let material = read_text(path).and_then(|text| read(text.trim_start_matches('\u{feff}')));
        Self::new(id, material.map_err(|problem| format!("{}: {problem}", path.display())))
    }

    pub(super) fn sign(&self, claims: &Map<String, Value>) -> Result<String, Error> {
        let failure = |problem| Error::Key { id: self.id.clone(), problem };
        let Some(key) = &self.material.signing else {
            return Err(failure("a public key cannot sign; load the private one".into()));
        };
        let header = Header { kid: Some(self.id.clone()), ..Header::new(self.material.algorithm) };
        jsonwebtoken::encode(&header, claims, key)
            .map_err(|error| failure(format!("signing failed ({error}); make a new key")))
    }

    /// The claims of a token that this key signed. None of them has been checked.
    pub(super) fn verify(&self, token: &str) -> Result<Map<String, Value>, TicketError> {
        let mut signature_only = Validation::new(self.material.algorithm);
        signature_only.required_spec_claims.clear();
        signature_only.validate_exp = false;
        signature_only.validate_aud = false;
        match jsonwebtoken::decode(token, &self.material.verifying, &signature_only) {
            Ok(token) => Ok(token.claims),
            // Claims are parsed only once the signature is known to be good.
            Err(error) if matches!(error.kind(), ErrorKind::Json(_)) => {
                Err(TicketError::Malformed(
                    "`sub` and `aud` have to be strings, and `exp` and `nbf` numbers, in one JSON object",
                ))
            }
            Err(_) => Err(TicketError::Forged),
        }
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let bytes =
        fs::read(path).map_err(|error| format!("{error}; check the path and its permissions"))?;
    // UTF-16 with no byte order mark is valid UTF-8, with a zero after each letter.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| {
        "it is binary or UTF-16, not UTF-8 text; save it as UTF-8, with a key as PEM or a secret as hex"
            .into()
    })
}

/// Leaves out the key itself.
impl fmt::Debug for TicketKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TicketKey")
            .field("id", &self.id)
            .field("algorithm", &self.material.algorithm)
            .finish_non_exhaustive()
    }
}
