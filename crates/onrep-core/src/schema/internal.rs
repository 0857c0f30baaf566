//! The fields that onrep adds to an actor's row, after the game's own. Their names start with `$`.
//!
//! They replicate as any other field does, so they stay in step with the state that they describe
//! under any loss. A type has only those that its attributes ask for.

use std::time::Duration;

use super::residual::residuals_field;
use super::{Cell, Condition, Field, InputSchema, Kind, Name, Node, Number, Schema, Style};

/// What an actor type asks for, besides its fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub(crate) with_motion: bool,
    pub(crate) history: Option<Duration>,
    pub(crate) is_spawn_predicted: bool,
    /// Its `position` field is a `Placement`.
    pub(crate) can_attach: bool,
}

/// One of onrep's own numbers, and the position of its leaf.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Internal {
    pub(crate) cell: Cell,
    pub(crate) leaf: usize,
}

/// The numbers in a predicted type's `$input`, which only its autonomous proxy receives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputCells {
    /// The number of the last input that the server ran.
    pub(crate) last: Cell,
    /// The number of the possession, which the owner's inputs have to carry.
    pub(crate) possession: Cell,
    /// In a protocol with predicted spawns: the low bits of how many the actor's inputs have made.
    pub(crate) spawns: Option<Internal>,
}

/// `$stamp`: where a state lies on the timeline. Each is a steady time in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StampCells {
    /// When the state is drawn.
    pub(crate) time: Internal,
    /// When the actor last started to move. Until then it is drawn at its state before.
    pub(crate) start: Internal,
    /// When a field that everyone gets, and that is not interpolated, last changed.
    pub(crate) event: Option<Internal>,
}

/// `$switch`: the states on each side of an actor's last change of parent, for a type with a history.
#[derive(Clone, Debug)]
pub(crate) struct SwitchCells {
    /// The numbers of its `Placement`, but for the last known place.
    pub(crate) place: Vec<Cell>,
    /// Before, and after.
    pub(crate) sides: [SwitchSide; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct SwitchSide {
    /// That state's [`StampCells::time`].
    pub(crate) time: Internal,
    /// A copy of each of [`SwitchCells::place`].
    pub(crate) place: Vec<Internal>,
}

/// `$spawn`: the input that made a predicted spawn. Only its owner receives it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpawnCells {
    /// The id of the predicted actor, or zero.
    pub(crate) pawn: Internal,
    /// From the highest bits down: the possession (16), the input (16), and which of its spawns (8).
    pub(crate) serial: Internal,
}

/// `$written`: what the server has made of the owner's writes. Only the autonomous proxy receives it.
#[derive(Clone, Debug)]
pub(crate) struct WrittenCells {
    /// The number of the last message that it took.
    pub(crate) last: Internal,
    pub(crate) fields: Vec<OwnerField>,
}

/// A field with `from_owner`.
#[derive(Clone, Debug)]
pub(crate) struct OwnerField {
    pub(crate) name: Name,
    pub(crate) node: Node,
    /// It is the `Placement` by which the actor attaches.
    pub(crate) is_placement: bool,
    /// What the owner writes of it: all, but for the last known place of a `Placement`.
    pub(crate) parts: Vec<Node>,
    /// A count that wraps, of the times that the server has overruled the owner.
    pub(crate) overruled: Internal,
}

/// An actor's own struct, followed by the fields that onrep needs for it.
pub(super) fn with_internal_fields(
    schema: &Schema,
    own: Node,
    input: Option<&InputSchema>,
    options: Options,
) -> Node {
    let is_interpolated = schema.find_field(&own, |field| field.interpolated).is_some();
    let owner_fields = own.children().iter().filter(|field| field.from_owner).count();
    let number = |name, width| Field::new(name, Node::number(Number::Unsigned, width));
    let group = |name, parts| Field::new(name, Node::structure(Style::Named, parts));
    let mut fields = own.children().to_vec();

    let wants_timeline = options.can_attach || options.is_spawn_predicted || owner_fields > 0;
    let is_stamped =
        options.with_motion || options.history.is_some() || (is_interpolated && wants_timeline);
    if is_stamped {
        let mut parts = vec![number("time", 8), number("start", 8)];
        parts.extend(options.with_motion.then(|| number("event", 8)));
        fields.push(group("$stamp", parts));
    }
    // It would give away a place that only some clients may see.
    let placement = placement(&own, options).filter(|it| it.condition == Condition::Always);
    if let Some(placement) = placement.filter(|_| is_interpolated && options.history.is_some()) {
        let copy = |cell: Cell| Field::new("", Node::number(cell.number, cell.width.into()));
        let copies = cells_of_place(&placement.node).into_iter().map(copy).collect();
        let place = Field::new("place", Node::structure(Style::Tuple, copies));
        let side = |name| group(name, vec![number("time", 8), place.clone()]);
        fields.push(group("$switch", vec![side("before"), side("after")]));
    }
    if options.is_spawn_predicted {
        let parts = vec![number("pawn", 8), number("serial", 8)];
        fields.push(group("$spawn", parts).condition(Condition::OwnerOnly));
    }
    if owner_fields > 0 {
        let counts = Node::structure(Style::Tuple, vec![number("", 2); owner_fields]);
        let parts = vec![number("last", 2), Field::new("overruled", counts)];
        fields.push(group("$written", parts).condition(Condition::AutonomousOnly));
    }

    // `changes/motion.rs` counts on the order of the rest.
    if is_interpolated {
        fields.push(number("$motion", 1));
        fields.push(number("$period", 2));
    }
    let is_switched = |field: &Field| field.condition == Condition::When;
    if is_interpolated && schema.find_field(&own, is_switched).is_some() {
        fields.push(number("$shown", 8));
    }
    if is_interpolated && input.is_some() && !is_stamped {
        fields.push(number("$steps", 1));
    }
    if let Some(input) = input {
        // As one field, all of this costs other clients one bit of a record's shape.
        let mut parts = vec![number("last", 2), number("possession", 2)];
        parts.extend(input.counts_spawns.then(|| number("spawns", 2)));
        parts.extend(residuals_field(schema, &own, input.residual_word));
        fields.push(group("$input", parts).condition(Condition::AutonomousOnly));
    }
    let style = if let Kind::Struct { style, .. } = own.kind { style } else { Style::Named };
    Node::structure(style, fields).with_default(own.default)
}

fn child<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    Some(&node.children().iter().find(|field| field.name == name)?.node)
}

impl Internal {
    fn of(node: &Node) -> Option<Self> {
        let Kind::Number(cell) = node.kind else { return None };
        Some(Self { cell, leaf: node.leaves.start })
    }

    fn named(holder: &Node, name: &str) -> Option<Self> {
        Self::of(child(holder, name)?)
    }
}

pub(super) fn cell_named(root: &Node, name: &str) -> Option<Cell> {
    Some(Internal::named(root, name)?.cell)
}

/// An actor's `position` field, if that is a `Placement` that is sent as it is.
fn placement(root: &Node, options: Options) -> Option<&Field> {
    let field = root.children().iter().find(|field| options.can_attach && field.is_position);
    field.filter(|field| child(&field.node, "parent").is_some())
}

pub(super) fn parent_cell(root: &Node, options: Options) -> Option<Cell> {
    cell_named(&placement(root, options)?.node, "parent")
}

/// The numbers of a `Placement`, but for its last known place.
fn cells_of_place(node: &Node) -> Vec<Cell> {
    if let Kind::Number(cell) = node.kind {
        return vec![cell];
    }
    let parts = node.children().iter().filter(|part| part.name != "last_known");
    parts.flat_map(|part| cells_of_place(&part.node)).collect()
}

impl SwitchCells {
    pub(super) fn find(root: &Node, options: Options) -> Option<Self> {
        let side = |name| {
            let side = child(child(root, "$switch")?, name)?;
            let copies = child(side, "place")?.children().iter();
            let place = copies.map(|copy| Internal::of(&copy.node)).collect::<Option<_>>()?;
            Some(SwitchSide { time: Internal::named(side, "time")?, place })
        };
        let sides = [side("before")?, side("after")?];
        Some(Self { place: cells_of_place(&placement(root, options)?.node), sides })
    }
}

impl InputCells {
    pub(super) fn find(root: &Node) -> Option<Self> {
        let input = child(root, "$input")?;
        Some(Self {
            last: cell_named(input, "last")?,
            possession: cell_named(input, "possession")?,
            spawns: Internal::named(input, "spawns"),
        })
    }
}

impl StampCells {
    pub(super) fn find(root: &Node) -> Option<Self> {
        let stamp = child(root, "$stamp")?;
        Some(Self {
            time: Internal::named(stamp, "time")?,
            start: Internal::named(stamp, "start")?,
            event: Internal::named(stamp, "event"),
        })
    }
}

impl SpawnCells {
    pub(super) fn find(root: &Node) -> Option<Self> {
        let spawn = child(root, "$spawn")?;
        Some(Self {
            pawn: Internal::named(spawn, "pawn")?,
            serial: Internal::named(spawn, "serial")?,
        })
    }
}

impl WrittenCells {
    pub(super) fn find(root: &Node, options: Options) -> Option<Self> {
        let written = child(root, "$written")?;
        let marked = root.children().iter().filter(|field| field.from_owner);
        let mut fields = Vec::new();
        for (field, count) in marked.zip(child(written, "overruled")?.children()) {
            let overruled = Internal::of(&count.node)?;
            let node = field.node.clone();
            let is_placement = field.is_position && parent_cell(root, options).is_some();
            let parts = if is_placement {
                let parts = node.children().iter().filter(|part| part.name != "last_known");
                parts.map(|part| part.node.clone()).collect()
            } else {
                vec![node.clone()]
            };
            fields.push(OwnerField {
                name: field.name.clone(),
                node,
                is_placement,
                parts,
                overruled,
            });
        }
        Some(Self { last: Internal::named(written, "last")?, fields })
    }
}
