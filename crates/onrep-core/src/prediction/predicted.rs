//! One actor that a client predicts: how it is shown, and how its inputs are sent.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::correction::Correction;
use super::inputs::{Encoder, Input};
use super::losses::{Abandoned, Losses};
use super::proxy::{Proxy, interpolated_leaves};
use super::state::{copy_state, differ_in};
use super::timeline::Timeline;
use crate::ids::{ActorId, ActorIndex};
use crate::link::{Channel, Connection};
use crate::row::Rows;
use crate::schema::Schema;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{InputsHeader, MAX_IN_FRAME, PossessionEnd, SameInputs};
use crate::world::SpawnKey;

/// Unconfirmed inputs are sent again this often when there is no new one.
const RESEND: Duration = Duration::from_millis(30);
/// The most datagrams of one actor's inputs in a frame.
const MAX_DATAGRAMS: usize = 8;

/// Where inputs are sent.
pub(super) struct Uplink<'a> {
    pub(super) schema: &'a Schema,
    pub(super) link: &'a mut dyn Connection,
    pub(super) out: &'a mut BitWriter,
    /// The reliable calls that have been sent on this connection.
    pub(super) calls_sent: u64,
}

#[derive(Debug)]
pub(super) struct Predicted {
    pub(super) actor: ActorId,
    /// Of its input, as `Player::input`.
    name: String,
    pub(super) encoder: Encoder,
    /// The count of spawns in the confirmed state.
    pub(super) spawns: u16,
    /// Set if the end of the possession has overtaken the state that shows it.
    pub(super) end: Option<PossessionEnd>,
    pub(super) timeline: Timeline,
    pub(super) correction: Option<Correction>,
    /// The ghost of the last correction, for the next to be written over.
    spare_ghost: Rows,
    /// When its unconfirmed inputs are next sent in datagrams.
    next_send: Duration,
    /// How many of the newest inputs have not been on this connection's ordered channel.
    not_in_order: usize,
    /// For each input of this frame, how many calls the game had made before it in the frame.
    calls_before: VecDeque<usize>,
    /// How many inputs were given in the last frame that had any.
    in_last_frame: usize,
    /// How many inputs have been given since the last reliable call, once there has been one.
    since_call: Option<usize>,
}

impl Predicted {
    pub(super) fn new(actor: ActorId, name: String, encoder: Encoder, timeline: Timeline) -> Self {
        Self {
            actor,
            name,
            encoder,
            spawns: 0,
            end: None,
            timeline,
            correction: None,
            spare_ghost: Rows::default(),
            next_send: Duration::ZERO,
            not_in_order: 0,
            calls_before: VecDeque::new(),
            in_last_frame: 1,
            since_call: None,
        }
    }

    /// Takes an input that the game gives after `calls_before` calls of this frame. Gives what it
    /// spawns, if it `may_spawn`.
    pub(super) fn push(
        &mut self,
        proxy: &mut Proxy<'_>,
        input: Input,
        calls_before: usize,
        may_spawn: bool,
    ) -> Vec<(SpawnKey, ActorIndex)> {
        self.timeline.push(proxy, input);
        self.since_call = self.since_call.map(|count| count.saturating_add(1));
        self.next_send = Duration::ZERO;
        self.not_in_order = self.not_in_order.saturating_add(1);
        self.calls_before.push_back(calls_before);
        let spawned = if may_spawn { self.timeline.predict_spawns(proxy) } else { Vec::new() };
        if let Some(correction) = &mut self.correction {
            correction.step(proxy, &mut self.timeline);
        }
        spawned
    }

    /// Gives up the unconfirmed inputs, whose possession is over.
    pub(super) fn abandon_inputs(&mut self, losses: &mut Losses) {
        losses.abandon(Abandoned {
            actor: self.actor,
            possession: self.timeline.possession,
            name: self.name.clone(),
            confirmed: self.timeline.confirmed(),
            count: self.timeline.unconfirmed().len(),
        });
        if let Some(end) = self.end.take() {
            losses.decide(end);
        }
        self.timeline.drop_unconfirmed();
        self.calls_before.clear();
    }

    /// Writes the prediction to the game's struct, with what is left of a correction.
    pub(super) fn show(&mut self, proxy: &mut Proxy<'_>, now: Duration) {
        self.assign_written(proxy, self.timeline.predicted_state());
        self.draw_correction(proxy, now);
    }

    /// Writes the leaves that steps change from `state` to the game's struct.
    pub(super) fn assign_written(&self, proxy: &mut Proxy<'_>, state: &Rows) {
        proxy.assign(state, self.timeline.shown_leaves(proxy.layout));
    }

    pub(super) fn draw_correction(&mut self, proxy: &mut Proxy<'_>, now: Duration) {
        let Some(correction) = &self.correction else { return };
        correction.draw(proxy, self.timeline.predicted_state(), now);
        if correction.is_over(now) {
            self.drop_correction();
        }
    }

    /// Ends any correction, and leaves the struct as it is.
    pub(super) fn drop_correction(&mut self) {
        if let Some(correction) = self.correction.take() {
            self.spare_ghost = correction.into_ghost();
        }
    }

    /// Ends any correction at once.
    pub(super) fn cancel_correction(&mut self, proxy: &mut Proxy<'_>) {
        if self.correction.take().is_some() {
            proxy.draw(self.timeline.predicted_state());
        }
    }

    /// Starts a correction, if the prediction is drawn elsewhere than the previous one was.
    pub(super) fn correct_from(&mut self, proxy: &mut Proxy<'_>, now: Duration, length: Duration) {
        let layout = proxy.layout;
        let previous = self.timeline.previous_state();
        let states = [previous, self.timeline.predicted_state()];
        if interpolated_leaves(layout).any(|leaf| differ_in(layout, leaf, states)) {
            let mut ghost = std::mem::take(&mut self.spare_ghost);
            copy_state(layout, previous, &mut ghost);
            let ghost = self.as_drawn(proxy, ghost, now);
            self.drop_correction();
            self.correction = Some(Correction::new(ghost, now, length));
        }
    }

    /// A predicted state with its interpolated fields where an unfinished correction has them.
    pub(super) fn as_drawn(&self, proxy: &mut Proxy<'_>, mut state: Rows, now: Duration) -> Rows {
        if let Some(correction) = &self.correction {
            correction.draw(proxy, &state, now);
            proxy.read_drawn(&mut state);
        }
        state
    }

    pub(super) fn is_due(&self, now: Duration) -> bool {
        now >= self.next_send && !self.timeline.unconfirmed().is_empty()
    }

    pub(super) fn end_frame(&mut self) {
        if !self.calls_before.is_empty() {
            self.in_last_frame = self.calls_before.len();
        }
        self.calls_before.clear();
    }

    /// Sends every unconfirmed input, oldest first, so that no loss leaves a gap.
    pub(super) fn send_datagrams(&mut self, uplink: &mut Uplink<'_>, now: Duration) {
        if now < self.next_send {
            return;
        }
        self.next_send = now + RESEND;
        if let Some(same) = self.same_inputs() {
            uplink.link.send(Channel::Datagram, same.write(uplink.schema, uplink.out));
            return;
        }
        let mut unsent = 0..self.timeline.unconfirmed().len();
        for _ in 0..MAX_DATAGRAMS {
            if unsent.is_empty() {
                break;
            }
            unsent.start += self.send_message(uplink, Channel::Datagram, unsent.clone());
        }
    }

    /// The short message, if it can stand for all the unconfirmed inputs.
    fn same_inputs(&self) -> Option<SameInputs> {
        let inputs = self.timeline.unconfirmed();
        // It does not say how many calls went before it. Once an input that followed the last one is
        // confirmed, it need not.
        let have_calls_arrived = self.since_call.is_none_or(|count| count > inputs.len());
        let fits = inputs.len() <= u8::MAX.into() && self.in_last_frame <= MAX_IN_FRAME.into();
        if !have_calls_arrived || !fits || !inputs.iter().all(|input| input.is_same) {
            return None;
        }
        Some(SameInputs {
            handle: self.encoder.handle?,
            view_offset: inputs.back()?.timed.times.view_offset,
            newest: self.timeline.number_at(inputs.len() - 1),
            in_frame: self.in_last_frame as u8,
        })
    }

    /// Puts on the ordered channel the inputs from before the frame's call at this position.
    pub(super) fn send_in_order(&mut self, uplink: &mut Uplink<'_>, call: usize) {
        while self.calls_before.front().is_some_and(|calls| *calls <= call) {
            self.calls_before.pop_front();
        }
        let later = self.calls_before.len();
        let count = self.timeline.unconfirmed().len();
        let mut unsent = count.saturating_sub(self.not_in_order)..count.saturating_sub(later);
        while !unsent.is_empty() {
            unsent.start += self.send_message(uplink, Channel::Ordered, unsent.clone());
        }
        self.not_in_order = later;
        self.since_call = Some(0);
    }

    /// For when the server has nothing that was sent in order, and no call is queued.
    pub(super) fn restart_sending(&mut self) {
        self.not_in_order = self.timeline.unconfirmed().len();
        self.calls_before.clear();
    }

    /// Sends one message of the unconfirmed inputs at these positions, and gives how many fitted.
    fn send_message(
        &self,
        uplink: &mut Uplink<'_>,
        channel: Channel,
        positions: Range<usize>,
    ) -> usize {
        let header = InputsHeader {
            actor: self.actor,
            possession: self.timeline.possession,
            first: self.timeline.number_at(positions.start),
            calls_before: uplink.calls_sent,
        };
        let inputs = self.timeline.unconfirmed().range(positions);
        let count = header.write(inputs.map(|input| &input.encoded), uplink.out);
        uplink.link.send(channel, uplink.out.bytes());
        count
    }
}
