//! `Transform` follows an actor's place.

use crate::prelude::*;

/// How far an entity is drawn to move in each of some frames, as a share of a runner's pace.
pub fn paces(play: &mut Play, entity: Entity) -> Vec<f32> {
    let even = SPEED * play.apps.frame.as_secs_f32();
    let mut last = play.me().x(entity);
    let mut next = || {
        play.apps.update();
        let now = play.me().x(entity);
        (now - std::mem::replace(&mut last, now)) / even
    };
    (0..200).map(|_| next()).collect()
}

fn fly(mut rockets: Query<&mut Rocket>, time: Res<Time>) {
    for mut rocket in &mut rockets {
        rocket.position.x += SPEED * time.delta_secs();
    }
}

#[test]
fn another_actor_moves_evenly_at_any_frame_rate() {
    for rate in [30, 50, 60, 144] {
        for mut play in Play::both(|app| _ = app.add_systems(FixedUpdate, fly.run_if(is_server))) {
            play.apps.frame = SECOND / rate;
            let (_, rocket) = play.spawn(Rocket::default());
            play.apps.run_for(8 * SECOND);
            let paces = paces(&mut play, rocket);
            // A client runs up to a tenth fast or slow while it adapts its delay to the link.
            assert!(paces.iter().all(|pace| (0.85..1.15).contains(pace)), "{rate} Hz: {paces:?}");
        }
    }
}

#[test]
fn the_players_own_actor_moves_evenly_at_any_frame_rate() {
    for rate in [30, 50, 60, 144] {
        for mut play in Play::both(|_| {}) {
            play.apps.frame = SECOND / rate;
            let (_, me) = play.spawn_mine(Runner::default());
            play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
            play.apps.run_for(SECOND);
            let paces = paces(&mut play, me);
            assert!(paces.iter().all(|pace| (0.99..1.01).contains(pace)), "{rate} Hz: {paces:?}");
        }
    }
}

#[test]
fn reaching_the_server_in_the_middle_of_a_step_does_not_disturb_that() {
    fn reach(world: &mut World) {
        assert_eq!(world.with_server(|server, _| server.clients().count()), Some(1));
        assert_eq!(world.with_playback(|_, _| ()), None);
    }
    let mut play = Play::host(game_with(|app| _ = app.add_systems(FixedPostUpdate, reach)));
    let (_, me) = play.spawn_mine(Runner::default());
    play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
    play.apps.run_for(SECOND);
    let paces = paces(&mut play, me);
    assert!(paces.iter().all(|pace| (0.99..1.01).contains(pace)), "{paces:?}");
}

#[test]
fn a_fixed_step_finds_the_pose_that_the_component_has() {
    fn compare(runners: Query<(&Runner, &Transform)>, mut log: ResMut<Log>) {
        for (runner, transform) in &runners {
            assert_eq!(runner.position, transform.translation);
            log.0.push(String::new());
        }
    }
    for mut play in Play::both(|app| _ = app.add_systems(FixedUpdate, compare)) {
        play.spawn_mine(Runner::default());
        play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
        play.settle();
        assert!(play.me().log().len() > 100 && play.server().log().len() > 100);
    }
}

#[test]
fn the_rotation_follows_and_the_scale_stays_the_games() {
    for mut play in Play::both(|_| {}) {
        let (barrel, seen) = play.spawn(Barrel::at(1.0));
        play.me().of_mut::<Transform>(seen).scale = Vec3::splat(2.0);
        let turn = Quat::from_rotation_y(1.0);
        play.server().of_mut::<Barrel>(barrel).place.rotation = turn.into();
        play.settle();
        let transform = *play.me().of::<Transform>(seen);
        assert!(transform.rotation.angle_between(turn) < 0.01);
        assert_eq!(transform.scale, Vec3::splat(2.0));
    }
}

#[test]
fn a_flat_position_leaves_the_layer_and_the_rotation_to_the_game() {
    #[derive(Actor, Component, Default)]
    struct Tile {
        #[rep(position)]
        position: Vec2,
    }

    for mut play in Play::both(|app| _ = app.add_actor::<Tile>()) {
        let (tile, seen) = play.spawn(Tile { position: Vec2::ONE });
        let turn = Quat::from_rotation_z(1.0);
        *play.me().of_mut(seen) = Transform::from_xyz(1.0, 1.0, 9.0).with_rotation(turn);
        play.server().of_mut::<Tile>(tile).position = Vec2::new(2.0, 3.0);
        play.settle();
        let expected = Transform::from_xyz(2.0, 3.0, 9.0).with_rotation(turn);
        assert_eq!(play.me().of::<Transform>(seen), &expected);
    }
}

#[test]
fn a_transform_that_was_spawned_with_the_actor_takes_its_place() {
    let mut play = Play::guest(game);
    let (barrel, _) = play.spawn((Barrel::at(4.0), Transform::from_scale(Vec3::splat(2.0))));
    let expected = Transform::from_xyz(4.0, 0.0, 0.0).with_scale(Vec3::splat(2.0));
    assert_eq!(play.server().of::<Transform>(barrel), &expected);
}

#[test]
fn a_teleport_is_drawn_as_a_jump() {
    for mut play in Play::both(|_| {}) {
        let (barrel, seen) = play.spawn(Barrel::at(0.0));
        play.settle();
        let actor = play.server().actor(barrel);
        play.server().of_mut::<Barrel>(barrel).place.position[0] = 100.0;
        play.server().on_server(move |server| server.world_mut().teleport(actor).unwrap());
        play.until(|play| play.me().x(seen) != 0.0);
        for _ in 0..60 {
            assert_near(play.me().x(seen), 100.0);
            play.apps.update();
        }
    }
}

#[test]
fn an_actor_at_rest_is_left_alone() {
    type Touched = Or<(Changed<Transform>, Changed<Barrel>)>;
    fn watch(touched: Query<(), Touched>, mut log: ResMut<Log>) {
        log.0.extend(touched.iter().map(|()| "touched".into()));
    }
    for mut play in Play::both(|app| _ = app.add_systems(Last, watch)) {
        let (barrel, _) = play.spawn(Barrel::at(0.0));
        play.server().of_mut::<Barrel>(barrel).place.position[0] = 1.234_56;
        play.settle();
        play.me().resource_mut::<Log>().0.clear();
        play.settle();
        assert_eq!(play.me().log().len(), 0);
    }
}
