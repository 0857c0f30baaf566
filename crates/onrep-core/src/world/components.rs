//! Reaching a component, whichever type of actor holds it.

use std::any::{TypeId, type_name};
use std::ops::{Index, IndexMut};

use super::{CallSender, ComponentRpcs, Context, Mut, World};
use crate::error::Error;
use crate::ids::{ActorIndex, AnyRef, ClientId, ComponentRef, Ref, RowIndex, TypeIndex};
use crate::value::replicate::Replicate;

/// A *component* is a type that derives [`Replicate`], in a `#[rep]` field of an actor or of another
/// component. The field may be [`Tracked`](crate::Tracked). Of two with one type, these find the first.
impl World {
    fn holds<C: 'static>(&self, type_index: TypeIndex) -> bool {
        self.protocol.code(type_index).components.contains_key(&TypeId::of::<C>())
    }

    fn find_holder<C: 'static>(&self, actor: ComponentRef<C>) -> Result<ActorIndex, Error> {
        let index = self.find(actor.0)?;
        if !self.holds::<C>(self.entry(index).type_index) {
            return Err(Error::NoComponent(type_name::<C>()));
        }
        Ok(index)
    }

    /// The reference with the component `C`, if it resolves to an actor that holds one.
    pub fn cast_component<C: Replicate>(&self, actor: AnyRef) -> Option<ComponentRef<C>> {
        Some(actor.into()).filter(|actor| self.find_holder(*actor).is_ok())
    }

    /// An actor's component. `actor` is any [`Ref`], or a [`ComponentRef`]. Fails with [`Error::Gone`],
    /// [`Error::NoComponent`] or [`Error::Busy`].
    ///
    /// ```
    /// use onrep::{prelude::*, testing::Harness};
    ///
    /// #[derive(Replicate, Default)]
    /// struct Health { points: u16 }
    ///
    /// #[derive(Actor, Default)]
    /// struct Barrel { #[rep] health: Health }
    ///
    /// let mut net = Harness::new(&Protocol::builder("game").actor::<Barrel>().build()?);
    /// let world = net.world();
    /// let hit: AnyRef = world.spawn(Barrel { health: Health { points: 30 } })?.any();
    /// world.component_mut::<Health>(hit)?.points -= 10;
    /// assert_eq!(world.component::<Health>(hit)?.points, 20);
    /// assert_eq!(world.components::<Health>().count(), 1);
    /// # Ok::<(), onrep::Error>(())
    /// ```
    pub fn component<C: Replicate>(&self, actor: impl Into<ComponentRef<C>>) -> Result<&C, Error> {
        let entry = self.entry(self.find_holder(actor.into())?);
        let found = self.columns[entry.type_index].component(entry.row, TypeId::of::<C>());
        found.and_then(|component| component.downcast_ref()).ok_or(Error::Busy)
    }

    /// As [`component`](Self::component), to change it.
    pub fn component_mut<C: Replicate>(
        &mut self,
        actor: impl Into<ComponentRef<C>>,
    ) -> Result<&mut C, Error> {
        let index = self.find_holder(actor.into())?;
        self.touch(index);
        let entry = self.entry(index);
        let found = self.columns[entry.type_index].component_mut(entry.row, TypeId::of::<C>());
        found.and_then(|component| component.downcast_mut()).ok_or(Error::Busy)
    }

    /// Runs `change` with one component and the rest of the world, in which its actor is busy.
    pub fn with_component<C: Replicate, R>(
        &mut self,
        actor: impl Into<ComponentRef<C>>,
        change: impl FnOnce(&mut C, &mut Context<'_>) -> R,
    ) -> Result<R, Error> {
        self.lend_component(self.find_holder(actor.into())?, None, change)
    }

    /// As [`lend`](Self::lend), for a component that the actor holds.
    pub(super) fn lend_component<C: Replicate, R>(
        &mut self,
        index: ActorIndex,
        caller: Option<ClientId>,
        change: impl FnOnce(&mut C, &mut Context<'_>) -> R,
    ) -> Result<R, Error> {
        let lend = self.protocol.code(self.entry(index).type_index).lend_erased;
        let mut change = Some(change);
        let mut result = None;
        lend(self, index, caller, TypeId::of::<C>(), &mut |component, cx| {
            if let Some((change, component)) = change.take().zip(component.downcast_mut()) {
                result = Some(change(component, cx));
            }
        })?;
        result.ok_or(Error::NoComponent(type_name::<C>()))
    }

    /// The component of every actor that holds one, but for an actor that a running handler has. It
    /// visits no actor of any other type.
    pub fn components<C: Replicate>(&self) -> impl Iterator<Item = (ComponentRef<C>, &C)> {
        let columns = self.columns.iter_enumerated().filter(|(it, _)| self.holds::<C>(*it));
        columns.flat_map(move |(_, column)| {
            column.indexes().iter_enumerated().filter_map(move |(row, index)| {
                let component = column.component(row, TypeId::of::<C>())?.downcast_ref()?;
                let entry = self.entry(*index);
                entry.is_alive().then_some((ComponentRef(Ref::new(entry.id)), component))
            })
        })
    }

    /// Visits what [`components`](Self::components) gives. Only the actors that `visit` writes are
    /// touched, but a `Tracked` around the component counts as borrowed in each.
    pub fn each_component<C: Replicate>(
        &mut self,
        mut visit: impl FnMut(ComponentRef<C>, &mut Mut<'_, C>),
    ) {
        for type_index in self.columns.keys() {
            if !self.holds::<C>(type_index) {
                continue;
            }
            let column = &mut self.columns[type_index];
            for row in (0..column.indexes().len()).map(RowIndex::from) {
                let index = column.indexes()[row];
                let entry = &mut self.entries[index];
                let found = column.component_mut(row, TypeId::of::<C>());
                if let Some(value) = found.and_then(|it| it.downcast_mut())
                    && entry.is_alive()
                {
                    let reference = ComponentRef(Ref::new(entry.id));
                    visit(reference, &mut Mut { value, entry, index, journal: &mut self.journal });
                }
            }
        }
    }

    /// Makes one of a component's calls: `world.call_component::<Health>(target).heal(5)?`. It travels
    /// as a [call](Self::call) on the actor that holds the component does.
    pub fn call_component<C: ComponentRpcs>(
        &mut self,
        actor: impl Into<ComponentRef<C>>,
    ) -> C::Caller<'_> {
        C::caller(CallSender::new(self, actor.into().0, |world, type_index| {
            let first_call = world.protocol.code(type_index).components.get(&TypeId::of::<C>());
            first_call.copied().flatten().ok_or(Error::NoComponent(type_name::<C>()))
        }))
    }
}

/// Panics where [`World::component`] fails, as indexing a map does.
impl<C: Replicate> Index<ComponentRef<C>> for World {
    type Output = C;

    #[track_caller]
    fn index(&self, actor: ComponentRef<C>) -> &C {
        match self.component(actor) {
            Ok(found) => found,
            Err(error) => panic!("{} of {actor:?}: {error}", type_name::<C>()),
        }
    }
}

/// Panics where [`World::component_mut`] fails, as indexing a map does.
impl<C: Replicate> IndexMut<ComponentRef<C>> for World {
    #[track_caller]
    fn index_mut(&mut self, actor: ComponentRef<C>) -> &mut C {
        match self.component_mut(actor) {
            Ok(found) => found,
            Err(error) => panic!("{} of {actor:?}: {error}", type_name::<C>()),
        }
    }
}
