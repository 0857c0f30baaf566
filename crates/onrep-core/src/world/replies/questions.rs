//! The answers that one side owes its peer. A *question* is a call with a reply that has arrived.
//!
//! Each session has a mailbox of its own, so an answer that outlives one cannot reach the next.

use std::sync::Arc;

use parking_lot::Mutex;

use super::ReplyTo;
use crate::collections::Map;
use crate::error::ReplyError;
use crate::row::Rows;
use crate::wire::messages::ReplyHeader;
use crate::world::Cause;

type Mailbox = Arc<Mutex<Vec<(Question, Result<Rows, ReplyError>)>>>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Question {
    pub(crate) header: ReplyHeader,
    /// Its place among this side's questions. The number in the header is the peer's, and may repeat.
    serial: u64,
}

/// The duty to answer a question. If it is dropped first, the answer is that there is none.
pub(crate) struct Ticket {
    mailbox: Mailbox,
    unanswered: Option<Question>,
}

impl Ticket {
    pub(super) fn answer(mut self, outcome: Result<Rows, ReplyError>) {
        self.post(outcome);
    }

    fn post(&mut self, outcome: Result<Rows, ReplyError>) {
        if let Some(question) = self.unanswered.take() {
            self.mailbox.lock().push((question, outcome));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.post(Err(ReplyError::Unanswered));
    }
}

/// An answer that is ready to be sent.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) header: ReplyHeader,
    pub(crate) outcome: Result<Rows, ReplyError>,
    /// On the server, what the call did, if it ran.
    pub(crate) cause: Option<Cause>,
}

#[derive(Default)]
pub(crate) struct Questions {
    /// Made for the first question.
    mailbox: Option<Mailbox>,
    /// How many have been asked, and how many of their answers sent.
    asked: u64,
    answered: u64,
    causes: Map<u64, Cause>,
}

impl Questions {
    /// How many answers are yet to be sent.
    #[inline]
    pub(crate) fn owed(&self) -> usize {
        (self.asked - self.answered) as usize
    }

    pub(crate) fn ask(&mut self, header: ReplyHeader) -> (Question, ReplyTo) {
        let question = Question { header, serial: self.asked };
        self.asked += 1;
        let mailbox = self.mailbox.get_or_insert_default().clone();
        (question, ReplyTo::Peer(Ticket { mailbox, unanswered: Some(question) }))
    }

    pub(crate) fn note_cause(&mut self, question: Question, cause: Cause) {
        self.causes.insert(question.serial, cause);
    }

    /// Whether the game has given an answer that is not yet taken.
    pub(crate) fn has_answers(&self) -> bool {
        self.mailbox.as_ref().is_some_and(|mailbox| !mailbox.lock().is_empty())
    }

    /// The answers that the game has given. Each is owed until it is [noted](Self::note_sent) as sent.
    pub(crate) fn take_answers(&mut self) -> Vec<Answer> {
        let posted = self.mailbox.as_ref().map(|mailbox| std::mem::take(&mut *mailbox.lock()));
        let answer = |(Question { header, serial }, outcome)| Answer {
            header,
            outcome,
            cause: self.causes.remove(&serial),
        };
        posted.into_iter().flatten().map(answer).collect()
    }

    pub(crate) fn note_sent(&mut self) {
        self.answered += 1;
    }
}
