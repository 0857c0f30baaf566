//! A connection's congestion controller, which quinn and the session both hold.
//!
//! quinn tells a controller of every acknowledgement and loss, and lends it out only to be read.
//! The session needs that news too, and has to let packets past the window at times. So quinn is
//! given a handle, and the state behind it lasts as long as the connection, whatever its path.
//!
//! While quinn has something that its window holds back, it sends no acknowledgements either. Two
//! peers with full windows then starve each other. So the sender keeps to the algorithm's window
//! by itself, through [`Room`], and quinn is shown a slightly larger one that it seldom reaches.

mod floor;
mod round;
mod window;

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory};

use self::window::Window;
use crate::config::{BuildController, Config};

/// quinn neither fills nor paces a window that is past `u32::MAX`.
const NO_LIMIT: u64 = 1 << 32;
/// A packet that only acknowledges is no larger, unless very many packets have been lost.
const LARGEST_BARE_ACK: u64 = 128;
/// About what QUIC adds to a packet of stream data.
const PACKET_OVERHEAD: u64 = 48;

#[derive(Clone)]
pub struct Congestion(Arc<Mutex<State>>);

struct State {
    /// `None` until quinn has made the first path.
    algorithm: Option<Box<dyn Controller>>,
    other_controller: Option<BuildController>,
    lifted: bool,
    /// quinn is starting afresh on what is known to be the same path.
    keeps_window: bool,
    mtu: u64,
    /// Bytes in flight at the last acknowledgement, plus what was sent since.
    in_flight: u64,
    /// Bytes that quinn has been given, and is still pacing out.
    unsent: u64,
    /// Bytes in flight that are taken for lost, though quinn cannot know it yet.
    written_off: u64,
    news: News,
}

/// How many more bytes quinn can be given and send at once.
pub struct Room {
    /// Up to the algorithm's window.
    pub bulk: usize,
    /// Up to quinn's, for what should not wait until bulk data has been acknowledged.
    pub urgent: usize,
}

impl Room {
    pub fn take(&mut self, bytes: usize) {
        self.bulk = self.bulk.saturating_sub(bytes);
        self.urgent = self.urgent.saturating_sub(bytes);
    }
}

/// What has happened since the session last asked.
#[derive(Default)]
pub struct News {
    /// The peer acknowledged something.
    pub acked: bool,
    /// Packets are in flight that were there at that acknowledgement, or were sent after it. A
    /// small one of quinn's own is missed, since it cannot be told from a bare acknowledgement.
    pub in_flight: bool,
    /// The size of the largest packet that was acknowledged.
    pub largest_acked: u64,
    /// When the newest packet that was acknowledged had been sent.
    pub newest_acked: Option<Instant>,
    pub lost: bool,
}

impl Congestion {
    pub fn new(config: &Config) -> Self {
        Self(Arc::new(Mutex::new(State {
            algorithm: None,
            other_controller: config.other_controller,
            lifted: false,
            keeps_window: false,
            mtu: 0,
            in_flight: 0,
            unsent: 0,
            written_off: 0,
            news: News::default(),
        })))
    }

    pub fn take_news(&self) -> News {
        mem::take(&mut self.0.lock().news)
    }

    pub fn has_new_loss(&self) -> bool {
        self.0.lock().news.lost
    }

    /// The algorithm's window.
    pub fn target(&self) -> u64 {
        self.0.lock().algorithm().window()
    }

    pub fn room(&self) -> Room {
        let mut state = self.0.lock();
        let used = state.in_flight + state.unsent;
        let bulk = (state.algorithm().window() + state.written_off).saturating_sub(used);
        // quinn sends a packet of any size only if a full one would fit.
        let urgent = state.quinn_window().saturating_sub(used + state.mtu);
        // Bulk data goes in whole packets, or it would be cut ever smaller to fit.
        let bulk = bulk.div_ceil(state.mtu) * (state.mtu - PACKET_OVERHEAD);
        Room { bulk: bulk as usize, urgent: urgent as usize }
    }

    /// Counts bytes that quinn has been given.
    pub fn on_given(&self, bytes: usize) {
        self.0.lock().unsent += bytes as u64;
    }

    /// Lets what `send` sends past the window.
    pub fn without_window<T>(&self, send: impl FnOnce() -> T) -> T {
        self.0.lock().lifted = true;
        let sent = send();
        self.0.lock().lifted = false;
        sent
    }

    /// Keeps the window through a `reset` of quinn's path that is only for its MTU.
    pub fn keeping_window(&self, reset: impl FnOnce()) {
        self.0.lock().keeps_window = true;
        reset();
        self.0.lock().keeps_window = false;
    }

    /// Frees the window of all that is in flight, until an acknowledgement tells what became of it.
    pub fn write_off_flight(&self) {
        let mut state = self.0.lock();
        state.written_off = state.in_flight;
    }
}

impl State {
    fn quinn_window(&mut self) -> u64 {
        let window = self.algorithm().window();
        window + window / 8 + 3 * self.mtu + self.written_off
    }

    fn algorithm(&mut self) -> &mut dyn Controller {
        self.algorithm.as_deref_mut().expect("quinn builds a controller before it uses one")
    }
}

/// quinn builds a controller for the first path, and again whenever the path has changed.
impl ControllerFactory for Congestion {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        let mut state = self.0.lock();
        state.mtu = mtu.into();
        let last =
            state.algorithm.take().and_then(|last| last.into_any().downcast::<Window>().ok());
        state.algorithm = Some(match (state.other_controller, last) {
            (Some(build), _) => build(now, mtu),
            (None, Some(last)) if state.keeps_window => last,
            (None, Some(last)) => Box::new(last.restarted(now)),
            (None, None) => Box::new(Window::new(now)),
        });
        self.clone_box()
    }
}

impl Controller for Congestion {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        let mut state = self.0.lock();
        if state.unsent > 0 || bytes > LARGEST_BARE_ACK {
            state.in_flight += bytes;
            state.news.in_flight = true;
        }
        state.unsent = state.unsent.saturating_sub(bytes);
        state.algorithm().on_sent(now, bytes, last_packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        let mut state = self.0.lock();
        state.news.largest_acked = state.news.largest_acked.max(bytes);
        state.news.newest_acked = state.news.newest_acked.max(Some(sent));
        // quinn takes a sender that keeps to the window for one that has nothing to send.
        let idle = idle && state.in_flight + state.mtu < state.algorithm().window();
        state.algorithm().on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        let mut state = self.0.lock();
        state.in_flight = in_flight;
        state.written_off = 0;
        state.news.acked = true;
        state.news.in_flight = in_flight > 0;
        state.algorithm().on_end_acks(now, in_flight, idle, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        let mut state = self.0.lock();
        state.in_flight = state.in_flight.saturating_sub(lost);
        state.news.lost |= lost > 0;
        state.algorithm().on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        let mut state = self.0.lock();
        state.mtu = mtu.into();
        state.algorithm().on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        let mut state = self.0.lock();
        if state.lifted { NO_LIMIT } else { state.quinn_window() }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        self.0.lock().algorithm().initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
