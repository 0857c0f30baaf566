//! A recording goes on across a resume, a new session and a loaded save, and a playback beside a live client.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::replay::{Playback, Sink};
use onrep::save::Load;
use onrep::testing::Harness;

use crate::game::{Kind, SECOND, Screen, TICK, Take, Unit, all, names, protocol};

const KINDS: [Kind; 3] = [Kind::Everything, Kind::View, Kind::Client];

fn line() -> Conditions {
    Conditions::default().delay(TICK).timeout(SECOND)
}

fn game(grace: Duration) -> (Harness, ClientId, [Ref<Unit>; 2]) {
    let mut net = Harness::with_config(&protocol(), ServerConfig::default().resume_grace(grace));
    net.set_tick(TICK);
    let player = net.add_client(line());
    let units = [1, 2].map(|health| net.world().spawn(Unit::with(health)).unwrap());
    net.run_until_synced();
    (net, player, units)
}

fn starts(events: &[ClientEvent]) -> Vec<Start> {
    let start = |event: &_| match event {
        ClientEvent::Connected { start, .. } => Some(*start),
        _ => None,
    };
    events.iter().filter_map(start).collect()
}

#[test]
fn a_recording_goes_on_across_an_outage() {
    for (grace, start) in [(60 * SECOND, Start::Resumed), (Duration::ZERO, Start::Fresh)] {
        for kind in KINDS {
            let (mut net, player, [kept, lost]) = game(grace);
            let take = kind.record(&mut net, player);
            let before = all::<Unit>(net.world());
            net.run_for(SECOND);
            net.link(player).cut();
            net.run_for(3 * SECOND);
            net.world()[kept].load = vec![1, 2, 3];
            net.world().despawn(lost).unwrap();
            net.world().spawn(Unit::with(3)).unwrap();
            net.take_events(player);
            net.reconnect(player, line());
            net.run_until_synced();
            assert_eq!(starts(&net.take_events(player)), [start]);
            net.world()[kept].load.push(4);
            net.run_for(SECOND);

            let what = format!("{kind:?}, {start:?}");
            let mut screen = Screen::started(&protocol(), &take.finish());
            screen.play_to_end();
            assert_eq!(all::<Unit>(screen.world()), all(net.world()), "{what}");
            let time = screen.world().time();
            assert!(time.abs_diff(net.world().time()) < 4 * TICK, "{what}: {time:?}");
            screen.seek(SECOND / 2);
            assert_eq!(all(screen.world()), before, "{what}");
            screen.seek(Duration::MAX);
            assert_eq!(all::<Unit>(screen.world()), all(net.world()), "{what}");
        }
    }
}

#[test]
fn a_recording_goes_on_across_a_loaded_save() {
    for kind in KINDS {
        let (mut net, player, [kept, lost]) = game(60 * SECOND);
        let save = net.server().snapshot().to_json().unwrap();
        let take = kind.record(&mut net, player);
        net.world()[kept].health = 50;
        net.world().despawn(lost).unwrap();
        net.world().spawn(Unit::with(3)).unwrap();
        net.run_for(5 * SECOND);
        let before = all::<Unit>(net.world());
        net.server().load_json(save, Load::new()).unwrap();
        net.run_for(4 * TICK);
        net.reconnect(player, line());
        net.run_until_synced();
        net.world()[lost].health = 60;
        net.run_for(SECOND);

        let mut screen = Screen::started(&protocol(), &take.finish());
        assert!(screen.playback.replay().duration() > 6 * SECOND, "{kind:?}");
        assert_eq!(starts(&screen.play_to_end()), [Start::NewWorld], "{kind:?}");
        assert_eq!(all::<Unit>(screen.world()), all(net.world()), "{kind:?}");
        let time = screen.world().time();
        assert!(time.abs_diff(net.world().time()) < 4 * TICK, "{kind:?}: {time:?}");
        screen.seek(4 * SECOND);
        assert_eq!(all(screen.world()), before, "{kind:?}");
        if kind.is_on_server() {
            screen.seek(5 * SECOND);
            assert_eq!(all(screen.world()), before, "{kind:?}: the last tick before the load");
        }
        screen.seek(Duration::MAX);
        assert_eq!(all::<Unit>(screen.world()), all(net.world()), "{kind:?}");
    }
}

#[test]
fn a_recording_may_start_before_its_player_has_joined() {
    for kind in [Kind::View, Kind::Client] {
        let mut net = Harness::new(&protocol());
        net.world().spawn(Unit::with(1)).unwrap();
        net.run_for(SECOND);
        let player = net.add_client(line());
        let take = Take::of(|sink| match kind {
            Kind::View => net.server().record_view(player, sink),
            _ => net.client(player).record(sink),
        });
        take.recording.mark("waiting");
        net.run_for(SECOND);

        let mut screen = Screen::new(&protocol(), &take.finish());
        assert_eq!(screen.playback.replay().viewer(), Some(player));
        let mut events = names(&screen.play_to_end());
        events.sort();
        assert_eq!(events, ["Connected", "Marker", "Spawned", "Synced"], "{kind:?}");
        assert_eq!(all::<Unit>(screen.world()), all(net.world()));
    }
}

#[test]
fn a_view_is_empty_once_its_player_has_gone_and_does_not_follow_the_next() {
    let (mut net, player, _) = game(Duration::ZERO);
    let take = Kind::View.record(&mut net, player);
    net.server().kick(player, "goodbye").unwrap();
    net.add_client(line());
    net.run_for(SECOND);
    let mut screen = Screen::started(&protocol(), &take.finish());
    assert_eq!(names(&screen.play_to_end()), ["Despawned", "Despawned"]);
}

#[test]
fn a_live_client_goes_on_beside_a_kill_cam() {
    let (mut net, player, [unit, _]) = game(Duration::ZERO);
    let ring = net.client(player).record(Sink::ring(SECOND));
    let tick = |net: &mut Harness| {
        net.world()[unit].health += 1;
        net.step();
        net.client_world(player)[unit].health
    };
    let death = (0..200).map(|_| tick(&mut net)).last().unwrap();

    let kill_cam = Playback::new(&protocol(), ring.clip().unwrap(), <_>::default());
    let mut screen = Screen::of(kill_cam.unwrap());
    screen.playback.set_speed(0.5);
    for frame in 0..=80 {
        screen.frame(TICK);
        assert_eq!(screen.world()[unit].health, death - 40 + frame / 2);
        assert_eq!(tick(&mut net), death + frame + 1);
    }
    assert!(screen.playback.is_finished());
}
