//! A predicted player who carries a large inventory, which steps only read.

use std::time::Duration;

use anyhow::Result;
use onrep::Tracked;
use onrep::link::{self, Conditions};
use onrep::prelude::*;
use onrep_workloads::{Samples, TICK, thread_cpu};

use super::case::{Case, Comparison, FLAT, Measured, Trial};
use super::stage::Stage;

const TICKS: usize = 600;
/// The server moves the player this often, so that corrections are part of the cost.
const TICKS_BETWEEN_PUSHES: usize = 15;

pub const PREDICTED_INVENTORY: Case = Case {
    name: "predicted-inventory",
    input: "A predicted actor with a Tracked inventory of N named items, at 100 ms round trip",
    cost: "the client's median input and frame",
    size: 1_000,
    max_ratio: Some(FLAT),
    measure,
};

#[derive(Replicate, PartialEq)]
struct Item {
    name: String,
    count: u32,
}

#[derive(Actor, Default, PartialEq)]
struct Hero {
    #[rep(interpolate, quantise = 0.01)]
    place: [f32; 3],
    #[rep]
    inventory: Tracked<Vec<Item>>,
}

impl Predict for Hero {
    type Input = f32;
    const STEP: Duration = TICK;

    fn validate(&self, _: &f32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, push: &f32, _: &World) {
        self.place[0] += push / (1.0 + self.inventory.len() as f32 / 10_000.0);
    }
}

/// One player's game, and what each of its inputs cost.
struct Game {
    stage: Stage,
    client: ClientId,
    hero: Ref<Hero>,
    on_server: Samples,
    on_client: Samples,
}

impl Game {
    fn new(items: usize) -> Result<Self> {
        let protocol = Protocol::builder("growth").predicted::<Hero>().build()?;
        let mut stage = Stage::new(&protocol, ServerConfig::default());
        let conditions = Conditions::default().delay(Duration::from_millis(50));
        let (server_end, client_end, _) = link::simulated(conditions);
        let client = stage.connect_over(server_end, client_end);
        let item = |number| Item { name: format!("item {number}"), count: 1 };
        let hero =
            Hero { inventory: Tracked::new((0..items).map(item).collect()), ..Hero::default() };
        let hero = stage.world().spawn_with(hero, Spawn::new().owner(client))?;
        stage.wait_for_joins()?;
        let on_server = Samples::with_capacity(TICKS);
        let on_client = Samples::with_capacity(TICKS);
        Ok(Self { stage, client, hero, on_server, on_client })
    }

    fn play(&mut self, tick: usize, push: f32) -> Result<()> {
        if tick.is_multiple_of(TICKS_BETWEEN_PUSHES) {
            self.stage.world()[self.hero].place[1] += 1.0;
        }
        let client = self.stage.client(self.client);
        let (accepted, input) = thread_cpu(|| client.input(self.hero, push));
        accepted?;
        let cost = self.stage.tick()?;
        self.on_server.push(cost.server);
        self.on_client.push(input + cost.clients);
        Ok(())
    }

    fn ends_in_agreement(&mut self) -> Result<bool> {
        let hero = self.hero;
        self.stage.settle(|stage| {
            let truth = &stage.server.world()[hero];
            stage.clients().all(|(_, client)| client.world().get(hero) == Ok(truth))
        })
    }
}

fn measure(trial: Trial) -> Result<Measured> {
    let mut laden = Game::new(trial.size)?;
    let mut bare = Game::new(0)?;
    let mut rng = fastrand::Rng::with_seed(trial.seed);
    // In turns, so that both meet the same load on the machine.
    for tick in 0..TICKS {
        let push = rng.f32();
        laden.play(tick, push)?;
        bare.play(tick, push)?;
    }
    let verified = laden.ends_in_agreement()? && bare.ends_in_agreement()?;

    let median = |samples: &mut Samples| samples.median_ms().unwrap_or(0.0);
    let cost_ms = median(&mut laden.on_client);
    let on_client = cost_ms / median(&mut bare.on_client);
    let on_server = median(&mut laden.on_server) / median(&mut bare.on_server);
    let comparisons = vec![
        Comparison { what: "times no items, on the client", value: on_client, at_most: 2.0 },
        Comparison { what: "times no items, on the server", value: on_server, at_most: 2.0 },
    ];
    Ok(Measured { cost_ms, comparisons, verified })
}
