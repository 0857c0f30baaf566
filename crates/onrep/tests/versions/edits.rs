//! Edits to every kind of collection converge, when its elements or its keys are converted.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use onrep::Tracked;
use onrep::prelude::*;

use crate::scene::*;
use crate::seeds::for_each_seed;

#[derive(Replicate, Clone, Debug, PartialEq)]
enum OldCell {
    Empty,
    Pile(Vec<u8>),
    Tags(BTreeSet<u8>),
}

#[derive(Replicate, Clone)]
enum NewCell {
    Tags(BTreeSet<u16>),
    #[rep(fallback = Empty)]
    Trap(String),
    Pile(Vec<u16>),
    Empty,
}

fn narrow(number: &u16) -> u8 {
    (*number).min(255) as u8
}

impl NewCell {
    fn change(&mut self, rng: &mut Rng) {
        let number = rng.u16(200..300);
        match (rng.u8(..12), &mut *self) {
            (0, _) => *self = Self::Tags((230..270).collect()),
            (1, _) => *self = Self::Trap(number.to_string()),
            (2, _) => *self = Self::Pile((230..270).collect()),
            (_, Self::Tags(tags)) if tags.contains(&number) => _ = tags.remove(&number),
            (_, Self::Tags(tags)) => _ = tags.insert(number),
            (_, Self::Pile(pile)) => pile.insert(rng.usize(..=pile.len()), number),
            _ => *self = Self::Empty,
        }
    }

    fn as_old(&self) -> OldCell {
        match self {
            Self::Tags(tags) => OldCell::Tags(tags.iter().map(narrow).collect()),
            Self::Pile(pile) => OldCell::Pile(pile.iter().map(narrow).collect()),
            Self::Trap(_) | Self::Empty => OldCell::Empty,
        }
    }
}

#[derive(Actor, Debug, Default, PartialEq)]
#[actor(name = "Board")]
struct Old {
    #[rep]
    list: Vec<OldCell>,
    #[rep]
    map: BTreeMap<u8, OldCell>,
    #[rep]
    widened: BTreeMap<u8, OldCell>,
    #[rep]
    maybe: Option<OldCell>,
    #[rep]
    grid: Option<Box<[OldCell; 40]>>,
}

#[derive(Actor, Default)]
#[actor(name = "Board")]
struct New {
    #[rep]
    grid: Option<Box<[NewCell; 40]>>,
    #[rep]
    maybe: Option<NewCell>,
    #[rep]
    widened: BTreeMap<i32, NewCell>,
    #[rep]
    map: BTreeMap<u8, NewCell>,
    #[rep]
    list: Tracked<Vec<NewCell>>,
}

impl New {
    fn change(&mut self, rng: &mut Rng) {
        let key = rng.u8(..4);
        let cell = match rng.u8(..24) {
            0 => return self.list.insert(0, NewCell::Pile(vec![1; 50])),
            1 => return drop(self.list.pop()),
            2 => return drop(self.map.remove(&key)),
            3 => return drop(self.maybe.take()),
            4..12 => self.list.get_mut(usize::from(key)),
            12..16 => Some(self.map.entry(key).or_insert(NewCell::Empty)),
            16..18 => Some(self.widened.entry(key.into()).or_insert(NewCell::Empty)),
            18..22 => Some(self.maybe.get_or_insert(NewCell::Empty)),
            _ => {
                let grid = self.grid.get_or_insert_with(|| [const { NewCell::Empty }; 40].into());
                grid.get_mut(usize::from(key))
            }
        };
        if let Some(cell) = cell {
            cell.change(rng);
        }
    }

    fn as_old(&self) -> Old {
        Old {
            list: self.list.iter().map(NewCell::as_old).collect(),
            map: self.map.iter().map(|(key, cell)| (*key, cell.as_old())).collect(),
            widened: self.widened.iter().map(|(key, cell)| (*key as u8, cell.as_old())).collect(),
            maybe: self.maybe.as_ref().map(NewCell::as_old),
            grid: self.grid.as_ref().map(|grid| grid.each_ref().map(NewCell::as_old).into()),
        }
    }
}

#[test]
fn an_older_client_holds_only_states_that_the_server_has_had_and_ends_with_the_last() {
    let releases = Releases::of::<Old, New>();
    for_each_seed(0..6, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (mut net, client) = releases.start(rough(seed));
        let board = spawn_for(&mut net, client, New::default());
        let replica = on_client::<Old>(&net, client, board.any());
        let mut states = vec![Old::default()];
        for tick in 0..300 {
            for _ in 0..rng.u8(..4) {
                net.world()[board].change(&mut rng);
            }
            states.push(net.world()[board].as_old());
            net.step();
            let held = &net.client_world(client)[replica];
            assert!(states.iter().rev().any(|state| state == held), "tick {tick}");
        }
        assert_eq!(Some(synced::<Old>(&mut net, client, board.any())), states.last());
    });
}
