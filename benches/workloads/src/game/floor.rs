//! The *pair floor*: the least that a tick could cost a server that treats each client apart.
//!
//! It encodes each change once, and then spends a counter and a copy on each client and change. It
//! compares nothing, survives no loss and keeps to no budget.

use std::hint::black_box;

use super::{Action, Body, Game, GameOptions};
use crate::{POSITION_STEP, Samples, WARM_UP_TICKS, process_cpu};

/// The bytes of one change.
type Record = [u8; 8];

/// The median time of the floor's tick on a workload, in milliseconds.
pub fn pair_floor_ms(options: &GameOptions) -> Option<f64> {
    let mut game = Game::new(options);
    let mut packets = vec![Vec::<Record>::new(); options.client_count()];
    // By key, and then by client.
    let mut counters: Vec<Vec<u32>> = Vec::new();
    let mut samples = Samples::default();
    for tick in 0..WARM_UP_TICKS + options.tick_count() {
        let mut changed = Vec::new();
        for action in game.actions() {
            match *action {
                Action::Spawn(key) => {
                    counters.push(vec![0; packets.len()]);
                    changed.push(key);
                }
                Action::Write(key) => changed.push(key),
                Action::Despawn(key) => counters[key] = Vec::new(),
                Action::Multicast { .. } => {}
            }
        }
        changed.sort_unstable();
        changed.dedup();
        let ((), time) = process_cpu(|| {
            packets.iter_mut().for_each(Vec::clear);
            for &key in &changed {
                let record = game.body(key).map_or([0; 8], |body| encode(key, body));
                for (counter, packet) in counters[key].iter_mut().zip(&mut packets) {
                    *counter += 1;
                    packet.push(record);
                }
            }
            black_box((&packets, &counters));
        });
        if tick >= WARM_UP_TICKS {
            samples.push(time);
        }
        game.step();
    }
    samples.median_ms()
}

/// The low bits of the key and of three numbers.
fn encode(key: usize, body: &Body) -> Record {
    let numbers = match body {
        Body::Walker(actor) => &actor.pos[..],
        Body::Player(player) => &player.pos[..],
        Body::Projectile(projectile) => &projectile.pos[..],
        Body::Wide(wide) => &wide.floats[..3],
    };
    let steps = numbers.iter().map(|number| (number / POSITION_STEP).round() as i32 as u16);
    steps.fold(u64::from(key as u16), |word, step| word << 16 | u64::from(step)).to_le_bytes()
}
