//! `Stream`: one step in the life of a byte stream.

use super::Kind;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, Fault};

pub(crate) const BAD_STREAM_STEP: Fault = Fault::Invalid("a stream message makes no sense");

/// From either side.
pub(crate) struct StreamMessage<'a> {
    /// Counts the streams that the writer's side has opened.
    pub(crate) id: u64,
    pub(crate) step: StreamStep<'a>,
}

/// The first four come from the stream's writer, and the last two from its reader.
pub(crate) enum StreamStep<'a> {
    Open {
        name: String,
    },
    Data {
        offset: u64,
        bytes: &'a [u8],
    },
    Finish {
        total: u64,
    },
    Abort {
        sent: u64,
    },
    /// The writer may send up to this offset.
    Credit {
        offset: u64,
    },
    Close,
}

impl<'a> StreamMessage<'a> {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        let (code, number) = match self.step {
            StreamStep::Open { .. } => (0, 0),
            StreamStep::Data { offset, .. } => (1, offset),
            StreamStep::Finish { total } => (2, total),
            StreamStep::Abort { sent } => (3, sent),
            StreamStep::Credit { offset } => (4, offset),
            StreamStep::Close => (5, 0),
        };
        Kind::Stream.begin(out);
        out.put(code, 3);
        out.number(self.id);
        out.number(number);
        match self.step {
            StreamStep::Open { name } => out.blob(name.as_bytes()),
            StreamStep::Data { bytes, .. } => {
                out.align();
                out.append(bytes, bytes.len() * 8);
            }
            _ => {}
        }
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'a>) -> Decoded<Self> {
        let code = reader.take(3)?;
        let id = reader.number()?;
        let number = read_counter(reader)?;
        let step = match code {
            0 => StreamStep::Open { name: reader.text()? },
            1 => StreamStep::Data { offset: number, bytes: reader.rest() },
            2 => StreamStep::Finish { total: number },
            3 => StreamStep::Abort { sent: number },
            4 => StreamStep::Credit { offset: number },
            5 => StreamStep::Close,
            _ => return Err(BAD_STREAM_STEP),
        };
        Ok(Self { id, step })
    }
}
