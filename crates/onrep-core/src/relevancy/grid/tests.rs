//! The grid against the plain definition of a crossing.

use super::*;

const SESSION: SessionIndex = SessionIndex(0);

fn occupant(actor: usize, at: Point, enter: f64) -> Occupant {
    Occupant { at, enter, leave: enter * 1.1, actor: actor.into() }
}

/// The actors that moving the viewer reports.
fn move_viewer(grid: &mut Grid, viewer: ViewerKey, x: f64) -> Vec<u32> {
    let mut candidates = Vec::new();
    grid.move_viewer(viewer, [x, 0.0, 0.0], &mut candidates);
    candidates.sort_unstable();
    candidates.dedup();
    candidates.iter().map(|candidate| candidate.actor.0).collect()
}

#[test]
fn viewer_is_told_only_of_crossings() {
    let mut grid = Grid::default();
    for (actor, x) in [50.0, 101.0, 130.0].into_iter().enumerate() {
        grid.insert(occupant(actor, [x, 0.0, 0.0], 100.0), &mut Vec::new());
    }
    let viewer = grid.add_viewer(SESSION);
    assert_eq!(move_viewer(&mut grid, viewer, 0.0), [0, 1]);
    assert_eq!(move_viewer(&mut grid, viewer, 0.5), [0; 0]);
    assert_eq!(move_viewer(&mut grid, viewer, 2.0), [1]);
    assert_eq!(move_viewer(&mut grid, viewer, 35.0), [2]);
}

#[test]
fn actor_that_walks_to_the_edge_is_found_by_a_small_move() {
    let mut grid = Grid::default();
    let spot = grid.insert(occupant(0, [120.0, 0.0, 0.0], 100.0), &mut Vec::new());
    let viewer = grid.add_viewer(SESSION);
    assert_eq!(move_viewer(&mut grid, viewer, 0.0), [0; 0]);
    grid.move_actor(spot, [111.0, 0.0, 0.0], &mut Vec::new());
    assert_eq!(move_viewer(&mut grid, viewer, 2.0), [0]);
}

#[test]
fn cells_go_with_their_last_user() {
    let mut grid = Grid::default();
    let spot = grid.insert(occupant(0, [1.0, 2.0, 3.0], 10.0), &mut Vec::new());
    let viewer = grid.add_viewer(SESSION);
    move_viewer(&mut grid, viewer, 0.0);
    move_viewer(&mut grid, viewer, 500.0);
    let mut candidates = Vec::new();
    grid.remove_viewer(viewer, &mut candidates);
    assert_eq!(grid.cells.len(), 1);
    grid.remove(spot);
    assert_eq!(grid.cells.len(), 0);
}

#[test]
fn cell_coordinates_round_down_and_saturate() {
    let cells = [-64.1, -64.0, -0.1, 0.0, 63.9, 64.0].map(|x| cell_coordinate(x, 1.0 / 64.0));
    assert_eq!(cells, [-2, -1, -1, 0, 0, 1]);
    assert_eq!(cell_coordinate(f64::NEG_INFINITY, 1.0), i32::MIN);
    assert_eq!(cell_coordinate(1e300, 1.0), i32::MAX);
}

/// A step of any length from a centimetre to a teleport.
fn wander(random: &mut fastrand::Rng, from: Point) -> Point {
    let length = [0.01, 0.3, 3.0, 80.0][random.usize(..4)];
    from.map(|value| (value + (random.f64() - 0.5) * length).clamp(-100.0, 100.0))
}

#[test]
fn no_crossing_is_missed_in_random_walks() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut grid = Grid::default();
        let viewer = grid.add_viewer(SESSION);
        let mut viewer_at = [0.0; 3];
        grid.move_viewer(viewer, viewer_at, &mut Vec::new());
        let mut spots = Vec::new();
        for actor in 0..60 {
            let at = wander(&mut random, [0.0; 3]);
            let enter = [8.0, 30.0, 33.0, 70.0][actor % 4];
            spots.push(grid.insert(occupant(actor, at, enter), &mut Vec::new()));
        }
        for step in 0..1000 {
            let distances = |grid: &Grid, spots: &[Spot], viewer_at: &Point| -> Vec<f64> {
                let occupants = spots.iter().map(|spot| grid.occupant(*spot));
                occupants.map(|occupant| distance_squared(&occupant.at, viewer_at)).collect()
            };
            let before = distances(&grid, &spots, &viewer_at);
            let mut candidates = Vec::new();
            if random.bool() {
                viewer_at = wander(&mut random, viewer_at);
                grid.move_viewer(viewer, viewer_at, &mut candidates);
            } else {
                let actor = random.usize(..spots.len());
                let spot = spots[actor];
                let to = wander(&mut random, grid.occupant(spot).at);
                if let Some(change) = grid.move_actor(spot, to, &mut candidates) {
                    if let Some(displaced) = change.displaced {
                        spots[displaced.as_usize()] = spot;
                    }
                    spots[actor] = change.spot;
                }
            }
            let after = distances(&grid, &spots, &viewer_at);
            for (actor, spot) in spots.iter().enumerate() {
                let is_reported = candidates.iter().any(|it| it.actor.as_usize() == actor);
                let is_crossed = grid.occupant(*spot).is_crossed(before[actor], after[actor]);
                assert!(is_reported || !is_crossed, "seed {seed}, step {step}, actor {actor}");
            }
        }
        grid.check_invariants(1);
    }
}
