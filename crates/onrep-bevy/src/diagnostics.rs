//! onrep's statistics, in Bevy's `DiagnosticsStore`. Each is measured ten times a second, in an app that has its side.
//!
//! A host has both sides. Its own player's link is in memory, so the server's figures leave that player out.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_diagnostic::{
    Diagnostic, DiagnosticPath, Diagnostics, DiagnosticsStore, RegisterDiagnostic,
};
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_time::common_conditions::on_real_timer;

use crate::actors::Actors;
use crate::session::NetState;
use crate::sides::{ClientSide, ServerSide};

/// A server's figures cost time for each client, so they are not taken in every frame.
const PERIOD: Duration = Duration::from_millis(100);

/// Declares each path, and the list of them with their units.
macro_rules! paths {
    ($($(#[$doc:meta])* $name:ident = $path:literal in $unit:literal;)*) => {
        $($(#[$doc])* pub const $name: DiagnosticPath = DiagnosticPath::const_new($path);)*
        const ALL: &[(DiagnosticPath, &str)] = &[$(($name, $unit)),*];
    };
}

paths! {
    /// How many actors have an entity.
    ACTORS = "onrep/actors" in "";
    /// The player's round trip, in milliseconds.
    ROUND_TRIP = "onrep/client/round_trip" in "ms";
    /// The share of state packets that the player has lost lately, in percent.
    LOSS = "onrep/client/loss" in "%";
    /// The bytes that the player sends a second.
    SEND_RATE = "onrep/client/send_rate" in "B/s";
    /// The bytes that the player receives a second.
    RECEIVE_RATE = "onrep/client/receive_rate" in "B/s";
    /// How many times the server has corrected the player's predictions.
    CORRECTIONS = "onrep/client/corrections" in "";
    /// How far in the past the player draws other actors at least, in milliseconds.
    INTERPOLATION_DELAY = "onrep/client/interpolation_delay" in "ms";
    /// How many remote clients the server has.
    CLIENTS = "onrep/server/clients" in "";
    /// The longest of their round trips, in milliseconds.
    SERVER_WORST_ROUND_TRIP = "onrep/server/worst_round_trip" in "ms";
    /// The highest of their losses, in percent.
    SERVER_WORST_LOSS = "onrep/server/worst_loss" in "%";
    /// The bytes that the server sends a second, to all of them.
    SERVER_SEND_RATE = "onrep/server/send_rate" in "B/s";
    /// The bytes that it receives a second, from all of them.
    SERVER_RECEIVE_RATE = "onrep/server/receive_rate" in "B/s";
    /// The changes that its last tick held back for lack of bandwidth, over all of them.
    SERVER_STARVED_ACTORS = "onrep/server/starved_actors" in "";
}

pub(crate) fn add_to(app: &mut App) {
    for (path, unit) in ALL {
        // onrep has smoothed them already.
        let diagnostic = Diagnostic::new(path.clone()).with_smoothing_factor(0.0);
        app.register_diagnostic(diagnostic.with_suffix(*unit));
    }
    app.add_systems(Last, measure.run_if(on_real_timer(PERIOD)));
    app.add_systems(OnEnter(NetState::Offline), forget);
}

/// An overlay would otherwise show the last figures of a session for ever.
fn forget(mut store: ResMut<'_, DiagnosticsStore>) {
    for (path, _) in ALL {
        if let Some(diagnostic) = store.get_mut(path) {
            diagnostic.clear_history();
        }
    }
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1_000.0
}

fn measure(
    server: Option<Res<'_, ServerSide>>,
    client: Option<Res<'_, ClientSide>>,
    actors: Res<'_, Actors>,
    mut diagnostics: Diagnostics<'_, '_>,
) {
    let mut add = |path: DiagnosticPath, value: f64| diagnostics.add_measurement(&path, || value);
    add(ACTORS, actors.len() as f64);
    if let Some(stats) = client.map(|side| side.client.stats()) {
        add(LOSS, stats.loss * 100.0);
        add(SEND_RATE, stats.send_rate);
        add(RECEIVE_RATE, stats.receive_rate);
        add(CORRECTIONS, stats.corrections as f64);
        if let Some(round_trip) = stats.round_trip {
            add(ROUND_TRIP, millis(round_trip));
        }
        if let Some(delay) = stats.interpolation_delay {
            add(INTERPOLATION_DELAY, millis(delay));
        }
    }
    if let Some(side) = server {
        let remote = side.server.clients().filter(|client| Some(*client) != side.host);
        let all: Vec<_> = remote.filter_map(|client| side.server.stats(client)).collect();
        let round_trip = all.iter().filter_map(|stats| stats.round_trip).max();
        add(CLIENTS, all.len() as f64);
        add(SERVER_WORST_ROUND_TRIP, millis(round_trip.unwrap_or_default()));
        add(SERVER_WORST_LOSS, all.iter().map(|stats| stats.loss * 100.0).fold(0.0, f64::max));
        // `sum` gives -0.0 for no clients, which an overlay would print with its sign.
        let total = |of: fn(&_) -> f64| all.iter().map(of).fold(0.0, |sum, next| sum + next);
        add(SERVER_SEND_RATE, total(|stats| stats.send_rate));
        add(SERVER_RECEIVE_RATE, total(|stats| stats.receive_rate));
        add(SERVER_STARVED_ACTORS, total(|stats| stats.starved_actors as f64));
    }
}
