//! The server of `live`, as a Bevy game would write it.

use std::time::Duration;

use anyhow::Result;
use onrep::link::Connection;
use onrep_bevy::bevy_app::prelude::*;
use onrep_bevy::bevy_ecs::{self, prelude::*};
use onrep_bevy::bevy_time::{Fixed, Time, TimeUpdateStrategy};
use onrep_bevy::prelude::*;
use onrep_bevy::{ActorComponent, onrep::link::Listener};
use onrep_workloads::{TICK, process_cpu};

use super::{GAME, Host, Walker, Writes};

/// The bench adds each connection itself.
struct NoListener;

impl Listener for NoListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        None
    }
}

/// A dedicated server, each of whose frames is one tick.
pub fn dedicated<T: ActorComponent>() -> App {
    let mut app = App::new();
    app.add_plugins(OnrepPlugin::new(GAME))
        .add_actor::<T>()
        .start_session(Session::dedicated(NoListener))
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    // This starts the clock, and has no step.
    app.update();
    app
}

#[derive(Resource, Default)]
struct Script {
    /// By key.
    entities: Vec<Entity>,
    writes: Writes,
    /// The CPU time that the last writes took.
    cost: Duration,
}

fn write(mut script: ResMut<'_, Script>, mut walkers: Query<'_, '_, &mut Walker>) {
    script.cost = process_cpu(|| {
        for (key, plain) in script.writes.iter() {
            if let Ok(mut walker) = walkers.get_mut(script.entities[*key]) {
                walker.write(plain);
            }
        }
    })
    .1;
}

fn admit(login: On<'_, '_, LoginRequested>, mut net: NetServer<'_>) -> bevy_ecs::error::Result {
    Ok(net.accept(login.id, ClientId::new(login.token.parse()?))?)
}

pub struct InApp(App);

impl InApp {
    pub fn new(walkers: impl Iterator<Item = Walker>) -> Self {
        let mut app = dedicated::<Walker>();
        let entities = app.world_mut().spawn_batch(walkers).collect();
        app.insert_resource(Script { entities, ..Script::default() })
            .add_systems(FixedUpdate, write)
            .add_observer(admit);
        Self(app)
    }
}

impl Host for InApp {
    fn add_connection(&mut self, connection: Box<dyn Connection>) {
        self.0.world_mut().with_server(|server, _| server.add_connection(connection));
    }

    fn tick(&mut self, _: Duration, writes: &Writes) -> Result<Duration> {
        self.0.world_mut().resource_mut::<Script>().writes = writes.clone();
        let ((), frame) = process_cpu(|| self.0.update());
        Ok(frame.saturating_sub(self.0.world().resource::<Script>().cost))
    }
}
