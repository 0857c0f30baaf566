//! The rules of one actor: who gets it, how often, and what becomes of it when its owner leaves.

use std::time::Duration;

use super::{ActorSpec, Owner, World};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, ClientId, Group, Level, Ref};

/// Which clients receive an actor, besides its owner, who always does.
///
/// A [group](World::set_group) narrows this, and [`World::show`] and [`World::hide`] overrule it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relevancy {
    /// Those with a viewer within its cull distance, or all if it has none.
    #[default]
    Distance,
    /// All, however far.
    Always,
    /// None.
    OwnerOnly,
    /// Those that receive the actor that owns it.
    WithOwner,
}

/// What becomes of an actor when the client that owns it leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnLeave {
    /// It is despawned.
    #[default]
    Despawn,
    /// It stays, and no client owns it.
    Release,
    /// It stays, and is the client's again when the same [`ClientId`] returns.
    Keep,
}

/// All that the game has set for one actor. Only its authority has more than its type's defaults.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) owner: Option<Owner>,
    /// The index of the owner, if that is an actor.
    pub(crate) parent: Option<ActorIndex>,
    /// The client at the end of the chain of owners.
    pub(crate) client: Option<ClientId>,
    pub(crate) group: Option<Group>,
    pub(crate) relevancy: Relevancy,
    pub(crate) cull_distance: Option<f32>,
    pub(crate) stays_relevant: bool,
    /// The client that owns it does not see from it.
    pub(crate) declines_viewer: bool,
    pub(crate) priority: f32,
    pub(crate) frequency: Option<f32>,
    pub(crate) on_leave: OnLeave,
    /// A count that wraps. Clients do not smooth across a change in it.
    pub(crate) teleports: u8,
    /// The number of the last input that ran.
    pub(crate) last_input: u16,
    /// A count that wraps, of the steps that stood in for inputs, less the inputs that came too late.
    pub(crate) extra_steps: u8,
    /// A count that wraps, of the times that a client has gained control of a predicted actor.
    pub(crate) possession: u16,
    /// A count that wraps, of those possessions in which an input has run.
    pub(crate) used_possessions: u8,
}

impl Rules {
    pub(crate) fn of_type(spec: &ActorSpec) -> Self {
        Self {
            relevancy: spec.relevancy,
            cull_distance: spec.cull_distance,
            stays_relevant: spec.stays_relevant,
            priority: spec.priority,
            frequency: spec.frequency,
            on_leave: spec.on_leave,
            ..Self::default()
        }
    }

    /// The rules of a replica, or of an actor that is known only by its type.
    pub(crate) fn of_replica(id: ActorId, spec: &ActorSpec) -> Self {
        Self { stays_relevant: spec.stays_relevant || id.is_level(), ..Self::of_type(spec) }
    }

    pub(super) fn without_owner(self) -> Self {
        Self { owner: None, parent: None, client: None, ..self }
    }

    /// The actor that this one is relevant with.
    #[inline]
    pub(crate) fn followed_owner(&self) -> Option<ActorIndex> {
        self.parent.filter(|_| self.relevancy == Relevancy::WithOwner)
    }

    /// The least time between updates.
    #[inline]
    pub(crate) fn period(&self) -> Option<Duration> {
        self.frequency.map(|hertz| Duration::from_secs_f32(hertz.recip()))
    }
}

/// Keeps arithmetic on a setting finite. NaN becomes `least`.
pub(crate) fn clamp_setting(value: f32, least: f32, most: f32) -> f32 {
    value.max(least).min(most)
}

fn cull_distance(distance: f32) -> Option<f32> {
    (distance != f32::INFINITY).then(|| clamp_setting(distance, 0.0, 1e30))
}

fn priority(priority: f32) -> f32 {
    clamp_setting(priority, 1e-3, 1e6)
}

fn frequency(hertz: f32) -> Option<f32> {
    (hertz != f32::INFINITY).then(|| clamp_setting(hertz, 1e-6, 1e6))
}

/// Options for [`World::spawn_with`]. What is not set comes from the type's `#[actor(..)]`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Spawn {
    pub(super) owner: Option<Owner>,
    pub(super) level_key: Option<String>,
    pub(super) level: Option<Level>,
    pub(super) is_respawn: bool,
    pub(super) local: bool,
    group: Option<Group>,
    relevancy: Option<Relevancy>,
    cull_distance: Option<f32>,
    stays_relevant: Option<bool>,
    declines_viewer: bool,
    priority: Option<f32>,
    frequency: Option<f32>,
    on_leave: Option<OnLeave>,
}

impl Spawn {
    /// For a plug-in: `Some` if clients have to place the actor too, with its level if it has one.
    #[doc(hidden)]
    pub fn __placed_in(&self) -> Option<Option<Level>> {
        (self.level_key.is_some() && !self.local && !self.is_respawn).then_some(self.level)
    }

    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the actor to a client or to another actor.
    pub fn owner(self, owner: impl Into<Owner>) -> Self {
        Self { owner: Some(owner.into()), ..self }
    }

    /// Gives the actor to `owner`, and sends it to no other client.
    pub fn only_for(self, owner: impl Into<Owner>) -> Self {
        self.owner(owner).relevancy(Relevancy::OwnerOnly)
    }

    /// Marks the actor as part of the level. The server and each client spawn it alike under the
    /// same key, and only what then differs is sent. It stays relevant once seen.
    pub fn level_key(self, key: impl Into<String>) -> Self {
        Self { level_key: Some(key.into()), ..self }
    }

    /// Puts the actor in a level, so that it goes when that is [unloaded](World::unload_level). This
    /// [loads](World::load_level) the level if it is not loaded. Each level has keys of its own.
    pub fn in_level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }

    /// On the server, lets the [level key](Self::level_key) be that of an actor that was destroyed. It
    /// comes back as the same type and under the same [`Ref`], and clients get it whole, as they get any spawn.
    pub fn respawn(self) -> Self {
        Self { is_respawn: true, ..self }
    }

    /// Keeps the actor on this side. A client's own spawns are always local.
    pub fn local(self) -> Self {
        Self { local: true, ..self }
    }

    /// As [`World::set_group`].
    pub fn group(self, group: Group) -> Self {
        Self { group: Some(group), ..self }
    }

    /// As [`World::set_relevancy`].
    pub fn relevancy(self, relevancy: Relevancy) -> Self {
        Self { relevancy: Some(relevancy), ..self }
    }

    /// As [`World::set_cull_distance`].
    pub fn cull_distance(self, distance: f32) -> Self {
        Self { cull_distance: Some(distance), ..self }
    }

    /// Whether a client that has seen the actor keeps it at any distance.
    pub fn stays_relevant(self, stays: bool) -> Self {
        Self { stays_relevant: Some(stays), ..self }
    }

    /// Whether a client that owns the actor directly sees from its position, as it does by default.
    /// Turn it off for a rocket, which would otherwise reveal all that it flies past.
    /// [`World::set_viewers`] overrules it.
    pub fn viewer(self, is_viewer: bool) -> Self {
        Self { declines_viewer: !is_viewer, ..self }
    }

    /// As [`World::set_priority`].
    pub fn priority(self, priority: f32) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// As [`World::set_frequency`].
    pub fn frequency(self, hertz: f32) -> Self {
        Self { frequency: Some(hertz), ..self }
    }

    /// What becomes of the actor when the client that owns it leaves.
    pub fn on_leave(self, on_leave: OnLeave) -> Self {
        Self { on_leave: Some(on_leave), ..self }
    }

    /// Without the owner, which has to be attached.
    pub(crate) fn rules(&self, spec: &ActorSpec) -> Rules {
        let stays_relevant = spec.stays_relevant || self.level_key.is_some();
        Rules {
            group: self.group,
            relevancy: self.relevancy.unwrap_or(spec.relevancy),
            cull_distance: self.cull_distance.map_or(spec.cull_distance, cull_distance),
            stays_relevant: self.stays_relevant.unwrap_or(stays_relevant),
            declines_viewer: self.declines_viewer,
            priority: self.priority.map_or(spec.priority, priority),
            frequency: self.frequency.map_or(spec.frequency, frequency),
            on_leave: self.on_leave.unwrap_or(spec.on_leave),
            ..Rules::default()
        }
    }
}

/// These need authority over the actor, and fail with [`Error::NotAuthority`] on a replica.
impl World {
    pub(super) fn find_with_authority<T>(&self, actor: Ref<T>) -> Result<ActorIndex, Error> {
        let index = self.find(actor)?;
        if !self.is_server && !self.entry(index).is_local() {
            return Err(Error::NotAuthority);
        }
        Ok(index)
    }

    /// Notes that an input of a predicted actor has been taken, which its owner is then told.
    pub(crate) fn set_last_input(&mut self, index: ActorIndex, number: u16) {
        self.rules[index].last_input = number;
        self.touch(index);
    }

    /// Notes a step with no input or, with -1, an input with no step. Onlookers go by steps.
    pub(crate) fn count_extra_steps(&mut self, index: ActorIndex, steps: i8) {
        let rules = &mut self.rules[index];
        rules.extra_steps = rules.extra_steps.wrapping_add_signed(steps);
    }

    /// Whether an actor replicates, and is owned directly by this client.
    pub(crate) fn is_controlled_by(&self, index: ActorIndex, client: ClientId) -> bool {
        self.rules[index].owner == Some(Owner::Client(client)) && !self.entry(index).is_local()
    }

    /// Gives a predicted actor's next possession its number, which its owner is told in this tick.
    pub(crate) fn begin_possession(&mut self, index: ActorIndex) {
        let rules = &mut self.rules[index];
        rules.possession = rules.possession.wrapping_add(1);
        self.force(index);
    }

    /// Notes that the next input is the first of its possession, which onlookers are then told.
    pub(crate) fn note_first_input(&mut self, index: ActorIndex) {
        let rules = &mut self.rules[index];
        rules.used_possessions = rules.used_possessions.wrapping_add(1);
    }

    fn edit_rules<T>(&mut self, actor: Ref<T>, edit: impl FnOnce(&mut Rules)) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        edit(&mut self.rules[index]);
        self.note_rules_changed(index);
        // A client that gains the actor should not get a value that its frequency held back.
        self.force(index);
        Ok(())
    }

    /// Sets which clients receive an actor.
    pub fn set_relevancy<T>(&mut self, actor: Ref<T>, relevancy: Relevancy) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.relevancy = relevancy)
    }

    /// Limits an actor to the clients that have [joined](Self::join_group) a group, and its owner.
    pub fn set_group<T>(&mut self, actor: Ref<T>, group: Option<Group>) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.group = group)
    }

    /// The group that an actor is limited to. Only the server knows.
    pub fn group<T>(&self, actor: Ref<T>) -> Option<Group> {
        self.rules[self.find(actor).ok()?].group
    }

    /// Sets how near a viewer must be to receive an actor that has a `#[rep(position)]` field.
    /// Infinity means any distance.
    pub fn set_cull_distance<T>(&mut self, actor: Ref<T>, distance: f32) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.cull_distance = cull_distance(distance))
    }

    /// Sets an actor's share of a full link. The default is 1, and 2 waits half as long.
    pub fn set_priority<T>(&mut self, actor: Ref<T>, share: f32) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.priority = priority(share))
    }

    /// Sets the most updates a second that an actor sends. Infinity means every tick.
    pub fn set_frequency<T>(&mut self, actor: Ref<T>, hertz: f32) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.frequency = frequency(hertz))
    }

    /// Sends an actor's changes this tick, whatever its frequency.
    pub fn force_update<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        let index = self.find_with_authority(actor)?;
        self.force(index);
        Ok(())
    }

    /// Marks this tick's change to an actor as a jump, which clients show without smoothing.
    pub fn teleport<T>(&mut self, actor: Ref<T>) -> Result<(), Error> {
        self.edit_rules(actor, |rules| rules.teleports = rules.teleports.wrapping_add(1))
    }
}
