//! The internal fields of action games: stamps, the keys of predicted spawns, and what has become of
//! an owner's writes. `schema/internal.rs` says what each holds.

use std::time::Duration;

use super::retimer::{Beat, Retimer, lead_for};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex};
use crate::row::{Row, RowMut};
use crate::schema::{ActorSchema, Internal, StampCells};
use crate::world::{Motion, TickInterval, World};

/// As the field `$period`.
const MAX_PERIOD: f64 = u16::MAX as f64 / 1000.0;

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}

/// One actor's fresh row, in which only the game's own fields have been compared so far.
pub(super) struct Fresh<'a> {
    pub(super) actor: &'a ActorSchema,
    pub(super) index: ActorIndex,
    pub(super) shadow: Row<'a>,
    pub(super) row: RowMut<'a>,
    pub(super) differing: &'a mut Vec<usize>,
    pub(super) is_first: bool,
}

impl Fresh<'_> {
    fn set(&mut self, field: Internal, value: u64) {
        if field.cell.get(self.row.as_row()) != value {
            field.cell.set(&mut self.row, value);
            self.differing.push(field.leaf);
        }
    }

    /// Notes the states on each side of a change of parent. This one has its stamp.
    fn write_switch(&mut self, stamp: StampCells) {
        let layout = &self.actor.layout;
        let Some((switch, parent)) = layout.switch.as_ref().zip(layout.parent) else { return };
        if parent.get(self.shadow) == parent.get(self.row.as_row()) {
            return;
        }
        let [before, after] = &switch.sides;
        // After a rest, the state before is drawn until the move starts.
        let start = stamp.start.cell.get(self.row.as_row());
        self.set(before.time, stamp.time.cell.get(self.shadow).max(start));
        self.set(after.time, stamp.time.cell.get(self.row.as_row()));
        for (position, cell) in switch.place.iter().enumerate() {
            self.set(before.place[position], cell.get(self.shadow));
            self.set(after.place[position], cell.get(self.row.as_row()));
        }
    }

    /// Copies the world's notes on the actor.
    pub(super) fn write_notes(&mut self, world: &World) {
        let Some(notes) = world.notes(self.index) else { return };
        let layout = &self.actor.layout;
        if let Some((cells, key)) = layout.spawn.zip(notes.spawn_key) {
            self.set(cells.pawn, key.pawn.0);
            self.set(cells.serial, key.serial());
        }
        if let Some(spawns) = layout.input.and_then(|cells| cells.spawns) {
            self.set(spawns, notes.spawns.into());
        }
        if let Some(cells) = &layout.written {
            self.set(cells.last, notes.last_write.into());
            for (field, count) in cells.fields.iter().zip(&notes.overruled) {
                self.set(field.overruled, (*count).into());
            }
        }
    }
}

#[derive(Debug)]
struct Stamped {
    retimer: Retimer,
    /// How much of its owners' time has been stamped.
    paced: Duration,
}

/// Stamps the states of the actors that are on the timeline.
#[derive(Debug, Default)]
pub(super) struct Stamps {
    actors: Map<ActorIndex, Stamped>,
    last_tick: Option<f64>,
    interval: TickInterval,
}

impl Stamps {
    pub(super) fn begin_tick(&mut self, now: Duration) {
        let now = now.as_secs_f64();
        if let Some(last_tick) = self.last_tick.replace(now) {
            self.interval.observe(now - last_tick);
        }
    }

    pub(super) fn forget(&mut self, index: ActorIndex) {
        if !self.actors.is_empty() {
            self.actors.remove(&index);
        }
    }

    /// When clients are to draw something that happens to an actor in this tick.
    pub(super) fn time_of_event(&self, index: ActorIndex, now: Duration) -> Duration {
        let now = now.as_secs_f64();
        let time = self
            .actors
            .get(&index)
            .map_or(now, |it| it.retimer.time_of_event(now, self.interval.seconds()));
        Duration::from_millis(millis(time))
    }

    /// Stamps a state. `has_moved` says that an interpolated field changed. Gives whether the actor
    /// counts as moving, which it also does while it waits for late inputs.
    pub(super) fn stamp(&mut self, world: &World, fresh: &mut Fresh<'_>, has_moved: bool) -> bool {
        let Fresh { actor, index, .. } = *fresh;
        let layout = &actor.layout;
        let Some(cells) = layout.stamp else { return has_moved };
        let (entry, rules, notes) = (world.entry(index), world.rules(index), world.notes(index));
        let interval = self.interval.seconds();
        let period = rules.period().map_or(0.0, |period| period.as_secs_f64().min(MAX_PERIOD));
        // A child is on the timeline of each parent that it has or leaves.
        let parent_in = |row| world.index_of(ActorId(layout.parent?.get(row)));
        let leaders = [parent_in(fresh.shadow), parent_in(fresh.row.as_row())];
        let leads =
            leaders.into_iter().filter_map(|it| Some(self.actors.get(&it?)?.retimer.ahead()));
        let least_lead = leads.fold(lead_for(period, interval), f64::max);
        let beat = Beat { now: world.steady_time().as_secs_f64(), interval, period, least_lead };
        // A shot appears when its shooter is drawn at the step that fired it.
        let spawned_by = notes.and_then(|notes| notes.spawned_by).filter(|_| fresh.is_first);
        let fired_at = spawned_by.and_then(|(spawner, paced)| {
            let spawner = self.actors.get(&spawner).filter(|_| !paced.is_zero())?;
            Some(
                spawner.retimer.time_after(beat, paced.as_secs_f64() - spawner.paced.as_secs_f64()),
            )
        });
        let all_paced = notes.map_or(Duration::ZERO, |notes| notes.paced);
        let Stamped { retimer, paced } = (self.actors.entry(index))
            .or_insert_with(|| Stamped { retimer: Retimer::new(beat, fired_at), paced: all_paced });
        let newly_paced = all_paced.saturating_sub(std::mem::replace(paced, all_paced));

        let before = Motion::of(layout, fresh.shadow);
        let has_jumped =
            layout.motion.is_some() && before.teleports != u64::from(rules.teleports & 0x7f);
        let has_moved = has_moved || has_jumped;
        let is_waiting = before.is_moving
            && !has_moved
            && newly_paced.is_zero()
            && !entry.is_ending()
            && retimer.may_wait(beat);
        let start = match newly_paced {
            _ if is_waiting => retimer.time(),
            Duration::ZERO => retimer.follow_server(beat, has_moved),
            paced => retimer.follow_owner(beat, paced.as_secs_f64()),
        };

        // A stamp for a field that only some clients get would tell the others of its changes.
        let mut changed = fresh.differing.iter().map(|leaf| &layout.leaves[*leaf]);
        let has_event = changed.any(|leaf| leaf.is_public() && !leaf.interpolated);
        // Clients have a level actor already. But it is no target unless it is sent.
        let is_new = fresh.is_first && (!entry.id.is_level() || actor.options.history.is_some());
        let is_news = is_new || has_moved || before.is_moving || has_event || entry.is_ending();
        if is_news && !is_waiting {
            // A stamp of zero is the default, so a level actor of the first tick would not be sent.
            let least = u64::from(entry.id.is_level());
            fresh.set(cells.time, millis(retimer.time()).max(least));
        }
        if has_moved && !before.is_moving {
            fresh.set(cells.start, millis(start));
        }
        if let Some(event) = cells.event.filter(|_| has_event) {
            fresh.set(event, millis(retimer.time_of_event(beat.now, beat.interval)));
        }
        fresh.write_switch(cells);
        has_moved || is_waiting
    }
}
