//! The page's screens, against the real server over simulated links.

use onrep::link::{self, LinkControl, SimulatedConnection};

use super::*;
use crate::invitation::BUILD_COMMAND;
use crate::native::server::{Arena, GRACE};
use crate::page::flow::{Flow, Screen};
use crate::session::RETRY;
use crate::switches::Switch;

const LINK_TIMEOUT: Duration = Duration::from_secs(3);

/// A server, and pages that can reach it.
pub struct Site {
    pub arena: Arena,
    pub pages: Vec<Flow>,
    now: Duration,
    /// Whether an attempt gets a connection.
    is_up: bool,
    attempts: u32,
    last_link: Option<LinkControl>,
}

impl Site {
    pub fn new() -> Self {
        Self {
            arena: Arena::new(&protocol().unwrap(), 1).unwrap(),
            pages: Vec::new(),
            now: Duration::ZERO,
            is_up: true,
            attempts: 0,
            last_link: None,
        }
    }

    /// Opens a page, and presses its button.
    pub fn open(&mut self, name: &str) {
        let mut page = Flow::new(protocol().unwrap());
        page.join(name);
        self.pages.push(page);
    }

    fn playing() -> Self {
        let mut site = Self::new();
        site.open("Ada");
        site.run(1.0);
        assert_eq!(site.screen(), Screen::Playing);
        site
    }

    fn connect(&mut self) -> Result<SimulatedConnection, String> {
        self.attempts += 1;
        if !self.is_up {
            return Err("No answer.".into());
        }
        let conditions = Conditions::default().delay(TICK).timeout(LINK_TIMEOUT);
        let (ours, theirs, control) = link::simulated(conditions);
        self.arena.server.add_connection(theirs);
        self.last_link = Some(control);
        Ok(ours)
    }

    fn tick_server(&mut self) {
        self.now += TICK;
        self.arena.tick(self.now).unwrap();
    }

    pub fn run(&mut self, seconds: f32) {
        for _ in 0..(seconds / TICK.as_secs_f32()) as u32 {
            self.tick_server();
            for page in 0..self.pages.len() {
                self.pages[page].frame(self.now, |_, _| Input::default());
                if let Some(attempt) = self.pages[page].take_attempt(self.now) {
                    let connection = self.connect();
                    assert!(self.pages[page].finish_attempt(attempt, connection, self.now));
                }
            }
        }
    }

    /// Cuts the link, and waits until the page knows.
    fn go_down(&mut self) {
        self.is_up = false;
        self.last_link.as_ref().unwrap().cut();
        self.run(LINK_TIMEOUT.as_secs_f32() + 0.5);
        assert_eq!(self.screen(), Screen::Resuming);
    }

    /// Of the page that was opened last.
    pub fn screen(&self) -> Screen {
        self.pages.last().unwrap().screen().clone()
    }

    pub fn names(&self) -> Vec<String> {
        leaders(self.arena.server.world()).iter().map(|(_, player)| player.name()).collect()
    }

    fn own_player(&self) -> &Player {
        own_player(self.pages[0].game().unwrap().world()).unwrap()
    }
}

#[test]
fn it_connects_only_when_asked_and_then_plays() {
    let mut site = Site::new();
    site.pages.push(Flow::new(protocol().unwrap()));
    site.run(1.0);
    assert_eq!((site.screen(), site.attempts), (Screen::Welcome, 0));
    site.pages[0].join("Ada");
    site.run(0.05);
    assert_eq!(site.screen(), Screen::Connecting);
    assert!(site.pages[0].game().is_none());
    site.run(1.0);
    assert_eq!((site.screen(), site.attempts), (Screen::Playing, 1));
    assert_eq!(site.own_player().name(), "Ada");
}

#[test]
fn a_server_that_is_down_can_be_tried_again() {
    let mut site = Site::new();
    site.is_up = false;
    site.open("Ada");
    site.run(5.0);
    assert_eq!((site.screen(), site.attempts), (Screen::Unreachable("No answer.".into()), 1));
    site.is_up = true;
    site.pages[0].join("Ada");
    site.run(1.0);
    assert_eq!(site.screen(), Screen::Playing);
}

#[test]
fn the_answer_to_a_cancelled_attempt_is_dropped() {
    let mut site = Site::new();
    site.open("Ada");
    let cancelled = site.pages[0].take_attempt(site.now).unwrap();
    site.pages[0].leave();
    site.pages[0].join("Bob");
    let wanted = site.pages[0].take_attempt(site.now).unwrap();
    for (attempt, is_wanted) in [(cancelled, false), (wanted, true)] {
        let connection = site.connect();
        assert_eq!(site.pages[0].finish_attempt(attempt, connection, site.now), is_wanted);
    }
    site.run(1.0);
    assert_eq!(site.names(), ["Bob"]);
}

#[test]
fn leaving_frees_the_name_with_no_grace_period() {
    let mut site = Site::playing();
    site.pages[0].leave();
    site.run(0.5);
    assert_eq!(site.screen(), Screen::Welcome);
    assert!(site.names().is_empty());
}

#[test]
fn it_resumes_by_itself_with_its_score_and_switches() {
    let mut site = Site::playing();
    site.arena.server.world_mut().each::<Player>(|_, player| player.score = 7);
    for _ in 0..3 {
        site.pages[0].game_mut().unwrap().flip(Switch::Lag);
    }
    site.go_down();
    assert_eq!(site.pages[0].game().unwrap().banner().unwrap().title, "Connection lost");
    let before = site.attempts;
    site.run(5.0 * RETRY.as_secs_f32());
    assert!((4..=5).contains(&(site.attempts - before)), "{} attempts", site.attempts - before);

    site.is_up = true;
    site.run(4.0);
    assert_eq!(site.screen(), Screen::Playing);
    assert_eq!(site.own_player().score, 7);
    let session = site.pages[0].game().unwrap();
    assert!(session.banner().is_none());
    assert!(session.pilot.client.stats().round_trip.unwrap() > Duration::from_millis(300));
}

#[test]
fn after_the_grace_period_it_gives_the_reason_and_can_join_again() {
    let mut site = Site::playing();
    site.go_down();
    site.run(GRACE.as_secs_f32());
    let Screen::Disconnected(why) = site.screen() else { panic!("{:?}", site.screen()) };
    assert!(why.starts_with("Timed out"), "{why}");
    let attempts = site.attempts;
    site.is_up = true;
    site.run(3.0);
    assert_eq!(site.attempts, attempts);
    site.pages[0].join("Ada");
    site.run(1.0);
    assert_eq!(site.screen(), Screen::Playing);
}

#[test]
fn it_logs_in_afresh_to_a_server_that_has_restarted() {
    let mut site = Site::playing();
    site.go_down();
    site.arena = Arena::new(&protocol().unwrap(), 2).unwrap();
    // It takes the reference that the page's player had.
    let _bot = site.arena.connect_local().unwrap();
    site.is_up = true;
    site.run(3.0);
    assert_eq!(site.screen(), Screen::Playing);
    assert_eq!(site.own_player().name(), "Ada");
}

#[test]
fn a_shutdown_is_shown_with_its_reason() {
    let mut site = Site::playing();
    site.arena.server.shutdown("the game is over");
    site.run(1.0);
    assert_eq!(site.screen(), Screen::Disconnected("Server shut down: the game is over.".into()));
}

#[test]
fn a_page_of_another_build_is_told_how_to_build_it() {
    let mut site = Site::new();
    site.pages.push(Flow::new(Protocol::builder("arena").actor::<Item>().build().unwrap()));
    site.pages[0].join("Ada");
    site.run(1.0);
    assert!(matches!(site.screen(), Screen::Outdated(why) if why.contains(BUILD_COMMAND)));
}

#[test]
fn a_page_that_had_no_frames_goes_on_without_old_sparks() {
    let mut site = Site::playing();
    let world = site.arena.server.world_mut();
    let position = world.iter::<Player>().next().unwrap().1.position;
    let items: Vec<_> = world.iter::<Item>().map(|(id, _)| id).collect();
    world[items[0]].position = position;
    for _ in 0..60 {
        site.tick_server();
    }
    site.run(0.05);
    assert_eq!(site.screen(), Screen::Playing);
    assert_eq!(site.pages[0].game().unwrap().view(site.now).sparks.iter().count(), 0);
    site.run(0.5);
    assert!(!site.pages[0].game().unwrap().world().contains(items[0]));
}
