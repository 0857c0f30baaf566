//! The two ends of an in-process link.

/// An end of a link, for [`LinkControl`](super::LinkControl).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The first end that [`simulated`](super::simulated()) returns, or a
    /// [`Conditioned`](super::Conditioned) itself.
    First,
    /// Its peer.
    Second,
}

impl Side {
    /// In an array with an item for each direction, the item for what this end sends.
    pub(super) fn outgoing(self) -> usize {
        self as usize
    }

    /// In an array with an item for each direction, the item for what this end receives.
    pub(super) fn incoming(self) -> usize {
        1 - self.outgoing()
    }
}
