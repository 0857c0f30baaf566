//! A game that catches a panic from its own code in `Server::send` loses nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Position, Viewer};

use crate::scene::joined;

/// A fault that can be mended without borrowing the actor.
#[derive(Clone, Default)]
struct Fault(Arc<AtomicBool>);

impl Fault {
    fn set(&self, on: bool) {
        self.0.store(on, Ordering::Relaxed);
    }

    fn check(&self) {
        assert!(!self.0.load(Ordering::Relaxed), "the game's own fault");
    }
}

#[derive(Replicate, Default)]
struct Place {
    x: f32,
    #[rep(skip)]
    fault: Fault,
}

impl Position for Place {
    fn position(&self) -> [f64; 3] {
        self.fault.check();
        [self.x.into(), 0.0, 0.0]
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 10.0)]
struct Chest {
    #[rep]
    coins: u32,
    #[rep(when = is_open)]
    gems: Vec<u8>,
    #[rep(position)]
    place: Place,
    in_when: Fault,
    in_drop: Fault,
}

impl Chest {
    fn is_open(&self) -> bool {
        self.in_when.check();
        true
    }
}

impl Drop for Chest {
    fn drop(&mut self) {
        self.in_drop.check();
    }
}

fn three_chests() -> (Harness, ClientId, [Ref<Chest>; 3]) {
    let (mut net, [client]) = joined::<Chest, 1>();
    net.world().set_viewers(client, [Viewer::at([0.0, 0.0])]);
    let chests = [(); 3].map(|()| net.world().spawn(Chest::default()).unwrap());
    net.run_until_synced();
    (net, client, chests)
}

/// Sends a tick that has to panic with the game's own message, and lets the client see it.
fn send_and_catch(net: &mut Harness, client: ClientId) {
    let now = net.now();
    let panic = catch_unwind(AssertUnwindSafe(|| net.server().send(now))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"the game's own fault"));
    net.client(client).receive(now);
    while net.client(client).next_event().is_some() {}
}

fn coins(net: &mut Harness, client: ClientId, chests: [Ref<Chest>; 3]) -> [Option<u32>; 3] {
    chests.map(|chest| Some(net.world_of(client).get(chest).ok()?.coins))
}

#[test]
fn panic_in_a_when_method_holds_back_only_its_actor() {
    let (mut net, client, chests) = three_chests();
    let fault = net.world()[chests[1]].in_when.clone();
    fault.set(true);
    for chest in chests {
        net.world()[chest].coins = 5;
    }
    send_and_catch(&mut net, client);
    assert_eq!(coins(&mut net, client, chests), [Some(5), Some(0), Some(5)]);

    net.world()[chests[2]].coins = 6;
    send_and_catch(&mut net, client);
    fault.set(false);
    net.run_until_synced();
    assert_eq!(coins(&mut net, client, chests), [Some(5), Some(5), Some(6)]);
}

#[test]
fn actor_whose_first_tick_panics_arrives_once_it_is_mended() {
    let (mut net, client, _) = three_chests();
    let chest = net.world().spawn(Chest::default()).unwrap();
    let fault = net.world()[chest].in_when.clone();
    fault.set(true);
    send_and_catch(&mut net, client);
    assert!(!net.world_of(client).contains(chest));
    fault.set(false);
    net.run_until_synced();
    assert!(net.world_of(client).contains(chest));
}

#[test]
fn actor_whose_position_panics_is_near_nobody_until_it_is_mended() {
    let (mut net, client, chests) = three_chests();
    let fault = net.world()[chests[1]].place.fault.clone();
    fault.set(true);
    for chest in chests {
        net.world()[chest].coins = 5;
    }
    send_and_catch(&mut net, client);
    assert_eq!(coins(&mut net, client, chests), [Some(5), None, Some(5)]);
    fault.set(false);
    net.run_until_synced();
    assert_eq!(coins(&mut net, client, chests), [Some(5); 3]);
}

#[test]
fn panic_in_a_drop_ends_the_other_actors_all_the_same() {
    let (mut net, client, chests) = three_chests();
    net.world()[chests[0]].in_drop.set(true);
    net.world().despawn(chests[0]).unwrap();
    net.world().despawn(chests[1]).unwrap();
    net.world()[chests[2]].coins = 5;
    send_and_catch(&mut net, client);
    let later = net.world().spawn(Chest::default()).unwrap();
    net.run_until_synced();
    assert_eq!(coins(&mut net, client, chests), [None, None, Some(5)]);
    assert!(net.world_of(client).contains(later));
}
