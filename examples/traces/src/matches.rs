//! Playing a match, one frame a tick. The client is checked against the file after every frame.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context as _, Result};
use onrep::prelude::*;

use crate::bodies::{Event, Row, State};
use crate::forms::Form;
use crate::replay::Replay;
use crate::{Options, Outcome};

const HZ: f64 = 30.0;
/// A longer stretch of frames with no rows is cut to this, which outlasts any round trip.
const MAX_PAUSE: i64 = 1800;

/// One body that has not left the client yet.
struct Body<F> {
    actor: Ref<F>,
    /// Its states, each with the tick from which the server had it.
    states: Vec<(usize, State)>,
    /// The client holds this one of them or a later one.
    oldest_held: usize,
    despawned_at: Option<usize>,
}

/// What the server has been given, to check the client against.
struct Pitch<F> {
    /// By the file's number.
    bodies: BTreeMap<i64, Body<F>>,
    /// The frames that have been played.
    tick: usize,
}

pub fn play<F: Form>(rows: &[Row], options: &Options) -> Result<Outcome> {
    let unwritable =
        || format!("cannot write {}", options.dump.clone().unwrap_or_default().display());
    let dump = options.dump.as_ref().map(File::create).transpose().with_context(unwritable)?;
    let mut dump = dump.map(BufWriter::new);
    let protocol = Protocol::builder("match").actor::<F>().build()?;
    let mut replay = Replay::start(&protocol, HZ, options)?;

    let mut pitch = Pitch::<F> { bodies: BTreeMap::new(), tick: 0 };
    let mut fault = None;
    let mut next_frame = rows[0].frame;
    for rows in rows.chunk_by(|a, b| a.frame == b.frame) {
        let last_frame = rows[0].frame;
        for frame in next_frame.max(last_frame - MAX_PAUSE)..=last_frame {
            pitch.tick += 1;
            if frame == last_frame {
                pitch.apply(replay.server.world_mut(), rows)?;
            }
            replay.step()?;
            if let Some(dump) = &mut dump {
                pitch.write_frame(dump, frame, replay.client.world()).with_context(unwritable)?;
            }
            if let Err(wrong) = pitch.check(&mut replay) {
                fault.get_or_insert(format!("in frame {frame} {wrong}"));
            }
        }
        next_frame = last_frame + 1;
    }
    dump.as_mut().map(Write::flush).transpose().with_context(unwritable)?;

    if !replay.run_until(|client| pitch.is_matched_by(client.world()))? {
        fault.get_or_insert("the client's final bodies are not the server's".into());
    }
    if let Err(wrong) = pitch.check_departures(&mut replay) {
        fault.get_or_insert(format!("at the end {wrong}"));
    }
    Ok(outcome(rows, replay.finish(options)?, fault))
}

fn outcome(rows: &[Row], bytes: u64, fault: Option<String>) -> Outcome {
    let bodies = rows.iter().filter(|row| matches!(row.event, Event::Spawn(_))).count();
    let updates = rows.iter().filter(|row| !matches!(row.event, Event::Despawn)).count();
    let unreal_bits: u64 = rows.iter().map(|row| u64::from(row.unreal_bits)).sum();
    let ours = bytes as f64 / updates as f64;
    let unreal = unreal_bits as f64 / 8.0 / updates as f64;
    let summary = format!(
        "{updates} updates of {bodies} bodies\n\
         {bytes} bytes, {ours:.2} an update, where Unreal's stream took {unreal:.2}"
    );
    let figures = vec![
        ("updates", updates.into()),
        ("bodies", bodies.into()),
        ("bytes_per_update", ours.into()),
        ("unreal_bytes_per_update", unreal.into()),
    ];
    Outcome { bytes, figures, summary, fault }
}

impl<F: Form> Body<F> {
    fn is_last(&self, seen: &F) -> bool {
        self.states.last().is_some_and(|(_, last)| F::PRECISION.allows(last, &seen.state()))
    }

    /// Checks that the client's copy is a state that the body had, no older than the last that the
    /// client held, nor than the one in force at `oldest_tick`.
    fn check(&mut self, seen: Option<&F>, oldest_tick: usize) -> Result<(), String> {
        let started = self.states.partition_point(|(tick, _)| *tick <= oldest_tick);
        let Some(seen) = seen.map(F::state) else {
            let is_overdue = started > 0 && self.despawned_at.is_none();
            return if is_overdue { Err("is missing".into()) } else { Ok(()) };
        };
        if self.despawned_at.is_some_and(|tick| tick <= oldest_tick) {
            return Err("has not despawned".into());
        }
        let first = self.oldest_held.max(started.saturating_sub(1));
        let found =
            self.states[first..].iter().position(|(_, sent)| F::PRECISION.allows(sent, &seen));
        self.oldest_held = first + found.ok_or_else(|| format!("is wrongly {seen:?}"))?;
        Ok(())
    }
}

impl<F: Form> Pitch<F> {
    /// Does what the rows of one frame say.
    fn apply(&mut self, world: &mut World, rows: &[Row]) -> Result<()> {
        for row in rows {
            if let Event::Spawn(state) = row.event {
                let actor = world.spawn(F::new(state))?;
                let body = Body { actor, states: Vec::new(), oldest_held: 0, despawned_at: None };
                self.bodies.insert(row.actor, body);
            }
            let body = self.bodies.get_mut(&row.actor).context("a body has no spawn")?;
            match row.event {
                Event::Spawn(state) | Event::Update(state) => {
                    world[body.actor] = F::new(state);
                    body.states.push((self.tick, state));
                }
                Event::Despawn => {
                    world.despawn(body.actor)?;
                    body.despawned_at = Some(self.tick);
                }
            }
        }
        Ok(())
    }

    fn check(&mut self, replay: &mut Replay) -> Result<(), String> {
        self.check_departures(replay)?;
        let oldest_tick = replay.max_lag.map_or(0, |lag| self.tick.saturating_sub(lag));
        for (number, body) in &mut self.bodies {
            let seen = replay.client.world().get(body.actor).ok();
            body.check(seen, oldest_tick)
                .map_err(|wrong| format!("the client's actor {number} {wrong}"))?;
        }
        Ok(())
    }

    /// Checks and forgets the bodies that have left the client.
    fn check_departures(&mut self, replay: &mut Replay) -> Result<(), String> {
        let departed: HashMap<_, _> = replay.despawned.drain(..).collect();
        let gone = self.bodies.extract_if(.., |_, body| {
            // One that comes and goes in a single frame may never be seen.
            let is_unseen = body.despawned_at == Some(body.states[0].0);
            is_unseen || departed.contains_key(&body.actor.any())
        });
        for (number, body) in gone {
            let Some(state) = departed.get(&body.actor.any()) else { continue };
            let is_final = state.get::<F>().is_some_and(|seen| body.is_last(seen));
            if body.despawned_at.is_none() || !is_final {
                return Err(format!("the client's actor {number} left too early"));
            }
        }
        Ok(())
    }

    /// Whether a client has exactly what the server has.
    fn is_matched_by(&self, world: &World) -> bool {
        let present = || self.bodies.values().filter(|body| body.despawned_at.is_none());
        world.iter::<F>().count() == present().count()
            && present().all(|body| world.get(body.actor).is_ok_and(|seen| body.is_last(seen)))
    }

    fn write_frame(&self, out: &mut impl Write, frame: i64, world: &World) -> io::Result<()> {
        for (number, body) in &self.bodies {
            let Ok(state) = world.get(body.actor).map(F::state) else { continue };
            write!(out, "{number} {frame}")?;
            let mut numbers = [&state.position[..], &state.rotation].concat();
            if F::PRECISION.has_rates {
                numbers.extend(state.velocity.iter().chain(&state.spin));
                numbers.push(u8::from(state.sleeping).into());
            }
            for number in numbers {
                write!(out, " {number}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
