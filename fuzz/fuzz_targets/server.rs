//! Messages to a server from a client that has logged in. The first byte seeds the game.
#![no_main]

use std::sync::LazyLock;

use onrep_fuzz::script::{Game, Step, decode, encode, record, to_server};

/// A `Hello` names its protocol, so each game has its own.
fn login(seed: u8) -> &'static [Step] {
    static LOGINS: LazyLock<Vec<Vec<Step>>> =
        LazyLock::new(|| (0..Game::ALL.len() as u8).map(|seed| record(seed, 1).0).collect());
    &LOGINS[usize::from(seed) % LOGINS.len()]
}

libfuzzer_sys::fuzz_target!(
    init: onrep_fuzz::seed("server", |seed| {
        let (steps, _) = record(seed, 3 + usize::from(seed % 16));
        [vec![seed], encode(&steps[login(seed).len()..])].concat()
    }),
    |input: &[u8]| {
        if let Some((seed, script)) = input.split_first() {
            to_server(*seed, &[login(*seed), &decode(script)].concat());
        }
    }
);
