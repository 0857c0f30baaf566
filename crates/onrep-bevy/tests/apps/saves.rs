//! Saves and replays have what systems wrote, and give entities back.

use onrep_bevy::onrep::replay::{Replay, Sink};

use crate::levels::{self, DOCKS, places_levels, seen_worths};
use crate::prelude::*;

#[test]
fn a_load_replaces_the_entities_and_a_host_plays_on() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("world.json");
    let mut play = Play::host(game_with(places_levels));
    play.server().command(|commands| levels::place(commands, DOCKS));
    let (coin, _) = play.spawn_mine(Coin::of(3));
    play.spawn_mine(Runner::default());
    let gate = levels::entity(play.server(), DOCKS, "gate").unwrap();
    play.server().of_mut::<Coin>(gate).worth = 7;
    play.server().of_mut::<Coin>(coin).worth = 4;
    let saved = file.clone();
    play.server().on_server(move |server| server.save(saved).unwrap());
    play.settle();

    play.server().despawn(coin);
    play.spawn(Coin::of(99));
    play.server().on_server(move |server| _ = server.load(file).unwrap());
    play.settle();
    assert_eq!(seen_worths(play.me()), [2, 4, 7]);
    assert_eq!(play.me().all::<Coin>().len(), 3);
    assert_eq!(play.me().entities_with::<(With<Autonomous>, With<OwnedBy>)>().len(), 2);
    assert_eq!(play.me().state(), NetState::Online);

    play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
    play.settle();
    assert!(play.me().all::<Runner>()[0].steps > 100);
}

#[test]
fn a_replay_plays_into_entities_and_can_seek() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("match.onrep");
    let mut play = Play::guest(game);
    let (coin, _) = play.spawn(Coin::of(1));

    let sink = Sink::file(&file).unwrap();
    let recording = play.server().with_server(|server, _| server.record(sink)).unwrap();
    play.apps.run_for(2 * SECOND);
    play.server().of_mut::<Coin>(coin).worth = 2;
    play.server().spawn(Barrel::at(6.0));
    play.apps.run_for(2 * SECOND);
    recording.finish().unwrap();

    let session = Session::replay(Replay::open(&file).unwrap());
    play.me().command(|commands| commands.start_session(session));
    play.apps.run_for(SECOND);
    assert_eq!(seen_worths(play.me()), [1]);
    play.apps.run_for(2 * SECOND);
    assert_eq!(seen_worths(play.me()), [2]);
    let barrel = play.me().entities_with::<With<Barrel>>()[0];
    assert_near(play.me().x(barrel), 6.0);

    play.me().command(|commands| commands.with_playback(|it, _| Ok(it.seek(Duration::ZERO)?)));
    play.apps.run_for(SECOND / 2);
    assert_eq!(seen_worths(play.me()), [1]);
    assert!(play.me().all::<Barrel>().is_empty());
    assert_eq!(play.me().state(), NetState::Online);
}
