//! A place that can be relative to another actor. `world/attachment.rs` gives it its meaning.

use onrep_derive::Replicate;

use super::interpolate::{Interpolate, rotate_towards};
use super::movement::Position;
use crate::ids::AnyRef;

pub(crate) const UNROTATED: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// A position and a rotation, in metres.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// Sent to the centimetre.
    #[rep(quantise = 0.01)]
    pub position: [f32; 3],
    /// A unit quaternion as x, y, z, w, sent to within a tenth of a degree.
    #[rep(rotation = 12)]
    pub rotation: [f32; 4],
}

impl Pose {
    /// At `position`, unrotated.
    pub const fn at(position: [f32; 3]) -> Self {
        Self { position, rotation: UNROTATED }
    }

    /// Where something is that has the pose `local` relative to this one.
    #[must_use]
    pub fn to_world(self, local: Self) -> Self {
        Self {
            position: add(self.position, rotate(self.rotation, local.position)),
            rotation: multiply(self.rotation, local.rotation),
        }
    }

    /// The pose `world`, relative to this one.
    #[must_use]
    pub fn to_local(self, world: Self) -> Self {
        let back = inverse(self.rotation);
        Self {
            position: rotate(back, subtract(world.position, self.position)),
            rotation: multiply(back, world.rotation),
        }
    }

    /// What [`displaced`](Self::displaced) takes to turn `other` into this.
    pub(crate) fn offset_from(self, other: Self) -> Self {
        Self {
            position: subtract(self.position, other.position),
            rotation: multiply(self.rotation, inverse(other.rotation)),
        }
    }

    /// From the origin.
    pub(crate) fn distance(self) -> f32 {
        self.position.iter().map(|part| part * part).sum::<f32>().sqrt()
    }

    /// Moved, and turned on the spot, by a share of an offset.
    pub(crate) fn displaced(self, offset: Self, share: f32) -> Self {
        let offset = Self::default().interpolate(&offset, share);
        Self {
            position: add(self.position, offset.position),
            rotation: multiply(offset.rotation, self.rotation),
        }
    }
}

impl Default for Pose {
    fn default() -> Self {
        Self::at([0.0; 3])
    }
}

impl Position for Pose {
    fn position(&self) -> [f64; 3] {
        self.position.position()
    }

    fn orientation(&self) -> [f32; 4] {
        self.rotation
    }
}

impl Interpolate for Pose {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self {
            position: self.position.interpolate(&to.position, t),
            rotation: rotate_towards(&self.rotation, &to.rotation, t),
        }
    }
}

/// The place of an actor that can be attached to another: a driver, a carried flag, or a player who
/// stands on a platform. Mark it `#[rep(position, interpolate)]`.
///
/// While it has a [`parent`](Self::parent), its fields are relative to that actor, so riding along
/// changes nothing. [`World::pose`](crate::World::pose) gives the actor's place in the world, and is
/// what to draw. [`World::attach`](crate::World::attach) has an example.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Sent to the centimetre.
    #[rep(quantise = 0.01)]
    pub position: [f32; 3],
    /// A unit quaternion as x, y, z, w, sent to within a tenth of a degree.
    #[rep(rotation = 12)]
    pub rotation: [f32; 4],
    pub(crate) parent: AnyRef,
    pub(crate) last_known: Report,
}

/// Where an attached actor is in the world, for whoever lacks its parent.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Report {
    pub(crate) pose: Pose,
    /// It is renewed in each tick, since some client lacks the parent. Otherwise it may be old.
    pub(crate) is_live: bool,
}

impl From<Pose> for Report {
    fn from(pose: Pose) -> Self {
        Self { pose, is_live: false }
    }
}

impl Placement {
    /// At `position` in the world, unrotated.
    pub fn at(position: [f32; 3]) -> Self {
        Pose::at(position).into()
    }

    /// The actor that it is attached to, which a client may lack.
    pub fn parent(&self) -> Option<AnyRef> {
        (self.parent != AnyRef::default()).then_some(self.parent)
    }

    pub(crate) fn local(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }

    pub(crate) fn set_local(&mut self, local: Pose) {
        self.position = local.position;
        self.rotation = local.rotation;
    }
}

impl From<Pose> for Placement {
    fn from(Pose { position, rotation }: Pose) -> Self {
        Self { position, rotation, parent: AnyRef::default(), last_known: Report::default() }
    }
}

impl Default for Placement {
    fn default() -> Self {
        Pose::default().into()
    }
}

/// With no world to ask, an attached one gives where it was last known to be.
impl Position for Placement {
    fn position(&self) -> [f64; 3] {
        if self.parent().is_some() { self.last_known.pose } else { self.local() }.position()
    }

    fn orientation(&self) -> [f32; 4] {
        if self.parent().is_some() { self.last_known.pose.rotation } else { self.rotation }
    }

    fn __placement(&self) -> Option<&Placement> {
        Some(self)
    }

    fn __placement_mut(&mut self) -> Option<&mut Placement> {
        Some(self)
    }
}

/// There is nothing between places relative to two parents. It keeps to the first of the two that is
/// attached, so that it rides along meanwhile. [`World::pose`](crate::World::pose) eases the change.
impl Interpolate for Placement {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        let is_leaving = self.parent != to.parent && self.parent().is_some();
        let mut between = if is_leaving && t < 1.0 { *self } else { *to };
        if self.parent == to.parent {
            between.set_local(self.local().interpolate(&to.local(), t));
            if self.last_known.is_live && to.last_known.is_live {
                between.last_known.pose = self.last_known.pose.interpolate(&to.last_known.pose, t);
            }
        }
        between
    }
}

fn add(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| a[axis] + b[axis])
}

fn subtract(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| a[axis] - b[axis])
}

fn inverse([x, y, z, w]: [f32; 4]) -> [f32; 4] {
    [-x, -y, -z, w]
}

/// The rotation `b`, and then `a`.
fn multiply([ax, ay, az, aw]: [f32; 4], [bx, by, bz, bw]: [f32; 4]) -> [f32; 4] {
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}

fn rotate(rotation: [f32; 4], [x, y, z]: [f32; 3]) -> [f32; 3] {
    let [x, y, z, _] = multiply(multiply(rotation, [x, y, z, 0.0]), inverse(rotation));
    [x, y, z]
}
