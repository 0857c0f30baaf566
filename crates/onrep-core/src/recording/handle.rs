//! One recording, as the game holds it and as its server or client does.

use std::fmt;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::capture::{Capture, Item};
use super::chunk::Micros;
use super::encoder::{CHUNK_BYTES, CHUNK_TIME, Encoder};
use super::error::ReplayError;
use super::file::{MAX_MARKER_BYTES, Replay};
use super::leaves::{Leaves, Scope};
use super::sink::{Destination, Progress, Queue, Ring, Sink, writer_panicked};
use crate::wire::messages::TimeScale;
use crate::world::Protocol;

enum Outlet {
    Ring(Box<Ring>),
    Thread(Queue),
}

/// A recording that has not ended.
struct Running {
    capture: Capture,
    outlet: Outlet,
    /// The time of the last batch to go to the thread.
    sent_at: Option<Micros>,
}

impl Running {
    /// False if the recording has ended.
    fn flush(&mut self) -> bool {
        let successor = self.capture.batch.successor();
        let batch = std::mem::replace(&mut self.capture.batch, successor);
        self.sent_at = Some(self.capture.clock.at);
        match &mut self.outlet {
            Outlet::Ring(ring) => ring.take(batch),
            Outlet::Thread(queue) => return queue.send(batch),
        }
        true
    }

    /// Waking a thread costs about as much as a tick's copying, so it is given a chunk's worth at a time.
    fn is_flush_due(&self) -> bool {
        let is_late =
            self.sent_at.is_none_or(|sent_at| self.capture.clock.at >= sent_at + CHUNK_TIME);
        let is_due = matches!(self.outlet, Outlet::Ring(_))
            || is_late
            || self.capture.batch.weight() >= CHUNK_BYTES;
        is_due && self.capture.has_begun
    }
}

type Shared = Arc<Mutex<Option<Running>>>;

/// A server's or a client's hold on a recording.
#[derive(Clone)]
pub(crate) struct Recorder(Shared);

impl Recorder {
    pub(crate) fn start(
        protocol: &Protocol,
        scope: Scope,
        Sink(destination): Sink,
    ) -> (Self, Recording) {
        let leaves = Arc::new(Leaves::of_each_type(protocol.schema()));
        let encoder = Encoder::new(protocol, leaves.clone());
        let progress = Arc::default();
        let (outlet, thread) = match destination {
            Destination::Ring(length) => (Outlet::Ring(Box::new(Ring::new(encoder, length))), None),
            Destination::Writer(writer, name) => {
                let (queue, thread) = Queue::start(encoder, writer, name, &progress);
                (Outlet::Thread(queue), thread)
            }
        };
        let running = Running { capture: Capture::new(scope, leaves), outlet, sent_at: None };
        let shared = Arc::new(Mutex::new(Some(running)));
        (Self(shared.clone()), Recording { shared, progress, thread })
    }

    /// Does nothing once the recording has ended.
    #[inline]
    pub(crate) fn capture(&self, capture: impl FnOnce(&mut Capture)) {
        if let Some(running) = &mut *self.0.lock() {
            capture(&mut running.capture);
        }
    }

    /// Passes on what has been captured, if that is due. False if the recording has ended.
    pub(crate) fn end_frame(&self) -> bool {
        let mut running = self.0.lock();
        running.take_if(|running| running.is_flush_due() && !running.flush());
        running.is_some()
    }
}

/// A replay that is being recorded. Dropping it [finishes](Self::finish) it, and logs a failure.
#[must_use = "dropping it ends the recording"]
pub struct Recording {
    shared: Shared,
    progress: Arc<Progress>,
    thread: Option<JoinHandle<()>>,
}

impl Recording {
    /// Adds a marker, at the last tick or frame that was recorded. Its name is cut to 256 bytes.
    pub fn mark(&self, name: &str) {
        let name = &name[..name.floor_char_boundary(MAX_MARKER_BYTES)];
        if let Some(running) = &mut *self.shared.lock() {
            running.capture.batch.items.push(Item::Marker(name.into()));
        }
    }

    /// What a [ring](Sink::ring) holds now, as a replay of its own. The recording goes on.
    pub fn clip(&self) -> Result<Replay, ReplayError> {
        let mut shared = self.shared.lock();
        let Some(running @ Running { outlet: Outlet::Ring(_), .. }) = &mut *shared else {
            return Err(ReplayError::NotARing);
        };
        if running.capture.has_begun {
            running.flush();
        }
        match &mut running.outlet {
            Outlet::Ring(ring) => Replay::from_bytes(ring.clip()),
            Outlet::Thread(_) => Err(ReplayError::NotARing),
        }
    }

    /// The error that has ended the recording, if any has. The game is not disturbed by one, and what was
    /// written before it plays.
    pub fn check(&self) -> Result<(), ReplayError> {
        self.progress.error.get().cloned().map_or(Ok(()), Err)
    }

    /// Ends the recording, and waits until all of it is written. A game that must not wait can call this on
    /// another thread.
    pub fn finish(mut self) -> Result<(), ReplayError> {
        self.end()
    }

    fn end(&mut self) -> Result<(), ReplayError> {
        let running = self.shared.lock().take();
        if let Some(mut running) = running {
            if !running.capture.has_begun {
                running.capture.begin_world(None, [Duration::ZERO; 2], TimeScale::default());
            }
            running.flush();
        }
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            return Err(writer_panicked());
        }
        self.check()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // A failure was logged when it happened.
        _ = self.end();
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("error", &self.progress.error.get())
            .finish_non_exhaustive()
    }
}
