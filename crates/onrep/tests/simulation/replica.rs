//! One replica as its client's game has been told of it, and the notifications that it is owed.

use std::collections::BTreeMap;
use std::fmt::Debug;

use onrep::Edit;

use crate::actors::{Item, Notification, Thing};

pub struct Replica {
    pub received: Thing,
    /// With the game's own edits.
    pub local: Thing,
    /// Whether it is the owner, and whether the autonomous proxy.
    pub role: (bool, bool),
    /// False for a level actor that the server has said nothing about.
    pub told: bool,
}

fn replay_list(mut list: Vec<Item>, edits: &[Edit<usize, Item>]) -> Option<Vec<Item>> {
    for edit in edits {
        match edit {
            Edit::Insert { at, new } if *at <= list.len() => list.insert(*at, new.clone()),
            Edit::Remove { at, old } if list.get(*at) == Some(old) => _ = list.remove(*at),
            Edit::Change { at, old, new } if list.get(*at) == Some(old) => list[*at] = new.clone(),
            _ => return None,
        }
    }
    Some(list)
}

fn replay_map<K: Ord + Copy, V: Clone + PartialEq + Debug>(
    mut map: BTreeMap<K, V>,
    edits: &[Edit<K, V>],
) -> Option<BTreeMap<K, V>> {
    let fits = edits.iter().all(|edit| match edit {
        Edit::Insert { at, new } => map.insert(*at, new.clone()).is_none(),
        Edit::Remove { at, old } => map.remove(at).as_ref() == Some(old),
        Edit::Change { at, old, new } => map.insert(*at, new.clone()).as_ref() == Some(old),
        _ => false,
    });
    fits.then_some(map)
}

impl Replica {
    pub fn new(state: Thing) -> Self {
        Self { received: state.clone(), local: state, role: (false, false), told: false }
    }

    /// Takes the next received state. Local edits last until the server changes their field.
    /// Gives the old state, and whether the game had edited the bag.
    pub fn update(&mut self, new: Thing) -> (Thing, bool) {
        let old = std::mem::replace(&mut self.received, new.clone());
        let (was, local) = (std::mem::replace(&mut self.local, new), &mut self.local);
        let edited = was.bag != old.bag;
        if local.score == old.score {
            local.score = was.score;
        }
        if local.bag == old.bag {
            local.bag = was.bag;
        }
        self.told = true;
        (old, edited)
    }

    /// Each changed field is notified once, with the whole update in place.
    pub fn check_notifications(&self, old: &Thing, edited: bool, notified: &[Notification]) {
        let new = &self.received;
        let changed = [
            old.score != new.score,
            old.target != new.target,
            old.bag != new.bag,
            old.index != new.index,
        ];
        let mut counts = [0; 4];
        for notification in notified {
            let (field, right) = match notification {
                Notification::Score { old: was, seen } => {
                    (0, changed[0] && *was == old.score && **seen == self.local)
                }
                Notification::Target { old: was, resolves } => {
                    (1, *was == old.target && (changed[1] || *resolves))
                }
                Notification::Bag(edits) if edited && changed[2] => (2, edits[..] == [Edit::Reset]),
                Notification::Bag(edits) => {
                    (2, replay_list(old.bag.clone(), edits).as_ref() == Some(&new.bag))
                }
                Notification::Index(edits) => (
                    3,
                    changed[3] && replay_map(old.index.clone(), edits).as_ref() == Some(&new.index),
                ),
            };
            assert!(right, "guarantee 2: {notification:?} does not lead from {old:?} to {new:?}");
            counts[field] += 1;
        }
        assert!(
            counts
                .iter()
                .zip(changed)
                .all(|(count, changed)| (u8::from(changed)..=1).contains(count)),
            "guarantee 2: {notified:?} are not the notifications from {old:?} to {new:?}"
        );
    }
}
