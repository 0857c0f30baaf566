//! Waits for sockets, and ends within about a millisecond of the timeout on every system.
//!
//! On Windows a poll times out only on a tick of the system's timer, which would stretch a
//! millisecond of batching, pacing or ack delay to 15.6. `thread::sleep` has a high-resolution
//! timer there, but no packet ends it. So the last tick of a wait is spent in short sleeps with a
//! look at the sockets between them. `timeBeginPeriod` would shorten the tick instead, but that
//! setting belongs to the game.

use std::io;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

/// The longest tick of Windows' timer, and its default.
const TICK: Duration = Duration::from_micros(15_625);
/// The longest that a packet or a request goes unseen during the last tick.
const SLEEP: Duration = Duration::from_millis(1);

/// As [`Poll::poll`], with a timeout that is kept on Windows too.
pub fn wait(poll: &mut Poll, events: &mut Events, timeout: Option<Duration>) -> io::Result<()> {
    match timeout {
        Some(timeout) if cfg!(windows) => wait_in_steps(&mut System { poll, events }, timeout),
        _ => poll.poll(events, timeout),
    }
}

fn wait_in_steps(thread: &mut impl Thread, timeout: Duration) -> io::Result<()> {
    let start = thread.now();
    loop {
        let left = timeout.saturating_sub(thread.now() - start);
        let blocking = whole_millis(left.saturating_sub(TICK));
        if thread.poll(blocking)? || left.is_zero() {
            return Ok(());
        }
        if blocking.is_zero() {
            thread.sleep(left.min(SLEEP));
        }
    }
}

/// Rounds down, since mio would round up.
fn whole_millis(time: Duration) -> Duration {
    Duration::new(time.as_secs(), time.subsec_millis() * 1_000_000)
}

/// The ways in which a thread can pass time. The tests put a model of Windows behind it.
trait Thread {
    fn now(&self) -> Instant;

    /// True if there are events. It may time out as much as a [`TICK`] early or late.
    fn poll(&mut self, timeout: Duration) -> io::Result<bool>;

    fn sleep(&mut self, time: Duration);
}

struct System<'a> {
    poll: &'a mut Poll,
    events: &'a mut Events,
}

impl Thread for System<'_> {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn poll(&mut self, timeout: Duration) -> io::Result<bool> {
        self.poll.poll(self.events, Some(timeout))?;
        Ok(!self.events.is_empty())
    }

    fn sleep(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}

#[cfg(test)]
mod tests {
    use mio::{Token, Waker};

    use super::*;

    /// How late Windows' high-resolution timer may be.
    const OVERSLEEP: Duration = Duration::from_micros(500);

    /// A thread whose polls time out only on ticks. Times count from a tick.
    #[derive(Clone, Debug)]
    struct Model {
        origin: Instant,
        time: Duration,
        tick: Duration,
        /// Counts a timeout from the last tick and not from the call, so that it may end early.
        early: bool,
        event_at: Duration,
        polls: u32,
    }

    impl Thread for Model {
        fn now(&self) -> Instant {
            self.origin + self.time
        }

        fn poll(&mut self, timeout: Duration) -> io::Result<bool> {
            self.polls += 1;
            if !timeout.is_zero() {
                let tick = self.tick.as_nanos();
                let now = self.time.as_nanos();
                let from = if self.early { now - now % tick } else { now };
                let due = from + timeout.as_nanos().next_multiple_of(1_000_000);
                let end = due.next_multiple_of(tick).min(self.event_at.as_nanos());
                self.time = self.time.max(Duration::from_nanos_u128(end));
            }
            Ok(self.event_at <= self.time)
        }

        fn sleep(&mut self, time: Duration) {
            self.time += time + OVERSLEEP;
        }
    }

    /// Threads at every phase of the default tick and of a shortened one, each with a timeout.
    fn cases() -> impl Iterator<Item = (Model, Duration)> {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..10_000).map(move |_| {
            let model = Model {
                origin: Instant::now(),
                time: Duration::from_micros(rng.u64(..20_000)),
                tick: if rng.bool() { TICK } else { Duration::from_millis(1) },
                early: rng.bool(),
                event_at: Duration::MAX,
                polls: 0,
            };
            let longest = [2_000, 50_000, 3_600_000_000][rng.usize(..3)];
            (model, Duration::from_micros(rng.u64(1..longest)))
        })
    }

    #[test]
    fn a_timeout_is_kept_where_one_poll_would_be_a_tick_late() {
        let mut worst_poll = Duration::ZERO;
        for (mut model, timeout) in cases() {
            let due = model.time + timeout;
            let mut plain = model.clone();
            plain.poll(timeout).unwrap();
            worst_poll = worst_poll.max(plain.time.saturating_sub(due));

            wait_in_steps(&mut model, timeout).unwrap();
            assert!((due..=due + OVERSLEEP).contains(&model.time), "{timeout:?} {model:?}");
            assert!(model.polls <= 16, "{timeout:?} {model:?}");
        }
        assert!(worst_poll > Duration::from_millis(15), "{worst_poll:?}");
    }

    #[test]
    fn an_event_waits_for_one_sleep_at_most_and_only_near_the_timeout() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (mut model, timeout) in cases() {
            let to_spare = timeout.mul_f64(rng.f64());
            model.event_at = model.time + timeout.saturating_sub(to_spare);
            wait_in_steps(&mut model, timeout).unwrap();
            let delay = model.time - model.event_at;
            let allowed = if to_spare > TICK + SLEEP { Duration::ZERO } else { SLEEP + OVERSLEEP };
            assert!(delay <= allowed, "{timeout:?} {model:?}");
        }
    }

    #[test]
    fn a_zero_timeout_polls_once_and_does_not_sleep() {
        let (mut model, _) = cases().next().unwrap();
        let before = model.time;
        wait_in_steps(&mut model, Duration::ZERO).unwrap();
        assert_eq!((model.time, model.polls), (before, 1));
    }

    #[test]
    fn a_real_poll_keeps_its_events_and_never_times_out_early() {
        let mut poll = Poll::new().unwrap();
        let mut events = Events::with_capacity(4);
        let waker = Waker::new(poll.registry(), Token(7)).unwrap();
        let mut system = System { poll: &mut poll, events: &mut events };
        for timeout in [Duration::ZERO, SLEEP, Duration::MAX] {
            waker.wake().unwrap();
            wait_in_steps(&mut system, timeout).unwrap();
            assert!(system.events.iter().map(|event| event.token()).eq([Token(7)]), "{timeout:?}");
        }
        let start = Instant::now();
        wait_in_steps(&mut system, 2 * TICK).unwrap();
        assert!(system.events.is_empty() && start.elapsed() >= 2 * TICK);
    }
}
