//! Clients that ask in every tick, in a world of many actors that their calls do not touch.

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;
use onrep::{Error, Reply, ReplyError};

use super::case::{Case, FLAT, Measured, Trial, milliseconds};
use super::stage::Stage;
use super::units::Unit;

pub const REPLIES: Case = Case {
    name: "replies",
    input: "10 clients that see N actors each make a call with a body and a reply in every tick",
    cost: "the server's mean tick",
    size: 5000,
    max_ratio: Some(FLAT),
    measure: |trial| play(trial, |asker| asker.count(), |outcome| outcome.is_ok()),
};

pub const LATER_REPLIES: Case = Case {
    name: "later-replies",
    input: "The same with no body, so that each reply has to follow all that its client sees",
    cost: "the server's mean tick",
    size: 5000,
    max_ratio: Some(FLAT),
    // The stage drops each event, and that answer waits as a value does.
    measure: |trial| play(trial, |asker| asker.later(), |it| it == Err(ReplyError::Unanswered)),
};

const TICKS: u32 = 120;

#[derive(Actor, Default)]
struct Asker {
    #[rep]
    asked: u32,
}

#[onrep::rpcs]
impl Asker {
    #[server(reliable, validate = accept)]
    fn count(&mut self, _: &mut Context<Self>) -> u32 {
        self.asked += 1;
        self.asked
    }

    #[server(reliable, validate = accept)]
    fn later(&mut self, cx: &mut Context<Self>) -> u32;

    fn accept(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }
}

type Ask = fn(AskerCaller<'_>) -> Result<Reply<u32>, Error>;

fn play(trial: Trial, ask: Ask, is_right: fn(Result<u32, ReplyError>) -> bool) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<Unit>().actor::<Asker>().build()?;
    let mut stage = Stage::new(&protocol, ServerConfig::default());
    for _ in 0..trial.size {
        stage.world().spawn(Unit::default())?;
    }
    let mut askers = Vec::new();
    for _ in 0..10 {
        let client = stage.connect();
        askers.push((
            client,
            stage.world().spawn_with(Asker::default(), Spawn::new().owner(client))?,
        ));
    }
    stage.wait_for_joins()?;
    let mut replies = Vec::new();
    let mut total = Duration::ZERO;
    for _ in 0..TICKS {
        for &(client, asker) in &askers {
            replies.push(ask(stage.client(client).world_mut().call(asker))?);
        }
        total += stage.tick()?.server;
    }
    let mut are_right = true;
    let are_resolved = stage.settle(|_| {
        replies.retain_mut(|reply| reply.try_take().map(|it| are_right &= is_right(it)).is_none());
        replies.is_empty()
    })?;
    Ok(Measured {
        cost_ms: milliseconds(total / TICKS),
        comparisons: Vec::new(),
        verified: are_resolved && are_right,
    })
}
