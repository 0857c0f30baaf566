//! A game says how far inputs may catch up after a gap, and what to step with during one.

use onrep::save::Load;
use onrep::testing::Turn;

use super::*;
use crate::saves::text_of;

const STEP: Duration = ms(20);

/// It may catch up by `bank`, and is stepped by the server after `wait` of silence.
macro_rules! glider {
    ($name:ident, bank = $bank:expr, wait = $wait:expr) => {
        #[derive(Actor, Default)]
        #[actor(on_leave = keep)]
        struct $name {
            /// Each step adds one.
            #[rep(interpolate)]
            x: f32,
            /// The input of each step on the server, which is zero for a stand-in.
            ran: Vec<u32>,
        }

        impl Predict for $name {
            type Input = u32;
            const STEP: Duration = STEP;
            const MAX_CATCH_UP: Duration = $bank;

            fn validate(&self, serial: &u32) -> Verdict {
                Verdict::require(*serial > 0, "stand-ins are not validated")
            }

            fn step(&mut self, _: &u32, _: &World) {
                self.x += 1.0;
            }

            fn after_step(&mut self, serial: &u32, _: &mut Context<Self>) {
                self.ran.push(*serial);
            }

            fn missing_input(&self, silent_for: Duration) -> Option<u32> {
                (silent_for > $wait).then_some(0)
            }
        }
    };
}

glider!(Tight, bank = ms(100), wait = Duration::MAX);
glider!(Unbounded, bank = Duration::MAX, wait = Duration::MAX);
glider!(Falling, bank = ms(1000), wait = ms(200));
glider!(Strict, bank = ms(200), wait = ms(200));

struct Flight<T> {
    net: Harness,
    owner: ClientId,
    glider: Ref<T>,
    spawned_at: Duration,
    given: u32,
}

impl<T: Predict<Input = u32>> Flight<T> {
    /// With no conditions, the owner is the host.
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let protocol = Protocol::builder("gliders").predicted::<T>().build().unwrap();
        let config = ServerConfig::default().resume_grace(ms(30_000));
        let mut net = Harness::with_config(&protocol, config);
        net.set_tick(STEP);
        let owner = match conditions.into() {
            Some(conditions) => net.add_client(conditions),
            None => net.add_host(),
        };
        net.run_until_synced();
        let glider = net.world().spawn_with(T::default(), Spawn::new().owner(owner)).unwrap();
        let spawned_at = net.now();
        net.run_until(|net| net.client_world(owner).contains(glider));
        Self { net, owner, glider, spawned_at, given: 0 }
    }

    /// Offers this many inputs, and gives how many were accepted.
    fn give(&mut self, count: usize) -> usize {
        let accepted = |_: &usize| {
            let is_accepted =
                self.net.client(self.owner).input(self.glider, self.given + 1).is_ok();
            self.given += u32::from(is_accepted);
            is_accepted
        };
        (0..count).filter(accepted).count()
    }

    /// Offers an input in each tick, and gives how many were accepted.
    fn fly(&mut self, ticks: usize) -> usize {
        let tick = |_| {
            let accepted = self.give(1);
            self.net.step();
            accepted
        };
        (0..ticks).map(tick).sum()
    }

    fn fly_through_outage(&mut self, ticks: usize) {
        self.net.link(self.owner).set(lag().loss(1.0));
        self.fly(ticks);
        self.net.link(self.owner).set(lag());
    }

    /// The steps that fit the time since the spawn.
    fn allowed_steps(&self) -> usize {
        (self.net.now() - self.spawned_at).div_duration_f32(STEP) as usize + 1
    }

    fn truth(&self) -> &T {
        &self.net.server_world()[self.glider]
    }
}

#[test]
fn banked_inputs_make_good_no_more_than_the_type_allows() {
    let mut flight = Flight::<Tight>::new(lag());
    flight.net.run_for(ms(3000));
    assert!(flight.give(50) > 15);
    flight.net.run_until(|net| !net.server_world()[flight.glider].ran.is_empty());
    // The bank's five, the step that has just begun, and the one that may be early.
    assert_eq!(flight.truth().ran.len(), 7);
    flight.net.run_until_synced();
    assert!(flight.truth().ran.iter().copied().eq(1..=flight.given), "the rest ran late");
}

#[test]
fn a_bank_with_no_bound_makes_good_any_gap() {
    let mut flight = Flight::<Unbounded>::new(lag());
    flight.net.run_for(ms(3000));
    assert_eq!(flight.give(140), 140);
    flight.net.run_until(|net| !net.server_world()[flight.glider].ran.is_empty());
    assert_eq!(flight.truth().ran.len(), 140);
}

#[test]
fn a_small_bank_never_stops_a_player_on_an_ordinary_link_whatever_its_frequency() {
    for (seed, hertz) in (0..12).zip([f32::INFINITY, 10.0, 2.0].into_iter().cycle()) {
        let mut flight = Flight::<Tight>::new(lag().loss(0.02).jitter(ms(10)).seed(seed));
        flight.net.world().set_frequency(flight.glider, hertz).unwrap();
        flight.net.run_for(ms(1000));
        assert_eq!(flight.fly(500), 500, "seed {seed} at {hertz} Hz");
    }
}

#[test]
fn an_outage_leaves_an_actor_with_a_small_bank_at_most_a_quarter_of_a_second_behind() {
    let mut flight = Flight::<Tight>::new(lag());
    flight.fly(50);
    let behind = |flight: &Flight<Tight>| flight.given as usize - flight.truth().ran.len();
    let before = behind(&flight);
    flight.fly_through_outage(100);
    flight.fly(50);
    assert_eq!(flight.fly(50), 50);
    assert!(behind(&flight) <= before + 12, "{} after {before}", behind(&flight));
}

#[test]
fn a_silent_player_and_a_silent_host_are_stepped_at_the_pace_of_the_clock_once_the_game_says() {
    for conditions in [Some(lag()), None] {
        let mut flight = Flight::<Falling>::new(conditions);
        flight.fly(20);
        flight.net.run_until(|net| net.server_world()[flight.glider].ran.last() == Some(&20));
        let mut steps = Vec::new();
        for _ in 0..40 {
            flight.net.step();
            steps.push(flight.truth().ran.len() - 20);
        }
        let expected: Vec<_> = (1..=40_usize).map(|tick| tick.saturating_sub(10)).collect();
        assert_eq!(steps, expected);
        let shown = flight.net.client(flight.owner).predicted(flight.glider).unwrap().x;
        assert!(shown >= 45.0, "the owner follows: {shown}");
    }
}

#[test]
fn jitter_and_loss_within_the_games_wait_cause_no_stand_in_and_no_drop() {
    for seed in 0..12 {
        let mut flight = Flight::<Falling>::new(lag().loss(0.05).jitter(ms(30)).seed(seed));
        flight.fly(30);
        let (start, corrections) =
            (flight.truth().ran.len(), flight.net.client(flight.owner).stats().corrections);
        flight.fly(400);
        let ran = &flight.truth().ran[start..];
        assert!(ran.iter().copied().eq(ran[0]..ran[0] + ran.len() as u32), "{ran:?}");
        assert_eq!(flight.net.client(flight.owner).stats().corrections, corrections);
    }
}

#[test]
fn inputs_that_were_stood_in_for_are_dropped_oldest_first_and_the_player_is_not_left_behind() {
    let mut flight = Flight::<Falling>::new(lag());
    flight.fly(50);
    flight.net.take_server_events();
    let behind = |flight: &Flight<Falling>| flight.given - flight.truth().ran.last().unwrap();
    let (before, start) = (behind(&flight), flight.truth().ran.len());
    flight.fly_through_outage(40);
    flight.fly(20);
    assert_eq!(behind(&flight), before);

    let ran = flight.truth().ran[start..].to_vec();
    assert!(flight.truth().ran.len() <= flight.allowed_steps(), "{ran:?}");
    let last_stand_in = ran.iter().rposition(|serial| *serial == 0).unwrap();
    assert!(ran[last_stand_in + 1..].array_windows().all(|[a, b]| a + 1 == *b), "{ran:?}");
    let skipped = (ran[0]..ran[ran.len() - 1]).filter(|serial| !ran.contains(serial)).count();
    assert!(skipped > 20, "{ran:?}");
    assert_eq!(crate::scene::reasons(&mut flight.net), vec![RejectReason::Late; skipped]);
}

/// Flies through `trouble`, which lasts about 30 ticks, and checks that only old inputs were dropped, that
/// no time was stepped twice, and that the player is no further behind than before.
#[track_caller]
fn assert_recovers<T: Predict<Input = u32>>(ran: fn(&T) -> &Vec<u32>, trouble: fn(&mut Flight<T>)) {
    let mut flight = Flight::<T>::new(lag());
    // A client that gives too few inputs fills its bank.
    for _ in 0..30 {
        flight.fly(1);
        flight.net.run_for(ms(100));
    }
    flight.fly(50);
    let behind = |flight: &Flight<T>| flight.given - ran(flight.truth()).last().unwrap();
    let (before, start, began) = (behind(&flight), ran(flight.truth()).len(), flight.net.now());
    trouble(&mut flight);
    flight.fly(80);
    assert!(behind(&flight) <= before, "{} after {before}", behind(&flight));

    let ran = &ran(flight.truth())[start..];
    let ticks = (flight.net.now() - began).div_duration_f32(STEP) as usize;
    assert!(ran.len() <= ticks + 2, "{ticks} ticks passed: {ran:?}");
    let last_stand_in = ran.iter().rposition(|serial| *serial == 0).unwrap();
    assert!(ran[last_stand_in + 1..].array_windows().all(|[a, b]| a + 1 == *b), "{ran:?}");
}

/// The server hears nothing for 30 ticks, and then each of their datagrams at once.
fn delay_spike<T: Predict<Input = u32>>(flight: &mut Flight<T>) {
    for left in (1..=30).rev() {
        flight.net.link(flight.owner).set(lag().delay(ms(75) + STEP * left));
        flight.fly(1);
    }
    flight.net.link(flight.owner).set(lag());
}

#[test]
fn a_player_recovers_from_an_outage_or_a_spike_whatever_it_had_banked() {
    assert_recovers::<Falling>(|it| &it.ran, |flight| flight.fly_through_outage(30));
    assert_recovers::<Strict>(|it| &it.ran, |flight| flight.fly_through_outage(30));
    assert_recovers::<Falling>(|it| &it.ran, delay_spike);
    assert_recovers::<Strict>(|it| &it.ran, delay_spike);
}

#[test]
fn a_stall_of_the_server_is_not_its_players_silence() {
    let mut flight = Flight::<Strict>::new(lag());
    flight.fly(50);
    let start = flight.truth().ran.len();
    flight.net.set_frame(flight.owner, STEP);
    flight.net.set_tick(ms(2000));
    let (glider, mut serial) = (flight.glider, flight.given);
    flight.net.step_with(|net, turn| {
        if let Turn::Client(owner) = turn {
            serial += u32::from(net.client(owner).input(glider, serial + 1).is_ok());
        }
    });
    let ran = &flight.truth().ran[start..];
    assert!(!ran.is_empty() && !ran.contains(&0), "{ran:?}");
}

#[test]
fn falling_silent_and_then_flooding_earns_no_steps() {
    let mut flight = Flight::<Falling>::new(lag());
    for _ in 0..10 {
        flight.net.run_for(ms(900));
        flight.give(60);
    }
    let ran = &flight.truth().ran;
    assert!(ran.len() <= flight.allowed_steps() && ran.contains(&0), "{ran:?}");
}

#[test]
fn an_onlooker_sees_stand_ins_at_an_even_pace_though_ticks_take_one_or_two() {
    let mut flight = Flight::<Falling>::new(lag());
    flight.net.set_tick(ms(30));
    let onlooker = flight.net.add_client(lag());
    flight.net.run_for(ms(6000));
    for _ in 0..50 {
        let before = flight.net.client_world(onlooker)[flight.glider].x;
        flight.net.step();
        let moved = flight.net.client_world(onlooker)[flight.glider].x - before;
        assert!((moved - 1.5).abs() < 0.15, "{moved}");
    }
}

#[test]
fn stand_ins_go_on_while_the_owner_is_away_and_after_a_load_and_end_with_its_ownership() {
    let mut flight = Flight::<Falling>::new(lag());
    let steps_in_a_second = |flight: &mut Flight<Falling>| {
        let before = flight.truth().x;
        flight.net.run_for(ms(1000));
        flight.truth().x - before
    };
    flight.net.link(flight.owner).cut();
    flight.net.run_for(ms(12_000));
    assert_eq!(steps_in_a_second(&mut flight), 50.0);

    flight.net.reconnect(flight.owner, lag());
    flight.fly(100);
    assert!(!flight.truth().ran.iter().rev().take(50).any(|serial| *serial == 0));

    let save = text_of(flight.net.server());
    flight.net.server().load_json(save, Load::new()).unwrap();
    flight.net.run_for(ms(500));
    assert_eq!(steps_in_a_second(&mut flight), 50.0);

    flight.net.world().clear_owner(flight.glider).unwrap();
    assert_eq!(steps_in_a_second(&mut flight), 0.0);
}
