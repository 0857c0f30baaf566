//! Messages to a server from a client that has logged in. The first byte seeds the game.
#![no_main]

use std::sync::LazyLock;

use onrep_fuzz::script::{Step, decode, encode, record, to_server};

static LOGIN: LazyLock<Vec<Step>> = LazyLock::new(|| record(0, 1).0);

libfuzzer_sys::fuzz_target!(
    init: onrep_fuzz::seed("server", |seed| {
        let (steps, _) = record(seed, 3 + usize::from(seed % 8));
        [vec![seed], encode(&steps[LOGIN.len()..])].concat()
    }),
    |input: &[u8]| {
        if let Some((seed, script)) = input.split_first() {
            to_server(*seed, &[LOGIN.clone(), decode(script)].concat());
        }
    }
);
