//! The game's own data that its steps and handlers read, such as level geometry.

use std::any::{Any, TypeId, type_name};

use super::World;
use crate::collections::Map;
use crate::error::Error;

pub(super) type Resources = Map<TypeId, Box<dyn Any + Send + Sync>>;

impl World {
    /// Keeps one value of a type where [`Predict::step`](crate::Predict::step) and handlers can reach
    /// it. Gives the value that it replaces.
    ///
    /// A resource is neither sent nor saved, so each side inserts its own, a listen server's host
    /// too. It outlasts sessions and loads.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// struct Gravity(f32);
    ///
    /// server.world_mut().insert_resource(Gravity(9.8));
    /// assert_eq!(server.world().resource::<Gravity>()?.0, 9.8);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn insert_resource<R: Send + Sync + 'static>(&mut self, resource: R) -> Option<R> {
        let old = self.remove_resource();
        self.resources.insert(TypeId::of::<R>(), Box::new(resource));
        old
    }

    /// Takes a resource out of the world.
    pub fn remove_resource<R: 'static>(&mut self) -> Option<R> {
        Some(*self.resources.remove(&TypeId::of::<R>())?.downcast().ok()?)
    }

    /// The resource of this type. Fails with [`Error::NoResource`] unless this side has
    /// [inserted](Self::insert_resource) one.
    pub fn resource<R: 'static>(&self) -> Result<&R, Error> {
        let found = self.resources.get(&TypeId::of::<R>());
        found.and_then(|resource| resource.downcast_ref()).ok_or_else(missing::<R>)
    }

    /// As [`resource`](Self::resource), to change it.
    pub fn resource_mut<R: 'static>(&mut self) -> Result<&mut R, Error> {
        let found = self.resources.get_mut(&TypeId::of::<R>());
        found.and_then(|resource| resource.downcast_mut()).ok_or_else(missing::<R>)
    }
}

fn missing<R>() -> Error {
    Error::NoResource(type_name::<R>())
}
