//! Lag compensation: an actor as one client drew it. The world itself is never rewound.
//!
//! A client's claim is only a time. What was drawn then follows from the actor's history, and from
//! its *sightings*: the stretches of time in which that client had the actor, and in which view.

use std::time::Duration;

use super::history::Between;
use super::{Actor, Sight, World};
use crate::collections::Map;
use crate::ids::{ActorIndex, ClientId, Ref};
use crate::row::{Mode, Row, Rows, Size};
use crate::schema::{ActorSchema, Kind, Node, View};
use crate::value::replicate::flatten;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    /// The stamp of the first state that the client got.
    from: Duration,
    /// Without `with_motion` a replica appears as soon as it arrives, and is held at that state.
    appeared: Duration,
    /// `None` while it lasts.
    end: Option<End>,
    view: View,
}

#[derive(Clone, Copy, Debug)]
struct End {
    /// The first point of the timeline that the client did not draw so.
    drawn: Duration,
    /// The steady time of the tick that ended it.
    tick: Duration,
}

impl Sighting {
    fn covers(&self, time: Duration) -> bool {
        self.appeared <= time && self.end.is_none_or(|end| time < end.drawn)
    }
}

/// Those of one actor, oldest first for each client.
pub(super) type Sightings = Map<ClientId, Vec<Sighting>>;

impl World {
    /// A copy of an actor as the calling player drew it, for a type with
    /// `#[actor(history = SECONDS)]`. Use it in [`after_step`](crate::Predict::after_step), and in a
    /// server call's validator or body. A call with no body has [`Call::as_seen`](crate::Call::as_seen).
    ///
    /// It is `None` if the type keeps no history, if the actor is gone or busy, or if the player did
    /// not have it then. Fields that the player may not see hold their defaults, and a
    /// [`Placement`](crate::Placement) is in world coordinates, with no parent. The player's claim of
    /// a time is clamped to the history, and to what its link makes possible.
    ///
    /// In [`step`](crate::Predict::step) it gives the same on the client as on the server, so a step
    /// can stand on or collide with what the server moves. With no player to speak of, as in a call
    /// that the server made, it is a copy of the actor as it is.
    ///
    /// ```
    /// use onrep::prelude::*;
    ///
    /// #[derive(Actor, Default)]
    /// #[actor(history = 0.5)]
    /// struct Soldier {
    ///     #[rep(interpolate)]
    ///     x: f32,
    ///     #[rep]
    ///     hits: u32,
    /// }
    ///
    /// #[onrep::rpcs]
    /// impl Soldier {
    ///     #[server(reliable, validate = is_on_target)]
    ///     fn shoot(&mut self, cx: &mut Context<Self>, target: Ref<Soldier>, _aim: f32) {
    ///         cx[target].hits += 1;
    ///     }
    ///
    ///     fn is_on_target(&self, cx: &Context<Self>, target: &Ref<Soldier>, aim: &f32) -> Verdict {
    ///         let seen = cx.as_seen(*target);
    ///         Verdict::require(seen.is_some_and(|seen| (seen.x - aim).abs() < 0.12), "missed")
    ///     }
    /// }
    /// ```
    pub fn as_seen<T: Actor>(&self, actor: Ref<T>) -> Option<T> {
        self.as_seen_by(self.occasion.sight, actor)
    }

    /// What [`as_seen`](Self::as_seen) gives for each actor of a type, for a ray or a blast. It leaves
    /// out the actor whose handler is running.
    pub fn all_as_seen<T: Actor>(&self) -> impl Iterator<Item = (Ref<T>, T)> {
        self.all_as_seen_by(self.occasion.sight)
    }

    pub(crate) fn all_as_seen_by<T: Actor>(
        &self,
        sight: Option<Sight>,
    ) -> impl Iterator<Item = (Ref<T>, T)> {
        self.iter().filter_map(move |(actor, _)| Some((actor, self.as_seen_by(sight, actor)?)))
    }

    pub(crate) fn as_seen_by<T: Actor>(&self, sight: Option<Sight>, actor: Ref<T>) -> Option<T> {
        let present = self.get(actor).ok()?;
        let index = self.index_of(actor.id)?;
        let declared = self.type_of(index);
        declared.options.history?;
        let seen = match sight {
            Some(sight) => Some(self.sighting(index, sight)?),
            None => None,
        };
        let sight = seen.map(|(sight, _)| sight);
        let past = seen.and_then(|(sight, view)| Some((self.past_at(index, sight)?, view)));
        let mut copy = match past {
            Some((past, view)) if self.is_server => load_masked(declared, past, view)?,
            Some((past, _)) => load_between(past)?,
            None => T::load(flatten(present, Mode::EXACT).all(), Mode::EXACT)?,
        };
        if let Some(placement) = copy.__placement_mut() {
            *placement = self.pose_as_seen(placement, index, sight).into();
        }
        Some(copy)
    }

    /// The time that a claim counts as for an actor, if the client drew that from its history. It
    /// draws its own actors ahead of the server, which the present is nearest to.
    pub(super) fn time_seen(&self, index: ActorIndex, sight: Sight) -> Option<Duration> {
        let length = self.type_of(index).options.history?;
        match sight.client {
            Some(client) if self.is_controlled_by(index, client) => None,
            Some(_) => Some(sight.time.max(self.unpaused_before(self.steady_time(), length))),
            None if self.entry(index).view.is_autonomous() => None,
            None => Some(sight.time),
        }
    }

    pub(super) fn past_at(&self, index: ActorIndex, sight: Sight) -> Option<Between<'_>> {
        let (history, time) = (self.histories.get(&index)?, self.time_seen(index, sight)?);
        let sightings = sight.client.and_then(|client| self.sightings.get(&index)?.get(&client));
        let end = sightings.and_then(|all| all.iter().find(|it| it.covers(time))?.end);
        // The next state may be one that this client was never to see.
        let before_loss = end.and_then(|end| history.at_before_loss(time, end.tick));
        Some(before_loss.unwrap_or_else(|| history.at(time)))
    }

    /// When and how a client saw an actor with a history. `None` if it did not have it.
    pub(super) fn sighting(&self, index: ActorIndex, sight: Sight) -> Option<(Sight, View)> {
        let Some(client) = sight.client else { return Some((sight, self.entry(index).view)) };
        let sightings = self.sightings.get(&index)?.get(&client)?;
        let newest = sightings.last()?;
        let Some(time) = self.time_seen(index, sight) else {
            return newest.end.is_none().then_some((sight, newest.view));
        };
        // Without `with_motion`, a replica goes as soon as the news comes, ahead of what is drawn.
        if newest.end.is_some() && !self.type_of(index).options.with_motion {
            return None;
        }
        let sighting = sightings.iter().find(|it| it.covers(time))?;
        Some((Sight { time: time.max(sighting.from), ..sight }, sighting.view))
    }

    /// Notes that from this tick on, a client has an actor with a history in this view, or not at all.
    /// A packet arrives at least `margin` before its time is drawn.
    pub(crate) fn note_sighting(
        &mut self,
        index: ActorIndex,
        client: ClientId,
        view: Option<View>,
        margin: Duration,
    ) {
        let options = self.type_of(index).options;
        let Some(length) = options.history else { return };
        // Packets carry whole milliseconds.
        let now = self.steady_time().saturating_sub(Duration::from_millis(1));
        // The client draws this tick's state at its stamp.
        let time = self.newest_past(index).map_or(now, |(newest, _)| newest.max(now));
        let appeared = if options.with_motion { time } else { now.saturating_sub(margin) };
        let oldest = self.unpaused_before(now, length);
        let sightings = self.sightings.entry(index).or_default().entry(client).or_default();
        if let Some(open) = sightings.last_mut().filter(|newest| newest.end.is_none()) {
            if Some(open.view) == view {
                return;
            }
            // A replica that is lost goes as far ahead of what is drawn as a new one appears.
            let drawn = if view.is_none() { appeared } else { time };
            open.end = Some(End { drawn, tick: now });
        }
        sightings.retain(|it| it.end.is_none_or(|end| end.drawn >= oldest));
        sightings.extend(view.map(|view| Sighting { from: time, appeared, end: None, view }));
    }

    /// For a client whose session has ended.
    pub(crate) fn forget_sightings_by(&mut self, client: ClientId) {
        for sightings in self.sightings.values_mut() {
            sightings.remove(&client);
        }
    }
}

pub(super) fn load_between<T: Actor>(state: Between<'_>) -> Option<T> {
    let [current, from, to] = [state.current, state.from, state.to];
    let mut actor = T::load(current.part(Size::ZERO, T::SIZE), Mode::WIRE)?;
    let [from, to] = [from, to].map(|row| row.part(Size::ZERO, T::SIZE));
    actor.blend(from, to, state.fraction, Mode::WIRE);
    Some(actor)
}

/// As [`load_between`], with defaults in the fields that a view does not see.
fn load_masked<T: Actor>(declared: &ActorSchema, state: Between<'_>, view: View) -> Option<T> {
    let mut hidden = Vec::new();
    find_hidden(&declared.layout.root, view, &mut hidden);
    if hidden.is_empty() {
        return load_between(state);
    }
    let mask = |row: Row<'_>| {
        let mut masked = Rows::copy_of(row);
        for node in &hidden {
            masked.all_mut().copy_part(declared.default.all(), node.at, node.size);
        }
        masked
    };
    let [current, from, to] = [state.current, state.from, state.to].map(mask);
    load_between(Between { current: current.all(), from: from.all(), to: to.all(), ..state })
}

fn find_hidden<'a>(node: &'a Node, view: View, hidden: &mut Vec<&'a Node>) {
    let Kind::Struct { fields, .. } = &node.kind else { return };
    for field in fields.iter().filter(|field| field.is_sent() && !field.is_internal()) {
        if view.sees(field) {
            find_hidden(&field.node, view, hidden);
        } else {
            hidden.push(&field.node);
        }
    }
}
