//! Every way in which a reply gets no value, and whether its call may then have run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::{Error, Limits, ReplyError};

use super::Market;
use crate::scene::{ms, rough};

fn rejected<T>(reason: RejectReason) -> Result<T, ReplyError> {
    Err(ReplyError::Rejected(reason))
}

fn slow() -> Conditions {
    Conditions::default().delay(ms(100))
}

#[test]
fn a_validator_gives_its_reason() {
    let mut market = Market::new(rough(1));
    let mut up = market.on_client().buy(1500).unwrap();
    let mut down = market.on_server().double(1500).unwrap();
    let dropped = ReplyError::Rejected(RejectReason::Dropped("too much".into()));
    assert_eq!(market.wait(&mut up), Err(dropped.clone()));
    assert_eq!(market.wait(&mut down), Err(dropped.clone()));
    assert!(!dropped.may_have_run());
    assert_eq!(dropped.to_string(), "the call was rejected: too much");
}

#[test]
fn a_validator_that_kicks_gives_its_reason_to_all_that_are_outstanding() {
    let kicked = ReplyError::Kicked("far too much".into());
    let mut market = Market::new(slow());
    let mut ran = market.on_client().buy(1).unwrap();
    let mut reply = market.on_client().buy(2000).unwrap();
    assert_eq!(market.wait(&mut reply), Err(kicked.clone()));
    assert_eq!(ran.try_take(), Some(Err(kicked.clone())));
    assert!(kicked.may_have_run());

    let mut market = Market::new(slow());
    let mut reply = market.on_server().double(2000).unwrap();
    assert_eq!(market.wait(&mut reply), Err(kicked));
}

#[test]
fn a_call_that_loses_a_race_says_which() {
    let mut market = Market::new(slow());
    let mut reply = market.on_client().buy(1).unwrap();
    let mut question = market.on_server().double(1).unwrap();
    market.net.world().clear_owner(market.buyer).unwrap();
    assert_eq!(market.wait(&mut question), rejected(RejectReason::NotOwner));
    assert_eq!(market.wait(&mut reply), rejected(RejectReason::NotOwner));

    let mut market = Market::new(slow());
    let mut reply = market.on_client().buy(1).unwrap();
    let mut local = market.on_server().buy(1).unwrap();
    market.net.world().despawn(market.buyer).unwrap();
    assert_eq!(market.wait(&mut local), rejected(RejectReason::Gone));
    assert_eq!(market.wait(&mut reply), rejected(RejectReason::Gone));
}

#[test]
fn an_actor_that_is_hidden_from_the_caller_counts_as_gone() {
    let mut market = Market::new(slow());
    let mut reply = market.on_client().buy(1).unwrap();
    market.net.world().clear_owner(market.buyer).unwrap();
    market.net.world().hide(market.buyer, market.me).unwrap();
    assert_eq!(market.wait(&mut reply), rejected(RejectReason::Gone));
}

#[test]
fn a_question_for_an_absent_owner_is_unreachable() {
    let mut market = Market::new(slow());
    market.net.world().set_owner(market.buyer, ClientId::new(9)).unwrap();
    let mut reply = market.on_server().double(1).unwrap();
    assert_eq!(market.wait(&mut reply), rejected(RejectReason::Unreachable));
}

#[test]
fn a_dropped_responder_and_a_panic_leave_it_unanswered() {
    let mut market = Market::new(slow());
    let mut reply = market.on_client().order(1).unwrap();
    drop(market.next_order());
    assert_eq!(market.wait(&mut reply), Err(ReplyError::Unanswered));
    assert!(ReplyError::Unanswered.may_have_run());

    let mut reply = market.on_client().weigh(13).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| market.net.run_for(ms(1000)))).is_err());
    assert_eq!(market.wait(&mut reply), Err(ReplyError::Unanswered));
}

#[test]
fn an_answer_is_held_to_the_rules_of_arguments() {
    let mut market =
        Market::with(slow(), Limits::default().call_bytes(1000), ServerConfig::default());
    for count in [0, 999] {
        let mut reply = market.on_client().weigh(count).unwrap();
        assert_eq!(market.wait(&mut reply), Err(ReplyError::Unsendable));
    }
    let mut reply = market.on_client().weigh(2).unwrap();
    assert_eq!(market.wait(&mut reply), Ok(vec![0.5; 2]));
}

#[test]
fn a_timeout_resolves_it_and_the_late_answer_does_nothing() {
    let mut market = Market::new(slow());
    let start = market.net.now();
    let mut reply = market.on_client().order(1).unwrap().timeout(ms(1000));
    let mut patient = market.on_client().buy(900).unwrap().timeout(Duration::MAX);
    let responder = market.next_order();
    assert_eq!(market.wait(&mut reply), Err(ReplyError::TimedOut));
    assert!((ms(1000)..ms(1040)).contains(&(market.net.now() - start)));
    responder.send(1);
    market.net.run_until_synced();
    assert!(reply.try_take().is_none());
    assert!(matches!(patient.try_take(), Some(Ok(_))));
}

#[test]
fn a_pause_does_not_stop_a_timeout_and_a_stall_does_not_cause_one() {
    let mut market = Market::new(Conditions::default());
    market.net.world().set_time_scale(0.0).unwrap();
    let mut unanswered = market.on_server().confirm().unwrap().timeout(ms(500));
    let mut answered = market.on_server().double(2).unwrap().timeout(ms(500));
    market.net.step();
    market.net.set_tick(ms(5000));
    market.net.step();
    assert_eq!(unanswered.try_take(), Some(Err(ReplyError::TimedOut)));
    assert_eq!(answered.try_take(), Some(Ok(4)));
}

#[test]
fn each_side_limits_what_is_outstanding() {
    let mut market = Market::with(slow(), Limits::default().replies(2), ServerConfig::default());
    let mut responders = Vec::new();
    for _ in 0..2 {
        market.on_client().order(1).unwrap().timeout(ms(2000));
        responders.push(market.next_order());
    }
    assert_eq!(market.on_client().order(1).err(), Some(Error::TooManyReplies));

    // The client has given up on both, but the server's game still has them.
    market.net.run_for(ms(2000));
    let mut refused = market.on_client().buy(1).unwrap();
    assert_eq!(market.wait(&mut refused), rejected(RejectReason::Busy));
    assert_eq!(market.net.server_world()[market.buyer].gold, 500);
    responders.pop();
    let mut bought = market.on_client().buy(1).unwrap();
    assert!(market.wait(&mut bought).is_ok());
}

#[test]
fn a_lost_connection_fails_replies_both_ways_even_if_the_session_resumes() {
    let config = ServerConfig::default().resume_grace(Duration::from_secs(60));
    let mut market = Market::with(slow(), Limits::default(), config);
    let mut sent = market.on_client().order(1).unwrap();
    let on_server = market.next_order();
    let mut asked = market.on_server().confirm().unwrap();
    let on_client = market.next_question();
    let mut unsent = market.on_client().buy(1).unwrap();

    market.net.reconnect(market.me, slow());
    assert_eq!(sent.try_take(), Some(Err(ReplyError::ConnectionLost)));
    assert_eq!(unsent.try_take(), Some(Err(ReplyError::NotSent)));
    assert!(ReplyError::ConnectionLost.may_have_run() && !ReplyError::NotSent.may_have_run());
    assert_eq!(market.wait(&mut asked), Err(ReplyError::ConnectionLost));
    market.net.run_until_synced();

    let mut next = market.on_client().order(2).unwrap();
    on_server.send(1);
    on_client.send("late".into());
    market.next_order().send(2);
    assert_eq!(market.wait(&mut next), Ok(2));
    assert_eq!(market.net.server_world()[market.buyer].gold, 500);
}

#[test]
fn an_answer_for_an_ended_session_does_not_reach_the_next_under_its_id() {
    let mut market = Market::new(slow());
    market.on_client().order(1).unwrap();
    let stale = market.next_order();
    let mut again = market.net.server().connect_local(market.me);
    market.net.step();
    let buyer = market
        .net
        .world()
        .spawn_with(super::Buyer::default(), Spawn::new().owner(market.me))
        .unwrap();
    let frame = |market: &mut Market, client: &mut Client| {
        market.net.step();
        client.receive(market.net.now());
        while client.next_event().is_some() {}
    };
    frame(&mut market, &mut again);

    // As a new client's first call, it has the number that the old one's had.
    let mut reply = again.world_mut().call(buyer).order(2).unwrap();
    again.send(market.net.now());
    let fresh = market.next_order();
    stale.send(1);
    frame(&mut market, &mut again);
    assert!(reply.try_take().is_none());
    fresh.send(2);
    frame(&mut market, &mut again);
    assert_eq!(reply.try_take(), Some(Ok(2)));
}

#[test]
fn an_answer_given_just_before_leaving_arrives() {
    let mut market = Market::new(slow());
    let mut asked = market.on_server().confirm().unwrap();
    market.next_question().send("bye".into());
    market.net.client(market.me).disconnect("");
    assert_eq!(market.wait(&mut asked), Ok("bye".into()));

    let mut market = Market::new(slow());
    let mut reply = market.on_client().order(1).unwrap();
    market.next_order().send(4);
    market.net.server().shutdown("");
    assert_eq!(market.wait(&mut reply), Ok(4));
}

#[test]
fn a_load_and_the_end_of_a_world_resolve_what_is_left() {
    let mut market = Market::new(slow());
    let mut asked = market.on_server().confirm().unwrap();
    let _responder = market.next_question();
    let mut local = market.on_server().buy(1).unwrap();
    let text = market.net.server().snapshot().to_json().unwrap();
    market.net.server().load_json(text, Load::new()).unwrap();
    assert_eq!(asked.try_take(), Some(Err(ReplyError::ConnectionLost)));
    assert_eq!(local.try_take(), Some(Err(ReplyError::NotSent)));

    let mut market = Market::new(slow());
    let mut reply = market.on_client().buy(1).unwrap();
    drop(market);
    assert_eq!(reply.try_take(), Some(Err(ReplyError::ConnectionLost)));
}
