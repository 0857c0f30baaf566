//! Replays, as `docs/replays.md` promises them, one topic to a file.

mod calls;
mod chunks;
mod conditions;
mod damage;
mod earlier_builds;
mod forged;
mod game;
mod later_builds;
mod levels;
mod motion;
mod notifications;
mod races;
mod random_games;
mod recordings;
mod ring;
mod sample;
mod sessions;
mod steering;
mod writers;
#[expect(dead_code, reason = "the tests of bad input use the rest")]
#[path = "../api/bad_input/zoo.rs"]
mod zoo;
