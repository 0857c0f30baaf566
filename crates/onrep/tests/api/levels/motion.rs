//! Placed actors with `with_motion`, whose calls and ends wait for their drawn motion.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use super::{DOCKS, key};
use crate::scene::{ms, protocol_of};

#[derive(Actor, Default)]
#[actor(with_motion)]
struct Barrel {
    #[rep(interpolate)]
    height: f32,
    #[rep]
    fuel: u32,
}

/// The fuel that each `leak` found. Placing replaces the barrel's struct, so a resource keeps this.
struct Leaks(Vec<u32>);

#[onrep::rpcs]
impl Barrel {
    #[multicast(reliable)]
    fn explode(&mut self, cx: &mut Context<Self>);

    #[multicast(reliable)]
    fn leak(&mut self, cx: &mut Context<Self>) {
        if let Ok(Leaks(found)) = cx.resource_mut() {
            found.push(self.fuel);
        }
    }
}

#[test]
fn a_respawn_waits_for_the_last_call_of_an_actor_with_motion() {
    let mut net = Harness::new(&protocol_of::<Barrel>());
    let client = net.add_client(Conditions::default());
    let placed = Spawn::new().level_key("barrel").frequency(3.0);
    let barrel = net.world().spawn_with(Barrel::default(), placed.clone()).unwrap();
    net.run_until_synced();
    for _ in 0..100 {
        net.world()[barrel].height += 1.0;
        net.step();
    }
    net.take_events(client);

    net.world().call(barrel).explode().unwrap();
    net.world().despawn(barrel).unwrap();
    net.world().spawn_with(Barrel::default(), placed.respawn()).unwrap();
    net.run_for(ms(3000));

    let mut events = net.take_events(client);
    events.retain(|event| !matches!(event, ClientEvent::Changed(_)));
    assert!(
        matches!(
            events[..],
            [ClientEvent::Call(_), ClientEvent::Despawned { .. }, ClientEvent::Spawned(_)]
        ),
        "{events:?}"
    );
}

fn place(world: &mut World) -> Ref<Barrel> {
    world.spawn_with(Barrel { height: -1.0, fuel: 7 }, key(DOCKS, 0).frequency(3.0)).unwrap()
}

/// A rising barrel, which the client draws far behind and has yet to place.
fn rising() -> (Harness, ClientId, Ref<Barrel>) {
    let mut net = Harness::new(&protocol_of::<Barrel>());
    let me = net.add_client(Conditions::default());
    net.world_of(me).insert_resource(Leaks(Vec::new()));
    let barrel = place(net.world());
    net.run_until_synced();
    rise(&mut net, barrel, 100);
    (net, me, barrel)
}

fn rise(net: &mut Harness, barrel: Ref<Barrel>, ticks: u32) {
    for _ in 0..ticks {
        net.world()[barrel].height += 1.0;
        net.step();
    }
}

fn leaks(net: &Harness, client: ClientId) -> &[u32] {
    &net.client_world(client).resource::<Leaks>().unwrap().0
}

/// Both calls are still waiting when the client hears that the barrel is hidden.
fn leak_twice_and_hide(net: &mut Harness, client: ClientId, barrel: Ref<Barrel>) {
    for fuel in [20, 30] {
        net.world()[barrel].fuel = fuel;
        net.world().call(barrel).leak().unwrap();
        rise(net, barrel, 1);
    }
    net.world().hide(barrel, client).unwrap();
    assert!(leaks(net, client).is_empty(), "the calls did not wait");
    net.step();
}

fn assert_as_placed(net: &Harness, client: ClientId, barrel: Ref<Barrel>) {
    let found = &net.client_world(client)[barrel];
    assert_eq!((found.height, found.fuel), (-1.0, 7));
}

#[test]
fn one_that_goes_out_of_sight_runs_its_waiting_calls_and_then_is_as_placed() {
    let (mut net, me, barrel) = rising();
    place(net.world_of(me));
    rise(&mut net, barrel, 100);
    leak_twice_and_hide(&mut net, me, barrel);
    net.run_for(ms(3000));
    assert_eq!(leaks(&net, me), [20, 30]);
    assert_as_placed(&net, me, barrel);
}

#[test]
fn one_that_is_placed_while_its_leaving_waits_is_as_placed() {
    let (mut net, me, barrel) = rising();
    net.world()[barrel].fuel = 20;
    rise(&mut net, barrel, 30);
    net.world().hide(barrel, me).unwrap();
    net.step();
    assert!(net.client_world(me).contains(barrel), "its end did not wait");
    place(net.world_of(me));
    net.run_for(ms(3000));
    assert_as_placed(&net, me, barrel);
}

#[test]
fn one_that_is_placed_while_its_leaving_waits_first_runs_its_calls() {
    let (mut net, me, barrel) = rising();
    leak_twice_and_hide(&mut net, me, barrel);
    assert!(leaks(&net, me).is_empty());
    place(net.world_of(me));
    net.run_for(ms(3000));
    // Placing gives the struct the newest state at once.
    assert_eq!(leaks(&net, me), [30, 30]);
    assert_as_placed(&net, me, barrel);
}
