//! Deciding for a whole chain of owners in linear time.
//!
//! An actor that is relevant with its owner leaves the verdict to that owner, which may leave it to
//! its own. Walking to the top for each actor of a chain would take quadratic time, so a long walk
//! leaves its result along the way, where the next one stops.

use super::grid::Candidate;
use super::rules::{self, Decision, Verdict};
use crate::changes::Shadows;
use crate::collections::Map;
use crate::ids::{ActorIndex, ClientId};
use crate::world::World;

/// A walk leaves its result at one actor in this many. A shorter walk, as nearly all are, leaves none.
const STRIDE: usize = 8;

/// Verdicts that hold until the world next changes.
#[derive(Debug, Default)]
pub(super) struct ChainVerdicts {
    known: Map<Candidate, (Verdict, ActorIndex)>,
    /// The actors of the present walk that left the verdict to their owners.
    path: Vec<ActorIndex>,
}

impl ChainVerdicts {
    /// Gives what [`rules::decide`] does.
    #[inline]
    pub(super) fn decide(
        &mut self,
        world: &World,
        shadows: &Shadows,
        Candidate { mut actor, session }: Candidate,
        client: ClientId,
    ) -> (Verdict, ActorIndex) {
        self.path.clear();
        let decided = loop {
            match rules::decide_alone(world, shadows, actor, client) {
                Decision::Own(verdict) => break (verdict, actor),
                Decision::AsFor(owner) => {
                    self.path.push(actor);
                    actor = owner;
                }
            }
            if let Some(known) = self.known.get(&Candidate { actor, session }) {
                break *known;
            }
        };
        for stretch in self.path.chunks_exact(STRIDE) {
            self.known.insert(Candidate { actor: stretch[0], session }, decided);
        }
        decided
    }

    pub(super) fn forget(&mut self) {
        *self = Self { path: std::mem::take(&mut self.path), ..Self::default() };
    }
}
