//! Motion is drawn evenly at 144 frames a second: at each speed, around a pause, after a seek and at the end.

use std::sync::LazyLock;
use std::time::Duration;

use onrep::Placement;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

use crate::game::{Kind, SECOND, Screen, TICK, Take};

/// In metres a second, for every actor.
const SPEED: f32 = 6.0;
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 144);
const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
const LENGTH: Duration = Duration::from_secs(6);
/// A delay adapts by a tenth, and times are rounded to milliseconds.
const EVEN: std::ops::RangeInclusive<f32> = 0.75..=1.25;
const ACTORS: [&str; 4] = ["plain", "with_motion", "predicted", "attached"];

#[derive(Actor, Default)]
struct Ball {
    #[rep(interpolate)]
    x: f32,
}

#[derive(Actor, Default)]
#[actor(with_motion)]
struct Cart {
    #[rep(position, interpolate)]
    place: Placement,
    #[rep]
    laps: u32,
    rang_at: Option<f32>,
}

#[onrep::rpcs]
impl Cart {
    #[multicast(reliable)]
    fn ring(&mut self, _: &mut Context<Self>) {
        self.rang_at = Some(self.place.position[0]);
    }
}

#[derive(Actor, Default)]
struct Runner {
    #[rep(interpolate)]
    x: f32,
}

impl Predict for Runner {
    type Input = ();
    const STEP: Duration = STEP;

    fn validate(&self, (): &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, (): &(), _: &World) {
        self.x += SPEED * STEP.as_secs_f32();
    }
}

#[derive(Actor, Default)]
struct Rider {
    #[rep(position, interpolate)]
    place: Placement,
}

fn protocol() -> Protocol {
    let types = Protocol::builder("motion").actor::<Ball>().actor::<Cart>().actor::<Rider>();
    types.predicted::<Runner>().build().unwrap()
}

fn only<T: Actor>(world: &World) -> Ref<T> {
    world.iter::<T>().next().unwrap().0
}

/// In the order of `ACTORS`.
fn places(world: &World) -> [f32; 4] {
    [
        world[only::<Ball>(world)].x,
        world[only::<Cart>(world)].place.position[0],
        world[only::<Runner>(world)].x,
        world.pose(only::<Rider>(world)).unwrap().position[0],
    ]
}

struct Race {
    name: String,
    tick: Duration,
    is_lossy: bool,
    bytes: Vec<u8>,
}

/// Everything moves from before the recording until after it.
fn race(kind: Kind, hertz: u32, link: Conditions) -> Race {
    let tick = STEP * (60 / hertz);
    let mut net = Harness::new(&protocol());
    net.set_tick(tick);
    let player = net.add_client(link);
    net.set_frame(player, STEP);
    let ball = net.world().spawn(Ball::default()).unwrap();
    let cart = net.world().spawn(Cart::default()).unwrap();
    let runner = net.world().spawn_with(Runner::default(), Spawn::new().owner(player)).unwrap();
    let rider = net.world().spawn(Rider::default()).unwrap();
    net.world().attach(rider, cart, onrep::Pose::at([1.0, 0.0, 0.0])).unwrap();
    net.run_until_synced();

    let run_for = |net: &mut Harness, time: Duration| {
        for _ in 0..time.as_secs() * u64::from(hertz) {
            net.step_with(|net, turn| match turn {
                Turn::Server => {
                    net.world()[ball].x += SPEED * tick.as_secs_f32();
                    net.world()[cart].place.position[0] += SPEED * tick.as_secs_f32();
                }
                Turn::Client(_) => net.client(player).input(runner, ()).unwrap(),
            });
        }
    };
    run_for(&mut net, 3 * SECOND);
    let take = Take::of(|sink| match kind {
        Kind::Everything => net.server().record(sink),
        Kind::View => net.server().record_view(player, sink),
        _ => net.client(player).record(sink),
    });
    run_for(&mut net, LENGTH);
    Race {
        name: format!("{kind:?} at {hertz} Hz"),
        tick,
        is_lossy: kind == Kind::Client,
        bytes: take.finish(),
    }
}

static RACES: LazyLock<Vec<Race>> = LazyLock::new(|| {
    let clean = || Conditions::default().delay(TICK);
    let lossy = || clean().delay(2 * TICK).jitter(Duration::from_millis(10)).loss(0.05).seed(3);
    let mut races = Vec::new();
    for hertz in [10, 60] {
        races.push(race(Kind::Everything, hertz, clean()));
        races.push(race(Kind::View, hertz, clean()));
        races.push(race(Kind::Client, hertz, lossy()));
    }
    races
});

/// Plays a stretch of the replay. Gives how far each actor moved in each frame, as a share of its true speed.
fn paces(screen: &mut Screen, time: Duration) -> Vec<[f32; 4]> {
    let played = FRAME.mul_f32(screen.playback.speed());
    let pace = |_| {
        let before = places(screen.world());
        screen.frame(FRAME);
        let after = places(screen.world());
        [0, 1, 2, 3].map(|actor| (after[actor] - before[actor]) / SPEED / played.as_secs_f32())
    };
    (0..time.div_duration_f32(played) as usize).map(pace).collect()
}

/// What is wrong with some races, so that one run shows all of it.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn check(
        &mut self,
        race: &Race,
        what: &str,
        paces: &[[f32; 4]],
        allowed: std::ops::RangeInclusive<f32>,
    ) {
        for (actor, name) in ACTORS.iter().enumerate() {
            let of_actor = || paces.iter().map(|frame| frame[actor]);
            // An input that is lost holds its player up for a few frames, as it does for a live onlooker.
            let may_hitch = race.is_lossy && *name == "predicted" && *allowed.end() > 0.0;
            let hitches = of_actor().filter(|pace| !allowed.contains(pace));
            let are_few = hitches.clone().count() <= 4 + paces.len() / 10;
            if may_hitch && are_few && hitches.clone().all(|pace| (0.0..2.5).contains(&pace)) {
                continue;
            }
            if let Some(first) = of_actor().position(|pace| !allowed.contains(&pace)) {
                let least = of_actor().fold(f32::MAX, f32::min);
                let most = of_actor().fold(f32::MIN, f32::max);
                let race = &race.name;
                self.0
                    .push(format!("{race} {what}, {name}: {least} to {most}, from frame {first}"));
            }
        }
    }

    #[track_caller]
    fn assert_none(self) {
        assert!(self.0.is_empty(), "{:#?}", self.0);
    }
}

#[test]
fn motion_is_even_at_each_speed() {
    let mut faults = Faults::default();
    for race in &*RACES {
        for speed in [0.25, 1.0, 4.0] {
            let mut screen = Screen::started(&protocol(), &race.bytes);
            screen.playback.set_speed(speed);
            paces(&mut screen, SECOND);
            let what = format!("at speed {speed}");
            faults.check(race, &what, &paces(&mut screen, 4 * SECOND), EVEN);
        }
    }
    faults.assert_none();
}

#[test]
fn a_pause_holds_every_actor_and_a_change_of_speed_makes_no_jump() {
    let mut faults = Faults::default();
    for race in &*RACES {
        let mut screen = Screen::started(&protocol(), &race.bytes);
        paces(&mut screen, SECOND);
        for speed in [4.0, 0.25, 1.0] {
            screen.playback.set_paused(true);
            faults.check(race, "", &paces(&mut screen, SECOND), 0.0..=0.0);
            screen.playback.set_paused(false);
            screen.playback.set_speed(speed);
            faults.check(race, "", &paces(&mut screen, SECOND), EVEN);
        }
    }
    faults.assert_none();
}

#[test]
fn after_a_seek_each_actor_waits_for_its_next_states_and_then_moves_evenly() {
    let mut faults = Faults::default();
    for race in &*RACES {
        let mut screen = Screen::started(&protocol(), &race.bytes);
        for millis in [3000, 1234, 0, 4071] {
            screen.seek(Duration::from_millis(millis));
            let what = format!("from {millis} ms");
            let wait = 3 * race.tick + Duration::from_millis(100);
            faults.check(
                race,
                &format!("{what}, at first"),
                &paces(&mut screen, wait),
                -0.01..=1.25,
            );
            faults.check(race, &what, &paces(&mut screen, SECOND), EVEN);
        }
    }
    faults.assert_none();
}

#[test]
fn a_seek_in_a_pause_draws_the_state_of_its_tick() {
    for race in &*RACES {
        let mut exact = Screen::started(&protocol(), &race.bytes);
        exact.playback.set_interpolation(false);
        let mut screen = Screen::started(&protocol(), &race.bytes);
        screen.playback.set_paused(true);
        for millis in [3000, 1234, 0, 6000] {
            exact.seek(Duration::from_millis(millis));
            screen.seek(Duration::from_millis(millis));
            for _ in 0..3 {
                assert_eq!(places(screen.world()), places(exact.world()), "{}", race.name);
                screen.frame(SECOND);
            }
        }
    }
}

#[test]
fn at_the_end_each_actor_runs_up_to_its_last_state_and_stays() {
    let mut faults = Faults::default();
    for race in &*RACES {
        let mut screen = Screen::started(&protocol(), &race.bytes);
        screen.playback.set_interpolation(false);
        screen.seek(LENGTH * 2);
        let last = places(screen.world());

        let mut screen = Screen::started(&protocol(), &race.bytes);
        paces(&mut screen, LENGTH - SECOND / 2);
        let mut ending = Vec::new();
        while !screen.playback.is_finished() {
            ending.extend(paces(&mut screen, FRAME.mul_f32(1.5)));
            assert!(ending.len() < 2 * 144, "{} never finishes", race.name);
        }
        faults.check(race, "", &ending, -0.01..=1.25);
        if places(screen.world()) != last {
            faults.0.push(format!("{}: {:?} for {last:?}", race.name, places(screen.world())));
        }
        faults.check(race, "finished", &paces(&mut screen, SECOND), 0.0..=0.0);
    }
    faults.assert_none();
}

#[test]
fn effects_of_a_with_motion_actor_wait_for_where_it_is_drawn() {
    for kind in Kind::ALL {
        for ticks_after in [0, 10] {
            let (mut net, player) = kind.game(&protocol());
            let cart = net.world().spawn(Cart::default()).unwrap();
            let take = kind.record(&mut net, player);
            for tick in 1..=40 + ticks_after {
                net.world()[cart].place.position[0] = tick as f32;
                if tick == 40 {
                    net.world()[cart].laps = 1;
                    net.world().call(cart).ring().unwrap();
                }
                net.step();
            }
            let mut screen = Screen::started(&protocol(), &take.finish());
            while screen.world()[cart].rang_at.is_none() {
                assert!(!screen.playback.is_finished());
                assert_eq!(screen.world()[cart].laps, 0);
                screen.frame(FRAME);
            }
            let Cart { place, laps, .. } = &screen.world()[cart];
            assert!((place.position[0] - 40.0).abs() < 0.5 && *laps == 1, "{place:?}");
        }
    }
}

#[test]
fn nothing_is_drawn_across_a_teleport_or_before_a_start_from_rest() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let ball = net.world().spawn(Ball::default()).unwrap();
        let take = kind.record(&mut net, player);
        net.run_for(2 * SECOND);
        for tick in 1..=40 {
            net.world()[ball].x += 0.1;
            if tick == 20 {
                net.world()[ball].x += 100.0;
                net.world().teleport(ball).unwrap();
            }
            net.step();
        }
        net.run_for(SECOND);
        let mut screen = Screen::started(&protocol(), &take.finish());
        let mut jumps = 0;
        while !screen.playback.is_finished() {
            let before = screen.world()[ball].x;
            screen.frame(FRAME);
            let moved = screen.world()[ball].x - before;
            assert!((0.0..0.04).contains(&moved) || moved > 99.0, "{moved} from {before}");
            assert!(moved == 0.0 || screen.playback.position() > 2 * SECOND);
            jumps += u32::from(moved > 99.0);
        }
        assert_eq!((jumps, screen.world()[ball].x), (1, net.world()[ball].x));
    }
}

#[test]
fn an_actor_with_a_frequency_moves_evenly_after_a_seek() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let ball = net.world().spawn_with(Ball::default(), Spawn::new().frequency(5.0)).unwrap();
        let take = kind.record(&mut net, player);
        for _ in 0..160 {
            net.world()[ball].x += 1.0;
            net.step();
        }
        let mut screen = Screen::started(&protocol(), &take.finish());
        for tick in [80, 43, 87] {
            screen.seek(TICK * tick);
            for frame in 0..60 {
                let before = screen.world()[ball].x;
                screen.frame(TICK);
                let moved = screen.world()[ball].x - before;
                let is_waiting = frame < 12 && (0.0..1.0).contains(&moved);
                assert!(
                    is_waiting || EVEN.contains(&moved),
                    "{moved} in frame {frame} from {tick}"
                );
            }
        }
    }
}

#[test]
fn a_long_rest_before_the_start_or_a_seek_adds_no_delay() {
    for kind in Kind::ALL {
        for (rest_before, rest_within) in [(10 * SECOND, 4 * TICK), (TICK, 10 * SECOND)] {
            let (mut net, player) = kind.game(&protocol());
            let ball = net.world().spawn(Ball::default()).unwrap();
            let cart = net.world().spawn(Cart::default()).unwrap();
            let roll = |net: &mut Harness, ticks| {
                for _ in 0..ticks {
                    net.world()[ball].x += 1.0;
                    net.step();
                }
            };
            roll(&mut net, 10);
            net.run_for(rest_before);
            let take = kind.record(&mut net, player);
            net.run_for(rest_within);
            // A call has a time of its own in a replay, and no tick.
            net.world().call(cart).ring().unwrap();
            net.run_for(2 * TICK);
            roll(&mut net, 40);

            let mut screen = Screen::started(&protocol(), &take.finish());
            for start in [Duration::ZERO, rest_within + TICK] {
                screen.seek(start);
                while screen.playback.position() < rest_within + 2 * TICK {
                    screen.frame(TICK);
                }
                for tick in 1..40 {
                    screen.frame(TICK);
                    let behind = (10 + tick) as f32 - screen.world()[ball].x;
                    let is_right = (1.0..5.0).contains(&behind);
                    assert!(is_right, "{behind} ticks behind in tick {tick}, from {start:?}");
                }
            }
        }
    }
}
