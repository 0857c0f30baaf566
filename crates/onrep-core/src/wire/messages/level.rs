//! `LevelLoaded` and `LevelUnloaded` from the server, `LevelReport` from a client, and `LevelSynced`, which
//! answers a report.
//!
//! The first two count as a [`Gone`](super::Gone) each, so they arrive even across a resume.

use std::ops::Range;

use super::{Kind, read_tick};
use crate::ids::{Era, Level, Placing, Slot, Tick};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::MAX_SLOTS;
use crate::wire::{Decoded, Fault};

/// Word that the ids of some level actors are free from here on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NewEra {
    pub(crate) era: Era,
    /// As it is read: the number of the first datagram of unreliable calls that was sent after it.
    pub(crate) next_calls: u64,
}

impl NewEra {
    pub(crate) fn new(era: Era) -> Self {
        Self { era, next_calls: 0 }
    }

    /// `next_calls` is given only now, since it starts again on each connection.
    pub(super) fn write(self, out: &mut BitWriter, next_calls: u64) {
        out.number(self.era.0);
        out.number(next_calls);
    }

    pub(super) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { era: Era(reader.number()?), next_calls: reader.number()? })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Unloading {
    pub(crate) placing: Placing,
    pub(crate) new_era: NewEra,
    pub(crate) tick: Tick,
    /// The slots of the level's actors that the client may have heard of, as rising runs. A level is
    /// mostly sent all at once, so these are few.
    runs: Vec<Range<u32>>,
}

impl Unloading {
    pub(crate) fn new(placing: Placing, era: Era, tick: Tick, mut slots: Vec<Slot>) -> Self {
        slots.sort_unstable();
        let runs = slots.chunk_by(|slot, next| slot.0 + 1 == next.0);
        let runs = runs.map(|run| run[0].0..run[0].0 + run.len() as u32).collect();
        Self { placing, new_era: NewEra::new(era), tick, runs }
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.runs.iter().cloned().flatten().map(Slot)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum LevelChange {
    Loaded(Level, Placing),
    Unloaded(Unloading),
}

impl LevelChange {
    /// `next_calls` is for [`NewEra::write`].
    pub(crate) fn write<'o>(&self, out: &'o mut BitWriter, next_calls: u64) -> &'o [u8] {
        match self {
            Self::Loaded(level, placing) => {
                Kind::LevelLoaded.begin(out);
                out.number(placing.0);
                out.blob(level.name().as_bytes());
            }
            Self::Unloaded(Unloading { placing, new_era, tick, runs }) => {
                Kind::LevelUnloaded.begin(out);
                out.number(placing.0);
                new_era.write(out, next_calls);
                out.number(tick.0);
                out.count(runs.len() as u64);
                let mut end = 0;
                for run in runs {
                    out.count((run.start - end).into());
                    out.count(run.len() as u64 - 1);
                    end = run.end;
                }
            }
        }
        out.bytes()
    }

    pub(crate) fn read(kind: Kind, reader: &mut BitReader<'_>) -> Decoded<Self> {
        let placing = Placing(reader.number()?);
        if kind == Kind::LevelLoaded {
            return Ok(Self::Loaded(Level::new(&reader.text()?), placing));
        }
        let new_era = NewEra::read(reader)?;
        let tick = read_tick(reader)?;
        let mut runs = Vec::new();
        let mut end = 0_u64;
        for _ in 0..reader.count()? {
            let start = end + reader.count()? as u64;
            end = start + reader.count()? as u64 + 1;
            if end > MAX_SLOTS.into() {
                return Err(Fault::Invalid("a slot is out of range"));
            }
            runs.push(start as u32..end as u32);
        }
        Ok(Self::Unloaded(Unloading { placing, new_era, tick, runs }))
    }
}

/// From a client: it has placed a level, or has dropped it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelReport {
    pub(crate) placing: Placing,
    pub(crate) is_placed: bool,
    /// How many reports of this placing came before it.
    pub(crate) number: u64,
}

impl LevelReport {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::LevelReport.begin(out);
        out.number(self.placing.0);
        out.flag(self.is_placed);
        out.number(self.number);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            placing: Placing(reader.number()?),
            is_placed: reader.flag()?,
            number: reader.number()?,
        })
    }
}

/// From the server: all that the client could see once it had placed a level has arrived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelSynced {
    pub(crate) placing: Placing,
    /// That of the report.
    pub(crate) number: u64,
}

impl LevelSynced {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::LevelSynced.begin(out);
        out.number(self.placing.0);
        out.number(self.number);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { placing: Placing(reader.number()?), number: reader.number()? })
    }
}
