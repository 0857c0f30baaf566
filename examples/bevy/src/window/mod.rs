//! All that draws or reads a device. It only reads actors, and never asks whether this app is a host.

mod camera;
mod devices;
mod hud;
mod models;
mod overlay;
mod scenery;
mod scoreboard;
mod status;
mod tracers;

use bevy::prelude::*;

use crate::player::Player;

/// Shows the game of a [`GamePlugin`](crate::GamePlugin), and lets a person play it.
pub fn plugin(app: &mut App) {
    app.add_plugins((
        scenery::plugin,
        models::plugin,
        camera::plugin,
        devices::plugin,
        tracers::plugin,
        hud::plugin,
        status::plugin,
        scoreboard::plugin,
        overlay::plugin,
    ));
}

/// Behind text, so that it can be read against the sky.
const PANEL: BackgroundColor = BackgroundColor(Color::srgba(0.03, 0.05, 0.09, 0.8));

fn colour_of(player: &Player) -> Color {
    Color::hsl(player.hue.into(), 0.85, 0.72)
}

/// A node with padding, for a corner of the window.
fn panel() -> Node {
    Node {
        position_type: PositionType::Absolute,
        padding: UiRect::axes(px(12), px(8)),
        border_radius: BorderRadius::all(px(6)),
        ..default()
    }
}

fn font(size: f32) -> TextFont {
    TextFont::from_font_size(size)
}

fn visible_if(is_visible: bool) -> Visibility {
    if is_visible { Visibility::Inherited } else { Visibility::Hidden }
}
