//! The layout of an actor type: its leaves, and who may see each.
//!
//! An actor's row is the game's own struct, followed by the few fields of `internal.rs`.

use std::ops::Range;

use super::internal::{
    InputCells, Options, SpawnCells, StampCells, SwitchCells, WrittenCells, cell_named,
    parent_cell, with_internal_fields,
};
use super::{
    Cell, InputSchema, Kind, List, Node, Number, Residual, Schema, Style, TrackedField, Vectors,
    View,
};
use crate::row::{Row, RowMut, Size};

#[derive(Clone, Copy, Debug)]
pub(crate) enum LeafKind {
    Cell(Cell),
    /// Its index among the row's lists, and what it holds.
    List(usize, List),
}

/// A number, an enum's tag or a list: the smallest part of an actor whose changes are tracked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) kind: LeafKind,
    /// The bits that a view must have, and must not have, to be sent its changes.
    pub(super) need: View,
    pub(super) deny: View,
    /// Keeps the value it had at spawn.
    pub(crate) frozen: bool,
    pub(crate) interpolated: bool,
    /// For [`ActorLayout::tracked_around`].
    pub(super) tracked: Option<u16>,
    pub(crate) is_in_vector: bool,
}

impl Leaf {
    /// What a view needs, and what it may not have, to follow it.
    pub(crate) fn masks(&self) -> (View, View) {
        (self.need, self.deny)
    }

    pub(crate) fn is_sent(&self) -> bool {
        !self.need.contains(View::NOBODY)
    }

    /// Whether every client that has the actor is sent its changes.
    pub(crate) fn is_public(&self) -> bool {
        self.need.is_empty()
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
    /// The offset and size of what follows that byte.
    pub(crate) at: Size,
    pub(crate) size: Size,
    pub(crate) leaves: Range<usize>,
}

/// What the first input of a possession adds to [`ActorLayout::steps`], besides itself.
pub(crate) const NEW_POSSESSION: u8 = 128;

#[derive(Debug)]
pub(crate) struct ActorLayout {
    pub(crate) root: Node,
    /// The size of the game's own fields. Those that onrep adds come after them.
    pub(crate) own: Size,
    pub(crate) leaves: Vec<Leaf>,
    pub(crate) switches: Vec<Switch>,
    /// The byte offset of each group that some field is limited to.
    pub(crate) groups: Vec<usize>,
    /// Fields with a notification.
    pub(crate) watched: Vec<Node>,
    /// The leaves of those that are a reference, or a list that can hold one.
    pub(crate) watched_refs: Vec<Node>,
    pub(crate) tracked: Vec<TrackedField>,
    /// A bit for each of the first 64 lists that drawing never writes.
    pub(crate) undrawn_lists: u64,
    /// The leaves of each enum and rotation. One of them means nothing without the others.
    pub(crate) units: Vec<Range<usize>>,
    pub(crate) vectors: Vectors,
    pub(crate) has_initial_or_owner: bool,
    /// Whether any field is `initial_only`.
    pub(crate) has_frozen: bool,
    pub(crate) has_serde: bool,
    /// For an interpolated type: a count of teleports, times two, plus one while it moves.
    pub(crate) motion: Option<Cell>,
    /// For an interpolated type: milliseconds between its updates, or zero for every tick.
    pub(crate) period: Option<Cell>,
    /// For an interpolated type with a `when`: the [bits](Self::interpolated_switches) of the switches that are
    /// on, of those that hold an interpolated leaf.
    pub(crate) shown: Option<Cell>,
    /// For an interpolated and predicted type with no stamp: the low bits of the last input's number when it last
    /// moved or stopped, with [`NEW_POSSESSION`] added for each possession that has had an input.
    pub(crate) steps: Option<Cell>,
    /// For a type that can attach: the id of its parent.
    pub(crate) parent: Option<Cell>,
    /// For a type that can attach, and keeps a history.
    pub(crate) switch: Option<SwitchCells>,
    /// For a type on the timeline.
    pub(crate) stamp: Option<StampCells>,
    /// For a type with `predicted_spawn`.
    pub(crate) spawn: Option<SpawnCells>,
    /// For a type with `from_owner` fields.
    pub(crate) written: Option<WrittenCells>,
    /// Whether it has any of those three, or counts its spawns.
    pub(crate) has_action_fields: bool,
    /// For a predicted type.
    pub(crate) input: Option<InputCells>,
    /// For a predicted type, one for each of its quantised parts. They are its last leaves.
    pub(crate) residuals: Vec<Residual>,
}

impl ActorLayout {
    /// `root` is the actor's own struct. An error says what is wrong, with the field's path.
    pub(crate) fn new(
        schema: &Schema,
        root: Node,
        input: Option<&InputSchema>,
        options: Options,
    ) -> Result<Self, String> {
        let own = root.size;
        Self::of_whole(
            schema,
            (with_internal_fields(schema, root, input, options), own),
            input,
            options,
        )
    }

    /// As [`new`](Self::new), for a root that has its internal fields after the first `own` of it.
    pub(crate) fn of_whole(
        schema: &Schema,
        (mut root, own): (Node, Size),
        input: Option<&InputSchema>,
        options: Options,
    ) -> Result<Self, String> {
        root.place(Size::ZERO, 0);

        let mut layout = Self {
            // The real root cannot be borrowed from here while the rest is filled in.
            root: Node::structure(Style::Named, Vec::new()),
            own,
            leaves: Vec::new(),
            switches: Vec::new(),
            groups: Vec::new(),
            watched: Vec::new(),
            watched_refs: Vec::new(),
            tracked: Vec::new(),
            undrawn_lists: 0,
            units: Vec::new(),
            vectors: Vectors::of(&root),
            has_initial_or_owner: false,
            has_frozen: false,
            has_serde: schema.has_serde(&root),
            motion: cell_named(&root, "$motion"),
            period: cell_named(&root, "$period"),
            shown: cell_named(&root, "$shown"),
            steps: cell_named(&root, "$steps"),
            parent: parent_cell(&root, options),
            switch: SwitchCells::find(&root, options),
            stamp: StampCells::find(&root),
            spawn: SpawnCells::find(&root),
            written: WrittenCells::find(&root, options),
            has_action_fields: false,
            input: InputCells::find(&root),
            residuals: Vec::new(),
        };
        layout.has_action_fields = layout.stamp.is_some()
            || layout.spawn.is_some()
            || layout.written.is_some()
            || input.is_some_and(|input| input.counts_spawns);
        layout.apply_attributes(schema, &mut root)?;
        debug_assert_eq!(root.leaves, 0..layout.leaves.len());
        layout.find_tracked(&root);
        layout.find_watched_refs(schema, &root, false);
        for leaf in layout.leaves.iter().filter(|leaf| !leaf.interpolated) {
            if let LeafKind::List(at @ ..64, _) = leaf.kind {
                layout.undrawn_lists |= 1 << at;
            }
        }
        layout.root = root;
        if input.is_some() {
            layout.link_residuals(schema);
        }
        Ok(layout)
    }

    fn find_watched_refs(&mut self, schema: &Schema, node: &Node, is_watched: bool) {
        let mut is_ref =
            |node: &Node| matches!(node.kind, Kind::Number(cell) if cell.number == Number::Ref);
        let is_leaf = matches!(node.kind, Kind::Number(_) | Kind::List(_));
        if is_watched && is_leaf && schema.any_node(node, &mut is_ref) {
            self.watched_refs.push(node.clone());
        }
        for field in node.children().iter().filter(|field| field.is_sent()) {
            self.find_watched_refs(schema, &field.node, is_watched || field.watched);
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> Size {
        self.root.size
    }

    /// The switches that hold an interpolated leaf, each with its bit in [`shown`](Self::shown).
    /// Past 64 they share bits, and a field then jumps when another is revealed.
    pub(crate) fn interpolated_switches(&self) -> impl Iterator<Item = (&Switch, u64)> {
        let is_interpolated =
            |switch: &&Switch| self.leaves[switch.leaves.clone()].iter().any(|it| it.interpolated);
        let bits = (0..).map(|position| 1_u64.rotate_left(position));
        self.switches.iter().filter(is_interpolated).zip(bits)
    }

    /// The interpolated leaves under the switches that have one of these bits.
    pub(crate) fn switched_leaves(&self, bits: u64) -> impl Iterator<Item = &Leaf> {
        let switches = self.interpolated_switches().filter(move |(_, bit)| bits & bit != 0);
        let leaves = switches.flat_map(|(switch, _)| &self.leaves[switch.leaves.clone()]);
        leaves.filter(|leaf| leaf.interpolated)
    }

    /// The interpolated leaves that a `when` has revealed or withdrawn between two states.
    pub(crate) fn switched_between(&self, before: Row<'_>, after: Row<'_>) -> Vec<&Leaf> {
        let bits = self.shown.map(|cell| cell.get(before) ^ cell.get(after));
        bits.filter(|bits| *bits != 0)
            .map_or_else(Vec::new, |it| self.switched_leaves(it).collect())
    }

    /// Has each leaf go to every view that sees its field, even if that is `initial_or_owner`.
    pub(crate) fn follow_all_seen(&mut self) {
        let mut nodes = vec![&self.root];
        while let Some(node) = nodes.pop() {
            for field in node.children() {
                // Inner fields come later, and have the masks of this one too.
                for leaf in &mut self.leaves[field.node.leaves.clone()] {
                    leaf.need = field.need;
                }
                nodes.push(&field.node);
            }
        }
    }

    /// How many bits a view of this type takes.
    pub(crate) fn view_bits(&self) -> u32 {
        // `OWNER` and `AUTONOMOUS`, then one for each group.
        2 + self.groups.len() as u32
    }
}
