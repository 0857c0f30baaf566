//! One scenario, in one browser, by one transport. It has its own window, site and ports.

use std::cell::RefCell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use browser_tests::side::{self, Notes, Side};
use onrep::quic::{Browsers, Config, Identity, Listener};
use parking_lot::Mutex;

use crate::authority::Authority;
use crate::browser::{Browser, Tab};
use crate::launch::LAN_HOST;
use crate::relay::Relay;
use crate::scenarios::{Needs, Scenario};
use crate::site::Site;

const FRAME: Duration = Duration::from_millis(16);
/// For a page to load, in a browser that may just have started.
const LOAD_TIME: Duration = Duration::from_secs(60);
/// For a whole scenario, besides its absence. A wait that is stuck fails sooner, and says what for.
const RUN_TIME: Duration = Duration::from_secs(150);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Where and why the server's half panicked. `None` while none is running on this thread.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Makes every case fail at its next frame, so that the browser is closed on the way out.
pub fn interrupt_all() {
    INTERRUPTED.store(true, Relaxed);
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// Keeps a scenario's panic for its line of the report. Other panics are printed as usual.
pub fn capture_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        PANIC.with_borrow_mut(|captured| match captured {
            Some(text) => *text = panic.to_string(),
            None => print(panic),
        });
    }));
}

/// The transport that the network leaves the page.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Route {
    WebTransport,
    WebSocket,
}

/// What all cases share.
pub struct Suite {
    /// The folder of the built page.
    pub page: PathBuf,
    /// How long a page stays hidden.
    pub absence: Duration,
    pub authority: Authority,
}

/// A case that is yet to run.
pub struct Plan {
    pub scenario: &'static Scenario,
    /// `None` if the scenario has no server.
    pub route: Option<Route>,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let route = self.route.map_or("-".into(), |route| format!("{route:?}"));
        write!(f, "{:18} {route:12}", self.scenario.name)
    }
}

/// What the server's half of a scenario works with.
pub struct Case<'a> {
    pub side: Side,
    pub suite: &'a Suite,
    pub route: Option<Route>,
    /// The page dials this. It passes only the case's transport, unless a scenario says otherwise.
    pub relay: Relay,
    pub site: &'a Site,
    pub tab: &'a Tab<'a>,
}

impl Case<'_> {
    /// Opens a listener on loopback, and points the relay at it.
    pub fn bind(&self, identity: Identity, browsers: Browsers) -> Listener {
        Self::bind_behind(&self.relay, identity, browsers)
    }

    /// [`bind`](Self::bind), for a second server, which has a relay of its own.
    pub fn bind_behind(relay: &Relay, identity: Identity, browsers: Browsers) -> Listener {
        let browsers = browsers.websocket_on(([127, 0, 0, 1], 0).into());
        let config = Config::default().browsers(browsers).linger(Duration::from_secs(20));
        let listener = Listener::bind_with("127.0.0.1:0", identity, config).unwrap();
        relay.point_at(&listener);
        listener
    }

    /// Opens a listener as a game does by default: self-signed, with one port number for both transports.
    pub fn bind_directly(&self) -> Listener {
        let config = Config::default().browsers(Browsers::pinned());
        let identity = Identity::self_signed().unwrap();
        let listener = Listener::bind_with("127.0.0.1:0", identity, config).unwrap();
        assert_eq!(listener.websocket_addr(), Some(listener.local_addr()));
        listener
    }

    /// Tells the page where to connect, and what to pin.
    pub fn invite(&self, listener: &Listener) {
        self.side.post("fingerprints", listener.identity_handle().fingerprints());
        self.side.post("address", self.relay.addr());
    }

    /// A self-signed listener that the page has been told of.
    pub fn listen(&self) -> Listener {
        let listener = self.bind(Identity::self_signed().unwrap(), Browsers::pinned());
        self.invite(&listener);
        listener
    }
}

/// Runs both halves to their end, and gives what they measured.
pub fn run(plan: &Plan, suite: &Suite, browser: &Browser) -> Result<String> {
    let site = Site::serve(&suite.page)?;
    let tab = load(plan.scenario, &site, browser)?;
    let case = Case {
        side: Side::new(site.notes()),
        suite,
        route: plan.route,
        relay: Relay::open(plan.route)?,
        site: &site,
        tab: &tab,
    };
    if let Some(route) = plan.route {
        case.side.post("transport", format_args!("{route:?}"));
    }

    let notes = site.notes();
    let deadline = Instant::now() + suite.absence + RUN_TIME;
    let mut script = (plan.scenario.server)(&case);
    let mut of_server = None;
    loop {
        if of_server.is_none() {
            of_server = catch(|| side::run_frame(&mut script))?;
        }
        check_page(&notes)?;
        if let (Some(server), Some(page)) = (&of_server, notes.get("passed")) {
            let measured = [("page", &page), ("server", server)].into_iter();
            let measured = measured.filter(|(_, text)| !text.is_empty());
            let parts: Vec<_> = measured.map(|(half, text)| format!("{half}: {text}")).collect();
            return Ok(parts.join("; "));
        }
        ensure!(Instant::now() < deadline, "it did not end. {}", site.describe_notes());
        thread::sleep(FRAME);
    }
}

fn load<'a>(scenario: &Scenario, site: &Site, browser: &'a Browser) -> Result<Tab<'a>> {
    // Pages load in turn, since a dozen at once would starve the scenarios that are running.
    static LOADING: Mutex<()> = Mutex::new(());
    let _turn = LOADING.lock();
    let notes = site.notes();
    check_page(&notes)?;
    let worker = if scenario.needs == Needs::Worker { "&worker" } else { "" };
    let origin = match scenario.needs {
        Needs::InsecurePage => site.origin().replace("127.0.0.1", LAN_HOST),
        _ => site.origin().to_owned(),
    };
    let tab = browser.open(&format!("{origin}/?scenario={}{worker}", scenario.name))?;
    let deadline = Instant::now() + LOAD_TIME;
    while notes.get("loaded").is_none() {
        check_page(&notes)?;
        ensure!(Instant::now() < deadline, "the page did not load in {LOAD_TIME:?}");
        thread::sleep(FRAME);
    }
    Ok(tab)
}

fn check_page(notes: &impl Notes) -> Result<()> {
    ensure!(!is_interrupted(), "interrupted");
    if let Some(failure) = notes.get("failed") {
        bail!("the page {failure}");
    }
    Ok(())
}

fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    PANIC.set(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let text = PANIC.take().unwrap_or_default();
    result.map_err(|_| anyhow!("the server {text}"))
}
