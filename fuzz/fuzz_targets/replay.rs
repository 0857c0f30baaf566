//! A replay, to a playback and to the inspector. Its checksums are repaired first, so that mutations get past
//! them. An input may leave the schema out, which would otherwise take most mutations.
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

static SCHEMA: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let file = record(0);
    // Its first byte says that there is no viewer.
    file[chunks::read(&file)[0].payload.clone()][1..].to_vec()
});

/// Repairs a file, with an edit to its first chunk's payload.
fn with_head(file: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let file = chunks::repair(file);
    let Some(head) = chunks::read(&file).into_iter().next() else { return file };
    let mut payload = file[head.payload.clone()].to_vec();
    edit(&mut payload);
    let chunk = chunks::write(head.kind, [head.start, head.end], &payload);
    [&file[..chunks::PREAMBLE.len()], &chunk, &file[head.payload.end..]].concat()
}

fn honest(seed: u8) -> Vec<u8> {
    let left_out = if seed % 8 == 7 { 0 } else { SCHEMA.len() };
    let file = record(seed);
    assert!(play(Replay::from_bytes(&file[..]).unwrap()));
    with_head(&file, |head| head.truncate(head.len() - left_out))
}

/// A replay of each kind, and clips, which start with a keyframe.
fn record(seed: u8) -> Vec<u8> {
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

/// False if it was refused at any point.
fn play(replay: Replay) -> bool {
    let duration = replay.duration();
    let config = ClientConfig::default().max_world_bytes(1 << 20);
    let Ok(mut playback) = Playback::new(&PROTOCOL, replay, config) else { return false };
    let mut is_sound = true;
    zoo::place(playback.world_mut(), "front");
    let mut now = Duration::ZERO;
    let mut run = |playback: &mut Playback, frames, frame| {
        for _ in 0..frames {
            now += frame;
            playback.receive(now);
            while let Some(event) = playback.next_event() {
                match event {
                    ClientEvent::Call(call) => zoo::answer(call),
                    ClientEvent::Disconnected(_) => is_sound = false,
                    _ => {}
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
    is_sound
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

/// Puts an extreme in place of one number of a chunk. A change of bytes seldom does, and breaks the frame when
/// it changes a length.
fn with_extreme(file: &[u8], rng: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let mut candidates = chunks::read(file);
    candidates.retain(|chunk| chunk.kind != chunks::HEAD && !chunk.payload.is_empty());
    let chunk = rng.choice(candidates)?;
    let mut numbers: Vec<_> =
        file[chunk.payload.clone()].split_inclusive(|it| *it < 0x80).collect();
    let extreme = u64::MAX >> rng.choice([0, 0, 1, 8, 9, 18, 32, 33, 48, 56, 61, 62])?;
    let extreme = chunks::numbers([extreme - rng.u64(..3)]);
    let position = rng.usize(..numbers.len());
    numbers[position] = &extreme;
    let new = chunks::write(chunk.kind, [chunk.start, chunk.end], &numbers.concat());
    let first = chunk.payload.start - chunks::HEADER_BYTES;
    Some([&file[..first], &new, &file[chunk.payload.end..]].concat())
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    match with_extreme(&data[..size], &mut rng) {
        Some(file) if file.len() <= max_size && rng.bool() => {
            data[..file.len()].copy_from_slice(&file);
            file.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("replay", honest), |input: &[u8]| {
    let file = with_head(input, |head| {
        if !head.contains(&b'{') {
            head.extend(&*SCHEMA);
        }
    });
    match Replay::from_bytes(&file[..]) {
        Ok(replay) => _ = play(replay),
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    }
    inspect(Replay::from_bytes(file).unwrap());
});
