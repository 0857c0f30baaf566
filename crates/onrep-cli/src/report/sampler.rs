//! Finds what has changed since the last sample.
//!
//! An event only notes which actor it touched. Fields are written as JSON when a sample is taken,
//! so the ticks that thinning would discard cost little.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use anyhow::Result;
use onrep_core::__internal::{InspectedActor, Inspector};
use serde_json::Value;

use super::places::{Place, USUAL_NAMES};
use super::samples::{Change, FIRST_FIELD, Key, OWNED, PLACE, Sample};
use super::text::{is_cut, quote};
use crate::json;

/// About the bytes that an actor takes in the page, besides its values.
const ACTOR_OVERHEAD: usize = 64;
const ABSENT: &str = "null";

/// An actor type, with the fields that have been seen. A field's index gives its [`Key`].
pub(super) struct Type {
    pub(super) name: String,
    pub(super) fields: Vec<String>,
}

/// An actor as the last sample has it.
struct Shown {
    type_index: u32,
    /// By [`Key`], as JSON that is ready for the page.
    values: Vec<Box<str>>,
}

#[derive(Default)]
pub(super) struct Sampler {
    pub(super) types: Vec<Type>,
    /// How many actors have appeared, whether or not a sample has them.
    pub(super) appeared: u64,
    /// How many of those were left out because the page had no room for more at once.
    pub(super) crowded_out: u64,
    pub(super) has_cut_values: bool,
    /// No actor is added while `world_size` is above this.
    max_world_size: usize,
    /// About the bytes that all of `shown` would take in the page.
    world_size: usize,
    shown: BTreeMap<u64, Shown>,
    places: BTreeMap<u64, Place>,
    /// These move when their parents do, with no event of their own.
    attached: BTreeSet<u64>,
    levels: Box<str>,
    /// What has happened since the last sample.
    spawned: BTreeSet<u64>,
    changed: BTreeSet<u64>,
    changes: BTreeMap<u64, Change>,
}

impl Sampler {
    pub(super) fn new(max_world_size: usize) -> Self {
        Self { max_world_size, ..Self::default() }
    }

    pub(super) fn note_spawn(&mut self, id: u64) {
        self.note_end(id, "replaced");
        self.spawned.insert(id);
        self.appeared += 1;
    }

    pub(super) fn note_change(&mut self, id: u64) {
        self.changed.insert(id);
    }

    pub(super) fn note_end(&mut self, id: u64, reason: &'static str) {
        self.spawned.remove(&id);
        self.changed.remove(&id);
        self.places.remove(&id);
        self.attached.remove(&id);
        if let Some(shown) = self.shown.remove(&id) {
            let values: usize = shown.values.iter().map(|value| value.len()).sum();
            self.world_size -= ACTOR_OVERHEAD + values;
            self.changes.entry(id).or_default().ended = Some(reason);
        }
    }

    pub(super) fn note_reset(&mut self) {
        self.spawned.clear();
        self.changed.clear();
        while let Some(&id) = self.shown.keys().next() {
            self.note_end(id, "reset");
        }
    }

    /// The difference between the last sample and `inspector`, whose state is that of `at`.
    pub(super) fn sample(&mut self, inspector: &Inspector, at: Duration) -> Result<Sample> {
        let spawned = mem::take(&mut self.spawned);
        let mut touched = mem::take(&mut self.changed);
        touched.extend(&spawned);
        for &id in &touched {
            let Some(actor) = inspector.actor(id) else { continue };
            if spawned.contains(&id) {
                self.add(id, actor.type_name);
            }
            self.read_fields(id, &actor)?;
        }

        // Places come second, since a child needs the new place of its parent.
        touched.extend(&self.attached);
        for id in touched {
            let position = self.places.get(&id).and_then(|place| place.resolve(&self.places));
            self.set(id, PLACE, position.map(|position| Value::from(position).to_string().into()));
        }

        let mut names: Vec<&str> = inspector.levels().collect();
        names.sort_unstable();
        let levels = Some(quote(&names.join(", "))).filter(|levels| *levels != self.levels);
        if let Some(levels) = &levels {
            self.levels = levels.clone();
        }
        Ok(Sample { at, tick: inspector.tick(), levels, changes: mem::take(&mut self.changes) })
    }

    fn add(&mut self, id: u64, type_name: &str) {
        if self.world_size > self.max_world_size {
            self.crowded_out += 1;
            return;
        }
        let known = self.types.iter().position(|known| known.name == type_name);
        let type_index = known.unwrap_or(self.types.len()) as u32;
        if known.is_none() {
            self.types.push(Type { name: type_name.to_owned(), fields: Vec::new() });
        }
        self.world_size += ACTOR_OVERHEAD;
        self.shown.insert(id, Shown { type_index, values: Vec::new() });
        self.changes.entry(id).or_default().spawned = Some(type_index);
    }

    fn read_fields(&mut self, id: u64, actor: &InspectedActor<'_>) -> Result<()> {
        let Some(shown) = self.shown.get(&id) else { return Ok(()) };
        let names = &mut self.types[shown.type_index as usize].fields;
        let fields = actor.fields();
        let members = json::members(&fields)?;

        // A field stays `None` if the view has lost it, as when the actor changes its owner.
        let mut values = vec![None; names.len()];
        for (name, value) in &members {
            self.has_cut_values |= is_cut(value);
            match names.iter().position(|known| known == name) {
                Some(index) => values[index] = Some(quote(value)),
                None => {
                    names.push(name.clone());
                    values.push(Some(quote(value)));
                }
            }
        }
        for (key, value) in (FIRST_FIELD..).zip(values) {
            self.set(id, key, value);
        }
        self.set(id, OWNED, actor.is_owned.then(|| "true".into()));

        let place_in = |wanted: &str| {
            let (_, value) = members.iter().find(|(name, _)| name == wanted)?;
            Place::parse(value)
        };
        let place = match actor.position_field {
            Some(name) => place_in(name),
            None => USUAL_NAMES.into_iter().find_map(place_in),
        };
        self.set_place(id, place);
        Ok(())
    }

    fn set_place(&mut self, id: u64, place: Option<Place>) {
        if place.as_ref().is_some_and(Place::is_attached) {
            self.attached.insert(id);
        } else {
            self.attached.remove(&id);
        }
        match place {
            Some(place) => self.places.insert(id, place),
            None => self.places.remove(&id),
        };
    }

    /// Puts a value in the next sample, unless the last one has the same.
    fn set(&mut self, id: u64, key: Key, value: Option<Box<str>>) {
        let Some(shown) = self.shown.get_mut(&id) else { return };
        while shown.values.len() <= key as usize {
            shown.values.push(ABSENT.into());
            self.world_size += ABSENT.len();
        }
        let value = value.unwrap_or_else(|| ABSENT.into());
        let held = &mut shown.values[key as usize];
        if *held != value {
            self.world_size = self.world_size + value.len() - held.len();
            *held = value.clone();
            self.changes.entry(id).or_default().values.push((key, value));
        }
    }
}
