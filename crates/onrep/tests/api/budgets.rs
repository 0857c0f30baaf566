//! Sharing a thin link: the rate holds, nothing starves, and what arrives is fresh.

use onrep::Viewer;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

fn budgeted(bytes_per_second: u32) -> Harness {
    Harness::with_config(
        &protocol_of::<Pawn>(),
        ServerConfig::default().bandwidth(bytes_per_second),
    )
}

/// Pawns in a row that leads away from the origin, spawned farthest first.
fn row(net: &mut Harness, count: usize) -> Vec<Ref<Pawn>> {
    let mut spawn = |at: usize| {
        let actor = Pawn { place: [at as f32, 0.0, 0.0], load: noise(20, 1), ..Pawn::default() };
        net.world().spawn_with(actor, Spawn::new().cull_distance(count as f32)).unwrap()
    };
    let mut actors: Vec<_> = (0..count).rev().map(&mut spawn).collect();
    actors.reverse();
    actors
}

fn watcher(net: &mut Harness, link: Conditions) -> ClientId {
    let client = net.add_client(link);
    net.world().set_viewers(client, [Viewer::at([0.0; 3])]);
    client
}

/// Changes every pawn in each tick, and gives the greatest age in ticks of an update on arrival.
fn churn(net: &mut Harness, client: ClientId, ticks: u32) -> u32 {
    let (mut rng, mut oldest) = (fastrand::Rng::with_seed(1), 0);
    net.take_events(client);
    for _ in 0..ticks {
        net.world()
            .each::<Pawn>(|_, pawn| (pawn.health, pawn.armour) = (pawn.health + 1, rng.u32(..)));
        net.step();
        for event in net.take_events(client) {
            if let ClientEvent::Changed(actor) = event {
                let actor = net.world().cast::<Pawn>(actor).unwrap();
                oldest = oldest.max(net.world()[actor].health - net.world_of(client)[actor].health);
            }
        }
    }
    oldest
}

#[test]
fn the_budget_is_held_and_used_and_no_actor_starves() {
    let mut net = budgeted(6000);
    let (actors, a) = (row(&mut net, 200), watcher(&mut net, Conditions::default()));
    net.run_until_synced();
    let before = downloaded(&net, a);
    assert_eq!(churn(&mut net, a, 300), 0);
    let rate = (downloaded(&net, a) - before) / 10;
    assert!((5400..=6300).contains(&rate), "{rate} bytes a second");
    let updates: Vec<_> = actors.iter().map(|actor| heard(&mut net, a, *actor).len()).collect();
    assert!(updates.iter().all(|count| *count >= 5), "{updates:?}");
    assert!(updates[0] > updates[199] * 3 / 2, "{updates:?}");
}

#[test]
fn priority_sets_an_actors_share() {
    let mut net = budgeted(3000);
    let a = net.add_client(Conditions::default());
    let actors: Vec<_> = (0..100).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.world().set_priority(actors[50], 4.0).unwrap();
    net.run_until_synced();
    churn(&mut net, a, 300);
    let [plain, urgent] = [49, 50].map(|at| heard(&mut net, a, actors[at]).len());
    assert!((plain * 5 / 2..plain * 6).contains(&urgent), "{plain} and {urgent}");
}

#[test]
fn state_is_fresh_on_a_link_thinner_than_any_budget() {
    let (mut net, []) = joined::<Pawn, 0>();
    let link = Conditions::default().delay(ms(30)).bandwidth(8000);
    let (actors, a) = (row(&mut net, 200), watcher(&mut net, link));
    net.run_until_synced();
    let oldest = churn(&mut net, a, 300);
    assert!(oldest <= 10, "an update was {oldest} ticks old");
    assert!(actors.iter().all(|actor| net.world_of(a)[*actor].health > 200));
}

#[test]
fn a_large_actor_does_not_starve_among_small_busy_ones() {
    for size in [900, 20_000] {
        let mut net = budgeted(6000);
        let (actors, a) = (row(&mut net, 100), watcher(&mut net, Conditions::default()));
        net.run_until_synced();
        net.world()[actors[99]].load = noise(size, 2);
        churn(&mut net, a, 300);
        assert_eq!(net.world_of(a)[actors[99]].load.len(), size);
        assert!(net.world_of(a)[actors[0]].health > 270);
    }
}

#[test]
fn one_clients_budget_does_not_slow_another() {
    let (mut net, []) = joined::<Pawn, 0>();
    let actors = row(&mut net, 100);
    let [slow, fast] = [(); 2].map(|()| watcher(&mut net, Conditions::default()));
    net.run_until_synced();
    net.server().set_bandwidth(slow, Some(1000)).unwrap();
    churn(&mut net, fast, 30);
    assert!(actors.iter().all(|actor| net.world_of(fast)[*actor].health == 30));
    assert!(actors.iter().any(|actor| net.world_of(slow)[*actor].health < 20));
}

#[test]
fn a_join_streams_the_nearest_first_and_says_when_it_is_complete() {
    let mut net = budgeted(6000);
    let (actors, a) = (row(&mut net, 400), watcher(&mut net, Conditions::default()));
    net.run_until(|net| net.world_of(a).len() >= 100);
    let arrived: Vec<_> = actors.iter().map(|actor| has(&mut net, a, *actor)).collect();
    assert!(arrived[..80].iter().all(|it| *it) && !arrived[150..].contains(&true), "{arrived:?}");
    assert!(!net.client(a).is_synced());
    net.run_until(|net| net.client(a).is_synced());
    assert_eq!(net.world_of(a).len(), 400);
}

#[test]
fn a_join_completes_though_the_world_never_rests() {
    let mut net = budgeted(6000);
    let (_, a) = (row(&mut net, 200), watcher(&mut net, rough(1)));
    net.run_until(|net| {
        net.world().each::<Pawn>(|_, pawn| pawn.armour += 999);
        net.client(a).is_synced()
    });
    assert_eq!(net.world_of(a).len(), 200);
    net.run_for(ms(2000));
    let synced = |event: &&ServerEvent| matches!(event, ServerEvent::Synced(_));
    assert_eq!(net.take_server_events().iter().filter(synced).count(), 1);
}
