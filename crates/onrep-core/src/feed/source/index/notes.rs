//! Notes: records that who sees an actor changed, though its fields may not have.
//!
//! A note has an effect only on a reader that could see the actor on one side of it.

use std::sync::Arc;

use super::visibility::Visibility;
use crate::ids::{ActorId, ActorIndex, ClientId, Group};
use crate::schema::View;
use crate::wire::messages::DespawnReason;

#[derive(Clone, Debug)]
pub(super) struct Note {
    /// The index may since have gone to another actor, which `id` shows.
    pub(super) actor: ActorIndex,
    pub(super) id: ActorId,
    /// What to tell a reader that lost the actor.
    pub(super) reason: DespawnReason,
    pub(super) concerns: Concerns,
}

#[derive(Clone, Debug)]
pub(super) enum Concerns {
    /// The client in whose scope the note is.
    Client(Effect),
    /// Each reader whose view differs between the two. An actor that has ended has no `after`.
    Anyone { before: Arc<Visibility>, after: Option<Arc<Visibility>> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Lost,
    /// The actor was gained, or is seen in another way.
    Seen,
}

impl Effect {
    pub(super) fn between(before: Option<View>, after: Option<View>) -> Option<Self> {
        match after {
            _ if before == after => None,
            Some(_) => Some(Self::Seen),
            None => Some(Self::Lost),
        }
    }
}

impl Note {
    /// What the note means to a reader, given the groups that it has been in since before it.
    pub(super) fn effect(
        &self,
        client: Option<ClientId>,
        was_in: impl Fn(Group) -> bool,
    ) -> Option<Effect> {
        match &self.concerns {
            Concerns::Client(effect) => Some(*effect),
            Concerns::Anyone { before, after } => Effect::between(
                before.view(client, &was_in),
                after.as_ref().and_then(|after| after.view(client, &was_in)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relevancy::rules::Rule;

    fn only_in(group: u64) -> Arc<Visibility> {
        let rules = [Rule::OnlyInGroup(Group::new(group)), Rule::EveryoneElse];
        Arc::new(Visibility::of_rules(rules))
    }

    #[test]
    fn a_move_between_groups_means_something_else_to_each_reader() {
        let note = Note {
            actor: ActorIndex(0),
            id: ActorId(1),
            reason: DespawnReason::Irrelevant,
            concerns: Concerns::Anyone { before: only_in(1), after: Some(only_in(2)) },
        };
        let effect_in = |groups: &[u64]| {
            note.effect(Some(ClientId::new(7)), |group| groups.contains(&group.get()))
        };
        assert_eq!(effect_in(&[1]), Some(Effect::Lost));
        assert_eq!(effect_in(&[2]), Some(Effect::Seen));
        assert_eq!(effect_in(&[1, 2]), None);
        assert_eq!(effect_in(&[3]), None);
    }
}
