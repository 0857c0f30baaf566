//! The certificates that browsers pin, which may last at most 14 days and need an ECDSA key.
//!
//! Time is cut into periods, each with a certificate that is made when it is needed. The same key
//! and period always give the same bytes. So nothing has to be stored or scheduled, and a server
//! that restarts, or a fleet that shares an identity, keeps the fingerprints that pages have.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{CertificateParams, Issuer, KeyPair, PublicKeyData, SignatureAlgorithm};
use ring::signature::{Ed25519KeyPair, KeyPair as _};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SigningKey};

use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::tls::{self, Identity};

const DAY: u32 = 24 * 3600;
/// How long each certificate is shown, in seconds.
const PERIOD: u32 = 6 * DAY;
/// It is valid for this long before and after, for the sake of players whose clocks are wrong.
const MARGIN: Duration = Duration::from_secs(3 * DAY as u64);
/// How a P-256 public key begins in DER form (RFC 5480). The point follows.
const P256_PREFIX: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
                             \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

pub struct ShortLived {
    /// For an identity whose own key browsers would not pin. It lasts as long as the listener.
    spare: Subject,
    signer: Signer,
}

/// A P-256 key to be certified.
#[derive(Clone)]
struct Subject {
    key: Arc<dyn SigningKey>,
    point: Vec<u8>,
}

/// Signs the certificates. ECDSA would not do, since ring's signatures are random.
///
/// Its key is no secret, and need not be. A browser that pins a certificate does not look at who
/// signed it, and the handshake proves that the server holds the subject's key.
struct Signer(Ed25519KeyPair);

impl ShortLived {
    pub fn new() -> Result<Self, Error> {
        let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::tls)?;
        let der = PrivateKeyDer::Pkcs8(pair.serialize_der().into());
        let key = tls::PROVIDER.key_provider.load_private_key(der).map_err(Error::tls)?;
        let signer = Ed25519KeyPair::from_seed_unchecked(&[0; 32]).map_err(Error::tls)?;
        Ok(Self {
            spare: Subject { key, point: pair.der_bytes().to_vec() },
            signer: Signer(signer),
        })
    }

    /// What a browser is shown at `now`.
    pub fn shown(&self, identity: &Identity, now: SystemTime) -> Arc<CertifiedKey> {
        Arc::new(self.certify(identity, period_at(now)))
    }

    /// The fingerprints of that and of the next. Together they cover at least a whole period.
    pub fn offered(&self, identity: &Identity, now: SystemTime) -> [Fingerprint; 2] {
        [0, 1].map(|ahead| Fingerprint::of(&self.certify(identity, period_at(now) + ahead).cert[0]))
    }

    fn certify(&self, identity: &Identity, period: u32) -> CertifiedKey {
        let subject = Subject::of(identity).unwrap_or_else(|| self.spare.clone());
        let start_of =
            |period| SystemTime::UNIX_EPOCH + Duration::from_secs(PERIOD.into()) * period;
        // Chromium refuses a certificate that has no extension. It does not look at the name.
        let mut params = CertificateParams::new(["onrep".to_owned()]).expect("a valid name");
        params.not_before = (start_of(period) - MARGIN).into();
        params.not_after = (start_of(period + 1) + MARGIN).into();
        // Firefox refuses two certificates that have the same issuer and serial number.
        let serial = [&[1], &period.to_be_bytes()[..], &subject.point[1..13]].concat();
        params.serial_number = Some(serial.into());
        let certificate = params.signed_by(&subject, &Issuer::from_params(&params, &self.signer));
        let certificate = certificate.expect("the parameters are valid, and signing cannot fail");
        CertifiedKey::new(vec![certificate.into()], subject.key)
    }
}

/// A clock that is unset, or beyond what a certificate can say, gets the nearest period that works.
fn period_at(now: SystemTime) -> u32 {
    const LAST: u64 = 400_000; // in the year 8540
    let seconds = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    (seconds / u64::from(PERIOD)).clamp(1, LAST) as u32
}

impl Subject {
    fn of(identity: &Identity) -> Option<Self> {
        let key = identity.certified_key().key.clone();
        let point = key.public_key()?.strip_prefix(P256_PREFIX)?.to_vec();
        Some(Self { key, point })
    }
}

impl PublicKeyData for Subject {
    fn der_bytes(&self) -> &[u8] {
        &self.point
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl PublicKeyData for Signer {
    fn der_bytes(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ED25519
    }
}

impl rcgen::SigningKey for Signer {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        Ok(self.0.sign(message).as_ref().to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tls::validity::Validity;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Every seventh hour of two months.
    fn times() -> impl Iterator<Item = SystemTime> {
        let start = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        (0..60 * 24).step_by(7).map(move |hours| start + HOUR * hours)
    }

    #[test]
    fn what_is_shown_lasts_under_two_weeks_and_allows_for_a_wrong_clock() {
        let identity = Identity::self_signed().unwrap();
        let certificates = ShortLived::new().unwrap();
        for now in times() {
            let shown = certificates.shown(&identity, now);
            shown.keys_match().unwrap();
            let dates = Validity::of(&shown.cert[0]).unwrap();
            assert!(dates.not_before <= now - 72 * HOUR && now + 72 * HOUR <= dates.not_after);
            assert!(dates.not_after.duration_since(dates.not_before).unwrap() < 14 * 24 * HOUR);
        }
    }

    #[test]
    fn offered_fingerprints_hold_for_six_days_and_across_a_restart() {
        let identity = Identity::self_signed().unwrap();
        let before = ShortLived::new().unwrap();
        let after = ShortLived::new().unwrap();
        for now in times() {
            let offered = before.offered(&identity, now);
            let is_offered = |days: u32| {
                let shown = after.shown(&identity, now + 24 * days * HOUR);
                offered.contains(&Fingerprint::of(&shown.cert[0]))
            };
            assert!((0..=6).all(is_offered));
            assert!(!is_offered(12), "the certificate is never renewed");
        }
    }

    #[test]
    fn an_identity_with_another_kind_of_key_gets_a_p256_one() {
        let certificates = ShortLived::new().unwrap();
        let shown = certificates.shown(&crate::simulation::identity(), SystemTime::UNIX_EPOCH);
        shown.keys_match().unwrap();
        assert!(shown.key.public_key().unwrap().starts_with(P256_PREFIX));
    }
}
