//! The kinds of message, and the layout of those that open and steer a connection.

use std::time::Duration;

use super::bits::{BitReader, BitWriter};
use super::packet::{MAX_SLOTS, read_counter};
use super::{Decoded, Fault, VERSION};
use crate::ids::{ActorId, ClientId};
use crate::world::DespawnReason;

/// The first byte of a message is its kind's position here, times two, plus one. A datagram with
/// an even first byte is a state packet with the short header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hello,
    Welcome,
    LongState,
    Ack,
    Ping,
    Pong,
    UnreliableCalls,
    Call,
    Record,
    Receipt,
    Gone,
    GoneAck,
    Synced,
    Inputs,
    Stream,
}

const KINDS: [Kind; 15] = [
    Kind::Hello,
    Kind::Welcome,
    Kind::LongState,
    Kind::Ack,
    Kind::Ping,
    Kind::Pong,
    Kind::UnreliableCalls,
    Kind::Call,
    Kind::Record,
    Kind::Receipt,
    Kind::Gone,
    Kind::GoneAck,
    Kind::Synced,
    Kind::Inputs,
    Kind::Stream,
];

pub(crate) const UNEXPECTED: Fault = Fault::Invalid("a message of a kind not expected here");

impl Kind {
    pub(crate) const fn code(self) -> u8 {
        (self as u8) << 1 | 1
    }

    /// Starts a message of this kind in `out`.
    pub(crate) fn begin(self, out: &mut BitWriter) -> &mut BitWriter {
        out.clear();
        out.put(self.code().into(), 8);
        out
    }

    /// A message's kind, and a reader of the rest. Both forms of state packet are `LongState`.
    pub(crate) fn of(message: &[u8]) -> Decoded<(Self, BitReader<'_>)> {
        let mut reader = BitReader::new(message);
        let code = reader.take(8)? as usize;
        let kind = if code & 1 == 0 { Some(&Self::LongState) } else { KINDS.get(code >> 1) };
        Ok((*kind.ok_or(UNEXPECTED)?, reader))
    }
}

pub(crate) fn write_time(out: &mut BitWriter, time: Duration) {
    out.number(time.as_micros() as u64);
}

pub(crate) fn read_time(reader: &mut BitReader<'_>) -> Decoded<Duration> {
    read_counter(reader).map(Duration::from_micros)
}

pub(crate) fn read_slot(reader: &mut BitReader<'_>) -> Decoded<u32> {
    let slot = u32::try_from(reader.count()?).ok().filter(|slot| *slot < MAX_SLOTS);
    slot.ok_or(Fault::Invalid("a slot is out of range"))
}

/// The secret that lets a client take up its session again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ResumeToken(pub(crate) [u64; 2]);

impl ResumeToken {
    fn write(self, out: &mut BitWriter) {
        self.0.iter().for_each(|half| out.wide(*half, 64));
    }

    fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self([reader.wide(64)?, reader.wide(64)?]))
    }
}

/// The client's first message.
pub(crate) struct Hello {
    pub(crate) version: u64,
    /// The name and fingerprint of each part of the protocol.
    pub(crate) manifest: Vec<(String, u64)>,
    pub(crate) token: String,
    /// The session to take up, and how many of its `Gone` messages were applied.
    pub(crate) resume: Option<(ResumeToken, u64)>,
}

impl Hello {
    pub(crate) fn write(&self, out: &mut BitWriter) {
        Kind::Hello.begin(out).number(self.version);
        out.count(self.manifest.len() as u64);
        for (name, fingerprint) in &self.manifest {
            out.blob(name.as_bytes());
            out.wide(*fingerprint, 64);
        }
        out.blob(self.token.as_bytes());
        out.flag(self.resume.is_some());
        if let Some((token, gone)) = self.resume {
            token.write(out);
            out.number(gone);
        }
    }

    /// Reads nothing past the version if that is not ours.
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let version = reader.number()?;
        let mut hello = Self { version, manifest: Vec::new(), token: String::new(), resume: None };
        if version == VERSION {
            for _ in 0..reader.count()? {
                hello.manifest.push((reader.text()?, reader.wide(64)?));
            }
            hello.token = reader.text()?;
            if reader.flag()? {
                hello.resume = Some((ResumeToken::read(reader)?, read_counter(reader)?));
            }
        }
        Ok(hello)
    }
}

/// The server's first message.
#[derive(Clone, Copy)]
pub(crate) struct Welcome {
    pub(crate) client: ClientId,
    pub(crate) resumed: bool,
    pub(crate) tick: u64,
    /// The sequence number of the first state packet.
    pub(crate) seq: u64,
    pub(crate) time: Duration,
    pub(crate) grace: Duration,
    pub(crate) epoch: u64,
    pub(crate) token: ResumeToken,
}

impl Welcome {
    pub(crate) fn write(&self, out: &mut BitWriter) {
        Kind::Welcome.begin(out).wide(self.epoch, 64);
        self.token.write(out);
        out.number(self.client.get());
        out.flag(self.resumed);
        out.number(self.tick);
        out.number(self.seq);
        write_time(out, self.time);
        write_time(out, self.grace);
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            epoch: reader.wide(64)?,
            token: ResumeToken::read(reader)?,
            client: ClientId::new(reader.number()?),
            resumed: reader.flag()?,
            tick: read_counter(reader)?,
            seq: read_counter(reader)?,
            time: read_time(reader)?,
            grace: read_time(reader)?,
        })
    }
}

/// The end of a replica. These are counted, so that a resumed session gets those it missed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gone {
    Slot {
        slot: u32,
        tick: u64,
        reason: DespawnReason,
    },
    /// A level actor that no longer exists, whether or not the client ever had a record of it.
    Level(ActorId),
}

const REASONS: [DespawnReason; 3] =
    [DespawnReason::Destroyed, DespawnReason::Irrelevant, DespawnReason::TornOff];

impl Gone {
    pub(crate) fn write(self, out: &mut BitWriter) {
        Kind::Gone.begin(out);
        match self {
            Self::Slot { slot, tick, reason } => {
                out.put(REASONS.iter().position(|known| *known == reason).unwrap_or(0) as u64, 2);
                out.count(slot.into());
                out.number(tick);
            }
            Self::Level(id) => {
                out.put(REASONS.len() as u64, 2);
                out.number(id.0);
            }
        }
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        match REASONS.get(reader.take(2)? as usize) {
            Some(&reason) => {
                Ok(Self::Slot { reason, slot: read_slot(reader)?, tick: read_counter(reader)? })
            }
            None => match ActorId(reader.number()?) {
                id if id.is_level() => Ok(Self::Level(id)),
                _ => Err(Fault::Invalid("an actor's id is out of range")),
            },
        }
    }
}
