//! A field of many references hears once a frame of the targets that have arrived.

use std::collections::HashSet;

use onrep::prelude::*;
use onrep::testing::Harness;

use crate::counted::{Counted, take_loads};
use crate::scene::rough;

#[derive(Actor, Default)]
struct Unit {
    #[rep]
    health: u8,
}

type Member = (Ref<Unit>, Counted);

#[derive(Actor, Default)]
struct Roster {
    #[rep(notify = on_members)]
    members: Vec<Member>,
    #[rep(edits = on_reserves)]
    reserves: Vec<Ref<Unit>>,
    /// How many members resolved at each notification.
    present: Vec<usize>,
    /// The `old` of the last notification.
    old_members: Vec<Member>,
    /// The index of each reserve that was reported as changed.
    reported: Vec<usize>,
}

impl Roster {
    fn on_members(&mut self, cx: &mut Context<Self>, old: &Vec<Member>) {
        self.old_members.clone_from(old);
        self.present.push(self.members.iter().filter(|member| cx.contains(member.0)).count());
    }

    fn on_reserves(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Ref<Unit>>]) {
        for edit in edits {
            if let Edit::Change { at, old, new } = edit
                && old == new
            {
                assert!(cx.contains(*new));
                self.reported.push(*at);
            }
        }
    }
}

/// A client that has a roster, and none of this many units.
fn hidden(
    link: onrep::link::Conditions,
    count: usize,
) -> (Harness, ClientId, Ref<Roster>, Vec<Ref<Unit>>) {
    let protocol = Protocol::builder("roster").actor::<Roster>().actor::<Unit>().build().unwrap();
    let mut net = Harness::new(&protocol);
    let client = net.add_client(link);
    let roster = net.world().spawn(Roster::default()).unwrap();
    let mut units = Vec::new();
    for _ in 0..count {
        let unit = net.world().spawn(Unit::default()).unwrap();
        net.world().hide(unit, client).unwrap();
        units.push(unit);
    }
    net.run_until_synced();
    (net, client, roster, units)
}

#[test]
fn targets_that_arrive_together_cost_one_notification() {
    let (mut net, client, roster, units) = hidden(Default::default(), 1000);
    net.world()[roster].members = units.iter().map(|unit| (*unit, Counted(0))).collect();
    net.run_until_synced();
    take_loads();
    for unit in units {
        net.world().show(unit, client).unwrap();
    }
    net.run_until_synced();
    assert_eq!(net.world_of(client)[roster].present, [0, 1000]);
    assert_eq!(take_loads(), 1000);
}

#[test]
fn targets_that_arrive_over_many_frames_cost_one_copy_of_the_list() {
    let (mut net, client, roster, units) = hidden(Default::default(), 1000);
    net.world()[roster].members = units.iter().map(|unit| (*unit, Counted(0))).collect();
    net.run_until_synced();
    take_loads();
    for arrivals in units.chunks(10) {
        for unit in arrivals {
            net.world().show(*unit, client).unwrap();
        }
        // A change to another field leaves the copy as it is.
        net.world()[roster].reserves.push(arrivals[0]);
        net.step();
    }
    net.run_until_synced();
    assert_eq!(net.world_of(client)[roster].present.len(), 101);
    assert_eq!(take_loads(), 1000);
}

#[test]
fn old_value_at_an_arrival_is_the_last_one_received() {
    let (mut net, client, roster, units) = hidden(Default::default(), 100);
    net.world()[roster].members = units.iter().map(|unit| (*unit, Counted(0))).collect();
    for (position, unit) in units.into_iter().enumerate() {
        if position % 3 == 0 {
            net.world()[roster].members[position].1 = Counted(1);
        }
        net.run_until_synced();
        net.world_of(client)[roster].members.clear();
        net.world().show(unit, client).unwrap();
        net.run_until_synced();
        let received = net.world()[roster].members.clone();
        assert_eq!(net.world_of(client)[roster].old_members, received, "at {position}");
    }
}

#[test]
fn each_element_is_reported_once_when_its_target_arrives_whatever_edits_came_before() {
    for seed in 0..4 {
        let (mut net, client, roster, units) = hidden(rough(seed), 200);
        let mut rng = fastrand::Rng::with_seed(seed);
        net.world()[roster].reserves = units[..100].to_vec();
        for _ in 0..100 {
            let reserves = &mut net.world()[roster].reserves;
            reserves.remove(rng.usize(..100));
            reserves.insert(rng.usize(..100), units[rng.usize(..200)]);
            reserves[rng.usize(..100)] = units[rng.usize(..200)];
            net.step();
        }
        net.run_until_synced();
        net.take_events(client);

        // A unit that the roster no longer names is no news to it.
        let named: HashSet<_> = net.world()[roster].reserves.iter().copied().collect();
        for unit in units.iter().filter(|unit| !named.contains(unit)) {
            net.world().show(*unit, client).unwrap();
        }
        net.run_until_synced();
        assert!(!net.take_events(client).iter().any(|it| matches!(it, ClientEvent::Changed(_))));

        for unit in units.iter().filter(|unit| named.contains(unit)) {
            net.world().show(*unit, client).unwrap();
            net.step();
        }
        net.run_until_synced();
        let mut reported = net.world_of(client)[roster].reported.clone();
        reported.sort_unstable();
        assert_eq!(reported, (0..100).collect::<Vec<_>>(), "seed {seed}");
    }
}
