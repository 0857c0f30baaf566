//! How many changes to ask for. It stays from one to the game's limit.
//!
//! A page that is too slow for the timeout, or too large to read, would fail in the same way each
//! time. So the next request asks for less, and the size grows back while there is room to spare.

use std::time::Duration;

use super::config::ClientConfig;

/// Each failure can cost a whole timeout, so the size falls in few steps.
const SHRINK: usize = 4;
/// The size doubles only if a page this many times larger would have been in time and in bounds.
const HEADROOM: u32 = 4;

pub(super) struct PageSize {
    changes: usize,
    most_changes: usize,
    quick: Duration,
    small_bytes: usize,
}

impl PageSize {
    pub(super) fn new(config: &ClientConfig) -> Self {
        Self {
            changes: config.limit,
            most_changes: config.limit,
            quick: config.timeout / HEADROOM,
            small_bytes: config.max_page_bytes / HEADROOM as usize,
        }
    }

    pub(super) fn changes(&self) -> usize {
        self.changes
    }

    pub(super) fn shrink(&mut self) {
        self.changes = (self.changes / SHRINK).max(1);
    }

    pub(super) fn record_success(&mut self, took: Duration, bytes: usize) {
        if took <= self.quick && bytes <= self.small_bytes {
            self.changes = (self.changes * 2).min(self.most_changes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_falls_to_one_and_grows_back_only_with_room_to_spare() {
        let mut size = PageSize::new(&ClientConfig::default().limit(20).max_page_bytes(1000));
        for wanted in [5, 1, 1] {
            size.shrink();
            assert_eq!(size.changes(), wanted);
        }
        size.record_success(Duration::from_secs(10), 1);
        size.record_success(Duration::ZERO, 300);
        assert_eq!(size.changes(), 1);
        for wanted in [2, 4, 8, 16, 20, 20] {
            size.record_success(Duration::from_secs(1), 100);
            assert_eq!(size.changes(), wanted);
        }
    }
}
