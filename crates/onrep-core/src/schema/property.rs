//! An actor type's fields by name. Every leaf belongs to exactly one property.

use super::{ActorLayout, Condition, Field, Kind, Node, Style};

/// A field that is not a component, or a field of a component.
pub(crate) struct Property<'a> {
    /// As `movement.position`.
    pub(crate) path: String,
    /// The components that hold it, outermost first.
    pub(crate) holders: Vec<&'a Field>,
    pub(crate) field: &'a Field,
}

impl ActorLayout {
    pub(crate) fn properties(&self) -> Vec<Property<'_>> {
        let mut properties = Vec::new();
        collect(&self.root, "", &mut Vec::new(), &mut properties);
        properties
    }
}

/// Whether a value's fields are properties of their own. Those of a named struct are. A tuple is
/// one property, unless its parts can reach different clients.
fn is_component(node: &Node) -> bool {
    let is_plain =
        |field: &Field| field.condition == Condition::Always && !is_component(&field.node);
    match &node.kind {
        Kind::Struct { style: Style::Named, fields } => !fields.is_empty(),
        Kind::Struct { fields, .. } => !fields.iter().all(is_plain),
        _ => false,
    }
}

/// Adds the properties inside a component, whose own path and dot are `prefix`.
fn collect<'a>(
    node: &'a Node,
    prefix: &str,
    holders: &mut Vec<&'a Field>,
    out: &mut Vec<Property<'a>>,
) {
    for (at, field) in node.children().iter().enumerate() {
        let path = if field.name.is_empty() {
            format!("{prefix}{at}")
        } else {
            format!("{prefix}{}", field.name)
        };
        if is_component(&field.node) {
            holders.push(field);
            collect(&field.node, &(path + "."), holders, out);
            holders.pop();
        } else {
            out.push(Property { path, holders: holders.clone(), field });
        }
    }
}
