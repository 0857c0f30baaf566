//! The server. However it stops, it saves first.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use onrep::prelude::*;
use onrep::save::Autosave;
use onrep::{feed::FeedConfig, http};

use crate::game::{self, Planet, Ship, Star};
use crate::{GAME, Serve, generate, progress, say};

const TICKS_PER_SECOND: u32 = 10;
/// A ship leaves in each system about this often, in ticks.
const TICKS_PER_TRIP: usize = 30;

/// Those who pull the feed share an id for each system, above those of connected clients.
fn puller(system: u32) -> ClientId {
    ClientId::new(1 << 32 | u64::from(system))
}

#[derive(Default)]
struct System {
    planets: Vec<Ref<Planet>>,
    ships: Vec<Ref<Ship>>,
}

pub struct Galaxy {
    server: Server,
    /// By group.
    systems: BTreeMap<u32, System>,
    logins: u64,
    rng: Rng,
}

impl Galaxy {
    pub fn new(server: Server) -> Self {
        let world = server.world();
        let mut systems: BTreeMap<_, _> =
            world.iter::<Star>().map(|(_, star)| (star.system, System::default())).collect();
        let number = |actor: AnyRef| u32::try_from(world.group(actor)?.get()).ok();
        for (planet, _) in world.iter::<Planet>() {
            if let Some(system) = number(planet.any()).and_then(|it| systems.get_mut(&it)) {
                system.planets.push(planet);
            }
        }
        for (ship, _) in world.iter::<Ship>() {
            if let Some(system) = number(ship.any()).and_then(|it| systems.get_mut(&it)) {
                system.ships.push(ship);
            }
        }
        let rng = Rng::with_seed(world.time().as_nanos() as u64);
        Self { server, systems, logins: 0, rng }
    }

    /// The public view is that of the first system.
    fn open_feed(&mut self) -> http::Feed {
        self.server.enable_feed(FeedConfig::default());
        let systems: Vec<u32> = self.systems.keys().copied().collect();
        for &system in &systems {
            self.server.world_mut().join_group(puller(system), Group::new(system.into()));
        }
        let public = puller(*systems.first().unwrap_or(&0));
        let tokens = move |token: &str| {
            let system = game::system_of(token)?;
            systems.binary_search(&system).is_ok().then(|| puller(system))
        };
        http::Feed::new(http::ServerConfig::default().public_as(public).tokens(tokens))
    }

    /// Serves until `stop`, saves, and gives the server back.
    pub fn run(mut self, options: &Serve, stop: &AtomicBool) -> Result<Server> {
        let file = &options.file;
        self.server.listen(pinned::listen(GAME, &options.quic)?);
        let mut feed = None;
        if let Some(addr) = &options.http {
            let opened = self.open_feed();
            let listener = opened.bind(addr)?;
            say!("feed at http://{}/feed", listener.local_addr());
            feed = Some((opened, listener));
        }
        say!(
            "{} systems at {:.1?}; Ctrl-C saves and stops",
            self.systems.len(),
            self.server.world().time()
        );
        let mut autosave = Autosave::new(file, Duration::from_secs(options.autosave));
        let mut steps = FixedStep::per_second(TICKS_PER_SECOND);
        let start = Instant::now();
        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(steps.until_next(start.elapsed()));
            if !steps.tick(start.elapsed()) {
                continue;
            }
            self.server.receive(start.elapsed());
            self.take_events();
            self.move_ships();
            self.server.send(start.elapsed());
            if let Some((feed, _)) = &mut feed {
                feed.answer(&mut self.server);
            }
            match autosave.update(&self.server) {
                Some(Ok(())) => say!("autosaved {}", file.display()),
                Some(Err(error)) => eprintln!("the autosave failed: {error}"),
                None => {}
            }
        }
        drop(feed);
        self.server.shutdown("the galaxy is closing");
        self.take_events();
        self.server.snapshot().on_progress(progress::of("saving")).save(file)?;
        say!("saved {} at {:.1?}", file.display(), self.server.world().time());
        Ok(self.server)
    }

    fn take_events(&mut self) {
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => self.admit(login),
                ServerEvent::Left { client, reason, .. } => {
                    self.server.world_mut().forget_client(client);
                    say!("{client} left: {reason}");
                }
                ServerEvent::Unsendable { actor, error, .. } => eprintln!("{actor:?}: {error}"),
                _ => {}
            }
        }
    }

    fn admit(&mut self, login: onrep::Login) {
        let system = game::system_of(login.token()).filter(|it| self.systems.contains_key(it));
        let Some(system) = system else {
            let reason = match self.systems.keys().next().zip(self.systems.keys().next_back()) {
                Some((first, last)) => format!("there is no such system; try {first} to {last}"),
                None => "this galaxy has no systems".into(),
            };
            return self.server.refuse(login, &reason);
        };
        self.logins += 1;
        let client = ClientId::new(self.logins);
        if self.server.accept(login, client).is_ok() {
            // An autosave may hold the groups of whoever had this id before a crash.
            self.server.world_mut().forget_client(client);
            self.server.world_mut().join_group(client, Group::new(system.into()));
            say!("{client} watches system {system}");
        }
    }

    fn move_ships(&mut self) {
        for system in self.systems.values() {
            if self.rng.usize(..TICKS_PER_TRIP) == 0
                && let Some(ship) = self.rng.choice(&system.ships)
                && let Some(planet) = self.rng.choice(&system.planets)
            {
                let ship = &mut self.server.world_mut()[*ship];
                ship.orbit = generate::orbit(&mut self.rng, planet.any(), 50);
                ship.trips = ship.trips.saturating_add(1);
            }
        }
    }
}
