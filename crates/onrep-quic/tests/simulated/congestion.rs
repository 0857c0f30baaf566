//! How fast a connection sends, alone and beside others.

use onrep_core::link::Channel::{Ordered, Unordered};
use onrep_quic::simulation::{Conditions, Controller};

use crate::rig::*;

#[test]
fn random_loss_does_not_cap_the_rate() {
    for (round_trip, loss, jitter, reordering) in
        [(100, 0.01, 0, 0.0), (100, 0.04, 0, 0.0), (250, 0.01, 30, 0.0), (100, 0.01, 0, 1.0)]
    {
        let path = Conditions::round_trip(ms(round_trip));
        let path = Conditions { loss, jitter: ms(jitter), reordering, ..path };
        let mut rig = Rig::with_flow(1, path, Load::State(700_000));
        rig.run(secs(3));
        let measure = rig.run(secs(4));
        assert!(measure.rates[0] >= 600.0, "{path:?}: {measure:?}");
    }
}

#[test]
fn a_ticks_state_fits_under_heavy_random_loss() {
    for loss in [0.1, 0.2, 0.35] {
        let path = Conditions { loss, ..Conditions::round_trip(ms(100)) };
        let measure = Rig::with_flow(1, path, Load::State(60_000)).run(secs(20));
        assert!(measure.rates[0] >= 0.85 * 60.0 * (1.0 - loss), "{loss}: {measure:?}");
    }
}

#[test]
fn a_thin_link_is_filled_and_grows_no_queue() {
    for load in [Load::Download, Load::State(300_000)] {
        for (round_trip, rate, loss) in [(100, 30, 0.0), (20, 100, 0.01), (280, 100, 0.0)] {
            let path = Conditions { loss, ..bottleneck(round_trip, rate * 1000, 5000) };
            let mut rig = Rig::with_flow(1, path, load);
            rig.run(secs(5));
            let measure = rig.run(secs(20));
            let is_filled = measure.rates[0] >= 0.75 * f64::from(rate);
            assert!(is_filled && measure.queue < ms(120), "{load:?} on {path:?}: {measure:?}");
        }
    }
}

#[test]
fn the_first_window_on_a_very_thin_link_leaves_no_lasting_queue() {
    for load in [Load::Download, Load::State(100_000)] {
        let mut rig = Rig::with_flow(1, bottleneck(100, 10_000, 10_000), load);
        rig.run(secs(10));
        let measure = rig.run(secs(60));
        // Two packets take 290 ms of this link.
        assert!(measure.rates[0] >= 8.0 && measure.queue < ms(450), "{load:?}: {measure:?}");
    }
}

#[test]
fn transfers_both_ways_do_not_hold_back_each_others_acknowledgements() {
    let path = Conditions { loss: 0.05, ..bottleneck(200, 40_000, 100) };
    let mut rig = Rig::with_flow(1, path, Load::Download);
    rig.flows[0].client.send(Unordered, &[0; 1_000_000]);
    rig.flows[0].client.flush(rig.network.now());
    let measure = rig.run(secs(25));
    let uploaded = 1_000_000 - rig.flows[0].client.queued();
    assert!(measure.rates[0] >= 20.0 && uploaded >= 500_000, "{measure:?}, {uploaded} up");
}

#[test]
fn a_thin_link_with_hardly_any_queue_is_not_flooded() {
    let mut rig = Rig::with_flow(1, bottleneck(100, 50_000, 30), Load::State(300_000));
    rig.run(secs(5));
    let measure = rig.run(secs(30));
    assert!(measure.rates[0] >= 30.0 && measure.overflow < 0.25, "{measure:?}");
}

#[test]
fn the_rate_follows_a_link_that_narrows_and_widens() {
    let mut rig = Rig::with_flow(1, bottleneck(100, 500_000, 5000), Load::Download);
    rig.run(secs(3));
    rig.path().change(|link| link.rate = Some(50_000));
    rig.run(secs(5));
    let narrow = rig.run(secs(5));
    assert!(narrow.queue < ms(120), "{narrow:?}");
    rig.path().change(|link| link.rate = Some(500_000));
    rig.run(secs(3));
    let wide = rig.run(secs(2));
    assert!(wide.rates[0] >= 400.0, "{wide:?}");
}

#[test]
fn the_rate_comes_back_after_the_round_trip_rises() {
    for (before, after, loss) in [(20, 280, 0.0), (100, 130, 0.01), (50, 500, 0.01)] {
        let path = Conditions { loss, ..Conditions::round_trip(ms(before)) };
        let mut rig = Rig::with_flow(1, path, Load::State(400_000));
        rig.run(secs(2));
        rig.path().change(|link| link.delay = ms(after) / 2);
        rig.run(secs(8));
        let measure = rig.run(secs(2));
        assert!(measure.rates[0] >= 380.0, "{before} to {after} ms: {measure:?}");
    }
}

/// The smaller share of a bottleneck, when the second download starts late.
fn smaller_share(first: Controller, second: Controller, queue: u64) -> f64 {
    let mut rig = Rig::new(1, bottleneck(100, 200_000, queue));
    rig.add_flow(first, Load::Download);
    rig.run(secs(3));
    rig.add_flow(second, Load::Download);
    rig.run(secs(7));
    let rates = rig.run(secs(25)).rates;
    assert!(rates[0] + rates[1] >= 160.0, "{rates:?}");
    rates[0].min(rates[1]) / (rates[0] + rates[1])
}

#[test]
fn two_connections_share_a_bottleneck() {
    for queue in [50, 1000] {
        let share = smaller_share(Controller::Onrep, Controller::Onrep, queue);
        assert!(share >= 0.35, "a queue of {queue} ms: {share}");
    }
}

#[test]
fn a_connection_and_a_cubic_flow_share_a_bottleneck() {
    for queue in [50, 500] {
        for pair in [[Controller::Onrep, Controller::Cubic], [Controller::Cubic, Controller::Onrep]]
        {
            let share = smaller_share(pair[0], pair[1], queue);
            assert!(share >= 0.15, "{pair:?} and a queue of {queue} ms: {share}");
        }
    }
}

#[test]
fn ordered_messages_go_ahead_of_a_download_and_of_state() {
    for load in [Load::Download, Load::State(1_000_000)] {
        let mut rig = Rig::with_flow(1, bottleneck(100, 100_000, 5000), load);
        rig.run(secs(3));
        for count in 1..=20 {
            let sent = rig.network.now();
            rig.flows[0].server.send(Ordered, b"call");
            rig.wait(|rig| (rig.flows[0].ordered == count).then_some(()));
            let latency = rig.network.now() - sent;
            assert!(latency < ms(400), "{load:?}: {latency:?}");
        }
    }
}

#[test]
fn a_flood_of_ordered_messages_leaves_the_others_a_share() {
    let mut rig = Rig::with_flow(1, bottleneck(100, 200_000, 100), Load::Idle);
    for _ in 0..1000 {
        rig.flows[0].server.send(Ordered, &[0; 1000]);
        rig.flows[0].server.send(Unordered, &[0; 1000]);
    }
    rig.run(secs(4));
    let ordered = rig.flows[0].ordered;
    let unordered = rig.flows[0].received / 1000 - ordered;
    assert!(ordered.min(unordered) > 200, "{ordered} ordered, {unordered} unordered");
}

#[test]
fn state_gets_past_a_window_that_is_full_of_lost_data() {
    for seed in 0..4 {
        let mut rig = Rig::with_flow(seed, Conditions::round_trip(ms(100)), Load::Download);
        rig.run(secs(2));
        // Most of a large window is lost, and has to go again through a far smaller one.
        rig.path().change(|link| *link = Conditions { mtu: 1280, ..bottleneck(280, 40_000, 50) });
        rig.flows[0].load = Load::State(3000);
        rig.run(ms(1500));
        for _ in 0..150 {
            rig.tick();
            let age = rig.network.now() - rig.flows[0].newest;
            assert!(age < ms(900), "seed {seed}: the newest state is {age:?} old");
        }
    }
}
