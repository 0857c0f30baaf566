//! The server's end of a link, watched. It can also lose datagrams and hold streams on cue.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::link::{Arrival, Channel, Connection, Disconnect, SimulatedConnection};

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
}

pub struct Tap {
    link: SimulatedConnection,
    watch: Arc<Mutex<Watch>>,
    held: Vec<(Channel, Vec<u8>)>,
}

impl Tap {
    pub fn new(link: SimulatedConnection) -> (Self, Arc<Mutex<Watch>>) {
        let watch = Arc::<Mutex<Watch>>::default();
        (Self { link, watch: watch.clone(), held: Vec::new() }, watch)
    }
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

impl Connection for Tap {
    fn send(&mut self, channel: Channel, message: &[u8]) {
        let mut watch = self.watch.lock().unwrap();
        if !std::mem::replace(&mut watch.welcomed, true) {
            return self.link.send(channel, message);
        }
        secrets::scan(message, &mut watch.markers);
        let mut hasher = DefaultHasher::new();
        (watch.digest, channel, message).hash(&mut hasher);
        watch.digest = hasher.finish();
        if watch.holds(channel) || self.held.iter().any(|held| held.0 == channel) {
            self.held.push((channel, message.to_vec()));
        } else if channel != Channel::Datagram || !watch.lose_datagrams {
            self.link.send(channel, message);
        }
    }

    fn flush(&mut self, now: Duration) {
        let watch = self.watch.lock().unwrap();
        for (channel, message) in self.held.extract_if(.., |held| !watch.holds(held.0)) {
            self.link.send(channel, &message);
        }
        self.link.flush(now);
    }

    fn poll(&mut self, now: Duration) {
        self.link.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.link.recv(message)
    }

    fn room(&self, horizon: Duration) -> usize {
        self.link.room(horizon)
    }

    fn queued(&self) -> usize {
        self.link.queued() + self.held.iter().map(|held| held.1.len()).sum::<usize>()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.link.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.link.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.link.closed()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        if let Ok(mut watch) = self.watch.lock() {
            watch.dropped = true;
        }
    }
}
