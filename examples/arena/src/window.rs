//! The window's loop: keys and the mouse in, a picture out.

use std::panic;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use macroquad::prelude::*;
use onrep::link::{Conditions, LinkControl};
use onrep::prelude::{Client, World};
use parking_lot::Mutex;

use crate::game::{Input, Player};
use crate::pilot::Pilot;
use crate::server::Arena;
use crate::{STOP, draw};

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
        draw::camera().screen_to_world(mouse_position().into()) - Vec2::from(me.position);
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
pub fn open(game: impl Future<Output = ()> + 'static) {
    // macroquad panics when it finds no display or no OpenGL.
    let usual = panic::take_hook();
    panic::set_hook(Box::new(|failure| {
        let why = failure.payload_as_str().unwrap_or_default();
        crate::exit(Err(anyhow!("cannot open a window ({why}); `dedicated ADDR` needs none")));
    }));
    let config = Conf {
        window_title: "onrep arena".into(),
        window_width: draw::CANVAS.x as i32,
        window_height: draw::CANVAS.y as i32,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(config, async move {
        panic::set_hook(usual);
        game.await;
    });
}

/// Runs until the player quits. `arena` is the server, if it is in this process.
pub async fn play(
    start: Instant,
    mut pilot: Pilot,
    link: LinkControl,
    arena: Option<Arc<Mutex<Arena>>>,
) -> Result<()> {
    let mut switches =
        Switches { lag: 0, loss: 0, prediction: true, interpolation: true, truth: true };
    let mut sparks = draw::Sparks::default();
    prevent_quit();
    while !(is_quit_requested() || is_key_pressed(KeyCode::Escape) || STOP.load(Relaxed)) {
        let now = start.elapsed();
        switches.read_keys(&mut pilot.client, &link);
        for event in pilot.frame(now, read_input)? {
            sparks.add(pilot.client.world(), event);
        }
        // A host can look at the true world. Others know only what it last sent.
        let truth: Vec<_> = match &arena {
            _ if !switches.truth => Vec::new(),
            Some(arena) => {
                let arena = arena.lock();
                arena
                    .server
                    .world()
                    .iter::<Player>()
                    .map(|(_, it)| (it.number, it.position))
                    .collect()
            }
            None => {
                let players = pilot.client.world().iter::<Player>();
                let received = players.filter_map(|(id, _)| pilot.client.received(id));
                received.map(|it| (it.number, it.position)).collect()
            }
        };
        draw::arena(&pilot, now, &truth, &mut sparks);
        draw::panel(&pilot, &switches, arena.is_some());
        next_frame().await;
    }
    Ok(())
}
