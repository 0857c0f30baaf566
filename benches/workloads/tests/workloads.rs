//! The workloads are what their descriptions say, and are the same for the same seed.

use clap::Parser;
use onrep_workloads::{Actor, Edit, Inventory, Options, Scene, Workload};

fn parse(line: &str) -> Result<Options, clap::Error> {
    Options::try_parse_from(["bench"].into_iter().chain(line.split(' ')))
}

fn scene(line: &str) -> Scene {
    Scene::new(&parse(line).unwrap()).unwrap()
}

#[test]
fn each_workload_has_its_stated_size() {
    for (line, actors, moves, healths) in [
        ("swarm", 10_000, 1_000, 100),
        ("idle", 100_000, 0, 10),
        ("royale", 50_000, 2_000, 0),
        ("load", 50_000, 2_000, 0),
        ("join", 10_000, 0, 0),
        ("swarm --actors 1", 1, 1, 1),
    ] {
        let mut scene = scene(line);
        assert_eq!(scene.actors().len(), actors, "{line}");
        let writes = scene.step();
        assert_eq!((writes.moves.len(), writes.healths.len()), (moves, healths), "{line}");
    }
}

#[test]
fn seed_alone_decides_the_world_and_its_writes() {
    let (mut a, mut b) = (scene("swarm"), scene("swarm --clients 3 --quantised"));
    assert_eq!(a.actors(), scene("join").actors());
    assert_ne!(a.actors(), scene("swarm --seed 2").actors());
    for _ in 0..5 {
        assert_eq!(a.step(), b.step());
    }
}

#[test]
fn every_write_is_a_real_change_within_bounds() {
    let mut scene = scene("swarm");
    let mut copy = scene.actors().to_vec();
    for _ in 0..300 {
        let writes = scene.step();
        for (nth, step) in writes.moves.iter().enumerate() {
            assert_eq!(step.actor, nth * 10);
            let old = copy[step.actor].pos;
            let speed = (step.pos[0] - old[0]).hypot(step.pos[2] - old[2]) * 30.0;
            assert!(speed > 0.0 && speed < 6.01, "{speed} m/s");
            assert!(step.pos[1] == 0.0 && step.pos.iter().all(|axis| axis.abs() <= 1_000.0));
            assert!((0.0..std::f32::consts::TAU).contains(&step.yaw));
        }
        assert!(writes.healths.iter().all(|change| change.health != copy[change.actor].health));
        writes.apply(&mut copy);
    }
    assert_eq!(copy, scene.actors());
}

#[test]
fn royale_clients_see_a_disc_around_a_mover() {
    let mut scene = scene("royale");
    let viewer = scene.viewer(7).unwrap();
    assert!(scene.step().moves.iter().any(|step| step.actor == viewer));
    let seen = (0..50_000).filter(|&actor| scene.sees(7, actor)).count();
    assert!((50..300).contains(&seen), "{seen} actors, of about 220 expected");
    assert_eq!(scene.viewer(2_007), Some(viewer));
}

#[test]
fn names_have_twelve_characters_and_give_the_index() {
    for (index, actor) in scene("idle").actors().iter().enumerate() {
        assert_eq!((actor.name.len(), Actor::index_of(&actor.name)), (12, Some(index)));
    }
}

#[test]
fn quantised_match_allows_half_a_step() {
    let actor = Actor { yaw: std::f32::consts::TAU - 0.0002, ..scene("swarm").actors()[0].clone() };
    let mut replica = Actor { yaw: 0.0, ..actor.clone() };
    replica.pos[0] += 0.004;
    assert!(actor.matches(&replica, true) && !actor.matches(&replica, false));
    assert!(!actor.matches(&Actor { yaw: 0.005, ..replica.clone() }, true));
    replica.pos[0] += 0.003;
    assert!(!actor.matches(&replica, true));
}

#[test]
fn inventory_edits_cycle_and_keep_the_length() {
    let mut inventory = Inventory::new(&Options::new(Workload::Inventory)).unwrap();
    let mut copy = inventory.items().to_vec();
    for _ in 0..100 {
        let edits = [inventory.step(), inventory.step(), inventory.step()];
        let [Edit::Change { index, item }, Edit::Push(_), Edit::RemoveFirst] = edits else {
            panic!("out of order: {edits:?}");
        };
        assert_ne!(copy[index].count, item.count);
        edits.iter().for_each(|edit| edit.apply(&mut copy));
        assert_eq!((copy.len(), &copy[..]), (1_000, inventory.items()));
    }
}

#[test]
fn out_of_range_options_are_refused() {
    for flag in ["--clients 0", "--ticks 0", "--threads 0", "--loss 100", "--loss NaN"] {
        assert!(parse(&format!("swarm {flag}")).is_err(), "{flag}");
    }
    let error = Scene::new(&parse("idle --actors 1000001").unwrap()).unwrap_err();
    assert!(error.to_string().contains("--actors 1000000"));
}
