//! Choosing when one actor's states are drawn. This is done once, here, so that every client draws
//! the actor alike, and so that the server knows what they drew.
//!
//! A client draws the whole timeline two ticks behind its newest packet. A state is stamped at or
//! after its tick, by as much as it takes for the *next* state to be sent in time:
//!
//! - An actor with a `frequency` is stamped at least one period ahead.
//! - An actor that its owner paces is stamped at the pace of its inputs, and as far ahead as their
//!   bunching has lately needed. That is a jitter buffer, made of stamps, so no input waits.
//!
//! With a step of 20 ms and a tick of 30 ms:
//!
//! | the tick's time | inputs run | stamp | |
//! | --- | --- | --- | --- |
//! | 30 ms | 1 | 30 ms | |
//! | 60 ms | 3 | 90 ms | |
//! | 90 ms | 0 | | It may only be waiting, so it is not said to have stopped. |
//! | 120 ms | 2 | 130 ms | In time: a client that hears this is drawing 60 ms. |
//!
//! Times are seconds, as `f64`, since many are differences of either sign.

/// The most buffer that is kept for an owner's bunched inputs. After a stall it may be more for a
/// while, so that the actor is not drawn rushing through what was held up.
const MAX_BUFFER: f64 = 0.2;
const MAX_AFTER_STALL: f64 = 0.45;
/// The most lead that an actor with a `frequency` is given so that one update may be lost.
const MAX_LOSS_MARGIN: f64 = 0.05;
/// An owner that is this late was at rest, and says nothing of its link.
const MAX_WAIT: f64 = 0.25;
/// A buffer shrinks only by what went unused through one or two stretches of this length.
const WINDOW: f64 = 3.0;
/// A buffer grows gently until this much of it goes unused. The worst delay of one window is seldom
/// that of the next, and a state that is late shows as a slow frame.
const MARGIN: f64 = 0.01;
/// The most time that the server's own moves are charged to the inputs that follow.
const MAX_BORROWED: f64 = 0.1;

/// The tick in which an actor is diffed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    pub(super) now: f64,
    /// Between ticks.
    pub(super) interval: f64,
    /// Between the actor's updates, or zero for every tick.
    pub(super) period: f64,
    /// How far ahead it has to be stamped, whoever moves it.
    pub(super) least_lead: f64,
}

/// The lead of an actor whose updates are `period` apart. A client's own two ticks let it miss one
/// update of every tick. This lets it miss one of these too, unless that would cost much lag.
pub(super) fn lead_for(period: f64, interval: f64) -> f64 {
    period + (period - 2.0 * interval).clamp(0.0, MAX_LOSS_MARGIN)
}

/// How much faster than life an actor is drawn while it has `excess` of lead to lose.
fn haste(excess: f64) -> f64 {
    match excess {
        ..0.05 => 0.02,
        ..MAX_AFTER_STALL => 0.05,
        _ => 0.25,
    }
}

#[derive(Debug)]
pub(super) struct Retimer {
    /// The stamp of the actor as it is, and how far that was after its tick.
    time: f64,
    ahead: f64,
    updated: f64,
    /// As of the last state that no input led to.
    least_lead: f64,
    /// Its owner has moved it lately.
    is_paced: bool,
    /// What the server's own moves have added to `time`, while inputs may have been on their way.
    borrowed: f64,
    /// The least lead that went unused, in this window and the one before.
    slack: [f64; 2],
    window_start: f64,
}

impl Retimer {
    /// `fired_at` is the stamp of the step that spawned the actor, if one did.
    pub(super) fn new(beat: Beat, fired_at: Option<f64>) -> Self {
        let lead =
            fired_at.map_or(0.0, |time| (time - beat.now).clamp(-beat.interval, MAX_AFTER_STALL));
        let ahead = if beat.least_lead > 0.0 { lead.max(beat.least_lead) } else { lead };
        Self {
            time: beat.now + ahead,
            ahead,
            updated: beat.now,
            least_lead: beat.least_lead,
            is_paced: false,
            borrowed: 0.0,
            slack: [0.0; 2],
            window_start: beat.now,
        }
    }

    pub(super) fn time(&self) -> f64 {
        self.time
    }

    pub(super) fn ahead(&self) -> f64 {
        self.ahead
    }

    /// The stamp of something that happens to the actor `now`, whether or not it has changed.
    pub(super) fn time_of_event(&self, now: f64, interval: f64) -> f64 {
        // An actor that waits for inputs is still at its last state, which no client has reached.
        let ahead = if self.is_paced { -interval } else { self.lead_at(now) };
        self.time.max(now + ahead)
    }

    /// The stamp of the step that is `paced` seconds after the last stamped one, or before it.
    pub(super) fn time_after(&self, beat: Beat, paced: f64) -> f64 {
        if paced > 0.0 {
            self.time.max(beat.now - beat.interval) + paced
        } else {
            self.time + paced
        }
    }

    /// Whether the owner's next inputs could still come in time to be drawn with no pause.
    pub(super) fn may_wait(&self, beat: Beat) -> bool {
        self.is_paced && beat.now <= self.time + beat.interval
    }

    /// For a state that follows `paced` seconds of its owner's time. Gives when that move began.
    pub(super) fn follow_owner(&mut self, beat: Beat, paced: f64) -> f64 {
        let Beat { now, interval, period, least_lead } = beat;
        // A rare push is made up for gently. An actor that is pushed in every tick has to keep up.
        let is_rare = self.borrowed < MAX_BORROWED - interval;
        let repaid = self.borrowed.min(paced * if is_rare { haste(0.0) } else { 0.5 });
        self.borrowed -= repaid;
        let length = paced - repaid;

        // How much later the last state could have been followed, with no client running short.
        let in_hand = self.time + interval - now;
        let mut time = self.time.max(now - interval) + length;
        if in_hand < -MAX_WAIT {
            time = time.max(now + self.ahead);
        } else {
            time -= self.shrinkage(now, (in_hand - MARGIN).min(time - now - least_lead), length);
        }
        let usual = now + least_lead.max(self.slowest_step(paced, now));
        time -= (time - usual - MAX_BUFFER).clamp(0.0, length * haste(0.0));
        let latest = usual + MAX_AFTER_STALL;
        let start = self.time;
        self.is_paced = true;
        self.set(now, time.min(latest).max(now + least_lead));
        start.max(self.time - length.max(period))
    }

    /// In slow motion one step can outlast the buffer. A bunch of steps does not count as one.
    fn slowest_step(&self, paced: f64, now: f64) -> f64 {
        if paced > MAX_BUFFER && now - self.updated > paced / 2.0 { paced.min(1.0) } else { 0.0 }
    }

    /// How much of the buffer to give up over a move of this length. Less than none makes it grow.
    fn shrinkage(&mut self, now: f64, slack: f64, length: f64) -> f64 {
        if now - self.window_start > WINDOW {
            self.window_start = now;
            self.slack = [slack, self.slack[0]];
        }
        self.slack[0] = self.slack[0].min(slack);
        let unused = self.slack[0].min(self.slack[1]).max(-MARGIN);
        let most = length * haste(unused);
        let shrinkage = unused.clamp(-most, most);
        self.slack = self.slack.map(|slack| slack.max(-MARGIN) - shrinkage);
        shrinkage
    }

    /// For a state that no input led to. Gives when its move began, if it has moved.
    pub(super) fn follow_server(&mut self, beat: Beat, has_moved: bool) -> f64 {
        let Beat { now, interval, period, least_lead } = beat;
        self.least_lead = least_lead;
        let spacing = period.max(interval);
        let start = self.time;
        let is_owner_late = self.is_paced && self.borrowed < MAX_BORROWED;
        if self.is_paced && !has_moved {
            self.time = self.time.max(now);
        } else if is_owner_late {
            let length = (now - self.updated).min(spacing);
            self.borrowed += length;
            self.set(now, (self.time + length).max(now + least_lead));
        } else {
            self.is_paced = false;
            self.set(now, now + self.lead_at(now));
        }
        start.max(self.time - spacing)
    }

    /// The lead of an actor that the server moves, which fades to the least.
    fn lead_at(&self, now: f64) -> f64 {
        let faded = (now - self.updated) * haste(self.ahead - self.least_lead);
        (self.ahead - faded).max(self.least_lead)
    }

    fn set(&mut self, now: f64, time: f64) {
        self.time = self.time.max(time);
        self.ahead = self.time - now;
        self.updated = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: f64 = 0.03;
    const STEP: f64 = 0.02;

    fn beat(tick: usize) -> Beat {
        Beat { now: tick as f64 * TICK, interval: TICK, period: 0.0, least_lead: 0.0 }
    }

    /// Runs ticks with this many inputs each. Gives the stamp and the tick's time of each state.
    fn stamps(inputs_per_tick: impl IntoIterator<Item = u32>) -> Vec<(f64, f64)> {
        let mut retimer = Retimer::new(beat(0), None);
        let mut stamps = Vec::new();
        for (tick, inputs) in (1..).zip(inputs_per_tick).filter(|(_, inputs)| *inputs > 0) {
            retimer.follow_owner(beat(tick), f64::from(inputs) * STEP);
            stamps.push((retimer.time(), beat(tick).now));
        }
        stamps
    }

    #[test]
    fn bunched_inputs_are_stamped_at_their_own_pace() {
        // Each move is 2% longer than its inputs while the margin is being gained.
        for ((stamp, _), expected) in stamps([1, 3, 0, 2]).into_iter().zip([0.03, 0.0912, 0.132]) {
            assert!((stamp - expected).abs() < 1e-9, "{stamp}");
        }
    }

    #[test]
    fn once_a_bunching_has_been_seen_each_next_state_is_in_time() {
        let stamps = stamps([0, 0, 0, 6].into_iter().cycle().take(1000));
        for pair in stamps[1..].windows(2) {
            assert!(pair[1].1 <= pair[0].0 + TICK + 1e-9, "{pair:?}");
        }
    }

    #[test]
    fn a_buffer_is_bounded_and_goes_when_the_link_is_steady_again() {
        let steady = [1, 2].into_iter().cycle().take(800);
        let stamps = stamps([1, 50].into_iter().chain(steady));
        assert!(stamps.iter().all(|(stamp, now)| stamp - now <= MAX_AFTER_STALL + 1e-9));
        assert!(stamps.last().is_some_and(|(stamp, now)| stamp - now < STEP));
    }

    #[test]
    fn an_actor_with_a_frequency_is_stamped_one_period_ahead() {
        let slow = |tick| Beat { period: 0.2, least_lead: 0.2, ..beat(tick) };
        let mut retimer = Retimer::new(slow(0), None);
        let start = retimer.follow_server(slow(100), true);
        assert!((retimer.time() - 3.2).abs() < 1e-9 && (start - 3.0).abs() < 1e-9);
        assert!((retimer.time_of_event(9.0, TICK) - 9.2).abs() < 1e-9);
    }
}
