//! What holds for a server's world between ticks. Debug builds check it after each one.

use super::{Entry, Owner, World};
use crate::ids::ActorIndex;

impl World {
    /// Panics if the journal and the flags, or the owners and their indexes, disagree.
    pub(crate) fn check_invariants(&self) {
        self.check_listed(self.journal.touched(), Entry::is_touched, "touched");
        self.check_listed(self.journal.rules_changed(), Entry::has_changed_rules, "rules_changed");
        self.check_listed(self.journal.ending(), Entry::is_ending, "ending");
        let mut living = 0;
        for (index, entry) in self.entries.iter_enumerated() {
            assert!(entry.is_touched() || !entry.is_forced(), "{index:?} is forced, not touched");
            if entry.is_alive() {
                living += 1;
                assert_eq!(self.index_of(entry.id), Some(index), "an id leads to another index");
                self.check_owner(index);
            }
        }
        assert_eq!(living, self.len(), "an id leads to an actor that is gone");
        assert_eq!(living + self.vacant.len(), self.entries.len(), "an index has leaked");
    }

    /// The actors with a flag are exactly those in its list, each once.
    fn check_listed(&self, list: &[ActorIndex], has_flag: fn(Entry) -> bool, name: &str) {
        for &index in list {
            let entry = self.entries[index];
            assert!(has_flag(entry), "{index:?} is in `{name}` without its flag");
            assert!(!entry.is_local(), "{index:?} is in `{name}`, and local");
        }
        let flagged = self.entries.iter().filter(|entry| has_flag(**entry)).count();
        assert_eq!(flagged, list.len(), "`{name}` and its flags differ in number");
    }

    fn check_owner(&self, index: ActorIndex) {
        let rules = &self.rules[index];
        let client = match (rules.owner, rules.parent) {
            (None, None) => None,
            (Some(Owner::Client(client)), None) => Some(client),
            (Some(Owner::Actor(owner)), Some(parent)) => {
                assert_eq!(self.entries[parent].id, owner.id, "{index:?} has a stale parent");
                assert!(self.children[&parent].contains(&index), "{index:?} is nobody's child");
                self.rules[parent].client
            }
            _ => panic!("the owner and the parent of {index:?} disagree"),
        };
        assert_eq!(rules.client, client, "{index:?} names the wrong owning client");
        if let Some(client) = client {
            assert!(self.owned[&client].contains(&index), "{index:?} is not listed as owned");
        }
    }
}
