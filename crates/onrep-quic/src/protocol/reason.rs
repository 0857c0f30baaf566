//! Every way that quinn can lose a connection, as a reason that a player can act on.

use std::time::Duration;

use onrep_core::link::{Disconnect, DisconnectKind as Kind};
use quinn_proto::{ConnectionError, TransportErrorCode as Code};

use crate::ending;

/// TLS alerts from `bad_certificate` to `access_denied` that fault the certificate, and
/// `decrypt_error`, which faults the handshake's signature.
const CERTIFICATE_ALERTS: [u8; 8] = [42, 43, 44, 45, 46, 48, 49, 51];
const NO_APPLICATION_PROTOCOL: u8 = 120;

pub fn of_error(error: ConnectionError, timeout: Duration) -> Disconnect {
    let is_alpn = |code| code == Code::crypto(NO_APPLICATION_PROTOCOL);
    let other_protocol = || Disconnect::new(Kind::Mismatch, "the peer does not speak onrep/1");
    match error {
        ConnectionError::ApplicationClosed(close) => Disconnect::from_bytes(&close.reason),
        ConnectionError::TimedOut => ending::silence(timeout),
        ConnectionError::Reset => Disconnect::new(
            Kind::Transport,
            "the peer no longer knows this connection; it has restarted, or had timed out",
        ),
        ConnectionError::ConnectionClosed(close)
            if close.error_code == Code::CONNECTION_REFUSED =>
        {
            ending::full()
        }
        ConnectionError::ConnectionClosed(close) if is_alpn(close.error_code) => other_protocol(),
        ConnectionError::TransportError(error) if is_alpn(error.code) => other_protocol(),
        ConnectionError::TransportError(error)
            if CERTIFICATE_ALERTS.map(Code::crypto).contains(&error.code) =>
        {
            Disconnect::new(Kind::Untrusted, unwrapped(&error.reason))
        }
        error => Disconnect::new(Kind::Transport, error.to_string()),
    }
}

/// rustls words a verifier's own error with `Debug`, wrappers included, and quinn keeps only the text.
fn unwrapped(reason: &str) -> String {
    let parts = reason.strip_suffix("))").and_then(|text| text.split_once("Other(OtherError("));
    match parts {
        Some((lead, cause)) => format!("{lead}{cause}"),
        None => reason.to_owned(),
    }
}

pub fn too_large(size: u64) -> Disconnect {
    let text = format!(
        "UDP packets of {size} bytes do not get through, though smaller ones do; the path's MTU \
         has to allow 1,200 bytes of UDP, so check any VPN or tunnel"
    );
    Disconnect::new(Kind::Transport, text)
}

pub fn one_way(time: Duration) -> Disconnect {
    let text = format!(
        "the peer is heard, but has acknowledged nothing for {time:.1?}; the path is broken one \
         way, or its MTU does not allow 1,200 bytes of UDP, so check any firewall, VPN or tunnel"
    );
    Disconnect::new(Kind::TimedOut, text)
}

pub fn stopped() -> Disconnect {
    Disconnect::new(Kind::Malformed, "the peer stopped or reset a stream")
}
