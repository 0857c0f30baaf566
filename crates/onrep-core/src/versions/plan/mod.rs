//! Matching an older schema with a newer one.
//!
//! One walk gives both the conversions and the list of differences. So what `onrep schema check`
//! accepts is what a server can serve.

mod calls;
mod enums;
mod internal;
mod matching;
mod planner;
mod values;
mod words;

use std::fmt;

use self::calls::CallPlans;
pub(crate) use self::calls::named_arguments;
use self::internal::WritePlan;
use self::matching::Matching;
use self::planner::{Both, Place, Planner, Way};
use self::values::{NEW_NAME, members};
use self::words::or_renamed;
use super::convert::{Converter, Op, Step};
use crate::collections::Set;
use crate::ids::{ByType, TypeIndex};
use crate::schema::{ActorSchema, Limits, Schema};
use crate::text::Escaped;

/// An error lists at most this many refusals.
const LISTED_REFUSALS: usize = 10;

/// What a translation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A newer server and an older client. State goes to the older schema.
    Serving,
    /// A newer build and an older replay. All goes to the newer schema.
    Playing,
    /// An older build and a newer replay, such as a kill-cam from its server. All goes to the older schema.
    PlayingNewer,
}

impl Purpose {
    /// The way that actors' states and the server's calls go.
    fn way(self) -> Way {
        if self == Self::Playing { Way::ToNew } else { Way::ToOld }
    }
}

/// One way in which two schemas differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Difference {
    /// As `Player.health`.
    pub place: String,
    /// As `is new`.
    pub change: String,
    /// Set if the older schema cannot be served because of it.
    pub cure: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", Escaped(&self.place), Escaped(&self.change))?;
        self.cure.iter().try_for_each(|cure| write!(f, "; {}", Escaped(cure)))
    }
}

/// An actor type that both schemas have.
#[derive(Debug)]
pub(crate) struct TypePlan {
    pub(crate) old: TypeIndex,
    pub(crate) new: TypeIndex,
    /// They leave alone what the source has nothing for.
    pub(crate) steps: Vec<Step>,
    pub(crate) calls: CallPlans,
    /// Set if an older client gives inputs.
    pub(crate) input: Option<Vec<Op>>,
    /// In the older type's order.
    pub(crate) writes: Vec<WritePlan>,
}

/// A call as the other schema numbers it, and how to convert its values.
pub(crate) struct Crossing<'a> {
    pub(crate) type_index: TypeIndex,
    pub(crate) call: u16,
    pub(crate) arguments: &'a [Op],
    pub(crate) reply: &'a [Op],
}

/// How to convert all that passes between two schemas.
#[derive(Debug)]
pub(crate) struct Translation {
    pub(crate) converter: Converter,
    by_old: ByType<Option<TypePlan>>,
    old_of_new: ByType<Option<TypeIndex>>,
}

impl Translation {
    /// An error lists what cannot be converted, each with its cure.
    pub(crate) fn new(old: &Schema, new: &Schema, purpose: Purpose) -> Result<Self, String> {
        let (translation, differences) = Self::with_differences(old, new, purpose);
        let refusals: Vec<_> = differences.iter().filter(|it| it.cure.is_some()).collect();
        let mut lines: Vec<_> =
            refusals.iter().take(LISTED_REFUSALS).map(ToString::to_string).collect();
        if refusals.len() > lines.len() {
            lines.push(format!("and {} more", refusals.len() - lines.len()));
        }
        if lines.is_empty() { Ok(translation) } else { Err(lines.join("\n")) }
    }

    /// The translation may be used only if no difference has a cure.
    pub(super) fn with_differences(
        old: &Schema,
        new: &Schema,
        purpose: Purpose,
    ) -> (Self, Vec<Difference>) {
        let mut planner = Planner::new(Both { old, new }, purpose);
        planner.settings();
        let types = Both { old, new }.map(|schema| &schema.shared_actors().raw);
        let old_names: Vec<_> = types.old.iter().map(|actor| &*actor.name).collect();
        let new_names: Vec<_> = types.new.iter().map(|it| (&*it.name, &*it.aliases)).collect();
        let matching = Matching::by_name(&old_names, &new_names);

        let mut by_old: ByType<_> = types.old.iter().map(|_| None).collect();
        let mut old_of_new: ByType<_> = new.actors().iter().map(|_| None).collect();
        for (old, new) in matching.pairs() {
            let indexes = Both { old, new }.map(TypeIndex::from);
            let actors = Both { old: &types.old[old], new: &types.new[new] };
            by_old[indexes.old] = Some(planner.actor(actors, indexes));
            old_of_new[indexes.new] = Some(indexes.old);
        }
        for position in matching.added() {
            let added = &types.new[position];
            let is_alike = |old: &&ActorSchema| {
                field_names(old).next().is_some() && field_names(old).eq(field_names(added))
            };
            // This search is quadratic, and a replay's schema is untrusted.
            let mut removed = matching.removed().map(|old| &types.old[old]);
            let like = (purpose == Purpose::Serving).then(|| removed.find(is_alike)).flatten();
            planner
                .note(&added.name, or_renamed("is a new actor type", like.map(|old| &*old.name)));
        }
        for position in matching.removed() {
            planner.note(&types.old[position].name, "is removed");
        }

        // An array's elements, a component's calls and a value that goes both ways are each met again.
        let Planner { converter, mut differences, .. } = planner;
        let mut seen = Set::default();
        differences.retain(|difference| seen.insert(difference.clone()));
        (Self { converter, by_old, old_of_new }, differences)
    }

    #[inline]
    pub(crate) fn of_old(&self, old: TypeIndex) -> Option<&TypePlan> {
        self.by_old[old].as_ref()
    }

    #[inline]
    pub(crate) fn of_new(&self, new: TypeIndex) -> Option<&TypePlan> {
        self.of_old(self.old_of_new[new]?)
    }

    /// `None` if the older schema lacks the call.
    pub(crate) fn call_to_old(&self, type_index: TypeIndex, call: u16) -> Option<Crossing<'_>> {
        let plan = self.of_new(type_index)?;
        let call = plan.calls.of_new(call)?;
        Some(Crossing {
            type_index: plan.old,
            call: call.old,
            arguments: &call.arguments,
            reply: &call.reply,
        })
    }

    /// `None` if the newer schema lacks the call.
    pub(crate) fn call_to_new(&self, type_index: TypeIndex, call: u16) -> Option<Crossing<'_>> {
        let plan = self.of_old(type_index)?;
        let call = plan.calls.of_old(call)?;
        Some(Crossing {
            type_index: plan.new,
            call: call.new,
            arguments: &call.arguments,
            reply: &call.reply,
        })
    }
}

fn field_names(actor: &ActorSchema) -> impl Iterator<Item = &str> {
    members(&actor.layout.root).into_iter().map(|field| &*field.name)
}

impl Planner<'_> {
    fn settings(&mut self) {
        let Both { old, new } = self.schemas;
        if old.name != new.name {
            let cure = "keep the name, and number each release with `ProtocolBuilder::version`";
            self.refuse(&new.name, format!("is another protocol than `{}`", old.name), cure);
        }
        // `Limits::replies` is each side's own.
        if old.limits != (Limits { replies: old.limits.replies, ..new.limits.clone() }) {
            self.note("Limits", "differ, and each side holds the other to its own");
        }
    }

    fn actor(&mut self, actors: Both<&ActorSchema>, indexes: Both<TypeIndex>) -> TypePlan {
        let name = &*actors.new.name;
        if actors.old.name != name {
            self.note(name, format!("was named `{}`", actors.old.name));
        }
        let is_serving = self.purpose == Purpose::Serving;
        let way = self.purpose.way();
        let roots = actors.map(|actor| &actor.layout.root);
        let mut steps = Vec::new();
        match self.match_fields(roots) {
            Some(matching) => {
                let place = Place { is_in_actor: true, is_overlay: true, ..Place::new(name, way) };
                self.fields(roots, &matching, &place, &mut steps);
                self.placement(actors, &matching);
            }
            None => self.refuse(name, "has changed between named and unnamed fields", NEW_NAME),
        }
        self.internal_fields(actors, way, &mut steps);
        let (input, writes) = match is_serving {
            true => (self.input(actors), self.writes(actors, &mut steps)),
            false => (None, Vec::new()),
        };
        TypePlan {
            old: indexes.old,
            new: indexes.new,
            steps,
            calls: self.calls(actors),
            input,
            writes,
        }
    }
}
