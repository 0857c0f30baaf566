//! One client, and the account of what it and the server have sent each other.

use std::time::Duration;

use fastrand::Rng;
use onrep::StreamReader;
use onrep::link::Disconnect;
use onrep::prelude::*;

use super::actors::{Pawn, Prop, noise, protocol};
use super::tab::Tab;
use super::transfer::Transfer;

const MAX_TRANSFERS: usize = 3;

pub struct Player {
    pub id: ClientId,
    pub pawn: Ref<Pawn>,
    /// The index of its weather.
    pub path: usize,
    pub end: Option<Disconnect>,
    /// Only a page has one.
    pub tab: Option<Tab>,
    client: Client,
    calls_up: u32,
    calls_down: u32,
    /// Both ways. A stream's name is its index here.
    transfers: Vec<Transfer>,
}

impl Player {
    pub fn new(
        id: ClientId,
        pawn: Ref<Pawn>,
        path: usize,
        connection: quic::Connection,
        tab: Option<Tab>,
    ) -> Self {
        let config = ClientConfig::default().token(id.get().to_string());
        let client = Client::new(&protocol(), connection, config);
        Self {
            id,
            pawn,
            path,
            end: None,
            tab,
            client,
            calls_up: 0,
            calls_down: 0,
            transfers: vec![],
        }
    }

    /// Makes calls and opens streams, on both sides.
    pub fn act(&mut self, server: &mut Server, rng: &mut Rng) {
        while rng.u8(..4) == 0 {
            self.client.world_mut().call(self.pawn).up(self.calls_up, noise(rng, 2000)).unwrap();
            self.calls_up += 1;
        }
        while rng.u8(..4) == 0 {
            server.world_mut().call(self.pawn).down(self.calls_down, noise(rng, 2000)).unwrap();
            self.calls_down += 1;
        }
        if self.transfers.len() < MAX_TRANSFERS && rng.u8(..200) == 0 {
            let name = self.transfers.len().to_string();
            let is_upload = rng.bool();
            let writer = match is_upload {
                true => self.client.open_stream(&name),
                false => server.open_stream(self.id, &name),
            };
            let bytes = noise(rng, 700_000);
            trace!("{:?} streams {} bytes, upload {is_upload}", self.id, bytes.len());
            self.transfers.push(Transfer::new(writer.unwrap(), bytes));
        }
    }

    pub fn on_stream(&mut self, reader: StreamReader) {
        let index: usize = reader.name().parse().unwrap();
        self.transfers[index].reader = Some(reader);
    }

    pub fn frame(&mut self, now: Duration) {
        self.client.receive(now);
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Stream(reader) => self.on_stream(reader),
                ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                    self.end = Some(reason);
                }
                _ => {}
            }
        }
        if self.end.is_none() {
            for transfer in &mut self.transfers {
                transfer.step();
            }
        }
        self.client.send(now);
    }

    fn calls_run_here(&self) -> &[u32] {
        self.client.world().get(self.pawn).map_or(&[], |pawn| &pawn.calls)
    }

    pub fn check_order(&self, server: &Server) {
        for calls in [self.calls_run_here(), &server.world()[self.pawn].calls] {
            let is_counting = calls.iter().copied().eq(0..calls.len() as u32);
            assert!(is_counting, "call order: {:?} ran {calls:?}", self.id);
        }
    }

    pub fn check_freshness(&self, oldest_allowed: Duration, now: Duration) {
        let written = Duration::from_micros(self.client.world()[self.pawn].written_micros);
        assert!(
            written >= oldest_allowed,
            "freshness: at {now:?}, {:?} has state from {written:?}, before {oldest_allowed:?}",
            self.id
        );
    }

    /// Something that has yet to arrive.
    pub fn missing(&self, server: &Server) -> Option<&'static str> {
        let world = self.client.world();
        let has_every_prop = || {
            server.world().iter::<Prop>().all(|(id, prop)| world.get(id).is_ok_and(|p| p == prop))
        };
        if !self.client.is_synced() {
            Some("the first state")
        } else if self.calls_run_here().len() != self.calls_down as usize {
            Some("a call to the client")
        } else if server.world()[self.pawn].calls.len() != self.calls_up as usize {
            Some("a call to the server")
        } else if !self.transfers.iter().all(|transfer| transfer.is_done) {
            Some("a byte stream")
        } else if world.len() != server.world().len() || !has_every_prop() {
            Some("an actor")
        } else {
            None
        }
    }
}
