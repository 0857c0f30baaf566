//! Playing a crowd, one frame a tick. The client is checked against the file after every frame.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context as _, Result};
use onrep::prelude::*;

use crate::replay::Replay;
use crate::trajectories::{Crowd, Track, Unit};
use crate::{Options, Outcome};

/// Half a step of the quantiser, and room for rounding.
const TOLERANCE: f64 = 0.005 + 1e-6;

#[derive(Actor, Default)]
struct Person {
    #[rep(initial_only)]
    id: i64,
    #[rep(quantise = 0.01)]
    position: [f64; 3],
}

pub fn play(crowd: &Crowd, options: &Options) -> Result<Outcome> {
    let unwritable =
        || format!("cannot write {}", options.dump.clone().unwrap_or_default().display());
    let dump = options.dump.as_ref().map(File::create).transpose().with_context(unwritable)?;
    let mut dump = dump.map(BufWriter::new);
    let protocol = Protocol::builder("crowd").actor::<Person>().build()?;
    let mut replay = Replay::start(&protocol, crowd.hz, options)?;

    let tracks: HashMap<_, _> = crowd.tracks.iter().map(|track| (track.id, track)).collect();
    let mut coming = crowd.tracks.iter().peekable();
    let mut present: Vec<(&Track, Ref<Person>)> = Vec::new();
    let (mut frame, mut fault) = (crowd.tracks[0].first(), None);
    let end = crowd.tracks.iter().map(Track::last).max().unwrap_or(frame);
    while frame <= end {
        let world = replay.server.world_mut();
        for (_, person) in present.extract_if(.., |(track, _)| track.last() < frame) {
            world.despawn(person)?;
        }
        for &(track, person) in &present {
            world[person].position = track.rows[track.row_at(frame)].position;
        }
        while let Some(track) = coming.next_if(|track| track.first() == frame) {
            let person = Person { id: track.id, position: track.rows[0].position };
            present.push((track, world.spawn(person)?));
        }
        replay.step()?;

        let seen = people(&replay.client);
        if let Some(dump) = &mut dump {
            write_frame(dump, frame, &seen).with_context(unwritable)?;
        }
        fault = fault.or_else(|| check(&tracks, &present, &seen, frame, replay.max_lag));
        frame += 1;
        if let Some(next) = coming.peek().filter(|_| present.is_empty() && seen.is_empty()) {
            // Nobody is here, for what may be hours.
            frame = frame.max(next.first() - crowd.hz.ceil() as i64);
        }
    }
    dump.as_mut().map(Write::flush).transpose().with_context(unwritable)?;

    let last = |client: &Client| check(&tracks, &present, &people(client), end, Some(0));
    replay.run_until(|client| last(client).is_none())?;
    fault = fault.or(last(&replay.client));
    for (_, person) in present {
        replay.server.world_mut().despawn(person)?;
    }
    if !replay.run_until(|client| client.world().is_empty())? {
        fault.get_or_insert("the client kept people who had left".into());
    }
    for person in replay.despawned.iter().filter_map(|(_, state)| state.get::<Person>()) {
        let last = tracks.get(&person.id).and_then(|track| track.rows.last());
        if !last.is_some_and(|row| is_near(row.position, person.position)) {
            fault.get_or_insert(format!("person {} left from the wrong place", person.id));
        }
    }

    let rows: usize = crowd.tracks.iter().map(|track| track.rows.len()).sum();
    let (bytes, people, hz) = (replay.finish(options)?, crowd.tracks.len(), crowd.hz);
    let unit = if let Unit::Cm = crowd.unit { "cm" } else { "m" };
    let summary = format!(
        "{rows} rows of {people} people, read in {unit} at {hz} Hz\n{bytes} bytes, {:.2} a row",
        bytes as f64 / rows as f64
    );
    let figures = vec![("rows", rows.into()), ("people", people.into())];
    Ok(Outcome { bytes, figures, summary, fault })
}

type People = BTreeMap<i64, [f64; 3]>;

fn people(client: &Client) -> People {
    client.world().iter::<Person>().map(|(_, person)| (person.id, person.position)).collect()
}

fn write_frame(out: &mut impl Write, frame: i64, seen: &People) -> io::Result<()> {
    seen.iter().try_for_each(|(id, [x, y, z])| writeln!(out, "{id} {frame} {x:.2} {y:.2} {z:.2}"))
}

fn is_near(a: [f64; 3], b: [f64; 3]) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= TOLERANCE)
}

/// Everyone that the client has is where they once were, and within `lag` frames if there is a bound.
fn check(
    tracks: &HashMap<i64, &Track>,
    present: &[(&Track, Ref<Person>)],
    seen: &People,
    frame: i64,
    lag: Option<usize>,
) -> Option<String> {
    let oldest = lag.map_or(i64::MIN, |lag| frame - lag as i64);
    let is_right = |id, position| {
        let track = tracks.get(id).filter(|track| track.first() <= frame && oldest <= track.last());
        track.is_some_and(|track| {
            let rows = &track.rows[track.row_at(oldest)..=track.row_at(frame)];
            rows.iter().rev().any(|row| is_near(row.position, position))
        })
    };
    if let Some((id, position)) = seen.iter().find(|(id, position)| !is_right(*id, **position)) {
        return Some(format!(
            "in frame {frame} the client wrongly has person {id} at {position:?}"
        ));
    }
    let (missing, _) = present
        .iter()
        .find(|(track, _)| track.first() <= oldest && !seen.contains_key(&track.id))?;
    Some(format!("in frame {frame} the client lacks person {}", missing.id))
}
