//! A client with an army sees by its nearest unit, whatever the cull distances around it.

use std::collections::HashSet;

use onrep::Viewer;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Default)]
struct Unit {
    #[rep(position)]
    place: [f64; 2],
    cull_distance: f32,
}

fn spawn(net: &mut Harness, place: [f64; 2], cull_distance: f32, options: Spawn) -> Ref<Unit> {
    let options = options.cull_distance(cull_distance);
    net.world().spawn_with(Unit { place, cull_distance }, options).unwrap()
}

/// What a client should hold now, given what it `held` a tick ago.
fn in_sight(world: &World, client: ClientId, held: &HashSet<Ref<Unit>>) -> HashSet<Ref<Unit>> {
    let own = world.iter::<Unit>().filter(|(id, _)| world.owning_client(*id) == Some(client));
    let viewers: Vec<_> = own.map(|(_, unit)| unit.place).collect();
    let is_seen = |(id, unit): &(Ref<Unit>, &Unit)| {
        let margin = if held.contains(id) { f64::from(0.1_f32) } else { 0.0 };
        let range = f64::from(unit.cull_distance) * (1.0 + margin);
        viewers.iter().any(|at| (at[0] - unit.place[0]).hypot(at[1] - unit.place[1]) <= range)
    };
    world.iter::<Unit>().filter(is_seen).map(|(id, _)| id).collect()
}

#[test]
fn armies_see_exactly_what_is_near_any_of_their_units() {
    for (seed, width) in [(1, 100.0), (2, 400.0), (3, 1500.0)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut net, clients) = joined::<Unit, 2>();
        let mut units = Vec::new();
        let mut held: [HashSet<_>; 2] = Default::default();
        let mut losses = 0;
        for tick in 0..120 {
            for _ in 0..if tick == 0 { 150 } else { random.usize(..8) / 7 } {
                let place = [(); 2].map(|()| random.f64() * width);
                let cull_distance = [5.0, 40.0, 50.0, 150.0][random.usize(..4)];
                let options = match clients.get(random.usize(..4)) {
                    Some(client) => Spawn::new().owner(*client),
                    None => Spawn::new(),
                };
                let velocity = [(); 2].map(|()| (random.f64() - 0.5) * 0.8);
                units.push((spawn(&mut net, place, cull_distance, options), velocity));
            }
            // Half of them stand still, so that only a viewer's move can reveal them.
            for (unit, velocity) in units.iter().step_by(2) {
                let place = &mut net.world()[*unit].place;
                *place = [place[0] + velocity[0], place[1] + velocity[1]];
            }
            let (chosen, _) = units[random.usize(..units.len())];
            match random.usize(..16) {
                0 => net.world().clear_owner(chosen).unwrap(),
                1 => net.world().set_owner(chosen, clients[0]).unwrap(),
                2 => net.world()[chosen].place = [random.f64() * width, 0.0],
                _ => {}
            }
            net.step();

            for (client, held) in clients.into_iter().zip(&mut held) {
                let expected = in_sight(net.world(), client, held);
                losses += held.difference(&expected).count();
                *held = net.world_of(client).iter::<Unit>().map(|(id, _)| id).collect();
                assert_eq!(*held, expected, "seed {seed}, tick {tick}");
            }
        }
        assert!(losses > 0, "seed {seed} tested little");
    }
}

#[test]
fn viewers_that_are_nowhere_do_not_blind_the_others() {
    let (mut net, [a]) = joined::<Unit, 1>();
    let near = spawn(&mut net, [195.0, 0.0], 10.0, Spawn::new());
    let far = spawn(&mut net, [205.0, 0.0], 10.0, Spawn::new());
    let line = (0..20).map(|post| [f64::from(post) * 10.0, 0.0]);
    let odd = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN].map(|value| [value, 0.0]);
    net.world().set_viewers(a, odd.into_iter().chain(line).map(Viewer::at));
    net.run_until_synced();
    assert_eq!([near, far].map(|unit| has(&mut net, a, unit)), [true, false]);
}

#[test]
fn a_shrinking_cull_distance_holds_at_every_scale() {
    let (mut net, [a]) = joined::<Unit, 1>();
    let me = spawn(&mut net, [0.0; 2], 150.0, Spawn::new().owner(a));
    let zone = spawn(&mut net, [0.0; 2], 150.0, Spawn::new());
    let tower = spawn(&mut net, [300.0, 0.0], 150.0, Spawn::new());
    let mut distance = 150.0;
    while distance > 0.8 {
        net.world().set_cull_distance(zone, distance).unwrap();
        for (share, is_seen) in [(0.99, true), (1.09, true), (1.11, false), (1.01, false)] {
            net.world()[me].place = [0.0, f64::from(distance) * share];
            net.step();
            assert_eq!(has(&mut net, a, zone), is_seen, "{share} of {distance} m");
        }
        distance *= 0.7;
    }
    net.world().despawn(zone).unwrap();
    net.run_for(ms(1000));
    net.world()[me].place = [151.0, 0.0];
    net.step();
    assert!(has(&mut net, a, tower));
}
