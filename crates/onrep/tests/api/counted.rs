//! A number that counts how often onrep reads it and makes it, on the thread of one test.

use std::cell::Cell;

use onrep::prelude::*;

thread_local! {
    static STORES: Cell<usize> = const { Cell::new(0) };
    static LOADS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Counted(#[rep(with = counting)] pub u32);

mod counting {
    use super::{LOADS, STORES};

    pub type Wire = u32;

    pub fn to_wire(value: &u32) -> u32 {
        STORES.set(STORES.get() + 1);
        *value
    }

    pub fn from_wire(value: u32) -> u32 {
        LOADS.set(LOADS.get() + 1);
        value
    }
}

/// How many have been read since this was last asked.
pub fn take_stores() -> usize {
    STORES.take()
}

/// How many have been made since this was last asked.
pub fn take_loads() -> usize {
    LOADS.take()
}
