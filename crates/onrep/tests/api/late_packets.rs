//! A packet is never mistaken for a newer one, however many ticks have overtaken it.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

#[derive(Actor, Default)]
struct Lamp {
    #[rep]
    colour: char,
}

#[test]
fn a_packet_overtaken_by_more_ticks_than_its_header_counts_is_ignored() {
    let mut net = Harness::new(&Protocol::builder("lamp").actor::<Lamp>().build().unwrap());
    let client = net.add_client(Conditions::default());
    let lamp = net.world().spawn(Lamp { colour: 'a' }).unwrap();
    net.run_until_synced();
    net.link(client).set(Conditions::default().delay(Duration::from_secs(3)));
    net.world()[lamp].colour = 'b';
    net.step();
    net.link(client).set(Conditions::default());
    let now = net.now();
    (0..40_000).for_each(|_| net.server().send(now));
    net.world()[lamp].colour = 'c';
    net.run_for(Duration::from_secs(5));
    assert_eq!(net.world_of(client)[lamp].colour, 'c');
}
