//! One match: who plays, on which links, and what the server does besides the rules.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::game::{self, CARRIED, Car, Flag, Platform, Shell, Shots, Soldier};
use crate::player::{KERB, Part, Player, Strafe};

const PLATFORM_TRACK: f32 = 30.0;
const PLATFORM_HEIGHT: f32 = 0.5;
/// A shell is fired this often. Every other one is updated five times a second.
const SHELL_PERIOD: Duration = Duration::from_millis(400);
/// The carrier holds the flag for this long, and picks it up again within [`FLAG_REACH`].
const CARRY_TIME: Duration = Duration::from_secs(3);
const FLAG_REACH: f32 = 1.5;

/// A player's link and frame rate.
#[derive(Clone, Copy)]
pub struct Setup {
    pub one_way: Duration,
    pub jitter: Duration,
    loss: f64,
    pub frame: Duration,
}

const USUAL: Setup = Setup {
    one_way: Duration::from_millis(50),
    jitter: Duration::from_millis(10),
    loss: 0.02,
    frame: Duration::from_nanos(1_000_000_000 / 144),
};
const BAD_LINK: Setup = Setup {
    one_way: Duration::from_millis(80),
    jitter: Duration::from_millis(40),
    loss: 0.05,
    ..USUAL
};
const SLOW_FRAMES: Setup = Setup { frame: Duration::from_millis(50), ..USUAL };

pub struct Scene {
    pub tick: Duration,
    pub players: Vec<(Player, Setup)>,
    /// Each soldier, and what kind of target it is.
    pub kinds: Vec<(Ref<Soldier>, String)>,
    bots: Vec<(Ref<Soldier>, Strafe)>,
    flag: Ref<Flag>,
    flag_changed: Duration,
    shells: FixedStep,
    shells_fired: u32,
}

impl Scene {
    /// The seed chooses which player has the bad link, and which draws at 20 Hz. Any 30 seeds in a
    /// row give every pair.
    pub fn new(seed: u64, hz: u32) -> Result<(Self, Harness)> {
        let mut random = Rng::with_seed(seed);
        let mut net = Harness::new(&game::protocol()?);
        let tick = Duration::from_secs(1) / hz;
        net.set_tick(tick);
        let world = net.world();
        world.insert_resource(Shots::default());
        world.spawn(Platform::new([0.0, PLATFORM_TRACK, PLATFORM_HEIGHT]))?;
        world.spawn(Car { movement: Movement::at([5.0, -40.0, 0.0]), was_driven: false })?;
        let mut scene = Self {
            tick,
            players: Vec::new(),
            kinds: Vec::new(),
            bots: Vec::new(),
            flag: world.spawn(Flag::default())?,
            flag_changed: Duration::ZERO,
            shells: FixedStep::new(SHELL_PERIOD),
            shells_fired: 0,
        };
        for (y, kind, hertz) in [(-12.0, "Bot", f32::INFINITY), (-18.0, "SlowBot", 20.0)] {
            let bot =
                world.spawn_with(Soldier::at([0.0, y, 0.0]), Spawn::new().frequency(hertz))?;
            scene.bots.push((bot, Strafe::new(random.fork())));
            scene.kinds.push((bot, kind.into()));
        }

        let count = Part::ALL.len() as u64;
        let has_bad_link = seed % count;
        let has_slow_frames = (has_bad_link + 1 + seed / count % (count - 1)) % count;
        for (position, part) in (0..).zip(Part::ALL) {
            let (setup, suffix) = match position {
                _ if position == has_bad_link => (BAD_LINK, " on the bad link"),
                _ if position == has_slow_frames => (SLOW_FRAMES, " at 20 Hz"),
                _ => (USUAL, ""),
            };
            let player = add_player(&mut net, part, setup, &mut random)?;
            scene.kinds.push((player.soldier, format!("{part:?}{suffix}")));
            scene.players.push((player, setup));
        }
        net.set_tick(tick);
        Ok((scene, net))
    }

    pub fn player(&self, part: Part) -> &Player {
        let found = self.players.iter().find(|(player, _)| player.part == part);
        &found.expect("each part is played").0
    }

    /// The server's game, for one tick.
    pub fn run_server(&mut self, world: &mut World) -> Result<()> {
        let seconds = self.tick.as_secs_f32();
        game::tick(world, seconds)?;
        for (bot, strafe) in &mut self.bots {
            let input = strafe.input(seconds);
            world.with(*bot, |bot, cx| bot.advance(&input, seconds, cx))?;
        }
        if self.shells.tick(world.time()) {
            self.shells_fired += 1;
            let hertz = if self.shells_fired.is_multiple_of(2) { 5.0 } else { f32::INFINITY };
            world
                .spawn_with(Shell { position: [0.0, 20.0, 2.0] }, Spawn::new().frequency(hertz))?;
        }
        self.pass_flag(world)
    }

    fn pass_flag(&mut self, world: &mut World) -> Result<()> {
        let carrier = self.player(Part::Carrier).soldier;
        let held = world.time() - self.flag_changed;
        let carrier_x = world[carrier].place.position[0];
        let flag = &mut world[self.flag].place;
        let distance = (flag.position[0] - carrier_x).abs();
        match flag.parent() {
            Some(_) if held > CARRY_TIME => world.detach(self.flag)?,
            None if held > CARRY_TIME / 3 && distance < FLAG_REACH => {
                world.attach(self.flag, carrier, CARRIED)?
            }
            // It drifts after a carrier who has strayed.
            None if held > CARRY_TIME => {
                flag.position[0] += self.tick.as_secs_f32().copysign(carrier_x - flag.position[0]);
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.flag_changed = world.time();
        Ok(())
    }
}

fn add_player(net: &mut Harness, part: Part, setup: Setup, random: &mut Rng) -> Result<Player> {
    // A step of odd length puts this player's frames out of phase with all others.
    net.set_tick(setup.frame.mul_f64(random.f64()));
    net.step();
    let link = Conditions::default().delay(setup.one_way).jitter(setup.jitter).loss(setup.loss);
    let client = net.add_client(link.seed(random.u64(..)));
    net.set_frame(client, setup.frame);

    let (y, hertz) = match part {
        Part::Strafer => (12.0, f32::INFINITY),
        Part::SlowStrafer => (6.0, 20.0),
        Part::Carrier => (0.0, f32::INFINITY),
        Part::Rider => (PLATFORM_TRACK - KERB, f32::INFINITY),
        Part::Driver => (-40.0, f32::INFINITY),
        Part::Idler => (-6.0, f32::INFINITY),
    };
    let options = Spawn::new().owner(client).frequency(hertz);
    let soldier = net.world().spawn_with(Soldier::at([0.0, y, 0.0]), options)?;
    Ok(Player::new(client, part, soldier, random.fork()))
}
