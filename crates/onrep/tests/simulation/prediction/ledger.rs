//! Every input and call that a client's game made, and what became of it.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::RejectReason;
use onrep::prelude::*;

use super::actors::{Input, Pawn};

/// The longest that an input waits for a call that was made before it.
const MAX_WAIT_FOR_CALL: Duration = Duration::from_millis(750);

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    /// With the heading that the client predicted for it.
    Input(Ref<Pawn>, Input, f32),
    Call,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub deed: Deed,
    /// Sessions and connections are each numbered across all clients.
    pub session: usize,
    pub line: usize,
    pub made_at: Duration,
    pub has_run: bool,
}

/// The inputs of one session for one actor.
#[derive(Debug, Default)]
struct Account {
    not_run: usize,
    reported_lost: usize,
    reported_unconfirmed: usize,
    last_run: Option<u32>,
}

#[derive(Default)]
pub struct Ledger {
    /// By serial number.
    entries: Vec<Entry>,
    /// By session and actor id.
    accounts: BTreeMap<(usize, u64), Account>,
    /// For each session, the last call that ran.
    last_call: BTreeMap<usize, u32>,
}

impl Ledger {
    pub fn next_serial(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn add(&mut self, entry: Entry) {
        trace!("{}: {entry:?}", self.next_serial());
        if let Deed::Input(pawn, ..) = entry.deed {
            self.accounts.entry((entry.session, pawn.id())).or_default().not_run += 1;
        }
        self.entries.push(entry);
    }

    /// Checks what the server has just run. `is_open` says whether a client still uses a connection.
    pub fn run(&mut self, serial: u32, now: Duration, is_open: impl Fn(usize) -> bool) -> Deed {
        trace!("{serial} runs");
        let entry = self.entries[serial as usize];
        assert!(!entry.has_run, "guarantee 9: {serial} runs twice");
        self.entries[serial as usize].has_run = true;
        let Deed::Input(pawn, ..) = entry.deed else {
            let earlier = self.last_call.insert(entry.session, serial);
            assert!(earlier < Some(serial), "guarantee 3: call {serial} runs after {earlier:?}");
            return entry.deed;
        };

        let account = self.accounts.get_mut(&(entry.session, pawn.id())).unwrap();
        let earlier = account.last_run.replace(serial);
        assert!(earlier < Some(serial), "guarantee 9: input {serial} runs after {earlier:?}");
        account.not_run -= 1;
        account.check();

        let call = self.last_call.get(&entry.session).copied();
        assert!(call < Some(serial), "guarantee 9: call {call:?} overtook input {serial}");
        if is_open(entry.line)
            && let Some(call) = self.calls_on_their_way(entry.line, serial).next()
        {
            let is_very_late = now >= call.made_at + MAX_WAIT_FOR_CALL;
            assert!(is_very_late, "guarantee 9: input {serial} overtook {call:?}");
        }
        entry.deed
    }

    /// Those made on a connection before a serial number, oldest first.
    fn calls_on_their_way(&self, line: usize, before: u32) -> impl Iterator<Item = &Entry> {
        let earlier = self.entries[..before as usize].iter();
        earlier.filter(move |it| it.line == line && !it.has_run && matches!(it.deed, Deed::Call))
    }

    /// Checks a loss that a client's game has heard of.
    pub fn report(&mut self, session: usize, actor: AnyRef, reason: &RejectReason) {
        let account = self.accounts.get_mut(&(session, actor.id())).expect("no input was given");
        match reason {
            RejectReason::Unconfirmed => account.reported_unconfirmed += 1,
            RejectReason::Gone | RejectReason::NotOwner | RejectReason::Unreachable => {
                account.reported_lost += 1;
            }
            other => panic!("an input is lost for the reason {other:?}"),
        }
        account.check();
    }

    /// What has neither run nor been reported, if anything.
    pub fn outstanding(&self, mut open_lines: impl Iterator<Item = usize>) -> Option<String> {
        for (key, account) in &self.accounts {
            if account.not_run > account.reported_lost + account.reported_unconfirmed {
                return Some(format!("guarantee 9: inputs of {key:?} vanish: {account:?}"));
            }
        }
        let call =
            open_lines.find_map(|line| self.calls_on_their_way(line, self.next_serial()).next());
        call.map(|call| format!("guarantee 3: {call:?} never runs"))
    }
}

impl Account {
    fn check(&self) {
        let is_true = self.reported_lost <= self.not_run;
        assert!(is_true, "guarantee 9: an input is reported lost, and runs: {self:?}");
    }
}
