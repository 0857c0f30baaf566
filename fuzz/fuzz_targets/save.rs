//! Loading a save. A world that loads can be sent to a client, saved, and loaded again.
#![no_main]

use std::sync::LazyLock;

use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep_fuzz::zoo;

static PROTOCOL: LazyLock<Protocol> = LazyLock::new(zoo::protocol);

fn level() -> Harness {
    let mut net = Harness::new(&PROTOCOL);
    for door in ["north", "south"] {
        zoo::place(net.world(), door);
    }
    zoo::set_up(net.world());
    net
}

fn honest(seed: u8) -> Vec<u8> {
    let mut net = level();
    let mut rng = fastrand::Rng::with_seed(seed.into());
    zoo::join(net.world(), ClientId::new(1), &mut rng);
    for _ in 0..seed % 12 {
        zoo::serve(net.server(), ClientId::new(1), &mut rng);
        net.step();
    }
    let text = net.server().snapshot().to_json().unwrap();
    if seed % 4 > 0 {
        return text.into_bytes();
    }
    // As if of format 1, and laid out by a tool, so that it is searched for rounded integers.
    text.replace(r#""format": 2"#, r#""format": 1"#).replace(": ", ":").into_bytes()
}

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("save", honest), |text: &[u8]| {
    let mut net = level();
    if net.server().load_json(text, Load::new()).is_ok() {
        for level in net.world().unplaced_levels() {
            zoo::place_level(net.world(), level);
        }
        let client = net.add_client(Default::default());
        for _ in 0..3 {
            net.step();
        }
        assert!(net.client(client).is_connected(), "{:?}", net.take_events(client));
        let saved = net.server().snapshot().to_json().unwrap();
        level().server().load_json(saved, Load::new()).unwrap();
    }
});
