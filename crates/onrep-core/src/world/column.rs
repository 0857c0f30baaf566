//! The actors of one type. A row keeps its number for as long as its actor exists.

use std::any::Any;

use crate::prefetch::prefetch_slice;
use crate::protocol::Actor;
use crate::protocol::calls::Erased;
use crate::row::{Mode, Row, RowMut, Size, Update};

/// Rows given to these methods may be longer than the type's own fields.
pub(crate) trait Column: Any + Send + Sync {
    fn store(&self, row: u32, out: RowMut<'_>, mode: Mode);
    fn position(&self, row: u32) -> Option<[f64; 3]>;
    fn prefetch(&self, row: u32);
    fn assign(&mut self, row: u32, update: Update<'_>, mode: Mode) -> Option<()>;
    fn blend(&mut self, row: u32, from: Row<'_>, to: Row<'_>, t: f32);
    /// Adds the actor that `source` holds, for the world's entry `index`.
    fn load(&mut self, index: u32, source: Row<'_>, mode: Mode) -> Option<u32>;
    fn is_lent(&self, row: u32) -> bool;
    fn remove(&mut self, row: u32);
    fn extract(&mut self, row: u32) -> Option<Erased>;
    /// Puts an extracted actor in place of the one in `row`.
    fn replace(&mut self, row: u32, actor: Erased);
}

pub(crate) struct Storage<T> {
    /// `None` in a free row, and while the actor is lent to a handler.
    pub(super) actors: Vec<Option<T>>,
    /// The world's index for each row.
    pub(super) indices: Vec<u32>,
    free: Vec<u32>,
}

impl<T> Default for Storage<T> {
    fn default() -> Self {
        Self { actors: Vec::new(), indices: Vec::new(), free: Vec::new() }
    }
}

impl<T> Storage<T> {
    pub(super) fn insert(&mut self, index: u32, actor: T) -> u32 {
        let Some(row) = self.free.pop() else {
            self.actors.push(Some(actor));
            self.indices.push(index);
            return self.actors.len() as u32 - 1;
        };
        (self.actors[row as usize], self.indices[row as usize]) = (Some(actor), index);
        row
    }
}

impl<T: Actor> Column for Storage<T> {
    fn store(&self, row: u32, mut out: RowMut<'_>, mode: Mode) {
        if let Some(actor) = &self.actors[row as usize] {
            actor.store(out.part(Size::ZERO, T::SIZE), mode);
        }
    }

    fn position(&self, row: u32) -> Option<[f64; 3]> {
        self.actors[row as usize].as_ref()?.position()
    }

    fn assign(&mut self, row: u32, update: Update<'_>, mode: Mode) -> Option<()> {
        self.actors[row as usize].as_mut()?.assign(update.part(Size::ZERO, T::SIZE), mode)
    }

    fn blend(&mut self, row: u32, from: Row<'_>, to: Row<'_>, t: f32) {
        if let Some(actor) = &mut self.actors[row as usize] {
            actor.blend(
                from.part(Size::ZERO, T::SIZE),
                to.part(Size::ZERO, T::SIZE),
                t,
                Mode::WIRE,
            );
        }
    }

    fn load(&mut self, index: u32, source: Row<'_>, mode: Mode) -> Option<u32> {
        Some(self.insert(index, T::load(source.part(Size::ZERO, T::SIZE), mode)?))
    }

    fn prefetch(&self, row: u32) {
        prefetch_slice(self.actors.get(row as usize..=row as usize).unwrap_or(&[]), 2);
    }

    fn is_lent(&self, row: u32) -> bool {
        self.actors[row as usize].is_none()
    }

    fn remove(&mut self, row: u32) {
        self.free.push(row);
        self.actors[row as usize] = None;
    }

    fn extract(&mut self, row: u32) -> Option<Erased> {
        Some(Box::new(self.actors[row as usize].take()?))
    }

    fn replace(&mut self, row: u32, actor: Erased) {
        if let Ok(actor) = actor.downcast() {
            self.actors[row as usize] = Some(*actor);
        }
    }
}
