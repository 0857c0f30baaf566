//! The states that the page can show, each stored as its difference from the one before.
//!
//! Time is divided into intervals, and each keeps only its last state. To thin the samples, the
//! interval is doubled and neighbours are merged. So every sample is a state that the replay really
//! had, at the time that it gives.

use std::collections::BTreeMap;
use std::time::Duration;

use super::text::digits;

/// The first interval that is tried. Doubling it gives round numbers: 0.25 s, 0.5 s, 1 s.
const SHORTEST_INTERVAL: Duration = Duration::from_micros(15_625);
/// The most bytes that a sample's time, tick and punctuation take in the page.
const SAMPLE_OVERHEAD: usize = 112;

/// Names one value of an actor: whether it is owned, its place, or one of its type's fields.
pub(super) type Key = u32;
pub(super) const OWNED: Key = 0;
pub(super) const PLACE: Key = 1;
pub(super) const FIRST_FIELD: Key = 2;

/// What has happened to one id, in the order of these fields. An id can end and spawn again, as
/// when an actor returns to a client's view.
#[derive(Default)]
pub(super) struct Change {
    /// Why the actor that had this id in the previous sample has gone.
    pub(super) ended: Option<&'static str>,
    /// The index of a new actor's type.
    pub(super) spawned: Option<u32>,
    /// As JSON that is ready for the page. A value that the actor no longer has is `null`.
    pub(super) values: Vec<(Key, Box<str>)>,
}

pub(super) struct Sample {
    pub(super) at: Duration,
    pub(super) tick: u64,
    /// The names of the loaded levels as one JSON string, if they have changed.
    pub(super) levels: Option<Box<str>>,
    pub(super) changes: BTreeMap<u64, Change>,
}

pub(super) struct Samples {
    list: Vec<Sample>,
    start: Duration,
    /// `None` until they are thinned.
    interval: Option<Duration>,
    /// At least the bytes that they take in the page.
    size: usize,
}

impl Change {
    pub(super) fn is_empty(&self) -> bool {
        self.ended.is_none() && self.spawned.is_none() && self.values.is_empty()
    }

    fn merge(&mut self, later: Self) {
        if later.ended.is_some() {
            // An actor that spawned in this change was never seen, so it has no end to show.
            let ended = if self.spawned.is_some() { self.ended } else { later.ended };
            *self = Self { ended, ..later };
        } else if later.spawned.is_some() {
            *self = Self { ended: self.ended, ..later };
        } else {
            for (key, value) in later.values {
                match self.values.iter_mut().find(|(held, _)| *held == key) {
                    Some((_, held)) => *held = value,
                    None => self.values.push((key, value)),
                }
            }
        }
    }

    fn size(&self, id: u64) -> usize {
        let row = digits(id) + r#"[""],"#.len();
        let ended = self.ended.map_or(0, |reason| row + reason.len() + r#","""#.len());
        let spawned = self.spawned.map_or(0, |index| row + digits(index) + ",".len());
        let values = self.values.iter().map(|(key, value)| digits(*key) + value.len() + ",,".len());
        ended + spawned + row + values.sum::<usize>()
    }
}

impl Sample {
    fn merge(&mut self, later: Self) {
        self.at = later.at;
        self.tick = later.tick;
        if later.levels.is_some() {
            self.levels = later.levels;
        }
        for (id, change) in later.changes {
            let merged = self.changes.entry(id).or_default();
            merged.merge(change);
            if merged.is_empty() {
                self.changes.remove(&id);
            }
        }
    }

    fn size(&self) -> usize {
        let changes: usize = self.changes.iter().map(|(id, change)| change.size(*id)).sum();
        SAMPLE_OVERHEAD + self.levels.as_deref().map_or(0, str::len) + changes
    }
}

impl Samples {
    pub(super) fn new(start: Duration) -> Self {
        Self { list: Vec::new(), start, interval: None, size: 0 }
    }

    pub(super) fn list(&self) -> &[Sample] {
        &self.list
    }

    pub(super) fn interval(&self) -> Option<Duration> {
        self.interval
    }

    /// The last time that shares a sample with `at`. The start shares with none, so it always stays.
    pub(super) fn end_of_interval(&self, at: Duration) -> Duration {
        let Some(interval) = self.interval else { return at };
        let elapsed = at.saturating_sub(self.start).as_nanos();
        self.start + Duration::from_nanos_u128(elapsed.next_multiple_of(interval.as_nanos()))
    }

    pub(super) fn push(&mut self, mut sample: Sample) {
        let is_merged =
            self.list.last().is_some_and(|last| sample.at <= self.end_of_interval(last.at));
        if is_merged && let Some(mut last) = self.list.pop() {
            self.size -= last.size();
            last.merge(sample);
            sample = last;
        }
        self.size += sample.size();
        self.list.push(sample);
    }

    /// Thins them until they take at most `max_size` bytes, or only the first and last are left.
    pub(super) fn fit(&mut self, max_size: usize) {
        while self.size > max_size && self.list.len() > 2 {
            let doubled = self.interval.map(|interval| interval.saturating_mul(2));
            self.interval = doubled.or(Some(SHORTEST_INTERVAL));
            self.size = 0;
            for sample in std::mem::take(&mut self.list) {
                self.push(sample);
            }
        }
    }
}
