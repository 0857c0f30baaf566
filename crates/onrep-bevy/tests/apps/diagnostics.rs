//! onrep's statistics are Bevy's diagnostics.

use onrep_bevy::bevy_diagnostic::{DiagnosticPath, DiagnosticsStore};
use onrep_bevy::diagnostics::*;

use crate::prelude::*;

fn value(world: &World, path: DiagnosticPath) -> Option<f64> {
    world.resource::<DiagnosticsStore>().get(&path)?.value()
}

#[test]
fn each_app_has_the_figures_of_its_side() {
    let mut play = Play::guest(game);
    play.spawn_mine(Runner::default());
    play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
    play.apps.run_for(10 * SECOND);

    let me = play.me();
    assert!((80.0..150.0).contains(&value(me, ROUND_TRIP).unwrap()));
    assert!((2.0..25.0).contains(&value(me, LOSS).unwrap()));
    assert!(value(me, SEND_RATE) > Some(100.0) && value(me, RECEIVE_RATE) > Some(100.0));
    assert_eq!([ACTORS, CLIENTS].map(|path| value(me, path)), [Some(1.0), None]);

    let server = play.server();
    assert!((80.0..150.0).contains(&value(server, SERVER_WORST_ROUND_TRIP).unwrap()));
    assert!(value(server, SERVER_SEND_RATE) > Some(100.0));
    assert_eq!([CLIENTS, ROUND_TRIP].map(|path| value(server, path)), [Some(1.0), None]);
}

#[test]
fn a_host_is_not_among_its_servers_clients() {
    let mut play = Play::host(game);
    play.settle();
    assert_eq!(value(play.me(), CLIENTS), Some(0.0));
    assert_eq!(value(play.me(), SERVER_SEND_RATE).unwrap().to_string(), "0");
}

#[test]
fn figures_end_with_their_session() {
    let mut play = Play::guest(game);
    play.settle();
    play.me().command(|commands| commands.end_session(""));
    play.apps.run_for(SECOND);
    assert_eq!(value(play.me(), ROUND_TRIP), None);
}
