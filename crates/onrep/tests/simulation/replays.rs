//! Recording a game with a marker in each tick, and then going through the replay from marker to marker.
//!
//! A game keeps a *shot* with each marker: whatever it needs to check the playback there.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::replay::{Playback, Recording, Replay, Sink};

/// A replay is played through in strides of up to this many shots.
const MAX_STRIDE: usize = 4;
/// Then it makes this many more moves, of which about half are seeks.
const WANDERING_MOVES: usize = 12;
/// A call at the very start is dated this late, though the states of its tick are not.
const FIRST_CALL: Duration = Duration::from_micros(1);
/// Far longer than any state waits to be drawn.
const MAX_RUN_OUT: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
struct File(Arc<Mutex<Vec<u8>>>);

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Tape<S> {
    recording: Recording,
    /// `None` for a ring.
    file: Option<File>,
    shots: Vec<S>,
    /// Whether the last shot is of the last frame.
    has_end: bool,
}

impl<S> Tape<S> {
    pub fn start(record: impl FnOnce(Sink) -> Recording, rng: &mut Rng) -> Self {
        let file = rng.bool().then(File::default);
        let length = Duration::from_millis(rng.choice([300, 4000, 15_000, 1_000_000]).unwrap());
        let sink = file.clone().map_or(Sink::ring(length), Sink::writer);
        Self { recording: record(sink), file, shots: Vec::new(), has_end: false }
    }

    /// Follows each tick, or the events of each frame. `None` is for a client that has no session.
    pub fn shoot(&mut self, shot: Option<S>) {
        self.has_end = shot.is_some();
        if let Some(shot) = shot {
            self.recording.mark(&self.shots.len().to_string());
            self.shots.push(shot);
        }
    }

    /// Ends the recording. `None` if it has no shot to stop at.
    pub fn play(self, protocol: &Protocol, is_smooth: bool) -> Option<Theatre<S>> {
        let Self { recording, file, shots, has_end } = self;
        if shots.is_empty() {
            return None;
        }
        let replay = match &file {
            Some(file) => {
                recording.finish().unwrap();
                Replay::from_bytes(file.0.lock().unwrap().clone())
            }
            None => recording.clip(),
        };
        let replay = replay.unwrap();
        assert!(replay.is_complete());

        let markers = replay.markers().iter().map(|it| (it.at, it.name.parse().unwrap()));
        let markers: Vec<(Duration, usize)> = markers.collect();
        let first = if file.is_some() { 0 } else { shots.len() - markers.len() };
        assert!(markers.iter().map(|it| it.1).eq(first..shots.len()), "replay: {markers:?}");
        // The time stands still across a load or a new session, and a playback shows the last shot of a time.
        let last_of_time = markers.chunk_by(|one, other| other.0 - one.0 <= FIRST_CALL);
        let mut stops: Vec<_> = last_of_time.map(|same| same[same.len() - 1]).collect();
        stops.pop_if(|_| !has_end);
        if stops.is_empty() {
            return None;
        }

        let mut playback = Playback::new(protocol, replay, ClientConfig::default()).unwrap();
        playback.set_interpolation(is_smooth);
        let (now, is_whole) = (Duration::ZERO, file.is_some());
        Some(Theatre { playback, shots, stops, stop: None, moves: 0, is_whole, has_end, now })
    }
}

pub struct Theatre<S> {
    pub playback: Playback,
    pub shots: Vec<S>,
    /// The time and the number of each shot that a playback can show.
    stops: Vec<(Duration, usize)>,
    stop: Option<usize>,
    moves: usize,
    /// Whether it starts where the recording did.
    is_whole: bool,
    has_end: bool,
    now: Duration,
}

impl<S> Theatre<S> {
    pub fn shot_number(&self) -> usize {
        self.stops[self.stop.unwrap()].1
    }

    pub fn shot(&self) -> &S {
        &self.shots[self.shot_number()]
    }

    /// How many moves play it through, and then wander in it.
    pub fn plan_length(&self) -> usize {
        self.through_moves() + WANDERING_MOVES
    }

    fn through_moves(&self) -> usize {
        self.stops.len().div_ceil(self.stride()) + 1
    }

    fn stride(&self) -> usize {
        1 + self.shots.len() % MAX_STRIDE
    }

    /// Takes a frame's events, and gives the markers among them.
    pub fn frame(
        &mut self,
        elapsed: Duration,
        mut follow: impl FnMut(&mut World, ClientEvent),
    ) -> Vec<usize> {
        self.now += elapsed;
        self.playback.receive(self.now);
        let mut markers = Vec::new();
        while let Some(event) = self.playback.next_event() {
            trace!("  playback: {event:?}");
            match event {
                ClientEvent::Disconnected(reason) => panic!("replay: {reason}"),
                ClientEvent::Marker(name) => markers.push(name.parse().unwrap()),
                event => follow(self.playback.world_mut(), event),
            }
        }
        markers
    }

    /// Plays or seeks to another shot. It gives the shots whose calls have to have run on the way.
    pub fn go_on(
        &mut self,
        rng: &mut Rng,
        mut follow: impl FnMut(&mut World, ClientEvent),
    ) -> Range<usize> {
        self.moves += 1;
        let last = self.stops.len() - 1;
        let is_wandering = self.moves > self.through_moves();
        if (is_wandering && rng.bool()) || (self.stop.is_none() && !self.is_whole) {
            let stop = if is_wandering { rng.usize(..=last) } else { 0 };
            trace!("seeks to {:?}", self.stops[stop]);
            self.playback.seek(self.stops[stop].0).unwrap();
            self.stop = Some(stop);
            self.frame(Duration::from_millis(rng.u64(..50)), follow);
            return 0..0;
        }

        let first = self.stop.map_or(0, |_| self.shot_number() + 1);
        // The first frame takes the start, and a paused one has to do nothing.
        self.playback.set_paused(true);
        let mut markers = self.frame(Duration::from_millis(rng.u64(..50)), &mut follow);
        self.playback.set_paused(false);
        let stop = self.stop.map_or(0, |stop| last.min(stop + self.stride()));
        let (at, number) = self.stops[stop];
        trace!("plays to {:?}", self.stops[stop]);
        self.stop = Some(stop);
        markers.extend(self.frame(at - self.playback.position(), follow));
        assert_eq!(self.playback.position(), at);
        assert!(markers.iter().copied().eq(first..=number), "replay: passed {markers:?}");
        first..number + 1
    }

    /// Plays on until all is drawn. False if the last shot is not of the end.
    pub fn run_out(&mut self, mut follow: impl FnMut(&mut World, ClientEvent)) -> bool {
        let deadline = self.now + self.playback.replay().duration() + MAX_RUN_OUT;
        let mut frame = Duration::from_millis(16);
        while !self.playback.is_finished() {
            assert!(self.now < deadline, "replay: it never finishes");
            self.frame(frame, &mut follow);
            frame += frame / 8;
        }
        self.stop = Some(self.stops.len() - 1);
        self.has_end
    }
}
