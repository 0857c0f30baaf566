//! A small 3D shooter on `onrep-bevy`, in metres, with y up.
//!
//! A dedicated server, a host and a client all add the same [`GamePlugin`], which needs no window.
//! They differ only in the [`Session`] that they start.

pub mod bots;
pub mod buggy;
pub mod controls;
pub mod level;
pub mod life;
mod movement;
pub mod platform;
pub mod player;
pub mod scores;
mod seats;
pub mod shooting;
#[cfg(feature = "window")]
pub mod window;

use std::time::Duration;

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::level::Level;

/// The length of one input, one `FixedUpdate` and one tick of the server.
pub const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// As many as the scoreboard has room for, beside the bots.
pub const MAX_PLAYERS: usize = 12;

/// The game's rules. Add it after `DefaultPlugins` or `MinimalPlugins`.
pub struct GamePlugin {
    /// How many bots to add, if this app comes to be the server.
    pub bots: u8,
}

impl Plugin for GamePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(OnrepPlugin::new("shooter"))
            .init_resource::<Level>()
            .insert_resource(bots::BotCount(self.bots))
            .add_observer(admit_everyone)
            .add_plugins((
                player::plugin,
                platform::plugin,
                buggy::plugin,
                seats::plugin,
                shooting::plugin,
                life::plugin,
                bots::plugin,
                controls::plugin,
            ));
    }
}

/// Gives a session of any kind what the game needs.
pub fn configure(session: Session) -> Session {
    // A predicted step cannot reach Bevy's resources, so onrep's worlds get the level too.
    session
        .resource(Level::default())
        .server_config(ServerConfig::default().max_clients(MAX_PLAYERS))
}

// The manual's examples need all of Bevy, which only this crate builds.
#[cfg(all(doctest, feature = "window"))]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
