//! The least that a swarm tick could cost: compare, encode each change once, copy it to each client.
//!
//! It keeps nothing for a client, so it could survive no loss and hide nothing.

use std::hint::black_box;

use anyhow::{Context, Result};
use onrep_workloads::{Options, Samples, Scene, WARM_UP_TICKS, process_cpu};

pub fn tick_ms(options: &Options) -> Result<f64> {
    let mut scene = Scene::new(options)?;
    let mut shadows = scene.actors().to_vec();
    let (mut encoded, mut clients) = (Vec::new(), vec![Vec::new(); options.client_count()]);
    let mut samples = Samples::default();
    for _ in 0..WARM_UP_TICKS + options.tick_count() {
        scene.step();
        let ((), time) = process_cpu(|| {
            let writes = scene.writes();
            encoded.clear();
            for index in writes
                .moves
                .iter()
                .map(|step| step.actor)
                .chain(writes.healths.iter().map(|change| change.actor))
            {
                let (actor, shadow) = (&scene.actors()[index], &mut shadows[index]);
                encoded.extend((index as u16).to_le_bytes());
                for (new, old) in
                    actor.pos.iter().zip(&mut shadow.pos).chain([(&actor.yaw, &mut shadow.yaw)])
                {
                    if std::mem::replace(old, *new) != *new {
                        encoded.extend(new.to_le_bytes());
                    }
                }
                if std::mem::replace(&mut shadow.health, actor.health) != actor.health {
                    encoded.extend(actor.health.to_le_bytes());
                }
                black_box(actor.team != shadow.team || actor.name != shadow.name);
            }
            clients.iter_mut().for_each(|client| client.clone_from(&encoded));
            black_box(&clients);
        });
        samples.push(time);
    }
    samples.median_ms().context("no ticks ran")
}
