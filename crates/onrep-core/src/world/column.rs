//! The game's structs, stored by type, and the ways for untyped code to read and write one.
//!
//! An actor keeps its row index for as long as it exists.

use std::any::{Any, TypeId};

use typed_index_collections::{TiSlice, TiVec};

use super::attachment::Place;
use super::observers::Marks;
use super::{Actor, World};
use crate::ids::{ActorIndex, RowIndex, TypeIndex};
use crate::prefetch::prefetch_slice;
use crate::row::version::NOT_WANTED;
use crate::row::{Mode, Row, RowMut, Size, Update};
use crate::schema::View;
use crate::value::placement::Placement;

/// An actor, a call's arguments or a call's enum, with its type erased.
pub(crate) type Erased = Box<dyn Any + Send + Sync>;

/// The actors of one type. Rows given to these methods may have onrep's own fields at the end.
pub(crate) trait Column: Any + Send + Sync {
    fn store(&self, row: RowIndex, out: RowMut<'_>, mode: Mode);
    fn position(&self, row: RowIndex) -> Option<[f64; 3]>;
    fn place(&self, row: RowIndex) -> Option<Place>;
    fn placement_mut(&mut self, row: RowIndex) -> Option<&mut Placement>;
    /// `None` too while the actor is lent.
    fn component(&self, row: RowIndex, id: TypeId) -> Option<&dyn Any>;
    fn component_mut(&mut self, row: RowIndex, id: TypeId) -> Option<&mut dyn Any>;
    /// The actor of each row. That of a vacant row is out of date.
    fn indexes(&self) -> &TiSlice<RowIndex, ActorIndex>;
    fn prefetch(&self, row: RowIndex);
    fn assign(&mut self, row: RowIndex, update: Update<'_>, mode: Mode) -> Option<()>;
    fn blend(&mut self, row: RowIndex, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode);
    /// Adds the actor that `source` holds, for the world's entry `index`.
    fn load(&mut self, index: ActorIndex, source: Row<'_>, mode: Mode) -> Option<RowIndex>;
    fn is_lent(&self, row: RowIndex) -> bool;
    fn remove(&mut self, row: RowIndex);
    fn extract(&mut self, row: RowIndex) -> Option<Erased>;
    /// Puts an extracted actor in place of the one in `row`.
    fn replace(&mut self, row: RowIndex, actor: Erased);
}

pub(super) struct Storage<T> {
    /// `None` in a vacant row, and while the actor is lent to a handler.
    pub(super) actors: TiVec<RowIndex, Option<T>>,
    pub(super) indexes: TiVec<RowIndex, ActorIndex>,
    vacant: Vec<RowIndex>,
}

/// `None` if the column is of another type, which a forged reference can ask for.
pub(super) fn typed<T: Actor>(column: &dyn Column) -> Option<&Storage<T>> {
    (column as &dyn Any).downcast_ref()
}

pub(super) fn typed_mut<T: Actor>(column: &mut dyn Column) -> Option<&mut Storage<T>> {
    (column as &mut dyn Any).downcast_mut()
}

impl<T> Default for Storage<T> {
    fn default() -> Self {
        Self { actors: TiVec::new(), indexes: TiVec::new(), vacant: Vec::new() }
    }
}

impl<T> Storage<T> {
    pub(super) fn insert(&mut self, index: ActorIndex, actor: T) -> RowIndex {
        let Some(row) = self.vacant.pop() else {
            self.indexes.push(index);
            return self.actors.push_and_get_key(Some(actor));
        };
        self.actors[row] = Some(actor);
        self.indexes[row] = index;
        row
    }
}

impl<T: Actor> Column for Storage<T> {
    fn store(&self, row: RowIndex, mut out: RowMut<'_>, mode: Mode) {
        if let Some(actor) = &self.actors[row] {
            actor.store(out.part(Size::ZERO, T::SIZE), mode);
        }
    }

    fn position(&self, row: RowIndex) -> Option<[f64; 3]> {
        self.actors[row].as_ref()?.position()
    }

    fn place(&self, row: RowIndex) -> Option<Place> {
        Some(Place::of(self.actors[row].as_ref()?.__place()?))
    }

    fn placement_mut(&mut self, row: RowIndex) -> Option<&mut Placement> {
        self.actors[row].as_mut()?.__placement_mut()
    }

    fn assign(&mut self, row: RowIndex, update: Update<'_>, mode: Mode) -> Option<()> {
        self.actors[row].as_mut()?.assign(update.part(Size::ZERO, T::SIZE), mode)
    }

    fn blend(&mut self, row: RowIndex, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode) {
        if let Some(actor) = &mut self.actors[row] {
            let from = from.part(Size::ZERO, T::SIZE);
            let to = to.part(Size::ZERO, T::SIZE);
            actor.blend(from, to, t, mode);
        }
    }

    fn load(&mut self, index: ActorIndex, source: Row<'_>, mode: Mode) -> Option<RowIndex> {
        let actor = T::load(source.part(Size::ZERO, T::SIZE), mode)?;
        Some(self.insert(index, actor))
    }

    fn component(&self, row: RowIndex, id: TypeId) -> Option<&dyn Any> {
        self.actors[row].as_ref()?.__component(id)
    }

    fn component_mut(&mut self, row: RowIndex, id: TypeId) -> Option<&mut dyn Any> {
        self.actors[row].as_mut()?.__component_mut(id)
    }

    fn indexes(&self) -> &TiSlice<RowIndex, ActorIndex> {
        &self.indexes
    }

    fn prefetch(&self, row: RowIndex) {
        if let Some(actor) = self.actors.get(row) {
            prefetch_slice(std::slice::from_ref(actor), 2);
        }
    }

    fn is_lent(&self, row: RowIndex) -> bool {
        self.actors[row].is_none()
    }

    fn remove(&mut self, row: RowIndex) {
        self.vacant.push(row);
        self.actors[row] = None;
    }

    fn extract(&mut self, row: RowIndex) -> Option<Erased> {
        Some(Box::new(self.actors[row].take()?))
    }

    fn replace(&mut self, row: RowIndex, actor: Erased) {
        if let Ok(actor) = actor.downcast() {
            self.actors[row] = Some(*actor);
        }
    }
}

// None of these touches the actor: the writes are a client's, or a load's into a new world.
impl World {
    /// Stores the game's own fields of an actor at the start of `out`.
    #[inline]
    pub(crate) fn store(&self, index: ActorIndex, out: RowMut<'_>, mode: Mode) {
        let entry = self.entry(index);
        self.columns[entry.type_index].store(entry.row, out, mode);
    }

    /// As [`store`](Self::store), for a caller that reads only the interpolated leaves. `Tracked`
    /// fields that have none are left out.
    pub(crate) fn store_drawn(&self, index: ActorIndex, mut out: RowMut<'_>, mode: Mode) {
        for field in &self.type_of(index).layout.tracked {
            field.set_version(&mut out, if field.has_interpolated { 0 } else { NOT_WANTED });
        }
        self.store(index, out, Mode { tracking: true, ..mode });
    }

    /// Writes the changed parts of a row to the game's struct. `None` if one holds no valid value.
    #[inline]
    pub(crate) fn assign(
        &mut self,
        index: ActorIndex,
        update: Update<'_>,
        mode: Mode,
    ) -> Option<()> {
        self.journal.observers.note(index, Marks::WRITTEN);
        let entry = self.entry(index);
        self.columns[entry.type_index].assign(entry.row, update, mode)
    }

    /// Sets an actor's interpolated fields to `t` of the way from one row to another.
    #[inline]
    pub(crate) fn blend(&mut self, index: ActorIndex, from: Row<'_>, to: Row<'_>, t: f32) {
        self.blend_in(Mode::WIRE, index, from, to, t);
    }

    /// As [`blend`](Self::blend), for rows that were stored in `mode`.
    #[inline]
    pub(crate) fn blend_in(
        &mut self,
        mode: Mode,
        index: ActorIndex,
        from: Row<'_>,
        to: Row<'_>,
        t: f32,
    ) {
        self.journal.observers.note(index, Marks::DRAWN);
        let entry = self.entry(index);
        self.columns[entry.type_index].blend(entry.row, from, to, t, mode);
    }

    /// Where an actor's `#[rep(position)]` field says that it is, for a tick. If the game's
    /// `Position` panics, that is NaN: a place that no viewer is near.
    #[inline]
    pub(crate) fn position(&self, index: ActorIndex) -> Option<[f64; 3]> {
        let entry = self.entry(index);
        let position = self.guard(index, || {
            if self.schema().has_attachments() && self.type_of(index).options.can_attach {
                return self.attached_position(index);
            }
            self.columns[entry.type_index].position(entry.row)
        });
        position.unwrap_or(Some([f64::NAN; 3]))
    }

    /// Starts loading the game's struct in this row, which need not exist.
    #[inline]
    pub(crate) fn prefetch_struct(&self, type_index: TypeIndex, row: RowIndex) {
        self.columns[type_index].prefetch(row);
    }

    /// On a client, sets how it sees a replica.
    #[inline]
    pub(crate) fn set_view(&mut self, index: ActorIndex, view: View) {
        if std::mem::replace(&mut self.entries[index].view, view) != view {
            self.journal.observers.note(index, Marks::WRITTEN);
        }
    }

    pub(super) fn is_lent(&self, index: ActorIndex) -> bool {
        let entry = self.entry(index);
        self.columns[entry.type_index].is_lent(entry.row)
    }
}
