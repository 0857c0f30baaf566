//! State is not queued for a page: not in TCP's buffers, and not while its game is not running.

use std::time::Duration;

use onrep_quic::Transport::{WebSocket, WebTransport};
use onrep_quic::simulation::Conditions;

use super::{BOTH, Pair};
use crate::rig::{Load, Rig, TICK, bottleneck, ms, secs};

/// The greatest age of the page's newest state, over a span of time.
fn staleness(rig: &mut Rig, time: Duration) -> Duration {
    let ticks = 0..time.div_duration_f64(TICK) as u32;
    let ages = ticks.map(|_| {
        rig.tick();
        rig.network.now() - rig.flows[0].newest
    });
    ages.max().unwrap()
}

#[test]
fn a_stalled_socket_holds_little_and_is_soon_fresh_again() {
    let pair = Pair::new(1, Conditions::round_trip(ms(60)), WebSocket);
    let (mut rig, tab) = pair.into_flow(Load::State(100_000));
    rig.run(secs(5));
    rig.path().change(|link| link.outage = true);
    rig.run(secs(5));
    // Five seconds of state would be 500 kB.
    let backlog = rig.network.tab(tab).socket_backlog();
    assert!(backlog < 25_000, "{backlog}");
    rig.path().change(|link| link.outage = false);
    // TCP itself takes a second to send again.
    rig.run(ms(1500));
    assert!(staleness(&mut rig, secs(5)) < ms(250));
}

#[test]
fn a_thin_link_with_a_deep_queue_is_filled_and_not_queued_on() {
    for transport in BOTH {
        for rate in [20_000, 50_000, 200_000] {
            let pair = Pair::new(1, bottleneck(80, rate, 5000), transport);
            let (mut rig, _) = pair.into_flow(Load::State(700_000));
            rig.run(secs(10));
            let measure = rig.run(secs(30));
            let oldest = staleness(&mut rig, secs(20));
            assert!(measure.rates[0] > f64::from(rate) * 0.7e-3, "{transport} {rate}: {measure:?}");
            assert!(oldest < ms(450), "{transport} {rate}: {oldest:?} {measure:?}");
        }
    }
}

#[test]
fn a_socket_whose_link_thins_sheds_its_queue() {
    for rate in [20_000, 50_000, 100_000, 300_000] {
        let pair = Pair::new(1, bottleneck(80, 1_000_000, 5000), WebSocket);
        let (mut rig, _) = pair.into_flow(Load::State(700_000));
        rig.run(secs(10));
        rig.path().change(|link| link.rate = Some(rate));
        rig.run(secs(15));
        let oldest = staleness(&mut rig, secs(10));
        assert!(oldest < ms(450), "{rate}: {oldest:?}");
    }
}

#[test]
fn random_loss_costs_a_socket_little_more_than_it_costs_tcp() {
    // TCP carries about 50 kB/s here.
    let conditions = Conditions { loss: 0.02, ..Conditions::round_trip(ms(200)) };
    for (load, least) in [(Load::State(20_000), 15.0), (Load::Download, 35.0)] {
        let (mut rig, _) = Pair::new(1, conditions, WebSocket).into_flow(load);
        let measure = rig.run(secs(60));
        assert!(measure.rates[0] > least, "{load:?}: {measure:?}");
    }
}

#[test]
fn a_socket_keeps_its_rate_on_any_path_and_when_the_path_grows_longer() {
    let pair = Pair::new(1, Conditions::round_trip(ms(2)), WebSocket);
    let (mut rig, _) = pair.into_flow(Load::State(500_000));
    for round_trip in [2, 40, 280, 600, 20] {
        rig.path().change(|link| link.delay = ms(round_trip / 2));
        rig.run(secs(10) + 10 * ms(round_trip));
        let measure = rig.run(secs(5));
        assert!(measure.rates[0] > 480.0, "{round_trip} ms: {measure:?}");
    }
}

#[test]
fn state_stays_fresh_beside_a_download() {
    for transport in BOTH {
        let pair = Pair::new(1, bottleneck(80, 250_000, 2000), transport);
        let (mut rig, _) = pair.into_flow(Load::State(20_000));
        for _ in 0..500 {
            rig.flows[0].server.send(onrep_core::link::Channel::Unordered, &[0; 16_000]);
        }
        rig.run(secs(5));
        assert!(staleness(&mut rig, secs(10)) < ms(300), "{transport}");
        let measure = rig.run(secs(10));
        assert!(measure.rates[0] > 200.0, "{transport}: {measure:?}");
    }
}

#[test]
fn a_session_outlives_an_outage_and_is_fresh_at_once() {
    let pair = Pair::new(1, Conditions::round_trip(ms(100)), WebTransport);
    let (mut rig, _) = pair.into_flow(Load::State(20_000));
    rig.run(secs(3));
    rig.path().change(|link| link.outage = true);
    rig.run(secs(9));
    rig.path().change(|link| link.outage = false);
    rig.run(ms(300));
    assert!(staleness(&mut rig, secs(2)) < ms(150));
}

#[test]
fn a_hidden_tab_is_sent_no_state_and_gets_fresh_state_on_its_return() {
    for transport in BOTH {
        let pair = Pair::new(1, Conditions::round_trip(ms(60)), transport);
        let (mut rig, _) = pair.into_flow(Load::State(100_000));
        rig.run(secs(5));
        rig.flows[0].is_client_stalled = true;
        rig.run(secs(3));
        let before = rig.path().down.offered;
        rig.run(secs(57));
        let sent = rig.path().down.offered - before;
        assert!(sent < 20_000, "{transport}: {sent}");

        rig.flows[0].is_client_stalled = false;
        rig.run(ms(300));
        assert_eq!(rig.flows[0].ends(), [None, None]);
        assert!(staleness(&mut rig, secs(2)) < ms(150), "{transport}");
    }
}
