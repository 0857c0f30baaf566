//! The window's two loops, for a game and for a replay: keys and the mouse in, a picture out.

use std::panic;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use macroquad::prelude::*;
use onrep::link::{Conditions, LinkControl};
use onrep::prelude::{Client, World};
use parking_lot::Mutex;

use crate::STOP;
use crate::draw::{self, View};
use crate::game::{Input, Player, own_player};
use crate::hud::{self, CANVAS, REPLAY_CANVAS};
use crate::kill_cam::KillCam;
use crate::pilot::Pilot;
use crate::recorder::Recorder;
use crate::server::Arena;
use crate::sparks::Sparks;
use crate::viewer::{Command, Viewer};

/// Added round trips in milliseconds, and losses each way in percent.
const LAGS: [u32; 4] = [0, 60, 150, 300];
const LOSSES: [u32; 4] = [0, 5, 15, 30];

/// What the number keys switch.
pub struct Switches {
    pub lag: u32,
    pub loss: u32,
    pub prediction: bool,
    pub interpolation: bool,
    pub truth: bool,
}

impl Switches {
    fn read_keys(&mut self, client: &mut Client, link: &LinkControl) {
        let next = |all: [u32; 4], now| all.into_iter().find(|next| *next > now).unwrap_or(0);
        for key in get_keys_pressed() {
            match key {
                KeyCode::Key1 => self.lag = next(LAGS, self.lag),
                KeyCode::Key2 => self.loss = next(LOSSES, self.loss),
                KeyCode::Key3 => self.prediction ^= true,
                KeyCode::Key4 => self.interpolation ^= true,
                KeyCode::Key5 => self.truth ^= true,
                _ => continue,
            }
            let delay = Duration::from_millis(self.lag.into()) / 2;
            let loss = f64::from(self.loss) / 100.0;
            link.set(Conditions::default().delay(delay).jitter(delay / 10).loss(loss));
            client.set_prediction(self.prediction);
            client.set_interpolation(self.interpolation);
        }
    }
}

fn read_input(_: &World, me: &Player) -> Input {
    use KeyCode::{A, D, Down, E, Left, Right, S, Space, Up, W};
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    let run = vec2(held([D, Right]) - held([A, Left]), held([S, Down]) - held([W, Up]));
    let to_mouse =
        draw::camera(CANVAS).screen_to_world(mouse_position().into()) - Vec2::from(me.position);
    // A click can begin and end within one frame.
    let clicked =
        is_mouse_button_down(MouseButton::Left) || is_mouse_button_pressed(MouseButton::Left);
    Input {
        run: run.normalize_or_zero().into(),
        aim: to_mouse.y.atan2(to_mouse.x),
        fire: clicked || is_key_down(Space),
        beam: is_mouse_button_down(MouseButton::Right) || is_key_down(E),
    }
}

/// Opens the window and runs `game`, which should end the process: on some systems this does not
/// return.
pub fn open(canvas: Vec2, game: impl Future<Output = ()> + 'static) {
    // macroquad panics when it finds no display or no OpenGL.
    let usual = panic::take_hook();
    panic::set_hook(Box::new(|failure| {
        let why = failure.payload_as_str().unwrap_or_default();
        crate::exit(Err(anyhow!("cannot open a window ({why}); `dedicated ADDR` needs none")));
    }));
    let config = Conf {
        window_title: "onrep arena".into(),
        window_width: canvas.x as i32,
        window_height: canvas.y as i32,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(config, async move {
        panic::set_hook(usual);
        game.await;
    });
}

fn is_over() -> bool {
    is_quit_requested() || is_key_pressed(KeyCode::Escape) || STOP.load(Relaxed)
}

/// Runs until the player quits. `arena` is the server, if it is in this process, and `recorder`
/// is the client's own.
pub async fn play(
    start: Instant,
    mut pilot: Pilot,
    mut kill_cam: KillCam,
    link: LinkControl,
    arena: Option<Arc<Mutex<Arena>>>,
    mut recorder: Option<&mut Recorder>,
) -> Result<()> {
    let mut switches =
        Switches { lag: 0, loss: 0, prediction: true, interpolation: true, truth: true };
    let mut sparks = Sparks::default();
    prevent_quit();
    while !is_over() {
        let now = start.elapsed();
        switches.read_keys(&mut pilot.client, &link);
        // The live client has its frame whatever is on the screen.
        sparks.advance(get_frame_time());
        for event in pilot.frame(now, read_input)? {
            sparks.add(pilot.client.world(), event);
        }
        let world = pilot.client.world();
        if let Some(recorder) = &mut recorder {
            recorder.mark_kills(world);
        }
        if is_key_pressed(KeyCode::Enter) {
            kill_cam.skip();
        }
        kill_cam.frame(now, world)?;

        if let Some(viewer) = kill_cam.viewer() {
            let victim = own_player(viewer.playback.world()).map(|me| me.position.into());
            draw::arena(CANVAS, &View { also_framed: victim, ..viewer.view() });
            hud::kill_cam(viewer);
        } else {
            let own_offset = pilot.own_offset(now);
            draw::arena(CANVAS, &View { own_offset, ..View::new(world, &sparks) });
            if switches.truth {
                draw::outlines(&truth(&pilot.client, arena.as_deref()));
            }
            hud::death_notice(world);
        }
        hud::live(&pilot.client, &switches, arena.is_some());
        next_frame().await;
    }
    Ok(())
}

/// Each player's number and place. A host can look at the true world. Others know only what it
/// last sent.
fn truth(client: &Client, arena: Option<&Mutex<Arena>>) -> Vec<(u32, [f32; 2])> {
    if let Some(arena) = arena {
        let arena = arena.lock();
        let players = arena.server.world().iter::<Player>();
        return players.map(|(_, it)| (it.number, it.position)).collect();
    }
    let received = client.world().iter::<Player>().filter_map(|(id, _)| client.received(id));
    received.map(|it| (it.number, it.position)).collect()
}

/// Shows a replay until the person quits.
pub async fn watch(mut viewer: Viewer) {
    let start = Instant::now();
    while !is_over() {
        for key in get_keys_pressed() {
            viewer.obey(match key {
                KeyCode::Space => Command::Pause,
                KeyCode::Up => Command::Faster,
                KeyCode::Down => Command::Slower,
                KeyCode::Left => Command::Back,
                KeyCode::Right => Command::Forward,
                KeyCode::Home => Command::Seek(Duration::ZERO),
                KeyCode::P => Command::PreviousMarker,
                KeyCode::N => Command::NextMarker,
                KeyCode::F => Command::FollowNext,
                _ => continue,
            });
        }
        if is_mouse_button_pressed(MouseButton::Left) {
            let mouse = draw::camera(REPLAY_CANVAS).screen_to_world(mouse_position().into());
            if let Some(share) = hud::share_of_timeline(mouse) {
                viewer.obey(Command::Seek(viewer.playback.replay().duration().mul_f32(share)));
            }
        }
        viewer.frame(start.elapsed());
        draw::arena(REPLAY_CANVAS, &viewer.view());
        hud::replay(&viewer);
        next_frame().await;
    }
}
