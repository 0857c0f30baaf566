//! Walking, jumping and riding, as part of the predicted step.
//!
//! It reads only the player, the input, the level and the platform as that player drew it. Those are
//! the same for the owner and for the server, so the two agree.

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::STEP;
use crate::level::Level;
use crate::platform::Platform;
use crate::player::{Player, PlayerInput, RADIUS};

const WALK_SPEED: f32 = 6.0;
/// Enough to get onto a low crate.
pub(crate) const JUMP_SPEED: f32 = 7.0;
const GRAVITY: f32 = 20.0;
/// The highest ledge that it walks onto: a little more than a stair.
const CLIMB: f32 = 0.35;

impl Player {
    pub(crate) fn advance(&mut self, input: &PlayerInput, world: &ActorWorld) {
        if self.is_seated {
            return;
        }
        let mut motion = Vec3::ZERO;
        if self.is_alive() {
            let heading = Quat::from_rotation_y(input.yaw);
            self.place.rotation = heading.into();
            self.pitch = input.pitch;
            let velocity = heading * vec3(input.walk.x, 0.0, -input.walk.y) * WALK_SPEED;
            motion = velocity * STEP.as_secs_f32();
            if input.jump && !self.is_airborne {
                self.rise = JUMP_SPEED;
            }
        }
        if !self.ride(motion) {
            self.place.detach(world);
            self.move_freely(motion, world);
        }
    }

    /// Walks on the platform, and says whether it is still on it. Its place is relative to the
    /// platform meanwhile, so it does not matter where either side has that.
    fn ride(&mut self, motion: Vec3) -> bool {
        let next = Vec3::from(self.place.position) + motion;
        let stays_on = self.place.parent().is_some() && self.rise <= 0.0 && Platform::covers(next);
        if stays_on {
            self.place.position = next.into();
        }
        stays_on
    }

    fn move_freely(&mut self, motion: Vec3, world: &ActorWorld) {
        let level = Level::of(world);
        let start = Vec3::from(self.place.position);
        let mut feet = level.slide(start, motion, RADIUS, CLIMB);
        self.rise -= GRAVITY * STEP.as_secs_f32();
        feet.y += self.rise * STEP.as_secs_f32();

        let floor = level.height(feet, RADIUS);
        self.is_airborne = feet.y > floor;
        feet.y = feet.y.max(floor);
        self.place.position = feet.into();

        let lands_on = |(_, platform): &(ActorRef<Platform>, Platform)| {
            let top = platform.top;
            Platform::covers(feet - top) && (feet.y..=start.y + CLIMB).contains(&top.y)
        };
        if self.rise <= 0.0
            && let Some((platform, _)) = world.all_as_seen().find(lands_on)
            && self.place.attach(platform, world).is_ok()
        {
            self.place.position[1] = 0.0;
            self.is_airborne = false;
        }
        if !self.is_airborne {
            self.rise = 0.0;
        }
    }
}
