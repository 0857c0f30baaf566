//! Working out what the attributes of an actor's fields mean for each of its leaves.
//!
//! A field's attributes hold for everything inside it. So the walk goes down from the root, adds
//! each field's attributes to those that it inherits, and gives the result to the leaves.
//! `apply_condition` is where a condition gets its meaning.
//!
//! A condition or `interpolate` that could not take effect where it stands is an error, never
//! ignored: an ignored condition would leak a secret. An error is the end of a sentence, and each
//! enclosing field puts its name in front on the way up.

use super::actor::Switch;
use super::{
    ActorLayout, Condition, Field, Kind, Leaf, LeafKind, Node, Number, Schema, Style, View,
};
use crate::row::Size;

/// What the fields around a node impose on it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    need: View,
    deny: View,
    /// `initial_or_owner`: everyone gets the first value, and the owner alone gets changes.
    changes_to_owner_only: bool,
    /// `initial_only`.
    frozen: bool,
    /// `when`.
    switched: bool,
    interpolated: bool,
    /// Inside an enum or a rotation; see [`ActorLayout::units`].
    in_unit: bool,
}

/// A method that `group = method` names, and the bit that it has in a view.
struct GroupMethod {
    name: &'static str,
    bit: View,
}

impl ActorLayout {
    /// Fills in the leaves and all else that follows from the attributes below `root`.
    pub(super) fn apply_attributes(
        &mut self,
        schema: &Schema,
        root: &mut Node,
    ) -> Result<(), String> {
        self.visit_node(schema, root, Inherited::default())
    }

    fn visit_node(
        &mut self,
        schema: &Schema,
        node: &mut Node,
        mut inherited: Inherited,
    ) -> Result<(), String> {
        schema.check_nested_attributes(node, inherited)?;
        let is_unit =
            matches!(node.kind, Kind::Enum { .. } | Kind::Struct { style: Style::Rotation(_), .. });
        if is_unit && !inherited.in_unit {
            self.units.push(node.leaves.clone());
            inherited.in_unit = true;
        }
        self.add_leaf(node, inherited);

        // Two structs may each have a method of the same name, so these are not shared.
        let mut methods = Vec::new();
        let mut sent = 0;
        for field in node.children_mut() {
            field.sent_before = sent;
            sent = field.sent_so_far();
            if let Err(problem) = self.visit_field(schema, field, inherited, &mut methods) {
                return Err(format!(".{}{problem}", field.name));
            }
        }
        Ok(())
    }

    /// Adds the node's own leaf. A struct has none.
    fn add_leaf(&mut self, node: &Node, inherited: Inherited) {
        let kind = match node.kind {
            Kind::Number(cell) | Kind::Enum { tag: cell, .. } => LeafKind::Cell(cell),
            Kind::List(list) => LeafKind::List(node.at.lists, list),
            Kind::Struct { .. } => return,
        };
        debug_assert_eq!(node.leaves.start, self.leaves.len(), "`place` numbers in this order");
        let Inherited { mut need, deny, frozen, interpolated, .. } = inherited;
        if inherited.changes_to_owner_only {
            need |= View::OWNER;
        }
        let is_in_vector = self.vectors.components.iter().any(|it| it.leaf == node.leaves.start);
        self.leaves.push(Leaf {
            kind,
            need,
            deny,
            frozen,
            interpolated,
            tracked: None,
            is_in_vector,
        });
    }

    /// `methods` are the group methods that the field's struct has named so far.
    fn visit_field(
        &mut self,
        schema: &Schema,
        field: &mut Field,
        mut inherited: Inherited,
        methods: &mut Vec<GroupMethod>,
    ) -> Result<(), String> {
        self.apply_condition(field, &mut inherited, methods)?;
        if inherited.switched && (inherited.frozen || inherited.changes_to_owner_only) {
            return Err(
                " is both switched by `when` and fixed at spawn; remove one of the two conditions"
                    .into(),
            );
        }
        if field.quantised {
            schema.check_holds_float(&field.node)?;
        }
        if field.from_owner {
            schema.check_plain(&field.node)?;
        }
        if field.watched {
            self.watched.push(field.node.clone());
        }
        inherited.interpolated |= field.interpolated;
        field.need = inherited.need;
        field.deny = inherited.deny;
        self.visit_node(schema, &mut field.node, inherited)
    }

    fn apply_condition(
        &mut self,
        field: &Field,
        inherited: &mut Inherited,
        methods: &mut Vec<GroupMethod>,
    ) -> Result<(), String> {
        match field.condition {
            Condition::Always => {}
            Condition::OwnerOnly | Condition::ReplayOrOwner => inherited.need |= View::OWNER,
            Condition::ReplayOnly => inherited.need |= View::REPLAY,
            Condition::SkipOwner => inherited.deny |= View::OWNER,
            Condition::AutonomousOnly => inherited.need |= View::AUTONOMOUS,
            Condition::SimulatedOnly => inherited.deny |= View::AUTONOMOUS,
            Condition::SaveOnly => inherited.need |= View::NOBODY,
            Condition::InitialOnly => {
                inherited.frozen = true;
                self.has_frozen = true;
            }
            Condition::InitialOrOwner => {
                inherited.changes_to_owner_only = true;
                self.has_initial_or_owner = true;
            }
            Condition::When => {
                inherited.switched = true;
                self.add_switch(&field.node);
            }
            Condition::Group(name) => {
                inherited.need |= self.group_bit(name, &field.node, methods)?
            }
        }
        Ok(())
    }

    fn add_switch(&mut self, node: &Node) {
        // The flag is the first bookkeeping byte. Any others, such as the version of a `Tracked`,
        // count as part of what it switches.
        let flag = node.start().bytes;
        let at = Size { bytes: flag + 1, ..node.at };
        let size = Size { bytes: node.stride().bytes - 1, ..node.size };
        self.switches.push(Switch { flag, at, size, leaves: node.leaves.clone() });
    }

    /// The bit in a view for the group method `name`. The first field to name it claims one.
    fn group_bit(
        &mut self,
        name: &'static str,
        node: &Node,
        methods: &mut Vec<GroupMethod>,
    ) -> Result<View, String> {
        if let Some(known) = methods.iter().find(|method| method.name == name) {
            return Ok(known.bit);
        }
        if self.groups.len() == View::MAX_GROUPS {
            return Err(format!(
                " names one `group` method too many: an actor may use {}; put fields for the same \
                 group in one component",
                View::MAX_GROUPS
            ));
        }
        let bit = View::group(self.groups.len());
        methods.push(GroupMethod { name, bit });
        self.groups.push(node.start().bytes);
        Ok(bit)
    }
}

fn is_float(node: &Node) -> bool {
    matches!(node.kind, Kind::Number(cell) if matches!(cell.number, Number::Float(_)))
}

impl Schema {
    /// Refuses the attributes inside `node` that could not take effect there.
    fn check_nested_attributes(&self, node: &Node, inherited: Inherited) -> Result<(), String> {
        let may_hold_conditions = matches!(
            node.kind,
            Kind::Struct { style: Style::Named | Style::Tuple | Style::Newtype, .. }
        );
        if !may_hold_conditions {
            self.check_plain(node)?;
        }
        // The parts of these may come and go between two updates, leaving nothing to blend.
        let has_changing_parts = matches!(node.kind, Kind::Enum { .. } | Kind::List(_));
        let is_sent = !inherited.need.contains(View::NOBODY);
        if has_changing_parts && is_sent && !inherited.interpolated {
            self.check_not_interpolated(node)?;
        }
        Ok(())
    }

    fn check_not_interpolated(&self, node: &Node) -> Result<(), String> {
        let Some(name) = self.find_field(node, |field| field.interpolated) else { return Ok(()) };
        Err(format!(
            " holds the field `{name}`, whose `interpolate` cannot apply inside a collection, box, \
             option, enum or array of more than 8; remove it, make the struct a plain field of \
             the actor, or put `interpolate` on an enclosing field whose type implements \
             `Interpolate`"
        ))
    }

    /// Refuses a value that `quantise` or `angle` would leave as it is.
    pub(super) fn check_holds_float(&self, node: &Node) -> Result<(), String> {
        if self.any_node(node, &mut is_float) {
            return Ok(());
        }
        Err(" holds no float; remove `quantise` or `angle`".into())
    }

    /// Refuses conditions below a value that every receiver gets alike.
    pub(crate) fn check_plain(&self, node: &Node) -> Result<(), String> {
        let has_condition = |field: &Field| {
            field.skips_replay
                || !matches!(field.condition, Condition::Always | Condition::SaveOnly)
        };
        let Some(name) = self.find_field(node, has_condition) else { return Ok(()) };
        Err(format!(
            " holds the field `{name}`, whose condition cannot apply inside a collection, box, \
             option, enum or argument; remove the condition, or make the struct a plain field of \
             the actor"
        ))
    }
}
