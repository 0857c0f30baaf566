use std::f32::consts::{FRAC_PI_2, PI};

use bevy::prelude::*;
use onrep_bevy::prelude::*;
use shooter::level::SPAWN_POINTS;
use shooter::life::{FULL_HEALTH, RESPAWN_TIME};
use shooter::player::{EYE, Player, PlayerCall, PlayerInput, RADIUS};
use shooter::shooting::{DAMAGE, RELOAD_STEPS};

use crate::stage::{BOTH, GUEST, Stage, Who, assert_near, forwards};

/// Holds the trigger, aimed at the chest of someone who stands at `feet`.
pub fn fire_at(stage: &mut Stage, shooter: Who, feet: Vec3) {
    let id = stage.id(shooter);
    let mut input = PlayerInput { fire: true, ..default() };
    input.look_along(feet + Vec3::Y - (stage.drawn(shooter, id) + EYE));
    stage.hold(shooter, input);
}

/// Has `target` run across the view of `shooter`, who fires once at what `aim` makes of the place
/// where it draws the target and the place where the server has it. Gives the health that is left.
fn shoot_runner(shooter: Who, target: Who, aim: impl Fn(Vec3, Vec3) -> Vec3) -> u8 {
    let mut stage = Stage::pair();
    stage.put(shooter, vec3(0.0, 0.0, 6.0));
    stage.put(target, vec3(-8.0, 0.0, 16.0));
    stage.hold(target, PlayerInput { yaw: -FRAC_PI_2, ..forwards() });
    stage.wait(1.3);

    let id = stage.id(target);
    let truth = Vec3::from(stage.get::<Player>(Who::Host, id).place.position);
    let drawn = stage.drawn(shooter, id);
    fire_at(&mut stage, shooter, aim(drawn, truth));
    stage.update();
    stage.hold(shooter, default());
    stage.wait(1.0);

    let shooter_id = stage.id(shooter);
    assert_eq!(stage.get::<Player>(Who::Host, shooter_id).shots, 1);
    let health = stage.get::<Player>(Who::Host, id).health;
    assert_eq!(stage.get::<Player>(GUEST, id).health, health);
    health
}

#[test]
fn lagged_guest_hits_a_runner_where_it_draws_it() {
    let health = shoot_runner(GUEST, Who::Host, |drawn, truth| {
        assert!(drawn.distance(truth) > RADIUS, "the lag is too small to prove anything");
        drawn
    });
    assert_eq!(health, FULL_HEALTH - DAMAGE);
}

#[test]
fn host_hits_a_lagged_runner_where_it_draws_it() {
    assert_eq!(shoot_runner(Who::Host, GUEST, |drawn, _| drawn), FULL_HEALTH - DAMAGE);
}

#[test]
fn shot_at_where_the_server_has_the_runner_misses() {
    // That is its place when the shot arrives, half a round trip later.
    assert_eq!(shoot_runner(GUEST, Who::Host, |_, truth| truth + Vec3::X * 0.5), FULL_HEALTH);
}

#[test]
fn shot_just_beside_a_runner_misses() {
    for side in [-0.7, 0.7] {
        assert_eq!(shoot_runner(GUEST, Who::Host, |drawn, _| drawn + Vec3::X * side), FULL_HEALTH);
    }
}

#[test]
fn crate_stops_a_shot() {
    let mut stage = Stage::pair();
    let cover = vec3(12.0, 0.0, 6.0);
    stage.put(Who::Host, cover);
    stage.put(GUEST, vec3(12.0, 0.0, 14.0));
    fire_at(&mut stage, GUEST, cover);
    stage.wait(1.0);
    let [host, guest] = BOTH.map(|who| stage.id(who));
    assert!(stage.get::<Player>(Who::Host, guest).shots > 0);
    assert_eq!(stage.get::<Player>(Who::Host, host).health, FULL_HEALTH);
}

#[test]
fn flood_of_inputs_fires_no_faster() {
    let mut stage = Stage::pair();
    let id = stage.id(GUEST);
    let input = PlayerInput { fire: true, yaw: PI, ..default() };
    let entity = stage.entity(GUEST, id).id();
    stage.hold(GUEST, input);
    let steps = 300;
    for _ in 0..steps {
        for _ in 0..4 {
            stage.world(GUEST).commands().input::<Player>(entity, input);
        }
        stage.update();
    }
    let fair = steps / u32::from(RELOAD_STEPS);
    let shots = stage.get::<Player>(Who::Host, id).shots;
    // `MAX_CATCH_UP` is worth two more, once.
    assert!((fair / 2..=fair + 2).contains(&shots), "{shots} shots, where {fair} are fair");
}

#[test]
fn every_app_hears_of_a_hit() {
    #[derive(Resource, Default)]
    struct Hits(u32);

    let mut stage = Stage::pair();
    for app in BOTH {
        stage.world(app).init_resource::<Hits>();
        stage.world(app).add_observer(|called: On<Called<Player>>, mut hits: ResMut<Hits>| {
            hits.0 +=
                u32::from(matches!(called.call(), PlayerCall::ShowShot { has_hit: true, .. }));
        });
    }
    stage.put(GUEST, vec3(0.0, 0.0, 6.0));
    fire_at(&mut stage, GUEST, SPAWN_POINTS[0]);
    stage.wait(2.5);
    // The guest may lose some, and the dead are not hit.
    assert_eq!(stage.world(Who::Host).resource::<Hits>().0, 4);
    assert!((1..=4).contains(&stage.world(GUEST).resource::<Hits>().0));
}

#[test]
fn kill_is_scored_once_and_the_victim_comes_back() {
    for (shooter, victim) in [(GUEST, Who::Host), (Who::Host, GUEST)] {
        let mut stage = Stage::pair();
        let grave = vec3(0.0, 0.0, 12.0);
        stage.put(shooter, vec3(0.0, 0.0, 6.0));
        stage.put(victim, grave);
        let [shooter_id, id] = [shooter, victim].map(|who| stage.id(who));
        fire_at(&mut stage, shooter, grave);
        stage.until(|stage| !stage.get::<Player>(victim, id).is_alive());
        assert_eq!(stage.get::<Player>(victim, id).killer, Some(shooter_id.of()));

        stage.hold(victim, PlayerInput { fire: true, ..forwards() });
        stage.wait(1.0);
        assert_near(stage.drawn(shooter, id), grave);
        assert_eq!(stage.get::<Player>(Who::Host, id).shots, 0);

        for who in BOTH {
            stage.hold(who, default());
        }
        stage.run_for(RESPAWN_TIME);
        for app in BOTH {
            assert_eq!(stage.get::<Player>(app, id).health, FULL_HEALTH);
            let feet = stage.drawn(app, id);
            assert!(SPAWN_POINTS.iter().any(|point| point.distance(feet) < 0.03), "at {feet}");
            assert_eq!(stage.get::<Player>(app, id).deaths, 1);
            assert_eq!(stage.get::<Player>(app, shooter_id).kills, 1);
        }
    }
}
