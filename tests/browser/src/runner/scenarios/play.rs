//! State, calls, inputs and byte streams on a link that works.

use browser_tests::game::{self, CALLS, INPUTS, PAGE, REASON};
use browser_tests::streams;
use onrep::link::DisconnectKind;

use crate::case::{Case, Route};
use crate::host::Host;

pub async fn state(case: &Case<'_>) -> String {
    let side = &case.side;
    let listener = if case.route == Some(Route::WebTransport) {
        // With no relay and both transports open on the default ports, WebTransport has to win.
        let listener = case.bind_directly();
        side.post("fingerprints", listener.identity_handle().fingerprints());
        side.post("address", listener.local_addr());
        listener
    } else {
        case.listen()
    };
    let mut host = Host::new(listener).admit(side).await;
    host.settle(side, "spawned").await;
    host.stirs_motes = true;
    for seed in 1..=30 {
        game::edit_scenery(host.server.world_mut(), seed);
        host.run_ticks(side, 1).await;
    }
    host.settle(side, "edited").await;
    host.finish(side).await;
    String::new()
}

pub async fn wide_usize(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    game::overflow_usize(host.server.world_mut());
    let reason = side.wait_for(&mut host, "the page to leave", |host| host.left.take()).await;
    assert_eq!(reason.kind(), DisconnectKind::Malformed, "{reason}");
    let digest = game::digest(host.server.world());
    side.until(&mut host, "the native client's state", |host| host.native.has_world(digest)).await;
    host.finish(side).await;
    String::new()
}

pub async fn calls(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    let pawn = host.pawn();
    for number in 0..CALLS {
        host.call_page(game::load_of(number).len());
        if number % 10 == 0 {
            side.frame(&mut host).await;
        }
    }
    let mut reply = host.server.world_mut().call(pawn).ask_client(REASON.into()).unwrap();
    let answer = side.wait_for(&mut host, "a reply", |_| reply.try_take()).await;
    assert_eq!(answer.unwrap(), format!("{REASON}32"));
    side.until(&mut host, "every call", |host| host.heard.reliable == CALLS).await;

    side.until(&mut host, "unreliable calls", |host| host.heard.unreliable.len() >= 20).await;
    side.post("flashed", "");
    side.until(&mut host, "the page to get unreliable calls", |host| {
        let load = game::noise(host.tick.into(), 1000);
        host.server.world_mut().call(pawn).flash_down(host.tick, load).unwrap();
        side.has_note("flashed")
    })
    .await;
    host.settle(side, "called").await;
    assert_eq!(host.native.heard.reliable, 0, "a call for the page ran on another client");
    host.finish(side).await;
    String::new()
}

pub async fn prediction(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    let pawn = host.pawn();
    let distance: f32 = side.note(&mut host, "distance").await;
    side.until(&mut host, "every input", |host| host.server.world()[pawn].steps >= INPUTS).await;
    assert_eq!(host.server.world()[pawn].distance, distance);
    host.settle(side, "moved").await;
    host.finish(side).await;
    String::new()
}

pub async fn streams(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    let writer = host.server.open_stream(PAGE, "download").unwrap();
    let reader = side.wait_for(&mut host, "a stream", |host| host.reader.take()).await;
    assert_eq!(reader.name(), "upload");
    let measured = streams::exchange(side, &mut host, writer, reader, 2).await;
    host.finish(side).await;
    measured
}
