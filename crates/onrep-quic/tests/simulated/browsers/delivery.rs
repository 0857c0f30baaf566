//! Messages between a page and a server, and what holds a sender back.

use fastrand::Rng;
use onrep_core::link::{Channel, DisconnectKind, MAX_DATAGRAM};
use onrep_quic::Transport;
use onrep_quic::simulation::Conditions;

use super::{Pair, each_way, rest, take};
use crate::rig::{bottleneck, ms, secs};

#[test]
fn reliable_messages_arrive_once_and_ordered_ones_in_order() {
    let conditions = Conditions { loss: 0.02, reordering: 0.1, ..Conditions::round_trip(ms(20)) };
    for (seed, (transport, from_server)) in (0..).zip(each_way()) {
        let mut pair = Pair::new(seed, conditions, transport);
        let (rig, sender, receiver) = pair.ends(from_server);
        receiver.set_max_message(2 << 20);
        let mut rng = Rng::with_seed(seed);
        let mut sent = Vec::new();
        for index in 0..600 {
            // The first is over the credit, and so has to be taken in before it is whole.
            let len = if index == 0 {
                1_200_000
            } else {
                rng.choice([0, 1, 40, 900, 25_000]).unwrap() / rng.usize(1..4)
            };
            let channel = rng.choice([Channel::Ordered, Channel::Unordered]).unwrap();
            let mut message = vec![0; len];
            rng.fill(&mut message);
            sender.send(channel, &message);
            sent.push((channel, message));
        }
        sender.flush(rig.network.now());
        let mut received = Vec::new();
        rig.wait(|rig| {
            take(rig, receiver, &mut received);
            assert_eq!(receiver.closed(), None);
            (received.len() >= sent.len()).then_some(())
        });
        for messages in [&mut sent, &mut received] {
            messages.sort_by_key(|(channel, bytes)| {
                (*channel == Channel::Unordered).then(|| bytes.clone())
            });
        }
        assert!(sent == received, "{transport}, from the server: {from_server}");
    }
}

#[test]
fn datagrams_of_every_size_arrive() {
    for (transport, from_server) in each_way() {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(20)), transport);
        let (rig, sender, receiver) = pair.ends(from_server);
        let sent = [0, 1, MAX_DATAGRAM].map(|len| (Channel::Datagram, vec![7; len]));
        for (channel, message) in &sent {
            sender.send(*channel, message);
        }
        sender.flush(rig.network.now());
        rig.run(ms(200));
        let mut received = Vec::new();
        take(rig, receiver, &mut received);
        // An empty one would be the last that Chromium gives its page, so that is dropped.
        let dropped = usize::from(from_server && transport == Transport::WebTransport);
        assert!(received == sent[dropped..], "{transport}, from the server: {from_server}");
    }
}

#[test]
fn a_small_message_does_not_wait_for_a_large_one() {
    for (transport, from_server) in each_way() {
        let mut pair = Pair::new(1, bottleneck(40, 200_000, 100), transport);
        let (rig, sender, receiver) = pair.ends(from_server);
        sender.send(Channel::Unordered, &[1; 900_000]);
        sender.flush(rig.network.now());
        rig.run(secs(1));
        sender.send(Channel::Unordered, b"small");
        sender.send(Channel::Ordered, b"a call");
        sender.flush(rig.network.now());
        rig.run(ms(700));
        let mut received = Vec::new();
        take(rig, receiver, &mut received);
        assert_eq!(received.len(), 2, "{transport}, from the server: {from_server}");
        assert!(received.iter().all(|(_, message)| message.len() < 10));
    }
}

#[test]
fn a_call_does_not_wait_for_the_credit_that_an_upload_uses() {
    let mut pair = Pair::new(1, bottleneck(40, 30_000, 100), Transport::WebTransport);
    pair.server.set_max_message(4 << 20);
    pair.page.send(Channel::Unordered, &vec![1; 3 << 20]);
    pair.page.flush(pair.rig.network.now());
    pair.rig.run(secs(1));
    pair.page.send(Channel::Ordered, b"a call");
    pair.page.flush(pair.rig.network.now());
    pair.rig.run(secs(1));
    let mut received = Vec::new();
    take(&pair.rig, &mut pair.server, &mut received);
    assert_eq!(received, [(Channel::Ordered, b"a call".to_vec())]);
}

#[test]
fn a_holder_that_does_not_poll_holds_the_sender_back_and_loses_nothing() {
    const MESSAGES: usize = 800;
    for (transport, from_server) in each_way() {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(10)), transport);
        let (rig, sender, receiver) = pair.ends(from_server);
        for _ in 0..MESSAGES {
            sender.send(Channel::Ordered, &[3; 10_000]);
        }
        sender.flush(rig.network.now());
        rig.run(secs(60));
        sender.poll(rig.network.now());
        assert_eq!(sender.closed(), None);
        // The inbox's 2 MiB, and the credit's 1.
        let taken = MESSAGES * 10_004 - sender.queued();
        assert!((2 << 20..3_200_000).contains(&taken), "{transport}: {taken}");

        let mut received = Vec::new();
        rig.wait(|rig| {
            take(rig, receiver, &mut received);
            (received.len() == MESSAGES).then_some(())
        });
    }
}

#[test]
fn a_flood_of_empty_messages_is_bounded_by_what_they_cost() {
    const MESSAGES: usize = 200_000;
    for transport in super::BOTH {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(10)), transport);
        for _ in 0..MESSAGES {
            pair.page.send(Channel::Ordered, &[]);
        }
        pair.page.flush(pair.rig.network.now());
        pair.rig.run(secs(15));
        let mut received = Vec::new();
        take(&pair.rig, &mut pair.server, &mut received);
        assert!(received.len() < 70_000, "{transport}: {}", received.len());
        pair.rig.wait(|rig| {
            take(rig, &mut pair.server, &mut received);
            (received.len() == MESSAGES).then_some(())
        });
    }
}

#[test]
fn a_message_over_the_limit_ends_both_sides_with_that_reason() {
    for (transport, from_server) in each_way() {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(20)), transport);
        let (rig, sender, receiver) = pair.ends(from_server);
        receiver.set_max_message(1000);
        sender.send(Channel::Unordered, &[0; 1001]);
        sender.flush(rig.network.now());
        let (messages, reason) = rest(rig, receiver);
        assert_eq!((messages.len(), reason.kind()), (0, DisconnectKind::LimitExceeded));
        assert_eq!(rest(rig, sender).1, reason, "{transport}");
    }
}
