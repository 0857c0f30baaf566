use std::f32::consts::FRAC_PI_2;

use bevy::prelude::*;
use onrep_bevy::prelude::*;
use shooter::level::TOWER_HEIGHT;
use shooter::life::FULL_HEALTH;
use shooter::platform::Platform;
use shooter::player::{Player, PlayerInput};

use crate::shooting::fire_at;
use crate::stage::{BOTH, GUEST, Stage, Who, assert_near, forwards};

/// Waits on a tower for the platform, and walks onto it.
fn board(stage: &mut Stage, who: Who) -> [ActorId; 2] {
    let (rider, platform) = (stage.id(who), stage.only::<Platform>());
    stage.put(who, vec3(9.0, TOWER_HEIGHT, -6.0));
    stage.until(|stage| stage.drawn(who, platform).x < 5.0);
    stage.until(|stage| stage.drawn(who, platform).x > 5.9);
    stage.hold(who, PlayerInput { yaw: FRAC_PI_2, ..forwards() });
    stage.wait(0.5);
    stage.hold(who, default());
    stage.wait(1.5);
    [rider, platform]
}

#[test]
fn rider_is_carried_across_in_every_app_with_no_correction() {
    for who in BOTH {
        let mut stage = Stage::pair();
        let [rider, platform] = board(&mut stage, who);
        let corrections = stage.corrections(who);
        let spot = Vec3::from(stage.get::<Player>(Who::Host, rider).place.position);
        stage.until(|stage| {
            for app in BOTH {
                assert_near(stage.drawn(app, rider) - stage.drawn(app, platform), spot);
            }
            stage.drawn(who, rider).x < -5.0
        });
        for app in BOTH {
            let parent = stage.entity(app, platform).id();
            assert_eq!(stage.get::<ChildOf>(app, rider).parent(), parent);
        }
        assert_eq!(stage.corrections(who), corrections);
    }
}

#[test]
fn walking_about_on_the_platform_is_not_corrected() {
    let mut stage = Stage::pair();
    let [rider, platform] = board(&mut stage, GUEST);
    let corrections = stage.corrections(GUEST);
    for frame in 0..240_u16 {
        stage.hold(GUEST, PlayerInput { yaw: f32::from(frame % 31) / 5.0, ..forwards() });
        stage.update();
    }
    assert_eq!(stage.get::<Player>(Who::Host, rider).place.parent(), Some(platform.any()));
    assert_eq!(stage.corrections(GUEST), corrections);
}

#[test]
fn rider_who_walks_off_falls_to_the_ground() {
    let mut stage = Stage::pair();
    let [rider, _] = board(&mut stage, GUEST);
    stage.hold(GUEST, forwards());
    stage.wait(0.7);
    stage.hold(GUEST, default());
    stage.wait(3.0);
    let end = Vec3::from(stage.get::<Player>(Who::Host, rider).place.position);
    assert_eq!(end.y, 0.0);
    for app in BOTH {
        assert!(!stage.entity(app, rider).contains::<ChildOf>());
        assert_near(stage.drawn(app, rider), end);
    }
}

#[test]
fn rider_is_hit_where_it_is_drawn() {
    let mut stage = Stage::pair();
    stage.put(GUEST, vec3(0.0, 0.0, 12.0));
    let [rider, _] = board(&mut stage, Who::Host);
    stage.until(|stage| stage.drawn(GUEST, rider).x < 0.0);
    let feet = stage.drawn(GUEST, rider);
    fire_at(&mut stage, GUEST, feet);
    stage.update();
    stage.hold(GUEST, default());
    stage.wait(1.0);
    assert!(stage.get::<Player>(Who::Host, rider).health < FULL_HEALTH);
}
