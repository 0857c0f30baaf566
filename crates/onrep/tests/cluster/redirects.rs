//! Redirects by themselves, which need no parcel.

use std::time::Duration;

use onrep::Error;
use onrep::link::{self, Dialer, Disconnect, DisconnectKind, Redirect};
use onrep::prelude::*;

use crate::game::{add_ship, protocol};
use crate::stage::{A, ANN, B, BOB, Stage};

#[test]
fn a_redirect_leaves_the_actors_and_can_change_the_token() {
    let (mut stage, left) = Stage::with_ann();
    let ship = add_ship(stage.world(B), BOB);
    stage.server(A).redirect(ANN, Redirect::to("2").token("2")).unwrap();
    stage.until(|stage| stage.player(ANN).client.world().is_mine(ship));
    let player = stage.player(ANN);
    assert_eq!(player.story(), ["redirected", "connected"]);
    assert!(player.client.id() == Some(BOB) && !player.client.world().contains(left));
    assert_eq!((stage.places_of(left), stage.server(A).moved_to(ANN)), (vec![A], None));
}

#[test]
fn a_client_resumes_at_the_server_that_it_was_sent_to() {
    let (mut stage, ship) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.kill(A);
    stage.network.cut(|_, _| true);
    stage.until(|stage| {
        stage.machine(B).events.iter().any(|it| matches!(it, ServerEvent::Resumed(ANN)))
    });
}

#[test]
fn a_client_that_cannot_follow_is_disconnected_with_the_reason() {
    let (mut stage, _) = Stage::with_ann();
    let refuse = |_: Option<&Redirect>| {
        Err::<link::MemoryConnection, _>(Disconnect::new(DisconnectKind::Transport, "not our host"))
    };
    stage.player(ANN).client.set_dialer(Dialer::new(refuse));
    stage.player(ANN).redials = false;
    stage.server(A).redirect(ANN, Redirect::to("elsewhere:1")).unwrap();
    stage.run(10);
    let story = stage.player(ANN).story();
    assert!(
        story.len() == 1 && story[0].contains("cannot follow to elsewhere:1: not our host"),
        "{story:?}"
    );
}

#[test]
fn a_redirect_needs_a_client_and_a_token_that_fits() {
    let (mut stage, _) = Stage::with_ann();
    let server = stage.server(A);
    assert!(matches!(server.redirect(BOB, Redirect::to("2")), Err(Error::NotConnected(Some(BOB)))));
    let error = server.redirect(ANN, Redirect::to("2").token("x".repeat(60_000))).unwrap_err();
    assert!(error.to_string().contains("shorten its token"));
    assert!(!format!("{:?}", Redirect::to("2").token("swordfish")).contains("swordfish"));
}

#[test]
fn a_loop_of_redirected_logins_ends() {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let (dialed, waiting) = std::sync::mpsc::channel();
    let dialer = Dialer::new(move |_| {
        let (near, far) = link::memory();
        dialed.send(far).unwrap();
        Ok(near)
    });
    let mut client = Client::new(&protocol(), dialer.dial(None).unwrap(), ClientConfig::default());
    client.set_dialer(dialer);
    let (mut logins, mut events) = (0, Vec::new());
    for tick in 0..400 {
        let now = Duration::from_millis(tick);
        waiting.try_iter().for_each(|link| server.add_connection(link));
        server.receive(now);
        while let Some(ServerEvent::Login(login)) = server.next_event() {
            logins += 1;
            server.redirect_login(login, Redirect::to("here")).unwrap();
        }
        server.send(now);
        client.receive(now);
        events.extend(std::iter::from_fn(|| client.next_event()));
        client.send(now);
    }
    let [ClientEvent::Redirected, ClientEvent::Disconnected(reason)] = &events[..] else {
        panic!("{events:?}");
    };
    assert!(logins == 65 && reason.text().contains("64 times in a row"), "{logins}, {reason}");
}
