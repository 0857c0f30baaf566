//! An owner's inputs and writes that arrive after their key has gone to another type.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use super::{DOCKS, key};
use crate::scene::ms;

#[derive(Actor, Default)]
struct Cart {
    #[rep]
    distance: u32,
}

impl Predict for Cart {
    type Input = u32;
    const STEP: Duration = Duration::from_millis(30);

    fn validate(&self, _: &u32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, speed: &u32, _: &World) {
        self.distance += speed;
    }
}

#[derive(Actor, Default)]
struct Dial {
    #[rep(from_owner = any)]
    turned: u32,
}

impl Dial {
    fn any(&self, _: &Context<Self>, _: &u32) -> Verdict {
        Verdict::Accept
    }
}

/// It takes no inputs, and a dial's write cannot be read as its own.
#[derive(Actor, Default)]
struct Sign {
    #[rep(from_owner = any)]
    lines: Vec<String>,
}

impl Sign {
    fn any<T>(&self, _: &Context<Self>, _: &T) -> Verdict {
        Verdict::Accept
    }
}

/// The client uses its actor in each frame, until it hears that a sign has taken that one's key.
fn replace_while_in_use<T: Actor + Default>(mut use_it: impl FnMut(&mut Client, Ref<T>)) {
    let protocol = Protocol::builder("fair").predicted::<Cart>().actor::<Dial>().actor::<Sign>();
    let protocol = protocol.build().unwrap();
    for seed in 0..12 {
        let mut net = Harness::new(&protocol);
        let link = Conditions::default().delay(ms(60)).jitter(ms(200)).reordering(0.3);
        let me = net.add_client(link.seed(seed));
        let old = net.world().spawn_with(T::default(), key(DOCKS, 0).owner(me)).unwrap();
        net.run_until_synced();
        let mut play = |net: &mut Harness| {
            for _ in 0..60 {
                if net.client_world(me).get(old).is_ok() {
                    use_it(net.client(me), old);
                }
                net.step();
            }
        };
        play(&mut net);
        net.world().unload_level(DOCKS);
        let sign = net.world().spawn_with(Sign::default(), key(DOCKS, 0).owner(me)).unwrap();
        play(&mut net);
        assert!(net.client(me).is_connected(), "seed {seed}");
        assert!(net.server_world()[sign].lines.is_empty(), "seed {seed}");

        net.run_until_synced();
        net.world_of(me)[sign].lines.push("open".into());
        net.run_until(|net| net.server_world()[sign].lines == ["open"]);
    }
}

#[test]
fn late_inputs_do_not_disconnect_their_client() {
    replace_while_in_use::<Cart>(|client, cart| client.input(cart, 1).unwrap());
}

#[test]
fn late_writes_do_not_disconnect_their_client() {
    replace_while_in_use::<Dial>(|client, dial| client.world_mut()[dial].turned += 1001);
}
