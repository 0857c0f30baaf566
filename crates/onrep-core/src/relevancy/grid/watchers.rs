//! The watchers of one level, and the cells that each watches.
//!
//! A client has one watcher for each *region* that it has viewers in. One for all its viewers would
//! do, but then a scout's move would scan the surroundings of every tower on the map.

use slab::Slab;

use super::cells::{Cell, CellKey, Cells, Coordinates, Span, WatcherKey, coordinates_of, scale_of};
use super::places::Places;
use super::watcher::{ROUNDING, Watcher};
use super::{Candidate, Occupant, Point};
use crate::ids::{BySession, SessionIndex};

/// The slack, as a fraction of the reach. More means fewer scans, and more actors near the edge.
const SLACK: f64 = 1.0 / 32.0;
/// A region is as wide as a level's finest cell, doubled this many times: two to four reaches.
const REGION_DOUBLINGS: i32 = 2;
/// The region of a client's only viewer, wherever it is. It then keeps its watcher as it travels.
const ANY_REGION: Coordinates = [0; 3];

/// One of a client's watchers.
#[derive(Clone, Copy, Debug)]
struct Post {
    region: Coordinates,
    key: WatcherKey,
}

/// A watcher's entry in one cell.
#[derive(Clone, Copy, Debug)]
struct Watch {
    cell: CellKey,
    /// Its position among the cell's watchers, so that a crowd can leave in linear time.
    position: u32,
}

#[derive(Debug)]
struct Entry {
    watcher: Watcher,
    span: Option<Span>,
    /// The cells of the span, in order of their keys.
    watches: Vec<Watch>,
}

/// Memory that is reused from move to move.
#[derive(Debug, Default)]
struct Scratch {
    /// Each place's region, and its position among the places.
    regions: Vec<(Coordinates, usize)>,
    places: Vec<Point>,
    posts: Vec<Post>,
    cells: Vec<CellKey>,
    watches: Vec<Watch>,
}

#[derive(Debug)]
pub(super) struct Watchers {
    /// No occupant of the level leaves further out than this.
    reach: f64,
    region_scale: f64,
    entries: Slab<Entry>,
    /// In order of region.
    posts: BySession<Vec<Post>>,
    scratch: Scratch,
}

impl Watchers {
    /// For a level whose finest cells are two to the power of `exponent` wide.
    pub(super) fn new(exponent: i32, reach: f64) -> Self {
        Self {
            reach,
            region_scale: scale_of(exponent + REGION_DOUBLINGS),
            entries: Slab::new(),
            posts: BySession::default(),
            scratch: Scratch::default(),
        }
    }

    pub(super) fn reach(&self) -> f64 {
        self.reach
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Tells a cell's watchers of an actor's move from `from`.
    #[inline]
    pub(super) fn note_move(
        &mut self,
        cell: &Cell,
        occupant: &Occupant,
        from: &Point,
        candidates: &mut Vec<Candidate>,
    ) {
        for key in &cell.watchers {
            self.entries[key.0 as usize].watcher.note_move(occupant, from, candidates);
        }
    }

    /// Sets the places from which a client sees, and reports the actors whose radii that crossed.
    pub(super) fn move_viewers(
        &mut self,
        cells: &mut Cells,
        session: SessionIndex,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) {
        if self.posts.next_key() <= session {
            self.posts.resize_with(session.as_usize() + 1, Vec::new);
        }
        match (places, &self.posts[session][..]) {
            // What nearly every client does in nearly every tick.
            ([_], &[Post { region: ANY_REGION, key }]) => {
                self.move_watcher(cells, key, places, candidates);
            }
            _ => self.regroup(cells, session, places, candidates),
        }
    }

    /// Gives each region's places to the client's watcher there, making and ending watchers to suit.
    fn regroup(
        &mut self,
        cells: &mut Cells,
        session: SessionIndex,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) {
        let mut regions = std::mem::take(&mut self.scratch.regions);
        let mut group = std::mem::take(&mut self.scratch.places);
        let mut old_posts = std::mem::take(&mut self.scratch.posts);
        old_posts.append(&mut self.posts[session]);
        let region_of = |place| match places {
            [_] => ANY_REGION,
            _ => coordinates_of(place, self.region_scale),
        };
        regions.extend(places.iter().map(region_of).zip(0..));
        // A region's places stay in the order given, which is what pairs each with its anchor.
        regions.sort_unstable();

        for members in regions.chunk_by(|a, b| a.0 == b.0) {
            let region = members[0].0;
            let key = match old_posts.binary_search_by_key(&region, |post| post.region) {
                Ok(position) => old_posts[position].key,
                Err(_) => self.add_watcher(session),
            };
            self.posts[session].push(Post { region, key });
            group.clear();
            group.extend(members.iter().map(|(_, position)| places[*position]));
            self.move_watcher(cells, key, &group, candidates);
        }
        for Post { region, key } in old_posts.drain(..) {
            if self.posts[session].binary_search_by_key(&region, |post| post.region).is_err() {
                self.move_watcher(cells, key, &[], candidates);
                self.entries.remove(key.0 as usize);
            }
        }

        regions.clear();
        self.scratch.regions = regions;
        self.scratch.places = group;
        self.scratch.posts = old_posts;
    }

    fn add_watcher(&mut self, session: SessionIndex) -> WatcherKey {
        let watcher = Watcher::new(session, self.reach * SLACK);
        WatcherKey(self.entries.insert(Entry { watcher, span: None, watches: Vec::new() }) as u32)
    }

    /// Removes a client's watchers, and reports nothing.
    pub(super) fn discard_viewers(&mut self, cells: &mut Cells, session: SessionIndex) {
        let Some(posts) = self.posts.get_mut(session) else { return };
        for post in std::mem::take(posts) {
            for watch in self.entries.remove(post.key.0 as usize).watches {
                self.unwatch(cells, watch);
            }
        }
    }

    #[inline]
    fn move_watcher(
        &mut self,
        cells: &mut Cells,
        key: WatcherKey,
        places: &[Point],
        candidates: &mut Vec<Candidate>,
    ) {
        let entry = &mut self.entries[key.0 as usize];
        if entry.watcher.try_short_move(places, candidates) {
            return;
        }
        // What it leaves is in the cells that it watched, and what it gains in those that it will.
        for watch in &entry.watches {
            entry.watcher.report(&cells[watch.cell].occupants, candidates);
        }
        let distance = self.reach * (1.0 + SLACK * ROUNDING);
        let span = entry.watcher.bounds().map(|bounds| cells.span_around(bounds, distance));
        if span != entry.span {
            self.watch_span(cells, key, span, candidates);
        }
        let Entry { watcher, watches, .. } = &mut self.entries[key.0 as usize];
        watcher.anchor(watches.iter().map(|watch| &cells[watch.cell].occupants[..]));
    }

    /// Makes a watcher watch just these cells, and reports its last move in those that are new to it.
    fn watch_span(
        &mut self,
        cells: &mut Cells,
        key: WatcherKey,
        span: Option<Span>,
        candidates: &mut Vec<Candidate>,
    ) {
        let wanted = &mut self.scratch.cells;
        wanted.clear();
        if let Some([xs, ys, zs]) = &span {
            for x in xs.clone() {
                for y in ys.clone() {
                    wanted.extend(zs.clone().map(|z| cells.open([x, y, z])));
                }
            }
        }
        wanted.sort_unstable();

        let entry = &mut self.entries[key.0 as usize];
        entry.span = span;
        let mut old_watches = std::mem::take(&mut self.scratch.watches);
        old_watches.append(&mut entry.watches);
        for &cell in &*wanted {
            if let Ok(position) = old_watches.binary_search_by_key(&cell, |watch| watch.cell) {
                entry.watches.push(old_watches[position]);
            } else {
                entry.watches.push(Watch { cell, position: cells[cell].watchers.len() as u32 });
                cells[cell].watchers.push(key);
                entry.watcher.report(&cells[cell].occupants, candidates);
            }
        }
        for watch in old_watches.drain(..) {
            if self.scratch.cells.binary_search(&watch.cell).is_err() {
                self.unwatch(cells, watch);
            }
        }
        self.scratch.watches = old_watches;
    }

    fn unwatch(&mut self, cells: &mut Cells, watch: Watch) {
        let keys = &mut cells[watch.cell].watchers;
        keys.swap_remove(watch.position as usize);
        if let Some(displaced) = keys.get(watch.position as usize) {
            let watches = &mut self.entries[displaced.0 as usize].watches;
            let its_own = watches.partition_point(|other| other.cell < watch.cell);
            watches[its_own].position = watch.position;
        }
        cells.drop_if_unused(watch.cell);
    }

    /// Panics unless each viewer is in one watcher, and cells and watchers list each other.
    pub(super) fn check_invariants(&self, cells: &Cells, viewers: &BySession<Places>) {
        let posts: usize = self.posts.iter().map(Vec::len).sum();
        assert_eq!(posts, self.entries.len(), "a watcher has no client");
        for (session, places) in viewers.iter_enumerated() {
            let posts = self.posts.get(session).into_iter().flatten();
            let counts = posts.map(|post| self.entries[post.key.0 as usize].watcher.points().len());
            assert_eq!(counts.sum::<usize>(), places.points().len(), "a viewer has no watcher");
        }
        let mut watching = 0;
        for (key, entry) in &self.entries {
            for watch in &entry.watches {
                let listed = cells[watch.cell].watchers[watch.position as usize];
                assert_eq!(listed, WatcherKey(key as u32), "a cell lists another watcher");
                watching += 1;
            }
        }
        let watched: usize = cells.iter().map(|cell| cell.watchers.len()).sum();
        assert_eq!(watched, watching, "a cell lists a watcher that has left it");
    }
}
