//! The actors of one side, and all that the game has said about them.
//!
//! Every way to change an actor or its rules leaves a note in the [`Journal`], so the server never
//! has to look at an actor that nobody touched. The fields of [`World`] are private to keep that
//! true: other layers read through accessors, and write through methods that keep the journal.

mod access;
mod as_seen;
mod attachment;
mod audience;
mod client_versions;
mod column;
mod components;
mod context;
mod deferred;
mod history;
mod invariants;
mod journal;
mod levels;
mod lifetime;
mod mirror;
mod moves;
mod notes;
mod observers;
mod occasion;
mod outbox;
mod ownership;
mod panics;
mod protocol;
mod replies;
mod resources;
mod rules;
mod survey;
mod tick_interval;
mod time;
mod touches;
mod unknown;
mod vacancies;

use std::fmt;
use std::ops::Range;

pub use access::Mut;
pub use attachment::LocalPose;
pub use audience::Viewer;
pub(crate) use audience::{Audience, Overrides};
pub(crate) use client_versions::Build;
pub(crate) use column::Erased;
pub use context::{Context, notification_context};
pub(crate) use history::{Motion, Stamp};
pub(crate) use journal::{Entry, Journal, MembershipChange};
pub(crate) use levels::{LevelNews, LevelTag, LevelWork, Withheld};
pub use lifetime::FinalState;
pub use mirror::{Change, Fields};
pub use moves::Checkpoint;
pub(crate) use moves::{Fate, Home, Moves, Parcel, ParcelId, Revision, Run, SavedMoves};
pub(crate) use notes::SpawnKey;
pub(crate) use observers::Cause;
pub(crate) use occasion::{Occasion, Sight};
pub use outbox::CallSender;
pub(crate) use outbox::{LocalCall, Outbox, QueuedCall, check_arguments};
pub use ownership::{Owner, Role};
pub use protocol::{
    Actor, ActorSpec, Calls, ComponentRpcs, NoCalls, Protocol, ProtocolBuilder, Rpcs, Verdict,
    blank,
};
pub(crate) use protocol::{Arguments, InputCode, InputInfo, Invocation, Outcome, StandIn};
pub(crate) use replies::{Answer, Questions, ReplyTo};
pub use replies::{Reply, Responder};
pub use rules::{OnLeave, Relevancy, Spawn};
pub(crate) use rules::{Rules, clamp_setting};
pub use survey::ActorType;
pub(crate) use tick_interval::TickInterval;
pub use touches::Touch;
pub(crate) use unknown::{Members, UnknownData, UnknownParts};

use self::as_seen::Sightings;
use self::attachment::Attachments;
use self::client_versions::ClientVersions;
use self::column::Column;
use self::deferred::Deferred;
use self::history::History;
use self::levels::{Levels, PlacedActors};
use self::mirror::Mirror;
use self::notes::Notes;
use self::panics::CaughtPanics;
use self::replies::Awaited;
use self::resources::Resources;
use self::time::Clocks;
use self::touches::Reported;
use self::vacancies::Vacancies;
use crate::collections::{Map, Set};
use crate::ids::{ActorId, ActorIndex, AnyRef, ByActor, ByType, ClientId, Ref};
use crate::schema::{ActorSchema, Schema};

/// The actors on a server or a client.
///
/// Reach one with [`get`](Self::get), [`get_mut`](Self::get_mut) or `world[actor]`, and write its
/// fields as those of any struct. On a client, a field written locally keeps its value until the
/// server changes that field.
pub struct World {
    protocol: Protocol,
    is_server: bool,
    clocks: Clocks,
    /// The ids that new actors get, in order.
    unused_ids: Range<u64>,
    entries: ByActor<Entry>,
    rules: ByActor<Rules>,
    vacant: Vacancies,
    /// Living actors only.
    indexes: Map<ActorId, ActorIndex>,
    /// The game's structs.
    columns: ByType<Box<dyn Column>>,
    /// The actors that each actor owns directly.
    children: Map<ActorIndex, Set<ActorIndex>>,
    /// The actors that each client owns, directly or through others.
    owned: Map<ClientId, Set<ActorIndex>>,
    audience: Audience,
    client_versions: ClientVersions,
    placed: PlacedActors,
    levels: Levels,
    journal: Journal,
    outbox: Outbox,
    awaited: Awaited,
    deferred: Deferred,
    /// Set once the game has asked for changes.
    mirror: Option<Box<Mirror>>,
    /// Set once a plug-in has asked for touches.
    reported: Option<Reported>,
    panics: CaughtPanics,
    resources: Resources,
    occasion: Occasion,
    /// These four stay empty in a game that has no use for them.
    notes: Map<ActorIndex, Notes>,
    histories: Map<ActorIndex, History>,
    sightings: Map<ActorIndex, Sightings>,
    attachments: Attachments,
    /// The bytes that all histories hold.
    history_weight: usize,
    /// Shared with snapshots.
    unknown: std::sync::Arc<UnknownData>,
    moves: Moves,
}

impl World {
    pub(crate) fn new(protocol: &Protocol, is_server: bool) -> Self {
        let columns = protocol.types().keys().map(|index| (protocol.code(index).new_column)());
        Self {
            protocol: protocol.clone(),
            is_server,
            clocks: Clocks::default(),
            unused_ids: if is_server {
                1..ActorId::FIRST_LEVEL
            } else {
                ActorId::FIRST_CLIENT_MADE..u64::MAX
            },
            entries: ByActor::new(),
            rules: ByActor::new(),
            vacant: Vacancies::default(),
            indexes: Map::default(),
            columns: columns.collect(),
            children: Map::default(),
            owned: Map::default(),
            audience: Audience::default(),
            client_versions: ClientVersions::default(),
            placed: PlacedActors::default(),
            levels: Levels::default(),
            journal: Journal::new(is_server),
            awaited: Awaited::default(),
            deferred: Deferred::default(),
            mirror: None,
            reported: None,
            outbox: Outbox::default(),
            panics: CaughtPanics::default(),
            resources: Resources::default(),
            occasion: Occasion::default(),
            notes: Map::default(),
            histories: Map::default(),
            history_weight: 0,
            sightings: Map::default(),
            attachments: Attachments::default(),
            unknown: Default::default(),
            moves: Moves::default(),
        }
    }

    /// Takes over what outlasts a load from the world that this one replaces.
    pub(crate) fn inherit(&mut self, old: &mut Self) {
        self.resources = std::mem::take(&mut old.resources);
        self.inherit_mirror(old);
        self.inherit_touches(old);
        self.awaited.inherit_timeouts(&old.awaited);
    }

    /// Whether this is a server's world.
    #[inline]
    pub fn is_server(&self) -> bool {
        self.is_server
    }

    /// How many actors there are.
    pub fn len(&self) -> usize {
        self.indexes.len()
    }

    /// Whether there are no actors.
    pub fn is_empty(&self) -> bool {
        self.indexes.is_empty()
    }

    #[inline]
    pub(crate) fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    #[inline]
    pub(crate) fn schema(&self) -> &Schema {
        self.protocol.schema()
    }

    /// The index of a living actor.
    #[inline]
    pub(crate) fn index_of(&self, id: ActorId) -> Option<ActorIndex> {
        self.indexes.get(&id).copied()
    }

    #[inline]
    pub(crate) fn entry(&self, index: ActorIndex) -> Entry {
        self.entries[index]
    }

    /// Every entry, vacant ones too. A table by actor index has to be this long.
    #[inline]
    pub(crate) fn entries(&self) -> &ByActor<Entry> {
        &self.entries
    }

    #[inline]
    pub(crate) fn rules(&self, index: ActorIndex) -> &Rules {
        &self.rules[index]
    }

    /// The schema of an actor's type.
    #[inline]
    pub(crate) fn type_of(&self, index: ActorIndex) -> &ActorSchema {
        self.protocol.actor(self.entries[index].type_index)
    }

    #[inline]
    pub(crate) fn any_ref(&self, index: ActorIndex) -> AnyRef {
        Ref::new(self.entries[index].id)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("actors", &self.len()).finish_non_exhaustive()
    }
}
