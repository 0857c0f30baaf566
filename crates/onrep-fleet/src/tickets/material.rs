//! Turning a secret or a PEM key into what jsonwebtoken takes. A key of no use is refused here, not
//! at a login.
//!
//! jsonwebtoken's own PEM reader has to be told the algorithm, and does not look at the curve. So
//! each algorithm's crate is asked in turn whether the key is one of its own.

use std::ops::RangeInclusive;

use ed25519_dalek::{SigningKey, VerifyingKey};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey};
use p256::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey};
use rsa::pkcs1::{DecodeRsaPublicKey, EncodeRsaPublicKey};
use rsa::traits::PublicKeyParts;

/// HS256 needs a key as long as its hash, and any player can try guesses against their own ticket.
const MIN_SECRET: usize = 32;
/// RS256 allows no less, and more would let any login cost the tick milliseconds.
const RSA_BITS: RangeInclusive<u32> = 2048..=4096;

const UNSUPPORTED: &str = "it is damaged, or is not Ed25519 or P-256, nor a public RSA key of 2048 \
                           to 4096 bits; make one with `openssl genpkey -algorithm ed25519`, or \
                           give the public half of an RSA key, from `openssl pkey -pubout`";
const NO_KEY: &str = "it has no key between `-----BEGIN` and `-----END` lines; give a whole PEM \
                      key, such as `openssl pkey -pubout` writes";

#[derive(Clone)]
pub(super) struct Material {
    pub(super) algorithm: Algorithm,
    pub(super) verifying: DecodingKey,
    /// `None` for a public key.
    pub(super) signing: Option<EncodingKey>,
}

/// Each error says what is wrong and what to do.
impl Material {
    pub(super) fn from_secret(secret: &[u8]) -> Result<Self, String> {
        // Whoever had the public key could sign with it.
        let text = String::from_utf8_lossy(secret);
        if ["-----BEGIN", "ssh-ed25519 ", "ssh-rsa ", "\"kty\""].iter().any(|it| text.contains(it))
        {
            return Err(
                "it is a PEM, SSH or JWK key, not a shared secret; load it as a PEM key".into()
            );
        }
        if secret.len() < MIN_SECRET {
            return Err(format!(
                "the secret has {} bytes and needs {MIN_SECRET}; make one with `openssl rand -hex 32`",
                secret.len()
            ));
        }
        Ok(Self {
            algorithm: Algorithm::HS256,
            verifying: DecodingKey::from_secret(secret).map_err(|error| error.to_string())?,
            signing: Some(EncodingKey::from_secret(secret).map_err(|error| error.to_string())?),
        })
    }

    pub(super) fn from_pem(text: &str) -> Result<Self, String> {
        let block = only_key(text)?;
        if block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some() {
            return Err("it has a passphrase; write it without one, with `openssl pkey`".into());
        }
        let der = block.contents();
        let material = match block.tag() {
            "PUBLIC KEY" => public(der),
            "PRIVATE KEY" => private(der),
            "RSA PUBLIC KEY" => rsa::PublicKey::from_pkcs1_der(der).ok().and_then(public_rsa),
            "EC PRIVATE KEY" => p256::SecretKey::from_sec1_der(der).ok().and_then(private_p256),
            "OPENSSH PRIVATE KEY" => {
                return Err("it is in OpenSSH's own form; make a key with `openssl genpkey`".into());
            }
            _ => None,
        };
        material.ok_or_else(|| UNSUPPORTED.into())
    }
}

fn only_key(text: &str) -> Result<pem::Pem, String> {
    // As it is in a JSON file, or in many an environment variable.
    let text = text.replace("\\r", "").replace("\\n", "\n");
    let blocks = pem::parse_many(&text)
        .map_err(|error| format!("its PEM is damaged ({error}); copy the whole key again"))?;
    // `openssl ecparam` writes a block of parameters first.
    let keys: Vec<_> = blocks.iter().filter(|block| block.tag().ends_with(" KEY")).collect();
    match keys[..] {
        [block] => Ok(block.clone()),
        [] if blocks.iter().any(|block| block.tag() == "CERTIFICATE") => {
            Err("it is a certificate; get its key with `openssl x509 -pubkey -noout`".into())
        }
        [] => Err(NO_KEY.into()),
        _ => Err("it holds several keys; give each a file and an id of its own".into()),
    }
}

fn public(der: &[u8]) -> Option<Material> {
    if let Ok(key) = VerifyingKey::from_public_key_der(der) {
        return Some(public_ed25519(key));
    }
    if let Ok(key) = p256::PublicKey::from_public_key_der(der) {
        return Some(public_p256(key));
    }
    public_rsa(rsa::PublicKey::from_public_key_der(der).ok()?)
}

/// Never RSA, whose signing is slow and is hard to keep from leaking the key through its timing.
fn private(der: &[u8]) -> Option<Material> {
    if let Ok(key) = SigningKey::from_pkcs8_der(der) {
        let signing = Some(EncodingKey::from_ed_der(der));
        return Some(Material { signing, ..public_ed25519(key.verifying_key()) });
    }
    private_p256(p256::SecretKey::from_pkcs8_der(der).ok()?)
}

fn public_ed25519(key: VerifyingKey) -> Material {
    let verifying = DecodingKey::from_ed_der(key.as_bytes());
    Material { algorithm: Algorithm::EdDSA, verifying, signing: None }
}

fn public_p256(key: p256::PublicKey) -> Material {
    let verifying = DecodingKey::from_ec_der(&key.to_sec1_bytes());
    Material { algorithm: Algorithm::ES256, verifying, signing: None }
}

fn private_p256(key: p256::SecretKey) -> Option<Material> {
    let signing = Some(EncodingKey::from_ec_der(key.to_pkcs8_der().ok()?.as_bytes()));
    Some(Material { signing, ..public_p256(key.public_key()) })
}

fn public_rsa(key: rsa::PublicKey) -> Option<Material> {
    if !RSA_BITS.contains(&key.n().bit_width()) {
        return None;
    }
    let verifying = DecodingKey::from_rsa_der(key.to_pkcs1_der().ok()?.as_bytes());
    Some(Material { algorithm: Algorithm::RS256, verifying, signing: None })
}
