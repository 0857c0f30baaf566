//! Raw byte streams, carried in unordered messages so that they hold up nothing else.
//!
//! The reader grants credit, so neither side ever holds more than [`WINDOW`] of a stream.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;

use crate::link::{Channel, Connection};
use crate::schema::Limits;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::messages::{BAD_STREAM_STEP, StreamMessage, StreamStep};
use crate::wire::{Decoded, Fault};

const WINDOW: usize = 512 << 10;
const CHUNK: usize = 16 << 10;
/// Chunks that may wait for an earlier one. A tick adds at most one that is short.
const MAX_EARLY_CHUNKS: usize = 1 << 14;
const MAX_NAME: usize = 1024;

/// What the game's handle and the connection share.
#[derive(Default)]
struct Pipe {
    bytes: VecDeque<u8>,
    /// No more will be added.
    finished: bool,
    broken: bool,
}

type Shared = Arc<Mutex<Pipe>>;

/// The sending end of a byte stream, for data too large for a field or a call.
///
/// `write` takes what fits and fails with [`WouldBlock`](io::ErrorKind::WouldBlock) when the
/// reader is behind; try again next tick. Dropping it without [`finish`](Self::finish) breaks the
/// stream.
pub struct StreamWriter(Shared);

impl StreamWriter {
    /// Ends the stream after what has been written.
    pub fn finish(self) {
        self.0.lock().finished = true;
    }
}

impl io::Write for StreamWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut pipe = self.0.lock();
        let taken = bytes.len().min(WINDOW - pipe.bytes.len());
        if pipe.broken {
            return Err(io::Error::new(
                io::ErrorKind::BrokenPipe,
                "the reader or the connection is gone",
            ));
        } else if taken == 0 && !bytes.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        pipe.bytes.extend(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The receiving end of a byte stream.
///
/// `read` fails with [`WouldBlock`](io::ErrorKind::WouldBlock) until more has arrived, and gives
/// zero at the end. Dropping it tells the writer to stop.
pub struct StreamReader {
    name: String,
    pipe: Shared,
}

impl StreamReader {
    /// The name that the peer opened the stream with.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl io::Read for StreamReader {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut pipe = self.pipe.lock();
        if !pipe.bytes.is_empty() || pipe.finished {
            pipe.bytes.read(bytes)
        } else if pipe.broken {
            Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the writer or the connection is gone",
            ))
        } else {
            Err(io::ErrorKind::WouldBlock.into())
        }
    }
}

impl fmt::Debug for StreamWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StreamWriter(..)")
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StreamReader({:?})", self.name)
    }
}

struct Sending {
    pipe: Shared,
    /// Until it has been announced.
    name: Option<String>,
    sent: u64,
    credit: u64,
    ended: bool,
}

#[derive(Default)]
struct Receiving {
    pipe: Shared,
    /// How much is in order.
    received: u64,
    early: BTreeMap<u64, Vec<u8>>,
    early_bytes: usize,
    credit: u64,
    total: Option<u64>,
}

/// The streams of one connection.
#[derive(Default)]
pub(crate) struct Streams {
    sending: BTreeMap<u64, Sending>,
    receiving: BTreeMap<u64, Receiving>,
    opened: u64,
}

fn is_abandoned(pipe: &Shared) -> bool {
    Arc::strong_count(pipe) == 1
}

impl Streams {
    pub(crate) fn open(
        &mut self,
        name: &str,
        limits: &Limits,
    ) -> Result<StreamWriter, crate::error::Error> {
        let name = name[..name.floor_char_boundary(MAX_NAME)].to_owned();
        if self.sending.len() >= limits.streams {
            return Err(crate::error::Error::OverLimit { name, limit: Limits::STREAMS });
        }
        let pipe = Shared::default();
        let stream =
            Sending { pipe: pipe.clone(), name: Some(name), sent: 0, credit: 0, ended: false };
        self.sending.insert(self.opened, stream);
        self.opened += 1;
        Ok(StreamWriter(pipe))
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.sending.is_empty() && self.receiving.is_empty()
    }

    /// Takes in a `Stream` message, which may open a stream.
    pub(crate) fn receive(
        &mut self,
        reader: &mut BitReader<'_>,
        limits: &Limits,
    ) -> Decoded<Option<StreamReader>> {
        let StreamMessage { id, step } = StreamMessage::read(reader)?;
        match (step, self.receiving.get_mut(&id)) {
            (StreamStep::Open { name }, None) => {
                if self.receiving.len() >= limits.streams || name.len() > MAX_NAME {
                    return Err(Fault::Limit(Limits::STREAMS));
                }
                let pipe = self.receiving.entry(id).or_default().pipe.clone();
                return Ok(Some(StreamReader { name, pipe }));
            }
            (StreamStep::Open { .. }, Some(_)) => return Err(BAD_STREAM_STEP),
            (StreamStep::Data { offset, bytes }, Some(stream)) => stream.take_in(offset, bytes)?,
            (StreamStep::Finish { total }, Some(stream)) => {
                stream.total = Some(total);
                stream.pipe.lock().finished = stream.received == total;
            }
            (StreamStep::Abort { .. }, Some(stream)) => stream.pipe.lock().broken = true,
            // The reader closed it first.
            (
                StreamStep::Data { .. } | StreamStep::Finish { .. } | StreamStep::Abort { .. },
                None,
            ) => {}
            (StreamStep::Credit { offset }, _) => {
                if let Some(stream) = self.sending.get_mut(&id) {
                    stream.credit = offset;
                }
            }
            (StreamStep::Close, _) => {
                if let Some(stream) = self.sending.remove(&id) {
                    stream.pipe.lock().broken = true;
                }
            }
        }
        Ok(None)
    }

    /// Sends what is due, with about `room` bytes of data, and gives the bytes sent.
    pub(crate) fn send(
        &mut self,
        link: &mut dyn Connection,
        out: &mut BitWriter,
        room: usize,
    ) -> usize {
        // More would only wait in the transport, where it holds memory and cannot be taken back.
        let share =
            room.min(WINDOW.saturating_sub(link.queued())).div_ceil(self.sending.len().max(1));
        let mut sent = 0;
        let mut send = |channel, id, step: StreamStep<'_>| {
            let message = StreamMessage { id, step }.write(out);
            link.send(channel, message);
            sent += message.len();
        };
        self.receiving.retain(|&id, stream| {
            let pipe = stream.pipe.lock();
            let over = pipe.broken
                || (pipe.finished && pipe.bytes.is_empty())
                || is_abandoned(&stream.pipe);
            let credit = stream.received + (WINDOW - pipe.bytes.len()) as u64;
            if over {
                send(Channel::Ordered, id, StreamStep::Close);
            } else if credit >= stream.credit + CHUNK as u64 {
                stream.credit = credit;
                send(Channel::Ordered, id, StreamStep::Credit { offset: credit });
            }
            !over
        });
        for (&id, stream) in self.sending.iter_mut().filter(|(_, stream)| !stream.ended) {
            if let Some(name) = stream.name.take() {
                send(Channel::Ordered, id, StreamStep::Open { name });
            }
            let (abandoned, mut pipe) = (is_abandoned(&stream.pipe), stream.pipe.lock());
            let allowed = stream.credit.saturating_sub(stream.sent).min(share as u64) as usize;
            let taken = allowed.min(pipe.bytes.len());
            for chunk in pipe.bytes.make_contiguous()[..taken].chunks(CHUNK) {
                send(
                    Channel::Unordered,
                    id,
                    StreamStep::Data { offset: stream.sent, bytes: chunk },
                );
                stream.sent += chunk.len() as u64;
            }
            pipe.bytes.drain(..taken);
            stream.ended = if pipe.finished { pipe.bytes.is_empty() } else { abandoned };
            if stream.ended {
                let step = if pipe.finished {
                    StreamStep::Finish { total: stream.sent }
                } else {
                    StreamStep::Abort { sent: stream.sent }
                };
                send(Channel::Ordered, id, step);
            }
        }
        sent
    }
}

impl Receiving {
    fn take_in(&mut self, offset: u64, chunk: &[u8]) -> Decoded<()> {
        self.early_bytes += chunk.len();
        let fits = offset >= self.received && offset + chunk.len() as u64 <= self.credit;
        let bounded = self.early_bytes <= WINDOW && self.early.len() < MAX_EARLY_CHUNKS;
        if !fits || !bounded || self.early.insert(offset, chunk.to_vec()).is_some() {
            return Err(Fault::Invalid("stream data is outside its window"));
        }
        let mut pipe = self.pipe.lock();
        while let Some(chunk) = self.early.remove(&self.received) {
            pipe.bytes.extend(&chunk);
            self.received += chunk.len() as u64;
            self.early_bytes -= chunk.len();
        }
        pipe.finished = self.total == Some(self.received);
        Ok(())
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        let sending = self.sending.values().map(|stream| &stream.pipe);
        sending
            .chain(self.receiving.values().map(|stream| &stream.pipe))
            .for_each(|pipe| pipe.lock().broken = true);
    }
}
