//! Playing a game's apps against each other with no window, socket or waiting.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bevy_app::App;
use bevy_time::TimeUpdateStrategy;
use onrep::ClientConfig;
use onrep::link::{self, Conditions, Connection, LinkControl, Listener};

use crate::session::Session;

/// How much simulated time [`Apps::run_until`] waits.
const PATIENCE: Duration = Duration::from_secs(120);

/// The connections that the server has yet to take.
#[derive(Clone, Default)]
struct Lobby(Arc<Mutex<VecDeque<Box<dyn Connection>>>>);

impl Listener for Lobby {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front()
    }
}

/// A server's app and its clients' apps, on seeded links and in simulated time.
///
/// `game` sets up each app alike. It adds [`OnrepPlugin`](crate::OnrepPlugin), the actors and an observer of
/// logins, and starts no session. The [crate's example](crate) uses this.
pub struct Apps {
    /// The server's app, which is the host's too.
    pub server: App,
    /// The remote players' apps.
    pub clients: Vec<App>,
    /// The time that each update stands for. It is a sixtieth of a second at first.
    pub frame: Duration,
    links: Vec<LinkControl>,
    game: Box<dyn Fn(&mut App)>,
    set_up: Box<dyn Fn(Session) -> Session>,
    lobby: Lobby,
    now: Duration,
}

impl Apps {
    /// A dedicated server.
    pub fn dedicated(game: impl Fn(&mut App) + 'static) -> Self {
        Self::new(false, game, |session| session)
    }

    /// A listen server, whose host has the id 0.
    pub fn listen(game: impl Fn(&mut App) + 'static) -> Self {
        Self::new(true, game, |session| session)
    }

    /// Either, where `set_up` gives every app's session its configuration and resources.
    pub fn new(
        has_host: bool,
        game: impl Fn(&mut App) + 'static,
        set_up: impl Fn(Session) -> Session + 'static,
    ) -> Self {
        let lobby = Lobby::default();
        let session = if has_host { Session::listen } else { Session::dedicated }(lobby.clone());
        Self {
            server: start(&game, set_up(session), Duration::ZERO),
            clients: Vec::new(),
            frame: Duration::from_secs(1) / 60,
            links: Vec::new(),
            game: Box::new(game),
            set_up: Box::new(set_up),
            lobby,
            now: Duration::ZERO,
        }
    }

    /// Adds a client's app, and gives its place in [`clients`](Self::clients).
    pub fn add_client(&mut self, conditions: Conditions) -> usize {
        self.add(conditions, None)
    }

    /// The same with a configuration of its own, such as a token.
    pub fn add_client_with(&mut self, conditions: Conditions, config: ClientConfig) -> usize {
        self.add(conditions, Some(config))
    }

    fn add(&mut self, conditions: Conditions, config: Option<ClientConfig>) -> usize {
        let (connection, control) = self.connect(conditions);
        let mut session = (self.set_up)(Session::client(connection));
        if let Some(config) = config {
            session = session.client_config(config);
        }
        self.clients.push(start(&self.game, session, self.now));
        self.links.push(control);
        self.clients.len() - 1
    }

    /// Makes a new link to the server, for a client to reconnect over or for a bot with no app.
    pub fn connect(&mut self, conditions: Conditions) -> (Box<dyn Connection>, LinkControl) {
        let (server_end, client_end, control) = link::simulated(conditions);
        self.lobby.0.lock().unwrap_or_else(PoisonError::into_inner).push_back(Box::new(server_end));
        (Box::new(client_end), control)
    }

    /// The link that a client was added with, to change or to cut.
    pub fn link(&self, client: usize) -> &LinkControl {
        &self.links[client]
    }

    /// Runs one frame of the server, and then of each client.
    pub fn update(&mut self) {
        self.now += self.frame;
        for app in std::iter::once(&mut self.server).chain(&mut self.clients) {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(self.frame));
            app.update();
        }
    }

    /// Runs frames for this long.
    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.update();
        }
    }

    /// Runs frames until `done`.
    ///
    /// # Panics
    ///
    /// After two simulated minutes.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let end = self.now + PATIENCE;
        while !done(self) {
            assert!(self.now < end, "the condition was not met in two simulated minutes");
            self.update();
        }
    }
}

/// Runs an app's `Startup`, in its session.
fn start(game: &dyn Fn(&mut App), session: Session, now: Duration) -> App {
    let mut app = App::new();
    game(&mut app);
    app.finish();
    app.cleanup();
    // Both ends of a simulated link have to be on one clock. The first update only starts it.
    if let Some(mut time) = app.world_mut().get_resource_mut::<bevy_time::Time<bevy_time::Real>>() {
        time.update_with_duration(Duration::ZERO);
        time.update_with_duration(now);
    }
    session.start(app.world_mut());
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    app.update();
    app
}

impl fmt::Debug for Apps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Apps").field("clients", &self.clients.len()).finish_non_exhaustive()
    }
}
