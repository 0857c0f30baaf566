//! A link through a simulated network, on the clock that its holders pass in.
//!
//! A sender only hands buffers over; the receiver's poll runs the simulation and hands them back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use parking_lot::Mutex;

use super::ledger::{Sent, Taken, abandoned, oversized};
use super::path::{Message, Path};
use super::peak::Peak;
use super::{Arrival, Channel, Conditions, Connection, Disconnect, DisconnectKind, MAX_DATAGRAM};

/// Makes the two ends of a link with the given conditions, and a handle that changes them.
///
/// Both ends must be given the same clock. A message leaves at the time of its flush, and
/// [`Arrival::at`] is exactly when it arrived. With default conditions all messages arrive at
/// once and in order.
///
/// ```
/// # use onrep_core::link::{Channel, Conditions, Connection, simulated};
/// # use std::time::Duration;
/// let delay = Duration::from_millis(50);
/// let (mut server, mut client, _control) = simulated(Conditions::default().delay(delay));
/// server.send(Channel::Datagram, b"state");
/// server.flush(Duration::ZERO);
///
/// client.poll(Duration::from_secs(1));
/// assert_eq!(client.recv(&mut Vec::new()).unwrap().at, delay);
/// ```
pub fn simulated(
    conditions: Conditions,
) -> (SimulatedConnection, SimulatedConnection, LinkControl) {
    let network = Network {
        paths: [0, 1].map(|direction| Path::new(conditions.clone(), direction)),
        conditions,
        flushed: [0; 2],
        clock: None,
        dark_since: None,
        cut: false,
        timed_out: false,
    };
    let link = Arc::new(Link { taken: Default::default(), network: Mutex::new(network) });
    let end = |side| SimulatedConnection::new(link.clone(), side);
    (end(0), end(1), LinkControl { link })
}

/// Arrays are indexed by the side that sends.
struct Link {
    taken: [Taken; 2],
    network: Mutex<Network>,
}

struct Network {
    paths: [Path; 2],
    conditions: Conditions,
    flushed: [u64; 2],
    /// The latest time that either end has passed in.
    clock: Option<Duration>,
    dark_since: Option<Duration>,
    cut: bool,
    timed_out: bool,
}

impl Network {
    fn now(&self) -> Duration {
        self.clock.unwrap_or_default()
    }

    fn observe(&mut self, now: Duration) {
        let now = self.now().max(now);
        self.clock = Some(now);
        if self.conditions.is_blackout() {
            let since = *self.dark_since.get_or_insert(now);
            self.timed_out |= now - since > self.conditions.timeout;
        }
    }

    fn set(&mut self, conditions: Conditions) {
        let conditions = if self.cut || self.timed_out { conditions.loss(1.0) } else { conditions };
        self.dark_since = self.dark_since.or(self.clock).filter(|_| conditions.is_blackout());
        let now = self.now();
        self.paths.iter_mut().for_each(|path| path.set(conditions.clone(), now));
        self.conditions = conditions;
    }
}

/// An end of a link, for [`LinkControl`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The first end that [`simulated`] returns, or a [`Conditioned`](super::Conditioned) itself.
    First,
    /// Its peer.
    Second,
}

/// Changes a link while it runs. A change takes effect at the latest time that either end has
/// been given.
#[derive(Clone)]
pub struct LinkControl {
    link: Arc<Link>,
}

impl LinkControl {
    /// Replaces the conditions. Packets already in flight arrive as they would have.
    ///
    /// During a blackout (a [loss](Conditions::loss) of `1.0`) datagrams are lost and reliable
    /// messages wait. One that outlasts the [timeout](Conditions::timeout) ends both sides with
    /// [`TimedOut`](DisconnectKind::TimedOut).
    pub fn set(&self, conditions: Conditions) {
        self.link.network.lock().set(conditions);
    }

    /// Kills the link for good, with all that is on it. Neither end knows until the timeout.
    pub fn cut(&self) {
        let mut network = self.link.network.lock();
        network.cut = true;
        let conditions = network.conditions.clone();
        network.set(conditions);
        network.paths.iter_mut().for_each(Path::clear);
    }

    /// The bytes of all the messages that `from` has flushed, whether or not they arrived.
    pub fn bytes_sent(&self, from: Side) -> u64 {
        self.link.network.lock().flushed[from as usize]
    }

    /// Loses the next `count` datagrams that `from` flushes. Zero cancels an earlier request.
    pub fn drop_next_datagrams(&self, from: Side, count: usize) {
        let mut network = self.link.network.lock();
        let now = network.now();
        let path = &mut network.paths[from as usize];
        path.advance(now);
        path.doomed = count;
    }
}

impl fmt::Debug for LinkControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LinkControl").field(&self.link.network.lock().conditions).finish()
    }
}

/// One end of a [`simulated`] link.
pub struct SimulatedConnection {
    link: Arc<Link>,
    side: usize,
    outbox: Vec<Message>,
    sent: Sent,
    /// Empty buffers for `send`.
    spare: Vec<Vec<u8>>,
    /// Messages and bytes per flush, which bound `spare`.
    count_peak: Peak,
    size_peak: Peak,
    /// The bandwidth for datagrams as of the last poll, if it is limited.
    rate: Option<u64>,
    /// Bytes of datagrams that were waiting at the last poll or have been sent since.
    waiting: usize,
    inbox: VecDeque<Message>,
    /// Buffers that `recv` is done with.
    spent: Vec<Vec<u8>>,
    max_message: usize,
    end: Option<Disconnect>,
}

impl SimulatedConnection {
    fn new(link: Arc<Link>, side: usize) -> Self {
        let rate = link.network.lock().conditions.bandwidth;
        Self {
            link,
            side,
            outbox: Vec::new(),
            sent: Sent::default(),
            spare: Vec::new(),
            count_peak: Peak::default(),
            size_peak: Peak::default(),
            rate,
            waiting: 0,
            inbox: VecDeque::new(),
            spent: Vec::new(),
            max_message: usize::MAX,
            end: None,
        }
    }

    /// Takes in all that is still on its way here without waiting for it, unless the link is dark.
    pub(super) fn hurry(&mut self) {
        let mut network = self.link.network.lock();
        if !network.conditions.is_blackout() {
            let now = network.now();
            let path = &mut network.paths[1 - self.side];
            path.set(Conditions::default(), now);
            path.advance(Duration::MAX);
            self.inbox.extend(std::iter::from_fn(|| path.arrived(Duration::MAX)));
        }
    }

    /// Flushes, then sends a reason of any kind after the reliable messages.
    pub(super) fn finish(&mut self, reason: Disconnect) {
        if self.end.is_none() {
            let now = self.link.network.lock().now();
            self.flush(now);
            self.link.network.lock().paths[self.side].finish(reason.clone(), now);
            self.end = Some(reason);
        }
    }

    fn trim_spare(&mut self) {
        // Deliveries bunch up, so several flushes' worth of buffers may come back at once.
        self.spare.truncate(16 * self.count_peak.get() + 16);
        self.spare.iter_mut().for_each(|buffer| {
            buffer.clear();
            self.size_peak.trim(buffer);
        });
    }
}

impl Connection for SimulatedConnection {
    fn poll(&mut self, now: Duration) {
        if self.end.is_some() {
            return;
        }
        let mut network = self.link.network.lock();
        network.observe(now);
        let outgoing = &mut network.paths[self.side];
        let load = outgoing.load(now);
        self.rate = load.map(|load| load.0);
        self.waiting = load.map_or(0, |load| load.1);
        self.sent.vanished = outgoing.vanished;

        let incoming = &mut network.paths[1 - self.side];
        incoming.spare.append(&mut self.spent);
        incoming.advance(now);
        self.inbox.extend(std::iter::from_fn(|| incoming.arrived(now)));
        self.end = incoming.ended(now);
        if network.timed_out {
            let text = format!("nothing arrived for {:?}", network.conditions.timeout);
            self.end = Some(Disconnect::new(DisconnectKind::TimedOut, text));
        }
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let Message { channel, bytes, at } = self.inbox.pop_front()?;
        if let Some(reason) = oversized(channel, bytes.len(), self.max_message) {
            self.end = None;
            self.close(reason);
            return None;
        }
        message.clone_from(&bytes);
        self.link.taken[1 - self.side].add(channel, bytes.len());
        self.spent.push(bytes);
        Some(Arrival::new(channel, at))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        let taken = &self.link.taken[self.side];
        if self.end.is_some() || !self.sent.admit(channel, message.len(), taken) {
            return;
        }
        let mut bytes = self.spare.pop().unwrap_or_default();
        self.spare.last().inspect(|next| crate::prefetch::prefetch_slice(next, 18));
        bytes.clear();
        if channel == Channel::Datagram {
            bytes.reserve_exact(MAX_DATAGRAM);
            self.waiting += message.len();
        }
        bytes.extend_from_slice(message);
        self.size_peak.note(message.len());
        self.outbox.push(Message { channel, bytes, at: Duration::ZERO });
    }

    fn flush(&mut self, now: Duration) {
        self.count_peak.note(self.outbox.len());
        self.count_peak.tick();
        let trim = self.size_peak.tick();
        if self.outbox.is_empty() && !trim {
            return;
        }
        let mut network = self.link.network.lock();
        network.observe(now);
        network.flushed[self.side] = self.sent.total();
        let path = &mut network.paths[self.side];
        path.entering.extend(self.outbox.drain(..).map(|message| Message { at: now, ..message }));
        self.spare.append(&mut path.spare);
        drop(network);
        if trim {
            self.trim_spare();
        }
    }

    fn room(&self, horizon: Duration) -> usize {
        let room = self.sent.room(&self.link.taken[self.side]);
        let Some(rate) = self.rate else { return room };
        // The path's queue holds no more than a second.
        let budget = (rate as f64 * horizon.as_secs_f64().min(1.0)) as usize;
        let least = if self.waiting == 0 { MAX_DATAGRAM } else { 0 };
        budget.saturating_sub(self.waiting).max(least).min(room)
    }

    fn queued(&self) -> usize {
        self.sent.queued(&self.link.taken[self.side])
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.max_message = bytes;
    }

    fn close(&mut self, reason: Disconnect) {
        if self.end.is_none() && !reason.is_graceful() {
            self.outbox.clear();
            self.link.network.lock().paths[self.side].clear();
        }
        self.finish(reason);
        drop(mem::take(&mut self.inbox));
    }

    fn closed(&self) -> Option<Disconnect> {
        self.end.as_ref().filter(|_| self.inbox.is_empty()).cloned()
    }
}

impl Drop for SimulatedConnection {
    fn drop(&mut self) {
        self.outbox.clear();
        self.finish(abandoned());
    }
}

impl fmt::Debug for SimulatedConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulatedConnection").field("end", &self.end).finish_non_exhaustive()
    }
}
