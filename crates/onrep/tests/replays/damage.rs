//! Files that are cut off or damaged.

use std::time::Duration;

use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::replay::{Playback, Replay, ReplayError, Sink};

use crate::chunks::{self, Chunk};
use crate::game::{Kind, SECOND, Screen, TICK, Unit, bytes_of, names, noise, protocol};

fn state_at(tick: u32) -> Unit {
    Unit { health: tick, load: noise(tick.into(), 150) }
}

/// A short replay with markers, and with two chunks of entries after a keyframe.
fn replay() -> (Vec<u8>, Ref<Unit>) {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let unit = net.world().spawn(state_at(0)).unwrap();
    let ring = Kind::Everything.record_to(&mut net, player, Sink::ring(3600 * SECOND));
    for tick in 1.. {
        net.world()[unit] = state_at(tick);
        net.step();
        if tick % 4 == 0 {
            ring.mark("lap");
            let bytes = bytes_of(ring.clip().unwrap());
            let after =
                chunks::read(&bytes).into_iter().skip_while(|it| it.kind != chunks::KEYFRAME);
            if after.filter(|it| it.kind == chunks::ENTRIES).count() >= 2 {
                return (bytes, unit);
            }
        }
    }
    unreachable!()
}

fn first(bytes: &[u8], kind: u8) -> Chunk {
    chunks::read(bytes).into_iter().find(|chunk| chunk.kind == kind).unwrap()
}

fn open(protocol: &Protocol, bytes: &[u8]) -> Result<Screen, ReplayError> {
    Playback::new(protocol, Replay::from_bytes(bytes)?, ClientConfig::default()).map(Screen::of)
}

/// Checks a file that is `whole` up to `cut`.
#[track_caller]
fn assert_plays_to_cut(
    protocol: &Protocol,
    (whole, unit): &(Vec<u8>, Ref<Unit>),
    file: &[u8],
    cut: usize,
) {
    let mut kept = chunks::read(whole);
    kept.retain(|chunk| chunk.payload.end <= cut);
    let mut screen = match open(protocol, file) {
        Err(ReplayError::NotAReplay) if kept.is_empty() => return,
        opened => opened.unwrap_or_else(|error| panic!("cut at {cut}: {error}")),
    };
    assert_eq!(screen.playback.replay().is_complete(), cut == whole.len(), "cut at {cut}");
    screen.frame(TICK);
    screen.frame(3600 * SECOND);
    assert!(screen.playback.is_finished(), "cut at {cut}");
    let Some(last) = kept.iter().rfind(|chunk| chunk.kind == chunks::ENTRIES) else {
        return assert!(screen.world().is_empty(), "cut at {cut}");
    };
    assert_eq!(screen.playback.position(), Duration::from_micros(last.end), "cut at {cut}");
    let tick = (last.end / TICK.as_micros() as u64) as u32;
    assert_eq!(screen.world()[*unit], state_at(tick), "cut at {cut}");
}

#[test]
fn a_file_cut_at_any_byte_plays_up_to_the_cut() {
    let (protocol, whole) = (protocol(), replay());
    for cut in 0..=whole.0.len() {
        assert_plays_to_cut(&protocol, &whole, &whole.0[..cut], cut);
    }
}

#[test]
fn a_file_that_is_zeros_from_any_byte_plays_up_to_there() {
    let (protocol, whole) = (protocol(), replay());
    // Zeroing a byte that is zero loses nothing.
    for cut in (0..whole.0.len()).filter(|cut| whole.0[*cut] != 0) {
        let mut file = whole.0.clone();
        file[cut..].fill(0);
        assert_plays_to_cut(&protocol, &whole, &file, cut);
    }
}

/// The first error of opening a file, of playing it through, and of a seek to its end.
fn first_error(protocol: &Protocol, bytes: &[u8]) -> Result<(), String> {
    let mut screen = open(protocol, bytes).map_err(|error| error.to_string())?;
    for elapsed in [TICK, 3600 * SECOND] {
        if let Some(ClientEvent::Disconnected(reason)) = screen.try_frame(elapsed).pop() {
            assert_eq!(reason.kind(), DisconnectKind::Malformed);
            return Err(reason.text().into());
        }
    }
    screen.playback.seek(Duration::MAX).map_err(|error| error.to_string())
}

#[test]
fn every_flipped_byte_is_an_error_that_says_where() {
    let (protocol, (whole, _)) = (protocol(), replay());
    let chunks = chunks::read(&whole);
    for at in 0..whole.len() {
        let mut file = whole.clone();
        file[at] ^= 1 << (at % 8);
        let expected = match at {
            ..8 => "this is not a replay".into(),
            8..12 => "use a newer onrep".into(),
            _ => {
                let chunk = chunks.iter().find(|chunk| at < chunk.payload.end).unwrap();
                format!("damaged at byte {}:", chunk.payload.start - chunks::HEADER_BYTES)
            }
        };
        // The format 1 has become 0, which no release writes.
        let expected = if at == 8 { "this is not a replay" } else { &expected };
        let error = first_error(&protocol, &file).expect_err(&format!("byte {at}"));
        assert!(error.contains(expected), "byte {at}: {error}");
    }
}

#[test]
fn a_seek_past_damage_goes_on() {
    let (mut bytes, unit) = replay();
    let keyframe = first(&bytes, chunks::KEYFRAME);
    let mut before = chunks::read(&bytes).into_iter().filter(|it| it.end <= keyframe.start);
    let damaged = before.rfind(|chunk| chunk.kind == chunks::ENTRIES && chunk.end < keyframe.start);
    let damaged = damaged.unwrap();
    bytes[damaged.payload.start] ^= 1;

    let mut screen = Screen::started(&protocol(), &bytes);
    assert_eq!(names(&screen.try_frame(3600 * SECOND)).last().unwrap(), "Disconnected");
    assert!(screen.try_frame(SECOND).is_empty());
    let error = screen.playback.seek(Duration::from_micros(damaged.end)).unwrap_err();
    assert!(matches!(error, ReplayError::Damaged { .. }));
    assert_eq!(names(&screen.try_frame(TICK)), ["Disconnected"]);

    screen.seek(Duration::from_micros(keyframe.start));
    let tick = screen.world()[unit].health;
    assert_eq!(TICK * tick, screen.playback.position());
    screen.frame(TICK);
    assert_eq!(screen.world()[unit], state_at(tick + 1));
}

#[test]
fn a_playback_that_damage_has_stopped_is_finished_once_it_has_said_why() {
    let (mut bytes, _) = replay();
    let damaged = chunks::read(&bytes).into_iter().rfind(|it| it.kind == chunks::ENTRIES).unwrap();
    bytes[damaged.payload.start] ^= 1;
    for elapsed in [TICK, 3600 * SECOND] {
        let mut screen = Screen::started(&protocol(), &bytes);
        while !names(&screen.try_frame(elapsed)).contains(&"Disconnected".into()) {
            assert!(!screen.playback.is_finished());
        }
        assert!(screen.playback.is_finished());
    }
}

#[test]
fn a_file_that_shrinks_while_it_plays_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.onrep");
    let (mut net, player) = Kind::Everything.game(&protocol());
    let recording = Kind::Everything.record_to(&mut net, player, Sink::file(&path).unwrap());
    for seed in 0..40 {
        net.world().spawn(Unit { health: 0, load: noise(seed, 2000) }).unwrap();
        net.step();
    }
    recording.finish().unwrap();
    let mut playback = Playback::new(&protocol(), Replay::open(&path).unwrap(), <_>::default());
    std::fs::write(&path, []).unwrap();
    let error = playback.as_mut().unwrap().seek(SECOND).unwrap_err();
    assert!(error.to_string().contains("match.onrep"), "{error}");
}
