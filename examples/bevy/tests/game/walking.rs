use bevy::prelude::*;
use onrep_bevy::prelude::*;
use shooter::controls::Me;
use shooter::level::{HALF_WIDTH, TOWER_HEIGHT};
use shooter::player::{Player, PlayerInput, RADIUS};

use crate::stage::{BOTH, GUEST, Stage, Who, assert_near, forwards};

#[test]
fn guest_moves_before_the_server_has_heard() {
    let mut stage = Stage::pair();
    let start = vec3(0.0, 0.0, 10.0);
    stage.put(GUEST, start);
    let id = stage.id(GUEST);
    stage.hold(GUEST, forwards());
    stage.wait(0.05);
    assert!(stage.drawn(GUEST, id).z < start.z - 0.1);
    assert_eq!(stage.get::<Player>(Who::Host, id).place.position, start.to_array());
}

#[test]
fn running_and_jumping_converge_with_no_correction() {
    for who in BOTH {
        let mut stage = Stage::pair();
        let start = vec3(6.0, 0.0, 6.0);
        stage.put(who, start);
        let corrections = stage.corrections(who);
        for frame in 0..300_u16 {
            let yaw = f32::from(frame) / 100.0;
            stage.hold(who, PlayerInput { yaw, jump: frame % 70 == 0, ..forwards() });
            stage.update();
        }
        stage.hold(who, default());
        stage.wait(2.0);

        let id = stage.id(who);
        let end = Vec3::from(stage.get::<Player>(Who::Host, id).place.position);
        assert!(end.distance(start) > 3.0);
        for app in BOTH {
            assert_near(stage.drawn(app, id), end);
        }
        assert_eq!(stage.corrections(who), corrections);
    }
}

#[test]
fn wall_stops_a_player_who_jumps_at_it() {
    let mut stage = Stage::pair();
    stage.put(GUEST, vec3(0.0, 0.0, -15.0));
    stage.hold(GUEST, PlayerInput { jump: true, ..forwards() });
    stage.wait(4.0);
    let id = stage.id(GUEST);
    let gap = stage.drawn(Who::Host, id).z + HALF_WIDTH;
    assert!((RADIUS - 0.02..RADIUS + 0.12).contains(&gap), "{gap} from the wall");
}

#[test]
fn stairs_lead_up_a_tower() {
    let mut stage = Stage::pair();
    stage.put(GUEST, vec3(10.0, 0.0, 2.0));
    stage.hold(GUEST, forwards());
    let id = stage.id(GUEST);
    stage.until(|stage| stage.drawn(Who::Host, id).z < -6.0);
    assert!((stage.drawn(Who::Host, id).y - TOWER_HEIGHT).abs() < 0.02);
}

#[test]
fn player_whose_link_fails_in_a_jump_comes_down() {
    let mut stage = Stage::pair();
    let id = stage.id(GUEST);
    stage.hold(GUEST, PlayerInput { jump: true, ..default() });
    stage.until(|stage| stage.get::<Player>(Who::Host, id).place.position[1] > 0.3);
    stage.link(0).cut();
    stage.wait(2.0);
    assert_eq!(stage.get::<Player>(Who::Host, id).place.position[1], 0.0);
}

#[test]
fn inputs_out_of_range_move_nobody() {
    let mut stage = Stage::pair();
    let start = vec3(0.0, 0.0, 10.0);
    stage.put(GUEST, start);
    let id = stage.id(GUEST);
    let bad = [
        PlayerInput { walk: Vec2::Y * 5.0, ..default() },
        PlayerInput { pitch: 3.0, ..forwards() },
    ];
    for input in bad {
        stage.run(GUEST, move |me: Single<Entity, Me>, mut commands: Commands| {
            commands.input::<Player>(*me, input);
        });
        stage.wait(1.0);
        for app in BOTH {
            assert_near(stage.drawn(app, id), start);
        }
    }
}

#[test]
fn inputs_that_are_not_numbers_are_refused() {
    for bad in [f32::NAN, f32::INFINITY] {
        for input in [
            PlayerInput { walk: Vec2::splat(bad), ..default() },
            PlayerInput { yaw: bad, ..default() },
            PlayerInput { pitch: bad, ..default() },
        ] {
            assert_ne!(Player::default().validate(&input), Verdict::Accept);
        }
    }
}
