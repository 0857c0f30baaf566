//! Which tickets are accepted, and the reason for each that is not.

use std::time::{Duration, SystemTime};

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use onrep::ClientId;
use onrep::fleet::TicketError::{self, *};
use onrep::fleet::{Ticket, TicketKey, Tickets, TicketsConfig};
use serde_json::{Value, json};

/// When the tickets in `keys/pyjwt.txt` were issued.
const START: u64 = 1_800_000_000;
const SECRET: &str = "0123456789abcdef0123456789abcdef";
const PLAYER: ClientId = ClientId::new(42);

pub fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(START + seconds)
}

fn key() -> TicketKey {
    TicketKey::from_secret("a", SECRET).unwrap()
}

pub fn verifier(key: TicketKey) -> Tickets {
    let mut tickets = Tickets::new("eu-7", TicketsConfig::default(), at(0));
    tickets.add_key(key);
    tickets
}

fn issue(key: &TicketKey, now: u64) -> String {
    Ticket::builder(PLAYER, "eu-7").sign(key, at(now)).unwrap()
}

fn check(tickets: &mut Tickets, token: &str, now: u64) -> Result<ClientId, TicketError> {
    tickets.verify(token, at(now)).map(|ticket| ticket.player())
}

/// A good ticket but for these claims, of which a null one is left out.
fn signed(algorithm: Algorithm, kid: Option<&str>, secret: &str, changes: Value) -> String {
    let mut claims =
        json!({ "sub": "42", "aud": "eu-7", "iat": START, "exp": START + 60, "jti": "1" });
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    let header = Header { kid: kid.map(Into::into), ..Header::new(algorithm) };
    jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap())
        .unwrap()
}

fn check_claims(changes: Value) -> Result<ClientId, TicketError> {
    check(&mut verifier(key()), &signed(Algorithm::HS256, Some("a"), SECRET, changes), 0)
}

#[test]
fn ticket_is_good_once_and_stays_spent_if_the_clock_is_set_back() {
    let mut tickets = verifier(key());
    let token = issue(&key(), 0);
    assert_eq!(check(&mut tickets, &format!("{token}\r\n"), 1), Ok(PLAYER));
    assert_eq!(check(&mut tickets, &token, 64), Err(Reused));
    assert_eq!(check(&mut tickets, &token, 65), Err(Expired));
    assert_eq!(check(&mut tickets, &token, 2), Err(Expired));
    assert_eq!(check(&mut tickets, &issue(&key(), 2), 2), Ok(PLAYER));
}

#[test]
fn each_wrong_claim_has_its_own_reason() {
    for (changes, outcome) in [
        (json!({ "aud": "eu-8" }), Err(Misdirected)),
        (json!({ "aud": ["eu-8", "eu-9"] }), Err(Misdirected)),
        (json!({ "aud": ["eu-8", "eu-7"] }), Ok(PLAYER)),
        (json!({ "exp": START - 5 }), Err(Expired)),
        (json!({ "exp": START as f64 + 0.5 }), Ok(PLAYER)),
        (json!({ "exp": START + 305 }), Ok(PLAYER)),
        (json!({ "exp": START + 306 }), Err(TooLongLived)),
        (json!({ "exp": START * 1000, "iat": START * 1000 }), Err(TooLongLived)),
        (json!({ "nbf": START + 6 }), Err(NotYetValid)),
        (json!({ "iat": START + 6 }), Err(NotYetValid)),
        (json!({ "iat": START + 5, "nbf": START + 5 }), Ok(PLAYER)),
        (json!({ "iat": START - 1 }), Err(BeforeStart)),
    ] {
        assert_eq!(check_claims(changes.clone()), outcome, "{changes}");
    }
}

#[test]
fn claim_that_is_missing_or_of_the_wrong_type_is_named() {
    for (name, values) in [
        ("sub", json!([null, 42, "", "-1", "+1", "ada", "18446744073709551616", ["42"]])),
        ("aud", json!([null, 7, { "name": "eu-7" }])),
        ("exp", json!([null, "1800000060", -1, 1e300, [1]])),
        ("iat", json!([null, "now"])),
        ("nbf", json!(["99999999999", true])),
        ("jti", json!([null, 1, "", "x".repeat(129)])),
    ] {
        for value in values.as_array().unwrap() {
            let outcome = check_claims(json!({ name: value }));
            let is_named = matches!(outcome, Err(Malformed(text)) if text.contains(name));
            assert!(is_named, "{name} = {value}: {outcome:?}");
        }
    }
}

#[test]
fn no_cut_or_altered_ticket_is_accepted_or_spends_the_real_one() {
    let mut tickets = verifier(key());
    let token = issue(&key(), 0);
    for position in 0..token.len() {
        assert!(check(&mut tickets, &token[..position], 0).is_err());
        for other in ["A", "_", ".", "é"] {
            let mut altered = token.clone();
            altered.replace_range(position..=position, other);
            assert!(altered == token || check(&mut tickets, &altered, 0).is_err(), "{altered}");
        }
    }
    assert_eq!(check(&mut tickets, "", 0), Err(Missing));
    assert!(matches!(check(&mut tickets, "Ada", 0), Err(Malformed(_))));
    assert!(matches!(check(&mut tickets, &token.repeat(99), 0), Err(Malformed(_))));
    assert_eq!(check(&mut tickets, &token, 0), Ok(PLAYER));
}

#[test]
fn only_the_named_key_and_its_own_algorithm_count() {
    let public = include_str!("keys/rsa.pub.pem");
    let mut tickets = verifier(key());
    tickets.add_key(TicketKey::from_pem("rsa", public).unwrap());
    for (algorithm, kid, secret, reason) in [
        (Algorithm::HS256, Some("a"), "another secret", Forged),
        (Algorithm::HS512, Some("a"), SECRET, Forged),
        (Algorithm::HS256, Some("rsa"), public, Forged),
        (Algorithm::HS256, Some("b"), SECRET, UnknownKey),
        (Algorithm::HS256, None, SECRET, Malformed("its header has no `kid` to name its key")),
    ] {
        assert_eq!(check(&mut tickets, &signed(algorithm, kid, secret, json!({})), 0), Err(reason));
    }
    // The header is {"alg":"none","kid":"a"}.
    let token = issue(&key(), 0);
    let unsigned =
        format!("eyJhbGciOiJub25lIiwia2lkIjoiYSJ9.{}.", token.split('.').nth(1).unwrap());
    assert!(matches!(check(&mut tickets, &unsigned, 0), Err(Malformed(_))));
}

#[test]
fn keys_rotate_while_it_runs() {
    let new = TicketKey::from_secret("b", SECRET.to_uppercase()).unwrap();
    let mut tickets = verifier(key());
    assert_eq!(check(&mut tickets, &issue(&new, 0), 0), Err(UnknownKey));
    tickets.add_key(new.clone());
    assert_eq!(check(&mut tickets, &issue(&key(), 0), 0), Ok(PLAYER));
    assert!(tickets.remove_key("a") && !tickets.remove_key("a"));
    assert_eq!(check(&mut tickets, &issue(&key(), 0), 0), Err(UnknownKey));
    assert_eq!(check(&mut tickets, &issue(&new, 0), 0), Ok(PLAYER));
    assert!(!format!("{tickets:?}").contains("0123"));
}

#[test]
fn restart_refuses_earlier_tickets_unless_told_otherwise() {
    let restarted = |config| {
        let mut tickets = Tickets::new("eu-7", config, at(10) + Duration::from_millis(500));
        tickets.add_key(key());
        tickets
    };
    let mut strict = restarted(TicketsConfig::default());
    assert_eq!(check(&mut strict, &issue(&key(), 9), 11), Err(BeforeStart));
    assert_eq!(check(&mut strict, &issue(&key(), 10), 11), Ok(PLAYER));
    let mut lenient = restarted(TicketsConfig::default().accept_earlier(true));
    assert_eq!(check(&mut lenient, &issue(&key(), 9), 11), Ok(PLAYER));
    let undated = signed(Algorithm::HS256, Some("a"), SECRET, json!({ "iat": null }));
    assert_eq!(check(&mut lenient, &undated, 11), Ok(PLAYER));
}

#[test]
fn issuer_sets_a_lifetime_and_claims_and_refuses_what_no_server_would_take() {
    let builder = || Ticket::builder(PLAYER, "eu-7");
    let config = TicketsConfig::default().max_lifetime(Duration::MAX).leeway(Duration::ZERO);
    let mut tickets = Tickets::new("eu-7", config, at(0));
    tickets.add_key(key());
    let long = builder().lifetime(Duration::from_secs(900)).claim("team", "red");
    let ticket = tickets.verify(&long.sign(&key(), at(0)).unwrap(), at(899)).unwrap();
    assert_eq!((ticket.claim("team"), ticket.claim("rank")), (Some("red".into()), None));
    assert_eq!(check(&mut tickets, &long.sign(&key(), at(0)).unwrap(), 900), Err(Expired));

    let public = TicketKey::from_pem("a", include_str!("keys/p256.pub.pem")).unwrap();
    for (builder, key, words) in [
        (builder().claim("sub", "1"), key(), "another name"),
        (builder().claim("map", &"x".repeat(9000)), key(), "put less"),
        (builder(), public, "load the private one"),
    ] {
        let error = builder.sign(&key, at(0)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
