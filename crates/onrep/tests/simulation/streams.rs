//! Byte streams both ways, over random links that are cut and resumed.
//!
//! A reader gets exactly the bytes that were written, in order, and reaches the end only of a stream
//! that was finished. A stream breaks only for a cause, and then each end that is left hears of it.

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{StreamReader, StreamWriter};

use crate::network::conditions;

const TICKS: u32 = 150;

/// One stream, as both of its ends see it. Its name is its position among the transfers.
struct Transfer {
    content: Vec<u8>,
    writer: Option<StreamWriter>,
    reader: Option<StreamReader>,
    written: usize,
    read: usize,
    is_finished: bool,
    has_reached_end: bool,
    /// An end was dropped, or the connection was lost.
    may_break: bool,
}

impl Transfer {
    fn write(&mut self, most: usize) {
        let Some(writer) = &mut self.writer else { return };
        let rest = &self.content[self.written..];
        match writer.write(&rest[..rest.len().min(most)]) {
            Ok(count) => self.written += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            Err(error) => {
                assert!(self.may_break, "a writer failed for no cause: {error}");
                self.writer = None;
            }
        }
        if let Some(writer) = self.writer.take_if(|_| self.written == self.content.len()) {
            writer.finish();
            self.is_finished = true;
        }
    }

    fn read(&mut self, buffer: &mut [u8]) {
        let Some(reader) = &mut self.reader else { return };
        match reader.read(buffer) {
            Ok(0) => {
                assert!(self.is_finished, "a stream ended that was not finished");
                assert_eq!(self.read, self.content.len(), "a stream ended early");
                self.has_reached_end = true;
                self.reader = None;
            }
            Ok(count) => {
                let expected = &self.content[self.read..self.written];
                assert!(expected.starts_with(&buffer[..count]), "a reader got other bytes");
                self.read += count;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => {
                assert!(self.may_break, "a reader failed for no cause: {error}");
                self.reader = None;
            }
        }
    }

    /// Whether each end knows how it came out.
    fn is_over(&self) -> bool {
        self.writer.is_none() && self.reader.is_none() && (self.has_reached_end || self.may_break)
    }
}

struct Run {
    rng: Rng,
    net: Harness,
    client: ClientId,
    transfers: Vec<Transfer>,
    buffer: Vec<u8>,
    is_newest_link_cut: bool,
    /// A side may still have a link that was cut, and open a stream on it.
    may_be_on_cut_link: bool,
}

pub fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let protocol = Protocol::builder("streams").build().unwrap();
    let grace = Duration::from_secs(rng.choice([0, 60]).unwrap());
    let mut net = Harness::with_config(&protocol, ServerConfig::default().resume_grace(grace));
    let client = net.add_client(conditions(&mut rng));
    let budget = rng.choice([None, Some(20_000), Some(2_000_000)]).unwrap();
    let buffer = vec![0; 1 << 16];
    let mut run = Run {
        rng,
        net,
        client,
        transfers: Vec::new(),
        buffer,
        is_newest_link_cut: false,
        may_be_on_cut_link: false,
    };
    for _ in 0..TICKS {
        _ = run.net.server().set_bandwidth(client, budget);
        run.make_move();
        run.step(false);
    }

    _ = run.net.server().set_bandwidth(client, None);
    run.net.link(client).set(Conditions::default());
    run.net.set_tick(Duration::from_millis(250));
    // What a thin link has already taken in still leaves it at that link's pace.
    for _ in 0..20_000 {
        if run.transfers.iter().all(Transfer::is_over) {
            return;
        }
        run.step(true);
    }
    panic!("an end of a stream never heard how it came out");
}

impl Run {
    fn make_move(&mut self) {
        let chosen = self.rng.usize(..self.transfers.len().max(1));
        match (self.rng.u8(..200), self.transfers.get_mut(chosen)) {
            (..10, _) => self.open(),
            (10 | 11, Some(transfer)) => transfer.may_break |= transfer.writer.take().is_some(),
            (12 | 13, Some(transfer)) => transfer.may_break |= transfer.reader.take().is_some(),
            (14, _) => {
                self.net.link(self.client).cut();
                self.is_newest_link_cut = true;
                self.may_be_on_cut_link = true;
                for transfer in &mut self.transfers {
                    transfer.may_break = true;
                }
            }
            (15..20, _) => self.net.link(self.client).set(conditions(&mut self.rng)),
            _ => {}
        }
    }

    fn open(&mut self) {
        let name = self.transfers.len().to_string();
        let writer = if self.rng.bool() {
            self.net.server().open_stream(self.client, &name)
        } else {
            self.net.client(self.client).open_stream(&name)
        };
        let Ok(writer) = writer else { return };
        // Now and then it is longer than a stream's window.
        let longest = if self.rng.u8(..40) == 0 { 1_200_000 } else { 20_000 };
        let mut content = vec![0; self.rng.usize(..longest) * self.rng.usize(..8).min(1)];
        self.rng.fill(&mut content);
        self.transfers.push(Transfer {
            content,
            writer: Some(writer),
            reader: None,
            written: 0,
            read: 0,
            is_finished: false,
            has_reached_end: false,
            may_break: self.may_be_on_cut_link,
        });
    }

    /// One tick. Unless `is_eager`, each end does a random amount, and often nothing.
    fn step(&mut self, is_eager: bool) {
        for transfer in &mut self.transfers {
            let mut amount = || if is_eager { 1 << 16 } else { 1 << self.rng.usize(..=16) };
            transfer.write(amount() * 4);
            transfer.read(&mut self.buffer[..amount()]);
        }
        self.net.step();
        for event in self.net.take_server_events() {
            if let ServerEvent::Stream { reader, .. } = event {
                self.give_reader(reader);
            }
        }
        for event in self.net.take_events(self.client) {
            match event {
                ClientEvent::Stream(reader) => self.give_reader(reader),
                ClientEvent::Connected { .. } if !self.is_newest_link_cut => {
                    self.may_be_on_cut_link = false
                }
                ClientEvent::Interrupted(_) | ClientEvent::Disconnected(_) => {
                    self.net.reconnect(self.client, conditions(&mut self.rng));
                    self.is_newest_link_cut = false;
                }
                _ => {}
            }
        }
    }

    fn give_reader(&mut self, reader: StreamReader) {
        let transfer = &mut self.transfers[reader.name().parse::<usize>().unwrap()];
        assert!(transfer.reader.is_none() && transfer.read == 0, "a stream was opened twice");
        transfer.reader = Some(reader);
    }
}
