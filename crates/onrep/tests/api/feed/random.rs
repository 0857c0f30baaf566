//! Random worlds, with a connected client beside each reader to say what that reader may see.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use onrep::feed::PageError;

use super::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Radio {
    #[rep(group = band)]
    code: u8,
    #[rep(save_only)]
    band: u64,
}

impl Radio {
    fn band(&self) -> Group {
        Group::new(self.band)
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Unit {
    #[rep]
    open: u8,
    #[rep]
    list: Vec<u8>,
    #[rep(owner_only)]
    owner: u8,
    #[rep(skip_owner)]
    others: u8,
    #[rep(autonomous_only)]
    autonomous: u8,
    #[rep(simulated_only)]
    simulated: u8,
    #[rep(initial_only)]
    initial: u8,
    #[rep(initial_or_owner)]
    initial_or_owner: Vec<u8>,
    #[rep(when = is_lit)]
    lamp: u8,
    #[rep(group = team)]
    plan: u8,
    #[rep(group = team)]
    radio: Radio,
    #[rep(save_only)]
    team: u64,
    lit: bool,
}

impl Unit {
    fn is_lit(&self) -> bool {
        self.lit
    }

    fn team(&self) -> Group {
        Group::new(self.team)
    }

    fn change(&mut self, rng: &mut Rng) {
        let value = rng.u8(1..);
        match rng.u8(..14) {
            0 => self.open = value,
            1 => self.list.push(value),
            2 => self.owner = value,
            3 => self.others = value,
            4 => self.autonomous = value,
            5 => self.simulated = value,
            6 => self.initial = value,
            7 => self.initial_or_owner.push(value),
            8 => self.lamp = value,
            9 => self.plan = value,
            10 => self.radio.code = value,
            11 => self.radio.band = rng.u64(..GROUPS),
            12 => self.team = rng.u64(..GROUPS),
            _ => self.lit ^= true,
        }
    }
}

const GROUPS: u64 = 3;
const CLIENTS: u64 = 3;

fn meddle(world: &mut World, units: &mut Vec<Ref<Unit>>, rng: &mut Rng) {
    let (client, group) = (ClientId::new(rng.u64(..CLIENTS)), Group::new(rng.u64(..GROUPS)));
    if units.len() < 3 || rng.usize(..4 * units.len()) < 4 {
        let mut unit = Unit::default();
        (0..12).for_each(|_| unit.change(rng));
        let options = if rng.bool() { Spawn::new().group(group) } else { Spawn::new() };
        return units.push(world.spawn_with(unit, options).unwrap());
    }
    let (at, other) = (rng.usize(..units.len()), units[rng.usize(..units.len())]);
    let unit = units[at];
    let relevancy = [Relevancy::Always, Relevancy::OwnerOnly, Relevancy::WithOwner][rng.usize(..3)];
    match rng.u8(..26) {
        0 | 1 => world.despawn(units.swap_remove(at)).unwrap(),
        2 if rng.bool() => world.tear_off(units.swap_remove(at)).unwrap(),
        3 => world.set_owner(unit, client).unwrap(),
        4 => world.clear_owner(unit).unwrap(),
        5 | 6 if world.set_owner(unit, other).is_ok() => {
            world.set_relevancy(unit, Relevancy::WithOwner).unwrap();
        }
        7 | 8 => world.set_group(unit, (rng.u8(..3) > 0).then_some(group)).unwrap(),
        9 => world.set_relevancy(unit, relevancy).unwrap(),
        10 => world.show(unit, client).unwrap(),
        11 => world.hide(unit, client).unwrap(),
        12 => world.reset_visibility(unit, client).unwrap(),
        13..=15 => world.join_group(client, group),
        16 | 17 => world.leave_group(client, group),
        _ => world[unit].change(rng),
    }
}

fn place_level(world: &mut World) -> Vec<Ref<Unit>> {
    let unit = Unit { open: 1, owner: 2, initial_or_owner: vec![3], ..Unit::default() };
    let mut place = |key| world.spawn_with(unit.clone(), Spawn::new().level_key(key)).unwrap();
    ["gate", "tower", "well"].map(&mut place).into()
}

type Held = BTreeMap<Ref<Unit>, (Unit, Option<Role>, bool)>;

fn held(world: &World) -> Held {
    let describe = |(it, unit): (_, &Unit)| (it, (unit.clone(), world.role(it), world.is_mine(it)));
    world.iter::<Unit>().map(describe).collect()
}

struct Pair {
    reader: Reader,
    connected: Client,
    ever_seen: BTreeSet<u64>,
    /// Whether the reader had all that there was, and the client has had no news since.
    is_current: bool,
    stale: Vec<Vec<u8>>,
}

impl Pair {
    fn follow(&mut self, now: Duration) {
        self.connected.receive(now);
        while self.connected.next_event().is_some() {
            self.is_current = false;
        }
        self.connected.send(now);
        self.ever_seen.extend(self.connected.world().iter::<Unit>().map(|(unit, _)| unit.id()));
    }

    /// Pulls and checks one page. True if it was a reset.
    fn pull(&mut self, game: &mut Game, limit: usize, seed: u64) -> bool {
        let bytes = self.reader.ask(game, limit);
        let page = self.reader.take(&bytes, game.now);
        let reset = page["reset"] == true;
        if reset {
            place_level(self.reader.replica.world_mut());
            while self.reader.replica.next_event().is_some() {}
        }
        let (truth, ours) = (held(self.connected.world()), held(self.reader.world()));
        // A level actor can start to replicate with no change that a client would report.
        let news = ids(&page).into_iter().any(|id| id < 1 << 62);
        assert!(ids(&page).len() <= limit);
        assert!(!self.is_current || reset || !news, "seed {seed}: told of {page}");
        for id in ids(&page) {
            assert!(self.ever_seen.contains(&id), "seed {seed}: actor {id} leaked");
            assert_eq!(ours.get(&Ref::from_id(id)), truth.get(&Ref::from_id(id)), "seed {seed}");
        }
        self.is_current = page["more"] == false;
        if self.is_current {
            assert_eq!(ours, truth, "seed {seed}");
        }
        self.stale.push(bytes);
        reset
    }
}

/// Gives the number of resets, besides each reader's first page.
fn run(protocol: &Protocol, seed: u64, config: FeedConfig) -> usize {
    let (mut rng, mut game) = (Rng::with_seed(seed), Game::with(protocol, config));
    // No rule ever names the last client, so it sees what the public does.
    let mut pairs: Vec<_> = (0..=CLIENTS)
        .map(|id| Pair {
            reader: Reader::of(protocol, (id < CLIENTS).then_some(ClientId::new(id))),
            connected: game.server.connect_local(ClientId::new(id)),
            ever_seen: BTreeSet::new(),
            is_current: false,
            stale: Vec::new(),
        })
        .collect();
    for pair in &mut pairs {
        pair.ever_seen.extend(place_level(pair.connected.world_mut()).into_iter().map(Ref::id));
    }
    let (mut units, mut resets, pace) = (place_level(game.world()), 0, rng.u8(1..16));
    for _ in 0..150 {
        let count = if rng.bool() { 1 } else { rng.usize(..8) };
        (0..count).for_each(|_| meddle(game.world(), &mut units, &mut rng));
        game.tick();
        for pair in &mut pairs {
            pair.follow(game.now);
            // A reader may be sent an actor again if it lost and regained it within the tick.
            pair.is_current &= count < 2;
            while rng.u8(..=pace) == 0 {
                let limit = [1, 2, 5, 100][rng.usize(..4)];
                match rng.u8(..6) {
                    0 => drop(pair.reader.ask(&mut game, limit)),
                    1 if !pair.stale.is_empty() => {
                        let old = &pair.stale[rng.usize(..pair.stale.len())];
                        if json(old)["after"].as_str() != pair.reader.replica.cursor() {
                            let result = pair.reader.replica.apply(old, game.now);
                            assert_eq!(result, Err(PageError::OutOfOrder), "seed {seed}");
                        }
                    }
                    _ => resets += usize::from(pair.pull(&mut game, limit, seed)),
                }
            }
        }
    }
    for pair in &mut pairs {
        let caught_up = (0..1000).any(|_| {
            resets += usize::from(pair.pull(&mut game, 3, seed));
            pair.is_current
        });
        assert!(caught_up, "seed {seed}");
    }
    resets - pairs.len()
}

/// `FEED_SEEDS=10000` runs more.
fn resets(config: impl Fn(u64) -> FeedConfig) -> usize {
    let protocol = Protocol::builder("units").actor::<Unit>().build().unwrap();
    let seeds = std::env::var("FEED_SEEDS").map_or(40, |count| count.parse().unwrap());
    (0..seeds).map(|seed| run(&protocol, seed, config(seed))).sum()
}

#[test]
fn readers_hold_what_clients_do_and_learn_nothing_else() {
    assert_eq!(resets(|_| FeedConfig::default()), 0);
}

#[test]
fn dropped_notes_cause_resets_and_never_holes() {
    assert!(resets(|seed| FeedConfig::default().max_notes(seed as usize % 40).page_bytes(900)) > 0);
}
