//! What an owner has written to a level actor, as it places that or loses sight of it.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

use super::{DOCKS, key};
use crate::scene::{ms, protocol_of};

#[derive(Actor, Default)]
struct Radio {
    #[rep(from_owner = any)]
    station: u32,
    #[rep(from_owner = any)]
    volume: u32,
}

impl Radio {
    fn any(&self, _: &Context<Self>, _: &u32) -> Verdict {
        Verdict::Accept
    }
}

fn place(world: &mut World) -> Ref<Radio> {
    world.spawn_with(Radio { station: 1, volume: 2 }, key(DOCKS, 0)).unwrap()
}

/// The client has a replica of the radio, and has yet to place it.
fn owned() -> (Harness, ClientId, Ref<Radio>) {
    let mut net = Harness::new(&protocol_of::<Radio>());
    let me = net.add_client(Conditions::default().delay(ms(100)));
    let radio = place(net.world());
    net.world().set_owner(radio, me).unwrap();
    net.run_until_synced();
    (net, me, radio)
}

fn settings(world: &World, radio: Ref<Radio>) -> (u32, u32) {
    (world[radio].station, world[radio].volume)
}

#[test]
fn placing_over_an_owned_replica_keeps_what_was_written_and_the_placed_values_of_the_rest() {
    // The write is on its way, has arrived, or is confirmed.
    for wait in [60, 160, 1000] {
        for sends_before_next_event in [false, true] {
            let (mut net, me, radio) = owned();
            net.world_of(me)[radio].station = 5;
            net.run_for(ms(wait));
            if sends_before_next_event {
                net.step_with(|net, turn| {
                    if let Turn::Client(_) = turn {
                        place(net.world_of(me));
                    }
                });
            } else {
                place(net.world_of(me));
            }
            net.run_for(ms(1000));
            let found = [net.client_world(me), net.server_world()].map(|it| settings(it, radio));
            assert_eq!(found, [(5, 2); 2], "after {wait} ms, {sends_before_next_event}");
        }
    }
}

#[test]
fn an_unconfirmed_write_ends_when_its_actor_goes_out_of_sight() {
    let (mut net, me, radio) = owned();
    place(net.world_of(me));
    net.run_until_synced();
    net.world_of(me)[radio].station = 5;
    net.world().hide(radio, me).unwrap();
    net.run_for(ms(1000));
    assert_eq!(settings(net.client_world(me), radio), (1, 2));

    let station = net.server_world()[radio].station;
    net.world_of(me)[radio].station = 6;
    net.run_for(ms(1000));
    assert_eq!(net.server_world()[radio].station, station);
}
