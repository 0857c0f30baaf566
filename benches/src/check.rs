//! Comparing clients with the scene, which shares no state with onrep.

use std::collections::{HashMap, VecDeque};

use onrep::prelude::*;
use onrep_workloads::{Actor as Plain, Options, Scene, TICK};

use crate::actors::Unit;

/// An actor may stay this many times the view distance away, by the server's default margin.
const MARGIN: f32 = 1.1001;

/// Whether a client has every actor that it should, none that it should not, and all of them right.
pub fn is_right<U: Unit>(world: &World, scene: &Scene, options: &Options, client: usize) -> bool {
    let actors = scene.actors();
    let in_margin = |actor: &Plain| {
        scene.viewer(client).zip(options.workload.view_distance()).is_some_and(|(viewer, range)| {
            let from = actors[viewer].pos;
            (actor.pos[0] - from[0]).hypot(actor.pos[2] - from[2]) <= range * MARGIN
        })
    };
    let mut held = vec![false; actors.len()];
    let all_right = world.iter::<U>().all(|(_, replica)| {
        let replica = replica.to_plain();
        Plain::index_of(&replica.name).is_some_and(|index| {
            !std::mem::replace(&mut held[index], true)
                && actors[index].matches(&replica, U::QUANTISED)
                && (scene.sees(client, index) || in_margin(&actors[index]))
        })
    });
    all_right && (0..actors.len()).all(|index| held[index] || !scene.sees(client, index))
}

/// The ticks that a replica may be behind: the one-way delay, and one more.
pub fn allowed_lag(options: &Options) -> usize {
    (f64::from(options.rtt) / 2000.0 / TICK.as_secs_f64()) as usize + 1
}

/// The actors written in each recent tick, to see that no replica falls behind.
#[derive(Default)]
pub struct Recent(VecDeque<HashMap<usize, Plain>>);

impl Recent {
    /// Notes the scene's last writes, and says whether those of `lag` ticks ago have all arrived.
    pub fn keeps_up<U: Unit>(
        &mut self,
        world: &World,
        units: &[Ref<U>],
        scene: &Scene,
        lag: usize,
    ) -> bool {
        let writes = scene.writes();
        let written = writes.moves.iter().map(|step| step.actor);
        let written = written.chain(writes.healths.iter().map(|change| change.actor));
        self.0.push_back(written.map(|index| (index, scene.actors()[index].clone())).collect());
        if self.0.len() <= lag {
            return true;
        }
        let keeps_up = self.0[0].keys().all(|index| match world.get(units[*index]) {
            Ok(replica) => {
                let (replica, mut versions) =
                    (replica.to_plain(), self.0.iter().filter_map(|tick| tick.get(index)));
                versions.any(|version| version.matches(&replica, U::QUANTISED))
            }
            Err(_) => scene.viewer(0).is_some(),
        });
        self.0.pop_front();
        keeps_up
    }
}
