//! Mistakes in setting a cluster up get an error that names the cure.

use std::convert::Infallible;

use onrep::Error;
use onrep::cluster::{Cluster, ServerId};
use onrep::link;
use onrep::prelude::*;

use crate::game::{Crate, protocol};
use crate::stage::{A, ANN, B, SECRET};

fn server() -> Server {
    Server::new(&protocol(), ServerConfig::default())
}

#[track_caller]
fn assert_says(result: Result<(), Error>, words: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn numbers_secrets_and_sizes_are_checked() {
    let join = |cluster| server().join_cluster(cluster);
    for number in [0, 8192, u64::MAX] {
        assert_says(join(Cluster::new(ServerId::new(number), SECRET)), "from 1 to 8191");
    }
    assert_says(join(Cluster::new(A, "  short\r\n")), "has 5 bytes");
    assert_says(join(Cluster::new(A, SECRET).id_bits(64)), "from 16 to 48");
    assert!(!format!("{:?}", Cluster::new(A, SECRET)).contains(SECRET));
}

#[test]
fn the_last_server_has_ids_that_javascript_reads_exactly() {
    let mut server = server();
    server.join_cluster(Cluster::new(ServerId::new(8191), SECRET)).unwrap();
    assert_eq!(server.world_mut().spawn(Crate::default()).unwrap().id(), (1 << 53) - (1 << 40));
}

#[test]
fn the_order_of_calls_is_checked() {
    let dial = || Ok::<_, Infallible>(link::memory().0);
    let mut late = server();
    assert_says(late.move_player(ANN, B), "call `join_cluster` first");
    assert_says(late.add_peer(B, dial), "call `join_cluster` first");
    late.world_mut().spawn(Crate::default()).unwrap();
    assert_says(late.join_cluster(Cluster::new(A, SECRET)), "before any spawn or load");

    let mut server = server();
    server.join_cluster(Cluster::new(A, SECRET)).unwrap();
    assert_says(server.join_cluster(Cluster::new(B, SECRET)), "call `join_cluster` once");
    assert_says(server.add_peer(A, dial), "itself");
    assert_says(server.move_player(ANN, A), "move them to another");
    assert_says(server.move_player(ANN, B), "give it to `add_peer` first");
    assert_eq!((server.moved_to(ANN), server.undelivered_parcels()), (None, 0));
}

#[test]
fn a_server_never_gives_out_its_neighbours_ids() {
    let mut server = server();
    server.join_cluster(Cluster::new(A, SECRET).id_bits(16)).unwrap();
    let last = (0..1 << 16).map(|_| server.world_mut().spawn(Crate::default()).unwrap()).last();
    assert_eq!(last.unwrap().id(), (2 << 16) - 1);
    assert!(matches!(server.world_mut().spawn(Crate::default()), Err(Error::OutOfIds)));
}
