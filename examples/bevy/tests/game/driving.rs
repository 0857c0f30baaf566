use bevy::prelude::*;
use onrep_bevy::onrep::link::Conditions;
use onrep_bevy::prelude::*;
use shooter::buggy::{Buggy, BuggyInput, GARAGE};
use shooter::controls::{Me, UseBuggy};
use shooter::level::HALF_WIDTH;
use shooter::life::Damage;
use shooter::player::{Player, PlayerInput};

use crate::stage::{BOTH, GUEST, Stage, Who, assert_near, forwards};

fn press_use(stage: &mut Stage, who: Who) {
    stage.world(who).trigger(UseBuggy);
    stage.wait(2.0);
}

/// Walks up to the buggy, wherever it is, and gets in.
fn get_in(stage: &mut Stage, who: Who) -> [ActorId; 2] {
    let (driver, buggy) = (stage.id(who), stage.only::<Buggy>());
    let beside = stage.drawn(Who::Host, buggy) + Vec3::X;
    stage.put(who, beside);
    press_use(stage, who);
    assert!(stage.entity(who, buggy).contains::<Autonomous>());
    [driver, buggy]
}

#[test]
fn buggy_moves_before_the_server_has_heard() {
    let mut stage = Stage::pair();
    let [_, buggy] = get_in(&mut stage, GUEST);
    stage.hold(GUEST, forwards());
    stage.wait(0.05);
    assert!(stage.drawn(GUEST, buggy).z < GARAGE.z);
    assert_eq!(stage.get::<Buggy>(Who::Host, buggy).speed, 0.0);
}

#[test]
fn driver_stays_in_its_seat_and_gets_out_where_the_buggy_stops() {
    for who in BOTH {
        let mut stage = Stage::pair();
        let [driver, buggy] = get_in(&mut stage, who);
        let corrections = stage.corrections(who);
        stage.hold(who, PlayerInput { walk: Vec2::ONE, ..default() });
        for _ in 0..120 {
            stage.update();
            for app in BOTH {
                assert!(stage.drawn(app, driver).distance(stage.drawn(app, buggy)) < 0.3);
            }
        }
        stage.hold(who, default());
        stage.wait(6.0);
        assert_eq!(stage.corrections(who), corrections);
        let parked = Vec3::from(stage.get::<Buggy>(Who::Host, buggy).pose.position);
        assert!(parked.distance(GARAGE) > 3.0);

        press_use(&mut stage, who);
        for app in BOTH {
            assert_near(stage.drawn(app, buggy), parked);
            assert!(stage.entity(app, buggy).contains::<Simulated>());
            assert!(!stage.entity(app, driver).contains::<ChildOf>());
            assert!(stage.get::<Player>(app, driver).is_on_foot());
            assert!(stage.drawn(app, driver).distance(parked) < 0.3);
        }
    }
}

#[test]
fn wall_stops_the_buggy() {
    let mut stage = Stage::pair();
    let [_, buggy] = get_in(&mut stage, GUEST);
    stage.hold(GUEST, PlayerInput { walk: Vec2::NEG_Y, ..default() });
    stage.wait(4.0);
    let gap = HALF_WIDTH - stage.drawn(Who::Host, buggy).z;
    assert!((1.0..2.0).contains(&gap), "{gap} from the wall");
}

#[test]
fn server_refuses_a_seat_from_afar() {
    let mut stage = Stage::pair();
    let buggy = stage.only::<Buggy>();
    stage.run(GUEST, move |me: Single<Entity, Me>, mut net: NetClient| {
        net.call::<Player>(*me).get_in(buggy.of()).unwrap();
    });
    stage.wait(2.0);
    assert_eq!(stage.get::<Buggy>(Who::Host, buggy).driver, None);
}

#[test]
fn pedals_out_of_range_are_refused() {
    for bad in [2.0, -2.0, f32::NAN, f32::INFINITY] {
        for input in
            [BuggyInput { throttle: bad, steer: 0.0 }, BuggyInput { throttle: 0.0, steer: bad }]
        {
            assert_ne!(Buggy::default().validate(&input), Verdict::Accept);
        }
    }
}

#[test]
fn only_one_of_two_who_ask_at_once_gets_the_seat() {
    let mut stage = Stage::new(true, 0);
    let rivals = [(); 2].map(|()| stage.join(Conditions::default()));
    for who in rivals {
        stage.put(who, GARAGE + Vec3::X);
    }
    for who in rivals {
        stage.world(who).trigger(UseBuggy);
    }
    stage.wait(1.0);
    let buggy = stage.only::<Buggy>();
    let seated = rivals.map(|who| {
        let id = stage.id(who);
        stage.get::<Player>(who, id).is_seated
    });
    assert_ne!(seated[0], seated[1]);
    assert_eq!(rivals.map(|who| stage.entity(who, buggy).contains::<Autonomous>()), seated);
}

#[test]
fn driver_who_dies_loses_the_buggy() {
    let mut stage = Stage::pair();
    let [driver, buggy] = get_in(&mut stage, GUEST);
    let host = stage.id(Who::Host);
    let [entity, by] = [driver, host].map(|id| stage.entity(Who::Host, id).id());
    stage.world(Who::Host).trigger(Damage { entity, by, amount: u8::MAX });
    stage.wait(1.5);
    assert!(stage.entity(GUEST, buggy).contains::<Simulated>());
    assert!(!stage.entity(GUEST, driver).contains::<ChildOf>());
    assert_eq!(stage.get::<Buggy>(GUEST, buggy).driver, None);
}

#[test]
fn buggy_outlasts_a_driver_who_quits_or_times_out() {
    for is_silent in [false, true] {
        let mut stage = Stage::pair();
        let [_, buggy] = get_in(&mut stage, GUEST);
        stage.hold(GUEST, PlayerInput { walk: Vec2::ONE, ..default() });
        stage.until(|stage| stage.get::<Buggy>(Who::Host, buggy).speed > 5.0);
        if is_silent {
            stage.link(0).cut();
        } else {
            stage.world(GUEST).write_message(AppExit::Success);
        }
        stage.wait(12.0);
        let left = stage.get::<Buggy>(Who::Host, buggy);
        assert_eq!((left.driver, left.speed), (None, 0.0));

        let [host, _] = get_in(&mut stage, Who::Host);
        assert_eq!(stage.get::<Buggy>(Who::Host, buggy).driver, Some(host.of()));
    }
}
