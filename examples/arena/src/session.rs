//! A person's game from login to disconnection, which is the same in the window and the page.
//!
//! It makes no connection itself. After an interruption it asks for one, until the server's grace
//! period is over.

use std::time::Duration;

use anyhow::Result;
use glam::Vec2;
use onrep::link::{Conditioned, Conditions, Connection, Disconnect, LinkControl};
use onrep::prelude::*;

use crate::game::{self, Input, Player};
use crate::kill_cam::KillCam;
use crate::pilot::Pilot;
use crate::scene::View;
use crate::sparks::Sparks;
use crate::switches::{Switch, Switches};

/// The pause between attempts to resume. The first is made at once.
pub const RETRY: Duration = Duration::from_secs(1);
/// After a longer gap between frames, as when a tab was hidden, the events that arrive are old.
const STALE_AFTER: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub enum Status {
    Connecting,
    Playing,
    Resuming,
    Ended(Disconnect),
}

/// Words to show over the arena.
pub struct Banner {
    pub title: String,
    pub detail: String,
}

pub struct Session {
    pub pilot: Pilot,
    pub kill_cam: KillCam,
    status: Status,
    switches: Switches,
    /// Sets the lag and loss that are laid over the current connection.
    link: LinkControl,
    sparks: Sparks,
    /// When to ask for another connection.
    next_attempt: Option<Duration>,
    last_frame: Option<Duration>,
}

impl Session {
    /// Logs in under `name`. With an empty one, the server chooses.
    pub fn new(protocol: &Protocol, connection: impl Connection, name: &str) -> Self {
        let (connection, link) = Conditioned::new(connection, Conditions::default());
        Self::with_link(protocol, connection, link, name)
    }

    /// For a connection that already has conditions, which `link` sets.
    pub fn with_link(
        protocol: &Protocol,
        connection: impl Connection,
        link: LinkControl,
        name: &str,
    ) -> Self {
        let mut client = Client::new(protocol, connection, ClientConfig::default().token(name));
        Self {
            kill_cam: KillCam::new(protocol, &mut client),
            pilot: Pilot::new(client),
            status: Status::Connecting,
            switches: Switches::default(),
            link,
            sparks: Sparks::default(),
            next_attempt: None,
            last_frame: None,
        }
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn world(&self) -> &World {
        self.pilot.client.world()
    }

    pub fn switches(&self) -> &Switches {
        &self.switches
    }

    pub fn flip(&mut self, switch: Switch) {
        self.switches.flip(switch);
        self.link.set(self.switches.conditions());
        self.pilot.client.set_prediction(self.switches.prediction);
        self.pilot.client.set_interpolation(self.switches.interpolation);
    }

    /// True once for each attempt to resume. Answer with [`Self::resume_on`].
    pub fn take_attempt(&mut self, now: Duration) -> bool {
        self.next_attempt.take_if(|due| *due <= now).is_some()
    }

    /// With no connection, the attempt has failed and another follows.
    pub fn resume_on(&mut self, connection: Option<impl Connection>, now: Duration) {
        let Some(connection) = connection else {
            self.next_attempt = Some(now + RETRY);
            return;
        };
        let (connection, link) = Conditioned::new(connection, self.switches.conditions());
        self.link = link;
        self.pilot.client.reconnect(connection);
    }

    /// The live client has its frame whatever is on the screen.
    pub fn frame(
        &mut self,
        now: Duration,
        decide: impl FnMut(&World, &Player) -> Input,
    ) -> Result<()> {
        let elapsed = now.saturating_sub(self.last_frame.replace(now).unwrap_or(now));
        self.sparks.advance(elapsed.as_secs_f32());
        for event in self.pilot.frame(now, decide)? {
            self.follow(&event, now);
            if elapsed < STALE_AFTER {
                self.sparks.add(self.pilot.client.world(), event);
            }
        }
        self.kill_cam.frame(now, self.pilot.client.world())
    }

    fn follow(&mut self, event: &ClientEvent, now: Duration) {
        match event {
            ClientEvent::Connected { .. } => self.status = Status::Playing,
            ClientEvent::Interrupted(_) => {
                let is_first = !matches!(self.status, Status::Resuming);
                self.next_attempt = Some(if is_first { now } else { now + RETRY });
                self.status = Status::Resuming;
            }
            ClientEvent::Disconnected(reason) => {
                self.next_attempt = None;
                self.status = Status::Ended(reason.clone());
            }
            _ => {}
        }
    }

    /// The kill-cam while it plays, and otherwise the live game.
    pub fn view(&self, now: Duration) -> View<'_> {
        if let Some(viewer) = self.kill_cam.viewer() {
            let victim = game::own_player(viewer.playback.world());
            let also_framed = victim.map(|me| Vec2::from(me.position));
            return View { also_framed, ..viewer.view() };
        }
        View { own_offset: self.pilot.own_offset(now), ..View::new(self.world(), &self.sparks) }
    }

    pub fn shows_truth(&self) -> bool {
        self.switches.truth && self.kill_cam.viewer().is_none()
    }

    /// The players as the server last sent them.
    pub fn received_players(&self) -> Vec<Player> {
        let players = self.world().iter::<Player>();
        players.filter_map(|(id, _)| self.pilot.client.received(id)).collect()
    }

    pub fn banner(&self) -> Option<Banner> {
        let banner = |title: &str, detail: &str| {
            Some(Banner { title: title.to_owned(), detail: detail.to_owned() })
        };
        if matches!(self.status, Status::Resuming) {
            return banner("Connection lost", "Reconnecting. Your place is kept for a while.");
        }
        if self.pilot.is_waiting() {
            return banner("No answer", "Waiting for the server");
        }
        let me = game::own_player(self.world()).filter(|me| !me.is_alive())?;
        let killer = game::name_of(self.world(), me.killer);
        match self.kill_cam.viewer() {
            Some(_) => banner("KILL-CAM", &format!("How {killer} killed you")),
            None => banner(&format!("{killer} killed you"), "You will be back in a moment"),
        }
    }

    /// The link's figures, each with its label.
    pub fn readings(&self) -> [(&'static str, String); 6] {
        let stats = self.pilot.client.stats();
        let millis =
            |time: Option<Duration>| time.map_or("-".into(), |it| format!("{} ms", it.as_millis()));
        let delay = stats.interpolation_delay.filter(|_| self.switches.interpolation);
        [
            ("round trip", millis(stats.round_trip)),
            ("packets lost", format!("{:.0}%", stats.loss * 100.0)),
            ("down", format!("{:.1} kB/s", stats.receive_rate / 1000.0)),
            ("up", format!("{:.1} kB/s", stats.send_rate / 1000.0)),
            ("others are behind by", millis(delay)),
            ("corrections", stats.corrections.to_string()),
        ]
    }
}
