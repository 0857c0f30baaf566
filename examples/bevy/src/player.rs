//! The character: what is sent of it, what its owner may send, and its predicted step.

use std::f32::consts::TAU;
use std::time::Duration;

use bevy::math::bounding::Aabb3d;
use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::STEP;
use crate::buggy::Buggy;
use crate::life::{Hurt, Revived};
use crate::shooting::Fired;

/// Half of a player's width.
pub const RADIUS: f32 = 0.4;
/// From its feet to the top of its head.
pub const HEIGHT: f32 = 1.8;
/// From its feet to where it sees and shoots from.
pub const EYE: Vec3 = vec3(0.0, 1.55, 0.0);
/// How far it can look up or down, in radians.
pub const MAX_PITCH: f32 = 1.5;
/// The longest name that fits the scoreboard.
pub const MAX_NAME: usize = 12;

pub(crate) fn plugin(app: &mut App) {
    app.add_predicted::<Player>();
}

/// A person's character, or a bot.
// `history` is the most lag that a shot is forgiven, in seconds. `with_motion` holds back its
// tracers and its death until it is drawn at the place where they happened.
#[derive(Actor, Component, Default)]
#[actor(history = 0.6, with_motion)]
pub struct Player {
    /// Its feet and its heading, relative to the platform or the buggy if it is on one.
    #[rep(position, interpolate)]
    pub place: Placement,
    /// How far it looks up, in radians.
    #[rep(interpolate, quantise = 0.01)]
    pub pitch: f32,

    // The owner replays its steps from the server's state, so all that a step reads has to reach it.
    /// Its speed upwards.
    #[rep(owner_only)]
    pub rise: f32,
    /// Whether it is in a jump or a fall.
    #[rep(owner_only)]
    pub is_airborne: bool,
    /// The steps until it can fire again.
    #[rep(owner_only)]
    pub reload: u8,
    /// How many times it has fired.
    #[rep(owner_only)]
    pub shots: u32,

    /// Whether it is in the buggy.
    #[rep]
    pub is_seated: bool,
    /// It is dead at zero.
    #[rep(notify = on_health)]
    pub health: u8,
    /// Who killed it last.
    #[rep(owner_only)]
    pub killer: Option<ActorRef<Player>>,
    /// What the scoreboard calls it.
    #[rep]
    pub name: String,
    /// Its colour, in degrees.
    #[rep(initial_only)]
    pub hue: u16,
    /// How many it has killed.
    #[rep]
    pub kills: u32,
    /// How often it has died.
    #[rep]
    pub deaths: u32,
}

/// What a player does in one step.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct PlayerInput {
    /// To the right and forwards, at most one long.
    #[rep(quantise = 0.01)]
    pub walk: Vec2,
    /// Radians to the left of -z.
    #[rep(angle = 16)]
    pub yaw: f32,
    /// Radians above the horizon.
    #[rep(quantise = 0.0001)]
    pub pitch: f32,
    /// Whether it jumps, if it stands on something.
    pub jump: bool,
    /// Whether it holds the trigger.
    pub fire: bool,
}

impl PlayerInput {
    /// The rotation of its eyes.
    pub fn aim(&self) -> Quat {
        Quat::from_euler(EulerRot::YXZ, self.yaw, self.pitch, 0.0)
    }

    /// Turns its eyes to a direction.
    pub fn look_along(&mut self, direction: Vec3) {
        self.yaw = f32::atan2(-direction.x, -direction.z);
        self.pitch = direction.y.atan2(direction.xz().length()).clamp(-MAX_PITCH, MAX_PITCH);
    }
}

impl Predict for Player {
    type Input = PlayerInput;
    const STEP: Duration = STEP;
    // A cheat who holds inputs back can dash this far, and an honest player can stall this long.
    const MAX_CATCH_UP: Duration = Duration::from_millis(400);

    fn validate(&self, input: &PlayerInput) -> Verdict {
        // onrep has refused NaN and infinity already. The margins are for quantising.
        let is_in_range = input.walk.length() < 1.02
            && input.yaw.abs() <= TAU
            && input.pitch.abs() < MAX_PITCH + 0.001;
        Verdict::require(is_in_range, "walks too fast, or looks too far")
    }

    // The owner runs this at once, and the server when the input arrives.
    fn step(&mut self, input: &PlayerInput, world: &ActorWorld) {
        self.advance(input, world);
        self.work_gun(input);
    }

    // Only the server runs this, while `cx` has the others where this player drew them.
    fn after_step(&mut self, input: &PlayerInput, cx: &mut Context<Self>) {
        if self.has_just_fired() {
            let shot = self.trace(cx.this(), input.aim(), cx);
            cx.trigger(move |entity| Fired { entity, shot });
        }
    }

    // Otherwise a player whose link stalls in a jump would hang in the air.
    fn missing_input(&self, silent_for: Duration) -> Option<PlayerInput> {
        (silent_for > Self::MAX_CATCH_UP && self.is_airborne).then(PlayerInput::default)
    }
}

// These have no bodies, so each triggers `Called<Player>`.
#[rpcs]
impl Player {
    /// Asks for a name on the scoreboard.
    #[server(reliable, validate = can_rename)]
    pub fn rename(&mut self, cx: &mut Context<Self>, name: String);

    #[expect(clippy::ptr_arg, reason = "a validator borrows the call's own type")]
    fn can_rename(&self, _: &Context<Self>, name: &String) -> Verdict {
        Verdict::require(is_valid_name(name), "not a valid name")
    }

    /// Asks to drive.
    #[server(reliable, validate = can_get_in)]
    pub fn get_in(&mut self, cx: &mut Context<Self>, buggy: ActorRef<Buggy>);

    fn can_get_in(&self, cx: &Context<Self>, buggy: &ActorRef<Buggy>) -> Verdict {
        let is_near = cx.get(*buggy).is_ok_and(|buggy| buggy.is_in_reach(self.feet(cx)));
        Verdict::require(is_near, "no buggy in reach")
    }

    /// Asks to stop driving.
    #[server(reliable, validate = can_get_out)]
    pub fn get_out(&mut self, cx: &mut Context<Self>);

    fn can_get_out(&self, _: &Context<Self>) -> Verdict {
        Verdict::require(self.is_seated, "not in a buggy")
    }

    /// Tells everyone where a shot ended. It is only for show, so a lost one is not sent again.
    #[multicast(unreliable)]
    pub fn show_shot(
        &mut self,
        cx: &mut Context<Self>,
        #[rep(quantise = 0.01)] end: Vec3,
        has_hit: bool,
    );
}

impl Player {
    /// Whether it has any health.
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// Whether it can walk and shoot.
    pub fn is_on_foot(&self) -> bool {
        self.is_alive() && !self.is_seated
    }

    /// Where it stands in the world, whatever it is attached to.
    pub fn feet(&self, world: &ActorWorld) -> Vec3 {
        self.place.pose(world).position.into()
    }

    /// What a shot has to hit.
    pub fn hit_box(&self, world: &ActorWorld) -> Aabb3d {
        let half_size = vec3(RADIUS, HEIGHT / 2.0, RADIUS);
        Aabb3d::new(self.feet(world) + Vec3::Y * half_size.y, half_size)
    }

    fn on_health(&mut self, cx: &mut Context<Self>, old: &u8) {
        if self.health < *old {
            cx.trigger(|entity| Hurt { entity });
        } else if *old == 0 {
            cx.trigger(|entity| Revived { entity });
        }
    }
}

/// Whether a name fits the scoreboard. Bevy's own font has only ASCII.
pub fn is_valid_name(name: &str) -> bool {
    let is_printable = name.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
    is_printable && name.len() <= MAX_NAME && !name.trim().is_empty()
}
