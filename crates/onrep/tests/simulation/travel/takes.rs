//! Replays of a game of travel. One of everything has to match the server in each tick, and one of a
//! player has to come to that player's world.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;

use super::actors::Whole;
use super::model::{CLIENTS, LEVELS, Model, Side, level_number};
use super::player::Player;
use super::stage::Progress;
use crate::authority::client_id;
use crate::replays::{Tape, Theatre};

pub struct Shot {
    /// The round of each level.
    pub rounds: [Option<usize>; LEVELS.len()],
    /// In a replay of everything: each actor, with its state unless a frequency may be holding that back.
    pub actors: Option<BTreeMap<AnyRef, Option<Whole>>>,
}

/// Makes the recordings. It has random numbers of its own, so that it does not change a seed's game.
pub struct Crew {
    rng: Rng,
    is_working: bool,
    everything: Option<Tape<Shot>>,
    view: Option<(usize, Tape<Shot>)>,
}

impl Crew {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x7a9e).fork();
        Self { is_working: rng.u8(..3) == 0, rng, everything: None, view: None }
    }

    /// Now and then starts a recording.
    pub fn tend(&mut self, server: &mut Server, players: &mut [Option<Player>]) {
        let rng = &mut self.rng;
        let client = rng.usize(..CLIENTS);
        match (rng.u8(..60), &mut players[client]) {
            _ if !self.is_working => {}
            (0 | 1, _) if self.everything.is_none() => {
                self.everything = Some(Tape::start(|sink| server.record(sink), rng));
            }
            (2 | 3, _) if self.view.is_none() => {
                let tape = Tape::start(|sink| server.record_view(client_id(client), sink), rng);
                self.view = Some((client, tape));
            }
            (4..7, Some(Player { client, tape: tape @ None, .. })) => {
                *tape = Some(Tape::start(|sink| client.record(sink), rng));
            }
            _ => {}
        }
    }

    /// Follows each `Server::send`.
    pub fn shoot_server(&mut self, world: &World, model: &Model) {
        if let Some(tape) = &mut self.everything {
            let lives = model.living.iter().map(|life| &model.lives[*life]);
            let actors = lives.map(|life| {
                (life.id, Whole::read(world, life.id).filter(|_| !life.rules.has_frequency))
            });
            tape.shoot(Some(Shot { rounds: model.loaded, actors: Some(actors.collect()) }));
        }
        if let Some((_, tape)) = &mut self.view {
            tape.shoot(Some(Shot { rounds: model.loaded, actors: None }));
        }
    }

    /// Plays each recording, once the game has settled.
    pub fn check(mut self, protocol: &Protocol, model: &Model, players: &mut [Option<Player>]) {
        let of_clients =
            players.iter_mut().flatten().filter_map(|it| Some((it.number, it.tape.take()?)));
        let tapes: Vec<_> =
            of_clients.chain(self.view).map(|(client, tape)| (Some(client), tape)).collect();
        for (client, tape) in tapes.into_iter().chain(self.everything.map(|tape| (None, tape))) {
            let is_smooth = self.rng.u8(..3) == 0;
            trace!("a replay of client {client:?} is played, smoothly: {is_smooth}");
            let Some(mut theatre) = tape.play(protocol, is_smooth) else { continue };
            for _ in 0..theatre.plan_length() {
                theatre.go_on(&mut self.rng, |_, _| {});
                place_levels(&mut theatre, model);
                if !is_smooth {
                    check_shot(&theatre);
                }
            }
            assert!(theatre.run_out(|_, _| {}));
            place_levels(&mut theatre, model);
            theatre.run_out(|_, _| {});
            check_shot(&theatre);
            if let Some(client) = client {
                check_end(theatre.playback.world(), players[client].as_ref().unwrap(), model);
            }
        }
    }
}

fn place_levels(theatre: &mut Theatre<Shot>, model: &Model) {
    let rounds = theatre.shot().rounds;
    let world = theatre.playback.world_mut();
    for level in world.unplaced_levels() {
        let round = rounds[level_number(level)].expect("replay: a level that was not loaded");
        let round = &model.rounds[round];
        for key in 0..model.keys {
            round.as_placed(key).spawn(world, round.spawn_options(key));
        }
    }
    theatre.frame(Duration::ZERO, |_, _| {});
    let mut loaded: Vec<_> = theatre.playback.world().loaded_levels().map(level_number).collect();
    loaded.sort_unstable();
    let due = (0..LEVELS.len()).filter(|level| rounds[*level].is_some());
    assert!(due.eq(loaded), "replay: other levels at shot {}", theatre.shot_number());
}

fn check_shot(theatre: &Theatre<Shot>) {
    let Some(actors) = &theatre.shot().actors else { return };
    let (world, shot) = (theatre.playback.world(), theatre.shot_number());
    for id in world.actors().chain(actors.keys().copied()) {
        let held = Whole::read(world, id);
        match actors.get(&id) {
            Some(None) => assert!(held.is_some(), "replay: no {id:?} at shot {shot}"),
            due => assert_eq!(held, due.cloned().flatten(), "replay: {id:?} at shot {shot}"),
        }
    }
}

/// A playback places every level, so only those that the player has placed too can be compared.
fn check_end(played: &World, player: &Player, model: &Model) {
    let live = player.client.world();
    for id in played.actors().chain(live.actors()) {
        let life = model.living_with(id).unwrap_or_else(|| panic!("replay: {id:?} is left over"));
        let is_placed =
            |round| model.progress(Side(player.number), round) == Some(Progress::Placed);
        // Whether a placed actor stands for a respawned one depends on when a world placed it.
        let is_open = model.is_respawned(life) && !model.is_sent(player.share(), life);
        if model.lives[life].round.is_none_or(is_placed) && !is_open {
            let [played, live] = [played, live].map(|it| (Whole::read(it, id), it.is_mine(id)));
            assert_eq!(played, live, "replay: {id:?} of client {}", player.number);
        }
    }
}
