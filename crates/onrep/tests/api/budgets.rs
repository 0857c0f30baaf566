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

#[test]
fn shares_follow_priorities_that_are_close_together() {
    let mut net = budgeted(3000);
    let a = net.add_client(Conditions::default());
    let mut spawn = |priority| -> Vec<_> {
        (0..60).map(|_| pawn(&mut net, Spawn::new().priority(priority))).collect()
    };
    let groups = [spawn(1.0), spawn(1.2)];
    net.run_until_synced();
    churn(&mut net, a, 300);
    let [plain, raised] = groups
        .map(|group| group.iter().map(|actor| heard(&mut net, a, *actor).len()).sum::<usize>());
    let ratio = raised as f64 / plain as f64;
    assert!((1.1..1.3).contains(&ratio), "{plain} and {raised}");
}

#[test]
fn a_player_gets_its_own_actor_more_often_than_others() {
    let mut net = budgeted(3000);
    let a = net.add_client(Conditions::default());
    let others: Vec<_> = (0..100).map(|_| pawn(&mut net, Spawn::new())).collect();
    let own = pawn(&mut net, Spawn::new().owner(a));
    net.run_until_synced();
    churn(&mut net, a, 300);
    let [other, own] = [others[0], own].map(|actor| heard(&mut net, a, actor).len());
    assert!(own > other * 5 / 2, "{other} and {own}");
}

#[test]
fn what_a_client_holds_stays_fresh_through_a_burst_of_spawns() {
    let mut net = budgeted(6000);
    let a = watcher(&mut net, Conditions::default());
    let held = row(&mut net, 20);
    net.run_until_synced();
    for _ in 0..3000 {
        pawn(&mut net, Spawn::new().priority(50.0));
    }
    for tick in 1..=100 {
        held.iter().for_each(|actor| net.world()[*actor].health = tick);
        net.step();
        let oldest = held.iter().map(|actor| net.world_of(a)[*actor].health).min().unwrap();
        assert!(oldest + 1 >= tick, "at tick {tick} an actor is of tick {oldest}");
    }
    assert!((200..3000).contains(&net.world_of(a).len()), "{}", net.world_of(a).len());
}

#[test]
fn spawns_and_updates_both_go_on_a_link_of_a_few_bytes_a_tick() {
    let mut net = budgeted(300);
    let (held, a) = (row(&mut net, 10), watcher(&mut net, Conditions::default()));
    net.run_until_synced();
    for _ in 0..2000 {
        pawn(&mut net, Spawn::new());
    }
    for tick in 1..=900 {
        held.iter().for_each(|actor| net.world()[*actor].health = tick);
        net.step();
    }
    assert!(held.iter().all(|actor| net.world_of(a)[*actor].health > 800));
    assert!((30..2000).contains(&net.world_of(a).len()), "{}", net.world_of(a).len());
}

#[test]
fn a_join_follows_a_viewer_that_moves_meanwhile() {
    let mut net = budgeted(6000);
    let a = watcher(&mut net, Conditions::default());
    let at = |x: usize| Pawn { place: [x as f32, 0.0, 0.0], load: noise(20, 1), ..Pawn::default() };
    let actors: Vec<_> = (0..2000).map(|x| net.world().spawn(at(x)).unwrap()).collect();
    net.run_for(ms(1000));
    assert!(has(&mut net, a, actors[50]) && !has(&mut net, a, actors[1999]));
    net.world().set_viewers(a, [Viewer::at([2000.0, 0.0, 0.0])]);
    net.run_for(ms(1000));
    assert!(actors[1950..].iter().all(|actor| has(&mut net, a, *actor)));
    assert!(!has(&mut net, a, actors[1000]));
}

#[test]
fn a_raised_priority_ends_a_long_wait() {
    let mut net = budgeted(3000);
    let a = net.add_client(Conditions::default());
    let actors: Vec<_> = (0..100).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.run_until_synced();
    net.world().set_priority(actors[0], 0.001).unwrap();
    churn(&mut net, a, 60);
    let stale = net.world_of(a)[actors[0]].health;
    assert!(stale < 10);
    net.world().set_priority(actors[0], 10.0).unwrap();
    churn(&mut net, a, 3);
    assert!(net.world_of(a)[actors[0]].health > 60);
}

/// Steps with every pawn changing, and gives the bytes of each tick.
fn bytes_by_tick(net: &mut Harness, client: ClientId, ticks: u32) -> Vec<u64> {
    let step = |_| {
        let before = downloaded(net, client);
        net.world().each::<Pawn>(|_, pawn| {
            pawn.health += 1;
            pawn.armour = fastrand::Rng::with_seed(pawn.health.into()).u32(..);
        });
        net.step();
        downloaded(net, client) - before
    };
    (0..ticks).map(step).collect()
}

#[test]
fn a_wide_full_link_is_used_evenly_and_shared_by_priority() {
    let mut net = budgeted(30_000);
    let a = net.add_client(Conditions::default().delay(ms(50)));
    let mut spawn = |priority| -> Vec<_> {
        (0..400).map(|_| pawn(&mut net, Spawn::new().priority(priority))).collect()
    };
    let groups = [spawn(1.0), spawn(2.5)];
    net.run_until_synced();
    let bytes = bytes_by_tick(&mut net, a, 260);
    let steady = &bytes[60..];
    assert!((970..=1010).contains(&(steady.iter().sum::<u64>() / 200)), "{bytes:?}");
    assert!(steady.iter().all(|bytes| (650..1350).contains(bytes)), "{bytes:?}");
    let [plain, raised] = groups
        .map(|group| group.iter().map(|actor| heard(&mut net, a, *actor).len()).sum::<usize>());
    assert!((2.1..2.7).contains(&(raised as f64 / plain as f64)), "{plain} and {raised}");
}

#[test]
fn a_full_link_follows_its_budget_down_and_up() {
    let mut net = budgeted(30_000);
    let a = net.add_client(Conditions::default().delay(ms(50)));
    let actors: Vec<_> = (0..2500).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.run_until_synced();
    for rate in [90_000, 3000, 150_000, 30_000] {
        net.server().set_bandwidth(a, Some(rate)).unwrap();
        let second: u64 = bytes_by_tick(&mut net, a, 60)[30..].iter().sum();
        assert!(second.abs_diff(rate.into()) <= u64::from(rate) / 20, "{second} of {rate}");
    }
    net.server().set_bandwidth(a, None).unwrap();
    churn(&mut net, a, 30);
    let newest = net.world()[actors[0]].health;
    assert!(actors.iter().all(|actor| net.world_of(a)[*actor].health + 2 >= newest));
}

#[test]
fn an_urgent_actor_keeps_its_share_when_the_budget_collapses() {
    let mut net = budgeted(90_000);
    let a = net.add_client(Conditions::default());
    let actors: Vec<_> = (0..2500).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.world().set_priority(actors[1234], 100.0).unwrap();
    net.run_until_synced();
    bytes_by_tick(&mut net, a, 30);
    net.server().set_bandwidth(a, Some(3000)).unwrap();
    // Each of the others now waits about 150 ticks, and this one a hundredth of that.
    for _ in 0..90 {
        bytes_by_tick(&mut net, a, 1);
        let behind = net.world()[actors[1234]].health - net.world_of(a)[actors[1234]].health;
        assert!(behind <= 5, "{behind} ticks behind");
    }
}

#[test]
fn a_last_change_arrives_over_a_full_and_lossy_link() {
    for seed in 0..5 {
        let mut net = budgeted(20_000);
        let a = net.add_client(rough(seed));
        let mut actors: Vec<_> = (0..400).map(|_| pawn(&mut net, Spawn::new())).collect();
        net.run_until_synced();
        for tick in 0..40 {
            bytes_by_tick(&mut net, a, 1);
            // Each of these finds some pair that waits for a later tick.
            net.world().despawn(actors.swap_remove(tick)).unwrap();
            actors.push(pawn(&mut net, Spawn::new()));
            net.world().set_owner(actors[100 + tick], a).unwrap();
        }
        net.run_for(ms(5000));
        assert_eq!(net.world_of(a).len(), actors.len());
        for actor in actors {
            let health = net.world()[actor].health;
            assert_eq!(net.world_of(a)[actor].health, health);
        }
    }
}
