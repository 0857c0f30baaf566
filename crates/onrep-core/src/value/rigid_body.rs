//! The state of a body that a physics engine moves.

use onrep_derive::Replicate;

use super::interpolate::{Interpolate, rotate_towards};
use super::movement::Position;

/// A ready component for a body that a physics engine moves, in metres and radians.
///
/// For an actor that has few clients, its position and rotation are forecast from its velocity and
/// spin, and only the errors are sent. Rates that do not match the motion cost bytes, but never
/// accuracy. Parts that do not change cost nothing.
///
/// ```
/// use onrep::{RigidBody, link::Conditions, prelude::*, testing::Harness};
///
/// #[derive(Actor, Default)]
/// struct Ball {
///     #[rep(position, interpolate)]
///     body: RigidBody,
/// }
///
/// let mut net = Harness::new(&Protocol::builder("pitch").actor::<Ball>().build()?);
/// let client = net.add_client(Conditions::default());
/// let ball = net.world().spawn(Ball { body: RigidBody::at([0.0, 0.0, 1.0]) })?;
///
/// // After each step of the physics, copy its result.
/// let body = &mut net.world()[ball].body;
/// body.velocity = [6.0, 0.0, 0.0];
/// body.position[0] += 0.2;
/// net.step();
/// assert_eq!(net.client(client).received(ball).map(|it| it.body.position), Some([0.2, 0.0, 1.0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
// `schema/vectors.rs` finds the rates by the names of these fields.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct RigidBody {
    /// Sent to the centimetre.
    #[rep(quantise = 0.01)]
    pub position: [f32; 3],
    /// A unit quaternion as x, y, z, w, sent to within 0.3 degrees.
    #[rep(rotation = 10)]
    pub rotation: [f32; 4],
    /// Sent to the centimetre per second.
    #[rep(quantise = 0.01)]
    pub velocity: [f32; 3],
    /// The angular velocity about the world's axes, sent to a hundredth of a radian per second.
    #[rep(quantise = 0.01)]
    pub spin: [f32; 3],
    /// Whether the physics engine has put it to sleep. onrep only carries this.
    pub sleeping: bool,
}

impl RigidBody {
    /// At rest at `position`, unrotated and awake.
    pub fn at(position: [f32; 3]) -> Self {
        Self {
            position,
            rotation: [0.0, 0.0, 0.0, 1.0],
            velocity: [0.0; 3],
            spin: [0.0; 3],
            sleeping: false,
        }
    }
}

impl Default for RigidBody {
    fn default() -> Self {
        Self::at([0.0; 3])
    }
}

impl Position for RigidBody {
    fn position(&self) -> [f64; 3] {
        self.position.position()
    }

    fn orientation(&self) -> [f32; 4] {
        self.rotation
    }
}

impl Interpolate for RigidBody {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        let sleeping = match t {
            ..=0.0 => self.sleeping,
            1.0.. => to.sleeping,
            // It is awake for as long as it is drawn moving.
            _ => self.sleeping && to.sleeping,
        };
        Self {
            position: self.position.interpolate(&to.position, t),
            rotation: rotate_towards(&self.rotation, &to.rotation, t),
            velocity: self.velocity.interpolate(&to.velocity, t),
            spin: self.spin.interpolate(&to.spin, t),
            sleeping,
        }
    }
}
