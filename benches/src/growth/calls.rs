//! One client's burst of calls that are short on the wire and long to decode.

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;

use super::case::{Case, Comparison, FLAT, Measured, Trial, milliseconds};
use super::stage::Stage;

const FLAGS: usize = 1_000_000;

pub const LARGE_CALLS: Case = Case {
    name: "large-calls",
    input: "One client sends N calls of a million bools at once",
    cost: "the server's longest tick",
    size: 18,
    max_ratio: Some(FLAT),
    measure,
};

#[derive(Actor, Default)]
struct Inbox {
    /// Where the first set flag was in each call that has run.
    #[rep]
    marks: Vec<u32>,
}

#[onrep::rpcs]
impl Inbox {
    #[server(reliable, validate = is_whole)]
    fn post(&mut self, _: &mut Context<Self>, flags: Vec<bool>) {
        if let Some(mark) = flags.iter().position(|flag| *flag) {
            self.marks.push(mark as u32);
        }
    }

    fn is_whole(&self, _: &Context<Self>, flags: &[bool]) -> Verdict {
        Verdict::require(flags.len() == FLAGS, "some flags are missing")
    }
}

fn measure(trial: Trial) -> Result<Measured> {
    let one = play(1)?;
    let burst = play(trial.size)?;
    let value = burst.cost_ms / one.cost_ms;
    Ok(Measured {
        cost_ms: burst.cost_ms,
        comparisons: vec![Comparison { what: "times one such call", value, at_most: 3.0 }],
        verified: one.verified && burst.verified,
    })
}

fn play(calls: usize) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<Inbox>().build()?;
    // The default rate allows a burst of 20, and would disconnect the client of a larger one.
    let rate = (64 << 20) * calls.div_ceil(LARGE_CALLS.size);
    let config = ServerConfig::default().max_decoded_bytes_per_second(rate);
    let mut stage = Stage::new(&protocol, config);
    let client = stage.connect();
    let inbox = stage.world().spawn_with(Inbox::default(), Spawn::new().owner(client))?;
    stage.wait_for_joins()?;

    for mark in 0..calls {
        let mut flags = vec![false; FLAGS];
        flags[mark] = true;
        stage.client(client).world_mut().call(inbox).post(flags)?;
    }
    let mut longest = Duration::ZERO;
    // A second for each call is far more than any pace that the server may keep.
    for _ in 0..30 * calls {
        longest = longest.max(stage.tick()?.server);
    }
    let marks = &stage.client(client).world().get(inbox)?.marks;
    let verified = marks.iter().copied().eq(0..calls as u32);
    Ok(Measured { cost_ms: milliseconds(longest), comparisons: Vec::new(), verified })
}
