//! Replays of an action game. A playback passes the checks of a player's frames while it is steered at
//! random, and has to come to the world that was recorded.

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::testing::Harness;

use super::actors::{Head, Prop, Rocket, protocol};
use super::authority::{all, placed};
use super::player::Player;
use crate::replays::{Tape, Theatre};

const MAX_TAPES: usize = 3;
const STEERED_FRAMES: usize = 300;

/// Makes the recordings. It has random numbers of its own, so that it does not change a seed's game.
pub struct Crew {
    rng: Rng,
    is_working: bool,
    /// Each with its player, unless it is of everything.
    tapes: Vec<(Option<ClientId>, Tape<()>)>,
}

impl Crew {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x7a9e).fork();
        Self { is_working: rng.u8(..3) == 0, rng, tapes: Vec::new() }
    }

    /// Now and then starts a recording.
    pub fn tend(&mut self, net: &mut Harness, clients: &[ClientId]) {
        let rng = &mut self.rng;
        if !self.is_working || self.tapes.len() == MAX_TAPES || rng.u8(..25) > 0 {
            return;
        }
        let client = *rng.choice(clients).unwrap();
        self.tapes.push(match rng.u8(..3) {
            0 => (None, Tape::start(|sink| net.server().record(sink), rng)),
            1 => (Some(client), Tape::start(|sink| net.server().record_view(client, sink), rng)),
            _ => (Some(client), Tape::start(|sink| net.client(client).record(sink), rng)),
        });
    }

    /// Plays each recording, once the game has settled.
    pub fn check(mut self, net: &mut Harness) {
        for (client, mut tape) in self.tapes {
            // The harness cannot let a host back in after a load.
            if client.is_some_and(|client| !net.client(client).is_connected()) {
                continue;
            }
            trace!("a replay of {client:?} is played");
            tape.shoot(Some(()));
            let mut theatre = tape.play(&protocol(), true).unwrap();
            let mut audience = Player::new();
            for _ in 0..STEERED_FRAMES {
                steer(&mut theatre, &mut self.rng);
                let mut events = Vec::new();
                theatre.frame(Duration::from_millis(self.rng.u64(5..60)), |_, it| events.push(it));
                audience.check(theatre.playback.world(), events);
            }
            theatre.playback.set_paused(false);
            theatre.playback.set_speed(1.0);
            let mut events = Vec::new();
            theatre.run_out(|_, event| events.push(event));
            audience.check(theatre.playback.world(), events);
            let live = client.map_or(net.server_world(), |client| net.client_world(client));
            check_end(theatre.playback.world(), live);
        }
    }
}

fn steer(theatre: &mut Theatre<()>, rng: &mut Rng) {
    let playback = &mut theatre.playback;
    match rng.u8(..150) {
        // The last part of a replay is the quiet, in which little happens.
        0..3 => playback.seek(playback.replay().duration().mul_f32(rng.f32().powi(3))).unwrap(),
        3..6 => playback.set_speed(rng.choice([0.25, 1.0, 1.0, 4.0]).unwrap()),
        6 => playback.set_paused(true),
        7..40 => playback.set_paused(false),
        40 => playback.set_interpolation(rng.u8(..3) > 0),
        _ => {}
    }
}

fn check_end(played: &World, live: &World) {
    assert!(all::<Rocket>(played).is_empty(), "replay: it is left with a rocket");
    let [mut shown, mut due] = [played, live].map(placed);
    shown.sort_unstable();
    due.sort_unstable();
    assert_eq!(shown, due, "replay: it ends with other actors");
    for actor in shown {
        let [drawn, truth] = [played, live].map(|it| it.pose(actor).unwrap().position);
        // Each parent adds its rounding.
        let is_near = truth.iter().zip(drawn).all(|(truth, drawn)| (truth - drawn).abs() < 0.1);
        assert!(is_near, "replay: it has {actor:?} at {drawn:?}, not {truth:?}");
    }
    for (prop, it) in played.iter::<Prop>() {
        let state = |it: &Prop| (it.version, it.log.to_vec(), it.friend, it.place.parent());
        assert_eq!(state(it), state(&live[prop]), "replay: {prop:?}");
    }
    for (head, it) in played.iter::<Head>() {
        assert_eq!(it.words, live[head].words, "replay: {head:?}");
    }
}
