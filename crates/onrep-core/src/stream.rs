//! Raw byte streams, carried in unordered messages so that they hold up nothing else.
//!
//! The reader grants credit, so neither side ever holds more than [`WINDOW`] of a stream.
//!
//! ```text
//! writer                          reader
//! Open "map"                ->    the game gets a StreamReader
//!                           <-    Credit: up to 512 KiB
//! Data at 0, at 16 KiB, ..  ->
//!                           <-    Credit: further, as the game reads
//! Finish, with the length   ->
//!                           <-    Close, once the game has read it all
//! ```

mod pipe;
mod receiving;
mod sending;

use std::collections::BTreeMap;

use self::pipe::SharedPipe;
pub use self::pipe::{StreamReader, StreamWriter};
use self::receiving::Receiving;
use self::sending::Sending;
use crate::error::Error;
use crate::link::{Channel, Connection};
use crate::schema::Limits;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::messages::{BAD_STREAM_STEP, StreamMessage, StreamStep};
use crate::wire::{Decoded, Fault};

/// The most bytes of one stream that wait on either side.
const WINDOW: usize = 512 << 10;
/// The most bytes in one `Data` message.
const CHUNK: usize = 16 << 10;
/// A longer name is cut to this many bytes.
const MAX_NAME: usize = 1024;

/// The streams of one connection. Each side numbers those that it writes.
#[derive(Default)]
pub(crate) struct Streams {
    sending: BTreeMap<u64, Sending>,
    receiving: BTreeMap<u64, Receiving>,
    next_id: u64,
}

impl Streams {
    pub(crate) fn open(&mut self, name: &str, limits: &Limits) -> Result<StreamWriter, Error> {
        let name = name[..name.floor_char_boundary(MAX_NAME)].to_owned();
        if self.sending.len() >= limits.streams {
            return Err(Error::OverLimit { name, limit: Limits::STREAMS });
        }
        let pipe = SharedPipe::default();
        self.sending.insert(self.next_id, Sending::new(name, pipe.clone()));
        self.next_id += 1;
        Ok(StreamWriter(pipe))
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.sending.is_empty() && self.receiving.is_empty()
    }

    /// Takes in a `Stream` message, and returns the stream if it opens one.
    ///
    /// A message for an unknown stream is ignored: it may have crossed that stream's `Close`.
    pub(crate) fn receive(
        &mut self,
        reader: &mut BitReader<'_>,
        limits: &Limits,
    ) -> Decoded<Option<StreamReader>> {
        let StreamMessage { id, step } = StreamMessage::read(reader)?;
        match step {
            StreamStep::Open { name } => return self.accept(id, name, limits).map(Some),
            StreamStep::Data { offset, bytes } => {
                if let Some(stream) = self.receiving.get_mut(&id) {
                    stream.add_chunk(offset, bytes)?;
                }
            }
            StreamStep::Finish { total } => {
                if let Some(stream) = self.receiving.get_mut(&id) {
                    stream.set_total(total);
                }
            }
            StreamStep::Abort { .. } => {
                if let Some(stream) = self.receiving.get(&id) {
                    stream.pipe.lock().broken = true;
                }
            }
            StreamStep::Credit { offset } => {
                if let Some(stream) = self.sending.get_mut(&id) {
                    stream.credit = offset;
                }
            }
            StreamStep::Close => {
                if let Some(stream) = self.sending.remove(&id) {
                    stream.pipe.lock().broken = true;
                }
            }
        }
        Ok(None)
    }

    fn accept(&mut self, id: u64, name: String, limits: &Limits) -> Decoded<StreamReader> {
        if self.receiving.contains_key(&id) {
            return Err(BAD_STREAM_STEP);
        }
        if self.receiving.len() >= limits.streams || name.len() > MAX_NAME {
            return Err(Fault::Limit(Limits::STREAMS));
        }
        let stream = Receiving::default();
        let pipe = stream.pipe.clone();
        self.receiving.insert(id, stream);
        Ok(StreamReader { name, pipe })
    }

    /// Sends what is due, with about `room` bytes of data, and returns the bytes sent.
    pub(crate) fn send(
        &mut self,
        link: &mut dyn Connection,
        out: &mut BitWriter,
        room: usize,
    ) -> usize {
        // More would only wait in the transport, where it holds memory and cannot be taken back.
        let room = room.min(WINDOW.saturating_sub(link.queued()));
        let room_per_stream = room.div_ceil(self.sending.len().max(1));

        let mut sender = StepSender { link, out, bytes_sent: 0 };
        self.receiving.retain(|&id, stream| {
            if stream.is_over() {
                sender.send(id, StreamStep::Close);
                return false;
            }
            stream.grant_credit(id, &mut sender);
            true
        });
        for (&id, stream) in &mut self.sending {
            stream.send(id, room_per_stream, &mut sender);
        }
        sender.bytes_sent
    }
}

/// The game's ends outlive the connection, and have to learn that it is gone.
impl Drop for Streams {
    fn drop(&mut self) {
        for stream in self.sending.values() {
            stream.pipe.lock().broken = true;
        }
        for stream in self.receiving.values() {
            stream.pipe.lock().broken = true;
        }
    }
}

/// Sends each step of a stream on its channel, and counts the bytes.
struct StepSender<'a> {
    link: &'a mut dyn Connection,
    out: &'a mut BitWriter,
    bytes_sent: usize,
}

impl StepSender<'_> {
    fn send(&mut self, id: u64, step: StreamStep<'_>) {
        // Data cannot overtake its stream's `Open`, because it waits for the first `Credit`.
        let is_data = matches!(step, StreamStep::Data { .. });
        let channel = if is_data { Channel::Unordered } else { Channel::Ordered };
        let message = StreamMessage { id, step }.write(self.out);
        self.link.send(channel, message);
        self.bytes_sent += message.len();
    }
}
