//! Reading a crowd. Each person has at least one row, and their rows are in order of frame.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const DEFAULT_HZ: f64 = 30.0;
/// A longer gap in one person's frames is taken for a typing error, which would play for hours.
const MAX_GAP: i64 = 10_000_000;
/// Up to here an `f64` holds a coordinate to far better than a centimetre.
const MAX_COORDINATE: f64 = 1e9;
const COLUMNS: [&str; 5] = ["id", "frame", "x", "y", "z"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Unit {
    M,
    Cm,
}

pub struct Crowd {
    /// In order of first frame.
    pub tracks: Vec<Track>,
    pub unit: Unit,
    pub hz: f64,
}

pub struct Track {
    pub id: i64,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub frame: i64,
    /// In metres.
    pub position: [f64; 3],
    line: usize,
}

impl Track {
    pub fn first(&self) -> i64 {
        self.rows[0].frame
    }

    pub fn last(&self) -> i64 {
        self.rows[self.rows.len() - 1].frame
    }

    /// The row in force at `frame`: a person stands still through a gap.
    pub fn row_at(&self, frame: i64) -> usize {
        self.rows.partition_point(|row| row.frame <= frame).saturating_sub(1)
    }
}

/// A flag that is given overrules the header.
pub fn read(path: &Path, unit: Option<Unit>, hz: Option<f64>) -> Result<Crowd> {
    // Only comments hold anything but ASCII, so their encoding does not matter.
    let text = String::from_utf8_lossy(&crate::source::read(path)?).replace("\r\n", "\n");
    parse(&text, unit, hz).map_err(|error| anyhow::anyhow!("{}: {error:#}", path.display()))
}

fn parse(text: &str, mut unit: Option<Unit>, mut hz: Option<f64>) -> Result<Crowd> {
    let mut people = BTreeMap::<i64, Vec<Row>>::new();
    for (line, text) in (1..).zip(text.split(['\n', '\r'])) {
        let (data, comment) = text.split_once('#').unwrap_or((text, ""));
        let cells: Vec<_> = data.split_whitespace().collect();
        if !cells.is_empty() {
            let (id, row) = parse_row(&cells, line).with_context(|| format!("line {line}"))?;
            people.entry(id).or_default().push(row);
        } else if people.is_empty() {
            let comment = comment.to_lowercase();
            (unit, hz) = (unit.or(stated_unit(&comment)), hz.or(stated_rate(&comment)));
        }
    }
    ensure!(!people.is_empty(), "there are no rows; each is `id frame x y z`");
    let unit = unit.unwrap_or(Unit::M);
    let mut tracks = Vec::new();
    for (id, mut rows) in people {
        rows.sort_by_key(|row| row.frame);
        for [before, Row { frame, line, .. }] in rows.array_windows() {
            let (gap, other) = (frame - before.frame, before.line);
            ensure!(
                gap > 0,
                "line {line}: person {id} is already in frame {frame}, on line {other}; remove one"
            );
            ensure!(
                gap <= MAX_GAP,
                "line {line}: frame {frame} is {gap} after person {id}'s frame on line {other}, \
                 and a gap may be {MAX_GAP} at most; correct it, or use a new id"
            );
        }
        if let Unit::Cm = unit {
            rows.iter_mut().for_each(|row| row.position = row.position.map(|cm| cm / 100.0));
        }
        tracks.push(Track { id, rows });
    }
    tracks.sort_by_key(Track::first);
    Ok(Crowd { tracks, unit, hz: hz.unwrap_or(DEFAULT_HZ) })
}

fn parse_row(cells: &[&str], line: usize) -> Result<(i64, Row)> {
    if cells.len() != COLUMNS.len() {
        bail!(
            "expected the 5 columns `id frame x y z`, split by tabs or spaces, and found {}; \
             start a comment with `#`",
            cells.len()
        );
    }
    let number = |at: usize, kind: &str, fits: fn(&f64) -> bool| {
        let value = cells[at].parse().ok().filter(fits);
        value.with_context(|| format!("{} is {:?}; write {kind}", COLUMNS[at], cells[at]))
    };
    // Numeric tools write whole numbers as `7.0` or `7.000e+00`.
    let whole = |at| {
        number(at, "a whole number of up to 15 digits", |n| n.fract() == 0.0 && n.abs() < 1e15)
    };
    let coordinate =
        |at| number(at, "a number like -1.25, within 1e9", |n| n.abs() <= MAX_COORDINATE);
    let (id, frame) = (whole(0)? as i64, whole(1)? as i64);
    Ok((id, Row { frame, position: [coordinate(2)?, coordinate(3)?, coordinate(4)?], line }))
}

/// Reads `x/cm`, `x [cm]`, `unit: cm` and `coordinates (in metres)`.
fn stated_unit(comment: &str) -> Option<Unit> {
    let words = comment.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.filter(|word| *word != "in").collect();
    words.array_windows().find_map(|[before, word]| match *word {
        _ if !["x", "z", "unit", "units", "coordinates"].contains(before) => None,
        "m" | "metre" | "metres" | "meter" | "meters" => Some(Unit::M),
        "cm" | "centimetre" | "centimetres" | "centimeter" | "centimeters" => Some(Unit::Cm),
        _ => None,
    })
}

/// Reads `framerate: 25 fps`.
fn stated_rate(comment: &str) -> Option<f64> {
    let rest = comment.split_once("framerate")?.1.trim_start_matches([':', '=', ' ', '\t']);
    rate(rest.split(|c: char| c != '.' && !c.is_ascii_digit()).next()?).ok()
}

pub fn rate(text: &str) -> Result<f64, &'static str> {
    let hz = text.parse().ok().filter(|hz| (0.1..=10_000.0).contains(hz));
    hz.ok_or("give frames a second, from 0.1 to 10000")
}
