use bevy::prelude::*;
use onrep_bevy::onrep::link::{Conditions, Disconnect, DisconnectKind};
use onrep_bevy::prelude::*;
use shooter::MAX_PLAYERS;
use shooter::controls::{Me, WantedName};
use shooter::player::Player;

use crate::stage::{BOTH, GUEST, Stage, Who, bad_link};

fn names(stage: &mut Stage, app: Who) -> Vec<String> {
    stage.scores(app).into_iter().map(|(name, ..)| name).collect()
}

/// Runs until a guest's session ends, and gives the reason that its window would show.
fn disconnection(stage: &mut Stage, guest: Who) -> Disconnect {
    #[derive(Resource)]
    struct Reason(Disconnect);

    stage.world(guest).add_observer(|ended: On<Disconnected>, mut commands: Commands| {
        commands.insert_resource(Reason(ended.reason.clone()));
    });
    stage.until(|stage| stage.world(guest).contains_resource::<Reason>());
    stage.world(guest).resource::<Reason>().0.clone()
}

#[test]
fn host_and_guest_get_the_names_that_they_want() {
    let mut stage = Stage::new(true, 0);
    stage.add_client(bad_link(5));
    stage.world(Who::Host).insert_resource(WantedName("Ada".into()));
    stage.world(GUEST).insert_resource(WantedName("Bob".into()));
    stage.wait(3.0);
    for app in BOTH {
        assert_eq!(names(&mut stage, app), ["Ada", "Bob"]);
    }
}

#[test]
fn server_refuses_a_bad_name() {
    let mut stage = Stage::pair();
    for name in ["", "  ", "two\nlines", "far too long for a row"] {
        stage.run(GUEST, move |me: Single<Entity, Me>, mut net: NetClient| {
            net.call::<Player>(*me).rename(name.into()).unwrap();
        });
        stage.wait(1.0);
        assert_eq!(names(&mut stage, Who::Host), ["Player 0", "Player 1"]);
    }
}

#[test]
fn player_who_leaves_is_gone_from_every_app() {
    let mut stage = Stage::pair();
    let leaver = stage.join(bad_link(6));
    assert_eq!(names(&mut stage, GUEST).len(), 3);
    stage.world(leaver).write_message(AppExit::Success);
    stage.wait(2.0);
    for app in BOTH {
        assert_eq!(names(&mut stage, app), ["Player 0", "Player 1"]);
    }
    assert!(names(&mut stage, leaver).is_empty());
}

#[test]
fn guest_is_told_when_the_server_exits() {
    let mut stage = Stage::pair();
    stage.world(Who::Host).write_message(AppExit::Success);
    assert_eq!(disconnection(&mut stage, GUEST).kind(), DisconnectKind::Shutdown);
    assert!(names(&mut stage, GUEST).is_empty());
}

#[test]
fn full_server_refuses_with_a_reason() {
    let mut stage = Stage::new(false, 0);
    for _ in 0..MAX_PLAYERS {
        stage.add_client(Conditions::default());
    }
    stage.wait(0.5);
    let extra = Who::Guest(stage.add_client(Conditions::default()));
    let reason = disconnection(&mut stage, extra);
    assert!(reason.to_string().contains("full"), "{reason}");
    assert_eq!(names(&mut stage, GUEST).len(), MAX_PLAYERS);
}
