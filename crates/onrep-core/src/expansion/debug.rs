//! `Debug` for a call's enum, without asking it of every argument.
//!
//! Method lookup tries the probe before a reference to it, so [`HasDebug`] wins where it applies.

use std::fmt::{self, Debug};

/// Borrows an argument that may not implement `Debug`.
pub struct DebugProbe<'a, T>(pub &'a T);

/// Shows the argument.
pub trait HasDebug {
    /// The argument.
    fn shown(&self) -> &dyn Debug;
}

impl<T: Debug> HasDebug for DebugProbe<'_, T> {
    fn shown(&self) -> &dyn Debug {
        self.0
    }
}

/// Shows `..` in place of the argument.
pub trait NoDebug {
    /// The placeholder.
    fn shown(&self) -> &dyn Debug {
        &Elided
    }
}

impl<T> NoDebug for &DebugProbe<'_, T> {}

struct Elided;

impl Debug for Elided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
