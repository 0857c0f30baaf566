//! Forged replies. One counts only if it is the first from the peer that was asked, for the call that was made.

use onrep::link::Channel::{Datagram, Unordered};
use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::{Limits, RejectReason, ReplyError};

use super::scene::*;
use crate::bad_input::tap::Bits;

fn weight(number: u64, value: f32) -> Bits {
    answer(WEIGH, number).bits(value.to_bits().into(), 32)
}

#[test]
fn a_false_mistyped_or_repeated_reply_resolves_nothing() {
    let mut town = Town::new();
    let mut first = town.call_shop().weigh().unwrap();
    let mut second = town.call_shop().weigh().unwrap();
    town.run(2);
    for false_number in [2, 1 << 40, u64::MAX] {
        town.send_up(weight(false_number, 9.0));
    }
    town.send_up(answer(NAME, 0).text("heavy"));
    town.send_up(failure(NAME, 0, BUSY));
    town.run(1);
    assert_eq!(first.try_take(), None);

    town.send_up(weight(0, 1.0));
    town.send_up(weight(0, 2.0));
    town.send_up(failure(WEIGH, 0, BUSY));
    town.run(1);
    assert_eq!(first.try_take(), Some(Ok(1.0)));
    assert_eq!(second.try_take(), None);
    assert_eq!(town.end, None);
}

#[test]
fn a_client_cannot_answer_anothers_question() {
    let mut town = Town::new();
    let healthy = town.healthy;
    let other = town.net.world().spawn_with(Shop::default(), Spawn::new().owner(healthy)).unwrap();
    let mut theirs = town.net.world().call(other).weigh().unwrap();
    let mut own = town.call_shop().weigh().unwrap();
    town.run(2);
    town.send_up(weight(0, 9.0));
    town.send_up(failure(WEIGH, 0, GONE));
    town.send_up(weight(1, 2.0));
    town.run(2);
    assert_eq!(own.try_take(), Some(Ok(2.0)));
    assert_eq!(theirs.try_take(), None);

    for event in town.net.take_events(healthy) {
        if let ClientEvent::Call(call) = event
            && let Ok((_, ShopCall::Weigh { responder })) = call.take::<Shop>()
        {
            responder.send(1.0);
        }
    }
    town.run(3);
    assert_eq!(theirs.try_take(), Some(Ok(1.0)));
}

#[test]
fn a_non_finite_value_never_reaches_the_game() {
    let mut town = Town::new();
    for (number, value) in (0..).zip([f32::NAN, f32::INFINITY, f32::NEG_INFINITY]) {
        let mut reply = town.call_shop().weigh().unwrap();
        town.run(1);
        town.send_up(weight(number, value));
        town.run(1);
        assert_eq!(reply.try_take(), Some(Err(ReplyError::Unsendable)));
    }
}

/// Checks that a reply to the first question drops its sender, and that the question then fails.
#[track_caller]
fn assert_drops(limits: Limits, forged: Bits, kind: DisconnectKind, naming: &str) {
    let mut town = Town::limited(limits);
    let mut reply = town.call_shop().name().unwrap();
    town.run(1);
    town.send_up(forged);
    town.assert_dropped(kind, naming);
    assert_eq!(reply.try_take(), Some(Err(ReplyError::ConnectionLost)));
}

#[test]
fn an_oversized_reply_drops_its_sender() {
    let over = DisconnectKind::LimitExceeded;
    let long = answer(NAME, 0).text(&"x".repeat(101));
    assert_drops(Limits::default().call_bytes(100), long, over, "call_bytes");
    assert_drops(Limits::default(), answer(NAME, 0).count(1 << 39), over, "collection_len");
    let reason = failure(NAME, 0, DROPPED);
    assert_drops(Limits::default(), reason.clone().count(1 << 39), DisconnectKind::Malformed, "");
    let long = reason.text(&"x".repeat(1025));
    assert_drops(Limits::default(), long, DisconnectKind::Malformed, "reason");
}

#[test]
fn a_reply_that_could_not_have_been_asked_for_or_read_drops_its_sender() {
    let forged = [
        answer(WAVE, 0),
        answer(BUY, 0).bits(1, 8),
        answer(7, 0),
        Bits::kind(43).bits(3, 2).number(0).bits(0, 9),
        answer(NAME, 0).count(1).bits(0xff, 8),
        answer(NAME, 0).count(9),
        failure(NAME, 0, DROPPED).count(1).bits(0xff, 8),
        Bits::kind(43),
    ];
    for message in forged {
        assert_drops(Limits::default(), message, DisconnectKind::Malformed, "");
    }
    for channel in [Datagram, Unordered] {
        let mut town = Town::new();
        town.up.forge(channel, &weight(0, 1.0).bytes());
        town.assert_dropped(DisconnectKind::Malformed, "not expected");
    }
}

#[test]
fn a_value_that_its_type_cannot_hold_drops_its_sender() {
    let mut town = Town::new();
    let mut reply = town.call_shop().initial().unwrap();
    town.run(1);
    town.send_up(answer(INITIAL, 0).bits(1, 2).bits(0xd800, 16));
    town.assert_dropped(DisconnectKind::Malformed, "");
    assert_eq!(reply.try_take(), Some(Err(ReplyError::ConnectionLost)));
}

#[test]
fn a_clients_reason_is_escaped_when_shown() {
    let mut town = Town::new();
    let mut reply = town.call_shop().name().unwrap();
    town.run(1);
    let reason = format!("{:1024}", "no\n\u{1b}[2J");
    town.send_up(failure(NAME, 0, DROPPED).text(&reason));
    town.run(2);
    let error = reply.try_take().unwrap().unwrap_err();
    assert!(!error.to_string().contains(char::is_control));
    assert_eq!(error, ReplyError::Rejected(RejectReason::Dropped(reason)));
    assert_eq!(town.net.server().clients().count(), 2);
}

#[test]
fn only_the_replies_that_were_asked_for_are_spared_max_calls_per_second() {
    let mut town = Town::configured(ServerConfig::default().max_calls_per_second(10));
    let mut replies: Vec<_> = (0..500).map(|_| town.call_shop().weigh().unwrap()).collect();
    town.run(2);
    for number in 0..500 {
        town.send_up(weight(number, 1.0));
    }
    town.run(2);
    assert!(replies.iter_mut().all(|reply| reply.try_take() == Some(Ok(1.0))));
    for number in 0..500 {
        town.send_up(weight(number, 1.0));
    }
    town.assert_over("ServerConfig::max_calls_per_second");
}

#[test]
fn large_false_replies_meet_max_decoded_bytes_per_second() {
    let mut town = Town::configured(ServerConfig::default().max_decoded_bytes_per_second(10_000));
    let large = answer(NAME, 0).text(&"x".repeat(60_000));
    for _ in 0..10 {
        town.send_up(large.clone());
    }
    town.run(10);
    town.assert_over("ServerConfig::max_decoded_bytes_per_second");
}

#[test]
fn a_client_that_never_answers_uses_up_only_its_own_replies() {
    let mut town = Town::limited(Limits::default().replies(3));
    let _awaited = [(); 3].map(|()| town.call_shop().weigh().unwrap());
    town.run(5);
    assert_eq!(town.call_shop().weigh().err(), Some(onrep::Error::TooManyReplies));
    let owner = Spawn::new().owner(town.healthy);
    let other = town.net.world().spawn_with(Shop::default(), owner).unwrap();
    assert!(town.net.world().call(other).weigh().is_ok());
}

#[test]
fn a_servers_false_reply_resolves_nothing_and_one_to_its_own_call_ends_the_session() {
    let mut town = Town::new();
    let shop = town.shop;
    let mut reply = town.suspect.world_mut().call(shop).order().unwrap();
    town.run(2);
    town.send_down(answer(ORDER, 1).bits(9, 8));
    town.send_down(answer(BUY, 0).bits(9, 8));
    town.run(1);
    assert_eq!(reply.try_take(), None);
    town.send_down(weight(0, 1.0));
    town.assert_dropped(DisconnectKind::Malformed, "does not take");
    assert_eq!(reply.try_take(), Some(Err(ReplyError::ConnectionLost)));
}
