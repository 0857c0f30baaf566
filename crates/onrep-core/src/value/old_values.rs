//! The `old` that a notification is handed, kept for as long as its field stays the same.
//!
//! A list of references is notified again in each frame in which some of its targets arrive, always
//! with the same old value. Loading that each time would cost the whole list for every frame.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

use crate::row::{Size, Update};

/// A field's value before an update.
pub enum OldValue<T> {
    /// Made for this notification alone.
    Loaded(T),
    /// Shared with later ones.
    Kept(Arc<T>),
}

impl<T> Deref for OldValue<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Loaded(value) => value,
            Self::Kept(value) => value,
        }
    }
}

#[derive(Debug)]
struct Field {
    at: Size,
    size: Size,
    value: Arc<dyn Any + Send + Sync>,
}

/// The received values of some fields of one replica.
#[derive(Debug, Default)]
pub(crate) struct OldValues(Vec<Field>);

impl OldValues {
    /// The value of a field that counts as changed, but is as it was. `load` makes it the first time.
    pub(super) fn get<T: Any + Send + Sync>(
        &mut self,
        field: Update<'_>,
        load: impl FnOnce() -> Option<T>,
    ) -> Option<Arc<T>> {
        // A struct starts where its first field does, so the type tells them apart.
        let mut here = self.0.iter().filter(|kept| kept.at == field.at);
        if let Some(value) = here.find_map(|kept| kept.value.clone().downcast().ok()) {
            return Some(value);
        }
        let value = Arc::new(load()?);
        self.0.push(Field { at: field.at, size: field.size(), value: value.clone() });
        Some(value)
    }

    /// Drops the fields that an update of the whole replica has changed.
    pub(crate) fn forget_changed(&mut self, update: Update<'_>) {
        self.0.retain(|kept| !update.part(kept.at, kept.size).is_changed());
    }
}
