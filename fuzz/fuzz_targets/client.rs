//! Messages to a client, before and after its welcome. The first byte seeds the game.
#![no_main]

use onrep_fuzz::script::{decode, encode, record, to_client};

libfuzzer_sys::fuzz_target!(
    init: onrep_fuzz::seed("client", |seed| {
        [vec![seed], encode(&record(seed, 2 + usize::from(seed % 16)).1)].concat()
    }),
    |input: &[u8]| {
        if let Some((seed, script)) = input.split_first() {
            to_client(*seed, &decode(script));
        }
    }
);
