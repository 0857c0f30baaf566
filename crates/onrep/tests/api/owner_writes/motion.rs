//! Others draw what an owner writes at the pace at which it was written.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Turn;

use super::Scene;
use crate::pause::{lag, ms, play_for, rough};

const FRAME: Duration = ms(8);

impl Scene {
    /// The owner moves its head at 1 m/s. Gives the speed that each frame of the onlooker drew.
    fn walk(&mut self, time: Duration) -> Vec<f32> {
        let (owner, onlooker, avatar) = (self.owner, self.onlooker, self.avatar);
        let (start, from) = (self.net.now(), self.own().head[0]);
        self.net.set_frame(onlooker, FRAME);
        let mut drawn = Vec::new();
        play_for(&mut self.net, time, |net, turn| {
            if turn == Turn::Client(owner) {
                net.world_of(owner)[avatar].head[0] = from + (net.now() - start).as_secs_f32();
            } else if turn == Turn::Client(onlooker) {
                drawn.push(net.world_of(onlooker)[avatar].head[0]);
            }
        });
        drawn.windows(2).map(|pair| (pair[1] - pair[0]) / FRAME.as_secs_f32()).collect()
    }
}

fn range(speeds: &[f32]) -> (f32, f32) {
    speeds.iter().fold((f32::MAX, f32::MIN), |(least, most), it| (least.min(*it), most.max(*it)))
}

/// The speeds that are drawn once the buffers have adapted.
fn steady_speeds(owner: Option<Conditions>, tick: u32, frame: u32) -> Vec<f32> {
    let mut scene = Scene::with(owner, lag().jitter(ms(10)), Spawn::new());
    scene.net.set_tick(ms(1000) / tick);
    scene.net.set_frame(scene.owner, ms(1000) / frame);
    scene.walk(ms(10_000)).split_off(375)
}

fn is_steady(speed: f32) -> bool {
    (0.8..1.2).contains(&speed)
}

#[test]
fn a_head_at_a_steady_speed_is_drawn_at_that_speed_in_every_frame() {
    let mut speeds = Vec::new();
    for (tick, frame) in [(30, 90), (30, 144), (60, 90), (60, 144), (60, 30), (60, 240)] {
        let link = |jitter| Some(lag().jitter(ms(jitter)).seed((tick + frame).into()));
        for owner in [None, link(10), link(30)] {
            speeds.extend(steady_speeds(owner, tick, frame));
        }
    }
    let (least, most) = range(&speeds);
    println!("{least:.2} to {most:.2} m/s in {} frames", speeds.len());
    assert!(is_steady(least) && is_steady(most), "{least} to {most}");
}

#[test]
fn losses_seldom_show() {
    let mut speeds = Vec::new();
    for (seed, (tick, frame)) in (0..).zip([(30, 90), (30, 144), (60, 90), (60, 144)]) {
        speeds.extend(steady_speeds(Some(rough(seed)), tick, frame));
    }
    let uneven = speeds.iter().filter(|speed| !is_steady(**speed)).count();
    let (least, most) = range(&speeds);
    println!("{uneven} of {} frames are uneven, at {least:.2} to {most:.2} m/s", speeds.len());
    assert!(uneven * 200 < speeds.len() && least >= 0.0 && most < 1.5);
}

#[test]
fn a_head_that_starts_after_a_rest_never_leaps_or_goes_back() {
    let mut scene = Scene::new(lag().jitter(ms(10)));
    scene.net.set_frame(scene.owner, ms(1000) / 90);
    for rest in [100, 133, 200, 400, 3000, 65_536] {
        scene.net.run_for(ms(rest));
        let (least, most) = range(&scene.walk(ms(1000)));
        println!("after {rest} ms: {least:.2} to {most:.2} m/s");
        assert!(least >= 0.0 && most < 1.5, "{least} to {most} after {rest}");
    }
}

#[test]
fn a_moving_head_costs_little() {
    let mut scene = Scene::new(lag());
    scene.net.set_frame(scene.owner, ms(1000) / 90);
    scene.walk(ms(5000));
    let rate = scene.net.client(scene.owner).stats().send_rate;
    println!("{rate:.0} B/s");
    assert!(rate < 2500.0, "{rate}");
}
