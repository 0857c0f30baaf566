//! Watching what an end sends, and sending forged messages in its name.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use onrep::link::{self, Arrival, Channel, Connection, Disconnect, MemoryConnection};

pub struct Tapped {
    link: MemoryConnection,
    pub sent: Vec<(Channel, Vec<u8>)>,
}

/// A handle to one end of a perfect link.
#[derive(Clone)]
pub struct Tap(Arc<Mutex<Tapped>>);

impl Tap {
    pub fn pair() -> (Self, Self) {
        let tap = |link| Self(Arc::new(Mutex::new(Tapped { link, sent: Vec::new() })));
        let (first, second) = link::memory();
        (tap(first), tap(second))
    }

    pub fn lock(&self) -> MutexGuard<'_, Tapped> {
        self.0.lock().unwrap()
    }

    pub fn forge(&self, channel: Channel, message: &[u8]) {
        let link = &mut self.lock().link;
        link.send(channel, message);
        link.flush(Duration::ZERO);
    }
}

impl Connection for Tap {
    fn poll(&mut self, now: Duration) {
        self.lock().link.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.lock().link.recv(message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        let mut tapped = self.lock();
        tapped.sent.push((channel, message.to_vec()));
        tapped.link.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.lock().link.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.lock().link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.lock().link.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.lock().link.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.lock().link.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.lock().link.closed()
    }
}

/// A message, written from `docs/wire.md` alone.
#[derive(Clone, Default)]
pub struct Bits(Vec<bool>);

impl Bits {
    pub fn kind(code: u8) -> Self {
        Self::default().bits(code.into(), 8)
    }

    pub fn bits(mut self, value: u64, width: u32) -> Self {
        self.0.extend((0..width).map(|bit| value >> bit & 1 == 1));
        self
    }

    pub fn count(self, count: u64) -> Self {
        let (class, width) = (0..).zip([2, 7, 16, 40]).find(|class| count >> class.1 == 0).unwrap();
        self.bits(class, 2).bits(count, width)
    }

    pub fn number(self, number: u64) -> Self {
        let extra = (number | 1).ilog2() / 8;
        self.bits(extra.into(), 3).bits(number, 8 * (extra + 1))
    }

    pub fn gamma(self, number: u64) -> Self {
        let low = number.ilog2();
        self.bits(1 << low, low + 1).bits(number, low)
    }

    pub fn text(self, text: &str) -> Self {
        text.bytes().fold(self.count(text.len() as u64), |out, byte| out.bits(byte.into(), 8))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let byte =
            |bits: &[bool]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | u8::from(*bit));
        self.0.chunks(8).map(byte).collect()
    }
}
