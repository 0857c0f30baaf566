use std::time::Duration;

use clap::Parser;
use onrep_quic::simulation::{Conditions, Controller};

use super::actors::Unit;
use super::game::Stage;
use super::row::Row;
use super::{Links, play};

fn rows(arguments: &str) -> Vec<Row> {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        links: Links,
    }
    play(&Command::parse_from(format!("links {arguments}").split(' ')).links).unwrap()
}

/// The profiles that are left out take long in a debug build, and the transport's own tests have
/// their like.
#[test]
fn a_game_meets_its_targets_on_bad_links() {
    let only = "clean,outage,stream,many-actors,large-actor,new-address,restart,mtu-too-small";
    for row in rows(&format!("--seed 7 --only {only}")) {
        assert!(row.verified && row.target_met, "{row:?}");
    }
}

#[test]
fn a_seed_gives_the_same_figures() {
    assert_eq!(rows("--only stream --loss 5"), rows("--only stream --loss 5"));
}

#[test]
fn an_outage_past_the_timeout_is_not_verified() {
    let row = &rows("--only outage --outages 12")[0];
    assert!(!row.verified && !row.target_met && row.recovery_ms.is_none(), "{row:?}");
}

#[test]
fn a_client_that_differs_in_one_number_is_not_verified() {
    let mut stage =
        Stage::new(1, Conditions::round_trip(Duration::from_millis(100)), super::Transport::Quic);
    stage.add_game(Controller::Onrep, 2000).unwrap();
    assert!(stage.verify().unwrap());
    let world = stage.games[0].client.world_mut();
    let (unit, _) = world.iter::<Unit>().next().unwrap();
    world[unit].noise[0] ^= 1;
    assert!(!stage.verify().unwrap());
}
