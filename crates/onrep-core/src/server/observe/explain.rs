//! Explaining one actor for one client, with the same rules and records that decide what is sent.

use crate::ids::{ActorIndex, ClientId, Ref, SessionIndex};
use crate::profile::{Delivery, Explanation, Relevance};
use crate::relevancy::Range;
use crate::relevancy::rules::{self, Verdict};
use crate::row::{Mode, Row, Rows};
use crate::schema::{ActorLayout, Condition, Field, Property};
use crate::send::PairState;
use crate::server::Server;
use crate::versions::{Step, TypePlan};
use crate::world::Withheld;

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
    ///
    /// ```
    #[doc = include_str!("../../doc_setup.txt")]
    /// use onrep::profile::Relevance;
    ///
    /// let me = ClientId::new(1);
    /// let client = server.connect_local(me);
    /// let door = server.world_mut().spawn(Door::default())?;
    /// server.world_mut().hide(door, me)?;
    /// server.send(now);
    /// assert_eq!(server.explain(me, door).relevance, Relevance::Hidden);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
        let layout = &world.type_of(index).layout;
        let mut properties = layout.properties();
        properties.retain(|property| !property.field.is_internal());
        let mut deliveries = vec![Delivery::NotSent; properties.len()];

        explanation.relevance = Relevance::NotConnected;
        if let Some(session) = self.sessions.index_of(client)
            && self.sessions.is_connected(session)
        {
            let ruling = self.ruling(index, client, session);
            explanation.relevance = ruling.relevance;
            explanation.through = (ruling.source != index).then(|| world.any_ref(ruling.source));
            match self.sender.pair_state(index, session, self.tick) {
                Some(pair) if ruling.is_visible => {
                    let mut current = Rows::single(layout.size());
                    world.store(index, current.all_mut(), Mode::WIRE);
                    let plan = world
                        .dialect_of(client)
                        .and_then(|it| it.plan(world.entry(index).type_index));
                    let held = HeldActor {
                        server: self,
                        index,
                        layout,
                        current: current.all(),
                        pair,
                        plan,
                    };
                    deliveries =
                        properties.iter().map(|property| held.delivery(property)).collect();
                    explanation.delivery = held.worst_delay(&deliveries);
                }
                _ if ruling.is_visible || ruling.relevance == Relevance::Undecided => {
                    explanation.delivery = Delivery::NextSend;
                    deliveries.fill(Delivery::NextSend);
                }
                _ => {}
            }
        }
        let paths = properties.into_iter().map(|property| property.path);
        explanation.fields = paths.zip(deliveries).collect();
        explanation
    }

    /// Puts the verdict of the relevancy rules in the game's terms.
    fn ruling(&self, actor: ActorIndex, client: ClientId, session: SessionIndex) -> Ruling {
        let world = &self.world;
        let entry = world.entry(actor);
        if entry.is_local() || entry.is_torn() {
            return Ruling { relevance: Relevance::Local, source: actor, is_visible: false };
        }
        // The rules read what the last tick found, and it has not seen an actor that is newer.
        let mut chain = std::iter::successors(Some(actor), |at| world.rules(*at).followed_owner());
        if let Some(source) = chain.find(|at| !self.shadows.covers(*at)) {
            return Ruling { relevance: Relevance::Undecided, source, is_visible: false };
        }

        let (verdict, source) = rules::decide(world, &self.shadows, actor, client);
        let mut is_visible = verdict.allows();
        let status = self.shadows.status(source);
        let relevance = match verdict {
            Verdict::NotReplicating if world.entry(source).is_local() => Relevance::Local,
            Verdict::NotReplicating if status.is_failing => Relevance::Unsendable,
            Verdict::NotReplicating if status.has_shadow => Relevance::AsPlaced,
            Verdict::NotReplicating => Relevance::Undecided,
            Verdict::Withheld(Withheld::NotPlaced) => Relevance::LevelNotPlaced,
            Verdict::Withheld(Withheld::Unconfirmed) => Relevance::PlacedAgain,
            Verdict::Withheld(Withheld::UnknownType) => Relevance::UnknownType,
            Verdict::Hidden => Relevance::Hidden,
            Verdict::Shown => Relevance::Shown,
            Verdict::Owned => Relevance::Owned,
            Verdict::NotInGroup(group) => Relevance::NotInGroup(group),
            Verdict::NotOwner => Relevance::NotOwner,
            Verdict::IfInRange => {
                let range = self.relevancy.range(world, &self.sender, source, session);
                is_visible = range.is_visible();
                match range {
                    Range::Everywhere => Relevance::Everywhere,
                    Range::Kept => Relevance::Kept,
                    Range::Near(squared) => Relevance::Near(squared.sqrt()),
                    Range::Far(_) if !self.relevancy.has_viewer(session) => Relevance::NoViewer,
                    Range::Far(squared) => Relevance::Far(squared.sqrt()),
                }
            }
        };
        Ruling { relevance, source, is_visible }
    }
}

/// The rule that decides whether a client gets an actor.
struct Ruling {
    relevance: Relevance,
    /// The actor that the rule belongs to: this one, or an owner that it is relevant with.
    source: ActorIndex,
    is_visible: bool,
}

/// An actor that a client gets.
struct HeldActor<'a> {
    server: &'a Server,
    index: ActorIndex,
    layout: &'a ActorLayout,
    /// The actor as the game has it, which may be ahead of its shadow.
    current: Row<'a>,
    pair: PairState,
    /// How it is converted, for a client with an older schema.
    plan: Option<&'a TypePlan>,
}

impl HeldActor<'_> {
    /// How the whole actor stands, given how its fields do.
    fn worst_delay(&self, fields: &[Delivery]) -> Delivery {
        // Its spawn can be on the way even if it has no field to say so.
        let spawn = self.pair.base.is_none().then(|| self.on_the_way());
        let applies = |delay: &Delivery| fields.contains(delay) || spawn == Some(*delay);
        DELAYS.into_iter().find(applies).unwrap_or(Delivery::Current)
    }

    fn delivery(&self, property: &Property<'_>) -> Delivery {
        let fields = || property.holders.iter().chain([&property.field]);
        if let Some(attribute) = fields().find_map(|field| self.withheld_by(field)) {
            return Delivery::Withheld(attribute);
        }
        let leaves = property.field.node.leaves.clone();
        let is_read =
            |step: &Step| leaves.contains(&step.from.start) || step.from.contains(&leaves.start);
        if self.plan.is_some_and(|plan| !plan.steps.iter().any(is_read)) {
            return Delivery::UnknownField;
        }
        if let Some(attribute) = fields().find_map(|field| self.fixed_by(field)) {
            let has_arrived = self.pair.base.is_some();
            return if has_arrived { Delivery::Initial(attribute) } else { self.on_the_way() };
        }

        let shadows = &self.server.shadows;
        let entry = self.server.world.entry(self.index);
        let shadow = shadows.row(self.layout, entry);
        let mut sent = self.layout.leaves[leaves.clone()].iter().filter(|leaf| leaf.is_sent());
        if sent.any(|leaf| leaf.of(self.current) != leaf.of(shadow)) {
            let status = shadows.status(self.index);
            return if status.is_failing {
                Delivery::Unsendable
            } else if status.is_deferred() && !entry.is_forced() {
                Delivery::Frequency
            } else {
                Delivery::NextSend
            };
        }
        let is_behind = self.pair.base < Some(shadows.changed_at(self.layout, entry, leaves));
        if is_behind { self.on_the_way() } else { Delivery::Current }
    }

    /// The attribute that keeps a field from this client, if one does.
    fn withheld_by(&self, field: &Field) -> Option<&'static str> {
        let attribute = match field.condition {
            Condition::When => {
                let is_withheld = self.current.bytes[field.node.start().bytes] == 0;
                return is_withheld.then_some("when");
            }
            Condition::InitialOnly | Condition::InitialOrOwner => return None,
            condition => condition.attribute()?,
        };
        (!self.pair.view.sees(field)).then_some(attribute)
    }

    /// The attribute that holds a field to its value at the spawn for this client, if one does.
    fn fixed_by(&self, field: &Field) -> Option<&'static str> {
        let is_owner = self.pair.view.has_owners_fields();
        match field.condition {
            Condition::InitialOnly => Some("initial_only"),
            Condition::InitialOrOwner if !is_owner => Some("initial_or_owner"),
            _ => None,
        }
    }

    /// Where something is that the client is not known to have.
    fn on_the_way(&self) -> Delivery {
        if self.pair.is_starved {
            Delivery::Bandwidth
        } else if self.pair.is_pending {
            Delivery::Unacknowledged
        } else {
            Delivery::Current
        }
    }
}
