//! The network overlay, which reads onrep's figures from Bevy's own diagnostics.

use std::time::Duration;

use bevy::diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy::prelude::*;
use bevy::time::common_conditions::on_real_timer;
use onrep_bevy::diagnostics;
use onrep_bevy::prelude::*;

use super::{PANEL, font, panel};

/// Slow enough to read.
const REFRESH: Duration = Duration::from_millis(250);

/// An app that lacks a side has no values for it, so only a host shows the last three.
const ROWS: [(&str, DiagnosticPath); 10] = [
    ("round trip", diagnostics::ROUND_TRIP),
    ("loss", diagnostics::LOSS),
    ("drawn behind", diagnostics::INTERPOLATION_DELAY),
    ("received", diagnostics::RECEIVE_RATE),
    ("sent", diagnostics::SEND_RATE),
    ("corrections", diagnostics::CORRECTIONS),
    ("actors", diagnostics::ACTORS),
    ("guests", diagnostics::CLIENTS),
    ("to guests", diagnostics::SERVER_SEND_RATE),
    ("worst trip", diagnostics::SERVER_WORST_ROUND_TRIP),
];

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_overlay)
        .add_systems(Update, fill_overlay.run_if(on_real_timer(REFRESH)));
}

#[derive(Component)]
struct Overlay;

fn spawn_overlay(mut commands: Commands) {
    commands.spawn((
        Node { left: px(12), top: px(12), ..panel() },
        PANEL,
        children![(Overlay, Text::new("NETWORK"), font(15.0))],
    ));
}

fn fill_overlay(
    store: Res<DiagnosticsStore>,
    state: Res<State<NetState>>,
    mut overlay: Single<&mut Text, With<Overlay>>,
) {
    let mut text = format!("NETWORK {:?}", state.get());
    for (label, path) in &ROWS {
        // The store keeps its last values after a session.
        if *state.get() == NetState::Online
            && let Some(diagnostic) = store.get(path)
            && let Some(value) = diagnostic.value()
        {
            text += &format!("\n{label:12} {value:6.0} {:3}", diagnostic.suffix);
        }
    }
    overlay.set_if_neq(Text(text));
}
