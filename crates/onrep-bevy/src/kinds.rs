//! The game's types, and for each the code that needs to know the type.

use std::any::TypeId;
use std::marker::PhantomData;

use bevy_ecs::change_detection::{ContiguousRef, Tick};
use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use foldhash::{HashMap, HashSet};
use onrep::{Actor, AnyRef, Call, DespawnReason, FinalState, ProtocolBuilder, Rpcs};

use crate::actors::Actors;
use crate::batches::{BATCH, warm};
use crate::compat::may_have_changed;
use crate::components::ActorId;
use crate::events::{Called, Despawned};
use crate::sides::Sides;

/// A struct that derives this crate's `Actor`, and Bevy's `Component`.
///
/// The component may be immutable. The plug-in then hears of each insertion, and never looks at an idle one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not both an actor and a component",
    note = "add `#[derive(Actor, Component, Default)]` to it, with the `Actor` of `onrep_bevy::prelude`"
)]
pub trait ActorComponent: Mirrored + Component<Mutability: Mutability<Self>> {}

#[diagnostic::do_not_recommend]
impl<T: Mirrored + Component<Mutability: Mutability<T>>> ActorComponent for T {}

/// What this crate's `#[derive(Actor)]` adds.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not derive the `Actor` of onrep-bevy",
    note = "add `#[derive(Actor, Component, Default)]` to it, with the `Actor` of `onrep_bevy::prelude` in place of onrep's own"
)]
pub trait Mirrored: Actor {
    /// Copies every field. If it `trusts_versions`, a `Tracked` one with the same version is left alone.
    fn copy_from(&mut self, from: &Self, trusts_versions: bool);

    /// What triggers its calls, if it has any.
    fn call_trigger() -> Option<CallTrigger>;
}

/// `Clone`, with an error that says why it is needed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Clone`, which each field of an actor has to be in Bevy",
    note = "derive `Clone` for it, or move it to a component of its own on the same entity"
)]
pub trait Field {
    /// `clone_from`.
    fn copy_from(&mut self, from: &Self);
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Field for T {
    #[inline]
    fn copy_from(&mut self, from: &Self) {
        self.clone_from(from);
    }
}

/// Triggers a call's event on an entity.
pub type Trigger = fn(&mut World, Entity, Call);

/// The type of an actor's enum of calls, and what triggers those.
pub type CallTrigger = (TypeId, Trigger);

/// Finds out whether `T` has calls: method lookup prefers [`HasCalls`], which takes one reference less.
pub struct CallProbe<T>(pub PhantomData<T>);

/// See [`CallProbe`].
pub trait HasCalls {
    /// What triggers its calls.
    fn call_trigger(&self) -> Option<CallTrigger>;
}

impl<T: Rpcs> HasCalls for CallProbe<T> {
    fn call_trigger(&self) -> Option<CallTrigger> {
        Some((TypeId::of::<T::Call>(), Called::<T>::trigger))
    }
}

/// See [`CallProbe`].
pub trait NoCalls {
    /// Nothing.
    fn call_trigger(&self) -> Option<CallTrigger> {
        None
    }
}

impl<T> NoCalls for &CallProbe<T> {}

/// Bevy's two kinds of component.
pub trait Mutability<T> {
    /// The component, if it is there and can be written in place.
    fn get_mut(world: &mut World, entity: Entity) -> Option<Mut<'_, T>>;
}

impl<T: Component<Mutability = Mutable>> Mutability<T> for Mutable {
    #[inline]
    fn get_mut(world: &mut World, entity: Entity) -> Option<Mut<'_, T>> {
        world.get_mut(entity)
    }
}

impl<T> Mutability<T> for Immutable {
    fn get_mut(_: &mut World, _: Entity) -> Option<Mut<'_, T>> {
        None
    }
}

/// Inserts a copy of an actor, with the given id and transform if there are any, as one bundle.
pub(crate) type Insertion =
    Box<dyn FnOnce(&mut EntityWorldMut<'_>, Option<ActorId>, Option<Transform>) + Send + Sync>;

/// Places a copy of a level actor.
pub(crate) type Placer = Box<dyn Fn(&mut onrep::World) -> Result<(), onrep::Error> + Send + Sync>;

/// An actor type.
pub(crate) trait Kind: Send + Sync {
    fn spec(&self) -> &'static onrep::__private::ActorSpec;
    /// Copies each component that has changed since the world's last change tick to its actor.
    fn push_changed(&mut self, world: &World, actors: &Actors, sides: &mut Sides);
    /// Copies one component to its actor.
    fn push(&self, from: EntityRef<'_>, to: &mut onrep::World, actor: AnyRef);
    /// Copies an actor to its component. False if that has to be [inserted](Self::insertion) instead.
    fn pull(&self, from: &onrep::World, actor: AnyRef, to: &mut World, entity: Entity) -> bool;
    fn insertion(&self, from: &onrep::World, actor: AnyRef) -> Option<Insertion>;
    /// The same for an actor that has ended, with where it was.
    fn last_insertion(&self, from: &FinalState) -> Option<(Insertion, Option<onrep::Pose>)>;
    /// Spawns a copy of the entity's component. `None` if it has lost that.
    fn spawn(
        &self,
        from: EntityRef<'_>,
        to: &mut onrep::World,
        options: onrep::Spawn,
    ) -> Option<Result<AnyRef, onrep::Error>>;
    fn placer(&self, from: EntityRef<'_>, options: onrep::Spawn) -> Option<Placer>;
    fn call_trigger(&self) -> Option<CallTrigger>;
    fn despawn_trigger(&self) -> fn(&mut World, AnyRef, FinalState, DespawnReason);
}

struct KindOf<T: ActorComponent> {
    /// Naming `Disabled` lets in the entities that have it.
    components: QueryState<(Entity, Ref<'static, T>, Has<Disabled>)>,
}

fn typed<T>(actor: AnyRef) -> onrep::Ref<T> {
    onrep::Ref::from_id(actor.id())
}

fn copy_of<T: Mirrored>(actor: &T) -> T {
    let mut copy = T::default();
    copy.copy_from(actor, false);
    copy
}

fn insertion_of<T: ActorComponent>(actor: &T) -> Insertion {
    let copy = copy_of(actor);
    Box::new(move |entity, id, transform| {
        match (id, transform) {
            (Some(id), Some(transform)) => entity.insert((copy, id, transform)),
            (Some(id), None) => entity.insert((copy, id)),
            (None, Some(transform)) => entity.insert((copy, transform)),
            (None, None) => entity.insert(copy),
        };
    })
}

pub(crate) fn push<T: Mirrored>(component: &T, to: &mut onrep::World, actor: AnyRef) {
    let trusts_versions = to.__trusts_versions(actor);
    if let Ok(actor) = to.get_mut(typed::<T>(actor)) {
        actor.copy_from(component, trusts_versions);
    }
}

fn push_batch<T: Mirrored>(batch: &[(Entity, &T)], actors: &Actors, sides: &mut Sides) {
    let named = batch.iter().filter_map(|&(entity, it)| Some((actors.any(entity)?, it)));
    let named: Vec<_> = named.collect();
    warm(&named, |(actor, _)| actors.link(*actor).map(|link| (link.home, link.entity)));
    if let Some(world) = sides.world(sides.main_home()) {
        world.__prefetch(named.iter().map(|(actor, _)| *actor));
    }
    for (actor, component) in named {
        if let Some(to) = actors.link(actor).and_then(|link| sides.world_mut(link.home)) {
            push(component, to, actor);
        }
    }
}

/// Calls `found` with the position of each tick that is after `since`.
///
/// Bevy keeps no list of what has changed, so this is all that an idle entity costs. It tests a block at a
/// time, which compiles to vector instructions.
fn each_changed(ticks: &[Tick], since: Tick, now: Tick, mut found: impl FnMut(usize)) {
    const BLOCK: usize = 64;
    let window = now.get().wrapping_sub(since.get());
    let is_changed = |tick: &Tick| now.get().wrapping_sub(tick.get()) < window;
    for (number, block) in ticks.chunks(BLOCK).enumerate() {
        if block.iter().fold(false, |any, tick| any | is_changed(tick)) {
            for (offset, _) in block.iter().enumerate().filter(|(_, tick)| is_changed(tick)) {
                found(number * BLOCK + offset);
            }
        }
    }
}

impl<T: ActorComponent> Kind for KindOf<T> {
    fn spec(&self) -> &'static onrep::__private::ActorSpec {
        const { &T::SPEC }
    }

    fn push_changed(&mut self, world: &World, actors: &Actors, sides: &mut Sides) {
        if !<T::Mutability as bevy_ecs::component::ComponentMutability>::MUTABLE {
            return;
        }
        let mut changed = Vec::new();
        if let Ok(tables) = self.components.contiguous_iter(world) {
            for (entities, components, _) in tables {
                let (components, ticks) = ContiguousRef::split(components);
                if may_have_changed(&ticks) {
                    each_changed(ticks.changed(), ticks.last_run(), ticks.this_run(), |row| {
                        changed.push((entities[row], &components[row]));
                    });
                }
            }
        } else {
            // It is stored in a sparse set.
            let all =
                self.components.iter(world).filter(|(_, component, _)| component.is_changed());
            changed.extend(all.map(|(entity, component, _)| (entity, component.into_inner())));
        }
        for batch in changed.chunks(BATCH) {
            push_batch(batch, actors, sides);
        }
    }

    fn push(&self, from: EntityRef<'_>, to: &mut onrep::World, actor: AnyRef) {
        if let Some(component) = from.get::<T>() {
            push(component, to, actor);
        }
    }

    fn pull(&self, from: &onrep::World, actor: AnyRef, to: &mut World, entity: Entity) -> bool {
        let Some(mut component) = T::Mutability::get_mut(to, entity) else { return false };
        if let Ok(source) = from.get(typed::<T>(actor)) {
            component.copy_from(source, from.__trusts_versions(actor));
        }
        true
    }

    fn insertion(&self, from: &onrep::World, actor: AnyRef) -> Option<Insertion> {
        from.get(typed::<T>(actor)).ok().map(insertion_of)
    }

    fn last_insertion(&self, from: &FinalState) -> Option<(Insertion, Option<onrep::Pose>)> {
        let actor = from.get::<T>()?;
        let pose = actor.__place().map(|place| onrep::Pose {
            position: place.position().map(|value| value as f32),
            rotation: place.orientation(),
        });
        Some((insertion_of(actor), pose))
    }

    fn spawn(
        &self,
        from: EntityRef<'_>,
        to: &mut onrep::World,
        options: onrep::Spawn,
    ) -> Option<Result<AnyRef, onrep::Error>> {
        Some(to.spawn_with(copy_of(from.get::<T>()?), options).map(onrep::Ref::any))
    }

    fn placer(&self, from: EntityRef<'_>, options: onrep::Spawn) -> Option<Placer> {
        let placed = copy_of(from.get::<T>()?);
        Some(Box::new(move |world| world.spawn_with(copy_of(&placed), options.clone()).map(drop)))
    }

    fn call_trigger(&self) -> Option<CallTrigger> {
        T::call_trigger()
    }

    fn despawn_trigger(&self) -> fn(&mut World, AnyRef, FinalState, DespawnReason) {
        |world, actor, state, reason| {
            if let Ok(state) = state.take::<T>() {
                world.trigger(Despawned { actor: typed(actor), state, reason });
            }
        }
    }
}

/// One step of building the protocol.
type ProtocolStep = Box<dyn Fn(ProtocolBuilder) -> ProtocolBuilder + Send + Sync>;

/// Takes the inputs of one driven type for a step.
pub(crate) type TakeInputs = fn(&mut onrep::Server, &Actors, &mut World) -> Vec<Deferred>;

/// A change to Bevy's world that may run the game's observers.
pub(crate) type Deferred = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// All that the game has registered.
#[derive(Resource, Default)]
pub(crate) struct Kinds {
    /// In the order of registration, so that each run sends the same bytes.
    kinds: Vec<Box<dyn Kind>>,
    positions: HashMap<TypeId, usize>,
    /// By the type of the call's enum.
    pub(crate) component_calls: HashMap<TypeId, Trigger>,
    pub(crate) predicted: HashSet<TypeId>,
    pub(crate) driven: Vec<(TypeId, TakeInputs)>,
    pub(crate) protocol_steps: Vec<ProtocolStep>,
}

impl Kinds {
    /// False if it was there already.
    pub(crate) fn add<T: ActorComponent>(world: &mut World) -> bool {
        let kind = KindOf::<T> { components: world.query() };
        let mut this = world.get_resource_or_init::<Self>();
        let position = this.kinds.len();
        let is_new = *this.positions.entry(TypeId::of::<T>()).or_insert(position) == position;
        if is_new {
            this.kinds.push(Box::new(kind));
        }
        is_new
    }

    pub(crate) fn get(&self, type_id: TypeId) -> Option<&dyn Kind> {
        Some(&*self.kinds[*self.positions.get(&type_id)?])
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Box<dyn Kind>> {
        self.kinds.iter_mut()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_ticks_are_found_in_every_block_and_across_a_wrap() {
        for since in [1_000, u32::MAX - 2] {
            let after = |count: u32| Tick::new(since.wrapping_add(count));
            let mut ticks = vec![Tick::new(since - 7); 200];
            ticks[5] = after(0);
            for (row, count) in [(0, 1), (63, 10), (64, 4), (199, 2)] {
                ticks[row] = after(count);
            }
            let mut rows = Vec::new();
            each_changed(&ticks, after(0), after(10), |row| rows.push(row));
            assert_eq!(rows, [0, 63, 64, 199]);
        }
    }
}
