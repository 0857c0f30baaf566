//! The storage that naia asks the game for. An entity is an index, never reused, and has at most
//! one component, so a look-up costs naia as little as it can.

use naia_shared::{
    ComponentFieldUpdate, ComponentKind, ComponentKinds, ComponentUpdate,
    EntityAndGlobalEntityConverter, GlobalWorldManagerType, LocalEntityAndGlobalEntityConverter,
    ReplicaDynMutWrapper, ReplicaDynRefWrapper, ReplicaMutTrait, ReplicaMutWrapper,
    ReplicaRefTrait, ReplicaRefWrapper, Replicate, ReplicatedComponent, SerdeErr, WorldMutType,
    WorldRefType,
};

#[derive(Default)]
pub struct World(Vec<Slot>);

struct Slot {
    alive: bool,
    component: Option<Box<dyn Replicate>>,
}

impl World {
    pub fn get_mut<R: Replicate>(&mut self, entity: usize) -> Option<&mut R> {
        self.0[entity].component.as_mut()?.to_any_mut().downcast_mut()
    }

    pub fn all<R: Replicate>(&self) -> impl Iterator<Item = &R> {
        self.0.iter().filter_map(|slot| slot.component.as_ref()?.to_any().downcast_ref())
    }

    fn of_kind(&mut self, entity: usize, kind: &ComponentKind) -> Option<&mut dyn Replicate> {
        self.0[entity].component.as_deref_mut().filter(|component| component.kind() == *kind)
    }
}

struct Lent<T>(T);

impl<R: Replicate> ReplicaRefTrait<R> for Lent<&R> {
    fn to_ref(&self) -> &R {
        self.0
    }
}

impl<R: Replicate> ReplicaRefTrait<R> for Lent<&mut R> {
    fn to_ref(&self) -> &R {
        self.0
    }
}

impl<R: Replicate> ReplicaMutTrait<R> for Lent<&mut R> {
    fn to_mut(&mut self) -> &mut R {
        self.0
    }
}

impl WorldRefType<usize> for &mut World {
    fn has_entity(&self, entity: &usize) -> bool {
        self.0.get(*entity).is_some_and(|slot| slot.alive)
    }

    fn entities(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|entity| self.has_entity(entity)).collect()
    }

    fn has_component<R: ReplicatedComponent>(&self, entity: &usize) -> bool {
        self.has_component_of_kind(entity, &ComponentKind::of::<R>())
    }

    fn has_component_of_kind(&self, entity: &usize, kind: &ComponentKind) -> bool {
        self.0[*entity].component.as_ref().is_some_and(|component| component.kind() == *kind)
    }

    fn component<R: ReplicatedComponent>(
        &self,
        entity: &usize,
    ) -> Option<ReplicaRefWrapper<'_, R>> {
        let component: &R = self.0[*entity].component.as_ref()?.to_any().downcast_ref()?;
        Some(ReplicaRefWrapper::new(Lent(component)))
    }

    fn component_of_kind(
        &self,
        entity: &usize,
        kind: &ComponentKind,
    ) -> Option<ReplicaDynRefWrapper<'_>> {
        let component = self.0[*entity].component.as_ref()?;
        (component.kind() == *kind).then(|| ReplicaDynRefWrapper::new(component.dyn_ref()))
    }
}

/// Declares the methods that naia calls only for entities that a client owns or predicts.
macro_rules! server_authority_only {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&mut self, $(_: $argument),*) $(-> $result)? {
            unreachable!("the protocol gives clients no authority")
        }
    )*};
}

impl WorldMutType<usize> for &mut World {
    fn spawn_entity(&mut self) -> usize {
        self.0.push(Slot { alive: true, component: None });
        self.0.len() - 1
    }

    fn despawn_entity(&mut self, entity: &usize) {
        self.0[*entity] = Slot { alive: false, component: None };
    }

    fn component_kinds(&mut self, entity: &usize) -> Vec<ComponentKind> {
        self.0[*entity].component.iter().map(|component| component.kind()).collect()
    }

    fn component_mut<R: ReplicatedComponent>(
        &mut self,
        entity: &usize,
    ) -> Option<ReplicaMutWrapper<'_, R>> {
        Some(ReplicaMutWrapper::new(Lent(self.get_mut::<R>(*entity)?)))
    }

    fn component_mut_of_kind(
        &mut self,
        entity: &usize,
        kind: &ComponentKind,
    ) -> Option<ReplicaDynMutWrapper<'_>> {
        Some(ReplicaDynMutWrapper::new(self.of_kind(*entity, kind)?.dyn_mut()))
    }

    fn component_apply_update(
        &mut self,
        converter: &dyn LocalEntityAndGlobalEntityConverter,
        entity: &usize,
        kind: &ComponentKind,
        update: ComponentUpdate,
    ) -> Result<(), SerdeErr> {
        let component = self.of_kind(*entity, kind);
        component.map_or(Ok(()), |component| component.read_apply_update(converter, update))
    }

    fn component_apply_field_update(
        &mut self,
        converter: &dyn LocalEntityAndGlobalEntityConverter,
        entity: &usize,
        kind: &ComponentKind,
        update: ComponentFieldUpdate,
    ) -> Result<(), SerdeErr> {
        let component = self.of_kind(*entity, kind);
        component.map_or(Ok(()), |component| component.read_apply_field_update(converter, update))
    }

    fn insert_component<R: ReplicatedComponent>(&mut self, entity: &usize, component: R) {
        self.insert_boxed_component(entity, Box::new(component));
    }

    fn insert_boxed_component(&mut self, entity: &usize, component: Box<dyn Replicate>) {
        self.0[*entity].component = Some(component);
    }

    fn remove_component<R: ReplicatedComponent>(&mut self, entity: &usize) -> Option<R> {
        let component = self.remove_component_of_kind(entity, &ComponentKind::of::<R>())?;
        Some(*component.to_boxed_any().downcast().ok()?)
    }

    fn remove_component_of_kind(
        &mut self,
        entity: &usize,
        kind: &ComponentKind,
    ) -> Option<Box<dyn Replicate>> {
        self.0[*entity].component.take_if(|component| component.kind() == *kind)
    }

    server_authority_only! {
        local_duplicate_entity(&usize) -> usize;
        local_duplicate_components(&usize, &usize);
        mirror_entities(&usize, &usize);
        mirror_components(&usize, &usize, &ComponentKind);
        entity_publish(&ComponentKinds, Converter<'_>, Globals<'_>, &usize);
        component_publish(&ComponentKinds, Converter<'_>, Globals<'_>, &usize, &ComponentKind);
        entity_unpublish(&usize);
        component_unpublish(&usize, &ComponentKind);
        entity_enable_delegation(&ComponentKinds, Converter<'_>, Globals<'_>, &usize);
        component_enable_delegation(
            &ComponentKinds, Converter<'_>, Globals<'_>, &usize, &ComponentKind
        );
        entity_disable_delegation(&usize);
        component_disable_delegation(&usize, &ComponentKind);
    }
}

type Converter<'a> = &'a dyn EntityAndGlobalEntityConverter<usize>;
type Globals<'a> = &'a dyn GlobalWorldManagerType;
