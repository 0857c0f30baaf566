//! Whether a row holds a value as it is sent, or as it is saved.

use super::Floats;

/// How values are copied to and from rows.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// How the floats of the current field are quantised.
    pub(crate) floats: Floats,
    /// Nothing is quantised.
    pub(crate) exact: bool,
    /// For a save: `save_only` fields count.
    pub(crate) saving: bool,
    /// The [versions](super::version) in the row are true, so a `Tracked` field that has the
    /// row's version is skipped, and one that is copied takes its version along.
    pub(crate) tracking: bool,
}

impl Mode {
    /// For sending and receiving.
    pub(crate) const WIRE: Self =
        Self { floats: Floats::Exact, exact: false, saving: false, tracking: false };
    /// For the states that prediction steps: the fields that are sent, but not quantised.
    pub(crate) const EXACT: Self = Self { exact: true, ..Self::WIRE };
    /// For saving and loading.
    pub(crate) const SAVE: Self = Self { saving: true, ..Self::EXACT };
    /// For an actor's shadow, and for a replica's received row.
    pub(crate) const TRACKING: Self = Self { tracking: true, ..Self::WIRE };
    /// For a state on a predicted actor's timeline.
    pub(crate) const PREDICTING: Self = Self { tracking: true, ..Self::EXACT };

    /// The mode inside a field that says how its floats travel.
    #[inline]
    pub fn with(self, floats: Floats) -> Self {
        if self.exact { self } else { Self { floats, ..self } }
    }

    /// The mode for a value that is not at a fixed place in its actor, such as an element of a
    /// list. The row that it overwrites may have held another value, so nothing can be skipped.
    #[inline]
    pub fn untracked(self) -> Self {
        Self { tracking: false, ..self }
    }

    /// Whether `save_only` fields count.
    #[inline]
    pub fn is_saving(self) -> bool {
        self.saving
    }
}
