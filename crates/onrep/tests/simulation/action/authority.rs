//! What the server's game does, at random.

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Placement, Pose};

use super::actors::{Cart, Head, Pawn, Prop, Rocket, Secret};

const MAX_PROPS: usize = 8;

pub fn all<T: Actor>(world: &World) -> Vec<Ref<T>> {
    world.iter().map(|(actor, _)| actor).collect()
}

/// Every actor that has a place.
pub fn placed(world: &World) -> Vec<AnyRef> {
    let [pawns, props, heads] = [any::<Pawn>(world), any::<Prop>(world), any::<Head>(world)];
    [pawns, props, heads, any::<Cart>(world)].concat()
}

pub fn any<T: Actor>(world: &World) -> Vec<AnyRef> {
    world.iter::<T>().map(|(actor, _)| actor.any()).collect()
}

pub fn set_up(world: &mut World, clients: &[ClientId]) {
    let secret = world.spawn_with(Prop::default(), Spawn::new().relevancy(Relevancy::OwnerOnly));
    world.insert_resource(Secret(secret.unwrap()));
    world.spawn_with(Cart::default(), Spawn::new().owner(clients[0])).unwrap();
    for &client in clients {
        let pawn = world.spawn_with(Pawn::default(), Spawn::new().owner(client)).unwrap();
        let head = world.spawn_with(Head::default(), Spawn::new().owner(client)).unwrap();
        world.attach(head, pawn, Pose::default()).unwrap();
    }
}

/// What goes on by itself, even once the game is winding down.
pub fn run(server: &mut Server) {
    for cart in all::<Cart>(server.world()) {
        for _ in 0..3 {
            if let Some(input) = server.take_input(cart) {
                server.world_mut()[cart].movement.position[1] += f32::from(input.run) * 0.25;
            }
        }
    }
    let world = server.world_mut();
    for rocket in all::<Rocket>(world) {
        world[rocket].x += 1.0;
        if world[rocket].x > (rocket.id() % 12) as f32 {
            world.despawn(rocket).unwrap();
        }
    }
}

pub fn meddle(world: &mut World, clients: &[ClientId], calls: &mut u32, rng: &mut Rng) {
    let secret = world.resource::<Secret>().unwrap().0;
    let mut props = all::<Prop>(world);
    props.retain(|prop| *prop != secret);
    if props.len() < MAX_PROPS && rng.u8(..4) == 0 {
        let hertz = rng.choice([f32::INFINITY, 20.0, 3.0]).unwrap();
        let options =
            Spawn::new().frequency(hertz).cull_distance(rng.choice([f32::INFINITY, 6.0]).unwrap());
        world.spawn_with(Prop::default(), options).unwrap();
    }
    for &prop in props.iter().filter(|prop| prop.id() % 2 == 0) {
        world[prop].place.position[2] += rng.f32() - 0.5;
    }
    let Some(&prop) = rng.choice(&props) else { return };
    let client = *rng.choice(clients).unwrap();
    let [one, other] = [(); 2].map(|()| rng.choice(placed(world)).unwrap());
    match rng.u8(..40) {
        0..8 => {
            let it = &mut world[prop];
            it.version += 1;
            let version = it.version;
            it.log.push(version);
            if it.log.len() > 5 {
                it.log.remove(0);
            }
        }
        8..14 => {
            *calls += 1;
            let version = world[prop].version;
            world.call(prop).ring(*calls, version).unwrap();
        }
        14..17 => world.call(prop).wave_at(*rng.choice(&props).unwrap()).unwrap(),
        17 => world[prop].friend = *rng.choice(&props).unwrap(),
        // Some of these are cycles, and some have no `Placement`.
        18..23 => _ = world.attach(one, other, Pose::at([1.0, 0.0, 0.0])),
        23..26 => _ = world.detach(one),
        26 => world.despawn(prop).unwrap(),
        27 => world.teleport(one).unwrap(),
        28 | 29 if one != secret => world.hide(one, client).unwrap(),
        30..33 if one != secret => world.show(one, client).unwrap(),
        33 | 34 if one != secret => world.set_owner(one, client).unwrap(),
        35 => world.clear_owner(prop).unwrap(),
        36 => world.set_frequency(one, rng.choice([f32::INFINITY, 10.0, 2.0]).unwrap()).unwrap(),
        37 => world.set_time_scale(rng.choice([0.0, 0.2, 1.0, 1.0, 1.0, 3.0]).unwrap()).unwrap(),
        38 => world.each::<Head>(|_, head| head.words = vec![9]),
        _ => world[prop].place = Placement::at([rng.f32() * 10.0, 0.0, 0.0]),
    }
}
