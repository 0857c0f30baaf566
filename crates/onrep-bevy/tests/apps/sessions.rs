//! Logins, the state of the connection, and the ends of a session.

use onrep_bevy::onrep::link::DisconnectKind;

use crate::prelude::*;

fn note_sessions(app: &mut App) {
    fn note_state(
        mut changes: MessageReader<StateTransitionEvent<NetState>>,
        mut log: ResMut<Log>,
    ) {
        log.0.extend(changes.read().filter_map(|it| Some(format!("{:?}", it.entered?))));
    }
    app.add_systems(Update, note_state).add_observer(
        |ended: On<Disconnected>, mut log: ResMut<Log>| log.0.push(ended.reason.to_string()),
    );
}

fn heard(world: &World, text: &str) -> bool {
    world.log().iter().any(|line| line.contains(text))
}

#[test]
fn the_state_follows_the_connection() {
    let mut apps = Apps::dedicated(game_with(note_sessions));
    for worth in 0..2_000 {
        apps.server.world_mut().spawn(Coin::of(worth));
    }
    apps.add_client(lossy(1).bandwidth(20_000));
    apps.run_until(|apps| apps.clients[0].world().state() == NetState::Online);
    let me = apps.clients[0].world_mut();
    assert!(me.log().ends_with(&["Connecting".into(), "Syncing".into(), "Online".into()]));
    assert_eq!(me.all::<Coin>().len(), 2_000);
    assert_eq!(apps.server.world().state(), NetState::Online);
}

#[test]
fn run_conditions_tell_the_modes_apart() {
    let sides = |world: &mut World| (world.run(is_server), world.run(has_player));
    let mut guest = Play::guest(game);
    assert_eq!(sides(guest.server()), (true, false));
    assert_eq!(sides(guest.me()), (false, true));
    assert_eq!(sides(Play::host(game).me()), (true, true));
    guest.me().command(|commands| commands.end_session(""));
    assert_eq!(sides(guest.me()), (false, false));
}

#[test]
fn a_login_is_answered_frames_later() {
    #[derive(Component)]
    struct Waiting(u64, String);

    let mut apps = Apps::dedicated(|app| {
        closed_game(app);
        note_sessions(app);
        app.add_observer(|login: On<LoginRequested>, mut commands: Commands| {
            commands.spawn(Waiting(login.id, login.token.clone()));
        });
    });
    for token in ["right", "wrong"] {
        apps.add_client_with(lossy(1), ClientConfig::default().token(token));
    }
    apps.run_for(2 * SECOND);
    assert_eq!(apps.clients[0].world().state(), NetState::Connecting);
    apps.server.world_mut().run(|waiting: Query<&Waiting>, mut net: NetServer| {
        for Waiting(login, token) in &waiting {
            match token.as_str() {
                "right" => net.accept(*login, ClientId::new(42)).unwrap(),
                _ => net.refuse(*login, "wrong password"),
            }
            assert!(net.accept(*login, ClientId::new(43)).is_err());
        }
    });
    apps.run_for(2 * SECOND);
    assert_eq!(apps.clients[0].world().state(), NetState::Online);
    assert_eq!(apps.clients[1].world().state(), NetState::Offline);
    assert!(heard(apps.clients[1].world(), "wrong password"));
}

fn note_coin_at_left(left: On<Left>, coins: Query<(&Coin, &OwnedBy)>, mut log: ResMut<Log>) {
    let (coin, owner) = coins.single().unwrap();
    assert_eq!(*owner, OwnedBy::Client(left.client));
    log.0.push(format!("{} left with {}", left.reason, coin.worth));
}

#[test]
fn a_client_that_leaves_still_has_its_actors_at_left() {
    let mut play = Play::guest(game_with(|app| _ = app.add_observer(note_coin_at_left)));
    play.spawn_mine(Coin::of(5));
    play.me().command(|commands| commands.end_session("dinner"));
    assert_eq!(play.me().all::<Coin>(), []);
    play.until(|play| play.server().all::<Coin>().is_empty());
    assert!(heard(play.server(), "dinner") && heard(play.server(), "left with 5"));
}

#[test]
fn an_observer_of_left_can_keep_the_clients_actors() {
    fn keep(_: On<Left>, owned: Single<Entity, With<OwnedBy>>, mut commands: Commands) {
        commands.entity(*owned).remove::<OwnedBy>();
    }
    let mut play = Play::guest(game_with(|app| _ = app.add_observer(keep)));
    let (coin, _) = play.spawn_mine(Coin::of(5));
    play.me().command(|commands| commands.end_session(""));
    play.until(|play| !play.server().has::<OwnedBy>(coin));
    play.settle();
    assert!(play.server().has::<Coin>(coin));
}

#[test]
fn a_kick_gives_its_reason_and_takes_the_players_view() {
    for mut play in Play::both(note_sessions) {
        let (coin, _) = play.spawn(Coin::of(1));
        let id = play.id;
        play.server().on_server(move |server| server.kick(id, "too lucky").unwrap());
        play.settle();
        assert!(heard(play.me(), "too lucky"));
        assert_eq!(play.me().entities_with::<With<Seen>>(), []);
        assert!(!play.me().run(has_player));
        assert!(play.server().has::<Coin>(coin), "a host's server goes on");
    }
}

#[test]
fn an_exit_tells_the_clients() {
    fn note(ended: On<Disconnected>, mut log: ResMut<Log>) {
        log.0.push(format!("{:?}", ended.reason.kind()));
    }
    let mut apps = Apps::listen(game_with(|app| _ = app.add_observer(note)));
    apps.add_client(Conditions::default());
    apps.run_for(SECOND);
    apps.server.world_mut().write_message(AppExit::Success);
    apps.run_for(SECOND);
    assert_eq!(apps.clients[0].world().log(), [format!("{:?}", DisconnectKind::Shutdown)]);
}

#[test]
fn a_resume_keeps_the_entities_and_brings_what_changed() {
    let config = || ServerConfig::default().resume_grace(60 * SECOND);
    let mut play = Play::guest_of(Apps::new(false, game, move |it| it.server_config(config())));
    let (coin, seen) = play.spawn(Coin::of(1));
    let (doomed, _) = play.spawn(Coin::of(2));
    let (runner, me) = play.spawn_mine(Runner::default());
    play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
    play.apps.link(0).cut();
    play.until(|play| play.me().state() == NetState::Interrupted);
    play.server().of_mut::<Coin>(coin).worth = 3;
    play.server().despawn(doomed);

    let (connection, _) = play.apps.connect(lossy(2));
    play.me().command(|commands| {
        commands.with_client(|client, _| {
            client.reconnect(connection);
            Ok(())
        });
    });
    play.until(|play| play.me().state() == NetState::Online);
    play.settle();
    assert_eq!(play.me().entities_with::<With<Coin>>(), [seen]);
    assert_eq!(play.me().of::<Coin>(seen).worth, 3);
    assert_eq!(play.seen(runner), Some(me));
    assert!(play.server().of::<Runner>(runner).steps > 100);
}

#[test]
fn one_app_plays_alone_and_then_joins() {
    let mut play = Play::guest(game);
    play.spawn(Coin::of(1));
    play.me().command(|commands| {
        commands.start_session(Session::standalone());
        commands.spawn(Coin::of(2));
    });
    play.settle();
    assert_eq!(play.me().all::<Coin>(), [Coin::of(2)]);
    assert_eq!(play.me().entities_with::<(With<Seen>, With<Authority>)>().len(), 1);

    let (connection, _) = play.apps.connect(lossy(2));
    play.me().command(|commands| commands.start_session(Session::client(connection)));
    play.settle();
    assert_eq!(play.me().all::<Coin>(), [Coin::of(1)]);
}

#[test]
fn entities_from_before_a_session_become_its_actors() {
    let mut play = Play::guest(game);
    play.me().command(|commands| commands.end_session(""));
    let coin = play.me().spawn(Coin::of(2)).id();
    play.settle();
    play.me().command(|commands| commands.start_session(Session::standalone()));
    play.settle();
    assert!(play.me().has::<Seen>(coin));
}

#[test]
fn an_observer_can_start_the_next_session() {
    fn play_alone(_: On<Disconnected>, mut commands: Commands) {
        commands.start_session(Session::standalone());
        commands.spawn(Coin::of(2));
    }
    let mut play = Play::guest(game_with(|app| _ = app.add_observer(play_alone)));
    play.spawn(Coin::of(1));
    play.server().command(|commands| commands.end_session("closing"));
    play.until(|play| play.me().run(is_server));
    play.settle();
    assert_eq!(play.me().all::<Coin>(), [Coin::of(2)]);
    assert_eq!(play.me().state(), NetState::Online);
}

#[test]
fn a_client_with_other_actors_is_told_so() {
    #[derive(Actor, Component, Default)]
    struct Extra {
        #[rep]
        number: u8,
    }

    let mut play = Play::guest(game_with(note_sessions));
    play.apps.clients[0].add_actor::<Extra>();
    let (connection, _) = play.apps.connect(lossy(2));
    play.me().command(|commands| commands.start_session(Session::client(connection)));
    play.until(|play| play.me().state() == NetState::Offline);
    assert!(heard(play.me(), "Extra"), "{:?}", play.me().log());
}

#[test]
fn the_app_that_ends_a_session_hears_of_that_too() {
    let mut guest = Play::guest(game_with(note_sessions));
    guest.me().command(|commands| commands.end_session("dinner"));
    assert!(heard(guest.me(), "dinner"), "{:?}", guest.me().log());

    let mut host = Play::host(game_with(|app| {
        note_sessions(app);
        app.add_observer(note_coin_at_left);
    }));
    host.spawn_mine(Coin::of(5));
    host.me().command(|commands| commands.end_session("closing"));
    assert!(
        heard(host.me(), "left with 5") && heard(host.me(), "closing"),
        "{:?}",
        host.me().log()
    );
    assert_eq!(host.me().all::<Coin>(), []);
}

#[test]
fn a_server_places_its_level_at_each_start_and_before_anyone_joins() {
    fn place(_: On<ServerStarted>, mut commands: Commands) {
        commands.spawn(Coin::of(1));
    }
    fn look(_: On<Joined>, coins: Query<&Coin, With<Authority>>, mut log: ResMut<Log>) {
        log.0.push(format!("joined {} coins", coins.count()));
    }
    fn never(_: On<Disconnected>) {
        panic!("a session that is replaced has no `Disconnected`");
    }
    let mut apps = Apps::listen(game_with(|app| {
        app.add_observer(place).add_observer(look).add_observer(never);
    }));
    apps.run_for(SECOND);
    // The app has begun, so `PreStartup` is over.
    apps.server.start_session(Session::standalone());
    apps.run_for(SECOND);
    assert_eq!(apps.server.world_mut().log(), ["joined 1 coins"; 2]);
}

#[test]
fn an_owned_entity_whose_type_was_never_added_is_reported() {
    #[derive(Actor, Component, Default)]
    struct Forgotten {
        #[rep]
        number: u8,
    }
    fn note(failed: On<onrep_bevy::Failed>, mut log: ResMut<Log>) {
        log.0.push(failed.error.to_string());
    }
    let mut apps = Apps::listen(|app| {
        app.add_plugins(OnrepPlugin::new("forgetful")).init_resource::<Log>().add_observer(note);
    });
    apps.server.world_mut().spawn((Forgotten::default(), OwnedBy::Client(ClientId::new(0))));
    apps.run_for(SECOND);
    assert!(heard(apps.server.world_mut(), "add_actor"));
}
