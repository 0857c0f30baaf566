//! Actors that ride on a level's actors, or refer to them, as that level comes and goes.

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::{Change, Placement, Pose};

use super::*;

#[derive(Actor, Default)]
#[actor(history = 0.5)]
struct Body {
    #[rep(position, interpolate)]
    place: Placement,
}

#[derive(Actor, Default)]
struct Lever {
    #[rep(notify = linked)]
    target: Ref<Body>,
    links: u32,
}

impl Lever {
    fn linked(&mut self, cx: &mut Context<Self>, _: &Ref<Body>) {
        self.links += u32::from(cx.contains(self.target));
    }
}

#[derive(Actor, Default)]
#[actor(with_motion)]
struct Bat {
    #[rep(position, interpolate)]
    at: [f32; 3],
}

fn protocol() -> Protocol {
    Protocol::builder("lifts").actor::<Body>().actor::<Lever>().actor::<Bat>().build().unwrap()
}

fn place_lift(world: &mut World) -> Ref<Body> {
    world.spawn_with(Body { place: Placement::at([5.0, 0.0, 0.0]) }, key(DOCKS, 0)).unwrap()
}

/// A rider at 41, on a lift that was placed at 5. The client has yet to place the lift.
fn riding(link: Conditions) -> (Harness, ClientId, Ref<Body>) {
    let mut net = Harness::new(&protocol());
    net.world().hold_back_level(DOCKS);
    let lift = place_lift(net.world());
    net.world()[lift].place.position[0] = 40.0;
    let rider = net.world().spawn(Body::default()).unwrap();
    net.world().attach(rider, lift, Pose::at([1.0, 0.0, 0.0])).unwrap();
    let me = net.add_client(link.delay(Duration::from_millis(50)));
    net.run_until_synced();
    (net, me, rider)
}

#[test]
fn a_rider_stays_put_as_its_lift_is_placed_late_and_as_its_level_restarts() {
    for seed in 0..8 {
        let (mut net, me, rider) = riding(Conditions::default().loss(0.1).seed(seed));
        for _round in 0..2 {
            for _ in 0..90 {
                if !net.client_world(me).unplaced_levels().is_empty() {
                    place_lift(net.world_of(me));
                }
                let drawn = net.client_world(me).pose(rider).unwrap().position[0];
                assert!((drawn - 41.0).abs() < 0.1, "seed {seed}: {drawn}");
                net.step();
            }
            net.world().unload_level(DOCKS);
            place_lift(net.world());
        }
    }
}

#[test]
fn a_rider_moves_with_its_lift_once_that_is_synced() {
    let (mut net, me, rider) = riding(Conditions::default());
    let lift = place_lift(net.world_of(me));
    net.run_until_synced();
    for _ in 0..30 {
        net.world()[lift].place.position[0] += 0.1;
        net.step();
        let [lift, rider] =
            [lift, rider].map(|it| net.client_world(me).pose(it).unwrap().position[0]);
        assert!((rider - lift - 1.0).abs() < 0.01, "{rider} on {lift}");
    }
}

#[test]
fn a_feed_readers_mirror_hears_that_a_rider_has_moved() {
    let (mut net, _, rider) = riding(Conditions::default());
    net.server().enable_feed(FeedConfig::default());
    let mut reader = Replica::new(&protocol(), ClientConfig::default());
    for turn in 0..3 {
        net.world()[DOCKS.actor::<Body>("door 0")].place.position[0] += 5.0;
        net.step();
        let page = net.server().feed_page(None, reader.cursor(), 100).unwrap();
        reader.apply(&page, Duration::ZERO).unwrap();
        while reader.next_event().is_some() {}
        let changes = reader.world_mut().drain_changes();
        let has_moved =
            changes.iter().any(|it| matches!(it, Change::Moved(it) if *it == rider.any()));
        assert_eq!(has_moved, turn > 0);
    }
}

#[test]
fn a_mirror_hears_when_placing_replaces_an_actor_that_came_first() {
    let (mut net, me) = joined(Conditions::default());
    place(net.world(), DOCKS, 1);
    net.world()[door(DOCKS, 0)].angle = 1;
    net.run_until_synced();
    assert_eq!(net.world_of(me).drain_changes().len(), 1);
    settle(&mut net, 1);
    let changes = net.world_of(me).drain_changes();
    assert!(matches!(changes[..], [Change::Removed { .. }, Change::Added(_)]), "{changes:?}");
}

#[test]
fn an_untouched_actor_is_notified_when_its_target_comes_with_another_level() {
    let mut net = Harness::new(&protocol());
    let me = net.add_client(Conditions::default());
    let place_lever = |world: &mut World| {
        world.spawn_with(Lever { target: DOCKS.actor("door 0"), links: 0 }, key(TOWN, 0)).unwrap()
    };
    place_lever(net.world());
    let lever = place_lever(net.world_of(me));
    for round in 1..=2 {
        place_lift(net.world());
        net.run_until_synced();
        place_lift(net.world_of(me));
        net.run_until_synced();
        assert_eq!(net.client_world(me)[lever].links, round);
        net.world().unload_level(DOCKS);
    }
}

#[test]
fn a_level_is_synced_only_once_its_actors_with_motion_have_appeared() {
    let (mut net, me, _) = riding(Conditions::default());
    let bat = net.world().spawn_with(Bat::default(), Spawn::new().in_level(DOCKS)).unwrap();
    place_lift(net.world_of(me));
    net.run_until(|net| {
        net.world()[bat].at[0] += 0.1;
        net.take_events(me).iter().any(|it| matches!(it, ClientEvent::LevelSynced(_)))
    });
    assert!(net.client_world(me).contains(bat));
}
