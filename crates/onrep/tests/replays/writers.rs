//! A writer that is slow, fails or panics never disturbs the game.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::{Recording, Replay, ReplayError, Sink};
use onrep::testing::Harness;

use crate::game::{Kind, Screen, TICK, Tape, Unit, protocol};

/// Runs `before` ahead of each write, with the count of bytes so far.
struct Disk<F> {
    tape: Tape,
    written: usize,
    before: F,
}

impl<F: FnMut(usize) -> io::Result<()>> Write for Disk<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.before)(self.written)?;
        self.written += bytes.len();
        self.tape.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn disk(before: impl FnMut(usize) -> io::Result<()> + Send + 'static) -> (Sink, Tape) {
    let tape = Tape::default();
    (Sink::writer(Disk { tape: tape.clone(), written: 0, before }), tape)
}

/// A disk that blocks until the sender is dropped.
fn blocked_disk() -> (Sink, Tape, mpsc::Sender<()>) {
    let (hold, held) = mpsc::channel();
    let (sink, tape) = disk(move |_| {
        _ = held.recv();
        Ok(())
    });
    (sink, tape, hold)
}

#[test]
fn the_game_goes_on_while_its_writer_blocks() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let unit = net.world().spawn(Unit::default()).unwrap();
        let (sink, tape, hold) = blocked_disk();
        let recording = kind.record_to(&mut net, player, sink);
        for health in 1..=200 {
            net.world()[unit].health = health;
            net.step();
            recording.mark("tick");
        }
        let (checked, written) = (recording.check(), tape.bytes());
        drop(hold);
        assert!(checked.is_ok() && written.is_empty());
        recording.finish().unwrap();

        let mut screen = Screen::new(&protocol(), &tape.bytes());
        screen.play_to_end();
        assert_eq!(screen.world()[unit].health, 200);
    }
}

#[test]
fn a_writer_that_is_256_mib_behind_ends_the_recording() {
    const LOAD: usize = 512 << 10;
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let unit = server.world_mut().spawn(Unit { health: 0, load: vec![0; LOAD] }).unwrap();
    let (sink, tape, hold) = blocked_disk();
    let recording = server.record(sink);
    let mut ticks = 0;
    while recording.check().is_ok() && ticks < 1000 {
        server.world_mut()[unit].load[0] = ticks as u8;
        server.send(TICK * ticks);
        ticks += 1;
    }
    drop(hold);
    assert!((500..530).contains(&ticks), "it ended after {ticks} ticks");
    assert!(matches!(recording.finish(), Err(ReplayError::TooSlow)));

    let mut screen = Screen::started(&protocol(), &tape.bytes());
    assert!(!screen.playback.replay().is_complete());
    screen.seek(TICK * 490);
    assert_eq!(screen.world()[unit].load[0], 490_u32 as u8);
}

/// The writer has a thread of its own, so this waits for it in real time.
fn run_until_failure(net: &mut Harness, unit: Ref<Unit>, recording: &Recording) -> ReplayError {
    for _ in 0..60_000 {
        net.world()[unit].health += 1;
        net.step();
        if let Err(error) = recording.check() {
            return error;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("the recording has not failed");
}

#[test]
fn a_writer_that_fails_or_panics_ends_only_its_recording() {
    for kind in [Kind::Everything, Kind::Client] {
        for cause in ["the disk is full", "panicked"] {
            let (mut net, player) = kind.game(&protocol());
            let unit = net.world().spawn(Unit::default()).unwrap();
            let (sink, tape) = disk(move |written| match cause {
                _ if written < 1000 => Ok(()),
                "panicked" => panic!("a writer's own bug"),
                _ => Err(io::Error::other(cause)),
            });
            let recording = kind.record_to(&mut net, player, sink);
            let other = kind.record(&mut net, player);
            let error = run_until_failure(&mut net, unit, &recording).to_string();
            assert!(error.contains(cause), "{error}");
            net.run_for(20 * TICK);
            recording.mark("too late");
            assert_eq!(recording.finish().unwrap_err().to_string(), error);
            assert_eq!(net.client_world(player)[unit], net.server_world()[unit]);
            assert!(Replay::from_bytes(other.finish()).unwrap().is_complete());

            let mut screen = Screen::new(&protocol(), &tape.bytes());
            assert!(!screen.playback.replay().is_complete());
            screen.play_to_end();
            assert!(screen.world()[unit].health > 0);
        }
    }
}

#[test]
fn a_file_that_cannot_be_made_or_opened_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("no folder/match.onrep");
    for error in [Sink::file(&path).unwrap_err(), Replay::open(&path).unwrap_err()] {
        assert!(error.to_string().contains("match.onrep"), "{error}");
    }
}

#[test]
fn a_crash_loses_at_most_a_fifth_of_a_second() {
    for kind in [Kind::Everything, Kind::Client] {
        let (mut net, player) = kind.game(&protocol());
        let tape = Tape::default();
        let _recording = kind.record_to(&mut net, player, Sink::writer(tape.clone()));
        for tick in 1..40 {
            net.step();
            let due = (TICK * tick).saturating_sub(Duration::from_millis(200));
            let is_written =
                || Replay::from_bytes(tape.bytes()).is_ok_and(|it| it.duration() >= due);
            let mut waits = (0..10_000).map(|_| std::thread::sleep(Duration::from_millis(1)));
            while !is_written() {
                assert!(waits.next().is_some(), "{due:?} is not written by tick {tick}");
            }
        }
    }
}
