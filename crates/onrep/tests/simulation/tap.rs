//! The server's end of a link, watched. On cue it also loses datagrams, repeats old ones, and
//! holds streams.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, SimulatedConnection};
use onrep_core::__internal::{self, Tapped};

use crate::secrets;

#[derive(Default)]
pub struct Watch {
    /// The server has sent its first message, which accepts the client.
    pub welcomed: bool,
    /// The server has let go of the link.
    pub dropped: bool,
    pub markers: Vec<u64>,
    /// Of every message but the first, which holds random secrets.
    pub digest: u64,
    pub lose_datagrams: bool,
    pub hold_ordered: bool,
    pub hold_unordered: bool,
    /// Every datagram so far, to the client and from it.
    pub past: [Vec<Vec<u8>>; 2],
    /// Those that are to arrive again.
    pub echoes: [Option<Vec<u8>>; 2],
}

pub struct Watcher {
    watch: Arc<Mutex<Watch>>,
    held: Vec<(Channel, Vec<u8>)>,
    now: Duration,
}

pub type Tap = Tapped<Watcher>;

pub fn tap(link: SimulatedConnection) -> (Tap, Arc<Mutex<Watch>>) {
    let watch = Arc::<Mutex<Watch>>::default();
    let tap = Watcher { watch: watch.clone(), held: Vec::new(), now: Duration::ZERO };
    (Tapped { link: Box::new(link), tap }, watch)
}

impl Watch {
    fn holds(&self, channel: Channel) -> bool {
        match channel {
            Channel::Datagram => false,
            Channel::Ordered => self.hold_ordered,
            Channel::Unordered => self.hold_unordered,
        }
    }
}

impl __internal::Tap for Watcher {
    fn send(&mut self, link: &mut dyn Connection, channel: Channel, message: &[u8]) {
        let mut watch = self.watch.lock().unwrap();
        if !std::mem::replace(&mut watch.welcomed, true) {
            return link.send(channel, message);
        }
        secrets::scan(message, &mut watch.markers);
        let mut hasher = DefaultHasher::new();
        (watch.digest, channel, message).hash(&mut hasher);
        watch.digest = hasher.finish();
        if channel == Channel::Datagram {
            watch.past[0].push(message.to_vec());
        }
        if watch.holds(channel) || self.held.iter().any(|held| held.0 == channel) {
            self.held.push((channel, message.to_vec()));
        } else if channel != Channel::Datagram || !watch.lose_datagrams {
            link.send(channel, message);
        }
    }

    fn flush(&mut self, link: &mut dyn Connection, now: Duration) {
        let mut watch = self.watch.lock().unwrap();
        if let Some(echo) = watch.echoes[0].take() {
            link.send(Channel::Datagram, &echo);
        }
        for (channel, message) in self.held.extract_if(.., |held| !watch.holds(held.0)) {
            link.send(channel, &message);
        }
        link.flush(now);
    }

    fn poll(&mut self, link: &mut dyn Connection, now: Duration) {
        self.now = now;
        link.poll(now);
    }

    fn recv(&mut self, link: &mut dyn Connection, message: &mut Vec<u8>) -> Option<Arrival> {
        let mut watch = self.watch.lock().unwrap();
        if let Some(echo) = watch.echoes[1].take() {
            *message = echo;
            return Some(Arrival::new(Channel::Datagram, self.now));
        }
        let arrival = link.recv(message)?;
        if arrival.channel == Channel::Datagram {
            watch.past[1].push(message.clone());
        }
        Some(arrival)
    }

    fn held_bytes(&self) -> usize {
        self.held.iter().map(|held| held.1.len()).sum()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Ok(mut watch) = self.watch.lock() {
            watch.dropped = true;
        }
    }
}
