//! Where a recording goes: to a writer on a thread of its own, or to a ring in memory.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::capture::Batch;
use super::chunk::{Micros, micros};
use super::encoder::{Encoder, Output};
use super::error::ReplayError;

/// A writer may fall behind by this much. [`ReplayError::TooSlow`] names the figure.
const MAX_WAITING_BYTES: usize = 256 << 20;

/// Where [`Server::record`](crate::Server::record) or [`Client::record`](crate::Client::record) puts a replay.
#[must_use]
pub struct Sink(pub(super) Destination);

pub(super) enum Destination {
    /// With what an error calls it.
    Writer(Box<dyn Write + Send>, String),
    Ring(Duration),
}

impl Sink {
    /// A new file, in place of any that is there.
    pub fn file(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let name = format!("the replay {}", path.as_ref().display());
        let file =
            File::create(path).map_err(|cause| ReplayError::io(format!("create {name}"), cause))?;
        Ok(Self(Destination::Writer(Box::new(file), name)))
    }

    /// Any writer. It is written and flushed on another thread, about five times a second.
    pub fn writer(writer: impl Write + Send + 'static) -> Self {
        Self(Destination::Writer(Box::new(writer), "the replay".into()))
    }

    /// Memory that keeps the last `length`, for [`Recording::clip`](super::Recording::clip). It needs no thread.
    pub fn ring(length: Duration) -> Self {
        Self(Destination::Ring(length))
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Destination::Writer(_, name) => f.debug_tuple("Sink").field(name).finish(),
            Destination::Ring(length) => f.debug_tuple("Sink").field(length).finish(),
        }
    }
}

pub(super) struct Ring {
    encoder: Encoder,
    length: Micros,
    /// Each but the recording's first starts with a keyframe, of this time.
    segments: VecDeque<(Micros, Vec<u8>)>,
}

impl Ring {
    pub(super) fn new(encoder: Encoder, length: Duration) -> Self {
        Self { encoder, length: micros(length), segments: [(0, Vec::new())].into() }
    }

    fn start(&self) -> Micros {
        self.encoder.now().saturating_sub(self.length)
    }

    pub(super) fn take(&mut self, batch: Batch) {
        self.encoder.encode(batch);
        self.store();
    }

    fn store(&mut self) {
        let Output { mut bytes, keyframes } = std::mem::take(&mut self.encoder.output);
        let mut newer = Vec::new();
        for (offset, time) in keyframes.into_iter().rev() {
            newer.push((time, bytes.split_off(offset)));
        }
        if let Some((_, last)) = self.segments.back_mut() {
            last.append(&mut bytes);
        }
        self.segments.extend(newer.into_iter().rev());
        // A marker goes ahead of a keyframe of its own time, so a segment stays until the start is past that.
        while self.segments.get(1).is_some_and(|(time, _)| *time < self.start()) {
            self.segments.pop_front();
        }
    }

    /// A whole replay of what it keeps.
    pub(super) fn clip(&mut self) -> Vec<u8> {
        self.encoder.end_chunk();
        self.store();
        let mut bytes = self.encoder.opening(self.start());
        bytes.extend(self.segments.iter().flat_map(|(_, segment)| segment));
        bytes.extend(self.encoder.closing());
        bytes
    }
}

/// What the game's thread shares with the one that writes.
#[derive(Default)]
pub(super) struct Progress {
    waiting_bytes: AtomicUsize,
    /// The first error. It ends the recording.
    pub(super) error: OnceLock<ReplayError>,
}

impl Progress {
    fn fail(&self, error: ReplayError) {
        tracing::error!(%error, "a recording failed");
        _ = self.error.set(error);
    }
}

/// The way to a thread that encodes and writes. Dropping it lets the thread finish.
pub(super) struct Queue {
    batches: mpsc::Sender<Batch>,
    progress: Arc<Progress>,
}

impl Queue {
    pub(super) fn start(
        encoder: Encoder,
        writer: Box<dyn Write + Send>,
        name: String,
        progress: &Arc<Progress>,
    ) -> (Self, Option<JoinHandle<()>>) {
        let (batches, received) = mpsc::channel();
        let shared = progress.clone();
        let work = move || {
            if let Err(cause) = write_all(encoder, writer, &received, &shared) {
                shared.fail(ReplayError::io(format!("write {name}"), cause));
            }
        };
        let thread = thread::Builder::new().name("onrep-replay".into()).spawn(work);
        let thread = thread.map_err(|cause| {
            progress.fail(ReplayError::io("start a thread to write the replay", cause))
        });
        (Self { batches, progress: progress.clone() }, thread.ok())
    }

    /// Never waits. False if the recording has ended.
    pub(super) fn send(&self, batch: Batch) -> bool {
        if self.progress.waiting_bytes.fetch_add(batch.weight(), Relaxed) > MAX_WAITING_BYTES {
            self.progress.fail(ReplayError::TooSlow);
            return false;
        }
        let is_sent = self.batches.send(batch).is_ok();
        if !is_sent && self.progress.error.get().is_none() {
            self.progress.fail(writer_panicked());
        }
        is_sent
    }
}

pub(super) fn writer_panicked() -> ReplayError {
    ReplayError::io("write the replay", io::Error::other("its writer panicked"))
}

fn write_all(
    mut encoder: Encoder,
    mut writer: Box<dyn Write + Send>,
    batches: &mpsc::Receiver<Batch>,
    progress: &Progress,
) -> io::Result<()> {
    let mut is_open = false;
    let mut write = |encoder: &mut Encoder, closing: &[u8]| {
        if !std::mem::replace(&mut is_open, true) {
            writer.write_all(&encoder.opening(0))?;
        }
        writer.write_all(&std::mem::take(&mut encoder.output).bytes)?;
        writer.write_all(closing)?;
        writer.flush()
    };
    for batch in batches {
        // Only what is behind this one counts as waiting, since one batch may hold a whole world.
        progress.waiting_bytes.fetch_sub(batch.weight(), Relaxed);
        encoder.encode(batch);
        encoder.end_chunk();
        write(&mut encoder, &[])?;
    }
    // A recording that was ended for being too slow counts as cut off.
    let closing = if progress.error.get().is_none() { encoder.closing() } else { Vec::new() };
    write(&mut encoder, &closing)
}
