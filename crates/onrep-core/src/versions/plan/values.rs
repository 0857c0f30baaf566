//! Planning the conversion of one value, and noting how its two types differ.

use super::Purpose;
use super::matching::Matching;
use super::planner::{Both, Place, Planner, Way};
use super::words::{describe, or_renamed};
use crate::json::is_signed_wide;
use crate::row::Size;
use crate::schema::manifest::Purpose::Login;
use crate::schema::{Cell, Field, Form, Kind, List, Node, Number, Style, View};
use crate::versions::convert::{Float, Integer, Items, ItemsId, Op, Step};

pub(super) const NEW_NAME: &str =
    "give it a new name and no alias, so that older builds treat it as added";

/// The fields of a struct that a game has declared and that are sent.
pub(super) fn members(node: &Node) -> Vec<&Field> {
    node.children().iter().filter(|field| is_member(field)).collect()
}

fn is_member(field: &Field) -> bool {
    field.is_sent() && !field.is_internal()
}

/// Where each of the [`members`] stands among all the fields, since a `save_only` one keeps its place.
fn places(node: &Node) -> Vec<usize> {
    (0..node.children().len()).filter(|place| is_member(&node.children()[*place])).collect()
}

/// Neighbouring copies become one, so a list of plain elements that have not changed is copied in one piece.
pub(super) fn ops(steps: Vec<Step>) -> Vec<Op> {
    let mut ops: Vec<_> = steps.into_iter().map(|step| step.op).collect();
    ops.dedup_by(|next, last| match (last, next) {
        (Op::Copy { from, to, bytes }, Op::Copy { from: next_from, to: next_to, bytes: more })
            if (*from + *bytes, *to + *bytes) == (*next_from, *next_to) =>
        {
            *bytes += *more;
            true
        }
        _ => false,
    });
    ops
}

fn integer(node: &Node) -> Option<Integer> {
    let is_signed = match &node.kind {
        Kind::Number(Cell { number: Number::Unsigned, .. }) => false,
        Kind::Number(Cell { number: Number::Signed, .. }) => true,
        Kind::Struct { style: Style::Wide, fields } => is_signed_wide(fields),
        _ => return None,
    };
    Some(Integer { at: node.at.bytes, width: node.size.bytes, is_signed })
}

fn float(node: &Node) -> Option<Float> {
    let Kind::Number(Cell { number: Number::Float(floats), .. }) = node.kind else { return None };
    Some(Float { at: node.at.bytes, width: node.size.bytes, floats })
}

/// The style of a struct whose fields are values of their own.
fn plain_style(node: &Node) -> Option<Style> {
    let Kind::Struct { style, .. } = node.kind else { return None };
    (!matches!(style, Style::Wide | Style::Rotation(_))).then_some(style)
}

/// The field that a newtype stands for, unless `other` is matched with it field by field.
fn unwrapped<'n>(node: &'n Node, other: &Node) -> Option<&'n Field> {
    let is_newtype = plain_style(node) == Some(Style::Newtype);
    let inner = members(node).first().copied().filter(|_| is_newtype)?;
    let is_by_position = match plain_style(other) {
        Some(Style::Newtype) => true,
        // `Id(u8)` is the start of `(u8, u8)`, and `Cell((u8, u8))` is the whole of it.
        Some(Style::Tuple) => leading_tuples(node) < leading_tuples(other),
        _ => false,
    };
    (!is_by_position).then_some(inner)
}

/// How many tuples are around a node's first value. A newtype is not counted.
fn leading_tuples(node: &Node) -> usize {
    let inside = || members(node).first().map_or(0, |first| leading_tuples(&first.node));
    match plain_style(node) {
        Some(Style::Newtype) => inside(),
        Some(Style::Tuple) => 1 + inside(),
        _ => 0,
    }
}

/// The leaves of a node that are sent, in order.
fn sent_leaves(node: &Node, leaves: &mut Vec<usize>) {
    if !matches!(node.kind, Kind::Struct { .. }) {
        leaves.push(node.leaves.start);
    }
    for field in node.children().iter().filter(|field| field.is_sent()) {
        sent_leaves(&field.node, leaves);
    }
}

impl<'s> Planner<'s> {
    /// The operations for a value that is a row by itself.
    pub(super) fn whole<'n>(&mut self, nodes: Both<&'n Node>, place: &Place<'n>) -> Vec<Op> {
        let mut steps = Vec::new();
        self.value(nodes, place, &mut steps);
        ops(steps)
    }

    pub(super) fn value<'n>(
        &mut self,
        nodes: Both<&'n Node>,
        place: &Place<'n>,
        steps: &mut Vec<Step>,
    ) {
        let Both { old, new } = nodes;
        let unwrapping = [(unwrapped(old, new), Way::ToOld), (unwrapped(new, old), Way::ToNew)];
        for (inner, way_to_it) in unwrapping {
            let Some(inner) = inner else { continue };
            let mut place = place.clone();
            if place.way == way_to_it {
                place.holders.push(nodes.along(place.way).1);
            } else {
                (place.need, place.deny) = (inner.need, inner.deny);
            }
            let nodes = match way_to_it {
                Way::ToOld => Both { old: &inner.node, new },
                Way::ToNew => Both { old, new: &inner.node },
            };
            return self.value(nodes, &place, steps);
        }
        if let Some(matching) = self.match_fields(nodes) {
            return self.fields(nodes, &matching, place, steps);
        }
        let Some(op) = self.op(nodes, place) else {
            let change = self.change_of_type(nodes);
            return self.refuse(&place.path, change, NEW_NAME);
        };
        let (from, to) = nodes.along(place.way);
        let mut alike = [Vec::new(), Vec::new()];
        if place.is_in_actor && self.are_sent_alike(nodes) {
            sent_leaves(from, &mut alike[0]);
            sent_leaves(to, &mut alike[1]);
        }
        let [read, written] = alike;
        steps.push(Step {
            op,
            from: from.leaves.clone(),
            to: to.leaves.clone(),
            need: place.need,
            deny: place.deny,
            alike: read.into_iter().zip(written).collect(),
        });
    }

    /// Only a server asks. A replay's schema is untrusted, and a signature can be far longer than its type.
    fn are_sent_alike(&self, nodes: Both<&Node>) -> bool {
        self.purpose == Purpose::Serving
            && self.schemas.old.signature(nodes.old, Login)
                == self.schemas.new.signature(nodes.new, Login)
    }

    fn change_of_type(&self, nodes: Both<&Node>) -> String {
        let (old, new) =
            (describe(self.schemas.old, nodes.old), describe(self.schemas.new, nodes.new));
        if old == new {
            format!("was {old} of another shape")
        } else {
            format!("was {old}, and is {new}")
        }
    }

    /// `None` unless both are structs that can be matched field by field.
    pub(super) fn match_fields(&self, nodes: Both<&Node>) -> Option<Matching> {
        let has_array = [plain_style(nodes.old)?, plain_style(nodes.new)?].contains(&Style::Array);
        let Both { old, new } = nodes.map(members);
        let is_named = |fields: &[&Field]| fields.first().map(|field| !field.name.is_empty());
        match (is_named(&old), is_named(&new)) {
            _ if has_array && old.len() != new.len() => None,
            (Some(true), Some(true)) => Some(match_names(&old, &new)),
            (Some(true), Some(false)) | (Some(false), Some(true)) => None,
            _ => Some(Matching::by_place(&places(nodes.old), &places(nodes.new))),
        }
    }

    pub(super) fn fields<'n>(
        &mut self,
        nodes: Both<&'n Node>,
        matching: &Matching,
        place: &Place<'n>,
        steps: &mut Vec<Step>,
    ) {
        let Both { old, new } = nodes.map(members);
        let has_one_type = plain_style(nodes.new) == Some(Style::Array) || new.len() == 1;
        let mut inner = place.clone();
        inner.holders.push(nodes.along(place.way).1);
        let at = |field: &Field, position: usize| Place {
            path: match &*field.name {
                "" if has_one_type && old.len() == new.len() => place.path.clone(),
                "" => format!("{}.{position}", place.path),
                name => format!("{}.{name}", place.path),
            },
            ..inner.clone()
        };

        for (old_position, position) in matching.pairs() {
            let fields = Both { old: old[old_position], new: new[position] };
            let source = fields.along(place.way).0;
            let place = Place { need: source.need, deny: source.deny, ..at(fields.new, position) };
            self.note_attributes(fields, &place.path);
            self.value(fields.map(|field| &field.node), &place, steps);
        }
        for position in matching.added() {
            let place = at(new[position], position);
            let like = matching.displaces(position).then(|| &*old[position].name);
            self.note(&place.path, or_renamed("is new", like.filter(|name| !name.is_empty())));
            steps.extend(
                (place.way == Way::ToNew).then(|| self.fill(new[position], &place)).flatten(),
            );
        }
        for position in matching.removed() {
            let place = at(old[position], position);
            self.note(&place.path, "is removed");
            steps.extend(
                (place.way == Way::ToOld).then(|| self.fill(old[position], &place)).flatten(),
            );
        }
        if matching.is_reordered() {
            self.note(&place.path, "has its fields in another order");
        }
    }

    fn note_attributes(&mut self, Both { old, new }: Both<&Field>, path: &str) {
        if old.name != new.name {
            self.note(path, format!("was named `{}`", old.name));
        }
        let conditions = [old, new].map(|field| field.condition.attribute());
        if conditions[0] != conditions[1] {
            let [old, new] =
                conditions.map(|it| it.map_or("no condition".into(), |it| format!("`{it}`")));
            self.note(path, format!("had {old}, and has {new}"));
        }
        let flags = |it: &Field| [it.interpolated, it.from_owner, it.skips_replay];
        let changes = flags(old).into_iter().zip(flags(new));
        for (word, (had, has)) in
            ["interpolate", "from_owner", "skip_replay"].into_iter().zip(changes)
        {
            if had != has {
                self.note(path, format!("has {} `{word}`", if has { "gained" } else { "lost" }));
            }
        }
    }

    /// Gives a field of the target, which the source lacks, its default.
    pub(super) fn fill(&mut self, field: &Field, place: &Place<'_>) -> Option<Step> {
        if place.is_overlay {
            return None;
        }
        let Some(value) = self.defaults(place.way).of_field(&place.holders, field) else {
            let (change, cure) = match place.way {
                Way::ToOld => ("is removed, and the older build has no default for it", "keep it"),
                Way::ToNew => (
                    "is new, and has no default for the values that lack it",
                    "implement `Default` for its type or for the struct that holds it, or give an argument `#[rep(default = value)]`",
                ),
            };
            self.refuse(&place.path, change, cure);
            return None;
        };
        let (need, deny) = (View::empty(), View::empty());
        let op = Op::Fill { at: field.node.at, value };
        Some(Step { op, from: 0..0, to: field.node.leaves.clone(), need, deny, alike: Vec::new() })
    }

    /// The one operation for a value that is not converted field by field, if there is one.
    fn op(&mut self, nodes: Both<&Node>, place: &Place<'_>) -> Option<Op> {
        let (from, to) = nodes.along(place.way);
        let copy = Op::Copy { from: from.at.bytes, to: to.at.bytes, bytes: to.size.bytes };
        let (is_same, is_as_wide, op) = match (&from.kind, &to.kind) {
            (Kind::Enum { optional, .. }, Kind::Enum { optional: other, .. }) => {
                return (optional == other).then(|| self.enumeration(nodes, place)).flatten();
            }
            (Kind::List(_), Kind::List(_)) => return self.list(nodes, place),
            (Kind::Number(one), Kind::Number(other))
                if (one.number, one.width) == (other.number, other.width) =>
            {
                return Some(copy);
            }
            (
                Kind::Struct { style: Style::Rotation(one), .. },
                Kind::Struct { style: Style::Rotation(other), .. },
            ) => (
                one == other,
                true,
                Op::Rotation { from: (from.at.bytes, *one), to: (to.at.bytes, *other) },
            ),
            _ if let (Some(from), Some(to)) = (float(from), float(to)) => {
                (false, nodes.new.size.bytes >= nodes.old.size.bytes, Op::Float { from, to })
            }
            _ => {
                let integers = Both { old: integer(nodes.old)?, new: integer(nodes.new)? };
                let is_as_wide = integers.new.holds(integers.old);
                let (from, to) = integers.along(place.way);
                (
                    is_as_wide && integers.old.holds(integers.new),
                    is_as_wide,
                    Op::Integer { from, to },
                )
            }
        };
        if is_same {
            return Some(copy);
        }
        let change = self.change_of_type(nodes);
        if is_as_wide {
            self.note(&place.path, change);
        } else {
            let cure = format!("use a type that holds every value of the older one, or {NEW_NAME}");
            self.refuse(&place.path, change, cure);
        }
        Some(op)
    }

    fn list(&mut self, nodes: Both<&Node>, place: &Place<'_>) -> Option<Op> {
        let (Kind::List(old), Kind::List(new)) = (&nodes.old.kind, &nodes.new.kind) else {
            return None;
        };
        let is_same_form = std::mem::discriminant(&old.form) == std::mem::discriminant(&new.form)
            && old.form.fixed_len() == new.form.fixed_len()
            && self.schemas.old.serde_shape(*old) == self.schemas.new.serde_shape(*new);
        if !is_same_form {
            return None;
        }
        let elements =
            Both { old: self.schemas.old.layout(old.item), new: self.schemas.new.layout(new.item) };
        let suffix = if matches!(new.form, Form::Boxed) { "" } else { "[]" };
        let items = self.items(Both { old: *old, new: *new }, elements, &place.inside(suffix));

        let is_map = matches!(new.form, Form::Map(_));
        let keys =
            elements.map(|element| if is_map { &element.children()[0].node } else { element });
        let target = Both { old, new }.along(place.way).1;
        let key: Option<Size> = target.form.key(elements.along(place.way).1.stride());
        let (from, to) = nodes.along(place.way);
        let new_key = key.filter(|_| !self.are_sent_alike(keys));
        Some(Op::List { from: from.at.lists, to: to.at.lists, items, new_key })
    }

    fn items(&mut self, lists: Both<List>, elements: Both<&'s Node>, place: &Place<'s>) -> ItemsId {
        let key = (lists.old.item, lists.new.item, place.way);
        if let Some(id) = self.planned.get(&key) {
            return *id;
        }
        // The id is given out first, so that a type that contains itself finds it.
        let id = ItemsId(self.converter.items.len());
        self.converter.items.push(Items::default());
        self.planned.insert(key, id);
        let (from, to) = elements.map(Node::stride).along(place.way);
        self.converter.items[id.0] = Items { from, to, ops: self.whole(elements, place) };
        id
    }
}

pub(super) fn match_names(old: &[&Field], new: &[&Field]) -> Matching {
    let old: Vec<_> = old.iter().map(|field| &*field.name).collect();
    let new: Vec<_> = new.iter().map(|field| (&*field.name, &*field.aliases)).collect();
    Matching::by_name(&old, &new)
}
