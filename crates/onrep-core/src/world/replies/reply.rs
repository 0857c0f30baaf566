//! The caller's end of a call with a reply.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;

use super::timeouts::Timeouts;
use crate::error::ReplyError;
use crate::row::{Mode, Row};
use crate::value::replicate::Replicate;

enum State<T> {
    Waiting(Option<Waker>),
    Resolved(Result<T, ReplyError>),
    Taken,
}

/// What a reply shares with whatever resolves it.
struct Shared<T>(Mutex<State<T>>);

impl<T> Shared<T> {
    /// The first outcome stands.
    fn resolve(&self, outcome: Result<T, ReplyError>) {
        let mut state = self.0.lock();
        let State::Waiting(waker) = &mut *state else { return };
        let waker = waker.take();
        *state = State::Resolved(outcome);
        // A waker may poll at once.
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

/// A [`Shared`] with its type erased.
pub(super) trait Resolve: Any + Send + Sync {
    fn is_resolved(&self) -> bool;
    fn fail(&self, error: ReplyError);
    /// `None` if the row holds no valid value.
    fn receive(&self, value: Row<'_>) -> Option<()>;
}

impl<T: Replicate> Resolve for Shared<T> {
    fn is_resolved(&self) -> bool {
        !matches!(*self.0.lock(), State::Waiting(_))
    }

    fn fail(&self, error: ReplyError) {
        self.resolve(Err(error));
    }

    fn receive(&self, value: Row<'_>) -> Option<()> {
        self.resolve(Ok(T::load(value, Mode::WIRE)?));
        Some(())
    }
}

/// The duty to resolve a reply. If it is dropped first, the reply fails.
pub(crate) struct Promise {
    pub(super) reply: Arc<dyn Resolve>,
    /// What the reply fails with then.
    pub(super) if_broken: ReplyError,
}

impl Promise {
    /// Resolves it with a value that is never encoded.
    pub(super) fn keep<T: Replicate>(self, value: T) {
        if let Some(shared) = (&*self.reply as &dyn Any).downcast_ref::<Shared<T>>() {
            shared.resolve(Ok(value));
        }
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.reply.fail(self.if_broken.clone());
    }
}

/// What a call with a return type gives its caller. It resolves exactly once: with the value, or with
/// why there is none.
///
/// Poll it with [`try_take`](Self::try_take), or await it on any executor and any thread. It resolves
/// inside the calling side's `next_event`, so a thread that blocks on it must not be the one that runs
/// the loop. Dropping it does not cancel the call.
pub struct Reply<T> {
    shared: Arc<Shared<T>>,
    timeouts: Timeouts,
}

impl<T: Replicate> Reply<T> {
    pub(super) fn new(timeouts: Timeouts, if_broken: ReplyError) -> (Self, Promise) {
        let shared = Arc::new(Shared(Mutex::new(State::Waiting(None))));
        let promise = Promise { reply: shared.clone(), if_broken };
        (Self { shared, timeouts }, promise)
    }

    /// Gives up with [`ReplyError::TimedOut`] after this long, by the time that the game gives to
    /// `receive`. Without it, a reply waits for as long as its connection lasts.
    pub fn timeout(self, after: Duration) -> Self {
        self.timeouts.add(self.shared.clone(), after);
        self
    }

    /// The outcome, the first time that this is asked after it is known. It never blocks.
    pub fn try_take(&mut self) -> Option<Result<T, ReplyError>> {
        self.take_or(|_| {})
    }

    /// Takes the outcome, or else lets `wait` set who is woken by it.
    fn take_or(&self, wait: impl FnOnce(&mut Option<Waker>)) -> Option<Result<T, ReplyError>> {
        let mut state = self.shared.0.lock();
        if let State::Waiting(waker) = &mut *state {
            wait(waker);
            return None;
        }
        match std::mem::replace(&mut *state, State::Taken) {
            State::Resolved(outcome) => Some(outcome),
            State::Waiting(_) | State::Taken => None,
        }
    }
}

/// Once the outcome has been taken, either way, it is never ready again.
impl<T: Replicate> Future for Reply<T> {
    type Output = Result<T, ReplyError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.take_or(|waker| *waker = Some(cx.waker().clone())).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self.shared.0.lock() {
            State::Waiting(_) => "Reply(waiting)",
            State::Resolved(_) => "Reply(resolved)",
            State::Taken => "Reply(taken)",
        })
    }
}
