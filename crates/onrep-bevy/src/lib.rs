//! [onrep] for Bevy. Each actor is an entity, and its struct is a component: what a system writes on
//! the server reaches the same component on each client.
//!
//! ```
//! # use onrep_bevy::{bevy_app::prelude::*, bevy_ecs::{self, prelude::*}};
//! use onrep_bevy::{onrep::link::Conditions, prelude::*, testing::Apps};
//!
//! #[derive(Actor, Component, Default)]
//! struct Door {
//!     #[rep]
//!     is_open: bool,
//! }
//!
//! fn game(app: &mut App) {
//!     app.add_plugins(OnrepPlugin::new("doors"))
//!         .add_actor::<Door>()
//!         .add_observer(admit_everyone)
//!         .add_systems(FixedUpdate, open_doors.run_if(is_server));
//! }
//!
//! fn open_doors(mut doors: Query<&mut Door, Added<Door>>) {
//!     for mut door in &mut doors {
//!         door.is_open = true;
//!     }
//! }
//!
//! let mut apps = Apps::dedicated(game); // a server, and clients on simulated links
//! let player = apps.add_client(Conditions::default().loss(0.1));
//! apps.server.world_mut().spawn(Door::default());
//! apps.run_until(|apps| {
//!     let world = apps.clients[player].world_mut();
//!     world.query::<&Door>().iter(world).any(|door| door.is_open)
//! });
//! ```
//!
//! `docs/bevy.md` in the repository is the manual.
//!
//! | To | See |
//! | --- | --- |
//! | Set up | [`OnrepPlugin`], [`OnrepApp`], [`Session`], [`NetState`], [`NetSystems`] |
//! | Spawn, own and find actors | [`OwnedBy`], [`SpawnOptions`], [`Actors`], [`ActorId`] |
//! | Tell the sides apart | [`Authority`], [`Autonomous`], [`Simulated`], [`Mine`], [`Seen`], [`is_server`] |
//! | Make calls and give inputs | [`NetServer`], [`NetClient`], [`OnrepCommands`], [`OnrepWorld`], [`Awaiting`] |
//! | Hear of things | [`Called`], [`LoginRequested`], [`Joined`], [`Despawned`], [`TriggerFromHandler`] |
//! | Measure and test | [`diagnostics`], [`testing`] |
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `bevy-0-19` (default), `bevy-0-20` | That version of Bevy, with its vectors as fields. The later one wins. |
//! | `quic` (default), `web`, `http`, `threads`, `agones`, `tickets`, `metrics` | The features of onrep with these names. |

#[cfg(not(any(feature = "bevy-0-19", feature = "bevy-0-20")))]
compile_error!("turn on the feature of your version of Bevy: `bevy-0-19` or `bevy-0-20`");

/// Gives the crates of one version of Bevy their usual names, which Bevy's macros expect.
macro_rules! bevy_crates {
    ($version:meta: $($versioned:ident as $name:ident),*) => {$(
        /// The part of Bevy that this is built on, for a crate that does not depend on `bevy`.
        #[cfg($version)]
        #[doc(no_inline)]
        pub extern crate $versioned as $name;
    )*};
}

bevy_crates!(all(feature = "bevy-0-19", not(feature = "bevy-0-20")):
    bevy_app_0_19 as bevy_app,
    bevy_diagnostic_0_19 as bevy_diagnostic,
    bevy_ecs_0_19 as bevy_ecs,
    bevy_math_0_19 as bevy_math,
    bevy_platform_0_19 as bevy_platform,
    bevy_state_0_19 as bevy_state,
    bevy_time_0_19 as bevy_time,
    bevy_transform_0_19 as bevy_transform
);
bevy_crates!(feature = "bevy-0-20":
    bevy_app_0_20 as bevy_app,
    bevy_diagnostic_0_20 as bevy_diagnostic,
    bevy_ecs_0_20 as bevy_ecs,
    bevy_math_0_20 as bevy_math,
    bevy_platform_0_20 as bevy_platform,
    bevy_state_0_20 as bevy_state,
    bevy_time_0_20 as bevy_time,
    bevy_transform_0_20 as bevy_transform
);

mod actors;
mod app;
mod batches;
mod client;
mod commands;
mod compat;
mod components;
pub mod diagnostics;
mod direct;
mod events;
mod exchange;
mod handlers;
mod kinds;
mod level;
mod params;
mod plugin;
mod queue;
mod replies;
mod server;
mod session;
mod sides;
pub mod testing;
mod time;
mod transforms;

pub use actors::Actors;
pub use app::OnrepApp;
pub use commands::OnrepCommands;
pub use components::{
    ActorId, Authority, Autonomous, DrivenInput, Mine, OwnedBy, Seen, Simulated, SpawnOptions,
};
pub use direct::OnrepWorld;
pub use events::{
    Called, ComponentCalled, Despawned, Disconnected, Failed, Joined, Left, LoginRequested,
    OtherClientEvent, OtherServerEvent, Reconcile, ServerStarted,
};
pub use handlers::TriggerFromHandler;
pub use kinds::ActorComponent;
pub use params::{NetClient, NetServer, admit_everyone};
pub use plugin::{NetSystems, OnrepPlugin};
pub use replies::{Answer, Awaiting, Replied};
pub use session::{NetState, Session};
pub use sides::{has_player, is_server};

/// All of onrep, with macros that need no dependency but this crate.
///
/// After `use onrep_bevy::onrep;` the examples of onrep's manual work as they are written.
pub mod onrep {
    #[doc(no_inline)]
    pub use ::onrep::*;
    /// onrep's derive of this name. It also lets the plug-in copy the struct, so each field has to be `Clone`.
    #[doc(inline)]
    pub use onrep_derive::BevyActor as Actor;
    /// onrep's derive of this name.
    #[doc(inline)]
    pub use onrep_derive::BevyReplicate as Replicate;
    /// onrep's attribute of this name.
    #[doc(inline)]
    pub use onrep_derive::bevy_rpcs as rpcs;
}

/// What most games need. It can be imported beside `bevy::prelude::*`.
pub mod prelude {
    #[doc(hidden)]
    pub use onrep_derive::{client, multicast, server};

    #[cfg(feature = "quic")]
    #[doc(no_inline)]
    pub use crate::onrep::quic;
    #[doc(no_inline)]
    pub use crate::onrep::{
        Actor, AnyRef, ClientConfig, ClientId, Context, Driven, Group, Movement, Placement, Pose,
        Predict, Ref as ActorRef, Replicate, ServerConfig, Verdict, World as ActorWorld, rpcs,
    };
    #[doc(no_inline)]
    pub use crate::{
        ActorId, Actors, Answer, Authority, Autonomous, Awaiting, Called, ComponentCalled,
        Despawned, Disconnected, DrivenInput, Joined, Left, LoginRequested, Mine, NetClient,
        NetServer, NetState, NetSystems, OnrepApp, OnrepCommands, OnrepPlugin, OnrepWorld, OwnedBy,
        Reconcile, Replied, Seen, ServerStarted, Session, Simulated, SpawnOptions,
        TriggerFromHandler, admit_everyone, has_player, is_server,
    };
}

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::kinds::{CallProbe, CallTrigger, Field, HasCalls, Mirrored, NoCalls};
}
