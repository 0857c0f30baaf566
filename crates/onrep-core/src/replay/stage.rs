//! Giving a client a replay's states and calls, converted from the schema that the replay holds.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::client::Client;
use crate::ids::{Era, Tick};
use crate::recording::{Mask, RecordedActor, RecordedCall, Replay, ReplayError, When};
use crate::replicas::Leaves;
use crate::row::Rows;
use crate::schema::{Limits, Route, Schema, View};
use crate::versions::{Translating, Translation};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{CallHeader, CallTime};
use crate::wire::packet::Moment;
use crate::wire::{Decoded, Fault};
use crate::world::Protocol;

pub(super) struct Stage {
    protocol: Protocol,
    recorded: Arc<Schema>,
    translation: Translation,
    /// If so, each client call was for that player, even if a newer state has since given its actor away.
    has_viewer: bool,
    /// Scratch: an actor as this build has it, and the leaves of that which have been filled.
    row: Rows,
    ranges: Vec<Range<usize>>,
}

impl Stage {
    pub(super) fn new(protocol: &Protocol, replay: &Replay) -> Result<Self, ReplayError> {
        let recorded = replay.schema();
        let translation = Translation::new(recorded, protocol.schema(), Translating::Playing)
            .map_err(|refusals| {
                let (theirs, ours) = (recorded.version, protocol.schema().version);
                let is_newer = theirs > ours && recorded.name == protocol.schema().name;
                let update =
                    || format!("it is of version {theirs}, and this is {ours}; update the game");
                ReplayError::Incompatible(if is_newer { update() } else { refusals })
            })?;
        Ok(Self {
            protocol: protocol.clone(),
            recorded: recorded.clone(),
            translation,
            has_viewer: replay.viewer().is_some(),
            row: Rows::default(),
            ranges: Vec::new(),
        })
    }

    #[inline]
    pub(super) fn moment(&self, When { tick, millis }: When) -> Moment {
        let time = self.protocol.schema().is_timed().then(|| Duration::from_millis(millis));
        Moment { tick: Tick(tick), time }
    }

    /// Plays the leaves that have `changed`, or with `None` the whole actor. A type that this build lacks is
    /// passed over, and a field that the replay lacks keeps its default.
    pub(super) fn state(
        &mut self,
        client: &mut Client,
        actor: &RecordedActor,
        changed: Option<&Mask>,
    ) -> Decoded<()> {
        let Some(plan) = self.translation.of_old(actor.type_index) else { return Ok(()) };
        let changed = changed.filter(|_| client.has_state_of(actor.id));
        let layout = &self.protocol.actor(plan.new).layout;
        let leaves = changed.unwrap_or(&actor.held);
        self.row.resize(1, layout.size());
        self.ranges.clear();
        let mut row = self.row.all_mut();
        let mut budget = self.protocol.limits().actor_bytes;
        for step in plan.steps.iter().filter(|step| leaves.contains_any(step.from.clone())) {
            let converted =
                self.translation.converter.run(&step.op, actor.row.all(), &mut row, &mut budget);
            converted.map_err(|_| Fault::Limit(Limits::ACTOR_BYTES))?;
            self.ranges.push(step.to.clone());
        }
        if let Some(stamp) =
            layout.stamp.filter(|_| self.recorded.actor(plan.old).layout.stamp.is_none())
        {
            // The type has moved onto the timeline since, so each state is stamped with its tick.
            for field in [stamp.time].into_iter().chain(stamp.event) {
                field.cell.set(&mut row, actor.when.millis);
                self.ranges.push(field.leaf..field.leaf + 1);
            }
        }
        let view = View::from_bits_retain(actor.view.bits() & ((1 << layout.view_bits()) - 1));
        let leaves =
            Leaves { view, is_whole: changed.is_none(), row: self.row.all(), ranges: &self.ranges };
        client.play_state(actor.id, plan.new, self.moment(actor.when), &leaves)
    }

    /// A call that this build lacks is passed over, and so is a client call in a replay of everything.
    pub(super) fn call(
        &self,
        client: &mut Client,
        call: RecordedCall,
        arguments: &Rows,
        when: When,
    ) -> Decoded<()> {
        let Some(plan) = self.translation.of_old(call.type_index) else { return Ok(()) };
        let Some(crossing) = plan.calls.of_old(call.call) else { return Ok(()) };
        let route = self.recorded.actor(plan.old).calls[usize::from(call.call)].spec.route;
        if route == Route::Client && !self.has_viewer {
            return Ok(());
        }
        let schema = self.protocol.schema();
        let declared = &schema.actor(plan.new).calls[usize::from(crossing.new)];
        let size = schema.layout(declared.arguments).stride();
        let converted =
            self.translation
                .converter
                .row(&crossing.arguments, arguments.all(), size, &mut { schema.limits.call_bytes });
        let converted = converted.map_err(|_| Fault::Limit(Limits::CALL_BYTES))?;

        let question = declared.reply.map(|_| 0);
        let header = CallHeader {
            actor: call.actor,
            type_index: plan.new,
            call: crossing.new,
            question,
            era: Era(0),
        };
        let mut message = header.write(schema, converted.all(), &mut BitWriter::default()).to_vec();
        if CallTime::is_carried(schema, plan.new, true) {
            message.extend([0; CallTime::BYTES]);
            CallTime::write(&mut message, call.time.unwrap_or(Duration::from_millis(when.millis)));
        }
        client.play_call(message)
    }
}
