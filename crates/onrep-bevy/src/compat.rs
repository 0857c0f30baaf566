//! All that differs between the versions of Bevy.

#[cfg(not(feature = "bevy-0-20"))]
mod version {
    use bevy_ecs::change_detection::ContiguousComponentTicksRef;
    use bevy_ecs::prelude::*;

    pub(crate) type OnInsert<'w, 't, C> = On<'w, 't, Insert, C>;
    pub(crate) type OnRemove<'w, 't, C> = On<'w, 't, Remove, C>;
    pub(crate) type OnDespawn<'w, 't, C> = On<'w, 't, Despawn, C>;

    /// Whether a table may hold a changed component. This version cannot tell without looking.
    pub(crate) fn may_have_changed(_: &ContiguousComponentTicksRef<'_>) -> bool {
        true
    }
}

#[cfg(feature = "bevy-0-20")]
mod version {
    use bevy_ecs::change_detection::ContiguousComponentTicksRef;
    use bevy_ecs::prelude::*;

    pub(crate) type OnInsert<'w, 't, C> = On<'w, 't, Insert<C>>;
    pub(crate) type OnRemove<'w, 't, C> = On<'w, 't, Remove<C>>;
    pub(crate) type OnDespawn<'w, 't, C> = On<'w, 't, Despawn<C>>;

    /// Whether a table may hold a changed component. `#[component(summary_tick)]` can rule that out.
    pub(crate) fn may_have_changed(ticks: &ContiguousComponentTicksRef<'_>) -> bool {
        ticks.summary_tick_is_changed().unwrap_or(true)
    }
}

pub(crate) use version::{OnDespawn, OnInsert, OnRemove, may_have_changed};
