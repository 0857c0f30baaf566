//! `onrep replay info`.
//!
//! A damaged replay is still described, as far as it can be read, before the command fails.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use onrep_core::__internal::{Escaped, Inspected, Inspector};
use onrep_core::replay::{Replay, ReplayError};
use serde_json::{Value, json};

use crate::json::{Visible, integer};
use crate::output::{self, grouped};
use crate::replay_file;
use crate::seconds::Seconds;

type Counts = BTreeMap<String, u64>;

/// What reading a replay from its start has found.
#[derive(Default)]
struct Contents {
    /// By type. An actor that leaves a client's view and returns counts again.
    actors: Counts,
    calls: Counts,
    damage: Option<Damage>,
}

struct Damage {
    /// What is before this time can be read.
    at: Duration,
    error: ReplayError,
    /// False if only a keyframe is damaged, which reading from the start does not need.
    stops_reading: bool,
}

pub(crate) fn print(file: &Path, as_json: bool) -> Result<()> {
    let mut inspector = Inspector::new(replay_file::open(file)?);
    let mut contents = Contents::default();
    contents.damage = contents.count(&mut inspector).err();
    if contents.damage.is_none()
        && let Err((at, error)) = inspector.verify()
    {
        contents.damage = Some(Damage { at, error, stops_reading: false });
    }
    let write = if as_json { write_json } else { write_text };
    output::print(|out| write(out, inspector.replay(), &contents))?;
    match contents.damage {
        Some(damage) => Err(replay_file::named(damage.error, file)),
        None => Ok(()),
    }
}

impl Contents {
    fn count(&mut self, inspector: &mut Inspector) -> Result<(), Damage> {
        let stopped = |at| move |error| Damage { at, error, stops_reading: true };
        let mut read_to = Duration::ZERO;
        inspector.seek_before(read_to).map_err(stopped(read_to))?;
        // A clip starts with the actors that were already there.
        for id in inspector.ids() {
            self.count_actor(inspector, id);
        }
        while let Some((at, event)) = inspector.next_event().map_err(stopped(read_to))? {
            read_to = at;
            match event {
                Inspected::Spawned(id) => self.count_actor(inspector, id),
                Inspected::Call { name, .. } => *self.calls.entry(name).or_default() += 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn count_actor(&mut self, inspector: &Inspector, id: u64) {
        if let Some(actor) = inspector.actor(id) {
            *self.actors.entry(actor.type_name.to_owned()).or_default() += 1;
        }
    }
}

fn write_text(out: &mut dyn Write, replay: &Replay, contents: &Contents) -> io::Result<()> {
    writeln!(out, "game     {}", Escaped(replay.game()))?;
    writeln!(out, "version  {}", replay.version())?;
    match replay.viewer() {
        Some(client) => writeln!(out, "view     client {}", client.get())?,
        None => writeln!(out, "view     everything")?,
    }
    writeln!(out, "length   {} s", Seconds(replay.duration()))?;
    if let Some(damage) = &contents.damage {
        let effect = if damage.stops_reading {
            "where the counts below stop"
        } else {
            "in a keyframe, so some seeks fail"
        };
        writeln!(out, "file     damaged at {} s, {effect}", Seconds(damage.at))?;
    } else if replay.is_complete() {
        writeln!(out, "file     complete")?;
    } else {
        writeln!(out, "file     cut off: the recording was not finished, but plays this far")?;
    }

    writeln!(out, "\nmarkers  {}", grouped(replay.markers().len() as u64))?;
    for marker in replay.markers() {
        writeln!(out, "{:>10} s  {}", Seconds(marker.at), Escaped(&marker.name))?;
    }
    write_counts(out, "actors", &contents.actors)?;
    write_counts(out, "calls", &contents.calls)
}

fn write_counts(out: &mut dyn Write, title: &str, counts: &Counts) -> io::Result<()> {
    writeln!(out, "\n{title:9}{}", grouped(counts.values().sum()))?;
    for (name, &count) in counts {
        writeln!(out, "{:>12}  {}", grouped(count), Escaped(name))?;
    }
    Ok(())
}

fn write_json(out: &mut dyn Write, replay: &Replay, contents: &Contents) -> io::Result<()> {
    let markers: Vec<Value> = (replay.markers().iter())
        .map(|marker| json!({"at": marker.at.as_secs_f64(), "name": marker.name}))
        .collect();
    let damage = contents
        .damage
        .as_ref()
        .map(|damage| json!({"at": damage.at.as_secs_f64(), "error": damage.error.to_string()}));
    let info = json!({
        "game": replay.game(),
        "version": replay.version(),
        "viewer": replay.viewer().map(|client| integer(client.get())),
        "length": replay.duration().as_secs_f64(),
        "complete": replay.is_complete(),
        "damage": damage,
        "markers": markers,
        "actors": contents.actors,
        "calls": contents.calls,
    });
    writeln!(out, "{}", Visible(&format!("{info:#}")))
}
