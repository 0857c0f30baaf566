//! The scoreboard, with each player in its own colour.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::common_conditions::on_real_timer;

use super::{PANEL, colour_of, font, panel};
use crate::controls::Me;
use crate::player::{MAX_NAME, Player};
use crate::scores::ranked;

/// A `Player` changes whenever it moves, so `Changed` would lay the text out in every frame.
const REFRESH: Duration = Duration::from_millis(250);

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_scoreboard)
        .add_systems(Update, fill_scoreboard.run_if(on_real_timer(REFRESH)));
}

#[derive(Component)]
struct Scoreboard;

fn spawn_scoreboard(mut commands: Commands) {
    commands.spawn((
        Node { right: px(12), top: px(12), ..panel() },
        PANEL,
        children![(Scoreboard, Text::default(), font(15.0))],
    ));
}

fn fill_scoreboard(
    board: Single<Entity, With<Scoreboard>>,
    players: Query<&Player>,
    me: Option<Single<&Player, Me>>,
    mut commands: Commands,
) {
    commands.entity(*board).despawn_children().with_children(|board| {
        board.spawn((TextSpan(format!("{:MAX_NAME$}   kills deaths", "SCORES")), font(15.0)));
        for player in ranked(players) {
            let is_me = me.as_ref().is_some_and(|me| std::ptr::eq(**me, player));
            let mark = if is_me { '>' } else { ' ' };
            let Player { name, kills, deaths, .. } = player;
            let row = format!("\n{mark} {name:MAX_NAME$} {kills:5} {deaths:6}");
            board.spawn((TextSpan(row), font(15.0), TextColor(colour_of(player))));
        }
    });
}
