//! A shot is drawn with no jump, stop or turn while the server's takes over from the stand-in.

use std::time::Duration;

use onrep::prelude::*;
use onrep::testing::Turn;

use super::{Flight, Input, Rocket, Scene, Shell};
use crate::pause::{lag, ms, play_for};

const SPEED: f32 = 30.0;
/// The harness's own.
const TICK: Duration = Duration::from_nanos(1_000_000_000 / 30);

trait Shot: Actor {
    fn flight(&self) -> &Flight;
}

impl Shot for Rocket {
    fn flight(&self) -> &Flight {
        &self.flight
    }
}

impl Shot for Shell {
    fn flight(&self) -> &Flight {
        &self.flight
    }
}

/// Moves the shots that this side has authority over.
fn fly(world: &mut World, elapsed: Duration) {
    let distance = SPEED * elapsed.as_secs_f32();
    for rocket in own_shots::<Rocket>(world) {
        world[rocket].flight.x += distance;
    }
    for shell in own_shots::<Shell>(world) {
        world[shell].flight.x += distance;
    }
}

fn own_shots<T: Shot>(world: &World) -> Vec<Ref<T>> {
    world.iter::<T>().map(|(shot, _)| shot).filter(|shot| world.has_authority(*shot)).collect()
}

/// How the owner's game runs.
#[derive(Clone, Copy, Debug)]
struct Game {
    frame: Duration,
    /// Whether it moves a shot in the frame of its spawn.
    moves_at_once: bool,
}

impl Scene {
    /// Gives an input in the owner's next frame, and gives where each frame from then on drew its shot.
    fn watch<T: Shot>(&mut self, game: Game, input: Input, time: Duration) -> Vec<f32> {
        let (owner, gunner) = (self.owner, self.gunner);
        self.net.set_frame(owner, game.frame);
        let (mut input, mut drawn) = (Some(input), Vec::new());
        play_for(&mut self.net, time, |net, turn| {
            if turn == Turn::Server {
                fly(net.world(), TICK);
            } else if turn == Turn::Client(owner) {
                let fired = input.take().map(|input| net.client(owner).input(gunner, input));
                let world = net.world_of(owner);
                if fired.is_none() || game.moves_at_once {
                    fly(world, game.frame);
                }
                let shots: Vec<_> = world.iter::<T>().map(|(_, shot)| shot.flight().x).collect();
                assert_eq!(shots.len(), 1);
                drawn.push(shots[0]);
            }
        });
        drawn
    }
}

/// The least and the most of its true speed that a shot is drawn at in any frame.
fn shares_of_speed<T: Shot>(game: Game, input: fn() -> Input) -> (f32, f32) {
    let (mut least, mut most) = (1.0_f32, 1.0_f32);
    for delay in [None, Some(10), Some(50), Some(150)] {
        let conditions = delay.map(|delay| lag().delay(ms(delay)).jitter(ms(10)).seed(delay));
        let mut scene = Scene::new(conditions);
        scene.net.run_for(ms(1000));
        for pair in scene.watch::<T>(game, input(), ms(2500)).windows(2) {
            let share = (pair[1] - pair[0]) / (SPEED * game.frame.as_secs_f32());
            least = least.min(share);
            most = most.max(share);
        }
        assert_eq!(scene.heard(scene.owner).replaced, 1);
    }
    println!("{game:?}: {least:.2} to {most:.2} of its speed");
    (least, most)
}

fn rocket() -> Input {
    Input { rockets: 1, ..Input::default() }
}

fn shell() -> Input {
    Input { shells: 1, ..Input::default() }
}

#[test]
fn a_shot_never_jumps_or_stops() {
    for (frame, moves_at_once) in [(ms(7), true), (ms(7), false), (TICK, true)] {
        let game = Game { frame, moves_at_once };
        for (least, most) in
            [shares_of_speed::<Rocket>(game, rocket), shares_of_speed::<Shell>(game, shell)]
        {
            assert!(least > 0.3 && most < 1.3, "{game:?}: {least} to {most}");
        }
    }
}

#[test]
fn a_shot_that_is_replaced_before_it_has_moved_never_goes_back() {
    let (least, most) =
        shares_of_speed::<Rocket>(Game { frame: TICK, moves_at_once: false }, rocket);
    // With no speed to go by, it is eased from a standstill, and has to make that up.
    assert!(least >= 0.0 && most < 2.0, "{least} to {most}");
}

#[test]
fn a_shot_that_stops_comes_to_rest_where_the_server_has_it() {
    let mut scene = Scene::new(lag());
    scene.watch::<Shell>(Game { frame: ms(10), moves_at_once: true }, shell(), ms(300));
    scene.net.run_until_synced();
    let x = |world: &World| world.iter::<Shell>().next().unwrap().1.flight.x;
    assert!((x(scene.net.client_world(scene.owner)) - x(scene.net.server_world())).abs() < 0.001);
}

#[test]
fn a_shot_does_not_go_back_in_a_pause() {
    let mut scene = Scene::new(lag());
    scene.watch::<Shell>(Game { frame: ms(10), moves_at_once: true }, shell(), ms(300));
    scene.net.world().set_time_scale(0.0).unwrap();
    scene.net.run_for(ms(200));
    let x = |world: &World| world.iter::<Shell>().next().unwrap().1.flight.x;
    let paused = x(scene.net.client_world(scene.owner));
    assert!(paused > x(scene.net.server_world()) + 1.0, "it is still being taken over");
    scene.net.run_for(ms(2000));
    scene.net.run_until_synced();
    assert!(x(scene.net.client_world(scene.owner)) > paused - 0.02);
}
