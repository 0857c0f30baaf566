//! Who may use a cluster's port, and what becomes of parcels while a link is down.

use std::convert::Infallible;
use std::sync::Arc;

use onrep::cluster::Cluster;
use onrep::link::{Channel, Connection, Disconnect};
use onrep::prelude::*;
use onrep_core::__internal::{Tap, Tapped};

use crate::game::{Crate, protocol};
use crate::network::Port;
use crate::stage::{A, ANN, B, C, SECRET, Stage, cluster};

/// Checks that Ann's parcel waits, and that it arrives once `mend` has run.
fn waits_until(mut stage: Stage, mend: impl FnOnce(&mut Stage)) {
    let ship = stage.settle_in(ANN, A);
    stage.server(A).move_player(ANN, B).unwrap();
    stage.run(600);
    assert_eq!((stage.places_of(ship), stage.undelivered()), (vec![], 1));
    mend(&mut stage);
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

#[test]
fn a_server_with_another_secret_or_size_of_range_is_given_nothing() {
    for wrong in [Cluster::new(B, "some other long secret"), cluster(B).id_bits(30)] {
        let mut stage = Stage::new(2);
        stage.start_as(B, &protocol(), wrong);
        waits_until(stage, |stage| stage.start(B));
    }
}

#[test]
fn an_address_of_the_wrong_server_or_port_is_given_nothing() {
    let point_at = |stage: &mut Stage, port| {
        let network = stage.network.clone();
        let dial = move || Ok::<_, Infallible>(network.dial(Some(A), port));
        stage.server(A).add_peer(B, dial).unwrap();
    };
    for wrong in [Port::Peers(C), Port::Peers(A), Port::Players(B)] {
        let mut stage = Stage::new(3);
        point_at(&mut stage, wrong);
        waits_until(stage, |stage| point_at(stage, Port::Peers(B)));
    }
}

#[test]
fn white_space_around_a_secret_does_not_count() {
    let (mut stage, ship) = Stage::with_ann();
    stage.start_as(B, &protocol(), Cluster::new(B, &format!("\u{feff}{SECRET}\r\n")));
    stage.server(A).move_actors([ship], B).unwrap();
    stage.until(|stage| stage.places_of(ship) == [B]);
}

#[test]
fn parcels_arrive_in_order_and_once_over_a_link_that_keeps_failing() {
    let mut stage = Stage::new(2);
    for serial in 0..200 {
        let sent = stage.world(A).spawn(Crate { serial, ..Crate::default() }).unwrap();
        stage.server(A).move_actors([sent], B).unwrap();
        stage.run(3);
        if serial % 23 == 0 {
            stage.network.cut(|_, _| true);
        }
    }
    stage.until(|stage| stage.undelivered() == 0);
    let arrived = stage.machine(B).events.iter().map(|event| match event {
        ServerEvent::Arrived { actors, .. } => actors[0].id() - (1 << 40),
        event => panic!("{event:?}"),
    });
    assert!(arrived.eq(0..200));
}

#[test]
fn a_player_at_the_clusters_port_is_told_so() {
    let mut stage = Stage::new(1);
    stage.join(ANN, A);
    let link = stage.network.dial(None, Port::Peers(A));
    stage.player(ANN).redials = false;
    stage.player(ANN).client = Client::new(&protocol(), link, ClientConfig::default());
    stage.run(10);
    let story = stage.player(ANN).story();
    assert!(story[0].contains("this port is for the servers of a cluster"), "{story:?}");
}

/// How a link to the cluster's port ends that sends this and no more.
fn end_of_link_that_sends(message: Option<&[u8]>) -> Disconnect {
    let mut stage = Stage::new(1);
    let mut link = stage.network.dial(None, Port::Peers(A));
    message.inspect(|message| link.send(Channel::Ordered, message));
    stage.until(|stage| {
        link.flush(stage.now);
        link.poll(stage.now);
        link.closed().is_some()
    });
    link.closed().unwrap()
}

#[test]
fn a_link_that_does_not_give_the_secret_is_ended() {
    assert_eq!(end_of_link_that_sends(None).text(), "no hello came");
    // A `Welcome`, from `docs/wire.md`.
    assert!(end_of_link_that_sends(Some(&[0xff, 0x08, 0])).text().contains("out of turn"));
    let large = end_of_link_that_sends(Some(&vec![0xff; 1 << 20]));
    assert_eq!(large.kind(), onrep::link::DisconnectKind::LimitExceeded);
}

/// Lets a link be counted for as long as it is held.
struct Counted(#[expect(dead_code, reason = "only its count is read")] Arc<()>);

impl Tap for Counted {}

/// Dropping a process's last QUIC connection waits for its close, which a dead server never answers.
#[test]
fn a_tick_never_drops_the_last_link_to_a_dead_server_and_old_ones_do_not_pile_up() {
    let (mut stage, _) = Stage::with_ann();
    let count = Arc::new(());
    let add_peer = |stage: &mut Stage| {
        let (network, count) = (stage.network.clone(), Arc::downgrade(&count));
        let dial = move || {
            let link = network.dial(Some(A), Port::Peers(B));
            Ok::<_, Infallible>(Tapped {
                link: Box::new(link),
                tap: Counted(count.upgrade().unwrap()),
            })
        };
        stage.server(A).add_peer(B, dial).unwrap();
    };
    stage.kill(B);
    stage.server(A).move_player(ANN, B).unwrap();
    for tick in 0..600 {
        if tick % 170 == 0 {
            add_peer(&mut stage);
        }
        assert!(tick == 0 || (1..=2).contains(&(Arc::strong_count(&count) - 1)), "at tick {tick}");
        stage.step();
    }
}
