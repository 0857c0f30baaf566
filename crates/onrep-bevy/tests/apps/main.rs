//! The plug-in as a game sees it: a server's app and its clients' apps, over lossy links.

mod actors;
mod calls;
mod cluster;
mod diagnostics;
mod game;
mod hierarchy;
mod inputs;
mod levels;
mod markers;
mod mistakes;
mod play;
#[cfg(feature = "quic")]
mod quic;
mod saves;
mod sessions;
mod simulation;
mod transforms;

/// What a game gets from `bevy::prelude::*` and the plug-in's prelude.
mod prelude {
    pub use std::time::Duration;

    pub use onrep_bevy::bevy_app::prelude::*;
    pub use onrep_bevy::bevy_ecs::{self, prelude::*};
    pub use onrep_bevy::bevy_math::prelude::*;
    pub use onrep_bevy::bevy_state::prelude::*;
    pub use onrep_bevy::bevy_time::prelude::*;
    pub use onrep_bevy::bevy_transform::prelude::*;
    pub use onrep_bevy::onrep::{self, link::Conditions};
    pub use onrep_bevy::prelude::*;
    pub use onrep_bevy::testing::Apps;

    pub use crate::game::*;
    pub use crate::play::*;
}
