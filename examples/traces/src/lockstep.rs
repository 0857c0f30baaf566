//! Real QUIC under a simulated clock.
//!
//! A poll waits for what the other end has flushed, so the clock never runs ahead of the network
//! and a replay goes as fast as loopback can carry it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use onrep::link::{Arrival, Channel, Connection, Disconnect, Listener};
use onrep::quic;

/// A message that takes longer is taken to be lost.
const PATIENCE: Duration = Duration::from_secs(1);
const HANDSHAKE: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_micros(20);

pub struct Lockstep {
    link: Box<dyn Connection>,
    unflushed: u64,
    /// The messages flushed to the other end, and to this one, that have yet to arrive.
    outbound: Arc<AtomicU64>,
    inbound: Arc<AtomicU64>,
    arrived: VecDeque<(Arrival, Vec<u8>)>,
}

/// The server's end, the client's, and the listener that has to outlive them.
pub fn loopback() -> Result<(Lockstep, Lockstep, quic::Listener)> {
    let identity = quic::Identity::self_signed()?;
    let trust = quic::Trust::fingerprint(identity.fingerprint());
    let mut listener = quic::Listener::bind("127.0.0.1:0", identity)?;
    let mut client = quic::connect(&listener.local_addr().to_string(), trust)?;
    let start = Instant::now();
    let server = loop {
        client.poll(Duration::ZERO);
        if let Some(server) = listener.accept() {
            break server;
        } else if let Some(reason) = client.closed() {
            bail!("cannot connect over loopback: {reason}");
        }
        ensure!(start.elapsed() < HANDSHAKE, "no answer over loopback; check the firewall");
        std::thread::sleep(NAP);
    };
    let (down, up) = (Arc::default(), Arc::default());
    let end = |link, outbound, inbound| Lockstep {
        link,
        unflushed: 0,
        outbound: Arc::clone(outbound),
        inbound: Arc::clone(inbound),
        arrived: VecDeque::new(),
    };
    Ok((end(server, &down, &up), end(Box::new(client), &up, &down), listener))
}

impl Connection for Lockstep {
    fn poll(&mut self, now: Duration) {
        let (mut due, start) = (self.inbound.swap(0, Ordering::Relaxed), Instant::now());
        loop {
            self.link.poll(now);
            let mut message = Vec::new();
            while let Some(arrival) = self.link.recv(&mut message) {
                let arrival = Arrival::new(arrival.channel, now);
                self.arrived.push_back((arrival, std::mem::take(&mut message)));
                due = due.saturating_sub(1);
            }
            if due == 0 || start.elapsed() > PATIENCE || self.link.closed().is_some() {
                return;
            }
            std::thread::sleep(NAP);
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let arrival;
        (arrival, *message) = self.arrived.pop_front()?;
        Some(arrival)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.unflushed += 1;
        self.link.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.outbound.fetch_add(std::mem::take(&mut self.unflushed), Ordering::Relaxed);
        self.link.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.link.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.link.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.link.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.link.closed().filter(|_| self.arrived.is_empty())
    }
}
