//! A reference to any actor that holds a component.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{AnyRef, Ref};

/// A reference to an actor of any type that holds the component `C`: "anything with a `Health`".
///
/// It can be a field or an argument, and is sent and saved as a [`Ref`] is. `world[it]` is the
/// component. Any `Ref` converts to it with `into`, and the result resolves only if that actor holds a
/// `C`. [`World::cast_component`](crate::World::cast_component) checks first.
pub struct ComponentRef<C>(pub(crate) Ref<C>);

impl<C> ComponentRef<C> {
    /// The actor that holds the component.
    pub const fn actor(self) -> AnyRef {
        self.0.any()
    }
}

impl<C, T> From<Ref<T>> for ComponentRef<C> {
    fn from(actor: Ref<T>) -> Self {
        Self(Ref::new(actor.id))
    }
}

impl<C> Clone for ComponentRef<C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for ComponentRef<C> {}

impl<C> Default for ComponentRef<C> {
    fn default() -> Self {
        Self(Ref::default())
    }
}

impl<C> PartialEq for ComponentRef<C> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<C> Eq for ComponentRef<C> {}

impl<C> PartialOrd for ComponentRef<C> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<C> Ord for ComponentRef<C> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<C> Hash for ComponentRef<C> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<C> fmt::Debug for ComponentRef<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
