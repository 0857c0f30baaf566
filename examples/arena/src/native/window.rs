//! The window's two loops, for a game and for a replay: keys and the mouse in, a picture out.

use std::panic;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use macroquad::prelude::*;
use onrep::prelude::World;
use parking_lot::Mutex;

use super::hud::{self, CANVAS, REPLAY_CANVAS};
use super::recorder::Recorder;
use super::server::Arena;
use super::steering::Command;
use super::{Remote, STOP, draw};
use crate::game::{Input, Player};
use crate::scene;
use crate::session::{Session, Status};
use crate::switches::Switch;
use crate::viewer::Viewer;

const SWITCH_KEYS: [KeyCode; Switch::ALL.len()] =
    [KeyCode::Key1, KeyCode::Key2, KeyCode::Key3, KeyCode::Key4, KeyCode::Key5];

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
        super::exit(Err(anyhow!("cannot open a window ({why}); `dedicated ADDR` needs none")));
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

/// Runs until the player quits. The server is `arena` if it is in this process, and otherwise
/// `remote`. `recorder` is the client's own.
pub async fn play(
    start: Instant,
    mut session: Session,
    arena: Option<Arc<Mutex<Arena>>>,
    remote: Option<Remote>,
    mut recorder: Option<&mut Recorder>,
) -> Result<()> {
    prevent_quit();
    while !is_over() {
        let now = start.elapsed();
        for (key, switch) in SWITCH_KEYS.into_iter().zip(Switch::ALL) {
            if is_key_pressed(key) {
                session.flip(switch);
            }
        }
        if is_key_pressed(KeyCode::Enter) {
            session.kill_cam.skip();
        }
        session.frame(now, read_input)?;
        if let Status::Ended(reason) = session.status() {
            bail!("disconnected: {reason}");
        }
        if session.take_attempt(now) {
            session.resume_on(remote.as_ref().and_then(|remote| remote.connect().ok()), now);
        }
        if let Some(recorder) = &mut recorder {
            recorder.mark_kills(session.world());
        }

        draw::arena(CANVAS, &session.view(now));
        if session.shows_truth() {
            draw_truth(&session, arena.as_deref());
        }
        hud::live(&session, arena.is_some());
        next_frame().await;
    }
    Ok(())
}

/// A host can look at the true world. Others know only what it last sent.
fn draw_truth(session: &Session, arena: Option<&Mutex<Arena>>) {
    if let Some(arena) = arena {
        for (_, player) in arena.lock().server.world().iter::<Player>() {
            scene::outline(&mut draw::Window, player);
        }
    } else {
        for player in session.received_players() {
            scene::outline(&mut draw::Window, &player);
        }
    }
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
