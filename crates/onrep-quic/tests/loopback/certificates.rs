//! Renewing a certificate, and its dates.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use onrep_core::link::{Channel, DisconnectKind, Listener as _};
use onrep_quic::{Config, Identity, Listener, Trust};
use parking_lot::Mutex;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::ends::*;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

#[test]
fn a_replaced_certificate_serves_new_clients_and_keeps_the_old_ones() {
    let (mut listener, old_trust) = listen("127.0.0.1:0", Config::default());
    let mut early = dial(listener.local_addr(), &old_trust, Config::default());
    let mut server = wait(|| listener.accept());

    let renewed = Identity::self_signed().unwrap();
    let new_trust = Trust::fingerprint(renewed.fingerprint());
    listener.identity_handle().replace(renewed.clone());
    assert_eq!(listener.identity_handle().current().fingerprint(), renewed.fingerprint());
    let mut outdated = dial(listener.local_addr(), &old_trust, Config::default());
    assert_eq!(rest(&mut outdated).1.kind(), DisconnectKind::Untrusted);
    let _late = dial(listener.local_addr(), &new_trust, Config::default());
    wait(|| listener.accept());
    post(&mut early, Channel::Ordered, b"still here");
    assert_eq!(next(&mut server).1, b"still here");
}

/// An identity whose dates are these many seconds from now.
fn dated(from: i64, to: i64) -> Identity {
    let at = |seconds: i64| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(now.strict_add_signed(seconds))
    };
    let mut params = rcgen::CertificateParams::default();
    params.not_before = at(from);
    params.not_after = at(to);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, params.self_signed(&key).unwrap().pem() + &key.serialize_pem()).unwrap();
    Identity::from_pem_files(&file, &file).unwrap()
}

#[derive(Clone, Default)]
struct Warnings(Arc<Mutex<String>>);

impl Warnings {
    fn during(action: impl FnOnce()) -> String {
        let warnings = Self::default();
        tracing::subscriber::with_default(warnings.clone(), action);
        warnings.0.lock().clone()
    }
}

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        *self.0.lock() += &format!("{event:?}");
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_certificate_outside_its_dates_or_near_their_end_gives_a_warning() {
    let (listener, _) = listen("127.0.0.1:0", Config::default());
    for (from, to, words) in [
        (-90 * DAY, -3 * DAY - HOUR, Some("expired 3 days ago")),
        (-85 * DAY, 5 * DAY + HOUR, Some("expires in 5 days")),
        (-6 * DAY, 10 * HOUR + 600, Some("expires in 10 hours")),
        (3 * DAY + HOUR, 90 * DAY, Some("not valid for another 3 days")),
        (-60 * DAY, 30 * DAY, None),
        // Short-lived, and not yet due for renewal.
        (-3 * DAY, 3 * DAY, None),
        // Past 2049, dates have another encoding.
        (-DAY, 50 * 365 * DAY, None),
    ] {
        let identity = dated(from, to);
        assert_eq!(identity.expires() < SystemTime::now(), to < 0);
        let at_bind = Warnings::during(|| _ = Listener::bind("127.0.0.1:0", identity.clone()));
        let at_swap = Warnings::during(|| listener.identity_handle().replace(identity.clone()));
        for log in [at_bind, at_swap] {
            assert_eq!(log.contains("certificate"), words.is_some(), "{log}");
            assert!(log.contains(words.unwrap_or_default()), "{log}");
        }
    }
}
