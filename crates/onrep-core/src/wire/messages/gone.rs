//! `Gone`, the end of a replica, and `GoneAck`, which frees its slot for another actor.
//!
//! One message holds the ends of a tick, each with the actor's last record if the client may lack
//! that. Both sides count ends over the whole session, so a resume sends those that were missed.

use std::ops::Range;

use super::{Kind, LevelChange, NewEra, PossessionEnd, Unloading, read_slot};
use crate::ids::{ActorId, Era, Placing, Slot, Tick};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::{Moment, read_counter};
use crate::wire::{Decoded, Fault};

/// Why a replica left a client's world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DespawnReason {
    /// The server despawned the actor.
    Destroyed,
    /// This client may no longer see it, or it has moved to another server. It may come back, under the same reference.
    Irrelevant,
    /// The server stopped replicating it. Spawn its final state to keep it as a local actor.
    TornOff,
    /// The session ended.
    Disconnected,
    /// This client had [predicted](crate::Predict::predict_spawns) the actor, and the server has not
    /// spawned it.
    Refused,
    /// The server [unloaded](crate::World::unload_level) its level.
    Unloaded,
}

/// The reasons that a server sends, by their code. The next code is [`Gone::Destroyed`].
const REASONS: [DespawnReason; 3] =
    [DespawnReason::Destroyed, DespawnReason::Irrelevant, DespawnReason::TornOff];

/// From the server.
#[derive(Clone, Debug)]
pub(crate) enum Gone {
    /// The actor in a slot, as of `tick`.
    Slot {
        slot: Slot,
        tick: Tick,
        reason: DespawnReason,
    },
    Destroyed(Destroyed),
    /// A named level. Its loading is no end, but has to arrive as one does. These are messages of their own.
    Level(Box<LevelChange>),
    /// The client's control of a predicted actor. This one is a kind of message of its own.
    Possession(PossessionEnd),
}

/// A level actor that no longer exists, whether or not the client ever had a record of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Destroyed {
    pub(crate) id: ActorId,
    /// That of its level, if it is in a named one.
    pub(crate) placing: Option<Placing>,
    /// Set for the last of a tick's.
    pub(crate) new_era: Option<NewEra>,
}

/// One end in a `Gone` message.
pub(crate) struct GoneEntry {
    pub(crate) gone: Gone,
    /// The bits of the message that hold the actor's last record, which may be none.
    pub(crate) record: Range<usize>,
    pub(crate) is_last: bool,
}

impl Gone {
    /// Starts a message. At least one entry has to follow, and after each a flag: whether more do.
    pub(crate) fn begin(out: &mut BitWriter, moment: Moment) {
        Kind::Gone.begin(out);
        moment.write(out);
    }

    /// Writes the start of the entry of an actor that ended `age` ticks ago. The length of its last
    /// record has to follow, as a count of bits, and then that record with its shape spelled out.
    #[inline]
    pub(crate) fn write_slot(out: &mut BitWriter, slot: Slot, age: u64, reason: DespawnReason) {
        let code = REASONS.iter().position(|known| *known == reason).unwrap_or(0);
        out.put(code as u64, 2);
        out.count(slot.0.into());
        out.count(age);
    }

    /// Whether it is an entry of a `Gone` message.
    #[inline]
    pub(crate) fn is_entry(&self) -> bool {
        matches!(self, Self::Slot { .. } | Self::Destroyed(_))
    }

    /// The slots that it ends.
    #[inline]
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        let own = if let Self::Slot { slot, .. } = self { Some(*slot) } else { None };
        own.into_iter().chain(self.unloading().into_iter().flat_map(Unloading::slots))
    }

    #[inline]
    fn unloading(&self) -> Option<&Unloading> {
        let Self::Level(change) = self else { return None };
        let LevelChange::Unloaded(unloading) = &**change else { return None };
        Some(unloading)
    }

    /// The era that a client has reached once it has applied this.
    pub(crate) fn era(&self) -> Option<Era> {
        match self {
            Self::Destroyed(destroyed) => Some(destroyed.new_era?.era),
            _ => Some(self.unloading()?.new_era.era),
        }
    }
}

impl Destroyed {
    /// Writes its entry. `next_calls` is for [`NewEra::write`].
    pub(crate) fn write(self, out: &mut BitWriter, next_calls: u64) {
        out.put(REASONS.len() as u64, 2);
        out.number(self.id.0);
        out.flag(self.placing.is_some());
        if let Some(placing) = self.placing {
            out.number(placing.0);
        }
        out.flag(self.new_era.is_some());
        if let Some(new_era) = self.new_era {
            new_era.write(out, next_calls);
        }
    }

    fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let id = ActorId(reader.number()?);
        if !id.is_level() {
            return Err(Fault::Invalid("an actor's id is out of range"));
        }
        let placing = if reader.flag()? { Some(Placing(reader.number()?)) } else { None };
        let new_era = if reader.flag()? { Some(NewEra::read(reader)?) } else { None };
        Ok(Self { id, placing, new_era })
    }
}

impl GoneEntry {
    /// Reads an entry of a message of the tick `now`, and moves past its record.
    pub(crate) fn read(reader: &mut BitReader<'_>, now: Tick) -> Decoded<Self> {
        let mut record = 0..0;
        let gone = if let Some(&reason) = REASONS.get(reader.take(2)? as usize) {
            let slot = read_slot(reader)?;
            let tick = now.0.checked_sub(reader.count()? as u64);
            let tick = Tick(tick.ok_or(Fault::Invalid("an actor ended before the first tick"))?);
            let bits = reader.count()?;
            let start = reader.position;
            reader.skip(bits)?;
            record = start..reader.position;
            Gone::Slot { slot, tick, reason }
        } else {
            Gone::Destroyed(Destroyed::read(reader)?)
        };
        Ok(Self { gone, record, is_last: !reader.flag()? })
    }
}

/// From a client.
pub(crate) struct GoneAck {
    /// How many `Gone` messages it has applied in this session.
    pub(crate) total: u64,
}

impl GoneAck {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::GoneAck.begin(out);
        out.number(self.total);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { total: read_counter(reader)? })
    }
}
