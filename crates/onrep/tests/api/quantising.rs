//! The error of quantised floats, angles and rotations, and what becomes of values that are not finite.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Clone, Debug, Default)]
struct Gauge {
    #[rep]
    exact: f32,
    #[rep(quantise = 0.01)]
    single: f32,
    #[rep(quantise = 0.001)]
    doubles: Vec<[f64; 2]>,
    #[rep(angle = 10)]
    yaw: f32,
    #[rep]
    movement: Movement,
}

fn sender() -> impl FnMut(Gauge) -> Gauge {
    let (mut net, [a]): (Harness, _) = joined::<Gauge, 1>();
    let actor = net.world().spawn(Gauge::default()).unwrap();
    move |gauge| {
        net.world()[actor] = gauge;
        net.run_until_synced();
        net.world_of(a)[actor].clone()
    }
}

#[test]
fn a_float_of_any_size_is_within_half_a_step() {
    let (mut send, mut rng) = (sender(), Rng::with_seed(1));
    for _ in 0..1000 {
        let single = (rng.f32() - 0.5) * 10_f32.powi(rng.i32(-4..12));
        let double = (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-4..20));
        let got = send(Gauge { single, doubles: vec![[double, f64::MAX]], ..Gauge::default() });
        assert!(
            (got.single - single).abs() <= 0.005 + single.abs() * f32::EPSILON,
            "{single}: {got:?}"
        );
        assert!(
            (got.doubles[0][0] - double).abs() <= 0.0005 + double.abs() * f64::EPSILON,
            "{double}: {got:?}"
        );
        assert_eq!(got.doubles[0][1], f64::MAX);
    }
}

#[test]
fn an_angle_wraps_and_is_within_half_a_step() {
    let mut send = sender();
    for yaw in (-200..200).map(|at| at as f32 * 0.1).chain([PI, -PI, TAU]) {
        let got = send(Gauge { yaw, ..Gauge::default() }).yaw;
        let error = (got - yaw + PI).rem_euclid(TAU) - PI;
        assert!(got.abs() <= PI && error.abs() <= PI / 1024.0 + 1e-5, "{yaw}: {got}");
    }
}

#[test]
fn a_rotation_is_within_a_tenth_of_a_degree() {
    let (mut send, mut rng) = (sender(), Rng::with_seed(1));
    let unit =
        |parts: [f64; 4]| parts.map(|part| part / parts.iter().map(|x| x * x).sum::<f64>().sqrt());
    let edges = [[1.0; 4], [1.0, -1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0]];
    for parts in (0..1000).map(|_| [(); 4].map(|()| rng.f64() - 0.5)).chain(edges).map(unit) {
        let movement = Movement { rotation: parts.map(|part| part as f32), ..Movement::default() };
        let got =
            unit(send(Gauge { movement, ..Gauge::default() }).movement.rotation.map(f64::from));
        let dot: f64 = (0..4).map(|at| got[at] * parts[at]).sum();
        assert!((2.0 * dot.abs().min(1.0).acos()).to_degrees() <= 0.1, "{parts:?}: {got:?}");
    }
}

#[test]
fn floats_that_are_not_finite_arrive_and_angles_and_rotations_stay_valid() {
    let mut send = sender();
    for value in [f32::NAN, f32::INFINITY, 1.0, f32::NEG_INFINITY, -f32::NAN, f32::MAX] {
        let movement = Movement { rotation: [value; 4], ..Movement::default() };
        let got =
            send(Gauge { exact: value, single: value, yaw: value, movement, doubles: vec![] });
        assert_eq!([got.exact, got.single].map(f32::to_bits), [value.to_bits(); 2]);
        assert!(got.yaw.abs() <= PI && got.movement.rotation.iter().all(|part| part.abs() <= 1.0));
    }
    assert!(send(Gauge { exact: -0.0, ..Gauge::default() }).exact.is_sign_negative());
}

#[test]
fn nan_and_changes_within_a_step_are_not_sent_but_a_slow_drift_is() {
    let (mut net, [a]) = joined_quietly::<Gauge, 1>();
    let actor = net.world().spawn(Gauge { exact: f32::NAN, ..Gauge::default() }).unwrap();
    net.run_until_synced();
    let mut drift = || {
        net.world()[actor].single += 0.002;
        cost(&mut net, a) > 0
    };
    assert_eq!([(); 4].map(|()| drift()), [false, false, true, false]);
}
