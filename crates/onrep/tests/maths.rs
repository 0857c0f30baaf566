//! The types of every supported glam, all turned on at once.
//!
//! Each version declares the same actors, and so does a game of plain arrays. A test compares two
//! of them through a connection or a save, as two programs would meet.

use std::time::Duration;

use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Interpolate, Position, Viewer};

fn protocol_of<T: Actor>() -> Protocol {
    Protocol::builder("maths").actor::<T>().build().unwrap()
}

fn lossy() -> Conditions {
    let link = Conditions::default().delay(Duration::from_millis(60));
    link.jitter(Duration::from_millis(30)).loss(0.2).reordering(0.1).duplication(0.1).seed(7)
}

/// An actor with many types in it. One seed gives the same numbers in every version.
trait Sample: Actor + PartialEq + std::fmt::Debug {
    fn sample(seed: u64) -> Self;
}

/// Numbers that use all their bits, so that any narrowing shows.
trait Random {
    fn random(rng: &mut fastrand::Rng) -> Self;
}

macro_rules! random {
    ($($type:ty),* => |$rng:ident| $value:expr) => {$(
        impl Random for $type {
            fn random($rng: &mut fastrand::Rng) -> Self {
                $value as _
            }
        }
    )*};
}

random!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize => |rng| rng.u128(..));
random!(f32, f64 => |rng| rng.i64(..) as f64 / 1e17);
random!(bool => |rng| rng.bool());

impl<T: Random, const N: usize> Random for [T; N] {
    fn random(rng: &mut fastrand::Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }
}

/// Declares the actor `$actor` in a module `arrays`, and in a module for each version. A field is
/// given as its glam type, its array, and the function from the array to the type.
macro_rules! samples {
    ($actor:ident in $($version:ident),* => $fields:tt) => {
        samples!(@arrays $actor $fields);
        $(samples!(@glam $version $actor $fields);)*
    };
    (@arrays $actor:ident { $($field:ident: $type:ident, $array:ty, $make:expr;)* }) => {
        pub mod arrays {
            use crate::{Actor, Random, Sample};

            #[derive(Actor, Debug, Default, PartialEq)]
            pub struct $actor { $(#[rep] $field: $array),* }

            impl Sample for $actor {
                fn sample(seed: u64) -> Self {
                    let rng = &mut fastrand::Rng::with_seed(seed);
                    Self { $($field: Random::random(rng)),* }
                }
            }
        }
    };
    (@glam $version:ident $actor:ident { $($field:ident: $type:ident, $array:ty, $make:expr;)* }) => {
        pub mod $version {
            use ::$version::*;
            use crate::{Actor, Random, Sample};

            #[derive(Actor, Debug, Default, PartialEq)]
            pub struct $actor { $(#[rep] $field: $type),* }

            impl Sample for $actor {
                fn sample(seed: u64) -> Self {
                    let rng = &mut fastrand::Rng::with_seed(seed);
                    Self { $($field: $make(<$array>::random(rng))),* }
                }
            }
        }
    };
}

/// The types that every version has.
mod common {
    samples!(All in glam_0_27, glam_0_32, glam_0_33, glam => {
        vec2: Vec2, [f32; 2], Vec2::from;
        vec3: Vec3, [f32; 3], Vec3::from;
        vec4: Vec4, [f32; 4], Vec4::from;
        dvec2: DVec2, [f64; 2], DVec2::from;
        dvec3: DVec3, [f64; 3], DVec3::from;
        dvec4: DVec4, [f64; 4], DVec4::from;
        i16vec2: I16Vec2, [i16; 2], I16Vec2::from;
        i16vec3: I16Vec3, [i16; 3], I16Vec3::from;
        i16vec4: I16Vec4, [i16; 4], I16Vec4::from;
        u16vec2: U16Vec2, [u16; 2], U16Vec2::from;
        u16vec3: U16Vec3, [u16; 3], U16Vec3::from;
        u16vec4: U16Vec4, [u16; 4], U16Vec4::from;
        ivec2: IVec2, [i32; 2], IVec2::from;
        ivec3: IVec3, [i32; 3], IVec3::from;
        ivec4: IVec4, [i32; 4], IVec4::from;
        uvec2: UVec2, [u32; 2], UVec2::from;
        uvec3: UVec3, [u32; 3], UVec3::from;
        uvec4: UVec4, [u32; 4], UVec4::from;
        i64vec2: I64Vec2, [i64; 2], I64Vec2::from;
        i64vec3: I64Vec3, [i64; 3], I64Vec3::from;
        i64vec4: I64Vec4, [i64; 4], I64Vec4::from;
        u64vec2: U64Vec2, [u64; 2], U64Vec2::from;
        u64vec3: U64Vec3, [u64; 3], U64Vec3::from;
        u64vec4: U64Vec4, [u64; 4], U64Vec4::from;
        bvec2: BVec2, [bool; 2], BVec2::from;
        bvec3: BVec3, [bool; 3], BVec3::from;
        bvec4: BVec4, [bool; 4], BVec4::from;
        vec3a: Vec3A, [f32; 3], Vec3A::from;
        quat: Quat, [f32; 4], Quat::from_array;
        dquat: DQuat, [f64; 4], DQuat::from_array;
        mat2: Mat2, [[f32; 2]; 2], |m| Mat2::from_cols_array_2d(&m);
        mat3: Mat3, [[f32; 3]; 3], |m| Mat3::from_cols_array_2d(&m);
        mat4: Mat4, [[f32; 4]; 4], |m| Mat4::from_cols_array_2d(&m);
        dmat2: DMat2, [[f64; 2]; 2], |m| DMat2::from_cols_array_2d(&m);
        dmat3: DMat3, [[f64; 3]; 3], |m| DMat3::from_cols_array_2d(&m);
        dmat4: DMat4, [[f64; 4]; 4], |m| DMat4::from_cols_array_2d(&m);
        mat3a: Mat3A, [[f32; 3]; 3], |m| Mat3A::from_cols_array_2d(&m);
        affine2: Affine2, [[f32; 2]; 3], |m| Affine2::from_cols_array_2d(&m);
        affine3a: Affine3A, [[f32; 3]; 4], |m| Affine3A::from_cols_array_2d(&m);
        daffine2: DAffine2, [[f64; 2]; 3], |m| DAffine2::from_cols_array_2d(&m);
        daffine3: DAffine3, [[f64; 3]; 4], |m| DAffine3::from_cols_array_2d(&m);
    });
}

/// The types that 0.27 lacks.
mod newer {
    samples!(All in glam_0_32, glam_0_33, glam => {
        i8vec2: I8Vec2, [i8; 2], I8Vec2::from;
        i8vec3: I8Vec3, [i8; 3], I8Vec3::from;
        i8vec4: I8Vec4, [i8; 4], I8Vec4::from;
        u8vec2: U8Vec2, [u8; 2], U8Vec2::from;
        u8vec3: U8Vec3, [u8; 3], U8Vec3::from;
        u8vec4: U8Vec4, [u8; 4], U8Vec4::from;
        isizevec2: ISizeVec2, [isize; 2], ISizeVec2::from;
        isizevec3: ISizeVec3, [isize; 3], ISizeVec3::from;
        isizevec4: ISizeVec4, [isize; 4], ISizeVec4::from;
        usizevec2: USizeVec2, [usize; 2], USizeVec2::from;
        usizevec3: USizeVec3, [usize; 3], USizeVec3::from;
        usizevec4: USizeVec4, [usize; 4], USizeVec4::from;
        affine3: Affine3, [[f32; 3]; 4], |m| Affine3::from_cols_array_2d(&m);
    });
}

/// Changes an actor in every tick of a server of `S`, for a client of `C`. Gives the bytes sent.
fn play<S: Sample, C: Sample>() -> u64 {
    const TICKS: u64 = 20;
    let mut net = Harness::new(&protocol_of::<S>());
    let client = net.add_client_of(&protocol_of::<C>(), lossy(), ClientConfig::default());
    let actor = net.world().spawn(S::sample(0)).unwrap();
    net.run_until_synced();
    for tick in 1..=TICKS {
        net.world()[actor] = S::sample(tick);
        net.step();
    }
    net.run_until_synced();
    assert_eq!(net.world_of(client)[Ref::<C>::from_id(actor.id())], C::sample(TICKS));
    net.link(client).bytes_sent(Side::First)
}

fn save<T: Actor>(actor: T) -> String {
    let mut server = Server::new(&protocol_of::<T>(), ServerConfig::default());
    server.world_mut().spawn(actor).unwrap();
    server.snapshot().to_json().unwrap()
}

fn load<T: Actor>(json: &str) -> T {
    let mut server = Server::new(&protocol_of::<T>(), ServerConfig::default());
    assert!(server.load_json(json, Load::new()).unwrap().is_clean());
    std::mem::take(&mut server.world_mut()[Ref::<T>::from_id(1)])
}

fn assert_same_save<A: Sample, B: Sample>() {
    let json = save(A::sample(1));
    assert_eq!(json, save(B::sample(1)));
    assert_eq!(load::<B>(&json), B::sample(1));
}

#[test]
fn a_client_of_one_version_plays_on_a_server_of_another_under_loss() {
    let bytes = [
        play::<common::glam_0_33::All, common::glam_0_32::All>(),
        play::<common::glam_0_32::All, common::glam_0_27::All>(),
        play::<common::glam_0_27::All, common::glam::All>(),
        play::<common::glam::All, common::arrays::All>(),
        play::<common::arrays::All, common::glam_0_33::All>(),
    ];
    assert_eq!(bytes, [bytes[0]; 5]);
    let bytes = [
        play::<newer::glam_0_33::All, newer::glam_0_32::All>(),
        play::<newer::glam_0_32::All, newer::glam::All>(),
        play::<newer::glam::All, newer::arrays::All>(),
        play::<newer::arrays::All, newer::glam_0_33::All>(),
    ];
    assert_eq!(bytes, [bytes[0]; 4]);
}

#[test]
fn every_version_saves_and_loads_as_arrays_do() {
    assert_same_save::<common::arrays::All, common::glam_0_27::All>();
    assert_same_save::<common::arrays::All, common::glam_0_32::All>();
    assert_same_save::<common::arrays::All, common::glam_0_33::All>();
    assert_same_save::<common::arrays::All, common::glam::All>();
    assert_same_save::<newer::arrays::All, newer::glam_0_32::All>();
    assert_same_save::<newer::arrays::All, newer::glam_0_33::All>();
    assert_same_save::<newer::arrays::All, newer::glam::All>();
}

/// What the `Body` of each version is to a game without glam.
#[derive(Actor, Default)]
#[actor(cull_distance = 10.0)]
struct Body {
    #[rep(position, quantise = 0.5)]
    place: [f64; 3],
    #[rep(quantise = 0.25)]
    shape: [[f32; 2]; 2],
    #[rep(rotation = 12)]
    single: [f32; 4],
    #[rep(rotation = 12)]
    double: [f32; 4],
}

/// The tests of settings, in a module for one version.
macro_rules! settings {
    ($module:ident, $version:ident) => {
        mod $module {
            use ::$version::*;

            use super::*;

            #[derive(Actor, Clone, Default)]
            #[actor(cull_distance = 10.0)]
            struct Body {
                #[rep(position, quantise = 0.5)]
                place: DVec3,
                #[rep(quantise = 0.25)]
                shape: Mat2,
                #[rep(rotation = 12)]
                single: Quat,
                #[rep(rotation = 12)]
                double: DQuat,
            }

            fn body() -> Body {
                Body {
                    place: dvec3(1.1, -2.4, 0.0),
                    shape: Mat2::from_cols_array(&[0.3, 1.0, 2.1, -0.7]),
                    single: Quat::from_rotation_x(2.0),
                    double: DQuat::from_rotation_y(1.0),
                }
            }

            #[test]
            fn encoded_fields_arrive_rounded_as_arrays_do() {
                let mut net = Harness::new(&protocol_of::<Body>());
                let client = net.add_client(lossy());
                let arrays = protocol_of::<crate::Body>();
                let plain = net.add_client_of(&arrays, lossy(), ClientConfig::default());
                let actor = net.world().spawn(body()).unwrap();
                net.run_until_synced();
                net.world().set_viewers(client, [Viewer::at(Vec3::ZERO)]);
                net.world().set_viewers(plain, [Viewer::at(Vec3::ZERO)]);
                net.run_until_synced();

                let got = &net.client_world(client)[actor];
                assert_eq!(got.place, dvec3(1.0, -2.5, 0.0));
                assert_eq!(got.shape, Mat2::from_cols_array(&[0.25, 1.0, 2.0, -0.75]));
                assert!(got.single.abs_diff_eq(body().single, 1e-3));
                assert!(got.double.abs_diff_eq(body().double, 1e-3));
                assert!(got.double.is_normalized() && got.double != body().double);

                let plain = &net.client_world(plain)[Ref::<crate::Body>::from_id(actor.id())];
                assert_eq!(plain.place, got.place.to_array());
                assert_eq!(plain.shape, got.shape.to_cols_array_2d());
                assert_eq!(plain.single, got.single.to_array());
                assert_eq!(plain.double.map(f64::from), got.double.to_array());
            }

            #[test]
            fn a_save_is_exact_but_for_a_double_rotation_which_is_rounded_once() {
                let json = save(body());
                let loaded = load::<Body>(&json);
                assert_eq!((loaded.place, loaded.shape), (body().place, body().shape));
                assert_eq!(loaded.single, body().single);
                assert_eq!(loaded.double, body().double.as_quat().as_dquat());
                assert_eq!(save(loaded), json);
                assert_eq!(save(load::<crate::Body>(&json)), json);
            }

            #[test]
            fn an_integer_position_decides_relevancy() {
                #[derive(Actor, Default)]
                #[actor(cull_distance = 10.0)]
                struct Block {
                    #[rep(position)]
                    cell: I64Vec3,
                }

                const FAR_OUT: I64Vec3 = I64Vec3::splat(1 << 40);
                let mut net = Harness::new(&protocol_of::<Block>());
                let client = net.add_client(Conditions::default());
                net.run_until_synced();
                net.world().set_viewers(client, [Viewer::at(FAR_OUT)]);
                let near = net.world().spawn(Block { cell: FAR_OUT + I64Vec3::Z * 9 }).unwrap();
                let far = net.world().spawn(Block { cell: FAR_OUT + I64Vec3::Z * 20 }).unwrap();
                net.run_until_synced();
                assert!(net.world_of(client).contains(near));
                assert!(!net.world_of(client).contains(far));
                assert_eq!(i16vec2(-3, 4).position(), [-3.0, 4.0, 0.0]);
            }

            #[test]
            fn integer_vectors_blend_to_the_nearest_whole_number() {
                assert_eq!(ivec4(0, 10, -8, 1).interpolate(&IVec4::ZERO, 0.25), ivec4(0, 7, -6, 1));
                let from = u64vec2(u64::MAX - 4, 0);
                assert_eq!(from.interpolate(&(from + 4), 0.5), from + 2);
            }

            #[test]
            fn a_double_quaternion_blends_the_short_way_in_double_precision() {
                let from = DQuat::from_rotation_z(0.1);
                for angle in [0.0, 1e-9, 0.015, 2.0] {
                    let to = -DQuat::from_rotation_z(0.1 + angle);
                    let expected = DQuat::from_rotation_z(0.1 + angle / 4.0);
                    assert!(from.interpolate(&to, 0.25).abs_diff_eq(expected, 1e-14), "{angle}");
                }
            }

            #[test]
            fn a_replica_turns_between_updates() {
                #[derive(Actor, Default)]
                struct Wheel {
                    #[rep(interpolate)]
                    exact: DQuat,
                    #[rep(interpolate, rotation = 16)]
                    packed: DQuat,
                }

                const RADIANS_PER_TICK: f64 = 0.2;
                let mut net = Harness::new(&protocol_of::<Wheel>());
                net.set_tick(Duration::from_millis(50));
                let client = net.add_client(Conditions::default());
                let actor = net.world().spawn(Wheel::default()).unwrap();
                net.run_until_synced();
                net.set_frame(client, Duration::from_millis(10));
                let mut frames_between = 0;
                for tick in 0..60 {
                    let turn = DQuat::from_rotation_z(f64::from(tick) * RADIANS_PER_TICK);
                    net.world()[actor] = Wheel { exact: turn, packed: turn };
                    net.step_with(|net, _| {
                        let Wheel { exact, packed } = net.client_world(client)[actor];
                        assert!((exact.length() - 1.0).abs() < 1e-12);
                        assert!(exact.dot(packed).abs() > 1.0 - 1e-6);
                        let angle = 2.0 * exact.z.atan2(exact.w);
                        let is_a_tick = |tick| {
                            let sent = f64::from(tick) * RADIANS_PER_TICK;
                            ((angle - sent) / 2.0).sin().abs() < 1e-3
                        };
                        frames_between += u32::from(!(0..60).any(is_a_tick));
                    });
                }
                assert!(frames_between > 100, "{frames_between}");
            }
        }
    };
}

settings!(version_0_27, glam_0_27);
settings!(version_0_32, glam_0_32);
settings!(version_0_33, glam_0_33);
settings!(version_0_34, glam);

mod prediction {
    use std::convert::identity;

    use glam_0_33::{DQuat, DVec3};

    use super::*;

    /// A predicted ship that flies where it points, with these settings on its two fields. Each step
    /// passes the new rotation through `$round`.
    macro_rules! ship {
        (#[$turn:meta] turn, #[$place:meta] place, $round:expr) => {
            #[derive(Actor, Default)]
            struct Ship {
                #[$turn]
                turn: DQuat,
                #[$place]
                place: DVec3,
            }

            impl Predict for Ship {
                type Input = f64;
                const STEP: Duration = Duration::from_millis(20);

                fn validate(&self, _: &f64) -> Verdict {
                    Verdict::Accept
                }

                fn step(&mut self, steering: &f64, _: &World) {
                    let turn = DQuat::from_scaled_axis(DVec3::new(0.01, *steering, 0.02));
                    self.turn = $round((self.turn * turn).normalize());
                    self.place += self.turn * DVec3::X * 0.1;
                }
            }
        };
    }

    const INPUTS: u64 = 1000;

    fn corrections<T: Predict<Input = f64>>() -> u64 {
        let protocol = Protocol::builder("maths").predicted::<T>().build().unwrap();
        let mut net = Harness::new(&protocol);
        net.set_tick(T::STEP);
        let link = Conditions::default().delay(Duration::from_millis(75)).loss(0.05).seed(3);
        let owner = net.add_client(link);
        let ship = net.world().spawn_with(T::default(), Spawn::new().owner(owner)).unwrap();
        net.run_until_synced();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..INPUTS {
            net.client(owner).input(ship, f64::from(rng.i8(..)) / 1000.0).unwrap();
            net.step();
        }
        net.run_until_synced();
        net.client(owner).stats().corrections
    }

    #[test]
    fn a_plain_double_quaternion_is_never_corrected() {
        ship!(
            #[rep(interpolate)]
            turn,
            #[rep]
            place,
            identity
        );
        assert_eq!(corrections::<Ship>(), 0);
    }

    #[test]
    fn a_quantised_double_quaternion_is_never_corrected() {
        ship!(
            #[rep(interpolate, quantise = 0.001)]
            turn,
            #[rep]
            place,
            identity
        );
        assert_eq!(corrections::<Ship>(), 0);
    }

    #[test]
    fn a_rotation_that_the_step_rounds_is_never_corrected() {
        fn round(turn: DQuat) -> DQuat {
            turn.as_quat().as_dquat()
        }

        ship!(
            #[rep(interpolate, rotation = 24)]
            turn,
            #[rep]
            place,
            round
        );
        assert_eq!(corrections::<Ship>(), 0);
    }

    #[test]
    fn a_rotation_beside_quantised_fields_is_seldom_corrected() {
        ship!(
            #[rep(interpolate, rotation = 12)]
            turn,
            #[rep(quantise = 0.01)]
            place,
            identity
        );
        let corrections = corrections::<Ship>();
        assert!(corrections <= INPUTS / 200, "{corrections}");
    }
}
