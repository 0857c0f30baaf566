//! One byte stream, from its writer to its reader.

use std::io::{ErrorKind, Read, Write};

use onrep::{StreamReader, StreamWriter};

pub struct Transfer {
    bytes: Vec<u8>,
    writer: Option<StreamWriter>,
    written: usize,
    pub reader: Option<StreamReader>,
    read: usize,
    pub is_done: bool,
}

impl Transfer {
    pub fn new(writer: StreamWriter, bytes: Vec<u8>) -> Self {
        Self { bytes, writer: Some(writer), written: 0, reader: None, read: 0, is_done: false }
    }

    /// Writes what fits, and checks what has arrived.
    pub fn step(&mut self) {
        if let Some(writer) = &mut self.writer {
            match writer.write(&self.bytes[self.written..]) {
                Ok(taken) => self.written += taken,
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
        }
        if let Some(writer) = self.writer.take_if(|_| self.written == self.bytes.len()) {
            writer.finish();
        }
        let Some(reader) = &mut self.reader else { return };
        let mut arrived = Vec::new();
        let result = reader.read_to_end(&mut arrived);
        assert!(self.bytes[self.read..].starts_with(&arrived), "a stream's bytes differ");
        self.read += arrived.len();
        match result {
            Ok(_) => {
                assert_eq!(self.read, self.bytes.len(), "a stream ended early");
                self.reader = None;
                self.is_done = true;
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
        }
    }
}
