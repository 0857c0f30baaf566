//! Entities follow their actors from one server's app to another's.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use onrep_bevy::OtherServerEvent;
use onrep_bevy::onrep::cluster::{Cluster, ServerId};
use onrep_bevy::onrep::link::{self, Connection, Dialer, Listener, MemoryConnection, Redirect};

use crate::prelude::*;

#[derive(Clone, Default)]
struct Port(Arc<Mutex<Vec<MemoryConnection>>>);

impl Port {
    fn dial(&self) -> MemoryConnection {
        let (near, far) = link::memory();
        self.0.lock().unwrap().push(far);
        near
    }
}

impl Listener for Port {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(self.0.lock().unwrap().pop()?))
    }
}

fn note_arrival(event: On<OtherServerEvent>, actors: Res<Actors>, mut log: ResMut<Log>) {
    if let Some(onrep::ServerEvent::Arrived { actors: arrived, .. }) = event.get() {
        let entities = arrived.iter().filter_map(|actor| actors.entity(*actor));
        log.0.push(format!("{} entities arrived", entities.count()));
    }
}

fn confirm_at_once(net: NetServer) {
    net.checkpoint().into_iter().for_each(|checkpoint| checkpoint.confirm());
}

/// Server 1 or 2, which joins the cluster and then spawns a coin as it starts.
fn member(number: usize, ports: [Port; 2]) -> Apps {
    Apps::dedicated(move |app| {
        let (ours, theirs) = (ports[number - 1].clone(), ports[2 - number].clone());
        let start = move |_: On<ServerStarted>, mut commands: Commands| {
            let cluster = Cluster::new(ServerId::new(number as u64), "sixteen bytes or more");
            let cluster = cluster.listen(ours.clone()).invite(|_| Redirect::to("there"));
            let (peer, theirs) = (ServerId::new(3 - number as u64), theirs.clone());
            commands.with_server(move |server, _| {
                server.join_cluster(cluster)?;
                Ok(server.add_peer(peer, move || Ok::<_, Infallible>(theirs.dial()))?)
            });
            commands.spawn(Coin::of(number as u32));
        };
        game(app);
        app.add_observer(start).add_observer(note_arrival).add_systems(Update, confirm_at_once);
    })
}

#[test]
fn a_players_entities_move_and_their_app_follows() {
    let ports = [Port::default(), Port::default()];
    let mut play = Play::guest_of(member(1, ports.clone()));
    let mut there = member(2, ports);
    there.run_for(SECOND);
    let (runner, _) = play.spawn_mine(Runner::default());
    let (coin, _) = play.spawn((Coin::of(7), OwnedBy::Actor(runner)));

    let players = Port::default();
    let listener = players.clone();
    there.server.world_mut().on_server(|server| server.listen(listener));
    let dialer = Dialer::new(move |_| Ok(players.dial()));
    play.me().with_client(|client, _| client.set_dialer(dialer));

    // A write that the plug-in has yet to copy goes too.
    play.server().of_mut::<Coin>(coin).worth = 8;
    let id = play.id;
    play.server().on_server(move |server| server.move_player(id, ServerId::new(2)).unwrap());
    play.me().insert_resource(Keys(Run { direction: 1.0, fires: false }));
    for _ in 0..300 {
        play.apps.update();
        there.update();
    }

    let worths = |world: &mut World| {
        let mut worths: Vec<_> = world.all::<Coin>().iter().map(|coin| coin.worth).collect();
        worths.sort_unstable();
        worths
    };
    let there = there.server.world_mut();
    assert!(there.log().contains(&"2 entities arrived".into()), "{:?}", there.log());
    assert_eq!(
        [worths(play.server()), worths(there), worths(play.me())],
        [vec![1], vec![2, 8], vec![2, 8]]
    );
    assert_eq!(there.entities_with::<With<OwnedBy>>().len(), 2);
    assert_eq!(play.me().entities_with::<With<Mine>>().len(), 2);
    assert_eq!(play.me().state(), NetState::Online);
    assert!(there.all::<Runner>()[0].steps > 50, "the player's inputs run on the new server");
}
