//! The rules of relevancy, in the order in which they decide.

use super::Interest;
use crate::changes::Shadows;
use crate::ids::ClientId;
use crate::schema::View;
use crate::send::Seats;
use crate::world::{Entry, Owner, Relevancy, World};

/// The rule that decides whether a client gets an actor, or the owner that it is relevant with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// Local, past a limit since its spawn, or a level actor that is as it was placed.
    NotReplicating,
    Hidden,
    Shown,
    Owned,
    NotInGroup,
    NotOwner,
    Everywhere,
    /// Seen before, and it stays relevant.
    Kept,
    /// The squared distance to the nearest viewer.
    Near(f64),
    Far(f64),
}

impl Verdict {
    pub(crate) fn is_visible(self) -> bool {
        matches!(self, Self::Shown | Self::Owned | Self::Everywhere | Self::Kept | Self::Near(_))
    }
}

impl Interest {
    #[inline]
    pub(crate) fn verdict(
        &self,
        world: &World,
        shadows: &Shadows,
        seats: &Seats,
        mut index: u32,
        seat: u32,
    ) -> Verdict {
        let client = seats.client(seat);
        loop {
            let rules = &world.rules[index as usize];
            if world.entry(index).is(Entry::LOCAL) || !shadows.status(index).is_replicating() {
                return Verdict::NotReplicating;
            } else if let Some(shown) = world.audience.override_of(index, client) {
                return if shown { Verdict::Shown } else { Verdict::Hidden };
            } else if rules.client == Some(client) {
                return Verdict::Owned;
            } else if rules.group.is_some_and(|group| !world.is_in_group(client, group)) {
                return Verdict::NotInGroup;
            }
            match (rules.relevancy, rules.parent) {
                (Relevancy::WithOwner, Some(parent)) => index = parent,
                (Relevancy::WithOwner | Relevancy::OwnerOnly, _) => return Verdict::NotOwner,
                (Relevancy::Distance | Relevancy::Always, _) => break,
            }
        }
        let Some(spot) = self.listings[index as usize].spot else { return Verdict::Everywhere };
        let (occupant, held) = (self.grid.occupant(spot), seats.holds(index, seat));
        let squared = self.nearest(seat, &occupant.at);
        if squared <= if held { occupant.leave } else { occupant.enter }.powi(2) {
            Verdict::Near(squared)
        } else if held && world.rules[index as usize].stays_relevant {
            Verdict::Kept
        } else {
            Verdict::Far(squared)
        }
    }
}

/// How a client sees an actor that is replicating.
#[inline]
pub(crate) fn view(world: &World, shadows: &Shadows, index: u32, client: ClientId) -> View {
    let (rules, entry) = (&world.rules[index as usize], world.entry(index));
    let mut view = 0;
    if rules.client == Some(client) {
        let direct = rules.owner == Some(Owner::Client(client));
        view = View::OWNER | if direct { View::AUTONOMOUS } else { 0 };
    }
    for (at, group) in
        shadows.field_groups(&world.protocol.actor(entry.kind).layout, entry).enumerate()
    {
        view |= if world.is_in_group(client, group) { View::group(at) } else { 0 };
    }
    View(view)
}
