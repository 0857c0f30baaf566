//! What a frame of a server costs when none of its entities changes.

use onrep_bevy::ActorComponent;
use onrep_bevy::bevy_app::App;
use onrep_bevy::bevy_ecs::{self, component::Component};
use onrep_bevy::prelude::Actor;
use onrep_workloads::{Report, Samples, WARM_UP_TICKS, process_cpu};

use super::Walker;
use super::app::dedicated;

#[derive(Actor, Component, Default)]
#[component(immutable)]
struct Statue {
    #[rep(position)]
    pos: [f32; 3],
}

fn crowd<T: ActorComponent>(count: usize) -> App {
    let mut app = dedicated::<T>();
    app.world_mut().spawn_batch((0..count).map(|_| T::default()));
    for _ in 0..WARM_UP_TICKS {
        app.update();
    }
    app
}

pub fn measure(count: usize, ticks: usize, report: &mut Report) {
    let mut rows = [
        ("empty_frame_ms", crowd::<Walker>(0)),
        ("idle_frame_ms", crowd::<Walker>(count)),
        ("idle_immutable_frame_ms", crowd::<Statue>(count)),
    ]
    .map(|(key, app)| (key, app, Samples::default()));
    for _ in 0..ticks {
        for (_, app, samples) in &mut rows {
            samples.push(process_cpu(|| app.update()).1);
        }
    }
    for (key, _, samples) in rows {
        report.set(key, samples.median_ms());
    }
}
