//! Levels: actors that both sides place alike, and named parts of the world that load and unload.
//!
//! A placed actor's id comes from its level and its key, so that both sides know it with no message.
//! That id returns when the level is placed again, or the actor is respawned. Two rules keep the old
//! actor and the new one apart, whatever order packets arrive in:
//!
//! - A client is sent nothing of the new one until it has acknowledged the end of the old.
//! - The id in a call means the new one only if its sender had heard of that end.
//!
//! Both go by the [`Era`] in which the old one ended.
//!
//! | file | job |
//! | --- | --- |
//! | `placed.rs` | The rows that actors were placed with, and which of them are destroyed. |
//! | `placing.rs` | Spawning an actor with a key. |
//! | `authority.rs` | On the server: unloading, and what clients are to be told. |
//! | `withholding.rs` | On the server: what each client has confirmed and placed, and so may be sent. |
//! | `announced.rs` | On a client: the server's levels, and what to report of each. |
//! | `loading.rs` | What a load keeps of the levels that were placed before it. |

mod announced;
mod authority;
mod loading;
mod placed;
mod placing;
mod withholding;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use self::authority::LevelNews;
pub(crate) use self::placed::{LevelWork, PlacedActors};
pub(crate) use self::withholding::Withheld;

use self::announced::Announcements;
use self::authority::Authority;
use super::World;
use crate::collections::{Map, Set};
use crate::error::Error;
use crate::ids::{ActorIndex, Era, Level, Placing, Ref};

/// A level, as it is loaded this time.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LevelTag {
    pub(crate) level: Level,
    /// Zero on a client, whose own placing of a level has no number.
    pub(crate) placing: Placing,
}

/// A level that this side has loaded.
#[derive(Debug)]
struct Loaded {
    tag: Arc<LevelTag>,
    actors: Set<ActorIndex>,
    /// On the server: a client gets none of its actors before it has placed it.
    holds_back: bool,
    /// On the server: the era in which it was last unloaded, or a later one.
    after: Era,
    stage: Stage,
}

/// How far the game on this side has got with placing a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Only a save has brought it, or on a client only an actor with no key.
    Unplaced,
    /// On a client: its report is put off.
    Begun,
    Placed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Present,
    /// It has gone with its level, and is about to be freed.
    Unloaded,
    /// It was despawned in this tick, and a respawn has taken its id.
    Replaced,
}

/// An actor that is in a named level, or that shares its id with an earlier or a later one.
#[derive(Debug, Default)]
struct Member {
    tag: Option<Arc<LevelTag>>,
    /// The era in which the last actor with its id ended, or a later one.
    after: Era,
    standing: Standing,
}

/// All of it stays empty in a game with no named level and no respawn.
#[derive(Debug, Default)]
pub(crate) struct Levels {
    loaded: BTreeMap<Level, Loaded>,
    members: Map<ActorIndex, Member>,
    /// On a client, the last that the server has told it of.
    era: Era,
    /// The latest `after` that any member has had.
    latest_after: Era,
    authority: Authority,
    announcements: Announcements,
}

impl Levels {
    #[inline]
    pub(crate) fn era(&self) -> Era {
        self.era
    }

    #[inline]
    fn member(&self, index: ActorIndex) -> Option<&Member> {
        if self.members.is_empty() { None } else { self.members.get(&index) }
    }

    /// The level of an actor, even of one that has ended in this tick.
    #[inline]
    pub(crate) fn tag_of(&self, index: ActorIndex) -> Option<&Arc<LevelTag>> {
        self.member(index)?.tag.as_ref()
    }

    /// The loaded levels, in order of name.
    pub(crate) fn tags(&self) -> impl Iterator<Item = &Arc<LevelTag>> {
        self.loaded.values().map(|loaded| &loaded.tag)
    }

    /// The actors of a level, in no set order. Some may have ended in this tick.
    pub(crate) fn actors_in(&self, level: Level) -> impl Iterator<Item = ActorIndex> {
        self.loaded.get(&level).into_iter().flat_map(|loaded| &loaded.actors).copied()
    }

    /// How many actors a level has.
    pub(crate) fn len_of(&self, level: Level) -> usize {
        self.loaded.get(&level).map_or(0, |loaded| loaded.actors.len())
    }

    /// Whether an actor has gone with its level.
    #[inline]
    pub(crate) fn is_unloaded(&self, index: ActorIndex) -> bool {
        self.member(index).is_some_and(|member| member.standing == Standing::Unloaded)
    }

    /// Whether an actor has ended, and another may already have its id.
    #[inline]
    pub(crate) fn has_given_up_id(&self, index: ActorIndex) -> bool {
        self.member(index).is_some_and(|member| member.standing != Standing::Present)
    }

    /// Keeps an actor from each client until that has confirmed an era.
    fn require_era(&mut self, index: ActorIndex, era: Era) {
        let member = self.members.entry(index).or_default();
        member.after = member.after.max(era);
        self.latest_after = self.latest_after.max(era);
    }

    /// Takes an actor out of any level.
    fn leave(&mut self, index: ActorIndex) {
        if let Some(tag) = self.members.remove(&index).and_then(|member| member.tag)
            && let Some(loaded) = self.loaded.get_mut(&tag.level)
        {
            loaded.actors.remove(&index);
        }
    }
}

impl World {
    #[inline]
    pub(crate) fn levels(&self) -> &Levels {
        &self.levels
    }

    /// Loads a level, which need have no actors. Placing an actor [in it](super::Spawn::in_level) does so too.
    ///
    /// On the server, each client then gets [`ClientEvent::LevelLoaded`](crate::ClientEvent::LevelLoaded).
    /// On a client it says that the level is placed, which its next `send` reports to the server.
    pub fn load_level(&mut self, level: Level) {
        self.ensure_loaded(level).stage = Stage::Placed;
        self.levels.announcements.note_changed(level);
    }

    /// On a client, loads a level but puts off its report until [`load_level`](Self::load_level). Use it
    /// to place a large level over several frames.
    pub fn begin_level(&mut self, level: Level) {
        self.ensure_loaded(level).stage = if self.is_server { Stage::Placed } else { Stage::Begun };
    }

    /// Notes that the game has placed one of a level's actors.
    fn note_placing(&mut self, level: Level) {
        if self.ensure_loaded(level).stage == Stage::Unplaced {
            self.load_level(level);
        }
    }

    /// The levels that the game could place now, in order of name. On a client they are those that the
    /// server has loaded and this side has not placed or begun. On the server they are those that a load of
    /// a save has brought.
    pub fn unplaced_levels(&self) -> Vec<Level> {
        let loaded = &self.levels.loaded;
        let is_unplaced =
            |level: &Level| loaded.get(level).is_none_or(|it| it.stage == Stage::Unplaced);
        if self.is_server {
            self.loaded_levels().filter(is_unplaced).collect()
        } else {
            self.announced().map(|(level, _)| level).filter(is_unplaced).collect()
        }
    }

    /// Removes a level and every actor in it. It can then be placed again, with the same keys. A level
    /// that is not loaded is left as it is.
    ///
    /// On the server this costs each client one small message, however many actors there were. They go at
    /// once, with no final state, and saves keep nothing of them.
    ///
    /// On a client it is for streaming: the level stays on the server, which stops sending this client its
    /// actors until the client places it again. Those that the server had sent go when it has heard.
    ///
    /// ```
    #[doc = include_str!("../../doc_setup.txt")]
    /// use onrep::Level;
    ///
    /// # let world = server.world_mut();
    /// let docks = Level::new("docks");
    /// let door = world.spawn_with(Door::default(), Spawn::new().level_key("door").in_level(docks))?;
    /// assert_eq!(door, docks.actor::<Door>("door"));
    /// world.unload_level(docks);
    /// assert!(world.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn unload_level(&mut self, level: Level) {
        if self.is_server { self.unload_for_all(level) } else { self.unload_here(level) }
    }

    /// The levels that are loaded on this side, in order of name.
    pub fn loaded_levels(&self) -> impl Iterator<Item = Level> {
        self.levels.loaded.keys().copied()
    }

    /// The level that an actor is in. A client knows that only of the actors that it has spawned itself.
    pub fn level_of<T>(&self, actor: Ref<T>) -> Option<Level> {
        Some(self.levels.tag_of(self.index_of(actor.id)?)?.level)
    }

    /// Moves an actor with no level key to another level, or to none: say, an item that a player has picked
    /// up. It needs authority, and fails with [`Error::Placed`] for an actor with a key.
    pub fn set_level<T>(&mut self, actor: Ref<T>, level: Option<Level>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        if actor.id.is_level() {
            return Err(Error::Placed);
        }
        self.levels.leave(index);
        if let Some(level) = level {
            self.enter_level(index, level);
        }
        self.note_rules_changed(index);
        self.force(index);
        Ok(())
    }

    fn ensure_loaded(&mut self, level: Level) -> &mut Loaded {
        let Levels { loaded, authority, .. } = &mut self.levels;
        loaded.entry(level).or_insert_with(|| {
            let (tag, after) = match self.is_server {
                true => authority.announce(level, self.outbox.calls().len()),
                false => (Arc::new(LevelTag { level, placing: Placing(0) }), Era(0)),
            };
            let stage = if self.is_server { Stage::Placed } else { Stage::Unplaced };
            Loaded { tag, actors: Set::default(), holds_back: false, after, stage }
        })
    }

    /// Puts an actor that is in no other level in this one.
    pub(crate) fn enter_level(&mut self, index: ActorIndex, level: Level) {
        let is_placed = self.entry(index).id.is_level();
        let loaded = self.ensure_loaded(level);
        loaded.actors.insert(index);
        let (tag, after) = (loaded.tag.clone(), loaded.after);
        self.levels.members.entry(index).or_default().tag = Some(tag);
        if is_placed {
            self.levels.require_era(index, after);
        }
    }

    /// Forgets what the levels know of an actor that is being freed.
    #[inline]
    pub(super) fn forget_in_levels(&mut self, index: ActorIndex) {
        let id = self.entry(index).id;
        if id.is_level() && !self.levels.has_given_up_id(index) {
            self.placed.forget(id);
        }
        if !self.levels.members.is_empty() {
            self.levels.leave(index);
        }
    }

    /// Takes a level out of the table, and gives it with its actors in index order.
    fn take_loaded(&mut self, level: Level) -> Option<(Arc<LevelTag>, Vec<ActorIndex>)> {
        let Loaded { tag, actors, .. } = self.levels.loaded.remove(&level)?;
        let mut actors: Vec<_> = actors.into_iter().collect();
        actors.sort_unstable();
        Some((tag, actors))
    }

    fn set_standing(&mut self, index: ActorIndex, standing: Standing) {
        self.levels.members.entry(index).or_default().standing = standing;
    }
}
