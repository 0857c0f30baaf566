//! Where the plug-in's work stands in Bevy's schedules.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_time::{Fixed, Time, TimePlugin, TimeSystems};
use bevy_transform::TransformSystems;

use crate::actors::Actors;
use crate::exchange::{Records, exchange, show};
use crate::kinds::Kinds;
use crate::queue::{self, Queue};
use crate::replies::deliver_replies;
use crate::session::{self, NetState, ProtocolName};
use crate::transforms::Showing;
use crate::{client, diagnostics, server};

/// Runs a game on onrep, as a dedicated server, a host, a standalone game or a client. Nothing happens until a
/// [`Session`](crate::Session) starts.
///
/// Add it after `DefaultPlugins` or `MinimalPlugins`, since it adds Bevy's plug-ins for time and states if the app
/// lacks them.
#[derive(Clone, Debug)]
pub struct OnrepPlugin {
    name: String,
}

impl OnrepPlugin {
    /// A client whose `name` differs from the server's is refused.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

/// The plug-in's systems, in the order of a frame. `FixedUpdate` and `Update` need no ordering against them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `PreUpdate`: the player's client receives, and its events are triggered.
    Receive,
    /// In `FixedFirst`: each `Transform` gets its true pose, the server receives, and its events are triggered.
    BeginStep,
    /// In `FixedLast`: spawns, inputs and other commands take effect, and the server sends its tick.
    EndStep,
    /// In `RunFixedMainLoop`, after the fixed steps: each `Transform` gets its drawn pose.
    Draw,
    /// In `PostUpdate`, before transforms propagate: commands take effect, and the player's client sends.
    Send,
    /// In `Last`: an `AppExit` ends the session. Save before this.
    Exit,
}

impl Plugin for OnrepPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<TimePlugin>() {
            app.add_plugins(TimePlugin);
        }
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        app.insert_resource(ProtocolName(self.name.clone()))
            .init_resource::<Actors>()
            .init_resource::<Kinds>()
            .init_resource::<Queue>()
            .init_resource::<Records>()
            .init_state::<NetState>()
            .add_observer(queue::on_insert_owner)
            .add_observer(queue::on_remove_owner)
            .add_observer(queue::spare_attached_actors);

        let receive = (client::receive, deliver_replies, session::follow_state).chain();
        let begin_step = (show_truth, server::begin_step).chain();
        let send = (server::tick_if_stalled, client::send).chain();
        app.add_systems(PreStartup, session::start_next)
            .add_systems(First, session::start_next.after(TimeSystems))
            .add_systems(PreUpdate, receive.in_set(NetSystems::Receive))
            .add_systems(FixedFirst, begin_step.in_set(NetSystems::BeginStep))
            .add_systems(FixedLast, end_step.in_set(NetSystems::EndStep))
            .add_systems(RunFixedMainLoop, draw.in_set(NetSystems::Draw))
            .add_systems(PostUpdate, send.in_set(NetSystems::Send))
            .add_systems(Last, end_on_exit.in_set(NetSystems::Exit))
            .configure_sets(
                RunFixedMainLoop,
                NetSystems::Draw.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop),
            )
            .configure_sets(PostUpdate, NetSystems::Send.before(TransformSystems::Propagate));
        diagnostics::add_to(app);
    }
}

fn show_truth(world: &mut World) {
    show(world, Showing::True);
}

fn end_step(world: &mut World) {
    exchange(world, server::send);
}

fn draw(world: &mut World) {
    let fraction = world.resource::<Time<Fixed>>().overstep_fraction();
    show(world, Showing::Drawn(fraction));
}

/// Some runners never drop the app, and the other side would then wait for a timeout.
fn end_on_exit(mut exits: MessageReader<'_, '_, AppExit>, mut commands: Commands<'_, '_>) {
    if exits.read().next().is_some() {
        commands.queue(|world: &mut World| session::end(world, ""));
    }
}
