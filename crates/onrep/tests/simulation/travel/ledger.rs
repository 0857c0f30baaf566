//! Every call with a reply: whether it ran, what it answered, and how its reply resolved.

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Call, Error, Reply, ReplyError, Responder};

use super::actors::{Core, CoreCall, Prop, PropCall};
use super::cases::{Case, reach};
use super::promise::Promise;

/// The argument of every call with a reply.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Order {
    pub number: u32,
    /// The life that the caller took the actor for.
    pub life: u32,
    /// Another actor, and the life that the caller took it for.
    pub target: Option<(AnyRef, u32)>,
}

impl Order {
    pub fn defers(self) -> bool {
        self.number.is_multiple_of(3)
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Receipt {
    number: u32,
    /// The answers that were given before it, which only the answering side knows.
    serial: u32,
}

pub fn is_allowed(number: u32) -> bool {
    !number.is_multiple_of(7)
}

#[derive(Debug, Default)]
pub struct Entry {
    has_run: bool,
    /// Its caller has been told that it has not run, and never will.
    is_barred: bool,
    answer: Option<Receipt>,
    is_unanswered: bool,
    pub promise: Option<Promise>,
}

#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    answers: u32,
}

impl Ledger {
    pub fn order(&mut self, life: usize, target: Option<(AnyRef, u32)>) -> Order {
        self.entries.push(Entry::default());
        Order { number: self.entries.len() as u32 - 1, life: life as u32, target }
    }

    pub fn note_run(&mut self, order: Order) {
        trace!("{order:?} runs");
        let entry = &mut self.entries[order.number as usize];
        assert!(is_allowed(order.number), "{order:?} got past its validator");
        assert!(!entry.is_barred, "{order:?} ran after its caller was told that it never would");
        assert!(!std::mem::replace(&mut entry.has_run, true), "{order:?} ran twice");
    }

    pub fn answer(&mut self, order: Order, promise: Option<Promise>) -> Receipt {
        trace!("{order:?} is answered");
        self.answers += 1;
        let entry = &mut self.entries[order.number as usize];
        entry.promise = promise;
        entry.answer.insert(Receipt { number: order.number, serial: self.answers }).clone()
    }

    fn check_failure(&mut self, waiting: &Waiting, error: &ReplyError, now: Duration) {
        let order = waiting.order;
        let entry = &mut self.entries[order.number as usize];
        entry.is_barred = !error.may_have_run();
        assert!(!(entry.is_barred && entry.has_run), "{order:?} ran, and yet: {error}");
        let (is_true, case) = match error {
            ReplyError::Rejected(RejectReason::Dropped(why)) => {
                (!is_allowed(order.number) && why == "a multiple of seven", Case::Dropped)
            }
            ReplyError::Rejected(RejectReason::Busy) => (true, Case::Busy),
            ReplyError::Rejected(
                RejectReason::Gone | RejectReason::NotOwner | RejectReason::Unreachable,
            ) => return,
            ReplyError::NotSent => (true, Case::NotSent),
            ReplyError::ConnectionLost => (true, Case::ConnectionLost),
            ReplyError::Kicked(why) => (why == "at random", Case::Kicked),
            ReplyError::TimedOut => (waiting.deadline.is_some_and(|it| it <= now), Case::TimedOut),
            ReplyError::Unanswered => (entry.is_unanswered, Case::Unanswered),
            _ => panic!("{order:?} failed: {error}"),
        };
        assert!(is_true, "{order:?} failed for no reason: {error}");
        reach(case);
    }
}

struct Waiting {
    order: Order,
    reply: Reply<Receipt>,
    deadline: Option<Duration>,
}

/// The replies of one side.
#[derive(Default)]
pub struct Replies {
    waiting: Vec<Waiting>,
    resolved: Vec<Reply<Receipt>>,
}

impl Replies {
    pub fn add(
        &mut self,
        order: Order,
        made: Result<Reply<Receipt>, Error>,
        now: Duration,
        rng: &mut Rng,
    ) {
        trace!("{order:?} is made: {made:?}");
        let mut reply = match made {
            Ok(reply) => reply,
            Err(Error::TooManyReplies) => return reach(Case::TooManyReplies),
            Err(Error::NotConnected(_)) => return,
            Err(error) => panic!("{order:?} cannot be made: {error}"),
        };
        let timeout = (rng.u8(..4) == 0).then(|| Duration::from_millis(rng.u64(..1000)));
        if let Some(timeout) = timeout {
            reply = reply.timeout(timeout);
        }
        self.waiting.push(Waiting { order, reply, deadline: timeout.map(|it| now + it) });
    }

    /// Checks those that have resolved, and gives the orders of those that have a value.
    pub fn take_resolved(&mut self, ledger: &mut Ledger, now: Duration) -> Vec<Order> {
        let mut answered = Vec::new();
        for mut waiting in std::mem::take(&mut self.waiting) {
            let Some(outcome) = waiting.reply.try_take() else {
                self.waiting.push(waiting);
                continue;
            };
            trace!("{:?} resolves: {outcome:?}", waiting.order);
            match outcome {
                Ok(receipt) => {
                    assert_eq!(Some(receipt), ledger.entries[waiting.order.number as usize].answer);
                    answered.push(waiting.order);
                }
                Err(error) => ledger.check_failure(&waiting, &error, now),
            }
            self.resolved.push(waiting.reply);
        }
        answered
    }

    /// Call it when `next_event` has given `None`.
    pub fn check_deadlines(&self, now: Duration) {
        for Waiting { order, deadline, .. } in &self.waiting {
            assert!(deadline.is_none_or(|it| it >= now), "{order:?} has outlived its timeout");
        }
    }

    pub fn first_waiting(&self) -> Option<Order> {
        self.waiting.first().map(|waiting| waiting.order)
    }

    pub fn check_each_resolved_once(&mut self) {
        assert!(self.waiting.is_empty(), "{:?} never resolves", self.first_waiting());
        assert!(self.resolved.iter_mut().all(|reply| reply.try_take().is_none()));
    }
}

/// A call with no body, which is yet to be answered.
pub struct Owed {
    pub actor: AnyRef,
    pub order: Order,
    responder: Responder<Receipt>,
}

impl Owed {
    pub fn of(call: Call) -> Self {
        let actor = call.actor();
        let (order, responder) = match call.take::<Prop>() {
            Ok((
                _,
                PropCall::Quote { order, responder } | PropCall::Choose { order, responder },
            )) => (order, responder),
            Err(call) => match call.take_component::<Core>().unwrap().1 {
                CoreCall::Audit { order, responder } | CoreCall::Review { order, responder } => {
                    (order, responder)
                }
            },
        };
        Self { actor, order, responder }
    }

    /// Answers, or now and then drops the responder.
    pub fn settle(self, ledger: &mut Ledger, promise: Option<Promise>) {
        if self.order.number.is_multiple_of(11) {
            ledger.entries[self.order.number as usize].is_unanswered = true;
        } else {
            self.responder.send(ledger.answer(self.order, promise));
        }
    }
}
