//! Every message, each as a type that both writes and reads it.
//!
//! To add one: add its [`Kind`] at the end, write its type in this folder, and handle it in
//! `server/inbound.rs` or `client/messages.rs`. The compiler then asks for its account in
//! `profile/ledger.rs`. New bytes need a new [`VERSION`](super::VERSION), and a line in
//! `docs/wire.md`.

mod call;
mod clock;
mod gone;
mod input;
mod inputs;
mod level;
mod login;
mod redirect;
mod reply;
mod state;
mod stream;
mod unreliable_calls;
mod writes;

use std::time::Duration;

pub(crate) use call::{CallHeader, CallTime, UNKNOWN_CALL, read_arguments};
pub(crate) use clock::{Ping, Pong, TimeScale};
pub use gone::DespawnReason;
pub(crate) use gone::{Destroyed, Gone, GoneAck, GoneEntry};
pub(crate) use input::{
    HANDLES, InputTimes, MAX_IN_FRAME, SameInputs, TimedInput, whole_input, write_same_input,
};
pub(crate) use inputs::{InputsHeader, PossessionEnd, PossessionEndReason};
pub(crate) use level::{LevelChange, LevelReport, LevelSynced, NewEra, Unloading};
pub(crate) use login::{Hello, LoginSeen, Resume, ResumeToken, Synced, Welcome};
pub(crate) use reply::ReplyHeader;
pub(crate) use state::{Ack, Await, Receipt, RecordHeader};
pub(crate) use stream::{BAD_STREAM_STEP, StreamMessage, StreamStep};
pub(crate) use unreliable_calls::{CallPacker, MAX_UNRELIABLE, UnreliableCalls, split_call};
pub(crate) use writes::WritesHeader;

use super::bits::{BitReader, BitWriter};
use super::packet::{MAX_SLOTS, read_counter};
use super::{Decoded, Fault};
use crate::ids::{Slot, Tick};

pub(crate) const UNEXPECTED: Fault = Fault::Invalid("a message of a kind not expected here");

macro_rules! kinds {
    ($($kind:ident),*) => {
        /// The first byte of a message is its kind's position here, times two, plus one. A datagram
        /// with an even first byte is a state packet with the short header.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($kind),*
        }

        const KINDS: &[Kind] = &[$(Kind::$kind),*];
    };
}

kinds! {
    Hello, Welcome, State, Ack, Ping, Pong, UnreliableCalls, Call, Record, Receipt, Gone, GoneAck,
    Synced, Inputs, Stream, Await, PossessionEnd, LoginSeen, TimeScale, SameInputs, Writes,
    Reply, CallInEra, LevelLoaded, LevelUnloaded, LevelReport, LevelSynced, Redirect
}

impl Kind {
    pub(in crate::wire) const fn code(self) -> u8 {
        (self as u8) << 1 | 1
    }

    /// Empties `out`, and starts a message of this kind in it.
    fn begin(self, out: &mut BitWriter) {
        out.clear();
        out.put(self.code().into(), 8);
    }

    /// A message's kind, and a reader of what follows its first byte.
    pub(crate) fn of(message: &[u8]) -> Decoded<(Self, BitReader<'_>)> {
        let mut reader = BitReader::new(message);
        let code = reader.take(8)? as usize;
        if code & 1 == 0 {
            return Ok((Self::State, reader));
        }
        Ok((*KINDS.get(code >> 1).ok_or(UNEXPECTED)?, reader))
    }
}

fn write_time(out: &mut BitWriter, time: Duration) {
    out.number(time.as_micros() as u64);
}

fn read_time(reader: &mut BitReader<'_>) -> Decoded<Duration> {
    read_counter(reader).map(Duration::from_micros)
}

fn read_tick(reader: &mut BitReader<'_>) -> Decoded<Tick> {
    read_counter(reader).map(Tick)
}

fn read_slot(reader: &mut BitReader<'_>) -> Decoded<Slot> {
    let slot = reader.count()?;
    if slot >= MAX_SLOTS as usize {
        return Err(Fault::Invalid("a slot is out of range"));
    }
    Ok(Slot::from(slot))
}
