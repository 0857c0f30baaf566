//! Reading and writing actors. Every mutable borrow marks its actor touched.

use std::any::TypeId;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::column::{typed, typed_mut};
use super::{Actor, Context, Entry, Journal, World};
use crate::error::Error;
use crate::ids::{ActorIndex, AnyActor, AnyRef, ClientId, Ref};

impl World {
    #[inline]
    pub(crate) fn find<T>(&self, actor: Ref<T>) -> Result<ActorIndex, Error> {
        self.index_of(actor.id).ok_or(Error::Gone)
    }

    /// Whether a reference resolves here.
    pub fn contains<T: 'static>(&self, actor: Ref<T>) -> bool {
        let wanted = TypeId::of::<T>();
        self.find(actor).is_ok_and(|index| {
            wanted == TypeId::of::<AnyActor>()
                || wanted == self.protocol.code(self.entry(index).type_index).type_id
        })
    }

    /// The reference with the type `T`, if it resolves to an actor of that type.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let actor: AnyRef = world.spawn(Door::default())?.any();
    /// assert!(world.cast::<Door>(actor).is_some());
    /// assert!(world.cast::<Player>(actor).is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cast<T: Actor>(&self, actor: AnyRef) -> Option<Ref<T>> {
        Some(Ref::new(actor.id)).filter(|actor| self.contains(*actor))
    }

    /// An actor. Fails with [`Error::Gone`] or [`Error::Busy`].
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let door = world.spawn(Door { is_open: true })?;
    /// assert!(world.get(door)?.is_open);
    /// world.despawn(door)?;
    /// assert_eq!(world.get(door).err(), Some(onrep::Error::Gone));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn get<T: Actor>(&self, actor: Ref<T>) -> Result<&T, Error> {
        let entry = self.entry(self.find(actor)?);
        let storage = typed::<T>(&*self.columns[entry.type_index]).ok_or(Error::Gone)?;
        storage.actors[entry.row].as_ref().ok_or(Error::Busy)
    }

    /// An actor to change. The server compares it with what it last sent at the end of the tick.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let player = world.spawn(Player { health: 100, ..Player::default() })?;
    /// world.get_mut(player)?.health -= 30;
    /// assert_eq!(world[player].health, 70);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn get_mut<T: Actor>(&mut self, actor: Ref<T>) -> Result<&mut T, Error> {
        let index = self.find(actor)?;
        self.touch(index);
        self.cell_of(index)?.as_mut().ok_or(Error::Busy)
    }

    /// Where an actor's struct is kept, which is empty while it is lent.
    #[inline]
    pub(super) fn cell_of<T: Actor>(&mut self, index: ActorIndex) -> Result<&mut Option<T>, Error> {
        let entry = self.entry(index);
        let storage = typed_mut::<T>(&mut *self.columns[entry.type_index]).ok_or(Error::Gone)?;
        Ok(&mut storage.actors[entry.row])
    }

    /// Runs `change` with one actor and the rest of the world.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let player = world.spawn(Player { health: 100, ..Player::default() })?;
    /// let door = world.spawn(Door::default())?;
    /// world.with(player, |player, cx| {
    ///     player.health -= 5;
    ///     cx[door].is_open = true;
    /// })?;
    /// assert!(world[door].is_open);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with<T: Actor, R>(
        &mut self,
        actor: Ref<T>,
        change: impl FnOnce(&mut T, &mut Context<'_, T>) -> R,
    ) -> Result<R, Error> {
        self.lend(self.find(actor)?, None, change)
    }

    /// Takes an actor out of the world while `change` runs, so that it can have both.
    pub(crate) fn lend<T: Actor, R>(
        &mut self,
        index: ActorIndex,
        caller: Option<ClientId>,
        change: impl FnOnce(&mut T, &mut Context<'_, T>) -> R,
    ) -> Result<R, Error> {
        let place = self.place_before_loan(index);
        let actor = self.cell_of::<T>(index)?.take().ok_or(Error::Busy)?;
        self.note_lent(index, place);
        self.touch(index);
        let this = Ref::new(self.entry(index).id);
        self.deferred.begin_handler();
        let mut loan = Loan { world: self, index, actor: Some(actor) };
        let actor = loan.actor.as_mut().ok_or(Error::Busy)?;
        let result = change(actor, &mut Context::new(loan.world, this, caller));
        drop(loan);
        self.run_deferred();
        Ok(result)
    }

    /// Every actor of a type, but for one that a running handler has.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// world.spawn(Door { is_open: true })?;
    /// world.spawn(Door { is_open: false })?;
    /// assert_eq!(world.iter::<Door>().filter(|(_, door)| door.is_open).count(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn iter<T: Actor>(&self) -> impl Iterator<Item = (Ref<T>, &T)> {
        let storage = self.columns.iter().find_map(|column| typed::<T>(&**column));
        let rows =
            storage.into_iter().flat_map(|storage| storage.actors.iter().zip(&storage.indexes));
        rows.filter_map(|(actor, index)| {
            let entry = self.entry(*index);
            entry.is_alive().then_some((Ref::new(entry.id), actor.as_ref()?))
        })
    }

    /// Visits what [`iter`](Self::iter) gives. Only the actors that `visit` writes are touched.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let hurt = world.spawn(Player { health: 40, ..Player::default() })?;
    /// world.each::<Player>(|_, player| {
    ///     if player.health < 100 {
    ///         player.health += 1; // players at full health cost the next tick nothing
    ///     }
    /// });
    /// assert_eq!(world[hurt].health, 41);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn each<T: Actor>(&mut self, mut visit: impl FnMut(Ref<T>, &mut Mut<'_, T>)) {
        let storage = self.columns.iter_mut().find_map(|column| typed_mut::<T>(&mut **column));
        let Some(storage) = storage else { return };
        for (actor, &index) in storage.actors.iter_mut().zip(&storage.indexes) {
            let entry = &mut self.entries[index];
            if let Some(actor) = actor.as_mut().filter(|_| entry.is_alive()) {
                let journal = &mut self.journal;
                visit(Ref::new(entry.id), &mut Mut { value: actor, entry, index, journal });
            }
        }
    }
}

/// Puts an actor back even if its handler panics.
struct Loan<'w, T: Actor> {
    world: &'w mut World,
    index: ActorIndex,
    actor: Option<T>,
}

impl<T: Actor> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        if let Ok(cell) = self.world.cell_of::<T>(self.index) {
            *cell = self.actor.take();
        }
        self.world.deferred.end_handler();
        self.world.note_returned(self.index);
        self.world.free_if_local(self.index);
    }
}

/// An actor in [`World::each`], or a component in [`World::each_component`]. It dereferences to that, and
/// writing through it touches the actor.
pub struct Mut<'a, T> {
    pub(super) value: &'a mut T,
    pub(super) entry: &'a mut Entry,
    pub(super) index: ActorIndex,
    pub(super) journal: &'a mut Journal,
}

impl<T> Deref for Mut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for Mut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.journal.touch(self.entry, self.index);
        self.value
    }
}

/// Panics where [`World::get`] fails, as indexing a map does.
impl<T: Actor> Index<Ref<T>> for World {
    type Output = T;

    #[track_caller]
    fn index(&self, actor: Ref<T>) -> &T {
        match self.get(actor) {
            Ok(found) => found,
            Err(error) => panic!("{} {actor:?}: {error}", T::SPEC.name),
        }
    }
}

/// Panics where [`World::get_mut`] fails, as indexing a map does.
impl<T: Actor> IndexMut<Ref<T>> for World {
    #[track_caller]
    fn index_mut(&mut self, actor: Ref<T>) -> &mut T {
        match self.get_mut(actor) {
            Ok(found) => found,
            Err(error) => panic!("{} {actor:?}: {error}", T::SPEC.name),
        }
    }
}
