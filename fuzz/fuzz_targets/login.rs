//! Messages to a server from a connection that has not logged in.
#![no_main]

use onrep_fuzz::script::{decode, encode, record, to_server};

libfuzzer_sys::fuzz_target!(
    init: onrep_fuzz::seed("login", |seed| encode(&record(0, 1 + usize::from(seed % 2)).0)),
    |script: &[u8]| {
        let steps = decode(script);
        to_server(0, &steps[..steps.len().min(4)]);
    }
);
