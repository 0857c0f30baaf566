//! Messages to a server from a connection that has not logged in. The first byte seeds the game.
#![no_main]

use onrep_fuzz::script::{decode, encode, record, to_server};

libfuzzer_sys::fuzz_target!(
    init: onrep_fuzz::seed("login", |seed| {
        [vec![seed], encode(&record(seed, 1 + usize::from(seed % 2)).0)].concat()
    }),
    |input: &[u8]| {
        if let Some((seed, script)) = input.split_first() {
            let steps = decode(script);
            to_server(*seed, &steps[..steps.len().min(4)]);
        }
    }
);
