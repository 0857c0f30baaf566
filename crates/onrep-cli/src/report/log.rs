//! Calls or markers, in a bounded number of bytes.
//!
//! Only the series that takes the most room is thinned, so a call that is made once a match stays
//! however many shots are fired.

use std::collections::BTreeMap;
use std::time::Duration;

use super::text::{digits, is_cut, quote};

pub(super) struct Entry {
    pub(super) at: Duration,
    /// Its place among all entries, since those of one tick have the same time.
    pub(super) order: u64,
    /// Zero, which no actor has, for a marker.
    pub(super) actor: u64,
    /// As a JSON string that is ready for the page.
    pub(super) text: Box<str>,
}

/// The entries that have one name.
pub(super) struct Series {
    pub(super) entries: Vec<Entry>,
    /// How many there were before thinning.
    pub(super) total: u64,
    /// One in this many is kept.
    pub(super) stride: u64,
    size: usize,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) series: BTreeMap<String, Series>,
    pub(super) has_cut_values: bool,
    total: u64,
    size: usize,
    max_size: usize,
}

impl Entry {
    fn size(&self) -> usize {
        // This allows four digits for the index of its series.
        let punctuation = r#"[,0000,"",],"#.len();
        digits(self.at.as_micros()) + digits(self.actor) + self.text.len() + punctuation
    }
}

impl Series {
    fn halve(&mut self) {
        self.stride *= 2;
        self.entries = self.entries.drain(..).step_by(2).collect();
        self.size = self.entries.iter().map(Entry::size).sum();
    }
}

impl Log {
    pub(super) fn new(max_size: usize) -> Self {
        Self { max_size, ..Self::default() }
    }

    /// At least the bytes that the entries take in the page.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn is_thinned(&self) -> bool {
        self.series.values().any(|series| series.stride > 1)
    }

    pub(super) fn push(&mut self, name: String, at: Duration, actor: u64, text: &str) {
        let empty = Series { entries: Vec::new(), total: 0, stride: 1, size: 0 };
        let series = self.series.entry(name).or_insert(empty);
        if series.total.is_multiple_of(series.stride) {
            let entry = Entry { at, order: self.total, actor, text: quote(text) };
            self.has_cut_values |= is_cut(text);
            self.size += entry.size();
            series.size += entry.size();
            series.entries.push(entry);
        }
        series.total += 1;
        self.total += 1;
        self.fit();
    }

    fn fit(&mut self) {
        while self.size > self.max_size {
            let divisible = self.series.values_mut().filter(|series| series.entries.len() > 1);
            let Some(largest) = divisible.max_by_key(|series| series.size) else { return };
            self.size -= largest.size;
            largest.halve();
            self.size += largest.size;
        }
    }
}
