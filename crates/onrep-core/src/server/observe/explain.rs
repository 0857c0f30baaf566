//! Explaining one actor for one client, with the same rules and records that decide what is sent.

use crate::ids::{ClientId, Ref};
use crate::profile::{Delivery, Explanation, Relevance};
use crate::relevancy::Verdict;
use crate::row::{Mode, Row, Rows};
use crate::schema::{ActorLayout, Condition, Field, Property, View};
use crate::send::Standing;
use crate::server::Server;
use crate::world::{Entry, Relevancy};

/// What holds an actor back, most serious first.
const DELAYS: [Delivery; 5] = [
    Delivery::Unsendable,
    Delivery::Bandwidth,
    Delivery::Frequency,
    Delivery::NextSend,
    Delivery::Unacknowledged,
];

impl Server {
    /// Says why an actor, and each of its fields, is or is not reaching a client.
    ///
    /// Distances are those of the last [`send`](Self::send). It costs about as much as sending
    /// the actor whole, and works whether or not the server is profiling.
    pub fn explain<T: 'static>(&self, client: ClientId, actor: Ref<T>) -> Explanation {
        let world = &self.world;
        let mut explanation = Explanation {
            relevance: Relevance::Gone,
            through: None,
            delivery: Delivery::NotSent,
            fields: Vec::new(),
        };
        let Some(index) = world.index_of(actor.id).filter(|_| world.contains(actor)) else {
            return explanation;
        };
        let layout = &world.protocol.actor(world.entry(index).kind).layout;
        let mut properties = layout.properties();
        properties.retain(|property| !property.field.is_internal());
        let is_linked = |seat: &u32| self.seats.session(*seat).is_some_and(|it| it.link.is_some());
        let mut deliveries = vec![Delivery::NotSent; properties.len()];

        explanation.relevance = Relevance::NotConnected;
        if let Some(seat) = self.seats.seat_of(client).filter(is_linked) {
            let (decider, relevance, visible) = self.relevance(index, seat);
            explanation.relevance = relevance;
            explanation.through = (decider != index).then(|| world.any_ref(decider));
            match self.seats.standing(index, seat, self.tick).filter(|_| visible) {
                Some(standing) => {
                    let mut now = Rows::single(layout.size());
                    world.store(index, now.all_mut(), Mode::WIRE);
                    let case = Case { server: self, index, layout, now: now.all(), standing };
                    deliveries =
                        properties.iter().map(|property| case.delivery(property)).collect();
                    let unseen = standing.base.is_none().then(|| case.on_the_way());
                    let holds =
                        |delay: &Delivery| deliveries.contains(delay) || unseen == Some(*delay);
                    explanation.delivery =
                        DELAYS.into_iter().find(holds).unwrap_or(Delivery::Current);
                }
                None if visible || relevance == Relevance::Undecided => {
                    explanation.delivery = Delivery::NextSend;
                    deliveries.fill(Delivery::NextSend);
                }
                None => {}
            }
        }
        explanation.fields = properties.into_iter().map(|it| it.path).zip(deliveries).collect();
        explanation
    }

    /// The actor that the deciding rule applies to, the rule, and whether it lets the client see.
    fn relevance(&self, index: u32, seat: u32) -> (u32, Relevance, bool) {
        let world = &self.world;
        let follows = |index: &u32| {
            let rules = &world.rules[*index as usize];
            rules.parent.filter(|_| rules.relevancy == Relevancy::WithOwner)
        };
        let chain = std::iter::successors(Some(index), follows);
        if world.entry(index).is(Entry::LOCAL | Entry::TORN) {
            return (index, Relevance::Local, false);
        } else if let Some(new) = chain.clone().find(|index| !self.shadows.covers(*index)) {
            return (new, Relevance::Undecided, false);
        }
        let judge = |index| self.interest.verdict(world, &self.shadows, &self.seats, index, seat);
        let (verdict, client) = (judge(index), self.seats.client(seat));
        let decides = |at: &u32| match verdict {
            Verdict::NotReplicating => !self.shadows.status(*at).is_replicating(),
            Verdict::Hidden | Verdict::Shown => world.audience.override_of(*at, client).is_some(),
            Verdict::NotInGroup => world.rules[*at as usize]
                .group
                .is_some_and(|group| !world.is_in_group(client, group)),
            Verdict::Owned => true,
            _ => follows(at).is_none(),
        };
        let decider = chain.clone().find(decides).unwrap_or(index);
        let status = self.shadows.status(decider);
        let relevance = match verdict {
            Verdict::NotReplicating if world.entry(decider).is(Entry::LOCAL) => Relevance::Local,
            Verdict::NotReplicating if status.failing => Relevance::Unsendable,
            Verdict::NotReplicating if status.is_shadowed() => Relevance::AsPlaced,
            Verdict::NotReplicating => Relevance::Undecided,
            Verdict::Hidden => Relevance::Hidden,
            Verdict::Shown => Relevance::Shown,
            Verdict::Owned => Relevance::Owned,
            Verdict::NotInGroup => {
                Relevance::NotInGroup(world.rules[decider as usize].group.unwrap_or_default())
            }
            Verdict::NotOwner => Relevance::NotOwner,
            Verdict::Everywhere => Relevance::Everywhere,
            Verdict::Kept => Relevance::Kept,
            Verdict::Near(squared) => Relevance::Near(squared.sqrt()),
            Verdict::Far(_) if !self.interest.has_viewer(seat) => Relevance::NoViewer,
            Verdict::Far(squared) => Relevance::Far(squared.sqrt()),
        };
        (decider, relevance, verdict.is_visible())
    }
}

/// An actor that a client gets.
struct Case<'a> {
    server: &'a Server,
    index: u32,
    layout: &'a ActorLayout,
    /// The actor as the game has it, which may be ahead of its shadow.
    now: Row<'a>,
    standing: Standing,
}

impl Case<'_> {
    fn delivery(&self, property: &Property<'_>) -> Delivery {
        let (Server { world, shadows, .. }, standing) = (self.server, self.standing);
        let mut fields = property.holders.iter().chain([&property.field]);
        if let Some(attribute) = fields.clone().find_map(|field| self.withheld_by(field)) {
            return Delivery::Withheld(attribute);
        }
        let initial = fields.find_map(|field| match field.condition {
            Condition::InitialOnly => Some("initial_only"),
            Condition::InitialOrOwner if !standing.view.has(View::OWNER) => {
                Some("initial_or_owner")
            }
            _ => None,
        });
        if let Some(attribute) = initial {
            return standing.base.map_or(self.on_the_way(), |_| Delivery::Initial(attribute));
        }
        let (entry, status) = (world.entry(self.index), shadows.status(self.index));
        let (leaves, shadow) =
            (property.field.node.leaves.clone(), shadows.row(self.layout, entry));
        let mut sent = self.layout.leaves[leaves.clone()].iter().filter(|leaf| leaf.is_sent());
        if sent.any(|leaf| leaf.of(self.now) != leaf.of(shadow)) {
            return match () {
                _ if status.failing => Delivery::Unsendable,
                _ if status.is_deferred() && !entry.is(Entry::FORCED) => Delivery::Frequency,
                _ => Delivery::NextSend,
            };
        }
        let is_behind = standing.base < Some(shadows.changed_at(self.layout, entry, leaves));
        if is_behind { self.on_the_way() } else { Delivery::Current }
    }

    fn withheld_by(&self, field: &Field) -> Option<&'static str> {
        let attribute = match field.condition {
            Condition::When => {
                return (self.now.bytes[field.node.start().bytes] == 0).then_some("when");
            }
            Condition::Always | Condition::InitialOnly | Condition::InitialOrOwner => return None,
            Condition::OwnerOnly => "owner_only",
            Condition::SkipOwner => "skip_owner",
            Condition::SimulatedOnly => "simulated_only",
            Condition::AutonomousOnly => "autonomous_only",
            Condition::SaveOnly => "save_only",
            Condition::Group(_) => "group",
        };
        (!self.standing.view.sees(field)).then_some(attribute)
    }

    /// Where something is that the client is not known to have.
    fn on_the_way(&self) -> Delivery {
        match self.standing {
            Standing { starved: true, .. } => Delivery::Bandwidth,
            Standing { pending: true, .. } => Delivery::Unacknowledged,
            _ => Delivery::Current,
        }
    }
}
