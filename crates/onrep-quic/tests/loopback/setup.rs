//! Addresses, certificates and admission.

use std::net::UdpSocket;

use onrep_core::link::DisconnectKind::{Kicked, LimitExceeded, TimedOut, Untrusted};
use onrep_core::link::{Channel, Disconnect, Listener as _};
use onrep_quic::{Config, Error, Fingerprint, Identity, Listener, Trust, connect};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::ends::*;

fn reach(listener: &mut Listener, host: &str, trust: &Trust) -> Result<(), Disconnect> {
    let addr = format!("{host}:{}", listener.local_addr().port());
    let mut client = dial(addr, trust, Config::default());
    post(&mut client, Channel::Ordered, b"token");
    let mut server = wait(|| {
        client.poll(now());
        client.closed().map(Err).or_else(|| listener.accept().map(Ok))
    })?;
    assert_eq!(next(&mut server).1, b"token");
    Ok(())
}

#[test]
fn names_and_both_families_connect() {
    let mut cases = vec![("127.0.0.1:0", "localhost"), ("localhost:0", "localhost")];
    if UdpSocket::bind("[::1]:0").is_ok() {
        cases.push(("[::1]:0", "[::1]"));
    }
    for (addr, host) in cases {
        let (mut listener, trust) = listen(addr, Config::default());
        assert_eq!(reach(&mut listener, host, &trust), Ok(()), "{addr}");
    }
}

#[test]
fn a_wrong_fingerprint_is_named_and_nothing_is_sent() {
    let (mut listener, _) = listen("127.0.0.1:0", Config::default());
    let other = Identity::self_signed().unwrap().fingerprint();
    let reason = reach(&mut listener, "localhost", &Trust::fingerprint(other)).unwrap_err();
    assert!(reason.kind() == Untrusted && reason.text().contains(&other.to_string()), "{reason}");
    assert!(!reason.text().contains(['(', ')']), "{reason}");
    assert!(listener.accept().is_none());
    assert_eq!(reach(&mut listener, "127.0.0.1", &Trust::dangerously_unverified()), Ok(()));
    // A machine may have no roots at all.
    if let Ok(roots) = Trust::system_roots() {
        assert_eq!(reach(&mut listener, "localhost", &roots).unwrap_err().kind(), Untrusted);
    }
}

#[test]
fn a_private_authority_vouches_for_its_names_only() {
    let key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let (authority, key) = (CertifiedIssuer::self_signed(authority, key()).unwrap(), key());
    let params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [ca, chain, secret] = ["ca", "chain", "key"].map(|name| folder.path().join(name));
    std::fs::write(&ca, format!("\u{feff}{}", authority.pem())).unwrap();
    std::fs::write(&chain, params.signed_by(&key, &authority).unwrap().pem()).unwrap();
    std::fs::write(&secret, key.serialize_pem()).unwrap();

    let identity = Identity::from_pem_files(&chain, &secret).unwrap();
    let mut listener = Listener::bind("127.0.0.1:0", identity).unwrap();
    let trust = Trust::pem_file(&ca).unwrap();
    assert_eq!(reach(&mut listener, "localhost", &trust), Ok(()));
    assert_eq!(reach(&mut listener, "127.0.0.1", &trust).unwrap_err().kind(), Untrusted);
    assert_eq!(reach(&mut listener, "127.0.0.1", &Trust::pem_file(&chain).unwrap()), Ok(()));

    let missing = folder.path().join("missing");
    for (chain, key, blamed, words) in [
        (&ca, &secret, &secret, "not the key"),
        (&secret, &secret, &secret, "no certificate"),
        (&chain, &ca, &ca, "no private key"),
        (&missing, &secret, &missing, "cannot use"),
    ] {
        let error = Identity::from_pem_files(chain, key).unwrap_err().to_string();
        assert!(error.contains(words) && error.contains(blamed.to_str().unwrap()), "{error}");
    }
}

#[test]
fn a_stored_identity_keeps_its_fingerprint_and_a_damaged_one_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state/server.pem");
    let fingerprint = Identity::load_or_create(&path).unwrap().fingerprint();
    assert_eq!(Identity::load_or_create(&path).unwrap().fingerprint(), fingerprint);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    std::fs::write(&path, "damaged").unwrap();
    assert!(matches!(Identity::load_or_create(&path), Err(Error::File { .. })));
    assert_eq!(std::fs::read(&path).unwrap(), b"damaged");
}

#[test]
fn a_fingerprint_parses_from_its_own_text_and_from_openssl_style() {
    let fingerprint: Fingerprint = ["0A"; 32].join(":").parse().unwrap();
    assert_eq!(fingerprint.to_string(), "0a".repeat(32));
    assert_eq!(fingerprint.to_string().parse::<Fingerprint>().unwrap(), fingerprint);
    for bad in ["", "0a", &"é".repeat(32), &"0a".repeat(33)] {
        assert!(bad.parse::<Fingerprint>().is_err(), "{bad}");
    }
}

#[test]
fn bad_addresses_and_a_port_in_use_are_errors() {
    let (listener, trust) = listen("127.0.0.1:0", Config::default());
    let identity = Identity::self_signed().unwrap();
    let again = Listener::bind(listener.local_addr(), identity.clone());
    assert!(matches!(again, Err(Error::PortInUse(_))));
    assert!(matches!(Listener::bind("7777", identity), Err(Error::Address(_))));
    for bad in ["", "localhost", "localhost:0", "::1", "localhost:70000", "quic://localhost:1"] {
        assert!(matches!(connect(bad, trust.clone()), Err(Error::Address(_))), "{bad}");
    }
}

#[test]
fn a_silent_port_times_out() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let addr = silent.local_addr().unwrap().to_string();
    let config = Config::default().timeout(ms(200));
    let reason = rest(&mut dial(&addr, &Trust::dangerously_unverified(), config)).1;
    assert!(reason.kind() == TimedOut && reason.text().contains(&addr), "{reason}");
}

#[test]
fn a_full_server_refuses_until_a_place_is_free() {
    let (mut listener, trust) = listen("127.0.0.1:0", Config::default().max_connections(1));
    let _first = dial(listener.local_addr(), &trust, Config::default());
    let mut server = wait(|| listener.accept());
    assert_eq!(reach(&mut listener, "127.0.0.1", &trust).unwrap_err().kind(), LimitExceeded);
    server.close(Disconnect::new(Kicked, ""));
    wait(|| reach(&mut listener, "127.0.0.1", &trust).ok());
}
