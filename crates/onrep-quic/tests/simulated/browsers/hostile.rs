//! A page that breaks the rules is told which, and costs no one else anything.

use fastrand::Rng;
use onrep_core::link::{Channel, Connection, DisconnectKind as Kind};
use onrep_quic::Transport::{WebSocket, WebTransport};
use onrep_quic::simulation::{Conditions, Injection};
use onrep_quic::web::{Lane, Record};

use super::{BOTH, Pair, Site, browser_for, config, rest};
use crate::rig::{ms, secs};

#[test]
fn each_fault_has_its_reason() {
    let framed = |batch: Vec<u8>| [&(batch.len() as u32).to_le_bytes(), &batch[..]].concat();
    let message = |record: Record<'_>| (WebSocket, Injection::Message, record.to_batch());
    for ((transport, place, bytes), kind, words) in [
        (message(Record::Ack(1_000)), Kind::Malformed, "acknowledged what was not sent"),
        (message(Record::Datagram(&[0; 1101])), Kind::Malformed, "does not decode"),
        (message(Record::Data(Lane::Small, &[255; 4])), Kind::LimitExceeded, "size limit"),
        ((WebSocket, Injection::Message, vec![0; 40_000]), Kind::Malformed, "too long"),
        ((WebSocket, Injection::Tcp, vec![0x82, 0]), Kind::Malformed, "unmasked"),
        (
            (WebTransport, Injection::Stream(2), framed(vec![9, 0, 0])),
            Kind::Malformed,
            "does not decode",
        ),
        ((WebTransport, Injection::Stream(2), vec![255; 4]), Kind::LimitExceeded, "size limit"),
        ((WebTransport, Injection::Stream(6), vec![0x40, 0x54, 0, 1]), Kind::Malformed, "second"),
        (
            (WebTransport, Injection::Stream(6), vec![0x40, 0x54, 0, 3]),
            Kind::Malformed,
            "unknown kind",
        ),
        ((WebTransport, Injection::Datagram, vec![0; 1102]), Kind::Malformed, "over 1100"),
    ] {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(20)), transport);
        pair.rig.network.tab(pair.tab).inject(place, &bytes);
        let (_, reason) = rest(&mut pair.rig, &mut pair.server);
        assert!(reason.kind() == kind && reason.text().contains(words), "{words}: {reason}");
        assert_eq!(rest(&mut pair.rig, &mut pair.page).1, reason);
    }
}

#[test]
fn a_page_that_ignores_its_credit_is_cut_off() {
    let mut pair = Pair::new(1, Conditions::round_trip(ms(2)), WebSocket);
    let frame = [&29_996_u32.to_le_bytes(), &[0; 29_996][..]].concat();
    for _ in 0..200 {
        let batch = Record::Data(Lane::Ordered, &frame).to_batch();
        pair.rig.network.tab(pair.tab).inject(Injection::Message, &batch);
    }
    pair.rig.run(secs(5));
    let (messages, reason) = rest(&mut pair.rig, &mut pair.server);
    assert_eq!(reason.kind(), Kind::LimitExceeded, "{reason}");
    assert!(messages.len() < 110, "{}", messages.len());
}

#[test]
fn noise_at_any_stage_leaves_the_server_taking_pages() {
    let mut site = Site::new(1, Conditions::round_trip(ms(40)), config());
    let mut rng = Rng::with_seed(1);
    for round in 0..100 {
        let (_page, tab) = site.open(site.pins(), browser_for(BOTH[round % 2]));
        site.rig.network.advance(ms(rng.u64(..200) + 2000 * (round as u64 % 2)));
        let places = [
            Injection::Stream(rng.u8(..8)),
            Injection::Datagram,
            Injection::Tcp,
            Injection::Message,
        ];
        for place in places {
            let noise: Vec<_> = (0..rng.usize(..40)).map(|_| rng.u8(..) >> rng.u8(..8)).collect();
            site.rig.network.tab(tab).inject(place, &noise);
        }
        site.rig.run(ms(200));
    }
    site.rig.run(secs(15));
    while onrep_core::link::Listener::accept(&mut site.listener).is_some() {}
    let mut pair = site.into_pair(WebTransport);
    pair.page.send(Channel::Ordered, b"hello");
    pair.page.flush(pair.rig.network.now());
    drop(pair.page);
    assert_eq!(rest(&mut pair.rig, &mut pair.server).0, [(Channel::Ordered, b"hello".to_vec())]);
}
