//! What a type says of the components in it: itself, and the derived types among its plain fields.

use std::any::{Any, TypeId};

/// Adds a component's calls to a table. That is the world's, which values cannot name.
type AddCalls = fn(&mut dyn Any);

/// The type of one component.
#[derive(Clone, Copy, Debug)]
pub struct ComponentType {
    pub(crate) id: TypeId,
    pub(crate) name: &'static str,
    /// Set if it has an `#[rpcs(component)]` block.
    pub(crate) add_calls: Option<AddCalls>,
}

impl ComponentType {
    /// The type `C`.
    pub fn of<C: 'static>(name: &'static str, add_calls: Option<AddCalls>) -> Self {
        Self { id: TypeId::of::<C>(), name, add_calls }
    }
}

/// Stands in for the inherent constant that `#[onrep::rpcs(component)]` adds.
pub trait NoComponentCalls {
    /// Nothing to add.
    const __ONREP_COMPONENT_CALLS: Option<AddCalls> = None;
}

impl<T> NoComponentCalls for T {}
