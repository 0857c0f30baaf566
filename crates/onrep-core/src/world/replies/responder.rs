//! The handler's end of a call with a reply.

use std::fmt;
use std::marker::PhantomData;

use parking_lot::Mutex;

use super::questions::Ticket;
use super::reply::Promise;
use crate::error::{RejectReason, ReplyError};
use crate::row::Mode;
use crate::value::replicate::{Replicate, flatten};

/// Where a call's answer goes.
pub(crate) enum ReplyTo {
    /// To the world that made it and runs it.
    Here(Promise),
    Peer(Ticket),
}

impl ReplyTo {
    pub(crate) fn reject(self, reason: RejectReason) {
        let error = ReplyError::Rejected(reason);
        match self {
            Self::Here(promise) => promise.reply.fail(error),
            Self::Peer(ticket) => ticket.answer(Err(error)),
        }
    }
}

/// Answers a call that has a return type and no body. It is the field `responder` of the call's variant.
///
/// It can be kept for any number of ticks, and moved to any thread. If it is dropped, the caller gets
/// [`ReplyError::Unanswered`].
#[must_use = "the caller gets `ReplyError::Unanswered` unless this is sent a value"]
pub struct Responder<T> {
    /// `None` once a plug-in has taken it. Bevy's observers share an event, and so cannot move out of it.
    to: Mutex<Option<ReplyTo>>,
    value: PhantomData<fn(T)>,
}

impl<T: Replicate> Responder<T> {
    pub(crate) fn new(mut to: ReplyTo) -> Self {
        if let ReplyTo::Here(promise) = &mut to {
            promise.if_broken = ReplyError::Unanswered;
        }
        Self { to: Mutex::new(Some(to)), value: PhantomData }
    }

    /// Moves it out of an event, and leaves one whose value goes nowhere.
    #[doc(hidden)]
    pub fn __take(&self) -> Self {
        Self { to: Mutex::new(self.to.lock().take()), value: PhantomData }
    }

    /// Answers, with this side's next `send`. Make the call's changes to the world first, so that they
    /// arrive first. If the caller's connection has ended meanwhile, the value goes nowhere.
    pub fn send(self, value: T) {
        match self.to.into_inner() {
            Some(ReplyTo::Here(promise)) => promise.keep(value),
            Some(ReplyTo::Peer(ticket)) => ticket.answer(Ok(flatten(&value, Mode::WIRE))),
            None => {}
        }
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Responder(..)")
    }
}
