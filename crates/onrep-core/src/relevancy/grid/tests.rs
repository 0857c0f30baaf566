//! The grid against the plain definition of a crossing, and the bounds on what it keeps.

use super::cells::cell_coordinate;
use super::level::PATIENCE;
use super::*;

const SESSION: SessionIndex = SessionIndex(0);

fn grid() -> Grid {
    let mut grid = Grid::default();
    grid.grow_to(2000);
    grid
}

fn occupant(actor: usize, at: Point, enter: f64) -> Occupant {
    Occupant { at, enter, leave: enter * 1.1, actor: actor.into() }
}

fn insert(grid: &mut Grid, actor: usize, x: f64, enter: f64) {
    grid.insert(occupant(actor, [x, 0.0, 0.0], enter), &mut Vec::new());
}

/// The actors that moving the viewers reports.
fn move_viewers(grid: &mut Grid, xs: &[f64]) -> Vec<u32> {
    let mut candidates = Vec::new();
    let places: Vec<_> = xs.iter().map(|x| [*x, 0.0, 0.0]).collect();
    grid.move_viewers(SESSION, &places, &mut candidates);
    candidates.sort_unstable();
    candidates.dedup();
    candidates.iter().map(|candidate| candidate.actor.0).collect()
}

fn wait_for_tidying(grid: &mut Grid) {
    for _ in 0..PATIENCE {
        grid.tidy();
    }
    grid.check_invariants();
}

fn cell_count(grid: &Grid) -> usize {
    grid.levels.iter().map(|(_, level)| level.cells().iter().count()).sum()
}

#[test]
fn viewer_is_told_only_of_crossings() {
    let mut grid = grid();
    for (actor, x) in [50.0, 101.0, 130.0].into_iter().enumerate() {
        insert(&mut grid, actor, x, 100.0);
    }
    assert_eq!(move_viewers(&mut grid, &[0.0]), [0, 1]);
    assert_eq!(move_viewers(&mut grid, &[0.5]), [0; 0]);
    assert_eq!(move_viewers(&mut grid, &[2.0]), [1]);
    assert_eq!(move_viewers(&mut grid, &[35.0]), [2]);
}

#[test]
fn crossing_is_not_reported_while_another_viewer_is_near() {
    let mut grid = grid();
    insert(&mut grid, 0, 50.0, 100.0);
    assert_eq!(move_viewers(&mut grid, &[0.0, 40.0]), [0]);
    assert_eq!(move_viewers(&mut grid, &[-90.0, 40.0]), [0; 0]);
    assert_eq!(move_viewers(&mut grid, &[40.0, -90.0]), [0; 0]);
    assert_eq!(move_viewers(&mut grid, &[-90.0]), [0]);
}

#[test]
fn actor_that_walks_to_the_edge_is_found_by_a_small_move() {
    let mut grid = grid();
    insert(&mut grid, 0, 120.0, 100.0);
    assert_eq!(move_viewers(&mut grid, &[0.0]), [0; 0]);
    grid.move_actor(0.into(), [111.0, 0.0, 0.0], &mut Vec::new());
    assert_eq!(move_viewers(&mut grid, &[2.0]), [0]);
}

#[test]
fn an_army_has_a_watcher_for_each_region_and_not_for_each_unit() {
    let mut grid = grid();
    insert(&mut grid, 0, 0.0, 150.0);
    let mut army: Vec<_> = (0..1000).map(|unit| f64::from(unit) * 0.3 - 150.0).collect();
    army.push(9000.0);
    move_viewers(&mut grid, &army);
    assert_eq!(grid.levels[0].watchers().len(), 2);
}

#[test]
fn cells_go_with_their_last_user() {
    let mut grid = grid();
    for actor in 0..20 {
        insert(&mut grid, actor, 1.0, 10.0);
    }
    move_viewers(&mut grid, &[0.0]);
    move_viewers(&mut grid, &[500.0, 900.0]);
    assert!(cell_count(&grid) > 50);
    move_viewers(&mut grid, &[]);
    assert_eq!(cell_count(&grid), 1);
    for actor in 0..20 {
        grid.remove(actor.into());
    }
    assert_eq!(cell_count(&grid), 0);
}

#[test]
fn a_radius_that_shrinks_and_goes_leaves_nothing_behind() {
    let mut grid = grid();
    for actor in 1..1000 {
        insert(&mut grid, actor, actor as f64, 150.0);
    }
    move_viewers(&mut grid, &[0.0]);
    let state =
        |grid: &Grid| (grid.levels.len(), grid.levels[0].watchers().reach(), cell_count(grid));
    let before = state(&grid);

    let mut radius = 225.0;
    while radius > 0.8 {
        grid.remove(0.into());
        insert(&mut grid, 0, 0.0, radius);
        grid.tidy();
        radius *= 0.9;
    }
    wait_for_tidying(&mut grid);
    assert_eq!(state(&grid), (2, before.1, before.2 + 1), "a lone actor takes one cell");
    grid.remove(0.into());
    wait_for_tidying(&mut grid);
    assert_eq!(state(&grid), before);
}

#[test]
fn cells_are_only_as_fine_as_their_occupants_need() {
    let mut grid = grid();
    move_viewers(&mut grid, &[0.0]);
    for actor in 0..1000 {
        insert(&mut grid, actor, actor as f64 * 10.0, 1.0);
    }
    let cells = grid.levels[0].cells();
    assert!(cells.exponent() >= 5);
    assert!(cells.iter().all(|cell| cell.occupants.len() <= 16));

    for actor in 3..1000 {
        grid.remove(actor.into());
    }
    wait_for_tidying(&mut grid);
    assert_eq!(cell_count(&grid), 1);
}

#[test]
fn cell_coordinates_round_to_the_nearest_and_saturate() {
    let cells = [-96.1, -96.0, -32.1, -32.0, 31.9, 32.0].map(|x| cell_coordinate(x, 1.0 / 64.0));
    assert_eq!(cells, [-2, -1, -1, 0, 0, 1]);
    assert_eq!(cell_coordinate(f64::NEG_INFINITY, 1.0), i32::MIN);
    assert_eq!(cell_coordinate(1e300, 1.0), i32::MAX);
}

const ACTORS: usize = 80;

/// A grid, beside the plain lists that it stands for.
struct Walk {
    grid: Grid,
    random: fastrand::Rng,
    actors: [Option<Occupant>; ACTORS],
    viewers: [Vec<Point>; 2],
    most_viewers: usize,
}

impl Walk {
    fn wander(&mut self, from: Point, length: f64) -> Point {
        let from = if from[0].is_nan() { [0.0; 3] } else { from };
        from.map(|value| (value + (self.random.f64() - 0.5) * length).clamp(-100.0, 100.0))
    }

    /// Anything from a centimetre to a teleport.
    fn any_length(&mut self) -> f64 {
        [0.01, 0.3, 0.3, 1.0, 3.0, 150.0][self.random.usize(..6)]
    }

    fn change_actor(&mut self, actor: usize, candidates: &mut Vec<Candidate>) {
        let length = self.any_length();
        match self.actors[actor] {
            None => {
                let enter = [0.5, 30.0, 33.0, 50.0, 70.0][self.random.usize(..5)];
                let added = occupant(actor, self.wander([0.0; 3], 120.0), enter);
                self.grid.insert(added, candidates);
                self.actors[actor] = Some(added);
            }
            Some(before) => {
                let is_lost = self.random.usize(..30) == 0;
                let at = if is_lost { NOWHERE } else { self.wander(before.at, length) };
                self.grid.move_actor(before.actor, at, candidates);
                self.actors[actor] = Some(Occupant { at, ..before });
            }
        }
    }

    fn change_viewers(&mut self, session: usize, candidates: &mut Vec<Candidate>) {
        let mut places = std::mem::take(&mut self.viewers[session]);
        match self.random.usize(..12) {
            0 if !places.is_empty() => _ = places.remove(self.random.usize(..places.len())),
            1 => places.resize_with(self.most_viewers, || self.wander([0.0; 3], 120.0)),
            _ => {
                let length = self.any_length();
                for place in &mut places {
                    *place = self.wander(*place, length);
                }
            }
        }
        self.grid.move_viewers(session.into(), &places, candidates);
        self.viewers[session] = places;
    }

    /// By actor, then by session. Infinite for an actor that is not there.
    fn distances(&self) -> [[f64; 2]; ACTORS] {
        self.actors.map(|actor| {
            let at = actor.map_or(NOWHERE, |actor| actor.at);
            self.viewers.each_ref().map(|places| {
                let distances = places.iter().map(|place| distance_squared(place, &at));
                distances.fold(f64::INFINITY, f64::min)
            })
        })
    }
}

#[test]
fn no_crossing_is_missed_in_random_walks() {
    for seed in 0..24 {
        let mut walk = Walk {
            grid: grid(),
            random: fastrand::Rng::with_seed(seed),
            actors: [None; ACTORS],
            viewers: Default::default(),
            most_viewers: [1, 3, 24][seed as usize % 3],
        };
        let mut before = walk.distances();
        let mut crossings = 0;
        for step in 0..1200 {
            let mut candidates = Vec::new();
            let actor = walk.random.usize(..ACTORS);
            // For a while the actors only leave, so that the levels shrink.
            if (500..800).contains(&step) && step % 4 != 0 {
                walk.grid.remove(actor.into());
                walk.actors[actor] = None;
            } else if step % 2 == 0 {
                walk.change_viewers(actor % 2, &mut candidates);
            } else {
                walk.change_actor(actor, &mut candidates);
            }
            walk.grid.tidy();

            let after = walk.distances();
            for occupant in walk.actors.iter().flatten() {
                let actor = occupant.actor;
                for session in 0..2 {
                    let [before, after] = [&before, &after].map(|it| it[actor.as_usize()][session]);
                    let session = session.into();
                    assert_eq!(walk.grid.nearest_viewer(session, &occupant.at), after);
                    if occupant.is_crossed(before, after) {
                        crossings += 1;
                        let is_reported = candidates.contains(&Candidate { actor, session });
                        assert!(is_reported, "seed {seed}, step {step}, {actor:?}");
                    }
                }
            }
            before = after;
            if step % 50 == 0 {
                walk.grid.check_invariants();
            }
        }
        assert!(crossings > 100, "seed {seed} tested little");
    }
}
