//! The calls, inputs and writes that have been made, and what has to become of each.
//!
//! What is due on a connection comes in order with nothing left out, and all of it if the connection lasts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Call, Rejection, ReplyError};

use super::builds::{Build, Heard, Parcel, Pending};
use super::deeds::item;
use super::v3::{self, Input};

pub fn is_multicast(name: &str) -> bool {
    matches!(name, "sparkle" | "cheer" | "blink")
}

fn is_reliable(name: &str) -> bool {
    !matches!(name, "blink" | "poke")
}

/// The calls that are due on one connection, one way.
#[derive(Default)]
pub struct Due {
    reliable: VecDeque<Heard>,
    unreliable: Vec<Heard>,
}

impl Due {
    pub fn push(&mut self, heard: Heard) {
        if is_reliable(heard.name) {
            self.reliable.push_back(heard);
        } else {
            self.unreliable.push(heard);
        }
    }

    pub fn take(&mut self, heard: &Heard) {
        let due = if is_reliable(heard.name) {
            self.reliable.pop_front()
        } else {
            let position = self.unreliable.iter().position(|it| it.number == heard.number);
            position.map(|position| self.unreliable.swap_remove(position))
        };
        assert_eq!(Some(heard), due.as_ref(), "guarantee 3: not the call that is due");
    }
}

/// One connection.
#[derive(Default)]
pub struct Account {
    pub to_client: Due,
    pub to_server: Due,
    /// The calls that the server has lost since this release, and has yet to report.
    pub removed: VecDeque<&'static str>,
    /// Why a reply on it has failed. A connection that lasts has no such failure.
    failure: Option<ReplyError>,
}

struct Awaited {
    number: u32,
    reply: Pending,
    /// The connection that it is sure to have been made on.
    line: Option<usize>,
    /// `None` if the other side lacks the call.
    answer: Option<Parcel>,
}

/// One value of an input, which may be given for many steps.
struct Steering {
    expected: Input,
    given: u32,
    run: u32,
}

#[derive(Default)]
pub struct Ledger {
    /// By line.
    pub accounts: Vec<Account>,
    last_number: u32,
    /// The line of each call that a client has made.
    lines: BTreeMap<u32, usize>,
    awaited: Vec<Awaited>,
    /// The `Unsupported` events that the last tick has to raise, by client and call.
    reports: Vec<(usize, &'static str)>,
    /// The multicasts that have been reported in each client's session.
    reported: BTreeSet<(usize, &'static str)>,
    inputs: BTreeMap<u32, Steering>,
    /// The number of the last input that ran on each pawn.
    last_inputs: BTreeMap<AnyRef, u32>,
    /// The level of each write to a dial.
    pub writes: BTreeMap<u32, u16>,
}

/// The server's answer to a call.
pub fn answer(number: u32) -> v3::Item {
    item(&mut Rng::with_seed(number.into()))
}

impl Ledger {
    pub fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn wish(&mut self, actor: AnyRef, name: &'static str, rng: &mut Rng) -> Heard {
        let extra = matches!(name, "cheer" | "give").then(|| rng.u8(10..));
        Heard { actor, name, number: self.number(), item: item(rng).into(), extra }
    }

    pub fn await_reply(
        &mut self,
        number: u32,
        reply: Pending,
        line: Option<usize>,
        answer: Option<Parcel>,
    ) {
        self.awaited.push(Awaited { number, reply, line, answer });
    }

    pub fn note_server_call(&mut self, heard: Heard, line: usize) {
        self.lines.insert(heard.number, line);
        if Build::V3.has_call(heard.name) {
            self.accounts[line].to_server.push(heard);
        } else {
            self.accounts[line].removed.push_back(heard.name);
        }
    }

    pub fn serve(&mut self, call: Call) {
        let heard = v3::hear(call, |number, _| answer(number));
        self.accounts[self.lines[&heard.number]].to_server.take(&heard);
    }

    /// Notes that a connected client lacks a call of this tick.
    pub fn expect_report(&mut self, client: usize, name: &'static str) {
        if !is_multicast(name) || self.reported.insert((client, name)) {
            self.reports.push((client, name));
        }
    }

    pub fn begin_session(&mut self, client: usize) {
        self.reported.retain(|(it, _)| *it != client);
    }

    /// `lines` are those of its client that the server has welcomed, oldest first.
    pub fn take_rejection(&mut self, rejection: &Rejection, lines: &[usize]) {
        let client = rejection.client.unwrap().get() as usize;
        let name = rejection.call.rsplit("::").next().unwrap();
        match rejection.reason {
            RejectReason::Unsupported if !Build::V3.has_call(name) => {
                // The event does not say which of its connections the client made the call on.
                let is_next = |line: &&usize| self.accounts[**line].removed.front() == Some(&name);
                let line = lines.iter().rev().find(is_next);
                let line = line.unwrap_or_else(|| panic!("{rejection}, and was never made"));
                self.accounts[*line].removed.pop_front();
            }
            RejectReason::Unsupported => {
                let position = self.reports.iter().position(|it| *it == (client, name));
                self.reports
                    .remove(position.unwrap_or_else(|| panic!("{rejection} for no reason")));
            }
            // `Due` and `check_replies` find out if the client was there after all.
            RejectReason::Unreachable => {}
            _ => panic!("{rejection}"),
        }
    }

    /// Follows the server's events.
    pub fn check_reports(&self) {
        assert!(self.reports.is_empty(), "never reported as unsupported: {:?}", self.reports);
    }

    pub fn check_replies(&mut self) {
        self.awaited.retain_mut(|Awaited { number, reply, line, answer }| {
            let Some(outcome) = reply() else { return true };
            trace!("reply {number}: {outcome:?}");
            match outcome {
                Ok(value) => assert_eq!(Some(value), *answer, "guarantee 10: reply {number}"),
                Err(ReplyError::Rejected(RejectReason::Unsupported)) => assert_eq!(*answer, None),
                Err(ReplyError::Rejected(RejectReason::Unreachable)) => assert_eq!(*line, None),
                Err(
                    error @ (ReplyError::Rejected(_)
                    | ReplyError::Unsendable
                    | ReplyError::Unanswered),
                ) => {
                    panic!("reply {number}: {error}")
                }
                Err(error) => {
                    if let Some(line) = line {
                        self.accounts[*line].failure = Some(error);
                    }
                }
            }
            false
        });
    }

    pub fn note_input(&mut self, expected: Input) {
        let entry = self.inputs.entry(expected.number);
        entry.or_insert(Steering { expected, given: 0, run: 0 }).given += 1;
    }

    pub fn take_step(&mut self, pawn: AnyRef, input: &Input) {
        let steering = self.inputs.get_mut(&input.number).expect("an input that was never given");
        assert_eq!(*input, steering.expected, "guarantee 9: an input is converted wrongly");
        steering.run += 1;
        let last = self.last_inputs.insert(pawn, input.number).unwrap_or(0);
        assert!(steering.run <= steering.given && last <= input.number, "guarantee 9: {input:?}");
    }

    /// What has yet to happen on a connection that lasts, if anything. `inputs` are those of its session.
    pub fn lag(&self, line: usize, inputs: &[u32]) -> Option<String> {
        let Account { to_client, to_server, removed, failure } = &self.accounts[line];
        let call = to_client.reliable.front().or(to_server.reliable.front());
        let mut inputs = inputs.iter().filter_map(|number| self.inputs.get(number));
        let input = inputs.find(|it| it.run < it.given);
        call.map(|call| format!("guarantee 3: {call:?} never runs"))
            .or(removed.front().map(|name| format!("`{name}` is never reported")))
            .or(failure.as_ref().map(|error| format!("on a connection that lasts, {error}")))
            .or(input.map(|it| format!("guarantee 9: {:?} never runs", it.expected)))
            .or(self.awaited.first().map(|it| format!("reply {} never resolves", it.number)))
    }
}
