//! Lets each half of a scenario be written as a script, while its game loop keeps running.
//!
//! A half is a future that is polled once a frame. The halves agree on when to go on by *notes*,
//! which travel over HTTP, so that they do not depend on the connection under test.

use std::fmt::{Debug, Display};
use std::future::poll_fn;
use std::pin::Pin;
use std::str::FromStr;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use onrep::Clock;

/// The longest wait for any one thing. It is far above what a busy machine needs.
const PATIENCE: Duration = Duration::from_secs(45);

/// One half of a scenario. It fails by panicking, and gives what it measured.
pub type Script<'a> = Pin<Box<dyn Future<Output = String> + 'a>>;

/// Runs a script for one frame. Gives its result if it has ended.
pub fn run_frame(script: &mut Script<'_>) -> Option<String> {
    match script.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(measured) => Some(measured),
        Poll::Pending => None,
    }
}

/// The way to the other half.
pub trait Notes {
    /// Leaves a note for the other half. A half uses each label once.
    fn post(&self, label: &str, text: &str);
    /// The other half's note with this label, if it has come.
    fn get(&self, label: &str) -> Option<String>;
}

/// What runs in each frame while a script waits.
pub trait Game {
    /// Receives, handles what came, and sends.
    fn frame(&mut self, now: Duration);
}

/// A game loop that is stopped.
impl Game for () {
    fn frame(&mut self, _: Duration) {}
}

/// The page or the server, as a script sees it.
pub struct Side {
    clock: Clock,
    notes: Box<dyn Notes>,
}

impl Side {
    /// Starts this side's clock.
    pub fn new(notes: impl Notes + 'static) -> Self {
        Self { clock: Clock::start(), notes: Box::new(notes) }
    }

    /// The time for the game loop.
    pub fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Leaves a note for the other half.
    pub fn post(&self, label: &str, value: impl Display) {
        self.notes.post(label, &value.to_string());
    }

    /// Whether the other half has left this note.
    pub fn has_note(&self, label: &str) -> bool {
        self.notes.get(label).is_some()
    }

    /// Runs one frame of the game, and waits for the next.
    pub async fn frame(&self, game: &mut impl Game) {
        game.frame(self.now());
        let mut has_waited = false;
        poll_fn(|_| match std::mem::replace(&mut has_waited, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }

    /// Runs the game until `find` gives a value. `what` names it in the failure if it never does.
    pub async fn wait_for<G: Game, T>(
        &self,
        game: &mut G,
        what: &str,
        mut find: impl FnMut(&mut G) -> Option<T>,
    ) -> T {
        let deadline = self.now() + PATIENCE;
        loop {
            self.frame(game).await;
            if let Some(found) = find(game) {
                return found;
            }
            assert!(self.now() < deadline, "waited {PATIENCE:?} for {what}");
        }
    }

    /// Runs the game until `is_done`.
    pub async fn until<G: Game>(
        &self,
        game: &mut G,
        what: &str,
        mut is_done: impl FnMut(&mut G) -> bool,
    ) {
        self.wait_for(game, what, |game| is_done(game).then_some(())).await;
    }

    /// Runs the game for a time.
    pub async fn run_for(&self, game: &mut impl Game, time: Duration) {
        let end = self.now() + time;
        while self.now() < end {
            self.frame(game).await;
        }
    }

    /// Runs the game until the other half leaves this note, and gives its value.
    ///
    /// It has no time limit of its own. The half that is stuck reports what it is waiting for.
    pub async fn note<T: FromStr<Err: Debug>>(&self, game: &mut impl Game, label: &str) -> T {
        loop {
            if let Some(text) = self.notes.get(label) {
                return text.parse().expect(label);
            }
            self.frame(game).await;
        }
    }

    /// Runs the game until the other half leaves this note.
    pub async fn hear(&self, game: &mut impl Game, label: &str) {
        self.note::<String>(game, label).await;
    }

    /// Runs the game until both halves have come to this point.
    pub async fn meet(&self, game: &mut impl Game, label: &str) {
        self.post(label, "");
        self.hear(game, label).await;
    }
}
