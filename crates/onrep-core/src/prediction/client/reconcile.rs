//! Taking a received state of a predicted type: starting, correcting or ending a prediction.

use std::time::Duration;

use super::Prediction;
use crate::ids::{ActorId, ActorIndex};
use crate::prediction::correction::Correction;
use crate::prediction::handover::Handover;
use crate::prediction::inputs::Encoder;
use crate::prediction::misprediction::Misprediction;
use crate::prediction::predicted::Predicted;
use crate::prediction::proxy::{Proxy, interpolated_leaves};
use crate::prediction::timeline::Timeline;
use crate::row::Row;
use crate::schema::{ActorSchema, InputCells, InputSchema};
use crate::world::{SpawnKey, World};

/// An actor that this client loses is drawn back at most one part in this many as fast as it came.
const HANDOVER_SLOWNESS: u32 = 2;

/// A received state of a predicted type.
struct Received<'a> {
    id: ActorId,
    input: &'a InputSchema,
    cells: InputCells,
    row: Row<'a>,
    now: Duration,
}

impl Received<'_> {
    fn last_input(&self) -> u16 {
        self.cells.last.get(self.row) as u16
    }

    fn spawns(&self) -> u16 {
        self.cells.spawns.map_or(0, |spawns| spawns.cell.get(self.row) as u16)
    }

    fn possession(&self) -> u16 {
        self.cells.possession.get(self.row) as u16
    }
}

impl Prediction {
    /// Takes a predicted type's received row, after it was copied to the game's struct.
    pub(crate) fn reconcile(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        row: Row<'_>,
        now: Duration,
    ) {
        let (Some(input), Some(cells)) = (&actor.input, actor.layout.input) else { return };
        let entry = world.entry(index);
        let id = entry.id;
        let is_autonomous = entry.view.is_autonomous();
        let is_predicted = self.actors.contains_key(&id);
        if !is_autonomous && !is_predicted && !self.handovers.contains_key(&id) {
            return;
        }

        let mut changes = std::mem::take(&mut self.changes);
        let proxy = &mut Proxy { world, index, layout: &actor.layout, changes: &mut changes };
        let received = Received { id, input, cells, row, now };
        match (is_predicted, is_autonomous) {
            (false, true) => self.start_predicting(proxy, received),
            (true, true) => self.replay(proxy, received),
            (true, false) => self.stop_predicting(proxy, received),
            (false, false) => self.follow_handover(proxy, received),
        }
        self.changes = changes;
        if is_autonomous && input.is_pulled {
            self.to_reconcile.insert(id);
        }
    }

    /// The struct holds the actor as it was last drawn, which for an onlooker is in the past.
    fn start_predicting(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let exact = proxy.exact_state(received.row);
        if let Some(mut handover) = self.handovers.remove(&received.id)
            && handover.follow(proxy, exact.get().clone())
        {
            handover.draw(proxy, received.now);
        }
        let mut drawn = exact.get().clone();
        proxy.read_drawn(&mut drawn);

        let possession = received.possession();
        let timeline = Timeline::new(proxy.layout, possession, received.last_input(), exact);
        let encoder = Encoder::new(self.handles.take(received.now));
        let mut predicted =
            Predicted::new(received.id, received.input.name.clone(), encoder, timeline);
        predicted.spawns = received.spawns();
        let state = predicted.timeline.predicted_state();
        let is_elsewhere = proxy.differ_as_sent([&drawn, state], interpolated_leaves(proxy.layout));
        if is_elsewhere && !self.disabled && !received.input.is_pulled {
            predicted.correction = Some(Correction::new(drawn, received.now, self.correction_time));
        } else {
            proxy.draw(state);
        }
        self.actors.insert(received.id, predicted);
    }

    fn replay(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let mut length = self.correction_time;
        let has_changed = |it: &&Predicted| it.timeline.possession != received.possession();
        if self.actors.get(&received.id).filter(has_changed).is_some()
            && let Some(mut predicted) = self.actors.remove(&received.id)
        {
            // The client lost the actor and regained it, and saw no state from in between.
            length = handover_time(&predicted, received.input, self.correction_time);
            self.abandon(&mut predicted, received.now);
            predicted.timeline.possession = received.possession();
            predicted.encoder = Encoder::new(self.handles.take(received.now));
            self.actors.insert(received.id, predicted);
        }
        let Some(predicted) = self.actors.get_mut(&received.id) else { return };
        let made = received
            .spawns()
            .wrapping_sub(std::mem::replace(&mut predicted.spawns, received.spawns()));

        let timeline = &mut predicted.timeline;
        let teleported = proxy.teleported(timeline.confirmed_state(), received.row);
        timeline.confirm(proxy, received.last_input(), received.row);
        let is_confirmed =
            |key: SpawnKey| key.pawn == received.id && !timeline.is_unconfirmed(key.input);
        self.spawns.confirm(is_confirmed, made, received.now);

        // A change to a field that steps never write is news, not a misprediction. Nor is one
        // below a field's precision, such as the last bit of a sine on another platform.
        let written = timeline.written_leaves(proxy.layout);
        if proxy.differ_as_sent([timeline.previous_state(), timeline.predicted_state()], written) {
            self.corrections += 1;
            if self.reports_corrections {
                self.misprediction = Some(Misprediction::find(proxy, timeline));
            }
        }
        if self.disabled || received.input.is_pulled {
            return;
        }
        if teleported {
            predicted.drop_correction();
            proxy.draw(predicted.timeline.predicted_state());
        } else {
            predicted.correct_from(proxy, received.now, length);
        }
        predicted.show(proxy, received.now);
    }

    fn stop_predicting(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let Some(mut predicted) = self.actors.remove(&received.id) else { return };
        let length = handover_time(&predicted, received.input, self.correction_time);
        self.abandon(&mut predicted, received.now);

        let timeline = &predicted.timeline;
        let drawn = predicted.as_drawn(proxy, timeline.predicted_state().clone(), received.now);
        // The update wrote only what the server changed, and the rest is still as predicted.
        let state = proxy.exact_state(received.row).into_rows();
        predicted.assign_written(proxy, &state);
        proxy.draw(&state);

        let is_smoothed = !self.disabled && proxy.layout.motion.is_some();
        if is_smoothed && !proxy.teleported(timeline.confirmed_state(), received.row) {
            let correction = Correction::new(drawn, received.now, length);
            self.handovers.insert(received.id, Handover::new(correction, state, proxy.layout));
        }
    }

    fn follow_handover(&mut self, proxy: &mut Proxy<'_>, received: Received<'_>) {
        let state = proxy.exact_state(received.row).into_rows();
        if let Some(handover) = self.handovers.get_mut(&received.id)
            && !handover.follow(proxy, state)
        {
            self.handovers.remove(&received.id);
        }
    }
}

/// How long to take over undoing all of an actor's unconfirmed inputs. On a slow link they have
/// taken it too far for the time of an ordinary correction.
fn handover_time(predicted: &Predicted, input: &InputSchema, correction: Duration) -> Duration {
    if correction.is_zero() {
        return Duration::ZERO;
    }
    let steps = predicted.timeline.unconfirmed().len() as u32;
    correction.max(input.step.saturating_mul(steps * HANDOVER_SLOWNESS))
}
