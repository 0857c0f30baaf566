//! A tick reads only the actors that were touched, however many there are.

use std::cell::Cell;

use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Position, Viewer};

thread_local! {
    /// How often the library has looked at an actor's fields or position.
    static READS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Replicate, Clone, Default)]
struct Spot(f64);

impl Position for Spot {
    fn position(&self) -> [f64; 3] {
        READS.set(READS.get() + 1);
        [self.0, 0.0, 0.0]
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 500.0)]
struct Rock {
    #[rep(position)]
    at: Spot,
    #[rep(when = is_read)]
    ore: u32,
}

impl Rock {
    fn is_read(&self) -> bool {
        READS.set(READS.get() + 1);
        true
    }
}

/// The reads of ten ticks in which `touched` of the rocks change.
fn reads(rocks: u32, touched: usize) -> usize {
    let mut net = Harness::new(&Protocol::builder("rocks").actor::<Rock>().build().unwrap());
    let host = net.add_host();
    net.world().set_viewers(host, [Viewer::Point([0.0; 3])]);
    let spawn = |at: u32| net.world().spawn(Rock { at: Spot(at.into()), ore: 0 }).unwrap();
    let rocks: Vec<_> = (0..rocks).map(spawn).collect();
    net.run_until_synced();
    READS.set(0);
    for _ in 0..10 {
        rocks[..touched].iter().for_each(|rock| net.world()[*rock].ore += 1);
        net.step();
    }
    assert!(rocks[..touched].iter().all(|rock| net.world_of(host)[*rock].ore == 10));
    READS.get()
}

#[test]
fn a_tick_reads_only_touched_actors() {
    assert_eq!(reads(5000, 0), 0);
    assert_eq!(reads(5000, 5), reads(50, 5));
    assert_eq!(reads(5000, 10), 2 * reads(5000, 5));
    assert!(reads(50, 5) > 0);
}
