//! Recent demand for a buffer, so that a steady load never reallocates and a burst is forgotten.

/// A demand is remembered for between one and two windows of this many ticks.
const WINDOW: u8 = 32;
/// Bytes that a buffer keeps however low the demand.
const MIN_CAPACITY: usize = 2048;

/// The highest demand in this window of ticks and the one before.
#[derive(Default)]
pub(super) struct Peak {
    current_window: usize,
    previous_window: usize,
    ticks_in_window: u8,
}

impl Peak {
    pub fn note(&mut self, demand: usize) {
        self.current_window = self.current_window.max(demand);
    }

    /// Counts a tick, and says whether it ended a window.
    pub fn tick(&mut self) -> bool {
        self.ticks_in_window += 1;
        if self.ticks_in_window < WINDOW {
            return false;
        }
        *self = Self { previous_window: self.current_window, ..Self::default() };
        true
    }

    pub fn get(&self) -> usize {
        self.current_window.max(self.previous_window)
    }

    /// Shrinks a buffer that is far larger than recent demand.
    pub fn trim(&self, buffer: &mut Vec<u8>) {
        let keep = 2 * self.get() + MIN_CAPACITY;
        // A `Vec` doubles as it grows, so a lower threshold would shrink and grow it in turns.
        if buffer.capacity() > 2 * keep {
            buffer.shrink_to(keep);
        }
    }
}
