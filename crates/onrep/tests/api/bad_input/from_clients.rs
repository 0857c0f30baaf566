//! What a faulty client can send. It alone is dropped, with the name of the limit that it broke.

use std::time::Duration;

use onrep::link::Channel::{Datagram, Ordered, Unordered};
use onrep::link::{Conditions, Connection, Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, Limits, RejectReason};

use super::scene::*;
use super::tap::{Bits, Tap};

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, name: &str) {
    assert!(matches!(result, Err(Error::OverLimit { limit, .. }) if limit == name));
}

#[test]
fn empty_and_cut_messages_drop_only_their_sender() {
    let whole = Scene::new().call(UPLOAD).count(2).number(1 << 40).number(5).bytes();
    for len in 0..whole.len() {
        for channel in [Datagram, Ordered, Unordered] {
            let mut scene = Scene::new();
            scene.up.forge(channel, &whole[..len]);
            scene.assert_dropped(DisconnectKind::Malformed, "");
            assert_eq!(scene.calls_run(), 0);
        }
    }
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &whole);
    scene.run(2);
    assert_eq!((scene.calls_run(), scene.end), (1, None));
}

#[test]
fn a_count_of_billions_is_refused_before_memory_is_set_aside() {
    let unbounded = Limits::default().collection_len(usize::MAX);
    for count in [1 << 29, 1 << 32, (1 << 40) - 1] {
        for (limits, name) in
            [(Limits::default(), "collection_len"), (unbounded.clone(), "call_bytes")]
        {
            let mut scene = Scene::limited(limits);
            scene.up.forge(Ordered, &scene.call(UPLOAD).count(count).bytes());
            scene.assert_over(name);
        }
    }
}

#[test]
fn collection_len_and_call_bytes_allow_exactly_what_they_say() {
    let by_len = (Limits::default().collection_len(10), "Limits::collection_len");
    for (limits, name) in [by_len, (Limits::default().call_bytes(80), "Limits::call_bytes")] {
        let mut scene = Scene::limited(limits);
        scene.suspect.world_mut().call(scene.pawn).upload(vec![0; 10]).unwrap();
        assert_refused(scene.suspect.world_mut().call(scene.pawn).upload(vec![0; 11]), name);
        scene.run(2);
        let forged = (0..11).fold(scene.call(UPLOAD).count(11), |out, _| out.number(0));
        scene.up.forge(Ordered, &forged.bytes());
        scene.assert_over(name);
        assert_eq!(scene.calls_run(), 1);
    }
}

#[test]
fn depth_is_checked_on_both_sides_and_its_highest_fits_the_stack() {
    let chain = |links| (0..links).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))));
    for (asked, depth) in [(3, 3), (usize::MAX, 256)] {
        let mut scene = Scene::limited(Limits::default().depth(asked));
        let world = scene.suspect.world_mut();
        // The last link's empty box is a level too.
        world.call(scene.pawn).nest(chain(depth - 1)).unwrap();
        assert_refused(world.call(scene.pawn).nest(chain(depth + 1)), "Limits::depth");
        scene.run(2);
        scene.up.forge(
            Ordered,
            &[scene.call(NEST).bits(u64::MAX, 58).bytes(), vec![0xff; 100_000]].concat(),
        );
        scene.assert_over("Limits::depth");
        assert_eq!(scene.calls_run(), 1);
    }
}

#[test]
fn a_message_over_the_size_limit_is_refused() {
    let mut scene = Scene::limited(Limits::default().call_bytes(1000));
    scene.up.forge(Ordered, &vec![15; 2 * 1000 + (64 << 10) + 1]);
    scene.assert_over("message size");
}

#[test]
fn streams_are_limited_on_both_sides() {
    let mut scene = Scene::limited(Limits::default().streams(2));
    let _open = ["a", "b"].map(|name| scene.suspect.open_stream(name).unwrap());
    assert_refused(scene.suspect.open_stream("c"), "Limits::streams");
    scene.run(2);
    assert_eq!(scene.end, None);
    scene.up.forge(Ordered, &Bits::kind(29).bits(0, 3).number(7).number(0).text("c").bytes());
    scene.assert_over("Limits::streams");
}

#[test]
fn stream_data_without_credit_is_refused() {
    let mut scene = Scene::new();
    let _open = scene.suspect.open_stream("a").unwrap();
    scene.run(3);
    let data = Bits::kind(29).bits(1, 3).number(0).number(512 << 10).bytes();
    scene.up.forge(Unordered, &[data, vec![1]].concat());
    scene.assert_dropped(DisconnectKind::Malformed, "window");
}

fn aim(scene: &mut Scene, calls: usize) {
    (0..calls).for_each(|_| scene.suspect.world_mut().call(scene.pawn).aim(0.0).unwrap());
}

#[test]
fn max_calls_per_second_allows_its_average_and_a_burst_but_no_more() {
    let mut scene = Scene::configured(ServerConfig::default().max_calls_per_second(31));
    aim(&mut scene, 300);
    for _ in 0..600 {
        aim(&mut scene, 1);
        scene.run(1);
    }
    scene.run(1);
    assert_eq!((scene.calls_run(), scene.end.take()), (900, None));
    aim(&mut scene, 60);
    scene.assert_over("ServerConfig::max_calls_per_second");
}

#[test]
fn calls_that_a_stalled_server_held_back_do_not_count_as_a_flood() {
    let mut scene = Scene::configured(ServerConfig::default().max_calls_per_second(31));
    scene.net.set_tick(Duration::from_secs(20));
    aim(&mut scene, 300);
    scene.frame();
    scene.run(1);
    scene.net.set_tick(Duration::from_secs(1) / 30);
    aim(&mut scene, 300);
    scene.run(2);
    assert_eq!((scene.calls_run(), scene.end), (600, None));
}

#[test]
fn the_host_of_a_listen_server_has_no_rate_limit() {
    let config = ServerConfig::default().max_calls_per_second(1).max_decoded_bytes_per_second(1);
    let mut net = Harness::with_config(&protocol(Limits::default()), config);
    let host = net.add_host();
    let pawn = net.world().spawn_with(Pawn::default(), Spawn::new().owner(host)).unwrap();
    net.run_until_synced();
    (0..100).for_each(|_| net.world_of(host).call(pawn).aim(0.0).unwrap());
    net.run_until_synced();
    assert_eq!(net.world()[pawn].calls, 100);
}

#[test]
fn short_calls_that_decode_to_a_great_deal_meet_max_decoded_bytes_per_second() {
    let mut scene =
        Scene::configured(ServerConfig::default().max_decoded_bytes_per_second(1 << 20));
    let call = scene.call(MARK).count(60_000).bytes();
    assert!(call.len() < 8);
    (0..1000).for_each(|_| scene.up.forge(Ordered, &call));
    scene.assert_over("ServerConfig::max_decoded_bytes_per_second");
    assert_eq!(scene.calls_run(), (10_usize << 20).div_ceil(33 * 60_000));
}

#[test]
fn a_non_finite_argument_is_rejected_on_both_sides() {
    for yaw in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut scene = Scene::new();
        let made = scene.suspect.world_mut().call(scene.pawn).aim(yaw);
        assert_eq!(made, Err(Error::NonFinite("Pawn::aim".into())));
        scene.up.forge(Ordered, &scene.call(AIM).bits(yaw.to_bits().into(), 32).bytes());
        scene.run(2);
        let events = scene.net.take_server_events();
        assert!(
            matches!(&events[..], [ServerEvent::Rejected(it)] if it.reason == RejectReason::NonFinite)
        );
        assert_eq!((scene.calls_run(), scene.end), (0, None));
    }
}

#[test]
fn any_bits_of_a_rotation_give_a_unit_quaternion() {
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &scene.call(TURN).bits(0, 2).bits(0x80_7f_80, 24).bytes());
    scene.run(1);
    let length: f32 = scene.net.world()[scene.pawn].facing.iter().map(|part| part * part).sum();
    assert!((length - 1.0).abs() < 1e-5, "{length}");
}

#[test]
fn a_client_cannot_use_anothers_actor_or_the_servers_calls() {
    let mut scene = Scene::new();
    scene.net.world().set_owner(scene.pawn, scene.healthy).unwrap();
    scene.up.forge(Ordered, &scene.call(AIM).bits(0, 32).bytes());
    scene.run(1);
    let events = scene.net.take_server_events();
    assert!(
        matches!(&events[..], [ServerEvent::Rejected(it)] if it.reason == RejectReason::NotOwner)
    );
    scene.up.forge(Ordered, &scene.call(SHOW).count(0).bytes());
    scene.assert_dropped(DisconnectKind::Malformed, "does not take");
    assert_eq!(scene.calls_run(), 0);
}

#[test]
fn acknowledging_what_was_never_sent_is_refused() {
    let packets = Bits::kind(7).number(1 << 40).gamma(2).gamma(5);
    for (channel, forged) in [(Datagram, packets), (Ordered, Bits::kind(23).number(1))] {
        let mut scene = Scene::new();
        scene.up.forge(channel, &forged.bytes());
        scene.assert_dropped(DisconnectKind::Malformed, "not sent");
    }
}

#[test]
fn a_flood_of_pings_gets_few_answers() {
    let mut scene = Scene::new();
    scene.down.lock().sent.clear();
    (0..1000).for_each(|_| scene.up.forge(Datagram, &[9, 0]));
    scene.net.step();
    assert_eq!(scene.down.lock().sent.iter().filter(|sent| sent.1[0] == 11).count(), 4);
}

#[test]
fn text_from_a_peer_is_escaped_when_shown() {
    let mut scene = Scene::new();
    scene.suspect.disconnect("bye\nERROR \u{1b}[2J");
    scene.net.step();
    let events = scene.net.take_server_events();
    let [ServerEvent::Left { reason, .. }] = &events[..] else { panic!("{events:?}") };
    assert_eq!(reason.to_string(), r"quit: bye\nERROR \u{1b}[2J");
}

fn knock(net: &mut Harness) -> (Tap, Tap) {
    let (up, down) = Tap::pair();
    net.server().add_connection(down.clone());
    (up, down)
}

fn reason(mut end: Tap) -> Option<Disconnect> {
    end.poll(Duration::ZERO);
    // A connection counts as closed only once all that came before has been read.
    while end.recv(&mut Vec::new()).is_some() {}
    end.closed()
}

#[track_caller]
fn assert_closed(end: Tap, kind: DisconnectKind, naming: &str) {
    let reason = reason(end).expect("still open");
    assert!(reason.kind() == kind && reason.text().contains(naming), "{reason}");
}

#[test]
fn nothing_of_the_world_is_sent_or_run_before_a_login_is_accepted() {
    let mut scene = Scene::new();
    let (up, down) = knock(&mut scene.net);
    let config = ClientConfig::default().token("never answered");
    let _waiting = Client::new(&protocol(Limits::default()), up.clone(), config);
    scene.run(30);
    assert_eq!(reason(up.clone()), None);
    up.forge(Ordered, &scene.call(AIM).bits(0, 32).bytes());
    scene.run(1);
    assert_closed(up, DisconnectKind::Malformed, "not expected");
    assert_eq!(scene.calls_run(), 0);
    // The one byte says that the login was read, and nothing else.
    let lengths: Vec<_> = down.lock().sent.iter().map(|(_, message)| message.len()).collect();
    assert_eq!(lengths, [1]);
}

#[test]
fn hello_timeout_and_login_timeout_end_connections_that_wait() {
    let second = Duration::from_secs(1);
    let config = ServerConfig::default().hello_timeout(second).login_timeout(3 * second);
    let protocol = protocol(Limits::default());
    let mut net = Harness::with_config(&protocol, config);
    let (silent, unanswered) = (knock(&mut net).0, knock(&mut net).0);
    let _waiting = Client::new(&protocol, unanswered.clone(), ClientConfig::default());
    net.run_for(2 * second);
    assert_closed(silent, DisconnectKind::TimedOut, "hello_timeout");
    assert_eq!(reason(unanswered.clone()), None);
    net.run_for(2 * second);
    assert_closed(unanswered, DisconnectKind::TimedOut, "login_timeout");
}

#[test]
fn a_hello_of_another_version_or_of_great_size_is_refused() {
    let protocol = protocol(Limits::default());
    let mut net = Harness::new(&protocol);
    let [older, newer, long, longest] = [(); 4].map(|()| knock(&mut net).0);
    older.forge(Ordered, &Bits::kind(1).number(1).bytes());
    newer.forge(Ordered, &Bits::kind(1).number(3).bytes());
    let join = |end: &Tap, bytes| {
        Client::new(&protocol, end.clone(), ClientConfig::default().token("x".repeat(bytes)))
    };
    let _clients = [join(&long, 70_000), join(&longest, 60_000)];
    net.step();
    assert_closed(older, DisconnectKind::Mismatch, "wire version 2 and the client 1");
    assert_closed(newer, DisconnectKind::Mismatch, "wire version 2 and the client 3");
    assert_closed(long, DisconnectKind::LimitExceeded, "message size");
    assert_eq!(reason(longest), None);
}

#[test]
fn max_pending_logins_and_max_clients_refuse_only_the_newcomer() {
    let config = ServerConfig::default().max_pending_logins(2).max_clients(2);
    let mut scene = Scene::configured(config);
    let [first, second, third] = [(); 3].map(|()| knock(&mut scene.net).0);
    assert_closed(third, DisconnectKind::LimitExceeded, "busy with other logins; try again");
    let config = ClientConfig::default().token("5");
    let _late = Client::new(&protocol(Limits::default()), first.clone(), config);
    scene.run(2);
    assert_closed(first, DisconnectKind::LimitExceeded, "the server is full; try again later");
    assert_eq!((reason(second), scene.net.server().clients().count()), (None, 2));
}

#[test]
fn a_client_may_stand_anywhere_that_a_float_can_say() {
    #[derive(Actor, Default)]
    #[actor(cull_distance = 10.0)]
    struct Body {
        #[rep(position)]
        at: [f64; 3],
    }
    let mut net = Harness::new(&Protocol::builder("far").actor::<Body>().build().unwrap());
    let client = net.add_client(Conditions::default());
    let own = net.world().spawn_with(Body::default(), Spawn::new().owner(client)).unwrap();
    let other = net.world().spawn(Body::default()).unwrap();
    for far in [f64::MAX, f64::MIN, 1e19, f64::INFINITY, f64::NAN, 0.0] {
        net.world()[own].at = [far; 3];
        net.run_until_synced();
        assert_eq!(net.world_of(client).contains(other), far == 0.0, "at {far}");
    }
}
