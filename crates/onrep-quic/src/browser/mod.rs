//! Connections in a browser, where its events take the place of the network thread.
//!
//! Events keep coming while a tab is hidden and the game loop is stopped, so a connection lives on.
//! The browser's objects cannot leave their thread. They are kept here, and a holder has only an id.

mod absent;
mod bindings;
mod session;
mod socket;
mod target;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use wasm_bindgen::prelude::*;
use web_time::Instant;

pub use self::absent::{Identity, IdentityHandle, Listener};
use self::session::Session;
use self::socket::Socket;
pub use self::target::Trust;
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::{Driver, Mailbox, SessionId};
use crate::web::{Action, Event, Page, SESSION_PATH};

thread_local! {
    static LINKS: RefCell<BTreeMap<SessionId, Link>> = RefCell::default();
    static LAST_ID: Cell<usize> = const { Cell::new(0) };
    /// One function for all timers, so that none is freed while it runs.
    static ON_TICK: Closure<dyn Fn(usize)> = Closure::new(|id| dispatch(SessionId(id), Event::Tick));
    static ON_PAGE_HIDE: Closure<dyn Fn()> = Closure::new(end_sessions);
}

/// Starts a client's connection.
pub fn dial(addr: &str, trust: Trust, config: Config) -> Result<(Mailbox, Arc<dyn Driver>), Error> {
    let (target, socket_url) = target::resolve(addr, trust, &config)?;
    let id = SessionId(LAST_ID.get() + 1);
    LAST_ID.set(id.0);
    let page = Page::new(id, target, config, Instant::now());
    let mailbox = page.mailbox();
    let period = Page::TICK.as_millis() as u32;
    let link = Link {
        id,
        page,
        session_url: format!("https://{addr}{SESSION_PATH}"),
        session: None,
        socket_url,
        socket: None,
        timer: ON_TICK.with(|on_tick| bindings::set_interval(on_tick, period, id.0)),
    };
    LINKS.with_borrow_mut(|links| links.insert(id, link));
    ON_PAGE_HIDE.with(|listener| bindings::add_event_listener("pagehide", listener));
    dispatch(id, Event::Holder);
    Ok((mailbox, Arc::new(Events(id))))
}

/// Gives an event to a connection, unless that is over. A browser runs no callback inside a call
/// to it, so this is never entered twice.
fn dispatch(id: SessionId, event: Event<'_>) {
    LINKS.with_borrow_mut(|links| {
        let Some(link) = links.get_mut(&id) else { return };
        link.handle(event);
        if link.page.is_over() {
            links.remove(&id);
        }
    });
}

/// Firefox keeps a WebTransport session open after its tab has closed, and goes on answering the
/// server. That looks like a frozen page, so its player would stay in the game.
fn end_sessions() {
    let ids: Vec<SessionId> = LINKS.with_borrow(|links| {
        links.values().filter(|it| !it.page.is_closing()).map(|it| it.id).collect()
    });
    for id in ids {
        dispatch(id, Event::SessionFailed("the player left the page".into()));
    }
}

/// A page's connection, and the browser's objects that carry it.
struct Link {
    id: SessionId,
    page: Page,
    session_url: String,
    session: Option<Session>,
    socket_url: String,
    socket: Option<Socket>,
    timer: JsValue,
}

impl Link {
    fn handle(&mut self, event: Event<'_>) {
        let mut actions = Vec::new();
        self.page.handle(event, Instant::now(), &mut actions);
        for action in actions {
            if let Err(event) = self.perform(action) {
                self.handle(event);
            }
        }
    }

    /// Stops with an event for the page, if one follows at once.
    fn perform(&mut self, action: Action) -> Result<(), Event<'static>> {
        match (action, &self.session, &self.socket) {
            (Action::OpenSession(pins), ..) => {
                let session = Session::open(self.id, &self.session_url, pins);
                if self.session.insert(session.map_err(Event::SessionFailed)?).is_ready() {
                    return Err(Event::SessionReady);
                }
            }
            (Action::OpenSocket, ..) => {
                let socket = Socket::open(self.id, &self.socket_url);
                self.socket = Some(socket.map_err(Event::SocketClosed)?);
            }
            (Action::CloseSession, ..) => self.session = None,
            (Action::SetSessionAside, ..) => {
                if let Some(session) = self.session.take() {
                    session.set_aside();
                }
            }
            (Action::CloseSocket, ..) => self.socket = None,
            (Action::WriteControl(bytes), Some(session), _) => session.write(None, &bytes),
            (Action::WriteLane(lane, bytes), Some(session), _) => session.write(Some(lane), &bytes),
            (Action::SendDatagram(bytes), Some(session), _) => session.send_datagram(&bytes),
            (Action::SendSocket(bytes), _, Some(socket)) => socket.send(&bytes),
            _ => {}
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        bindings::clear_interval(&self.timer);
    }
}

/// The driver of one connection.
struct Events(SessionId);

impl Driver for Events {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wake(&self, session: SessionId) {
        dispatch(session, Event::Holder);
    }

    fn check_dials(&self) {
        dispatch(self.0, Event::Holder);
    }

    /// A closing connection goes on for as long as the page does.
    fn linger(&self, _: Duration) {}
}
