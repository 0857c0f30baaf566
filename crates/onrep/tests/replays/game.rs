//! A small game, and the loops that record and watch it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::Level;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::replay::{Playback, Recording, Replay, Sink};
use onrep::testing::Harness;

pub const TICK: Duration = Duration::from_millis(25);
pub const SECOND: Duration = Duration::from_secs(1);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Unit {
    #[rep]
    pub health: u32,
    #[rep]
    pub load: Vec<u8>,
}

impl Unit {
    pub fn with(health: u32) -> Self {
        Self { health, load: Vec::new() }
    }
}

pub fn protocol() -> Protocol {
    Protocol::builder("replays").actor::<Unit>().build().unwrap()
}

pub fn all<T: Actor + Clone>(world: &World) -> BTreeMap<Ref<T>, T> {
    world.iter::<T>().map(|(actor, state)| (actor, state.clone())).collect()
}

/// Bytes that differ from those of any other seed nearly everywhere.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn names(events: &[ClientEvent]) -> Vec<String> {
    let name = |text: String| text.split(['(', ' ']).next().unwrap().to_owned();
    events.iter().map(|event| name(format!("{event:?}"))).collect()
}

pub fn bytes_of(mut replay: Replay) -> Vec<u8> {
    let mut bytes = Vec::new();
    replay.write_to(&mut bytes).unwrap();
    bytes
}

/// A writer whose bytes the test can read.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Who records what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Everything,
    View,
    Client,
    HostsView,
    Host,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Everything, Self::View, Self::Client, Self::HostsView, Self::Host];

    pub fn is_on_server(self) -> bool {
        !matches!(self, Self::Client | Self::Host)
    }

    /// A game with one synced player, whose link has no delay.
    pub fn game(self, protocol: &Protocol) -> (Harness, ClientId) {
        // A failing test shows this.
        println!("{self:?}");
        let mut net = Harness::new(protocol);
        net.set_tick(TICK);
        let player = match self {
            Self::HostsView | Self::Host => net.add_host(),
            _ => net.add_client(Conditions::default()),
        };
        net.run_until_synced();
        (net, player)
    }

    /// Runs one tick, whose state is the replay's first. The nth step after it is at `TICK * n`.
    pub fn record_to(self, net: &mut Harness, player: ClientId, sink: Sink) -> Recording {
        let recording = match self {
            Self::Everything => net.server().record(sink),
            Self::View | Self::HostsView => net.server().record_view(player, sink),
            Self::Client | Self::Host => {
                net.step();
                return net.client(player).record(sink);
            }
        };
        net.step();
        recording
    }

    pub fn record(self, net: &mut Harness, player: ClientId) -> Take {
        Take::of(|sink| self.record_to(net, player, sink))
    }
}

/// A recording to memory.
pub struct Take {
    pub recording: Recording,
    tape: Tape,
}

impl Take {
    pub fn of(record: impl FnOnce(Sink) -> Recording) -> Self {
        let tape = Tape::default();
        Self { recording: record(Sink::writer(tape.clone())), tape }
    }

    pub fn finish(self) -> Vec<u8> {
        self.recording.finish().unwrap();
        self.tape.bytes()
    }
}

/// A game's loop around a playback.
pub struct Screen {
    pub playback: Playback,
    pub place: fn(&mut World, Level),
    now: Duration,
}

impl Screen {
    pub fn of(playback: Playback) -> Self {
        Self { playback, place: World::load_level, now: 1000 * SECOND }
    }

    /// It has yet to run a frame.
    pub fn new(protocol: &Protocol, bytes: &[u8]) -> Self {
        let replay = Replay::from_bytes(bytes).unwrap();
        Self::of(Playback::new(protocol, replay, ClientConfig::default()).unwrap())
    }

    /// It shows the first state.
    pub fn started(protocol: &Protocol, bytes: &[u8]) -> Self {
        let mut screen = Self::new(protocol, bytes);
        screen.frame(Duration::ZERO);
        screen
    }

    pub fn world(&self) -> &World {
        self.playback.world()
    }

    /// As `frame`, for a replay that may be damaged.
    pub fn try_frame(&mut self, elapsed: Duration) -> Vec<ClientEvent> {
        self.now += elapsed;
        self.playback.receive(self.now);
        let events = std::iter::from_fn(|| self.playback.next_event()).collect();
        for level in self.world().unplaced_levels() {
            (self.place)(self.playback.world_mut(), level);
        }
        events
    }

    #[track_caller]
    pub fn frame(&mut self, elapsed: Duration) -> Vec<ClientEvent> {
        let events = self.try_frame(elapsed);
        assert!(!events.iter().any(|it| matches!(it, ClientEvent::Disconnected(_))), "{events:?}");
        events
    }

    #[track_caller]
    pub fn seek(&mut self, position: Duration) -> Vec<ClientEvent> {
        self.playback.seek(position).unwrap();
        self.frame(Duration::ZERO)
    }

    #[track_caller]
    pub fn play_to_end(&mut self) -> Vec<ClientEvent> {
        let give_up = self.now + self.playback.replay().duration() + 2 * SECOND;
        let mut events = self.frame(Duration::ZERO);
        while !self.playback.is_finished() {
            assert!(self.now < give_up, "it never finishes");
            events.extend(self.frame(TICK));
        }
        events
    }
}
