//! Recent demand for a buffer, so that a steady load never reallocates and a burst is forgotten.

/// A demand is remembered for between one and two windows of this many ticks.
const WINDOW: u8 = 32;

#[derive(Default)]
pub(super) struct Peak {
    current: usize,
    previous: usize,
    ticks: u8,
}

impl Peak {
    pub fn note(&mut self, demand: usize) {
        self.current = self.current.max(demand);
    }

    /// Counts a tick, and says whether it ended a window.
    pub fn tick(&mut self) -> bool {
        self.ticks += 1;
        if self.ticks < WINDOW {
            return false;
        }
        *self = Self { previous: self.current, ..Self::default() };
        true
    }

    pub fn get(&self) -> usize {
        self.current.max(self.previous)
    }

    /// Shrinks a buffer that is far larger than recent demand.
    pub fn trim(&self, buffer: &mut Vec<u8>) {
        let keep = 2 * self.get() + 2048;
        if buffer.capacity() > 2 * keep {
            buffer.shrink_to(keep);
        }
    }
}
