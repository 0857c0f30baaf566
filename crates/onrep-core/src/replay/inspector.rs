//! Reading a replay with none of the game's code, for the command-line tool.

use std::time::Duration;

use crate::collections::Map;
use crate::json::{Quoting, Writer};
use crate::recording::{Decoder, Entry, RecordedActor, RecordedCall, Replay, ReplayError};
use crate::replicas::ClientConfig;
use crate::row::{Mode, Row};
use crate::schema::{Field, Node, Schema};
use crate::versions::named_arguments;
use crate::wire::messages::DespawnReason;

/// What one entry of a replay has done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inspected {
    /// The actor with this id has appeared.
    Spawned(u64),
    /// Its fields have changed.
    Changed(u64),
    /// An actor has gone.
    Ended {
        /// Which.
        id: u64,
        /// `destroyed`, `irrelevant`, `torn_off` or `unloaded`.
        reason: &'static str,
    },
    /// The server made a call.
    Call {
        /// The id of its actor.
        actor: u64,
        /// As `Player::cheer`.
        name: String,
        /// A JSON object.
        arguments: String,
    },
    /// The level with this name was loaded.
    LevelLoaded(String),
    /// It was unloaded.
    LevelUnloaded(String),
    /// All actors have gone: the server loaded a save, or the client began another session.
    Reset,
}

/// One actor as a replay has it.
pub struct InspectedActor<'a> {
    /// Its type.
    pub type_name: &'a str,
    /// Whether the recorded player owns it.
    pub is_owned: bool,
    /// The field that is marked `position`.
    pub position_field: Option<&'a str>,
    schema: &'a Schema,
    actor: &'a RecordedActor,
}

/// An integer that JavaScript would round is quoted. A value too deep to write has `null` in its place.
fn json(schema: &Schema, node: &Node, row: Row<'_>, shows: &dyn Fn(&Field) -> bool) -> String {
    let mut text = Vec::new();
    _ = Writer::new(schema, Mode::WIRE, Quoting::Integers, &mut text)
        .filter(shows)
        .write(node, row, None);
    String::from_utf8(text).unwrap_or_default()
}

impl InspectedActor<'_> {
    /// Its fields as JSON, without those that the recording lacks.
    pub fn fields(&self) -> String {
        let root = &self.schema.actor(self.actor.type_index).layout.root;
        let mut lacking = Vec::new();
        self.find_lacking(root, &mut lacking);
        lacking.sort_unstable();
        // The fields of a list's elements have leaves of their own, so a field is known by its address.
        let shows = |field: &Field| lacking.binary_search(&std::ptr::from_ref(field)).is_err();
        json(self.schema, root, self.actor.row.all(), &shows)
    }

    fn find_lacking(&self, node: &Node, lacking: &mut Vec<*const Field>) {
        for field in node.children().iter().filter(|field| !field.node.leaves.is_empty()) {
            if self.actor.held.contains_any(field.node.leaves.clone()) {
                self.find_lacking(&field.node, lacking);
            } else {
                lacking.push(field);
            }
        }
    }
}

/// Steps through a replay, and gives its actors and calls as JSON.
pub struct Inspector {
    decoder: Decoder,
    /// By id.
    slots: Map<u64, usize>,
    /// The time of the last seek or entry.
    at: Duration,
}

impl Inspector {
    /// It has no actors until the first [`seek`](Self::seek).
    pub fn new(replay: Replay) -> Self {
        let decoder = Decoder::new(replay, ClientConfig::default().max_world_bytes);
        Self { decoder, slots: Map::default(), at: Duration::ZERO }
    }

    /// What is being read.
    pub fn replay(&self) -> &Replay {
        &self.decoder.replay
    }

    /// Goes to the state of the last tick up to `at`.
    pub fn seek(&mut self, at: Duration) -> Result<(), ReplayError> {
        self.seek_by(Decoder::seek, at)
    }

    /// Goes to the state just before `at`, so that the next events are those of that time, with its calls.
    pub fn seek_before(&mut self, at: Duration) -> Result<(), ReplayError> {
        self.seek_by(Decoder::seek_before, at)
    }

    fn seek_by(
        &mut self,
        seek: fn(&mut Decoder, Duration) -> Result<(), ReplayError>,
        at: Duration,
    ) -> Result<(), ReplayError> {
        self.at = at.min(self.replay().duration());
        self.slots.clear();
        seek(&mut self.decoder, self.at)?;
        let actors = self.decoder.entries.state.actors.iter().enumerate();
        self.slots.extend(actors.filter_map(|(slot, actor)| Some((actor.as_ref()?.id.0, slot))));
        Ok(())
    }

    /// Applies the next entry, and gives its time. `None` at the end.
    pub fn next_event(&mut self) -> Result<Option<(Duration, Inspected)>, ReplayError> {
        self.next_event_until(self.replay().duration())
    }

    /// As [`next_event`](Self::next_event), but leaves an entry that is later than `until`. After `None` the state
    /// is that of `until`.
    pub fn next_event_until(
        &mut self,
        until: Duration,
    ) -> Result<Option<(Duration, Inspected)>, ReplayError> {
        while let Some(entry) = self.decoder.next(until.min(self.replay().duration()))? {
            self.at = self.decoder.at();
            if let Some(inspected) = self.inspect(entry) {
                return Ok(Some((self.at, inspected)));
            }
        }
        Ok(None)
    }

    /// Checks every checksum, which stepping through does not. An error comes with the time of the damage.
    pub fn verify(&mut self) -> Result<(), (Duration, ReplayError)> {
        self.decoder.replay.verify()
    }

    fn inspect(&mut self, entry: Entry) -> Option<Inspected> {
        let id_in = |slot: usize| Some(self.decoder.entries.state.actors[slot].as_ref()?.id.0);
        Some(match entry {
            Entry::Whole(slot) => {
                let id = id_in(slot)?;
                if self.slots.insert(id, slot).is_some() {
                    Inspected::Changed(id)
                } else {
                    Inspected::Spawned(id)
                }
            }
            Entry::Changes(slot) => Inspected::Changed(id_in(slot)?),
            Entry::End(id, reason) => {
                self.slots.remove(&id.0);
                let reason = match reason {
                    DespawnReason::Irrelevant => "irrelevant",
                    DespawnReason::TornOff => "torn_off",
                    DespawnReason::Unloaded => "unloaded",
                    _ => "destroyed",
                };
                Inspected::Ended { id: id.0, reason }
            }
            Entry::Call(call) => self.call(call),
            Entry::Loaded(level, _) => Inspected::LevelLoaded(level.name().into()),
            Entry::Unloaded(level, _) => Inspected::LevelUnloaded(level.name().into()),
            Entry::Reset => {
                self.slots.clear();
                Inspected::Reset
            }
            Entry::Removed(..) | Entry::Scale => return None,
        })
    }

    fn call(&self, call: RecordedCall) -> Inspected {
        let schema = self.replay().schema();
        let declared = &schema.actor(call.type_index).calls[usize::from(call.call)];
        let arguments = json(
            schema,
            &named_arguments(schema, declared),
            self.decoder.entries.arguments.all(),
            &|_| true,
        );
        Inspected::Call { actor: call.actor.0, name: declared.name.clone(), arguments }
    }

    /// The ids of the actors, in no set order.
    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.decoder.entries.state.actors.iter().flatten().map(|actor| actor.id.0)
    }

    /// The ids of the level actors that are destroyed, in order.
    pub fn destroyed(&self) -> impl Iterator<Item = u64> {
        self.decoder.entries.state.removed.keys().map(|id| id.0)
    }

    /// The names of the loaded levels.
    pub fn levels(&self) -> impl Iterator<Item = &str> {
        self.decoder.entries.state.levels.values().map(|level| level.name())
    }

    /// The server's tick of the last state.
    pub fn tick(&self) -> u64 {
        self.decoder.entries.state.when.tick
    }

    /// The game time at the last seek or entry.
    pub fn game_time(&self) -> Duration {
        self.decoder.entries.state.scale.game_time(self.decoder.steady_at(self.at))
    }

    /// The actor with an id, if it is there.
    pub fn actor(&self, id: u64) -> Option<InspectedActor<'_>> {
        let actor = self.decoder.entries.state.actors.get(*self.slots.get(&id)?)?.as_ref()?;
        let schema = self.replay().schema();
        let declared = schema.actor(actor.type_index);
        let position = declared.layout.root.children().iter().find(|field| field.is_position);
        Some(InspectedActor {
            type_name: &declared.name,
            is_owned: actor.view.has_owners_fields(),
            position_field: position.map(|field| &*field.name),
            schema,
            actor,
        })
    }
}
