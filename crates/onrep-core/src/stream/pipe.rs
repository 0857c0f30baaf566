//! The game's ends of a byte stream.
//!
//! Each shares a buffer with its connection, which moves the bytes when it sends and receives. The
//! game may use its end on any thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;

use super::WINDOW;

/// What the game's end and the connection share.
#[derive(Default)]
pub(super) struct Pipe {
    pub bytes: VecDeque<u8>,
    /// No more will be added.
    pub finished: bool,
    /// The peer's end or the connection is gone.
    pub broken: bool,
}

pub(super) type SharedPipe = Arc<Mutex<Pipe>>;

/// Whether the game has dropped its end.
pub(super) fn is_abandoned(pipe: &SharedPipe) -> bool {
    Arc::strong_count(pipe) == 1
}

/// The sending end of a byte stream, for data too large for a field or a call.
///
/// `write` takes what fits and fails with [`WouldBlock`](io::ErrorKind::WouldBlock) when the
/// reader is behind; try again next tick. Dropping it without [`finish`](Self::finish) breaks the
/// stream.
pub struct StreamWriter(pub(super) SharedPipe);

impl StreamWriter {
    /// Ends the stream after what has been written.
    pub fn finish(self) {
        self.0.lock().finished = true;
    }
}

impl io::Write for StreamWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut pipe = self.0.lock();
        if pipe.broken {
            return Err(io::Error::new(
                io::ErrorKind::BrokenPipe,
                "the reader or the connection is gone",
            ));
        }
        let taken = bytes.len().min(WINDOW - pipe.bytes.len());
        if taken == 0 && !bytes.is_empty() {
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
    pub(super) name: String,
    pub(super) pipe: SharedPipe,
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
