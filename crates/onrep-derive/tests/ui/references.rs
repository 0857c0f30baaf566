use onrep::prelude::*;

trait Damageable {}

#[derive(Actor, Default)]
struct Turret {
    #[rep]
    target: Ref<dyn Damageable>,
}

fn look(world: &World, actor: AnyRef) {
    let _ = world.get(actor);
}

fn index(world: &World, actor: AnyRef) {
    let _ = &world[actor];
}

fn call(world: &mut World, actor: AnyRef) {
    let _ = world.call(actor);
}

fn hit(world: &mut World, target: Ref<dyn Damageable>) {
    let _ = world.get_mut(target);
}

fn main() {}
