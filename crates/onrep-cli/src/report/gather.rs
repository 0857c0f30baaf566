//! Reads a stretch of a replay into what its page will hold.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use onrep_core::__internal::{Inspected, Inspector};

use super::log::Log;
use super::sampler::Sampler;
use super::samples::Samples;

/// Calls may take one part in this many of the page. Samples get whatever others leave.
const CALLS_SHARE: usize = 4;
const MARKERS_SHARE: usize = 32;
/// For the actors of one moment. It leaves room for a few samples even if all of them change.
const WORLD_SHARE: usize = 6;
/// Set aside for the names of types, fields and calls, and for the notes.
const NAMES_SHARE: usize = 32;

pub(super) struct Report {
    pub(super) stretch: RangeInclusive<Duration>,
    pub(super) sampler: Sampler,
    pub(super) samples: Samples,
    pub(super) calls: Log,
    /// One series, whose name is empty.
    pub(super) markers: Log,
    /// How much of the stretch was read before anything had to be thinned.
    pub(super) unthinned: Duration,
    max_size: usize,
}

impl Report {
    /// Gathers about `max_size` bytes at most.
    pub(super) fn gather(
        inspector: &mut Inspector,
        stretch: RangeInclusive<Duration>,
        max_size: usize,
    ) -> Result<Self> {
        let mut report = Self {
            sampler: Sampler::new(max_size / WORLD_SHARE),
            samples: Samples::new(*stretch.start()),
            calls: Log::new(max_size / CALLS_SHARE),
            markers: Log::new(max_size / MARKERS_SHARE),
            unthinned: Duration::ZERO,
            max_size: max_size - max_size / NAMES_SHARE,
            stretch,
        };
        for marker in inspector.replay().markers() {
            if report.stretch.contains(&marker.at) {
                report.markers.push(String::new(), marker.at, 0, &marker.name);
            }
        }
        report.read(inspector)?;
        Ok(report)
    }

    fn read(&mut self, inspector: &mut Inspector) -> Result<()> {
        let (from, to) = self.stretch.clone().into_inner();
        // A seek to the start itself would pass over the calls of that time.
        inspector.seek_before(from)?;
        while let Some((at, event)) = inspector.next_event_until(from)? {
            if matches!(event, Inspected::Call { .. }) {
                self.note(at, event);
            }
        }
        for id in inspector.ids() {
            self.sampler.note_spawn(id);
        }
        self.take_sample(inspector, from)?;

        while let Some((at, event)) = inspector.next_event_until(to)? {
            self.note(at, event);
            let end = self.samples.end_of_interval(at).min(to);
            while let Some((at, event)) = inspector.next_event_until(end)? {
                self.note(at, event);
            }
            self.take_sample(inspector, end)?;
        }
        Ok(())
    }

    fn note(&mut self, at: Duration, event: Inspected) {
        match event {
            Inspected::Spawned(id) => self.sampler.note_spawn(id),
            Inspected::Changed(id) => self.sampler.note_change(id),
            Inspected::Ended { id, reason } => self.sampler.note_end(id, reason),
            Inspected::Reset => self.sampler.note_reset(),
            Inspected::Call { actor, name, arguments } => {
                self.calls.push(name, at, actor, &arguments);
            }
            // Each sample reads the levels afresh.
            Inspected::LevelLoaded(_) | Inspected::LevelUnloaded(_) => {}
        }
    }

    fn take_sample(&mut self, inspector: &Inspector, at: Duration) -> Result<()> {
        self.samples.push(self.sampler.sample(inspector, at)?);
        self.samples.fit(self.max_size.saturating_sub(self.calls.size() + self.markers.size()));
        if self.samples.interval().is_none() && !self.calls.is_thinned() {
            self.unthinned = at - *self.stretch.start();
        }
        Ok(())
    }
}
