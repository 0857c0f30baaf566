//! What the game's code is running for: whose call or input, and at what time.

use std::time::Duration;

use super::World;
use crate::ids::{ActorIndex, ClientId};

/// What one client had drawn at some moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sight {
    /// `None` on that client itself.
    pub(crate) client: Option<ClientId>,
    /// A steady time on the timeline.
    pub(crate) time: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Occasion {
    pub(crate) sight: Option<Sight>,
    /// The actor whose input this is, and the game time of that input.
    pub(crate) input: Option<(ActorIndex, Duration)>,
    /// It is `Predict::step` itself, which has to give the same result on both sides.
    pub(crate) is_step: bool,
}

/// Puts the earlier occasion back even if the game panics.
struct Restore<'w> {
    world: &'w mut World,
    earlier: Occasion,
}

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        self.world.occasion = self.earlier;
    }
}

impl World {
    /// In [`Predict::step`](crate::Predict::step) and the methods that follow it, the game time of
    /// that input. It is the same in the prediction, in each replay and on the server, which
    /// [`time`](Self::time) is not. Anywhere else it is `time`.
    ///
    /// Each input is one `STEP` after the last, unless the player's inputs have left a gap. It never
    /// goes back, and a client cannot put it more than half a second ahead of the server.
    pub fn step_time(&self) -> Duration {
        self.occasion.input.map_or(self.time(), |(_, time)| time)
    }

    /// Only for use inside [`during`](Self::during).
    #[inline]
    pub(crate) fn change_occasion(&mut self, occasion: Occasion) {
        self.occasion = occasion;
    }

    #[inline]
    pub(crate) fn during<R>(&mut self, occasion: Occasion, run: impl FnOnce(&mut Self) -> R) -> R {
        let earlier = std::mem::replace(&mut self.occasion, occasion);
        let restore = Restore { world: self, earlier };
        run(restore.world)
    }
}
