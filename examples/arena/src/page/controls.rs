//! Turns keys, the mouse and fingers into inputs.

use glam::{Vec2, vec2};

use super::camera::Camera;
use super::stick::Stick;
use crate::game::{Input, Player};
use crate::switches::Switch;

/// The aiming stick fires when it is pushed by this share or more.
const FIRING_PUSH: f32 = 0.6;
/// Bits of a pointer event's `buttons`.
const LEFT_BUTTON: u16 = 1;
const RIGHT_BUTTON: u16 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Up,
    Down,
    Left,
    Right,
    Fire,
    Beam,
}

/// By `KeyboardEvent.code`, which names a key's place, so WASD is the same cluster on any layout.
const KEYS: [(&str, Action); 10] = [
    ("KeyW", Action::Up),
    ("KeyS", Action::Down),
    ("KeyA", Action::Left),
    ("KeyD", Action::Right),
    ("ArrowUp", Action::Up),
    ("ArrowDown", Action::Down),
    ("ArrowLeft", Action::Left),
    ("ArrowRight", Action::Right),
    ("Space", Action::Fire),
    ("KeyE", Action::Beam),
];

/// The switch that a number key flips.
pub fn switch_of(code: &str) -> Option<Switch> {
    let digit = code.strip_prefix("Digit").or(code.strip_prefix("Numpad"))?;
    Switch::ALL.get(digit.parse::<usize>().ok()?.checked_sub(1)?).copied()
}

/// What a finger landed on.
#[derive(Clone, Copy)]
pub enum Pad {
    Run,
    Aim,
    Beam,
}

#[derive(Default)]
pub struct Controls {
    /// In the order of [`KEYS`].
    keys: [bool; KEYS.len()],
    /// On the canvas, until a finger takes over.
    mouse: Option<Vec2>,
    buttons: u16,
    pub run_stick: Stick,
    pub aim_stick: Stick,
    beam_finger: Option<i32>,
    /// A press can begin and end between two steps, so it is kept for the next.
    has_fired: bool,
    has_beamed: bool,
}

impl Controls {
    /// False if the game has no use for the key.
    pub fn set_key(&mut self, code: &str, is_down: bool) -> bool {
        let Some(key) = KEYS.iter().position(|(known, _)| *known == code) else { return false };
        self.keys[key] = is_down;
        self.has_fired |= is_down && KEYS[key].1 == Action::Fire;
        self.has_beamed |= is_down && KEYS[key].1 == Action::Beam;
        true
    }

    pub fn set_mouse(&mut self, at: Vec2, buttons: u16) {
        let pressed = buttons & !self.buttons;
        self.has_fired |= pressed & LEFT_BUTTON != 0;
        self.has_beamed |= pressed & RIGHT_BUTTON != 0;
        self.mouse = Some(at);
        self.buttons = buttons;
    }

    pub fn press(&mut self, finger: i32, pad: Pad, at: Vec2) {
        self.mouse = None;
        match pad {
            Pad::Run => self.run_stick.press(finger, at),
            Pad::Aim => self.aim_stick.press(finger, at),
            Pad::Beam => {
                self.beam_finger = Some(finger);
                self.has_beamed = true;
            }
        }
    }

    pub fn drag(&mut self, finger: i32, to: Vec2) {
        self.run_stick.drag(finger, to);
        self.aim_stick.drag(finger, to);
    }

    pub fn lift(&mut self, finger: i32) {
        self.run_stick.lift(finger);
        self.aim_stick.lift(finger);
        self.beam_finger.take_if(|held| *held == finger);
    }

    /// A page that has lost the focus is not told of the keys and fingers that are lifted.
    pub fn release_all(&mut self) {
        *self = Self { mouse: self.mouse, ..Self::default() };
    }

    fn is_held(&self, wanted: Action) -> bool {
        KEYS.iter().zip(self.keys).any(|((_, action), is_down)| is_down && *action == wanted)
    }

    /// The input for one step.
    pub fn take_input(&mut self, me: &Player, camera: Camera) -> Input {
        let axis = |less, more| f32::from(self.is_held(more)) - f32::from(self.is_held(less));
        let by_keys = vec2(axis(Action::Left, Action::Right), axis(Action::Up, Action::Down));
        let run = self.run_stick.push().unwrap_or(by_keys.normalize_or_zero());

        let push = self.aim_stick.push();
        let to_mouse = self.mouse.map(|mouse| camera.to_arena(mouse) - Vec2::from(me.position));
        let aim = push.or(to_mouse).map_or(me.aim, |way| way.y.atan2(way.x));

        let fire = std::mem::take(&mut self.has_fired)
            || self.is_held(Action::Fire)
            || self.buttons & LEFT_BUTTON != 0
            || push.is_some_and(|push| push.length() >= FIRING_PUSH);
        let beam = std::mem::take(&mut self.has_beamed)
            || self.is_held(Action::Beam)
            || self.buttons & RIGHT_BUTTON != 0
            || self.beam_finger.is_some();
        Input { run: run.into(), aim, fire, beam }
    }
}
