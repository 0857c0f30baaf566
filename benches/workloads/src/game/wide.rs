//! `wide`: actors with many fields, of which few change.

use fastrand::Rng;

use super::{Body, Stage, WIDE_FIELDS, Wide, pick, within};

const CHANGED_FIELDS: usize = 3;

pub(super) fn spawn(count: usize, rng: &mut Rng, stage: &mut Stage) {
    for _ in 0..count {
        stage.spawn(Body::Wide(Wide {
            floats: std::array::from_fn(|_| within(rng, 100.0)),
            integers: std::array::from_fn(|_| rng.u32(10_000..20_000)),
            flags: std::array::from_fn(|_| rng.bool()),
        }));
    }
}

pub(super) fn step(rng: &mut Rng, stage: &mut Stage) {
    for key in 0..stage.bodies.len() {
        if rng.u8(..4) == 0
            && let Some(Body::Wide(actor)) = stage.write(key)
        {
            let mut fields = Vec::with_capacity(CHANGED_FIELDS);
            while fields.len() < CHANGED_FIELDS {
                let field = pick(rng, 3 * WIDE_FIELDS);
                if !fields.contains(&field) {
                    fields.push(field);
                    change(actor, field, rng);
                }
            }
        }
    }
}

fn change(actor: &mut Wide, field: usize, rng: &mut Rng) {
    let position = field % WIDE_FIELDS;
    let sign = if rng.bool() { 1 } else { -1 };
    match field / WIDE_FIELDS {
        // Always by more than a step, so that every write is a change.
        0 => actor.floats[position] += sign as f32 * (0.02 + rng.f32() * 0.98),
        1 => {
            let step = sign * rng.i32(1..=50);
            actor.integers[position] = actor.integers[position].wrapping_add_signed(step);
        }
        _ => actor.flags[position] ^= true,
    }
}
