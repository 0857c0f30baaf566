//! Servers that trade, move players, save slowly and are killed, all at random.
//!
//! Gold only changes hands, so the total shows any ship that is lost, duplicated or put back to an earlier state than
//! the one it traded with.

#[allow(dead_code, reason = "the tests of each step use the rest")]
#[path = "../cluster/game.rs"]
mod game;
#[path = "../cluster/network.rs"]
mod network;
#[allow(dead_code, reason = "the tests of each step use the rest")]
#[path = "../cluster/stage.rs"]
mod stage;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use onrep::Pose;
use onrep::cluster::{Checkpoint, Cluster, ServerId};
use onrep::link::Conditions;
use onrep::prelude::*;

use self::game::{Crate, Ship, add_crate, add_ship, is_whole, protocol};
use self::stage::{SECRET, Stage};

const TICKS: usize = 800;

/// A save that has been taken, and is on its way to the disk.
struct Saving {
    /// `None` once it is written.
    text: Option<String>,
    checkpoint: Option<Checkpoint>,
    /// The crates that the server had made, and had yet to save.
    made: Vec<u32>,
}

struct Run {
    rng: Rng,
    stage: Stage,
    servers: Vec<ServerId>,
    ships: BTreeMap<ClientId, Ref<Ship>>,
    saving: BTreeMap<ServerId, Saving>,
    /// By the server that made them. A kill may lose these.
    unsaved: BTreeMap<ServerId, Vec<u32>>,
    /// The crates that have been on a disk, which nothing may lose.
    saved: BTreeSet<u32>,
    last_serial: u32,
}

pub fn play(seed: u64) {
    let mut run = Run::new(seed);
    for _ in 0..TICKS {
        run.disturb();
        for id in run.servers.clone() {
            if run.stage.machine(id).server.is_some() {
                run.play_on(id);
                run.tend_disk(id);
            }
        }
        run.stage.step();
        run.crates();
        for ship in run.ships.values() {
            assert!(run.stage.places_of(*ship).len() <= 1, "{ship:?} is on two servers");
        }
    }
    run.settle();
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let conditions = Conditions::default()
            .delay(Duration::from_millis(rng.u64(..120)))
            .jitter(Duration::from_millis(rng.u64(..40)))
            .loss(rng.choice([0.0, 0.02, 0.2]).unwrap())
            .timeout(Duration::from_secs(rng.u64(1..4)));
        let mut stage = Stage::with(rng.u64(2..5), conditions);
        let servers: Vec<_> = stage.machines.keys().copied().collect();
        let mut ships = BTreeMap::new();
        let players = rng.u32(1..8);
        for player in (1..=players).map(|it| ClientId::new(it.into())) {
            let home = *rng.choice(&servers).unwrap();
            ships.insert(player, add_ship(stage.world(home), player));
            stage.save(home);
            stage.join(player, home);
        }
        stage.machines.values_mut().for_each(|machine| machine.saves = false);
        let (saving, unsaved, saved) = (BTreeMap::new(), BTreeMap::new(), (1..=players).collect());
        Self { rng, stage, servers, ships, saving, unsaved, saved, last_serial: players }
    }

    fn disturb(&mut self) {
        let id = *self.rng.choice(&self.servers).unwrap();
        let is_up = self.stage.machine(id).server.is_some();
        match self.rng.u8(..120) {
            0..2 if is_up => {
                trace!("{:?}: {id} is killed", self.stage.now);
                self.stage.kill(id);
                self.saving.remove(&id);
                self.unsaved.remove(&id);
            }
            0..3 if !is_up => {
                trace!("{:?}: {id} starts, and takes no players", self.stage.now);
                self.stage.start_as(id, &protocol(), Cluster::new(id, SECRET));
            }
            3..20 if !is_up => {
                trace!("{:?}: {id} starts", self.stage.now);
                self.stage.start(id);
            }
            20 => self.stage.network.cut(|_, _| self.rng.u8(..3) == 0),
            _ => {}
        }
    }

    fn play_on(&mut self, id: ServerId) {
        let (rng, now) = (&mut self.rng, self.stage.now);
        let server = self.stage.server(id);
        let here: Vec<_> = self.ships.iter().filter(|it| server.world().contains(*it.1)).collect();
        let Some(&(&player, &ship)) = rng.choice(&here) else { return };
        let &(_, &other) = rng.choice(&here).unwrap();
        let to =
            *rng.choice(self.servers.iter().filter(|it| **it != id).collect::<Vec<_>>()).unwrap();
        let world = server.world_mut();
        match rng.u8(..40) {
            0..2 => {
                trace!("{now:?}: {id} moves {player} to {to}");
                server.move_player(player, to).unwrap();
            }
            2..10 => {
                let price = rng.u32(..=world[ship].gold);
                world[ship].gold -= price;
                world[other].gold += price;
                if let Some(sold) = world[other].hold.pop() {
                    world.set_owner(sold, ship).unwrap();
                    world.attach(sold, ship, Pose::at([1.0, 0.0, 0.0])).unwrap();
                    world[sold].ship = ship;
                    world[ship].hold.push(sold);
                }
            }
            10..12 => {
                self.last_serial += 1;
                add_crate(world, ship, self.last_serial);
                self.unsaved.entry(id).or_default().push(self.last_serial);
            }
            12 => {
                let freight = world[ship].hold.pop();
                trace!("{now:?}: {id} sends {freight:?} to {to}");
                server.move_actors(freight, to).unwrap();
            }
            _ => {}
        }
    }

    /// A save is taken, written and confirmed in three different ticks, so a kill can come between any two.
    fn tend_disk(&mut self, id: ServerId) {
        if self.rng.bool() {
            return;
        }
        let Some(mut saving) = self.saving.remove(&id) else {
            let server = self.stage.server(id);
            let checkpoint = server.checkpoint();
            if checkpoint.is_some() || self.rng.u8(..30) == 0 {
                let text = Some(server.snapshot().to_json().unwrap());
                let made = self.unsaved.remove(&id).unwrap_or_default();
                self.saving.insert(id, Saving { text, checkpoint, made });
            }
            return;
        };
        if let Some(text) = saving.text.take() {
            trace!("{:?}: {id} has written a save", self.stage.now);
            self.stage.machine(id).disk = Some(text);
            self.saved.extend(&saving.made);
            self.saving.insert(id, saving);
        } else if let Some(checkpoint) = saving.checkpoint {
            checkpoint.confirm();
        }
    }

    /// The serial numbers in the running worlds.
    fn crates(&self) -> BTreeSet<u32> {
        let mut serials = BTreeSet::new();
        for (_, server) in self.stage.running() {
            for (_, it) in server.world().iter::<Crate>() {
                assert!(serials.insert(it.serial), "crate {} is in two places", it.serial);
            }
        }
        serials
    }

    fn settle(mut self) {
        for &id in &self.servers {
            if self.stage.machine(id).server.is_some() {
                self.stage.save(id);
                self.saved.extend(self.unsaved.remove(&id).unwrap_or_default());
                self.saved.extend(self.saving.remove(&id).into_iter().flat_map(|it| it.made));
            }
            // Those that took no players now have to.
            self.stage.start(id);
            self.stage.machine(id).saves = true;
        }
        let ships = &self.ships;
        let plays = |stage: &Stage, player, ship| matches!(stage.places_of(ship)[..], [home] if stage.plays_at(player, ship, home));
        self.stage.until(|stage| {
            stage.undelivered() == 0
                && ships.iter().all(|(player, ship)| plays(stage, *player, *ship))
        });
        assert_eq!(self.crates(), self.saved, "other crates are left than those that were saved");
        let mut gold = 0;
        for (&player, &ship) in ships {
            let world = &*self.stage.world(self.stage.places_of(ship)[0]);
            assert!(is_whole(world, ship));
            assert!(world[ship].hold.iter().all(|it| world.owning_client(*it) == Some(player)));
            gold += world[ship].gold;
        }
        assert_eq!(gold as usize, 100 * ships.len(), "gold was made or lost");
    }
}
