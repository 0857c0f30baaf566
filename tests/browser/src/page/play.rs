//! State, calls, inputs and byte streams on a link that works.

use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::Page;
use crate::game::{CALLS, INPUTS, Pawn, load_of, noise};
use crate::streams;

pub async fn state(page: &mut Page) -> String {
    assert_eq!(usize::BITS, 32);
    let mut player = page.join().await;
    page.settle(&mut player, "spawned").await;
    page.settle(&mut player, "edited").await;
    assert_eq!(player.client.world().iter::<Pawn>().count(), 2);
    String::new()
}

/// The value must not be cut to 32 bits in silence.
pub async fn wide_usize(page: &mut Page) -> String {
    let mut player = page.join().await;
    let reason = page.end_of(&mut player).await;
    assert_eq!(reason.kind(), DisconnectKind::Malformed, "{reason}");
    assert!(reason.text().contains("use `u64`"), "{reason}");
    reason.to_string()
}

pub async fn calls(page: &mut Page) -> String {
    let mut player = page.join().await;
    let pawn = player.pawn().unwrap();
    for number in 0..CALLS {
        player.client.world_mut().call(pawn).up(number, load_of(number)).unwrap();
        if number % 10 == 0 {
            page.side.frame(&mut player).await;
        }
    }
    let mut reply = player.client.world_mut().call(pawn).ask_server(0xff).unwrap();
    let answer = page.side.wait_for(&mut player, "a reply", |_| reply.try_take()).await;
    assert_eq!(answer.unwrap(), 0xffff_ffff_ffff_ff00, "the server is not a 64-bit one");

    let mut number = 0;
    page.side
        .until(&mut player, "unreliable calls both ways", |player| {
            number += 1;
            let load = noise(number.into(), 1000);
            player.client.world_mut().call(pawn).flash_up(number, load).unwrap();
            player.heard.unreliable.len() >= 20 && page.side.has_note("flashed")
        })
        .await;
    page.side.post("flashed", "");
    page.settle(&mut player, "called").await;
    assert_eq!(player.heard.reliable, CALLS);
    String::new()
}

pub async fn prediction(page: &mut Page) -> String {
    let mut player = page.join().await;
    let pawn = player.pawn().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut steps = FixedStep::new(Pawn::STEP);
    let mut distance = 0.0;
    for given in 1..=INPUTS {
        while !steps.tick(page.side.now()) {
            page.side.frame(&mut player).await;
        }
        let push = rng.f32();
        distance += push;
        player.client.input(pawn, push).unwrap();
        let predicted = &player.client.world()[pawn];
        assert_eq!((predicted.steps, predicted.distance), (given, distance));
    }
    page.side.post("distance", distance);
    page.side
        .until(&mut player, "the server to confirm each input", |player| {
            player.client.received(pawn).is_some_and(|pawn| pawn.steps == INPUTS)
        })
        .await;
    page.settle(&mut player, "moved").await;
    assert_eq!(player.client.stats().corrections, 0);
    String::new()
}

pub async fn streams(page: &mut Page) -> String {
    let mut player = page.join().await;
    let writer = player.client.open_stream("upload").unwrap();
    let reader = page.side.wait_for(&mut player, "a stream", |player| player.reader.take()).await;
    assert_eq!(reader.name(), "download");
    streams::exchange(&page.side, &mut player, writer, reader, 1).await
}
