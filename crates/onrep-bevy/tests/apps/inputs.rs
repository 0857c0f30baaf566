//! Inputs are given from `FixedUpdate`.

use crate::prelude::*;

const FORWARD: Run = Run { direction: 1.0, fires: false };

fn corrections(play: &mut Play) -> u64 {
    play.me().run(|net: NetClient| net.stats().corrections)
}

#[test]
fn the_player_moves_at_once_and_the_server_agrees() {
    for mut play in Play::both(|_| {}) {
        let (runner, me) = play.spawn_mine(Runner::default());
        play.me().insert_resource(Keys(FORWARD));
        play.apps.run_for(2 * STEP);
        assert!(play.me().x(me) > 0.0);

        play.apps.run_for(4 * SECOND - 3 * play.apps.frame);
        play.me().remove_resource::<Keys>();
        play.settle();
        let on_server = play.server().of::<Runner>(runner).clone();
        assert!((199..=201).contains(&on_server.steps), "{on_server:?}");
        assert_eq!(play.me().of::<Transform>(me).translation, on_server.position);
        assert_eq!(corrections(&mut play), 0);
    }
}

#[test]
fn a_push_from_a_system_corrects_the_prediction() {
    for mut play in Play::both(|_| {}) {
        let (runner, me) = play.spawn_mine(Runner::default());
        play.me().insert_resource(Keys(FORWARD));
        play.apps.run_for(SECOND);
        play.server().of_mut::<Runner>(runner).position.x = 100.0;
        play.apps.run_for(SECOND);
        assert!((104.0..107.0).contains(&play.me().x(me)));
        assert_eq!(corrections(&mut play), 1);
    }
}

#[test]
fn a_predicted_spawn_is_one_entity_from_first_to_last() {
    fn note(seen: OnAdd<Seen>, rockets: Query<&Rocket>, mut log: ResMut<Log>) {
        log.0.extend(rockets.get(seen.entity).map(|_| seen.entity.to_string()));
    }
    for mut play in Play::both(|app| _ = app.add_observer(note)) {
        play.spawn_mine(Runner::default());
        play.settle();
        play.me().insert_resource(Keys(Run { direction: 0.0, fires: true }));
        play.apps.run_for(3 * STEP);
        let [rocket] = play.me().entities_with::<With<Rocket>>()[..] else { panic!("no rocket") };
        for _ in 0..120 {
            play.apps.update();
            assert_eq!(play.me().entities_with::<With<Rocket>>(), [rocket]);
        }
        let on_server = play.server().entities_with::<With<Rocket>>()[0];
        assert_eq!(play.seen(on_server), Some(rocket));
        assert_eq!(play.me().has::<Authority>(rocket), play.is_host);
        assert_eq!(play.me().log(), [rocket.to_string()]);
    }
}

#[test]
fn a_pause_on_the_server_stops_every_apps_steps_and_not_the_network() {
    for mut play in Play::both(|_| {}) {
        let (runner, me) = play.spawn_mine(Runner::default());
        play.me().insert_resource(Keys(FORWARD));
        play.apps.run_for(SECOND);
        play.server().resource_mut::<Time<Virtual>>().pause();
        play.settle();
        assert!(play.me().resource::<Time<Virtual>>().is_paused());
        let steps = play.server().of::<Runner>(runner).steps;
        play.spawn(Coin::of(1));
        // Longer than a link's timeout.
        play.apps.run_for(15 * SECOND);
        assert_eq!(play.server().of::<Runner>(runner).steps, steps);

        let mut time = play.server().resource_mut::<Time<Virtual>>();
        time.unpause();
        time.set_relative_speed(0.5);
        play.settle();
        let before = play.me().of::<Runner>(me).steps;
        play.apps.run_for(2 * SECOND);
        assert!((49..=51).contains(&(play.me().of::<Runner>(me).steps - before)));
    }
}

#[test]
fn a_pause_ends_with_the_session() {
    let mut play = Play::guest(game);
    play.server().on_server(|server| server.world_mut().set_time_scale(0.0).unwrap());
    play.until(|play| play.me().resource::<Time<Virtual>>().is_paused());
    assert!(play.server().resource::<Time<Virtual>>().is_paused());
    play.me().command(|commands| commands.end_session(""));
    assert!(!play.me().resource::<Time<Virtual>>().is_paused());
}

#[test]
fn a_step_reads_the_sessions_resource() {
    #[derive(Clone)]
    struct Wall(f32);

    #[derive(Actor, Component, Default)]
    struct Mouse {
        #[rep]
        x: f32,
    }

    impl Predict for Mouse {
        type Input = ();
        const STEP: Duration = STEP;

        fn validate(&self, (): &()) -> Verdict {
            Verdict::Accept
        }

        fn step(&mut self, (): &(), world: &ActorWorld) {
            self.x = (self.x + 1.0).min(world.resource::<Wall>().unwrap().0);
        }
    }

    fn creep(me: Single<Entity, With<Autonomous>>, mut commands: Commands) {
        commands.input::<Mouse>(*me, ());
    }
    let game = game_with(|app| _ = app.add_predicted::<Mouse>().add_systems(FixedUpdate, creep));
    let mut apps = Apps::new(true, game, |session| session.resource(Wall(7.0)));
    apps.add_client(lossy(1));
    for id in [0, 1] {
        apps.server.world_mut().spawn((Mouse { x: 0.0 }, OwnedBy::Client(ClientId::new(id))));
    }
    apps.run_for(5 * SECOND);
    let world = apps.clients[0].world_mut();
    assert_eq!(world.query::<&Mouse>().iter(world).map(|it| it.x).collect::<Vec<_>>(), [7.0; 2]);
}

mod driven {
    use super::*;

    #[derive(Actor, Component, Default)]
    struct Cart {
        #[rep(position, interpolate)]
        position: Vec3,
    }

    impl Driven for Cart {
        type Input = f32;
        const STEP: Duration = STEP;

        fn validate(&self, push: &f32) -> Verdict {
            Verdict::require(push.abs() <= 1.0, "pushes too hard")
        }
    }

    /// How many more inputs the player gives.
    #[derive(Resource)]
    struct Fuel(u32);

    fn engine(position: &mut Vec3, push: f32) {
        position.x += push * SPEED * STEP.as_secs_f32();
    }

    fn drive(
        me: Single<(Entity, &mut Cart, Has<Authority>), With<Autonomous>>,
        mut fuel: If<ResMut<Fuel>>,
        mut commands: Commands,
    ) {
        let (entity, mut cart, has_authority) = me.into_inner();
        let Some(rest) = fuel.0.0.checked_sub(1) else { return };
        fuel.0.0 = rest;
        commands.drive::<Cart>(entity, 1.0);
        if !has_authority {
            engine(&mut cart.position, 1.0);
        }
    }

    fn step_on_server(mut carts: Query<(&mut Cart, &DrivenInput<Cart>)>) {
        for (mut cart, input) in &mut carts {
            if let Some(push) = input.0 {
                engine(&mut cart.position, push);
            }
        }
    }

    fn rewind(reconcile: On<Reconcile>, net: NetClient, mut carts: Query<&mut Cart>) {
        let Some(confirmed) = net.confirmed::<Cart>(reconcile.entity) else { return };
        let mut cart = carts.get_mut(reconcile.entity).unwrap();
        cart.position = confirmed.state.position;
        for push in confirmed.inputs {
            engine(&mut cart.position, push);
        }
    }

    #[test]
    fn the_games_own_engine_runs_each_input_once_and_is_drawn_evenly() {
        for mut play in Play::both(|app| {
            app.add_driven::<Cart>()
                .add_systems(FixedUpdate, (drive, step_on_server).chain())
                .add_observer(rewind);
        }) {
            let (cart, me) = play.spawn_mine(Cart::default());
            play.me().insert_resource(Fuel(400));
            play.settle();
            let paces = crate::transforms::paces(&mut play, me);
            assert!(paces.iter().all(|pace| (0.95..1.05).contains(pace)), "{paces:?}");
            play.apps.run_for(5 * SECOND);
            assert_near(play.server().of::<Cart>(cart).position.x, 40.0);
            assert_near(play.me().x(me), 40.0);
        }
    }
}
