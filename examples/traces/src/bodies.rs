//! Reading a match. Its rows are in order of frame, and each body's are a spawn, then updates, then
//! perhaps a despawn.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const VECTORS: [[&str; 3]; 3] = [["x", "y", "z"], ["vx", "vy", "vz"], ["wx", "wy", "wz"]];
const ROTATION: [&str; 4] = ["qx", "qy", "qz", "qw"];
const OTHERS: [&str; 5] = ["frame", "actor", "event", "sleeping", "unreal_bits"];
/// Far beyond any pitch, and far within an `f32`.
const MAX_NUMBER: f32 = 1e9;
/// How far from 1 a quaternion's length may be, as when a spreadsheet has rounded its parts.
const MAX_STRETCH: f32 = 0.02;

#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    pub position: [f32; 3],
    /// Of length 1.
    pub rotation: [f32; 4],
    pub velocity: [f32; 3],
    pub spin: [f32; 3],
    pub sleeping: bool,
}

#[derive(Clone, Copy)]
pub enum Event {
    Spawn(State),
    Update(State),
    Despawn,
}

pub struct Row {
    pub frame: i64,
    pub actor: i64,
    pub event: Event,
    /// What Unreal's stream spent on it. Zero for a despawn.
    pub unreal_bits: u32,
    line: usize,
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    // Only columns that are not read can hold anything but ASCII, so their encoding does not matter.
    let text = String::from_utf8_lossy(&crate::source::read(path)?).replace("\r\n", "\n");
    parse(&text).map_err(|error| anyhow::anyhow!("{}: {error:#}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Row>> {
    // A spreadsheet saves an empty row as its separators.
    let is_blank = |text: &str| text.trim_matches([' ', '\t', ',', ';']).is_empty();
    let mut lines = (1..)
        .zip(text.split(['\n', '\r']))
        .filter(|(_, text)| !is_blank(text) && !text.trim_start().starts_with('#'));
    let (line, header) = lines.next().context("there are no rows, and no header")?;
    let header = Header::parse(header).with_context(|| format!("line {line}"))?;

    let mut rows = Vec::new();
    for (line, text) in lines {
        rows.push(header.parse_row(text, line).with_context(|| format!("line {line}"))?);
    }
    ensure!(!rows.is_empty(), "there are no rows after the header");
    rows.sort_by_key(|row| row.frame);
    check_lives(&rows)?;
    Ok(rows)
}

fn check_lives(rows: &[Row]) -> Result<()> {
    let mut latest = HashMap::<i64, &Row>::new();
    for row in rows {
        let Row { line, actor, .. } = row;
        match (latest.insert(*actor, row), row.event) {
            (None, Event::Spawn(_)) => {}
            (None, _) => bail!("line {line}: actor {actor} has not spawned; add its spawn first"),
            (Some(Row { line: other, .. }), Event::Spawn(_)) => {
                bail!("line {line}: actor {actor} is already on line {other}; use a new number")
            }
            (Some(Row { line: other, event: Event::Despawn, .. }), _) => {
                bail!("line {line}: actor {actor} despawned on line {other}; remove one of them")
            }
            (Some(_), _) => {}
        }
    }
    Ok(())
}

/// Where each column is. They may be in any order, among others.
struct Header {
    separator: char,
    positions: HashMap<&'static str, usize>,
    count: usize,
}

fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(|cell| cell.trim().trim_matches('"').trim())
}

impl Header {
    fn parse(text: &str) -> Result<Self> {
        let separator = [',', ';', '\t'].into_iter().find(|it| text.contains(*it)).unwrap_or(',');
        let names: Vec<_> = split(text, separator).collect();
        let mut positions = HashMap::new();
        for &name in OTHERS.iter().chain(VECTORS.as_flattened()).chain(&ROTATION) {
            let mut found = (0..names.len()).filter(|at| names[*at].eq_ignore_ascii_case(name));
            let position = found.next().with_context(|| {
                format!("the header has no column `{name}`; the first line has to name the columns")
            })?;
            ensure!(found.next().is_none(), "the header has two columns `{name}`; remove one");
            positions.insert(name, position);
        }
        Ok(Self { separator, positions, count: names.len() })
    }

    fn parse_row(&self, text: &str, line: usize) -> Result<Row> {
        let cells = Cells { header: self, cells: split(text, self.separator).collect() };
        let event = cells.text("event").to_ascii_lowercase();
        // Some tools leave out the empty columns at the end of a despawn.
        let found = cells.cells.len();
        let has_extra = cells.cells.iter().skip(self.count).any(|cell| !cell.is_empty());
        if has_extra || (found < self.count && event != "despawn") {
            bail!("expected the header's {} columns, and found {found}", self.count);
        }
        let event = match &*event {
            "spawn" => Event::Spawn(cells.state()?),
            "update" => Event::Update(cells.state()?),
            "despawn" => Event::Despawn,
            _ => bail!("event is {:?}; write spawn, update or despawn", cells.text("event")),
        };
        let unreal_bits = match event {
            Event::Despawn => 0,
            _ => u32::try_from(cells.whole("unreal_bits")?)
                .ok()
                .context("unreal_bits is out of range; write a count of bits")?,
        };
        Ok(Row {
            frame: cells.whole("frame")?,
            actor: cells.whole("actor")?,
            event,
            unreal_bits,
            line,
        })
    }
}

/// The cells of one row.
struct Cells<'a> {
    header: &'a Header,
    cells: Vec<&'a str>,
}

impl Cells<'_> {
    fn text(&self, name: &str) -> &str {
        self.cells.get(self.header.positions[name]).copied().unwrap_or_default()
    }

    /// Numeric tools write whole numbers as `7.0` or `7.000e+00`.
    fn whole(&self, name: &str) -> Result<i64> {
        let text = self.text(name);
        let number = text.parse().ok().filter(|n: &f64| n.fract() == 0.0 && n.abs() < 1e15);
        let number = number.with_context(|| {
            format!("{name} is {text:?}; write a whole number of up to 15 digits")
        })?;
        Ok(number as i64)
    }

    fn numbers<const N: usize>(&self, names: [&str; N]) -> Result<[f32; N]> {
        let mut numbers = [0.0; N];
        for (number, name) in numbers.iter_mut().zip(names) {
            let text = self.text(name);
            let parsed = text.parse().ok().filter(|n: &f32| n.abs() <= MAX_NUMBER);
            *number = parsed.with_context(|| {
                format!("{name} is {text:?}; write a number like -1.25, within 1e9")
            })?;
        }
        Ok(numbers)
    }

    fn state(&self) -> Result<State> {
        let [position, velocity, spin] = VECTORS.map(|names| self.numbers(names));
        let rotation = self.numbers(ROTATION)?;
        let length = rotation.iter().map(|part| part * part).sum::<f32>().sqrt();
        ensure!(
            (length - 1.0).abs() <= MAX_STRETCH,
            "qx, qy, qz and qw have the length {length}; write a unit quaternion"
        );
        let sleeping = match &*self.text("sleeping").to_ascii_lowercase() {
            "0" | "0.0" | "false" => false,
            "1" | "1.0" | "true" => true,
            other => bail!("sleeping is {other:?}; write 0 or 1"),
        };
        let rotation = rotation.map(|part| part / length);
        Ok(State { position: position?, rotation, velocity: velocity?, spin: spin?, sleeping })
    }
}
