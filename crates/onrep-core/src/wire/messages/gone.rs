//! `Gone`, the end of a replica, and `GoneAck`, which frees its slot for another actor.
//!
//! Both sides count `Gone` messages over the whole session, so a resume sends those that were missed.

use super::{Kind, PossessionEnd, read_slot, read_tick};
use crate::ids::{ActorId, Slot, Tick};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, Fault};

/// Why a replica left a client's world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DespawnReason {
    /// The server despawned the actor.
    Destroyed,
    /// This client may no longer see it. It may come back, under the same reference.
    Irrelevant,
    /// The server stopped replicating it. Spawn its final state to keep it as a local actor.
    TornOff,
    /// The session ended.
    Disconnected,
}

/// The reasons that a server sends, by their code. The next code is [`Gone::Level`].
const REASONS: [DespawnReason; 3] =
    [DespawnReason::Destroyed, DespawnReason::Irrelevant, DespawnReason::TornOff];

/// From the server.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gone {
    /// The actor in a slot, as of `tick`.
    Slot { slot: Slot, tick: Tick, reason: DespawnReason },
    /// A level actor that no longer exists, whether or not the client ever had a record of it.
    Level(ActorId),
    /// The client's control of a predicted actor. This one is a kind of message of its own.
    Possession(PossessionEnd),
}

impl Gone {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        match self {
            Self::Possession(end) => end.write(out),
            Self::Slot { slot, tick, reason } => {
                Kind::Gone.begin(out);
                let code = REASONS.iter().position(|known| *known == reason).unwrap_or(0);
                out.put(code as u64, 2);
                out.count(slot.0.into());
                out.number(tick.0);
            }
            Self::Level(id) => {
                Kind::Gone.begin(out);
                out.put(REASONS.len() as u64, 2);
                out.number(id.0);
            }
        }
        out.bytes()
    }

    pub(crate) fn read(kind: Kind, reader: &mut BitReader<'_>) -> Decoded<Self> {
        if kind == Kind::PossessionEnd {
            return PossessionEnd::read(reader).map(Self::Possession);
        }
        if let Some(&reason) = REASONS.get(reader.take(2)? as usize) {
            return Ok(Self::Slot { reason, slot: read_slot(reader)?, tick: read_tick(reader)? });
        }
        let id = ActorId(reader.number()?);
        if !id.is_level() {
            return Err(Fault::Invalid("an actor's id is out of range"));
        }
        Ok(Self::Level(id))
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
