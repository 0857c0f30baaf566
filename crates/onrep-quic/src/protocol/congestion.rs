//! Cubic, with a window that never falls below a floor, does not grow into a router's queue, and
//! can be lifted by a closing connection.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};

use crate::config::FIRST_WINDOW;

/// Random loss would otherwise shrink the window to two packets, less than a tick's state.
const FLOOR: u64 = FIRST_WINDOW;

/// Delay above the shortest round trip that is put down to jitter and not to a queue.
pub const MAX_QUEUEING: Duration = Duration::from_millis(100);

pub struct WindowFactory;

impl ControllerFactory for WindowFactory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        let mut config = CubicConfig::default();
        config.initial_window(FLOOR);
        Box::new(Window { cubic: Arc::new(config).build(now, mtu), lifted: Arc::default() })
    }
}

/// Lets a closed connection send its CONNECTION_CLOSE, which quinn holds back while data waits on
/// a full window (quinn-rs/quinn#2785). A closed connection sends nothing else.
pub fn lift_window(quic: &quinn_proto::Connection) {
    if let Ok(window) = quic.congestion_state().clone_box().into_any().downcast::<Window>() {
        window.lifted.store(true, Relaxed);
    }
}

struct Window {
    cubic: Box<dyn Controller>,
    /// Shared with clones, since quinn lends out the controller only to be read or cloned.
    lifted: Arc<AtomicBool>,
}

impl Controller for Window {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.cubic.on_sent(now, bytes, last_packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        // Cubic alone heeds only loss, so it fills a queue however deep, and state goes stale there.
        if rtt.get() > 2 * (rtt.min() + MAX_QUEUEING) {
            self.cubic.on_congestion_event(now, sent, false, 0);
        }
        let queueing = now.saturating_duration_since(sent) > rtt.min() + MAX_QUEUEING;
        self.cubic.on_ack(now, sent, bytes, idle || queueing, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        self.cubic.on_end_acks(now, in_flight, idle, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        self.cubic.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.cubic.on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        // quinn does not pace a window that is past `u32::MAX`.
        if self.lifted.load(Relaxed) { 1 << 32 } else { self.cubic.window().max(FLOOR) }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { cubic: self.cubic.clone_box(), lifted: self.lifted.clone() })
    }

    fn initial_window(&self) -> u64 {
        FLOOR
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
