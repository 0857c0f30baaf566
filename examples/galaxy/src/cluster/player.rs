//! A bot that flies one route. It has no code for a redirect, which its client follows by itself.
//!
//! When it loses its server, it logs in where it first did, and the servers pass it on to its ship.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use fastrand::Rng;
use onrep::link::Disconnect;
use onrep::prelude::*;

use super::audit::{SeenCrate, Sighting};
use super::game::{self, Freighter};
use super::journal::{Journal, Landing};
use super::orders::{Address, link_config};
use crate::game::Star;

/// A player stays in a system for up to this many milliseconds, so that a kill finds moves at every step.
const LONGEST_STAY: u64 = 300;
const BETWEEN_LOGINS: Duration = Duration::from_millis(100);

enum State {
    Offline {
        retry_at: Duration,
    },
    /// It is logging in, or waiting for a ship that has left.
    Searching,
    Docked {
        ship: Ref<Freighter>,
        jump: u32,
        leave_at: Duration,
    },
    /// It has asked for a jump, and still has its ship in view.
    Leaving {
        ship: Ref<Freighter>,
    },
    Done,
}

pub struct Player<'a> {
    number: u32,
    route: &'a [u32],
    protocol: &'a Protocol,
    client: Option<Client>,
    state: State,
    rng: Rng,
    /// When its ship went out of view, and when it was redirected, if it has not found the ship since.
    lost_ship_at: Option<Duration>,
    redirected_at: Option<Duration>,
    pub last_failure: Option<Disconnect>,
}

impl<'a> Player<'a> {
    pub fn new(number: u32, route: &'a [u32], protocol: &'a Protocol, rng: Rng) -> Self {
        Self {
            number,
            route,
            protocol,
            client: None,
            state: State::Offline { retry_at: Duration::ZERO },
            rng,
            lost_ship_at: None,
            redirected_at: None,
            last_failure: None,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done)
    }

    /// `home` is its first server, unless that is down.
    pub fn frame(
        &mut self,
        now: Duration,
        home: Option<&Address>,
        journal: &mut Journal,
    ) -> Result<()> {
        if let State::Offline { retry_at } = self.state
            && let Some(home) = home.filter(|_| now >= retry_at)
        {
            self.log_in(home)?;
        }
        let Some(mut client) = self.client.take() else { return Ok(()) };
        client.receive(now);
        while let Some(event) = client.next_event() {
            self.hear(event, now, journal);
        }
        self.fly(&mut client, now, journal)?;
        client.send(now);
        self.client = Some(client);
        Ok(())
    }

    fn log_in(&mut self, home: &Address) -> Result<()> {
        let connection = quic::connect_with(&home.for_players, home.trust()?, link_config())?;
        match &mut self.client {
            Some(client) => client.reconnect(connection),
            None => {
                let config = ClientConfig::default().token(game::token(self.number));
                self.client = Some(Client::new(self.protocol, connection, config));
            }
        }
        self.state = State::Searching;
        Ok(())
    }

    fn hear(&mut self, event: ClientEvent, now: Duration, journal: &mut Journal) {
        match event {
            ClientEvent::Despawned { actor, .. } => {
                if let State::Docked { ship, .. } | State::Leaving { ship } = self.state
                    && ship.any() == actor
                {
                    self.lost_ship_at = Some(now);
                    self.state = State::Searching;
                }
            }
            ClientEvent::Redirected => _ = self.redirected_at.get_or_insert(now),
            // Even a player who is done logs in again, and so checks that the ship is still there.
            ClientEvent::Disconnected(reason) => {
                journal.failed_connections += 1;
                self.last_failure = Some(reason);
                self.state = State::Offline { retry_at: now + BETWEEN_LOGINS };
            }
            _ => {}
        }
    }

    fn fly(&mut self, client: &mut Client, now: Duration, journal: &mut Journal) -> Result<()> {
        match self.state {
            State::Searching if client.is_synced() => self.find_ship(client.world(), now, journal),
            State::Docked { ship, jump, leave_at } if now >= leave_at => {
                client.world_mut().call(ship).jump(jump, self.route[jump as usize])?;
                self.state = State::Leaving { ship };
            }
            _ => {}
        }
        Ok(())
    }

    fn find_ship(&mut self, world: &World, now: Duration, journal: &mut Journal) {
        let mut found = None;
        // There should be one. The audit is shown them all.
        for (ship, state) in world.iter::<Freighter>().filter(|(ship, _)| world.is_mine(*ship)) {
            journal.sightings.push(self.sight(world, ship));
            found = Some((ship, state.log.len()));
        }
        let Some((ship, visited)) = found else { return };
        let landing = Landing {
            at: SystemTime::now(),
            without_ship: self.lost_ship_at.take().map(|then| now - then),
            without_world: self.redirected_at.take().map(|then| now - then),
        };
        journal.land(self.number, visited.saturating_sub(1) as u32, landing);
        self.state = if visited < self.route.len() {
            let stay = Duration::from_millis(self.rng.u64(..LONGEST_STAY));
            State::Docked { ship, jump: visited as u32, leave_at: now + stay }
        } else {
            State::Done
        };
    }

    /// Every value here is reached by following a reference in the client's own world.
    fn sight(&self, world: &World, ship: Ref<Freighter>) -> Sighting {
        let state = &world[ship];
        let star = world.cast::<Star>(state.orbit.around).and_then(|star| world.get(star).ok());
        let mut hold = Vec::new();
        for &actor in &state.hold {
            if let Ok(cargo) = world.get(actor) {
                hold.push(SeenCrate {
                    id: actor.id(),
                    tons: cargo.tons.into(),
                    ship: world.contains(cargo.ship).then(|| cargo.ship.id()),
                    stacked_on: world.contains(cargo.stacked_on).then(|| cargo.stacked_on.id()),
                });
            }
        }
        Sighting {
            player: self.number,
            ship: ship.id(),
            log: state.log.clone(),
            system: star.map(|star| star.system),
            sees_home: world.contains(state.home),
            hold,
        }
    }
}
