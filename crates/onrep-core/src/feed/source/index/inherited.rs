//! The rules that an actor takes from the owners that it is relevant with.
//!
//! Each owner's are worked out once, so a whole chain takes linear time.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::rc::Rc;

use crate::changes::Shadows;
use crate::collections::Map;
use crate::ids::ActorIndex;
use crate::relevancy::rules::{self, Rule};
use crate::world::World;

/// What each owner hands down. It holds until the world next changes.
#[derive(Default)]
pub(super) struct Inherited(Map<ActorIndex, Rc<[Rule<'static>]>>);

impl Inherited {
    /// The rules that follow the own rules of an actor that is relevant with `owner`.
    pub(super) fn rules_from(
        &mut self,
        world: &World,
        shadows: &Shadows,
        owner: ActorIndex,
    ) -> Rc<[Rule<'static>]> {
        // Up to the top of the chain, or to an owner that is known.
        let mut unknown = Vec::new();
        let mut handed_down: Rc<[Rule<'static>]> = Rc::default();
        let mut next = Some(owner);
        while let Some(actor) = next {
            if let Some(known) = self.0.get(&actor) {
                handed_down = known.clone();
                break;
            }
            let mut own = Vec::new();
            let ControlFlow::Continue(above) =
                rules::for_each_own_rule(world, shadows, actor, |rule| {
                    // A whole chain has one owning client, which the actor's own rules have named.
                    if !matches!(rule, Rule::OwnedBy(_)) {
                        own.push(rule.into_owned());
                    }
                    ControlFlow::<Infallible>::Continue(())
                });
            unknown.push((actor, own));
            next = above;
        }

        for (actor, own) in unknown.into_iter().rev() {
            if !own.is_empty() {
                // A rule that comes again can decide nothing, and would make the list as long as
                // the chain.
                let others = handed_down.iter().filter(|rule| !own.contains(rule));
                handed_down = own.iter().chain(others).cloned().collect();
            }
            self.0.insert(actor, handed_down.clone());
        }
        handed_down
    }
}
