//! Planning the fields that onrep adds to an actor, its input, and what its owner writes.
//!
//! A server cannot make up a stamp or a confirmation that it does not keep. So a type may gain such a
//! feature, and may not lose one that older clients count on.

use super::Purpose;
use super::matching::Matching;
use super::planner::{Both, Place, Planner, Way};
use super::values::{NEW_NAME, match_names, members};
use crate::schema::{ActorSchema, Field, Node};
use crate::versions::convert::{Op, Step};

const NEW_TYPE: &str = "change it back, or make the change in a new actor type";

/// One `from_owner` field of an older client.
#[derive(Debug)]
pub(crate) struct WritePlan {
    /// Its position among those of the newer type.
    pub(crate) position: usize,
    pub(crate) ops: Vec<Op>,
}

fn child<'n>(node: &'n Node, name: &str) -> Option<&'n Field> {
    node.children().iter().find(|field| field.name == name)
}

/// What a type has lost that an older client needs, in words.
fn lost_feature(Both { old, new }: Both<&ActorSchema>) -> Option<&'static str> {
    let is_lost =
        |name| child(&old.layout.root, name).is_some() && child(&new.layout.root, name).is_none();
    let steps = old.input.as_ref().zip(new.input.as_ref());
    let features = [
        (is_lost("$input"), "takes inputs no more"),
        (steps.is_some_and(|(old, new)| old.step != new.step), "has another `STEP`"),
        (
            steps.is_some_and(|(old, new)| old.is_pulled != new.is_pulled),
            "has changed between `Predict` and `Driven`",
        ),
        (old.options.with_motion && !new.options.with_motion, "has lost `with_motion`"),
        (old.options.can_attach && !new.options.can_attach, "can attach no more"),
        (is_lost("$spawn"), "has lost `predicted_spawn`"),
        (is_lost("$stamp"), "is on the timeline no more"),
        (is_lost("$steps"), "is predicted, and has moved onto the timeline or lost `interpolate`"),
    ];
    features.into_iter().find_map(|(is_lost, words)| is_lost.then_some(words))
}

impl Planner<'_> {
    /// Adds the steps for the internal fields that both types have. The others stay zero.
    pub(super) fn internal_fields(
        &mut self,
        actors: Both<&ActorSchema>,
        way: Way,
        steps: &mut Vec<Step>,
    ) {
        let Both { old, new } = actors;
        if let Some(change) = lost_feature(actors).filter(|_| self.purpose == Purpose::Serving) {
            return self.refuse(&new.name, change, NEW_TYPE);
        }
        let features = |it: &ActorSchema| {
            let history = it.options.history.map(|history| history.as_millis());
            (it.options.with_motion, history, it.options.is_spawn_predicted, it.input.is_some())
        };
        if features(old) != features(new) {
            self.note(
                &new.name,
                "differs in `with_motion`, `history`, `predicted_spawn` or taking inputs",
            );
        }
        let noted = self.differences.len();
        for field in old.layout.root.children().iter().filter(|field| field.is_internal()) {
            let Some(other) = child(&new.layout.root, &field.name) else { continue };
            if !matches!(&*field.name, "$input" | "$written") {
                self.copy(Both { old: field, new: other }, way, steps);
                continue;
            }
            // The tuples in these two go by the fields that they stand for, and not by position.
            for part in field.node.children().iter().filter(|part| part.node.children().is_empty())
            {
                if let Some(other) = child(&other.node, &part.name) {
                    self.copy(Both { old: part, new: other }, way, steps);
                }
            }
        }
        if self.purpose == Purpose::Serving {
            self.residuals(actors, steps);
        }
        // One that cannot be converted, such as a copy of a `Placement` of another release, only refines drawing.
        self.differences.truncate(noted);
    }

    /// A `Placement` is relative to its parent. A build that cannot attach would take it for a place in the world.
    pub(super) fn placement(&mut self, actors: Both<&ActorSchema>, matching: &Matching) {
        let way = self.purpose.way();
        let (from, to) = actors.along(way);

        if !from.options.can_attach || to.options.can_attach {
            return;
        }
        let fields = actors.map(|actor| members(&actor.layout.root));
        for (old, new) in matching.pairs() {
            let pair = Both { old: fields.old[old], new: fields.new[new] };
            if pair.along(way).0.is_position {
                let change = if way == Way::ToOld {
                    "has become a `Placement`"
                } else {
                    "is a `Placement` no more"
                };
                let change =
                    format!("{change}, so an attached actor would be drawn in the wrong place");
                self.refuse(&format!("{}.{}", actors.new.name, pair.new.name), change, NEW_NAME);
            }
        }
    }

    fn copy(&mut self, fields: Both<&Field>, way: Way, steps: &mut Vec<Step>) {
        let &Field { need, deny, .. } = fields.along(way).0;
        let place =
            Place { need, deny, is_in_actor: true, is_overlay: true, ..Place::new("", way) };
        self.value(fields.map(|field| &field.node), &place, steps);
    }

    /// A residual means something only beside a value that is quantised alike.
    fn residuals(&mut self, Both { old, new }: Both<&ActorSchema>, steps: &mut Vec<Step>) {
        for residual in &old.layout.residuals {
            let mut alike = steps.iter().flat_map(|step| &step.alike);
            let source =
                alike.find(|(_, to)| *to == residual.value.leaves.start).map(|(from, _)| *from);
            let other =
                new.layout.residuals.iter().find(|it| Some(it.value.leaves.start) == source);
            let Some(other) = other else { continue };
            let (need, deny) = new.layout.leaves[other.residual.leaves.start].masks();
            let first = steps.len();
            let place = Place { is_in_actor: true, ..Place::new("", Way::ToOld) };
            self.value(Both { old: &residual.residual, new: &other.residual }, &place, steps);
            for step in &mut steps[first..] {
                (step.need, step.deny) = (need, deny);
            }
        }
    }

    pub(super) fn input(&mut self, actors: Both<&ActorSchema>) -> Option<Vec<Op>> {
        let (old, new) = actors.old.input.as_ref().zip(actors.new.input.as_ref())?;
        let nodes = Both {
            old: self.schemas.old.layout(old.layout),
            new: self.schemas.new.layout(new.layout),
        };
        Some(self.whole(nodes, &Place::new(&new.name, Way::ToNew)))
    }

    /// Plans each `from_owner` field of the older type, and adds the steps for its count of overrulings.
    pub(super) fn writes(
        &mut self,
        actors: Both<&ActorSchema>,
        steps: &mut Vec<Step>,
    ) -> Vec<WritePlan> {
        let Some(old_cells) = &actors.old.layout.written else { return Vec::new() };
        let fields = actors.map(|actor| members(&actor.layout.root));
        let matching = match_names(&fields.old, &fields.new);
        let partners = (0..fields.old.len()).filter(|old| fields.old[*old].from_owner);
        let partners =
            partners.map(|old| matching.new_of_old[old].map(|new| &fields.new[new].name));
        let new_fields = actors.new.layout.written.as_ref().map_or(&[][..], |cells| &cells.fields);

        let mut plans = Vec::new();
        for (old, partner) in old_cells.fields.iter().zip(partners) {
            let path = format!("{}.{}", actors.new.name, partner.unwrap_or(&old.name));
            let position = new_fields
                .iter()
                .position(|new| Some(&new.name) == partner && new.parts.len() == old.parts.len());
            let Some(position) = position else {
                self.refuse(
                    &path,
                    "is written by the older build, and is no `from_owner` field here",
                    "keep it as it was",
                );
                continue;
            };
            let new = &new_fields[position];
            let place = Place { is_overlay: true, ..Place::new(path, Way::ToNew) };
            let parts = old.parts.iter().zip(&new.parts);
            let ops = parts.flat_map(|(old, new)| self.whole(Both { old, new }, &place)).collect();
            plans.push(WritePlan { position, ops });

            let (from, to) = (new.overruled, old.overruled);
            let (need, deny) = actors.new.layout.leaves[from.leaf].masks();
            steps.push(Step {
                op: Op::Copy {
                    from: from.cell.at as usize,
                    to: to.cell.at as usize,
                    bytes: to.cell.width.into(),
                },
                from: from.leaf..from.leaf + 1,
                to: to.leaf..to.leaf + 1,
                need,
                deny,
                alike: vec![(from.leaf, to.leaf)],
            });
        }
        plans
    }
}
