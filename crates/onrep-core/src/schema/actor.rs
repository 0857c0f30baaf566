//! The layout of an actor type: its leaves, and who may see each.
//!
//! A condition or `interpolate` that could not take effect where it stands is an error, never
//! ignored: an ignored condition would leak a secret.

use std::ops::Range;

use super::node::{Cell, Condition, Field, Kind, List, Node, Number, Style};
use super::{Schema, View};
use crate::row::{Row, RowMut, Size};

#[derive(Clone, Copy, Debug)]
pub(crate) enum LeafKind {
    Cell(Cell),
    List(usize, List),
}

/// The unit that has a change tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) kind: LeafKind,
    pub(super) need: View,
    pub(super) deny: View,
    /// Keeps the value it had at spawn.
    pub(crate) frozen: bool,
    pub(crate) interpolated: bool,
}

impl Leaf {
    pub(crate) fn is_sent(&self) -> bool {
        !self.need.contains(View::NOBODY)
    }

    pub(crate) fn of<'a>(&self, row: Row<'a>) -> Row<'a> {
        let (at, size) = self.span();
        row.part(at, size)
    }

    /// Copies this leaf from one row to another.
    pub(crate) fn copy(&self, from: Row<'_>, to: &mut RowMut<'_>) {
        let (at, size) = self.span();
        to.copy_part(from, at, size);
    }

    /// Its offset and size.
    pub(crate) fn span(&self) -> (Size, Size) {
        match self.kind {
            LeafKind::Cell(cell) => (Size::bytes(cell.at as usize), Size::bytes(cell.width.into())),
            LeafKind::List(lists, _) => (Size { bytes: 0, lists }, Size::LIST),
        }
    }
}

/// A field with `when`.
#[derive(Clone, Debug)]
pub(crate) struct Switch {
    /// The byte that is zero while the field is withheld.
    pub(crate) flag: usize,
    pub(crate) at: Size,
    pub(crate) size: Size,
    pub(crate) leaves: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct ActorLayout {
    pub(crate) root: Node,
    /// The size of the game's own fields, which onrep's follow.
    pub(crate) own: Size,
    pub(crate) leaves: Vec<Leaf>,
    pub(crate) switches: Vec<Switch>,
    /// The byte offset of each group that some field is limited to.
    pub(crate) groups: Vec<usize>,
    /// Fields with a notification.
    pub(crate) watched: Vec<Node>,
    /// Whether any of them holds a reference.
    pub(crate) watches_refs: bool,
    /// Leaves that mean nothing apart: enums and rotations.
    pub(crate) units: Vec<Range<usize>>,
    pub(crate) has_initial_or_owner: bool,
    pub(crate) has_frozen: bool,
    pub(crate) has_serde: bool,
    /// For an interpolated type: a count of teleports, times two, plus one while it moves.
    pub(crate) motion: Option<Cell>,
    /// For an interpolated type: milliseconds between its updates, or zero for every tick.
    pub(crate) period: Option<Cell>,
    /// For a type that is both: the low bits of `input` when it last moved or stopped.
    pub(crate) steps: Option<Cell>,
    /// For a predicted type: the number of the last input that the server ran.
    pub(crate) input: Option<Cell>,
}

/// What the enclosing fields impose.
#[derive(Clone, Copy, Default)]
struct Inherited {
    need: View,
    deny: View,
    /// Changes go to the owner alone.
    owner_follows: bool,
    frozen: bool,
    switched: bool,
    interpolated: bool,
    in_unit: bool,
}

impl ActorLayout {
    /// `root` is the actor's own struct. An error says what is wrong, with the field's path.
    pub(crate) fn new(schema: &Schema, mut root: Node, predicted: bool) -> Result<Self, String> {
        let interpolated =
            schema.any_node(&root, &mut |node| node.children().iter().any(|f| f.interpolated));
        let (own, mut fields) = (root.size, root.children().to_vec());
        let internal = |name, width| Field::new(name, Node::number(Number::Unsigned, width));
        if interpolated {
            fields.extend([internal("$motion", 1), internal("$period", 2)]);
            fields.extend(predicted.then(|| internal("$steps", 1)));
        }
        if predicted {
            fields.push(internal("$input", 2).condition(Condition::OwnerOnly));
        }
        let style = if let Kind::Struct { style, .. } = root.kind { style } else { Style::Named };
        root = Node::structure(style, fields).with_default(root.default);
        root.place(Size::ZERO, 0);

        let cell = |name| {
            root.children().iter().find_map(|field| match field.node.kind {
                Kind::Number(cell) if field.name == name => Some(cell),
                _ => None,
            })
        };
        let mut layout = Self {
            own,
            leaves: Vec::new(),
            switches: Vec::new(),
            groups: Vec::new(),
            watched: Vec::new(),
            watches_refs: false,
            units: Vec::new(),
            has_initial_or_owner: false,
            has_frozen: false,
            has_serde: schema.has_serde(&root),
            motion: cell("$motion"),
            period: cell("$period"),
            steps: cell("$steps"),
            input: cell("$input"),
            root: Node::structure(style, Vec::new()),
        };
        layout.visit(schema, &mut root, Inherited::default())?;
        layout.root = root;
        layout.watches_refs = layout.watched.iter().any(|node| {
            schema.any_node(node, &mut |node| {
                matches!(node.kind, Kind::Number(Cell { number: Number::Ref, .. }))
            })
        });
        Ok(layout)
    }

    #[inline]
    pub(crate) fn size(&self) -> Size {
        self.root.size
    }

    /// How many bits a view of this type takes.
    pub(crate) fn view_bits(&self) -> u32 {
        2 + self.groups.len() as u32
    }

    fn visit(
        &mut self,
        schema: &Schema,
        node: &mut Node,
        mut from: Inherited,
    ) -> Result<(), String> {
        if !matches!(
            node.kind,
            Kind::Struct { style: Style::Named | Style::Tuple | Style::Newtype, .. }
        ) {
            schema.check_plain(node)?;
        }
        if matches!(node.kind, Kind::Enum { .. } | Kind::List(_))
            && !from.interpolated
            && !from.need.contains(View::NOBODY)
        {
            schema.check_not_interpolated(node)?;
        }
        let is_unit =
            matches!(node.kind, Kind::Enum { .. } | Kind::Struct { style: Style::Rotation(_), .. });
        if is_unit && !std::mem::replace(&mut from.in_unit, true) {
            self.units.push(node.leaves.clone());
        }
        let kind = match node.kind {
            Kind::Number(cell) | Kind::Enum { tag: cell, .. } => Some(LeafKind::Cell(cell)),
            Kind::List(list) => Some(LeafKind::List(node.at.lists, list)),
            Kind::Struct { .. } => None,
        };
        self.leaves.extend(kind.map(|kind| Leaf {
            kind,
            need: from.need | if from.owner_follows { View::OWNER } else { View::empty() },
            deny: from.deny,
            frozen: from.frozen,
            interpolated: from.interpolated,
        }));
        let (Kind::Struct { fields, .. } | Kind::Enum { variants: fields, .. }) = &mut node.kind
        else {
            return Ok(());
        };
        let mut groups = Vec::new();
        for field in fields {
            let visited = self
                .enter(schema, field, from, &mut groups)
                .and_then(|inner| self.visit(schema, &mut field.node, inner));
            visited.map_err(|problem| format!(".{}{problem}", field.name))?;
        }
        Ok(())
    }

    /// Applies a field's attributes. `groups` are the methods that its struct has named so far.
    fn enter(
        &mut self,
        schema: &Schema,
        field: &mut Field,
        mut from: Inherited,
        groups: &mut Vec<(&'static str, View)>,
    ) -> Result<Inherited, String> {
        let node = &field.node;
        match field.condition {
            Condition::Always => {}
            Condition::OwnerOnly => from.need |= View::OWNER,
            Condition::SkipOwner => from.deny |= View::OWNER,
            Condition::AutonomousOnly => from.need |= View::AUTONOMOUS,
            Condition::SimulatedOnly => from.deny |= View::AUTONOMOUS,
            Condition::SaveOnly => from.need |= View::NOBODY,
            Condition::InitialOnly => (from.frozen, self.has_frozen) = (true, true),
            Condition::InitialOrOwner => {
                (from.owner_follows, self.has_initial_or_owner) = (true, true)
            }
            Condition::When => {
                from.switched = true;
                let (flag, leaves) = (node.start().bytes, node.leaves.clone());
                let size = Size { bytes: node.stride().bytes - 1, ..node.size };
                let at = Size { bytes: flag + 1, ..node.at };
                self.switches.push(Switch { flag, at, size, leaves });
            }
            Condition::Group(method) => {
                if !groups.iter().any(|(known, _)| *known == method) {
                    if self.groups.len() == View::MAX_GROUPS {
                        return Err(format!(
                            " names one `group` method too many: an actor may use {}; put fields for the same group in one component",
                            View::MAX_GROUPS
                        ));
                    }
                    groups.push((method, View::group(self.groups.len())));
                    self.groups.push(node.start().bytes);
                }
                from.need |= groups
                    .iter()
                    .find(|group| group.0 == method)
                    .map_or(View::empty(), |group| group.1);
            }
        }
        if from.switched && (from.frozen || from.owner_follows) {
            return Err(
                " is both switched by `when` and fixed at spawn; remove one of the two conditions"
                    .into(),
            );
        }
        let mut is_float =
            |node: &Node| matches!(node.kind, Kind::Number(Cell { number: Number::Float(_), .. }));
        if field.quantised && !schema.any_node(node, &mut is_float) {
            return Err(" holds no float; remove `quantise` or `angle`".into());
        }
        if field.watched {
            self.watched.push(node.clone());
        }
        from.interpolated |= field.interpolated;
        (field.need, field.deny) = (from.need, from.deny);
        Ok(from)
    }
}

impl Schema {
    /// Refuses `interpolate` below a value whose parts may come and go between two updates.
    fn check_not_interpolated(&self, node: &Node) -> Result<(), String> {
        let mut found = None;
        self.any_node(node, &mut |node| {
            found = node.children().iter().find(|field| field.interpolated).map(|field| field.name);
            found.is_some()
        });
        found.map_or(Ok(()), |name| {
            Err(format!(
                " holds the field `{name}`, whose `interpolate` cannot apply inside a collection, box, option, enum or array of more than 8; remove it, make the struct a plain field of the actor, or put `interpolate` on an enclosing field whose type implements `Interpolate`"
            ))
        })
    }

    /// Refuses attributes below a value that is sent as a whole.
    pub(crate) fn check_plain(&self, node: &Node) -> Result<(), String> {
        let mut found = None;
        self.any_node(node, &mut |node| {
            found = node.children().iter().find_map(|field| {
                let plain = matches!(field.condition, Condition::Always | Condition::SaveOnly);
                (!plain).then_some(field.name)
            });
            found.is_some()
        });
        found.map_or(Ok(()), |name| {
            Err(format!(
                " holds the field `{name}`, whose condition cannot apply inside a collection, box, option, enum or argument; remove the condition, or make the struct a plain field of the actor"
            ))
        })
    }
}
