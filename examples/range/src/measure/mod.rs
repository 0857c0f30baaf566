//! Playing a match, and measuring it from what the clients draw.
//!
//! The figures come from the drawn fields and the frames' own times. None asks onrep when it meant
//! something to be drawn.

mod agreement;
mod effects;
mod riding;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use onrep::link::Side;
use onrep::testing::{Harness, Turn};

use self::effects::{EffectWatch, Truth};
use self::riding::RideWatch;
use crate::game::Shots;
use crate::player::Part;
use crate::recorder::Recorder;
use crate::report::Figures;
use crate::scene::Scene;

/// Clocks and delays settle in this time, and nothing is measured until then.
const WARM_UP: Duration = Duration::from_secs(5);
/// After the players stop shooting, their last shots take no longer than this to be run.
const COOL_DOWN: Duration = Duration::from_secs(2);

struct Match {
    scene: Scene,
    truth: Truth,
    /// For each player.
    watches: Vec<(EffectWatch, RideWatch)>,
    recorder: Option<Recorder>,
}

impl Match {
    fn turn(&mut self, net: &mut Harness, turn: Turn) -> Result<()> {
        let Turn::Client(id) = turn else {
            self.truth.before_tick(net.server_world());
            self.scene.run_server(net.world())?;
            self.truth.after_tick(net.server_world(), self.scene.tick, net.now());
            net.take_server_events();
            return Ok(());
        };
        let mut players = self.scene.players.iter_mut().zip(&mut self.watches);
        let Some(((player, setup), (effects, riding))) =
            players.find(|((it, _), _)| it.client == id)
        else {
            return Ok(());
        };
        let (now, events) = (net.now(), net.take_events(id));
        player.frame(net.client(id))?;
        effects.note_losses(net.link(id).packets_lost(Side::First), now);
        effects.frame(net.client_world(id), &events, &self.truth, (*setup, self.scene.tick), now);
        riding.frame(net.client_world(id), &events, player.inputs_in_frame, now);
        Ok(())
    }

    fn play_for(&mut self, net: &mut Harness, time: Duration) -> Result<()> {
        let end = net.now() + time;
        let mut result = Ok(());
        while net.now() < end && result.is_ok() {
            net.step_with(|net, turn| {
                if result.is_ok() {
                    result = self.turn(net, turn);
                }
            });
            if let Some(recorder) = &mut self.recorder {
                recorder.mark_changes(net.server_world());
            }
        }
        result
    }

    fn mark(&self, name: &str) {
        if let Some(recorder) = &self.recorder {
            recorder.mark(name);
        }
    }

    /// The rider's corrections and the idler's bytes so far.
    fn counts(&self, net: &mut Harness) -> [u64; 2] {
        let [rider, idler] = [Part::Rider, Part::Idler].map(|part| self.scene.player(part).client);
        [net.client(rider).stats().corrections, net.link(idler).bytes_sent(Side::Second)]
    }

    /// The kind of target with the lowest share of hits, and that share.
    fn worst_hits(&self, net: &Harness) -> Result<(String, f64)> {
        let Shots(hit) = net.server_world().resource()?;
        let shares = self.scene.kinds.iter().map(|(soldier, kind)| {
            let aimed = self.scene.players.iter().flat_map(|(player, _)| &player.aimed_at);
            let aimed = aimed.filter(|it| *it == soldier).count();
            let hits = hit.iter().filter(|it| *it == soldier).count();
            (kind.clone(), hits as f64 / aimed.max(1) as f64)
        });
        Ok(shares.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default())
    }
}

/// Plays one match for `length`, after the warm-up. `record` is where to write its replay.
pub fn play(seed: u64, hz: u32, length: Duration, record: Option<&Path>) -> Result<Figures> {
    let (scene, mut net) = Scene::new(seed, hz)?;
    let watches = scene.players.iter().map(|_| Default::default()).collect();
    let recorder = record.map(|path| Recorder::start(net.server(), path)).transpose()?;
    let mut game = Match { scene, truth: Truth::default(), watches, recorder };
    game.play_for(&mut net, WARM_UP)?;
    for (player, _) in &mut game.scene.players {
        player.is_armed = player.part != Part::Idler;
    }
    for (effects, riding) in &mut game.watches {
        effects.errors.clear();
        riding.reset();
    }
    let before = game.counts(&mut net);
    game.mark("shooting starts");
    game.play_for(&mut net, length)?;
    game.mark("shooting stops");
    let after = game.counts(&mut net);
    let [corrections, bytes] =
        [0, 1].map(|at| (after[at] - before[at]) as f64 / length.as_secs_f64());

    net.run_for(COOL_DOWN);
    net.run_until_synced();
    if let Some(recorder) = game.recorder.take() {
        recorder.finish()?;
    }
    let (worst_target, head_hits) = game.worst_hits(&net)?;
    let mut errors: Vec<f64> = game.watches.iter().flat_map(|(it, _)| it.errors.clone()).collect();
    errors.sort_by(f64::total_cmp);
    let worst = |figure: fn(&RideWatch) -> f32| {
        f64::from(game.watches.iter().map(|(_, riding)| figure(riding)).fold(0.0, f32::max))
    };
    let clients = game.scene.players.iter().map(|(player, _)| player.client);
    Ok(Figures {
        head_hits,
        worst_target,
        shots: game.scene.players.iter().map(|(player, _)| player.aimed_at.len()).sum(),
        effect_error_ms: errors
            .get(errors.len() * 99 / 100)
            .map_or(0.0, |seconds| seconds * 1000.0),
        effects: errors.len(),
        platform_corrections_per_second: corrections,
        seat_error_m: worst(|riding| riding.worst_seat_error),
        worst_pop_m: worst(|riding| riding.worst_pop),
        transitions: game.watches.iter().map(|(_, riding)| riding.transitions).sum(),
        idle_upstream_bytes_per_second: bytes,
        verified: clients
            .into_iter()
            .all(|id| agreement::agree(net.server_world(), net.client_world(id))),
    })
}
