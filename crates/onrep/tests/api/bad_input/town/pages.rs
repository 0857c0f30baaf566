//! Pages of the feed with forged levels. A replica refuses one whole, drops its world, or reads on.

use std::time::Duration;

use fastrand::Rng;
use onrep::feed::{FeedConfig, PageError, Replica};
use onrep::prelude::*;
use onrep::{Level, Limits};
use serde_json::{Value, json};

use super::scene::*;
use crate::bad_input::seeds::for_each_seed;

struct Reader {
    replica: Replica,
    /// An honest first page, whose envelope the forged ones borrow.
    envelope: Value,
    /// Why the replica last dropped its world.
    dropped: Option<String>,
}

impl Reader {
    fn new() -> Self {
        let protocol = protocol(Limits::default());
        let mut server = Server::new(&protocol, ServerConfig::default());
        server.enable_feed(FeedConfig::default());
        server.send(Duration::ZERO);
        let envelope = serde_json::from_slice(&server.feed_page(None, None, 1).unwrap()).unwrap();
        let replica = Replica::new(&protocol, ClientConfig::default().max_world_bytes(64 << 10));
        Self { replica, envelope, dropped: None }
    }

    /// Applies a page that follows the last. A null `levels` is left out.
    fn apply(&mut self, levels: Value, changes: Vec<Value>) -> Result<(), PageError> {
        let mut page = self.envelope.clone();
        page["after"] = json!(self.replica.cursor());
        page["reset"] = json!(self.replica.cursor().is_none());
        page["levels"] = levels;
        page["changes"] = json!(changes);
        page.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.replica.apply(page.to_string().as_bytes(), Duration::ZERO)?;
        while let Some(event) = self.replica.next_event() {
            if let ClientEvent::Disconnected(reason) = event {
                self.dropped = Some(reason.to_string());
            }
        }
        Ok(())
    }

    #[track_caller]
    fn assert_dropped(&self, naming: &str) {
        assert!(self.dropped.as_ref().is_some_and(|it| it.contains(naming)), "{:?}", self.dropped);
        assert!(self.replica.world().is_empty() && self.replica.cursor().is_none());
    }
}

fn docks(placing: u64) -> Value {
    json!([{"name": "docks", "placing": placing}])
}

fn door(id: u64, level: &str) -> Value {
    json!({"id": id, "level": level, "type": "Door", "fields": {"swing": 1}})
}

fn removal(id: u64, level: &str, reason: &str) -> Value {
    json!({"id": id, "level": level, "removed": reason})
}

#[test]
fn each_fault_is_named_and_its_page_refused_whole() {
    let twice = |name, placing| json!([docks(1)[0], {"name": name, "placing": placing}]);
    let faults = [
        (json!({}), door(1, "docks"), ".levels"),
        (json!([7]), door(1, "docks"), ".levels[0]"),
        (json!([{"name": "docks"}]), door(1, "docks"), "`placing` is missing"),
        (json!([{"placing": 1}]), door(1, "docks"), "`name` is missing"),
        (json!([{"name": 7, "placing": 1}]), door(1, "docks"), ".levels[0].name"),
        (json!([{"name": "docks", "placing": -1}]), door(1, "docks"), ".levels[0].placing"),
        (twice("docks", 2), door(1, "docks"), "twice"),
        (twice("keep", 1), door(1, "docks"), "twice"),
        (docks(1), json!({"id": 1, "level": 7, "removed": "destroyed"}), ".changes[0].level"),
        (docks(1), removal(1, "docks", "unloaded"), ".changes[0].removed"),
    ];
    for (levels, change, naming) in faults {
        let mut reader = Reader::new();
        let error = reader.apply(levels, vec![change]).expect_err(naming).to_string();
        assert!(error.contains(naming), "{naming}: {error}");
        assert!(reader.replica.next_event().is_none() && reader.replica.cursor().is_none());
    }
}

#[test]
fn levels_and_ends_count_against_max_world_bytes() {
    let mut reader = Reader::new();
    let levels = (0..2000).map(|n| json!({"name": n.to_string(), "placing": n}));
    reader.apply(levels.collect(), Vec::new()).unwrap();
    reader.assert_dropped("max_world_bytes");

    let mut reader = Reader::new();
    let ends = (0..2000).map(|n| removal(1 << 62 | n, "docks", "destroyed"));
    reader.apply(docks(1), ends.collect()).unwrap();
    reader.assert_dropped("max_world_bytes");
}

/// A page's worth of actors of the docks, each of which goes out of sight again.
fn passing_doors(page: u64) -> Vec<Value> {
    let ids = (0..50).map(|n| 1 << 62 | page << 8 | n);
    ids.flat_map(|id| [door(id, "docks"), removal(id, "docks", "irrelevant")]).collect()
}

#[test]
fn the_actors_that_a_level_has_had_count_against_max_world_bytes_until_it_is_unloaded() {
    let mut reader = Reader::new();
    for page in 0..100 {
        reader.apply(docks(page), passing_doors(page)).unwrap();
        reader.apply(Value::Null, passing_doors(page)).unwrap();
    }
    assert_eq!(reader.dropped, None);
    for page in 0..100 {
        if reader.dropped.is_none() {
            reader.apply(Value::Null, passing_doors(page)).unwrap();
        }
    }
    reader.assert_dropped("max_world_bytes");
}

#[test]
fn a_replica_survives_levels_ends_and_respawns_in_any_order() {
    const NAMES: [&str; 2] = ["docks", "keep"];
    for_each_seed(0..40, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut reader = Reader::new();
        let level = |rng: &mut Rng| Level::new(rng.choice(NAMES).unwrap());
        let key = |rng: &mut Rng| rng.choice(["a", "b"]).unwrap();
        for _ in 0..40 {
            let mut levels = Vec::new();
            for (parity, name) in (0..).zip(NAMES) {
                if rng.u8(..4) > 0 {
                    levels.push(json!({"name": name, "placing": 2 * rng.u64(..2) + parity}));
                }
            }
            let mut changes = Vec::new();
            for _ in 0..rng.u8(..6) {
                let placed = level(&mut rng).actor::<Door>(key(&mut rng)).id();
                let id = if rng.u8(..4) == 0 { rng.u64(1..3) } else { placed };
                let named = level(&mut rng);
                let reason = rng.choice(["destroyed", "irrelevant", "torn_off"]).unwrap();
                let is_removal = rng.bool();
                changes.push(match is_removal {
                    true => removal(id, named.name(), reason),
                    false => door(id, named.name()),
                });
            }
            let levels = if rng.u8(..3) == 0 { json!(levels) } else { Value::Null };
            reader.apply(levels, changes).unwrap();
            let world = reader.replica.world_mut();
            let options = Spawn::new().level_key(key(&mut rng)).in_level(level(&mut rng));
            match rng.u8(..6) {
                0 => world.unload_level(level(&mut rng)),
                1..4 => _ = world.spawn_with(Door::default(), options),
                _ => {}
            }
        }
        assert_eq!(reader.dropped, None);
        assert!(reader.replica.world().len() <= 6, "an id has two actors");
    });
}
