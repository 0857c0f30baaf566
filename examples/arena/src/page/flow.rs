//! Which screen the page shows, and when it connects.
//!
//! Making a connection takes a request to the HTTP server, so the flow asks for one with an
//! [`Attempt`] and is answered later. An answer to any attempt but the latest is dropped.

use std::time::Duration;

use anyhow::Result;
use onrep::link::{Connection, Disconnect, DisconnectKind};
use onrep::prelude::*;

use crate::game::{Input, Player};
use crate::invitation::BUILD_COMMAND;
use crate::session::{Session, Status};

/// A screen with text holds what to tell the player.
#[derive(Clone, Debug, PartialEq)]
pub enum Screen {
    Welcome,
    Connecting,
    Playing,
    Resuming,
    /// The server turned the login away.
    Refused(String),
    /// The game was never reached.
    Unreachable(String),
    Disconnected(String),
    /// The page and the server are of different builds.
    Outdated(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt(u64);

pub struct Flow {
    protocol: Protocol,
    screen: Screen,
    name: String,
    session: Option<Session>,
    /// The player has asked to join, and no attempt has been made yet.
    is_joining: bool,
    attempts: u64,
    awaited: Option<Attempt>,
}

impl Flow {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            screen: Screen::Welcome,
            name: String::new(),
            session: None,
            is_joining: false,
            attempts: 0,
            awaited: None,
        }
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// The session, while there is a game to draw.
    pub fn game(&self) -> Option<&Session> {
        self.session.as_ref().filter(|_| self.screen != Screen::Connecting)
    }

    pub fn game_mut(&mut self) -> Option<&mut Session> {
        self.session.as_mut().filter(|_| self.screen != Screen::Connecting)
    }

    /// Starts afresh, from any screen.
    pub fn join(&mut self, name: &str) {
        self.leave();
        self.name = name.to_owned();
        self.is_joining = true;
        self.screen = Screen::Connecting;
    }

    /// Quits the game, or gives up connecting.
    pub fn leave(&mut self) {
        if let Some(session) = &mut self.session {
            session.pilot.client.disconnect("left the page");
        }
        self.end(Screen::Welcome);
    }

    fn end(&mut self, screen: Screen) {
        self.session = None;
        self.is_joining = false;
        self.awaited = None;
        self.screen = screen;
    }

    /// Asks for a connection, once for each that is needed. Answer with [`Self::finish_attempt`].
    pub fn take_attempt(&mut self, now: Duration) -> Option<Attempt> {
        let is_resuming = self.session.as_mut().is_some_and(|session| session.take_attempt(now));
        if !std::mem::take(&mut self.is_joining) && !is_resuming {
            return None;
        }
        self.attempts += 1;
        self.awaited = Some(Attempt(self.attempts));
        self.awaited
    }

    /// An error is in words for the player. False if the attempt is no longer wanted.
    pub fn finish_attempt(
        &mut self,
        attempt: Attempt,
        connection: Result<impl Connection, String>,
        now: Duration,
    ) -> bool {
        if self.awaited.take_if(|awaited| *awaited == attempt).is_none() {
            return false;
        }
        match (&mut self.session, connection) {
            (Some(session), connection) => session.resume_on(connection.ok(), now),
            (None, Ok(connection)) => {
                self.session = Some(Session::new(&self.protocol, connection, &self.name));
            }
            (None, Err(why)) => self.end(Screen::Unreachable(why)),
        }
        true
    }

    pub fn frame(&mut self, now: Duration, decide: impl FnMut(&World, &Player) -> Input) {
        let Some(session) = &mut self.session else { return };
        if let Err(error) = session.frame(now, decide) {
            return self.end(Screen::Disconnected(format!("The game failed: {error}.")));
        }
        match session.status() {
            Status::Connecting => {}
            Status::Playing => self.screen = Screen::Playing,
            Status::Resuming => self.screen = Screen::Resuming,
            Status::Ended(reason) => {
                let screen = screen_after(reason, self.screen != Screen::Connecting);
                self.end(screen);
            }
        }
    }
}

fn screen_after(reason: &Disconnect, has_played: bool) -> Screen {
    match reason.kind() {
        DisconnectKind::Mismatch => Screen::Outdated(format!(
            "This page and the server are different builds of the game. Build the page again with \
             `{BUILD_COMMAND}`, then reload it.\n\n{}",
            sentence(reason.text())
        )),
        DisconnectKind::Refused => Screen::Refused(sentence(reason.text())),
        // The server is full, or busy.
        DisconnectKind::LimitExceeded if !has_played => Screen::Refused(sentence(reason.text())),
        _ if has_played => Screen::Disconnected(sentence(&reason.to_string())),
        _ => Screen::Unreachable(sentence(&reason.to_string())),
    }
}

/// onrep's reasons are written to follow a colon.
fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    let capital = letters.next().into_iter().flat_map(char::to_uppercase);
    capital.chain(letters).chain(['.']).collect()
}
