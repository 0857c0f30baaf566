//! The links that need no socket, through the transport trait.

use std::time::Duration;

use onrep_core::link::Channel::{Datagram, Ordered, Unordered};
use onrep_core::link::DisconnectKind::{Kicked, LimitExceeded, Quit, TimedOut, Transport};
use onrep_core::link::{
    Channel, Conditioned, Conditions, Connection, Disconnect, DisconnectKind, MAX_DATAGRAM, Side,
    memory, simulated,
};

type End = Box<dyn Connection>;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn take(end: &mut impl Connection, now: Duration) -> Vec<(Channel, Vec<u8>, Duration)> {
    end.poll(now);
    let mut message = vec![0xee];
    std::iter::from_fn(|| end.recv(&mut message).map(|a| (a.channel, message.clone(), a.at)))
        .collect()
}

fn kind(end: &impl Connection) -> Option<DisconnectKind> {
    end.closed().map(|reason| reason.kind())
}

fn perfect_links() -> Vec<(End, End)> {
    let wrap = |end| Box::new(Conditioned::new(end, Conditions::default()).0);
    let (a, b) = memory();
    let (c, d, _) = simulated(Conditions::default());
    let ((e, f), (g, h)) = (memory(), memory());
    vec![
        (Box::new(a), Box::new(b)),
        (Box::new(c), Box::new(d)),
        (wrap(e), Box::new(f)),
        (Box::new(g), wrap(h)),
    ]
}

#[test]
fn a_perfect_link_is_one_queue_that_opens_on_flush() {
    for (mut a, mut b) in perfect_links() {
        let sent: Vec<_> = (0..60)
            .map(|i| {
                let (channel, scale) = [(Unordered, 99), (Datagram, 1), (Ordered, 99)][i % 3];
                (channel, vec![i as u8; i * scale], ms(5))
            })
            .collect();
        sent.iter().for_each(|(channel, message, _)| a.send(*channel, message));
        a.send(Datagram, &[0; MAX_DATAGRAM + 1]);
        assert!(take(&mut b, ms(5)).is_empty());
        a.flush(ms(5));
        assert!(a.queued() > 0);
        assert_eq!(take(&mut b, ms(5)), sent);
        assert_eq!(a.queued(), 0);
    }
}

#[test]
fn unread_messages_are_kept_with_their_own_times() {
    for (mut a, mut b) in perfect_links() {
        for tick in 0..100 {
            a.send(Ordered, &[tick as u8]);
            a.flush(ms(tick));
            b.poll(ms(tick));
            if tick % 2 == 0 {
                assert_eq!(b.recv(&mut Vec::new()).unwrap().at, ms(tick / 2));
            }
        }
        let rest: Vec<_> = (50..100).map(|tick| (Ordered, vec![tick as u8], ms(tick))).collect();
        assert_eq!(take(&mut b, ms(200)), rest);
    }
}

#[test]
fn only_a_graceful_reason_waits_for_messages() {
    for (reason, delivered) in [(Quit, 1), (Kicked, 0)] {
        for (mut a, mut b) in perfect_links() {
            a.send(Ordered, b"last");
            a.close(Disconnect::new(reason, "bye"));
            assert_eq!(kind(&a), Some(reason));
            drop(a);
            b.poll(ms(0));
            assert_eq!(b.closed().is_none(), delivered == 1);
            assert_eq!(take(&mut b, ms(0)).len(), delivered);
            assert_eq!(b.closed(), Some(Disconnect::new(reason, "bye")));
        }
    }
}

#[test]
fn a_dropped_end_is_noticed() {
    for (a, mut b) in perfect_links() {
        drop(a);
        b.poll(ms(0));
        assert_eq!(kind(&b), Some(Transport));
    }
}

#[test]
fn an_oversized_message_ends_both_sides() {
    for (mut a, mut b) in perfect_links() {
        b.set_max_message(10);
        a.send(Ordered, &[0; 10]);
        a.send(Ordered, &[0; 11]);
        a.flush(ms(0));
        assert_eq!(take(&mut b, ms(0)).len(), 1);
        a.poll(ms(0));
        assert_eq!((kind(&a), kind(&b)), (Some(LimitExceeded), Some(LimitExceeded)));
    }
}

#[test]
fn datagrams_for_a_peer_that_does_not_read_are_bounded() {
    for (mut a, mut b) in perfect_links().into_iter().take(2) {
        (0..40_000).for_each(|_| a.send(Datagram, &[0; 1024]));
        a.flush(ms(0));
        assert_eq!(a.room(ms(33)), 0);
        assert_eq!(take(&mut b, ms(0)).len(), 32 * 1024);
        assert_eq!(a.room(ms(33)), 32 << 20);
    }
}

fn harsh_run(seed: u64, poll_every: u64) -> Vec<(Channel, Vec<u8>, Duration)> {
    let conditions = Conditions::default().delay(ms(50)).jitter(ms(20)).loss(0.3).seed(seed);
    let (mut a, mut b, _) = simulated(conditions.duplication(0.2).reordering(0.2));
    let mut got = Vec::new();
    for tick in 0..1000 {
        if tick < 250 {
            a.send(Ordered, &vec![tick as u8; 1 + tick as usize * 20]);
            a.send(Unordered, &[tick as u8]);
            a.send(Datagram, &[tick as u8]);
        }
        a.flush(ms(tick * 10));
        if tick % poll_every == 0 {
            got.extend(take(&mut b, ms(tick * 10)));
        }
    }
    a.poll(ms(10_000));
    assert_eq!((a.queued(), a.room(ms(10))), (0, 32 << 20), "seed {seed}");
    got
}

#[test]
fn each_channel_keeps_its_promise_on_a_harsh_link() {
    for seed in 0..10 {
        let got = harsh_run(seed, 1);
        let on = |channel| got.iter().filter(move |m| m.0 == channel).map(|m| m.1[0]);
        assert!(got.is_sorted_by_key(|m| m.2), "seed {seed}");
        assert!(on(Ordered).eq(0..250), "seed {seed}");
        let mut unordered: Vec<_> = on(Unordered).collect();
        assert!(!unordered.is_sorted(), "seed {seed}");
        unordered.sort();
        assert!(unordered.into_iter().eq(0..250), "seed {seed}");
        let mut datagrams: Vec<_> = on(Datagram).collect();
        let with_repeats = datagrams.len();
        datagrams.sort();
        datagrams.dedup();
        assert!((145..205).contains(&datagrams.len()), "seed {seed}");
        assert!(with_repeats > datagrams.len() + 10, "seed {seed}");
    }
}

#[test]
fn arrivals_depend_on_the_seed_and_not_on_polling() {
    assert!(harsh_run(1, 1) == harsh_run(1, 37));
    assert!(harsh_run(1, 1) != harsh_run(2, 1));
}

#[test]
fn jitter_is_even_around_the_delay() {
    let (mut a, mut b, _) = simulated(Conditions::default().delay(ms(50)).jitter(ms(20)));
    (0..2000).for_each(|_| a.send(Datagram, b""));
    a.flush(ms(0));
    let times: Vec<_> = take(&mut b, ms(70)).iter().map(|m| m.2).collect();
    assert_eq!(times.len(), 2000);
    assert!((ms(30)..ms(31)).contains(&times[0]));
    assert!((ms(49)..ms(51)).contains(&(times.iter().sum::<Duration>() / 2000)));
}

#[test]
fn a_thin_link_keeps_datagrams_fresh_and_reliable_data_moving() {
    for (rate, stalest) in [(5_000, ms(700)), (100_000, ms(70))] {
        let (mut a, mut b, _) = simulated(Conditions::default().bandwidth(rate));
        a.send(Ordered, &vec![0; rate as usize]);
        let (mut bytes, mut reliable) = (0, 0);
        for tick in 0..250 {
            a.poll(ms(tick * 40));
            while a.room(ms(40)) >= 1000 {
                a.send(Datagram, &[tick as u8; 1000]);
            }
            a.flush(ms(tick * 40));
            for (channel, message, at) in take(&mut b, ms(tick * 40)) {
                bytes += message.len() as u64;
                reliable += usize::from(channel == Ordered);
                assert!(channel == Ordered || at - ms(u64::from(message[0]) * 40) <= stalest);
            }
        }
        assert_eq!(reliable, 1);
        assert!((rate * 8..=rate * 10).contains(&bytes), "{bytes} bytes at {rate}");
    }
}

#[test]
fn a_short_blackout_holds_reliable_messages_and_loses_datagrams() {
    let (mut a, mut b, control) = simulated(Conditions::default());
    control.set(Conditions::default().loss(7.0));
    a.send(Ordered, b"kept");
    a.send(Datagram, b"lost");
    a.flush(ms(0));
    assert!(take(&mut b, ms(9000)).is_empty());
    control.set(Conditions::default().loss(f64::NAN).delay(ms(5)));
    assert_eq!(take(&mut b, ms(60_000)), [(Ordered, b"kept".to_vec(), ms(9005))]);
    a.poll(ms(60_000));
    assert_eq!((kind(&a), kind(&b)), (None, None));
}

#[test]
fn a_cut_link_is_silent_until_both_ends_time_out() {
    let (mut a, mut b, control) = simulated(Conditions::default().delay(ms(5)));
    a.send(Ordered, b"in flight");
    a.flush(ms(1000));
    control.cut();
    control.set(Conditions::default());
    assert!(take(&mut b, ms(11_000)).is_empty());
    assert_eq!(kind(&b), None);
    a.poll(ms(11_001));
    b.poll(ms(11_001));
    assert_eq!((kind(&a), kind(&b)), (Some(TimedOut), Some(TimedOut)));
}

#[test]
fn a_script_drops_chosen_datagrams() {
    let (mut a, mut b, control) = simulated(Conditions::default());
    for i in 0..4 {
        a.send(Datagram, &[i]);
        a.flush(ms(0));
        if i == 0 {
            control.drop_next_datagrams(Side::First, 2);
        }
    }
    assert!(take(&mut b, ms(0)).iter().map(|m| m.1[0]).eq([0, 3]));
}

#[test]
fn conditions_over_a_connection_act_both_ways_and_can_change() {
    let (a, mut b) = memory();
    let (mut a, control) = Conditioned::new(a, Conditions::default().delay(ms(50)));
    a.send(Ordered, b"out");
    a.flush(ms(0));
    b.send(Ordered, b"in");
    b.flush(ms(0));
    for (now, count) in [(0, 0), (49, 0), (50, 1)] {
        assert_eq!((take(&mut a, ms(now)).len(), take(&mut b, ms(now)).len()), (count, count));
    }
    control.set(Conditions::default().loss(1.0).timeout(ms(100)));
    a.poll(ms(151));
    b.poll(ms(151));
    assert_eq!((kind(&a), kind(&b)), (Some(TimedOut), Some(TimedOut)));
}

#[test]
fn a_graceful_close_delivers_what_the_conditions_still_hold() {
    let (a, mut b) = memory();
    let bad = Conditions::default().delay(ms(500)).loss(0.5).bandwidth(100);
    let (mut a, _) = Conditioned::new(a, bad);
    (0..20).for_each(|i| a.send(Ordered, &[i; 2000]));
    a.close(Disconnect::new(Quit, ""));
    drop(a);
    assert!(take(&mut b, ms(0)).iter().map(|m| m.1[0]).eq(0..20));
    assert_eq!(kind(&b), Some(Quit));
}

#[test]
fn dropping_a_conditioned_end_delivers_what_it_flushed() {
    let (a, mut b) = memory();
    let (mut a, _) = Conditioned::new(a, Conditions::default().delay(ms(500)));
    a.send(Ordered, b"flushed");
    a.flush(ms(0));
    drop(a);
    assert_eq!(take(&mut b, ms(0)), [(Ordered, b"flushed".to_vec(), ms(0))]);
    assert_eq!(kind(&b), Some(Transport));
}
