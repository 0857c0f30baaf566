//! A replay, to a playback and to the inspector. Its checksums are repaired first, so that mutations get past
//! them.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::{Playback, Replay, Sink};
use onrep::testing::Harness;
use onrep_core::__internal::{Inspected, Inspector};
use onrep_fuzz::{action_zoo, chunks, zoo};

static PROTOCOL: LazyLock<Protocol> =
    LazyLock::new(|| action_zoo::with_types(zoo::types()).build().unwrap());

/// A replay of each kind, and clips, which start with a keyframe.
fn honest(seed: u8) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mut net = Harness::new(&PROTOCOL);
    net.set_tick(zoo::TICK);
    let player = net.add_client(Default::default());
    let world = net.world();
    zoo::place(world, "front");
    zoo::set_up(world);
    zoo::join(world, player, &mut rng);
    action_zoo::set_up(world);
    action_zoo::join(world, player);
    net.run_until_synced();

    let (kept, ticks) = if seed.is_multiple_of(4) { (4, 80) } else { (100, seed % 20 + 2) };
    let sink = Sink::ring(zoo::TICK * kept);
    let ring = match seed % 3 {
        0 => net.server().record(sink),
        1 => net.server().record_view(player, sink),
        _ => net.client(player).record(sink),
    };
    for _ in 0..ticks {
        zoo::serve(net.server(), player, &mut rng);
        action_zoo::serve(net.server(), player, &mut rng);
        net.step();
        if rng.u8(..8) == 0 {
            ring.mark("goal");
        }
    }
    let mut bytes = Vec::new();
    ring.clip().unwrap().write_to(&mut bytes).unwrap();
    bytes
}

fn play(replay: Replay) {
    let duration = replay.duration();
    let config = ClientConfig::default().max_world_bytes(1 << 20);
    let Ok(mut playback) = Playback::new(&PROTOCOL, replay, config) else { return };
    zoo::place(playback.world_mut(), "front");
    let mut now = Duration::ZERO;
    let mut run = |playback: &mut Playback, frames, frame| {
        for _ in 0..frames {
            now += frame;
            playback.receive(now);
            while let Some(event) = playback.next_event() {
                if let ClientEvent::Call(call) = event {
                    zoo::answer(call);
                }
            }
            for level in playback.world().unplaced_levels() {
                zoo::place_level(playback.world_mut(), level);
            }
            for (prop, _) in playback.world().iter::<action_zoo::Prop>() {
                _ = playback.world().pose(prop);
            }
            assert!(playback.position() <= duration);
            _ = playback.is_finished();
        }
    };
    run(&mut playback, 10, duration / 8);
    for position in [duration / 2, duration] {
        _ = playback.seek(position);
        run(&mut playback, 3, zoo::TICK);
    }
}

fn inspect(replay: Replay) {
    let middle = replay.duration() / 2;
    let mut inspector = Inspector::new(replay);
    let check = |json: &str| assert!(!json.contains('\n'));
    if inspector.seek(middle).is_err() {
        return;
    }
    while let Ok(Some((_, event))) = inspector.next_event() {
        if let Inspected::Call { arguments, .. } = event {
            check(&arguments);
        }
    }
    _ = inspector.game_time();
    for actor in inspector.ids().filter_map(|id| inspector.actor(id)) {
        check(&actor.fields());
    }
}

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("replay", honest), |input: &[u8]| {
    let file = chunks::repair(input);
    match Replay::from_bytes(&file[..]) {
        Ok(replay) => play(replay),
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    }
    inspect(Replay::from_bytes(file).unwrap());
});
