//! How large a game is. Most are small, since a race needs two moves to meet on one actor.

use std::ops::RangeInclusive;

use fastrand::Rng;

/// One seed in this many is a crowd, which costs as much as about 200 small games.
const SEEDS_PER_CROWD: u64 = 1000;
/// The seeds below 200 that are crowds as well, so that the quick set has some.
const QUICK_CROWDS: [u64; 2] = [50, 150];

#[derive(Clone, Debug)]
pub struct Scale {
    /// The clients that the game names in its rules, whether or not they ever connect.
    pub clients: usize,
    /// How many of them connect.
    pub players: RangeInclusive<usize>,
    /// How many actors it starts with, besides the level's.
    pub first_actors: RangeInclusive<usize>,
    /// The most living actors.
    pub room: usize,
    /// The server's game makes fewer moves than this in a tick.
    pub pace: u8,
    /// Actors are placed on a square of this side. Cull distances are from 3 to 20.
    pub side: f32,
    /// Every actor changes a little in every tick, which keeps a budget full.
    pub is_restless: bool,
}

impl Scale {
    /// Enough clients and actors to share records, fill the grid and reuse many slots.
    const CROWD: Self = Self {
        clients: 30,
        players: 30..=30,
        first_actors: 300..=300,
        room: 330,
        pace: 100,
        side: 128.0,
        is_restless: false,
    };

    /// Enough changes for each client to fill a link on which pairs are booked for later ticks.
    const RESTLESS: Self = Self {
        clients: 4,
        players: 1..=4,
        first_actors: 140..=140,
        room: 160,
        pace: 5,
        side: 32.0,
        is_restless: true,
    };

    pub fn choose(seed: u64, rng: &mut Rng) -> Self {
        if seed % SEEDS_PER_CROWD == SEEDS_PER_CROWD - 1 || QUICK_CROWDS.contains(&seed) {
            return Self::CROWD;
        }
        // A few games are busy enough to wrap the server's history and fill several packets a tick.
        let (pace, room) = match rng.u8(..60) {
            0 => (40, 3),
            1 => (40, 40),
            2 => return Self::RESTLESS,
            _ => (5, 8),
        };
        let first_actors = 1..=room / 2;
        Self {
            clients: 4,
            players: 1..=4,
            first_actors,
            room,
            pace,
            side: 32.0,
            is_restless: false,
        }
    }
}
