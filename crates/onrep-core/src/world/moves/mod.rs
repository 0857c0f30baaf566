//! What a server of a cluster has to remember across a restart: its range of ids, the parcels that it has yet to
//! deliver, those that it has received, and where its former players are.
//!
//! All of it is in the world, so a save holds it and the actors as of one moment. An actor is therefore in exactly one
//! of three places in the saves of a cluster: a world, a parcel that its receiver has not imported, or neither because
//! it was despawned. That holds as long as nothing is told to another server before it is saved, which
//! [`Moves::stored`] decides.

mod ledger;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use self::ledger::{Fate, Ledger, Run};
use super::World;
use crate::collections::{Map, Set};
use crate::ids::{ActorIndex, ClientId, Group, ServerId};
use crate::secret::secret;

/// Ids and series stay below 2 to this power, so that JavaScript and jq read them exactly.
const EXACT_BITS: u32 = 53;

/// A server's place in its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub(crate) server: ServerId,
    pub(crate) id_bits: u32,
}

impl Home {
    pub(crate) const ID_BITS: std::ops::RangeInclusive<u32> = 16..=48;

    /// The range of server 0 is left to the actors of a world from before the cluster.
    pub(crate) fn new(server: ServerId, id_bits: u32) -> Result<Self, String> {
        if !Self::ID_BITS.contains(&id_bits) {
            return Err(format!("`id_bits` is {id_bits}; give a number from 16 to 48"));
        }
        let last = (1 << (EXACT_BITS - id_bits)) - 1;
        if !(1..=last).contains(&server.get()) {
            return Err(format!(
                "there is no {server} with {id_bits} `id_bits`; number the servers from 1 to {last}"
            ));
        }
        Ok(Self { server, id_bits })
    }

    pub(crate) fn ids(self) -> Range<u64> {
        self.server.get() << self.id_bits..(self.server.get() + 1) << self.id_bits
    }
}

/// Names a parcel among all those of its sender.
///
/// A series is drawn at random for each receiver at each start. So a server that starts from an older save, or from
/// none, never repeats an id, which would have its new parcel taken for a duplicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParcelId {
    pub(crate) series: u64,
    pub(crate) number: u64,
}

impl ParcelId {
    pub(crate) const MAX: u64 = (1 << EXACT_BITS) - 1;
}

/// Actors that have left this world, and that their receiver has not confirmed.
#[derive(Clone, Debug)]
pub(crate) struct Parcel {
    pub(crate) id: ParcelId,
    /// The client that is to follow them.
    pub(crate) player: Option<ClientId>,
    /// A save of just those actors, in canonical JSON.
    pub(crate) contents: Arc<str>,
    /// The revision that first had it. Zero if it came from a save.
    pub(crate) revision: Revision,
    /// The number of the link that last carried it. Zero for none.
    pub(crate) sent_on: u64,
}

/// Counts the changes that have to be saved before another server hears of them.
pub(crate) type Revision = u64;

/// What a save has of a cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct SavedMoves {
    pub(crate) home: Option<Home>,
    /// By receiver, oldest first.
    pub(crate) parcels: BTreeMap<ServerId, VecDeque<Parcel>>,
    pub(crate) received: Ledger,
    /// The server to which each former player went from here.
    pub(crate) moved: BTreeMap<ClientId, ServerId>,
}

#[derive(Debug, Default)]
pub(crate) struct Moves {
    pub(crate) saved: SavedMoves,
    /// The id of the last parcel that this run has packed for each receiver.
    last_ids: Map<ServerId, ParcelId>,
    /// How many undelivered parcels each player has. That is more than one only while a receipt is overdue.
    in_transit: Map<ClientId, usize>,
    revision: Revision,
    /// The latest revision that the server would restart from.
    stored: Arc<AtomicU64>,
}

impl Moves {
    /// Notes a change that another server may hear of only once it is saved.
    pub(crate) fn revise(&mut self) -> Revision {
        self.revision += 1;
        self.revision
    }

    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    pub(crate) fn stored(&self) -> Revision {
        self.stored.load(Ordering::Acquire)
    }

    /// `None` if nothing waits for a save.
    pub(crate) fn checkpoint(&self) -> Option<Checkpoint> {
        let checkpoint = || Checkpoint { revision: self.revision, stored: self.stored.clone() };
        (self.stored() < self.revision).then(checkpoint)
    }

    /// Takes in actors that are leaving the world.
    pub(crate) fn post(&mut self, to: ServerId, player: Option<ClientId>, contents: Arc<str>) {
        let first = || ParcelId { series: secret() & ParcelId::MAX, number: 0 };
        let last = self.last_ids.entry(to).or_insert_with(first);
        last.number += 1;
        let id = *last;
        let revision = self.revise();
        self.add(to, Parcel { id, player, contents, revision, sent_on: 0 });
        self.saved.moved.extend(player.map(|player| (player, to)));
    }

    pub(crate) fn add(&mut self, to: ServerId, parcel: Parcel) {
        if let Some(player) = parcel.player {
            *self.in_transit.entry(player).or_default() += 1;
        }
        self.saved.parcels.entry(to).or_default().push_back(parcel);
    }

    /// Takes a parcel out. Receipts come in order, so it is nearly always the first.
    pub(crate) fn remove(&mut self, to: ServerId, id: ParcelId) -> Option<Parcel> {
        let queue = self.saved.parcels.get_mut(&to)?;
        let parcel = queue.remove(queue.iter().position(|parcel| parcel.id == id)?)?;
        if queue.is_empty() {
            self.saved.parcels.remove(&to);
        }
        if let Some(player) = parcel.player
            && let Some(count) = self.in_transit.remove(&player).filter(|count| *count > 1)
        {
            self.in_transit.insert(player, count - 1);
        }
        Some(parcel)
    }

    /// The server that has saved a former player's actors, if they have got that far.
    pub(crate) fn delivered_to(&self, player: ClientId) -> Option<ServerId> {
        self.saved.moved.get(&player).copied().filter(|_| !self.in_transit.contains_key(&player))
    }
}

/// Stands for a server's world at one moment. Confirming it lets the parcels and receipts of that moment leave.
///
/// [`Autosave`](crate::save::Autosave) does this by itself. See [`Server::checkpoint`](crate::Server::checkpoint).
#[derive(Debug)]
#[must_use = "nothing moves until a checkpoint is confirmed"]
pub struct Checkpoint {
    revision: Revision,
    stored: Arc<AtomicU64>,
}

impl Checkpoint {
    /// Says that the server would now restart from a save of that moment, or of a later one. Call it on any thread.
    pub fn confirm(self) {
        self.stored.fetch_max(self.revision, Ordering::Release);
    }
}

impl World {
    #[inline]
    pub(crate) fn moves(&self) -> &Moves {
        &self.moves
    }

    pub(crate) fn moves_mut(&mut self) -> &mut Moves {
        &mut self.moves
    }

    /// Gives new actors their ids from this server's range. The world has to have given none yet.
    pub(crate) fn set_home(&mut self, home: Home) {
        self.moves.saved.home = Some(home);
        self.unused_ids = home.ids();
    }

    /// These actors and all that they own, each once. Level actors stay with their level, and so
    /// does what they own.
    pub(crate) fn with_possessions(&self, tops: &[ActorIndex]) -> Vec<ActorIndex> {
        let can_move = |index: &ActorIndex| {
            let entry = self.entry(*index);
            entry.is_alive() && !entry.id.is_level()
        };
        let mut seen = Set::default();
        let mut all: Vec<_> =
            tops.iter().copied().filter(|top| can_move(top) && seen.insert(*top)).collect();
        // The list grows as it is read.
        let mut position = 0;
        while let Some(&owner) = all.get(position) {
            position += 1;
            let start = all.len();
            all.extend(self.children_of(owner).filter(|it| can_move(it) && seen.insert(*it)));
            all[start..].sort_unstable();
        }
        all
    }

    /// Removes an actor that goes on elsewhere. Clients lose sight of it, and do not hear that it was destroyed.
    pub(crate) fn send_away(&mut self, index: ActorIndex) {
        self.note_moved_away(index);
        self.despawn_at(index);
    }

    /// Makes these, which are in order, a client's only groups.
    pub(crate) fn replace_groups(&mut self, client: ClientId, groups: &[Group]) {
        let mut former: Vec<_> = self.audience.groups_of(client).collect();
        former.sort_unstable();
        for group in former {
            if groups.binary_search(&group).is_err() {
                self.leave_group(client, group);
            }
        }
        for group in groups {
            self.join_group(client, *group);
        }
    }
}
