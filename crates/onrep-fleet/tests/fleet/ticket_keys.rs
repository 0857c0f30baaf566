//! Keys as OpenSSL writes them and as people then save them, against tickets that PyJWT signed.

use std::fs;

use onrep::ClientId;
use onrep::fleet::{Error, Ticket, TicketError, TicketKey};
use p256::pkcs8::{EncodePrivateKey, EncodePublicKey};

use crate::tickets::{at, verifier};

fn text(file: &str) -> String {
    fs::read_to_string(format!("{}/tests/fleet/keys/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Loads a key from a file with these bytes. The id `secret` says that it is one.
fn load(id: &str, bytes: impl AsRef<[u8]>) -> Result<TicketKey, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("key");
    fs::write(&path, bytes).unwrap();
    match id {
        "secret" => TicketKey::from_secret_file(id, path),
        _ => TicketKey::from_pem_file(id, path),
    }
}

#[track_caller]
fn assert_accepts_pyjwt(key: TicketKey) {
    let vectors = text("pyjwt.txt");
    let token = vectors.lines().find_map(|line| line.strip_prefix(key.id())).unwrap();
    let ticket = verifier(key).verify(token, at(1)).unwrap();
    assert_eq!(ticket.player(), ClientId::new(u64::MAX));
    assert_eq!(ticket.claim("name").unwrap(), "Zoë");
    assert_eq!(ticket.claim("party").unwrap(), "[1,2]");
}

/// The ways in which people save or paste a key.
fn as_saved(text: &str, is_pem: bool) -> Vec<String> {
    let mut saved = vec![
        text.into(),
        text.trim().into(),
        text.replace('\n', "\r\n"),
        text.replace('\n', "  \n"),
        format!("\u{feff}{text}"),
        format!("\n\n{text}\n\n"),
    ];
    if is_pem {
        saved.push(format!("# Made in January\n{text}"));
        saved.push(text.replace('\n', "\n    "));
        saved.push(text.replace('\n', " "));
        saved.push(format!("{text:?}"));
    }
    saved
}

fn pem(label: &str, der: &[u8]) -> String {
    pem::encode(&pem::Pem::new(label, der)).replace('\r', "")
}

fn private(key: &impl EncodePrivateKey) -> String {
    pem("PRIVATE KEY", key.to_pkcs8_der().unwrap().as_bytes())
}

fn public(key: &impl EncodePublicKey) -> String {
    pem("PUBLIC KEY", key.to_public_key_der().unwrap().as_bytes())
}

/// Each form of private key, with its public key.
fn key_pairs() -> [(String, String); 3] {
    let ed25519 = ed25519_dalek::SigningKey::from_bytes(&[7; 32]);
    let p256 = p256::SecretKey::from_slice(&[7; 32]).unwrap();
    // `openssl ecparam -genkey` writes the curve first.
    let sec1 =
        pem("EC PARAMETERS", b"curve") + &pem("EC PRIVATE KEY", &p256.to_sec1_der().unwrap());
    [
        (private(&ed25519), public(&ed25519.verifying_key())),
        (private(&p256), public(&p256.public_key())),
        (sec1, public(&p256.public_key())),
    ]
}

#[test]
fn every_form_of_key_checks_a_ticket_from_pyjwt_however_it_was_saved() {
    for file in
        ["ed25519.pub.pem", "p256.pub.pem", "rsa.pub.pem", "rsa.pkcs1.pub.pem", "secret.txt"]
    {
        let id = file.split('.').next().unwrap();
        for saved in as_saved(&text(file), id != "secret") {
            assert_accepts_pyjwt(
                load(id, &saved).unwrap_or_else(|error| panic!("{error}\n{saved}")),
            );
        }
    }
}

#[test]
fn both_halves_of_a_key_check_what_the_private_one_signs() {
    for (private, public) in key_pairs() {
        let private = load("a", private).unwrap();
        let token = Ticket::builder(ClientId::new(7), "eu-7").sign(&private, at(0)).unwrap();
        for key in [TicketKey::from_pem("a", &public).unwrap(), private] {
            assert_eq!(verifier(key).verify(&token, at(0)).unwrap().player(), ClientId::new(7));
        }
    }
}

#[test]
fn ticket_of_another_key_pair_or_with_a_cut_signature_is_forged() {
    let vectors = text("pyjwt.txt");
    let token = |id| vectors.lines().find_map(|line| line.strip_prefix(id)).unwrap();
    for (id, (_, stranger)) in ["ed25519", "p256"].into_iter().zip(key_pairs()) {
        let mut tickets = verifier(TicketKey::from_pem(id, &stranger).unwrap());
        assert_eq!(tickets.verify(token(id), at(1)).unwrap_err(), TicketError::Forged);
    }
    for id in ["ed25519", "p256", "rsa"] {
        let mut tickets = verifier(load(id, text(&format!("{id}.pub.pem"))).unwrap());
        let token = token(id);
        for end in (token.rfind('.').unwrap() + 1..token.len()).step_by(7) {
            assert_eq!(tickets.verify(&token[..end], at(1)).unwrap_err(), TicketError::Forged);
        }
    }
}

#[test]
fn key_that_cannot_be_used_says_why() {
    let public = text("p256.pub.pem");
    let secret = text("secret.txt");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let cases: [(&str, Vec<u8>, &str); _] = [
        ("pem", pem("ENCRYPTED PRIVATE KEY", b"any").into(), "passphrase"),
        ("pem", pem("RSA PRIVATE KEY", b"any").into(), "openssl pkey -pubout"),
        ("pem", pem("CERTIFICATE", b"any").into(), "is a certificate"),
        ("pem", text("secp256k1.pub.pem").into(), "is not Ed25519 or P-256"),
        ("pem", text("rsa1024.pub.pem").into(), "RSA key of 2048"),
        ("pem", public.replace("PUBLIC", "OPENSSH PRIVATE").into(), "OpenSSH"),
        ("pem", public.repeat(2).into(), "several keys"),
        ("pem", public[..100].into(), "whole"),
        ("pem", public.replacen("MF", "M!", 1).into(), "damaged"),
        ("pem", secret.clone().into(), "no key between"),
        ("pem", utf16(&format!("\u{feff}{public}")), "UTF-16"),
        ("secret", utf16(&secret), "UTF-16"),
        ("secret", public.clone().into(), "not a shared secret"),
        ("secret", "hunter2\n".into(), "has 7 bytes and needs 32"),
        ("secret", Vec::new(), "has 0 bytes"),
        ("secret", secret.repeat(2).into(), "several lines"),
    ];
    for (id, bytes, words) in cases {
        let error = load(id, bytes).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains(secret.trim()), "{words}: {error}");
    }
    let error = TicketKey::from_pem_file("a", "no/such.pem").unwrap_err().to_string();
    assert!(error.contains("no/such.pem"), "{error}");
}
