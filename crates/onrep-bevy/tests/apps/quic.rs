//! A host and a client on real sockets, in real time.

use std::time::Instant;

use crate::prelude::*;

fn app(session: Session) -> App {
    let mut app = App::new();
    game(app.start_session(session));
    app.add_observer(|joined: On<Joined>, mut commands: Commands| {
        commands.spawn((Runner::default(), OwnedBy::Client(joined.client)));
    });
    app.insert_resource(Keys(Run { direction: 1.0, fires: false }));

    app
}

#[test]
fn two_players_see_each_other_run_over_quic() {
    let identity = quic::Identity::self_signed().unwrap();
    let trust = quic::Trust::fingerprint(identity.fingerprint());
    let listener = quic::Listener::bind("127.0.0.1:0", identity).unwrap();
    let connection = quic::connect(&listener.local_addr().to_string(), trust).unwrap();
    let mut apps = [app(Session::listen(listener)), app(Session::client(connection))];

    let sees_both_run = |app: &mut App| {
        let world = app.world_mut();
        let runners = world.entities_with::<With<Runner>>();
        runners.len() == 2 && runners.iter().all(|runner| world.x(*runner) > 1.0)
    };
    let start = Instant::now();
    while !apps.iter_mut().all(sees_both_run) {
        assert!(start.elapsed() < 60 * SECOND, "they never did");
        for app in &mut apps {
            app.update();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
