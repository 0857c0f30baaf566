//! Traits that only the macros' output uses, to call the game's methods and to report a wrong one.

pub(crate) mod debug;
pub(crate) mod signatures;
