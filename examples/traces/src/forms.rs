//! The actor types that a match's bodies can be sent as, and how closely each has to arrive.

use onrep::RigidBody;
use onrep::prelude::*;

use crate::bodies::State;

/// What a form promises.
#[derive(Clone, Copy)]
pub struct Precision {
    step: f32,
    rotation_bits: u32,
    /// Whether it has velocity, spin and sleeping.
    pub has_rates: bool,
}

const UNREAL: Precision = Precision { step: 0.0001, rotation_bits: 18, has_rates: true };
const GAME: Precision = Precision { step: 0.01, rotation_bits: 10, has_rates: true };

impl Precision {
    /// Whether `seen` is what `sent` should arrive as.
    pub fn allows(self, sent: &State, seen: &State) -> bool {
        // Half a step, and the rounding of an `f32` of that size.
        let is_near = |sent: [f32; 3], seen: [f32; 3]| {
            let slack = |value: f32| self.step * 0.501 + value.abs() * f32::EPSILON;
            sent.iter().zip(seen).all(|(sent, seen)| (sent - seen).abs() <= slack(*sent))
        };
        // Three parts are each within half a step, and the largest follows from those three.
        let rotation_step = 0.5_f32.sqrt() / ((1 << (self.rotation_bits - 1)) - 1) as f32;
        let is_turned_alike = [1.0, -1.0].into_iter().any(|sign| {
            let mut parts = sent.rotation.iter().zip(seen.rotation);
            parts.all(|(sent, seen)| (sent - seen * sign).abs() <= 1.6 * rotation_step)
        });
        let has_same_rates = is_near(sent.velocity, seen.velocity)
            && is_near(sent.spin, seen.spin)
            && sent.sleeping == seen.sleeping;
        is_near(sent.position, seen.position)
            && is_turned_alike
            && (has_same_rates || !self.has_rates)
    }
}

pub trait Form: Actor {
    const PRECISION: Precision;

    fn new(state: State) -> Self;

    fn state(&self) -> State;
}

/// Defines a form of plain fields. They are not named `position`, `velocity` and so on, since onrep
/// would then forecast them from their rates as it does a `RigidBody`.
macro_rules! plain {
    ($name:ident, $pose:ident, $precision:ident, $step:tt, $bits:tt) => {
        #[derive(Actor, Default)]
        pub struct $name {
            #[rep(quantise = $step)]
            place: [f32; 3],
            #[rep(rotation = $bits)]
            facing: [f32; 4],
            #[rep(quantise = $step)]
            linear: [f32; 3],
            #[rep(quantise = $step)]
            angular: [f32; 3],
            #[rep]
            sleeping: bool,
        }

        impl Form for $name {
            const PRECISION: Precision = $precision;

            fn new(State { position, rotation, velocity, spin, sleeping }: State) -> Self {
                Self {
                    place: position,
                    facing: rotation,
                    linear: velocity,
                    angular: spin,
                    sleeping,
                }
            }

            fn state(&self) -> State {
                let Self { place, facing, linear, angular, sleeping } = *self;
                State {
                    position: place,
                    rotation: facing,
                    velocity: linear,
                    spin: angular,
                    sleeping,
                }
            }
        }

        #[derive(Actor, Default)]
        pub struct $pose {
            #[rep(quantise = $step)]
            place: [f32; 3],
            #[rep(rotation = $bits)]
            facing: [f32; 4],
        }

        impl Form for $pose {
            const PRECISION: Precision = Precision { has_rates: false, ..$precision };

            fn new(state: State) -> Self {
                Self { place: state.position, facing: state.rotation }
            }

            fn state(&self) -> State {
                State { position: self.place, rotation: self.facing, ..State::default() }
            }
        }
    };
}

plain!(UnrealBody, UnrealPose, UNREAL, 0.0001, 18);
plain!(GameBody, GamePose, GAME, 0.01, 10);

#[derive(Actor, Default)]
pub struct ReadyBody {
    #[rep]
    body: RigidBody,
}

impl Form for ReadyBody {
    const PRECISION: Precision = GAME;

    fn new(State { position, rotation, velocity, spin, sleeping }: State) -> Self {
        Self { body: RigidBody { position, rotation, velocity, spin, sleeping } }
    }

    fn state(&self) -> State {
        let RigidBody { position, rotation, velocity, spin, sleeping } = self.body;
        State { position, rotation, velocity, spin, sleeping }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_is_off_in_any_part_is_not_allowed() {
        let sent = State { rotation: [0.0, 0.6, 0.0, 0.8], ..State::default() };
        assert!(GAME.allows(&sent, &State { rotation: [0.0, -0.6, 0.0, -0.8], ..sent }));
        assert!(GAME.allows(&sent, &State { position: [0.004, 0.0, 0.0], ..sent }));
        let wrong = [
            State { position: [0.0, 0.0, 0.01], ..sent },
            State { rotation: [0.003, 0.6, 0.0, 0.8], ..sent },
            State { velocity: [0.01, 0.0, 0.0], ..sent },
            State { spin: [0.0, f32::NAN, 0.0], ..sent },
            State { sleeping: true, ..sent },
        ];
        for seen in wrong {
            assert!(!GAME.allows(&sent, &seen), "{seen:?}");
        }
    }
}
