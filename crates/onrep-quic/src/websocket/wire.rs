//! The bytes of one connection. A write always succeeds, and a turn reads only so much.

use std::io::{self, ErrorKind, Read, Write};

use bytes::{Buf, BytesMut};

/// What one session reads before the others get their turn.
const READ_PER_TURN: usize = 256 << 10;
/// With this much unsent, nothing more is read or made. Reading makes answers.
const MAX_BACKLOG: usize = 64 << 10;

pub struct Wire<S> {
    stream: S,
    unsent: BytesMut,
    /// TLS may hold bytes that the socket has not taken.
    is_flushed: bool,
    may_read: bool,
    left_to_read: usize,
}

impl<S: Read + Write> Wire<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, unsent: BytesMut::new(), is_flushed: true, may_read: true, left_to_read: 0 }
    }

    pub fn on_ready(&mut self) {
        self.may_read = true;
    }

    pub fn start_turn(&mut self) {
        self.left_to_read = READ_PER_TURN;
    }

    /// Whether the turn ended with more to read.
    pub fn is_cut_short(&self) -> bool {
        self.left_to_read == 0
    }

    pub fn is_backed_up(&self) -> bool {
        self.unsent.len() > MAX_BACKLOG
    }

    /// Whether the socket has taken all that was written.
    pub fn is_clear(&self) -> bool {
        self.unsent.is_empty() && self.is_flushed
    }

    /// Gives the socket as much as it takes.
    pub fn send(&mut self) -> io::Result<()> {
        match self.send_all() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            result => result,
        }
    }

    fn send_all(&mut self) -> io::Result<()> {
        while !self.is_clear() {
            if !self.unsent.is_empty() {
                let written = self.stream.write(&self.unsent)?;
                self.unsent.advance(written);
            }
            self.is_flushed = false;
            self.stream.flush()?;
            self.is_flushed = true;
        }
        Ok(())
    }
}

impl<S: Read + Write> Read for Wire<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.may_read || self.is_cut_short() || self.is_backed_up() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let result = self.stream.read(buffer);
        match &result {
            Ok(read) => self.left_to_read = self.left_to_read.saturating_sub(*read),
            Err(error) => self.may_read = error.kind() != ErrorKind::WouldBlock,
        }
        result
    }
}

impl<S> Write for Wire<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
