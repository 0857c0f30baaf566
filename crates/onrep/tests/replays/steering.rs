//! Pausing, speed, seeks, markers and the game's time.

use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::Playback;

use crate::chunks;
use crate::game::{Kind, SECOND, Screen, TICK, Unit, all, names, noise, protocol};

/// One unit whose health is the tick, for 100 ticks. Every 30th has a marker.
fn count(kind: Kind) -> (Screen, Ref<Unit>) {
    let (mut net, player) = kind.game(&protocol());
    let unit = net.world().spawn(Unit::default()).unwrap();
    let take = kind.record(&mut net, player);
    for tick in 0..100 {
        if tick % 30 == 0 {
            take.recording.mark(&format!("tick {tick}"));
        }
        net.world()[unit].health += 1;
        net.step();
    }
    take.recording.mark("end");
    (Screen::new(&protocol(), &take.finish()), unit)
}

fn markers(events: Vec<ClientEvent>) -> Vec<String> {
    let name = |event| if let ClientEvent::Marker(name) = event { Some(name) } else { None };
    events.into_iter().filter_map(name).collect()
}

#[test]
fn position_follows_the_speed_and_stands_in_a_pause() {
    let (mut screen, unit) = count(Kind::Everything);
    screen.frame(SECOND);
    assert_eq!(screen.playback.position(), Duration::ZERO);
    let mut tick = 0;
    for (speed, is_paused, ticks) in
        [(1.0, false, 8), (0.25, false, 2), (4.0, true, 0), (4.0, false, 32), (0.0, false, 0)]
    {
        screen.playback.set_speed(speed);
        screen.playback.set_paused(is_paused);
        screen.frame(8 * TICK);
        tick += ticks;
        assert_eq!((screen.playback.speed(), screen.playback.is_paused()), (speed, is_paused));
        assert_eq!((screen.playback.position(), screen.world()[unit].health), (TICK * tick, tick));
    }
}

#[test]
fn no_speed_or_clock_can_break_it() {
    let (mut screen, unit) = count(Kind::Everything);
    for speed in [f32::NAN, -1.0, f32::INFINITY] {
        screen.playback.set_speed(speed);
        assert!((0.0..=1000.0).contains(&screen.playback.speed()));
    }
    for now in [SECOND, Duration::ZERO, Duration::MAX] {
        screen.playback.receive(now);
        while screen.playback.next_event().is_some() {}
    }
    assert!(screen.playback.is_finished());
    assert_eq!(screen.world()[unit].health, 100);
}

#[test]
fn it_is_finished_from_the_last_tick_until_a_seek_back() {
    let (mut screen, unit) = count(Kind::Everything);
    assert!(!screen.playback.is_finished());
    screen.frame(TICK);
    screen.frame(99 * TICK);
    assert!(!screen.playback.is_finished());
    screen.playback.receive(1000 * SECOND + 101 * TICK);
    assert!(!screen.playback.is_finished(), "the last tick has yet to be taken");
    screen.frame(TICK);
    assert!(screen.playback.is_finished());
    assert!(screen.frame(1000 * SECOND).is_empty());
    assert_eq!((screen.playback.position(), screen.world()[unit].health), (100 * TICK, 100));

    screen.seek(50 * TICK);
    assert!(!screen.playback.is_finished());
    screen.seek(Duration::MAX);
    assert!(screen.playback.is_finished());
    assert_eq!((screen.playback.position(), screen.world()[unit].health), (100 * TICK, 100));
}

#[test]
fn a_seek_looks_like_a_new_session_and_keeps_local_actors() {
    let (mut screen, unit) = count(Kind::View);
    screen.frame(TICK);
    let local = screen.playback.world_mut().spawn(Unit::with(7)).unwrap();
    let almost = TICK - Duration::from_micros(1);
    for (position, tick) in [(70 * TICK, 70), (10 * TICK + almost, 10), (almost, 0)] {
        let events = screen.seek(position);
        assert_eq!(names(&events), ["Despawned", "Connected", "Spawned", "Synced"]);
        assert!(matches!(events[1], ClientEvent::Connected { start: Start::Fresh, .. }));
        assert_eq!(screen.playback.position(), position);
        assert_eq!((screen.world()[unit].health, screen.world()[local].health), (tick, 7));
    }
}

#[test]
fn a_seek_may_come_between_any_two_events() {
    let (mut screen, unit) = count(Kind::Everything);
    for taken in 0..5 {
        screen.playback.seek(80 * TICK).unwrap();
        for _ in 0..taken {
            screen.playback.next_event();
        }
        screen.playback.seek(20 * TICK).unwrap();
        assert_eq!(names(&screen.frame(SECOND)).last().unwrap(), "Synced");
        assert_eq!(all(screen.world()), [(unit, Unit::with(20))].into());
    }
}

#[test]
fn a_marker_comes_with_the_state_of_its_tick_however_long_the_frame() {
    for kind in Kind::ALL {
        let (mut screen, unit) = count(kind);
        let listed = screen.playback.replay().markers().iter().map(|it| (it.at, &*it.name));
        let expected =
            [(0, "tick 0"), (30, "tick 30"), (60, "tick 60"), (90, "tick 90"), (100, "end")];
        assert!(listed.eq(expected.map(|(tick, name)| (TICK * tick, name))));

        let mut passed = Vec::new();
        for now in [SECOND, 60 * SECOND] {
            screen.playback.receive(now);
            while let Some(event) = screen.playback.next_event() {
                if let ClientEvent::Marker(name) = event {
                    passed.push((screen.world()[unit].health, name));
                }
            }
        }
        assert_eq!(passed, expected.map(|(tick, name)| (tick, name.to_owned())));
    }
}

#[test]
fn a_seek_passes_no_marker_but_one_at_its_own_time() {
    let (mut screen, _) = count(Kind::Everything);
    assert_eq!(markers(screen.seek(60 * TICK)), ["tick 60"]);
    assert!(markers(screen.seek(31 * TICK)).is_empty());
    assert_eq!(markers(screen.play_to_end()), ["tick 60", "tick 90", "end"]);
}

#[test]
fn a_long_name_of_a_marker_is_cut_between_letters() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let take = Kind::Everything.record(&mut net, player);
    take.recording.mark(&"€".repeat(100));
    take.recording.mark("");
    let events = Screen::new(&protocol(), &take.finish()).play_to_end();
    assert_eq!(markers(events), ["€".repeat(85), String::new()]);
}

#[test]
fn game_time_and_its_scale_are_as_they_were() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        net.run_for(3 * SECOND);
        let take = kind.record(&mut net, player);
        let mut clocks = Vec::new();
        for scale in [1.0, 0.25, 0.0, 3.0, 1.0] {
            net.world().set_time_scale(scale).unwrap();
            for _ in 0..20 {
                net.step();
                clocks.push((net.world().time(), scale));
            }
        }
        // A client only estimates the server's time.
        let slack = if kind.is_on_server() { Duration::from_micros(10) } else { 4 * TICK };
        let check = |screen: &Screen, (time, scale): (Duration, f32)| {
            let played = screen.world().time();
            assert!(played.abs_diff(time) <= slack, "{played:?} for {time:?}");
            assert_eq!(screen.world().time_scale(), scale, "at {time:?}");
        };
        let mut screen = Screen::started(&protocol(), &take.finish());
        for clock in &clocks {
            let before = screen.world().time();
            screen.frame(TICK);
            check(&screen, *clock);
            assert!(screen.world().time() >= before);
        }
        screen.frame(SECOND);
        check(&screen, clocks[99]);
        for tick in [90, 70, 50, 30, 10, 55] {
            screen.seek(TICK * tick);
            check(&screen, clocks[tick as usize - 1]);
        }
        screen.seek(10 * TICK);
        screen.frame(80 * TICK);
        check(&screen, clocks[89]);
    }
}

#[test]
fn a_seek_reads_a_keyframe_of_several_chunks() {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let take = crate::game::Take::of(|sink| server.record(sink));
    let mut states = Vec::new();
    for tick in 0..8 {
        let world = server.world_mut();
        for unit in all::<Unit>(world).into_keys() {
            world.despawn(unit).unwrap();
        }
        for seed in 0..10 {
            world.spawn(Unit { health: tick, load: noise(seed, 250_000) }).unwrap();
        }
        server.send(TICK * tick);
        take.recording.mark("tick");
        states.push(all::<Unit>(server.world()));
    }
    let bytes = take.finish();
    let parts = chunks::read(&bytes).into_iter().filter(|it| it.kind == chunks::KEYFRAME_PART);
    let parts: Vec<_> = parts.collect();
    assert!(parts.len() >= 2);

    let mut screen = Screen::started(&protocol(), &bytes);
    for tick in [7, 2, 5] {
        screen.seek(TICK * tick);
        assert!(all(screen.world()) == states[tick as usize], "tick {tick}");
    }
    // A cut inside a keyframe loses only that.
    let mut screen = Screen::started(&protocol(), &bytes[..parts[1].payload.end]);
    screen.seek(Duration::MAX);
    let tick = parts[1].start as usize / TICK.as_micros() as usize;
    assert!(all(screen.world()) == states[tick]);
}

#[test]
fn a_playback_and_a_recording_can_move_between_threads() {
    fn assert_shared<T: Send + Sync>() {}
    assert_shared::<(Playback, onrep::replay::Recording, onrep::replay::ReplayError)>();
}
