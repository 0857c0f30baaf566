//! Giving a client a replay's states and calls, converted from the schema that the replay holds.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::client::Client;
use crate::ids::{Era, Tick, TypeIndex};
use crate::recording::{Mask, RecordedActor, RecordedCall, Replay, ReplayError, When};
use crate::replicas::Leaves;
use crate::row::Rows;
use crate::schema::{Limits, Route, Schema, View};
use crate::text::Escaped;
use crate::versions::{Translating, Translation, TypePlan};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{CallHeader, CallTime};
use crate::wire::packet::Moment;
use crate::wire::{Decoded, Fault};
use crate::world::Protocol;

const MAX_NAME_CHARS: usize = 100;

pub(super) struct Stage {
    protocol: Protocol,
    recorded: Arc<Schema>,
    translation: Translation,
    /// The replay is of a later release, so this build has the older side of each plan.
    is_newer: bool,
    /// If so, each client call was for that player, even if a newer state has since given its actor away.
    has_viewer: bool,
    /// Scratch: an actor as this build has it, and the leaves of that which have been filled.
    row: Rows,
    ranges: Vec<Range<usize>>,
}

/// The plan for a recorded type, and that type in this build.
#[inline]
fn plan_of(
    translation: &Translation,
    is_newer: bool,
    recorded: TypeIndex,
) -> Option<(&TypePlan, TypeIndex)> {
    match is_newer {
        true => translation.of_new(recorded).map(|plan| (plan, plan.old)),
        false => translation.of_old(recorded).map(|plan| (plan, plan.new)),
    }
}

impl Stage {
    pub(super) fn new(protocol: &Protocol, replay: &Replay) -> Result<Self, ReplayError> {
        let recorded = replay.schema();
        let ours = protocol.schema();
        if recorded.name != ours.name {
            let names =
                [&recorded.name, &ours.name].map(|name| Escaped::truncated(name, MAX_NAME_CHARS));
            return Err(ReplayError::Incompatible(format!(
                "it is of another protocol, `{}`, and this is `{}`; play it in that game",
                names[0], names[1]
            )));
        }
        let is_newer = recorded.version > ours.version;
        let translation = match is_newer {
            false => Translation::new(recorded, ours, Translating::Playing),
            true => Translation::new(ours, recorded, Translating::PlayingNewer).map_err(|_| {
                format!(
                    "it is of version {}, and this is {}; update the game",
                    recorded.version, ours.version
                )
            }),
        };
        Ok(Self {
            protocol: protocol.clone(),
            recorded: recorded.clone(),
            translation: translation.map_err(ReplayError::Incompatible)?,
            is_newer,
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
        let Some((plan, ours)) = plan_of(&self.translation, self.is_newer, actor.type_index) else {
            return Ok(());
        };
        let changed = changed.filter(|_| client.has_state_of(actor.id));
        let layout = &self.protocol.actor(ours).layout;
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
            layout.stamp.filter(|_| self.recorded.actor(actor.type_index).layout.stamp.is_none())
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
        client.play_state(actor.id, ours, self.moment(actor.when), &leaves)
    }

    /// A call that this build lacks is passed over, and so is a client call in a replay of everything.
    pub(super) fn call(
        &self,
        client: &mut Client,
        call: RecordedCall,
        arguments: &Rows,
        when: When,
    ) -> Decoded<()> {
        let crossing = match self.is_newer {
            true => self.translation.call_to_old(call.type_index, call.call),
            false => self.translation.call_to_new(call.type_index, call.call),
        };
        let Some(crossing) = crossing else { return Ok(()) };
        let route = self.recorded.actor(call.type_index).calls[usize::from(call.call)].spec.route;
        if route == Route::Client && !self.has_viewer {
            return Ok(());
        }
        let schema = self.protocol.schema();
        let declared = &schema.actor(crossing.type_index).calls[usize::from(crossing.call)];
        let size = schema.layout(declared.arguments).stride();
        let mut budget = schema.limits.call_bytes;
        let converted =
            self.translation.converter.row(crossing.arguments, arguments.all(), size, &mut budget);
        let converted = converted.map_err(|_| Fault::Limit(Limits::CALL_BYTES))?;

        let question = declared.reply.map(|_| 0);
        let header = CallHeader {
            actor: call.actor,
            type_index: crossing.type_index,
            call: crossing.call,
            question,
            era: Era(0),
        };
        let mut message = header.write(schema, converted.all(), &mut BitWriter::default()).to_vec();
        if CallTime::is_carried(schema, crossing.type_index, true) {
            message.extend([0; CallTime::BYTES]);
            CallTime::write(&mut message, call.time.unwrap_or(Duration::from_millis(when.millis)));
        }
        client.play_call(message)
    }
}
