//! One server of the cluster. It always starts from its save, so a restart takes no code of its own.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result};
use fastrand::Rng;
use onrep::cluster::Cluster;
use onrep::link::Redirect;
use onrep::prelude::*;
use onrep::save::Autosave;

use super::game::{self, Freighter, FreighterCall};
use super::meter::Metered;
use super::orders::{Address, Notice, Order, Setup, link_config};
use crate::game::Star;
use crate::generate;

/// Moves ask for saves far more often than this.
const AUTOSAVE_INTERVAL: Duration = Duration::from_secs(30);

struct Sector {
    server: Server,
    setup: Setup,
    stars: BTreeMap<u32, Ref<Star>>,
}

pub fn serve() -> Result<()> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let setup: Setup = serde_json::from_str(&line)
        .context("this is one part of a cluster; run `galaxy cluster` instead")?;
    let orders = read_orders();
    let number = setup.number;
    Sector::open(setup).and_then(|it| it.run(&orders)).with_context(|| format!("server {number}"))
}

/// However the parent ends, the system closes this pipe. So no server outlives it, even one that is
/// loading or has hung.
fn read_orders() -> Receiver<Order> {
    let (sender, orders) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = serde_json::Deserializer::from_reader(std::io::stdin().lock());
        for order in lines.into_iter().map_while(Result::ok) {
            _ = sender.send(order);
        }
        std::process::exit(1);
    });
    orders
}

impl Sector {
    fn open(setup: Setup) -> Result<Self> {
        let identity = quic::Identity::self_signed()?;
        let bind = || quic::Listener::bind_with("127.0.0.1:0", identity.clone(), link_config());
        let for_players = bind()?;
        let for_servers = bind()?;
        let address = Address {
            for_players: for_players.local_addr().to_string(),
            for_servers: for_servers.local_addr().to_string(),
            fingerprint: identity.fingerprint().to_string(),
        };
        let invitation = Redirect::to(&address.for_players).fingerprints(&address.fingerprint);
        let cluster = Cluster::new(game::server_id(setup.number), &setup.secret)
            .listen(for_servers)
            .invite(move |_| invitation.clone());

        let mut server = Server::new(&game::protocol()?, ServerConfig::default());
        server.join_cluster(cluster)?;
        server.load(&setup.save)?;
        server.listen(for_players);
        Notice::Listening(address).post();
        let stars = game::stars(server.world());
        Ok(Self { server, setup, stars })
    }

    fn run(mut self, orders: &Receiver<Order>) -> Result<()> {
        let mut autosave = Autosave::new(&self.setup.save, AUTOSAVE_INTERVAL)
            .move_interval(self.setup.move_interval);
        let mut steps = FixedStep::per_second(self.setup.tick_rate);
        let mut is_draining = false;
        let start = Instant::now();
        loop {
            std::thread::sleep(steps.until_next(start.elapsed()));
            if !steps.tick(start.elapsed()) {
                continue;
            }
            for order in orders.try_iter() {
                match order {
                    Order::Peer { number, address } => self.add_peer(number, address)?,
                    Order::Drain => is_draining = true,
                    Order::Stop => {
                        autosave.wait()?;
                        self.server.shutdown("the galaxy is closing");
                        self.take_events()?;
                        return Ok(self.server.save(&self.setup.save)?);
                    }
                }
            }
            self.server.receive(start.elapsed());
            self.take_events()?;
            self.server.send(start.elapsed());
            // No move goes on without a save, so a server that cannot save had better stop.
            autosave.update(&self.server).transpose()?;
            if is_draining && self.server.undelivered_parcels() == 0 {
                is_draining = false;
                Notice::Drained.post();
            }
        }
    }

    fn add_peer(&mut self, number: u32, address: Address) -> Result<()> {
        let trust = address.trust()?;
        let dial = move || {
            quic::connect_with(&address.for_servers, trust.clone(), link_config()).map(Metered)
        };
        Ok(self.server.add_peer(game::server_id(number), dial)?)
    }

    fn take_events(&mut self) -> Result<()> {
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => self.admit(login),
                ServerEvent::Call(call) => {
                    if let Some((ship, FreighterCall::Jump { number, system })) = call.get() {
                        self.depart(ship, *number, *system)?;
                    }
                }
                ServerEvent::Arrived { player: Some(player), actors, .. } => {
                    self.dock(player, &actors)?;
                }
                ServerEvent::Returned { from, player: Some(player), actors, reason, .. } => {
                    eprintln!("{from} refused the ship of {player}: {reason}");
                    self.turn_back(player, &actors)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn admit(&mut self, login: onrep::Login) {
        match game::player_of(login.token()) {
            // This fails for a player who has moved away, and then sends them after their ship.
            Some(player) => _ = self.server.accept(login, game::client_id(player)),
            None => self.server.refuse(login, "there is no such player; log in as player-N"),
        }
    }

    fn depart(&mut self, ship: Ref<Freighter>, jump: u32, system: u32) -> Result<()> {
        let world = self.server.world_mut();
        let Some(player) = world.owning_client(ship) else { return Ok(()) };
        // The ship carries its destination, since that has to outlast a kill of either server.
        world[ship].log.push(system);
        let to = game::server_id(game::server_of(system, self.setup.servers));
        let at = SystemTime::now();
        match self.server.move_player(player, to) {
            Ok(()) => Notice::Departed { player: player.get().try_into()?, jump, at }.post(),
            // As when this server has just started, and has yet to hear where the other is.
            Err(error) => {
                self.server.world_mut()[ship].log.pop();
                _ = self.server.kick(player, &error.to_string());
            }
        }
        Ok(())
    }

    fn ship_among(&self, actors: &[AnyRef]) -> Option<Ref<Freighter>> {
        actors.iter().find_map(|actor| self.server.world().cast(*actor))
    }

    /// Puts a ship in the last system of its log, and has its player watch that.
    fn dock(&mut self, player: ClientId, actors: &[AnyRef]) -> Result<()> {
        let Some(ship) = self.ship_among(actors) else { return Ok(()) };
        let world = self.server.world_mut();
        let system = world[ship].log.last().and_then(|it| self.stars.get_key_value(it));
        let Some((&system, star)) = system else { return Ok(()) };
        let mut rng = Rng::with_seed(ship.id() ^ u64::from(system));
        world[ship].orbit = generate::orbit(&mut rng, star.any(), 90_000);
        let group = Group::new(system.into());
        world.set_group(ship, Some(group))?;
        world.forget_client(player);
        world.join_group(player, group);
        Ok(())
    }

    fn turn_back(&mut self, player: ClientId, actors: &[AnyRef]) -> Result<()> {
        if let Some(ship) = self.ship_among(actors) {
            self.server.world_mut()[ship].log.pop();
        }
        self.dock(player, actors)
    }
}
