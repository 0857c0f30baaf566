//! Messages on an open connection.

use std::thread::sleep;

use onrep_core::link::Channel::{Datagram, Ordered, Unordered};
use onrep_core::link::{DisconnectKind, Listener as _, MAX_DATAGRAM};
use onrep_quic::Config;

use crate::ends::*;

#[test]
fn every_channel_works_both_ways_even_before_the_handshake() {
    let (mut listener, trust) = listen("127.0.0.1:0", Config::default());
    let mut client = dial(listener.local_addr(), &trust, Config::default());
    let mut sent = Vec::new();
    for channel in [Datagram, Ordered, Unordered] {
        sent.extend([(channel, vec![]), (channel, vec![7; MAX_DATAGRAM])]);
    }
    post(&mut client, Datagram, &[0; MAX_DATAGRAM + 1]);
    sent.iter().for_each(|(channel, message)| post(&mut client, *channel, message));
    let mut server = wait(|| listener.accept());
    sent.iter().for_each(|(channel, message)| post(&mut server, *channel, message));
    for end in [&mut server, &mut client] {
        let mut got: Vec<_> = (0..6).map(|_| next(end)).map(|(a, m)| (a.channel, m)).collect();
        got.sort_by_key(|(channel, message)| (*channel as u8, message.len()));
        assert_eq!(got, sent);
    }
    assert_eq!(client.peer_addr(), Some(listener.local_addr()));
}

#[test]
fn reliable_messages_survive_loss() {
    let (relay, mut server, mut client) = relayed_pair(Config::default().max_open_streams(8));
    relay.faults.lock().loss = 0.15;
    for i in 0..100 {
        server.send(Ordered, &vec![i; 1 + usize::from(i) * 30]);
        post(&mut server, Unordered, &[i; 1500]);
    }
    let got: Vec<_> = (0..200).map(|_| next(&mut client)).collect();
    let on = |channel| got.iter().filter(move |m| m.0.channel == channel).map(|m| m.1[0]);
    assert!(on(Ordered).eq(0..100));
    let mut unordered: Vec<_> = on(Unordered).collect();
    unordered.sort();
    assert!(unordered.into_iter().eq(0..100));
}

#[test]
fn huge_messages_pass_when_allowed_and_hold_up_no_small_one() {
    let (mut server, mut client) = pair(Config::default());
    client.set_max_message(64 << 20);
    let huge = (0..=255).collect::<Vec<u8>>().repeat(1 << 18);
    server.send(Unordered, &huge);
    (0..3).for_each(|_| server.send(Unordered, &huge[..3 << 20]));
    server.send(Ordered, &huge[..10 << 20]);
    post(&mut server, Unordered, b"small");
    assert!(next(&mut client).1 == b"small");
    let mut sizes: Vec<_> = (0..5)
        .map(|_| next(&mut client).1)
        .inspect(|message| assert!(huge.starts_with(message)))
        .map(|message| message.len() >> 20)
        .collect();
    sizes.sort();
    assert_eq!(sizes, [3, 3, 3, 10, 64]);
}

#[test]
fn many_messages_at_the_limit_do_not_deadlock() {
    let (mut server, mut client) = pair(Config::default());
    (0..30).for_each(|i| post(&mut client, Unordered, &vec![i; (1 << 20) - usize::from(i)]));
    sleep(ms(200));
    assert_eq!((0..30).map(|_| u32::from(next(&mut server).1[0])).sum::<u32>(), 435);
}

#[test]
fn a_message_over_the_limit_ends_both_sides() {
    for channel in [Ordered, Unordered] {
        let (mut server, mut client) = pair(Config::default());
        post(&mut client, channel, &vec![0; (1 << 20) + 1]);
        let (messages, reason) = rest(&mut server);
        assert_eq!((messages.len(), reason.kind()), (0, DisconnectKind::LimitExceeded));
        assert!(reason.text().contains("1048576"), "{reason}");
        assert_eq!(rest(&mut client).1, reason);
    }
}

#[test]
fn a_stall_longer_than_the_timeout_drops_nobody_and_keeps_arrival_times() {
    let (mut server, mut client) = pair(Config::default().timeout(ms(1000)));
    let sent = now();
    post(&mut client, Ordered, b"early");
    sleep(ms(2500));
    let (arrival, message) = next(&mut server);
    assert_eq!(message, b"early");
    assert!(arrival.at < sent + ms(1000), "{arrival:?} after {sent:?}");
    post(&mut server, Ordered, b"late");
    assert!(next(&mut client).0.at > sent + ms(2000));
}

#[test]
fn a_peer_that_does_not_read_pushes_back_and_keeps_only_new_datagrams() {
    let (mut server, mut client) = pair(Config::default().max_queued_bytes(20_000));
    for i in 0..100 {
        post(&mut server, Datagram, &[i; 1000]);
        post(&mut server, Ordered, &[i; 100_000]);
        sleep(ms(2));
    }
    sleep(ms(500));
    server.poll(now());
    assert!(server.queued() > 7_000_000);
    let (mut ordered, mut datagrams) = (Vec::new(), Vec::new());
    while ordered.len() < 100 {
        let (arrival, message) = next(&mut client);
        if arrival.channel == Ordered { &mut ordered } else { &mut datagrams }.push(message[0]);
    }
    assert!(ordered.into_iter().eq(0..100));
    assert!(datagrams.len() <= 20 && datagrams.last() == Some(&99), "{datagrams:?}");
    wait(|| {
        server.poll(now());
        (server.queued() == 0).then_some(())
    });
}

#[test]
fn room_follows_a_thin_link_and_leaves_reliable_data_a_share() {
    play_on_a_thin_link(ms(0));
}

#[test]
fn state_stays_fresh_behind_a_deep_router_queue() {
    play_on_a_thin_link(ms(10_000));
}

fn play_on_a_thin_link(bloat: std::time::Duration) {
    let (relay, mut server, mut client) = relayed_pair(Config::default());
    relay.faults.lock().bloat = bloat;
    relay.faults.lock().rate = Some(100_000);
    let (mut message, mut ages, mut reliable, mut tick) = (Vec::new(), Vec::new(), false, 0);
    wait(|| {
        server.poll(now());
        // The state of a busy game, at three times what the link carries.
        for _ in 0..(server.room(ms(33)) / 1000).min(10) {
            server.send(Datagram, &(now().as_millis() as u64).to_le_bytes().repeat(125));
        }
        tick += 1;
        if tick == 30 {
            server.send(Ordered, &[0; 60_000]);
        }
        server.flush(now());
        client.poll(now());
        while let Some(arrival) = client.recv(&mut message) {
            let sent = ms(u64::from_le_bytes(*message.first_chunk().unwrap()));
            match arrival.channel {
                Datagram => ages.push(arrival.at.saturating_sub(sent)),
                _ => reliable = true,
            }
        }
        sleep(ms(32));
        (reliable && tick >= 90).then_some(())
    });
    ages.sort();
    println!("{tick} ticks, {} datagrams, median age {:?}", ages.len(), ages[ages.len() / 2]);
    assert!(ages.len() > 50 && ages[ages.len() * 9 / 10] < ms(700), "{ages:?}");
}

#[test]
fn a_client_whose_address_changes_keeps_its_connection() {
    let (relay, mut server, mut client) = relayed_pair(Config::default());
    let before = server.peer_addr();
    relay.faults.lock().rebind = true;
    post(&mut client, Ordered, b"moved");
    assert_eq!(next(&mut server).1, b"moved");
    post(&mut server, Ordered, b"seen");
    assert_eq!(next(&mut client).1, b"seen");
    server.poll(now());
    assert_ne!(server.peer_addr(), before);
}

/// With a full window quinn's own probes come at doubling intervals, and one would be too late.
#[test]
fn an_outage_of_most_of_the_timeout_is_outlasted() {
    let (relay, mut server, mut client) = relayed_pair(Config::default().timeout(ms(5000)));
    relay.faults.lock().loss = 1.0;
    post(&mut server, Ordered, &[1; 200_000]);
    post(&mut client, Ordered, &[2; 200_000]);
    sleep(ms(3500));
    relay.faults.lock().loss = 0.0;
    assert_eq!(next(&mut client).1, [1; 200_000]);
    assert_eq!(next(&mut server).1, [2; 200_000]);
}

#[test]
fn a_crowd_of_clients_is_served() {
    let (mut listener, trust) = listen("127.0.0.1:0", Config::default());
    let mut clients: Vec<_> =
        (0..100).map(|_| dial(listener.local_addr(), &trust, Config::default())).collect();
    (0..).zip(&mut clients).for_each(|(i, client)| post(client, Ordered, &[i]));
    let mut servers: Vec<_> = (0..100).map(|_| wait(|| listener.accept())).collect();
    for server in &mut servers {
        let message = next(server).1;
        post(server, Unordered, &message);
    }
    (0..).zip(&mut clients).for_each(|(i, client)| assert_eq!(next(client).1, [i]));
}
