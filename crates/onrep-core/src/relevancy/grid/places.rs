//! A set of places, and the distance from any point to the nearest of them.
//!
//! The answer is always the very number that comparing the point with each place would give.

use std::ops::Range;

use super::{NOWHERE, Point, distance_squared};

/// A part of the tree with no more places than this is searched one place at a time.
const LEAF: usize = 8;

/// Finite places.
#[derive(Debug)]
pub(super) enum Places {
    /// What most clients have, so it needs no heap. [`NOWHERE`] stands for none.
    One(Point),
    Many(Box<Tree>),
}

impl Default for Places {
    fn default() -> Self {
        Self::One(NOWHERE)
    }
}

/// The squared distances that a search has to tell apart. Of any other, it need only find the side.
#[derive(Clone, Copy, Debug)]
pub(super) struct Band {
    pub(super) near: f64,
    pub(super) far: f64,
}

impl Band {
    #[inline]
    pub(super) fn contains(self, squared: f64) -> bool {
        // `&` and not `&&`, since a branch here would be mispredicted.
        (squared >= self.near) & (squared <= self.far)
    }
}

impl Places {
    #[inline]
    pub(super) fn set(&mut self, points: &[Point]) {
        match (points, &mut *self) {
            ([], _) => *self = Self::default(),
            ([only], _) => *self = Self::One(*only),
            (_, Self::Many(tree)) => tree.set(points),
            (_, Self::One(_)) => {
                let mut tree = Box::<Tree>::default();
                tree.set(points);
                *self = Self::Many(tree);
            }
        }
    }

    /// Becomes a copy of `other`, in the memory that it has.
    pub(super) fn copy_from(&mut self, other: &Self) {
        match (other, &mut *self) {
            (Self::One(only), _) => *self = Self::One(*only),
            (Self::Many(other), Self::One(_)) => *self = Self::Many(other.clone()),
            (Self::Many(other), Self::Many(tree)) => {
                tree.given.clone_from(&other.given);
                tree.sorted.clone_from(&other.sorted);
                tree.bounds.clone_from(&other.bounds);
            }
        }
    }

    /// In the order in which they were set.
    #[inline]
    pub(super) fn points(&self) -> &[Point] {
        match self {
            Self::One(only) if only[0].is_nan() => &[],
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(tree) => &tree.given,
        }
    }

    /// The smallest box around them, if there are any.
    pub(super) fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::One(_) => self.points().first().map(Bounds::of_point),
            Self::Many(tree) => Some(tree.bounds[middle(&(0..tree.sorted.len()))]),
        }
    }

    /// The squared distance to the nearest; infinite with none, or from nowhere.
    #[inline]
    pub(super) fn nearest(&self, at: &Point) -> f64 {
        // `min` turns NaN into the other number.
        self.nearest_in(at, Band { near: 0.0, far: f64::INFINITY }).min(f64::INFINITY)
    }

    /// The squared distance to the nearest if that is in `band`, and otherwise some number on the
    /// same side of the band. NaN counts as beyond it.
    #[inline]
    pub(super) fn nearest_in(&self, at: &Point, band: Band) -> f64 {
        match self {
            Self::One(only) => distance_squared(only, at),
            Self::Many(tree) => tree.nearest_in(at, band),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub(super) low: Point,
    pub(super) high: Point,
}

impl Bounds {
    fn of_point(point: &Point) -> Self {
        Self { low: *point, high: *point }
    }

    fn of_points(points: &[Point]) -> Self {
        points.iter().map(Self::of_point).reduce(Self::union).unwrap_or_default()
    }

    fn union(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    fn widest_axis(&self) -> usize {
        let width = |axis: usize| self.high[axis] - self.low[axis];
        let wider = |best, axis| if width(axis) > width(best) { axis } else { best };
        (1..3).fold(0, wider)
    }

    /// No more than the squared distance to any point inside, even after rounding, since it is the
    /// same sum with terms that are no larger.
    #[inline]
    fn distance_squared(&self, at: &Point) -> f64 {
        let closest = std::array::from_fn(|axis| at[axis].max(self.low[axis]).min(self.high[axis]));
        distance_squared(&closest, at)
    }
}

/// A k-d tree without pointers. A node is a range of `sorted`: its own place is in the middle, and
/// its children are the ranges on either side.
#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    given: Vec<Point>,
    sorted: Vec<Point>,
    /// Each node's box, at the position of its middle.
    bounds: Vec<Bounds>,
}

fn middle(node: &Range<usize>) -> usize {
    node.start + node.len() / 2
}

impl Tree {
    fn set(&mut self, points: &[Point]) {
        points.clone_into(&mut self.given);
        points.clone_into(&mut self.sorted);
        self.bounds.resize(points.len(), Bounds::default());
        self.build(0..points.len(), Bounds::of_points(points));
    }

    /// Arranges a node whose places are somewhere in `room`, and gives its box.
    fn build(&mut self, node: Range<usize>, room: Bounds) -> Bounds {
        let middle = middle(&node);
        let points = &mut self.sorted[node.clone()];
        self.bounds[middle] = if points.len() <= LEAF {
            Bounds::of_points(points)
        } else {
            let axis = room.widest_axis();
            points.select_nth_unstable_by(middle - node.start, |a, b| a[axis].total_cmp(&b[axis]));
            let own = self.sorted[middle];
            let mut below = room;
            below.high[axis] = own[axis];
            let mut above = room;
            above.low[axis] = own[axis];
            let below = self.build(node.start..middle, below);
            let above = self.build(middle + 1..node.end, above);
            below.union(above).union(Bounds::of_point(&own))
        };
        self.bounds[middle]
    }

    fn nearest_in(&self, at: &Point, band: Band) -> f64 {
        let root = 0..self.sorted.len();
        let mut best = band.far.next_up();
        if self.bounds[middle(&root)].distance_squared(at) < best {
            self.search(root, at, band.near, &mut best);
        }
        best
    }

    /// Lowers `best` to the squared distance of the node's nearest place, but stops as soon as it is
    /// under `enough`.
    fn search(&self, node: Range<usize>, at: &Point, enough: f64, best: &mut f64) {
        if node.len() <= LEAF {
            for point in &self.sorted[node] {
                *best = best.min(distance_squared(point, at));
            }
            return;
        }
        let own = middle(&node);
        *best = best.min(distance_squared(&self.sorted[own], at));
        if *best < enough {
            return;
        }
        let mut children = [node.start..own, own + 1..node.end]
            .map(|child| (self.bounds[middle(&child)].distance_squared(at), child));
        // The nearer first, since what it finds may rule the other out.
        if children[1].0 < children[0].0 {
            children.swap(0, 1);
        }
        for (least, child) in children {
            if least < *best && *best >= enough {
                self.search(child, at, enough, best);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_nearest(points: &[Point], at: &Point) -> f64 {
        points.iter().map(|point| distance_squared(point, at)).fold(f64::INFINITY, f64::min)
    }

    #[test]
    fn searches_agree_with_trying_every_place() {
        let mut places = Places::default();
        let mut copy = Places::default();
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = [0, 1, 2, 9, 40, 300][seed as usize % 6];
            // Whole numbers, so that places coincide and distances fall on the ends of the band.
            let width = [1, 6, 100][random.usize(..3)];
            let mut point = || [(); 3].map(|()| f64::from(random.i32(-width..=width)));
            let points: Vec<_> = (0..count).map(|_| point()).collect();
            places.set(&points);
            copy.copy_from(&places);
            assert_eq!(copy.points(), points);
            for _ in 0..100 {
                let at = point().map(|value| value * 2.0);
                let truth = plain_nearest(&points, &at);
                assert_eq!(copy.nearest(&at), truth, "seed {seed}");
                let band = Band { near: 4.0, far: 25.0 };
                let found = copy.nearest_in(&at, band);
                assert_eq!(found < band.near, truth < band.near, "seed {seed}");
                assert_eq!(band.contains(found), band.contains(truth), "seed {seed}");
                assert!(!band.contains(truth) || found == truth, "seed {seed}");
            }
        }
    }

    #[test]
    fn nothing_is_near_a_point_that_is_not_finite() {
        let points: Vec<_> = (0..20).map(|x| [f64::from(x), f64::MAX, -f64::MAX]).collect();
        for count in [1, 20] {
            let mut places = Places::default();
            places.set(&points[..count]);
            for at in [NOWHERE, [f64::INFINITY; 3], [0.0, f64::NAN, 0.0]] {
                assert_eq!(places.nearest(&at), f64::INFINITY);
            }
        }
    }
}
