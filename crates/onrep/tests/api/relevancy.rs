//! Which clients get an actor: distance, owners, groups, and showing or hiding it.

use onrep::Viewer;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

fn at(net: &mut Harness, place: [f32; 3], options: Spawn) -> Ref<Pawn> {
    net.world().spawn_with(Pawn { place, ..Pawn::default() }, options).unwrap()
}

fn near() -> Spawn {
    Spawn::new().cull_distance(100.0)
}

fn sees<const N: usize>(net: &mut Harness, client: ClientId, actors: [Ref<Pawn>; N]) -> [bool; N] {
    net.run_until_synced();
    actors.map(|actor| has(net, client, actor))
}

#[test]
fn distance_is_a_sphere_around_each_viewer() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let places = [[99.0, 0.0, 0.0], [-80.0, 80.0, 0.0], [0.0, 0.0, 101.0], [5000.0, 0.0, 0.0]];
    let actors = places.map(|place| at(&mut net, place, near()));
    assert_eq!(sees(&mut net, a, actors), [false; 4]);
    let me = pawn(&mut net, Spawn::new().owner(a));
    assert_eq!(sees(&mut net, a, actors), [true, false, false, false]);
    net.world().set_viewers(a, [me.into(), Viewer::at([5050.0, 0.0])]);
    assert_eq!(sees(&mut net, a, actors), [true, false, false, true]);
    net.world().set_cull_distance(actors[1], 120.0).unwrap();
    net.world()[me].place = [-20.0, 0.0, 20.0];
    assert_eq!(sees(&mut net, a, actors), [false, true, true, true]);
}

#[test]
fn a_type_sets_the_distance_in_two_dimensions_and_an_actor_overrides_it() {
    #[derive(Actor, Default)]
    #[actor(cull_distance = 10)]
    struct Dot {
        #[rep(position)]
        place: [f64; 2],
    }
    let (mut net, [a]) = joined::<Dot, 1>();
    net.world().set_viewers(a, [Viewer::at([1e12, 0.0])]);
    let dots = [(9.0, Spawn::new()), (11.0, Spawn::new()), (11.0, near())];
    let dots =
        dots.map(|(y, options)| net.world().spawn_with(Dot { place: [1e12, y] }, options).unwrap());
    net.run_until_synced();
    assert_eq!(dots.map(|dot| has(&mut net, a, dot)), [true, false, true]);
}

#[test]
fn an_actor_on_the_edge_does_not_flicker() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    net.world().set_viewers(a, [Viewer::at([0.0; 3])]);
    let actor = pawn(&mut net, near());
    for x in [98.0, 104.0].repeat(20).into_iter().chain([111.0, 104.0, 101.0]) {
        net.world()[actor].place[0] = x;
        net.step();
    }
    let mut story = story(&mut net, a);
    story.retain(|line| line != "changed");
    assert_eq!(story, ["spawned", "Irrelevant"]);
}

#[test]
fn distance_agrees_with_brute_force_as_everything_moves() {
    let config = ServerConfig::default().cull_margin(0.0);
    let mut net = Harness::with_config(&protocol_of::<Pawn>(), config);
    let (a, mut rng) = (net.add_client(Conditions::default()), fastrand::Rng::with_seed(1));
    let me = pawn(&mut net, Spawn::new().owner(a));
    let reach = |index: usize| [7.5, 40.5, 150.5, 900.5][index % 4];
    let actors: Vec<_> =
        (0..100).map(|i| pawn(&mut net, Spawn::new().cull_distance(reach(i)))).collect();
    for round in 0..100 {
        for actor in actors.iter().chain([&me]) {
            let stride = [0, 0, 3, 60][rng.usize(..4)];
            let place = &mut net.world()[*actor].place;
            *place = place.map(|x| (x + rng.i32(-stride..=stride) as f32).clamp(-120.0, 120.0));
        }
        net.run_until_synced();
        let eye = net.world()[me].place;
        for (index, actor) in actors.iter().enumerate() {
            let place = net.world()[*actor].place;
            let distance = (0..3).map(|i| (place[i] - eye[i]).powi(2)).sum::<f32>().sqrt();
            assert_eq!(
                has(&mut net, a, *actor),
                distance < reach(index),
                "round {round}: {distance}"
            );
        }
    }
}

#[test]
fn a_place_that_is_not_finite_is_near_nothing_until_it_is_mended() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let (me, actor) = (pawn(&mut net, near().owner(a)), pawn(&mut net, near()));
    for moved in [actor, me] {
        for x in [f32::NAN, f32::INFINITY, f32::MIN] {
            net.world()[moved].place[0] = x;
            assert_eq!(sees(&mut net, a, [me, actor]), [true, false], "{x}");
            net.world()[moved].place[0] = 0.0;
            assert_eq!(sees(&mut net, a, [me, actor]), [true, true], "{x}");
        }
    }
}

#[test]
fn always_with_owner_and_once_seen_overrule_distance() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let far = [1000.0, 0.0, 0.0];
    let always = at(&mut net, far, near().relevancy(Relevancy::Always));
    let sticky = at(&mut net, far, near().stays_relevant(true));
    let soldier = at(&mut net, far, near());
    let gun = pawn(&mut net, near().owner(soldier).relevancy(Relevancy::WithOwner));
    let scope = pawn(&mut net, near().owner(gun).relevancy(Relevancy::WithOwner));
    let actors = [always, sticky, soldier, gun, scope];
    for (x, seen) in [(0.0, [1, 0, 0, 0, 0]), (1000.0, [1; 5]), (0.0, [1, 1, 0, 0, 0])] {
        net.world().set_viewers(a, [Viewer::at([x, 0.0])]);
        assert_eq!(sees(&mut net, a, actors).map(u8::from), seen);
    }
    net.world().set_owner(gun, always).unwrap();
    assert_eq!(sees(&mut net, a, [gun, scope]), [true; 2]);
    net.world().hide(always, a).unwrap();
    assert_eq!(sees(&mut net, a, [gun, scope]), [false; 2]);
}

#[test]
fn an_actor_that_is_no_viewer_reveals_nothing_to_any_owner_even_after_a_load() {
    let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(1));
    let host = net.add_host();
    let far = [500.0, 0.0, 0.0];
    pawn(&mut net, near().owner(a));
    let (friend, enemy) = (pawn(&mut net, near()), at(&mut net, far, near()));
    let rocket = at(&mut net, far, near().owner(a).viewer(false));
    let actors = [friend, enemy, rocket];
    assert_eq!(sees(&mut net, a, actors), [true, false, true]);

    net.world().set_owner(rocket, host).unwrap();
    assert_eq!(sees(&mut net, host, actors), [false, false, true]);
    net.world().set_viewers(host, [Viewer::from(rocket)]);
    assert_eq!(sees(&mut net, host, actors), [false, true, true]);

    net.world().set_owner(rocket, a).unwrap();
    let save = crate::saves::text_of(net.server());
    assert_eq!(save.matches(r#""viewer": false"#).count(), 1, "{save}");
    net.server().load_json(save, onrep::save::Load::new()).unwrap();
    net.run_until_synced();
    net.reconnect(a, rough(2));
    assert_eq!(sees(&mut net, a, actors), [true, false, true]);
}

#[test]
fn a_group_limits_an_actor_to_its_members_and_show_and_hide_overrule_it() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let [red, blue] = [1, 2].map(Group::new);
    let actors =
        [red, blue].map(|group| pawn(&mut net, Spawn::new().group(group).stays_relevant(true)));
    assert_eq!(sees(&mut net, a, actors), [false, false]);
    net.world().join_group(a, red);
    assert_eq!(sees(&mut net, a, actors), [true, false]);
    net.world().hide(actors[0], a).unwrap();
    net.world().show(actors[1], a).unwrap();
    assert_eq!(sees(&mut net, a, actors), [false, true]);
    actors.iter().for_each(|actor| net.world().reset_visibility(*actor, a).unwrap());
    assert_eq!(sees(&mut net, a, actors), [true, false]);
    net.world().set_group(actors[1], Some(red)).unwrap();
    assert_eq!(sees(&mut net, a, actors), [true, true]);
    net.world().leave_group(a, red);
    assert_eq!(sees(&mut net, a, actors), [false, false]);
}

#[test]
fn actors_come_back_with_current_state_and_the_same_roles() {
    let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(1));
    let actors = [Spawn::new().owner(a), Spawn::new()].map(|options| pawn(&mut net, options));
    net.run_until_synced();
    actors.iter().for_each(|actor| net.world().hide(*actor, a).unwrap());
    assert_eq!(sees(&mut net, a, actors), [false; 2]);
    actors.iter().for_each(|actor| net.world()[*actor].armour = 4);
    net.run_for(ms(200));
    actors.iter().for_each(|actor| net.world().reset_visibility(*actor, a).unwrap());
    net.run_until_synced();
    let world = net.world_of(a);
    let found = actors.map(|actor| (world.role(actor).unwrap(), world[actor].armour));
    assert_eq!(found, [(Role::AutonomousProxy, 4), (Role::SimulatedProxy, 4)]);
}

#[test]
fn hiding_and_showing_at_once_leaves_one_live_copy() {
    for (seed, gap) in (0..20).zip([0, 1, 1, 2].into_iter().cycle()) {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(seed));
        let actor = pawn(&mut net, Spawn::new());
        net.run_until_synced();
        for _ in 0..5 {
            net.world().hide(actor, a).unwrap();
            (0..gap).for_each(|_| net.step());
            net.world().show(actor, a).unwrap();
            net.step();
        }
        net.world()[actor].armour = 1;
        net.run_until_synced();
        assert_eq!((net.world_of(a).len(), net.world_of(a)[actor].armour), (1, 1), "seed {seed}");
    }
}

#[test]
fn showing_and_destroying_in_one_tick_leaves_no_ghost_and_no_retries() {
    let (mut net, [a]) = joined_quietly::<Pawn, 1>();
    let (hidden, other) = (pawn(&mut net, Spawn::new()), pawn(&mut net, Spawn::new()));
    net.world().hide(hidden, a).unwrap();
    net.run_until_synced();
    net.world().show(hidden, a).unwrap();
    net.world().despawn(hidden).unwrap();
    for armour in 1..=10 {
        net.world()[other].armour = armour;
        net.step();
        assert_eq!((net.world_of(a).len(), net.world_of(a)[other].armour), (1, armour));
    }
    net.run_until_synced();
    assert_eq!(cost(&mut net, a), 0);
}

#[test]
fn actor_that_takes_the_place_of_a_torn_owners_child_is_judged_where_it_is() {
    let (mut net, [client]) = joined::<Pawn, 1>();
    net.world().set_viewers(client, [onrep::Viewer::at([0.0, 0.0])]);
    let culled = || Spawn::new().cull_distance(10.0);
    for (start, end) in [(500.0, 0.0), (0.0, 500.0)] {
        let parent = pawn(&mut net, Spawn::new());
        let child = pawn(&mut net, culled().owner(parent));
        net.run_until_synced();
        net.world().tear_off(parent).unwrap();
        net.world().despawn(child).unwrap();
        net.step();

        let newcomer = Pawn { place: [start, 0.0, 0.0], ..Pawn::default() };
        let newcomer = net.world().spawn_with(newcomer, culled()).unwrap();
        net.run_until_synced();
        assert_eq!(has(&mut net, client, newcomer), start == 0.0);
        net.world()[newcomer].place[0] = end;
        net.run_until_synced();
        assert_eq!(has(&mut net, client, newcomer), end == 0.0);
    }
}
