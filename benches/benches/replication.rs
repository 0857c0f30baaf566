//! The phases of a tick, each timed alone: diffing, encoding, applying and calls.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion};
use onrep::prelude::*;

const ACTORS: usize = 1000;

#[derive(Actor, Default)]
struct Unit {
    #[rep(position)]
    movement: Movement,
    #[rep]
    list: Vec<u32>,
    #[rep]
    map: HashMap<u32, u32>,
    hits: u32,
}

#[onrep::rpcs]
impl Unit {
    #[server(reliable, validate = in_range)]
    fn hit(&mut self, _: &mut Context<Self>, damage: u32) {
        self.hits += damage;
    }

    fn in_range(&self, _: &Context<Self>, damage: &u32) -> Verdict {
        Verdict::require(*damage < 100, "too much")
    }

    #[multicast(unreliable)]
    fn flash(&mut self, _: &mut Context<Self>, _at: [f32; 3]) {
        self.hits += 1;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Receive,
    Send,
    Apply,
}

struct Game {
    server: Server,
    clients: Vec<Client>,
    units: Vec<Ref<Unit>>,
    now: Duration,
}

impl Game {
    fn new(clients: u64) -> Self {
        let protocol = Protocol::builder("bench").actor::<Unit>().build().unwrap();
        let mut server =
            Server::new(&protocol, ServerConfig::default().max_calls_per_second(u32::MAX));
        let clients = (0..clients).map(|id| server.connect_local(ClientId::new(id))).collect();
        let mine = Spawn::new().owner(ClientId::new(0));
        let spawn = |_| server.world_mut().spawn_with(Unit::default(), mine.clone()).unwrap();
        let units = (0..ACTORS).map(spawn).collect();
        let mut game = Self { server, clients, units, now: Duration::ZERO };
        (0..4).for_each(|_| _ = game.tick(Phase::Send));
        game
    }

    /// Runs a tick, and gives the time of one phase of it.
    fn tick(&mut self, timed: Phase) -> Duration {
        self.now += Duration::from_millis(33);
        let mut marks = vec![Instant::now()];
        self.server.receive(self.now);
        while self.server.next_event().is_some() {}
        marks.push(Instant::now());
        self.server.send(self.now);
        marks.push(Instant::now());
        for client in &mut self.clients {
            client.receive(self.now);
            while client.next_event().is_some() {}
            client.send(self.now);
        }
        marks.push(Instant::now());
        marks[timed as usize + 1] - marks[timed as usize]
    }

    fn walk(&mut self) {
        self.server.world_mut().each::<Unit>(|_, unit| unit.movement.position[0] += 0.1);
    }

    fn first(&mut self) -> &mut Unit {
        &mut self.server.world_mut()[self.units[0]]
    }
}

fn bench(
    criterion: &mut Criterion,
    name: &str,
    clients: u64,
    phase: Phase,
    mut write: impl FnMut(&mut Game),
) {
    let mut game = Game::new(clients);
    game.first().list = (0..1000).collect();
    criterion.bench_function(name, |bencher: &mut Bencher<'_>| {
        bencher.iter_custom(|ticks| {
            let tick = |_| {
                write(&mut game);
                game.tick(phase)
            };
            (0..ticks).map(tick).sum()
        });
    });
}

fn main() {
    let mut criterion = Criterion::default()
        .measurement_time(Duration::from_secs(2))
        .warm_up_time(Duration::from_millis(500))
        .configure_from_args();
    let (c, mut rng) = (&mut criterion, fastrand::Rng::with_seed(1));
    bench(c, "diff/1000 movers", 0, Phase::Send, Game::walk);
    bench(c, "diff/list of 1000, first to last", 0, Phase::Send, |game| {
        game.first().list.rotate_left(1)
    });
    bench(c, "diff/list of 1000, shuffled", 0, Phase::Send, |game| {
        rng.shuffle(&mut game.first().list)
    });
    bench(c, "diff/hash map of 1000, one changed", 0, Phase::Send, |game| {
        let map = &mut game.first().map;
        map.extend((map.len() as u32..1000).map(|key| (key, 0)));
        *map.entry(7).or_default() += 1;
    });
    bench(c, "encode/1000 movers, 1 client", 1, Phase::Send, Game::walk);
    bench(c, "encode/1000 movers, 100 clients", 100, Phase::Send, Game::walk);
    bench(c, "apply/1000 movers", 1, Phase::Apply, Game::walk);
    bench(c, "apply/list of 1000, first to last", 1, Phase::Apply, |game| {
        game.first().list.rotate_left(1)
    });
    bench(c, "calls/validate and run 1000", 1, Phase::Receive, |game| {
        game.units.iter().for_each(|unit| game.clients[0].world_mut().call(*unit).hit(1).unwrap());
    });
    bench(c, "calls/multicast 100 to 100 clients", 100, Phase::Send, |game| {
        game.units[..100]
            .iter()
            .for_each(|unit| game.server.world_mut().call(*unit).flash([1.0; 3]).unwrap());
    });
    criterion.final_summary();
}
