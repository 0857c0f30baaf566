//! The crosshair, the health bar, the line of help, and the flashes that tell of a hit.

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use super::{PANEL, font, panel, visible_if};
use crate::controls::Me;
use crate::life::{FULL_HEALTH, Hurt};
use crate::player::{Player, PlayerCall};

const HELP: &str = "WASD move | Space jump | mouse or arrows look | click or F fire | E buggy | Esc free the mouse";
const RED: Color = Color::srgba(1.0, 0.1, 0.05, 0.0);
/// The opacity that a flash loses in a second.
const FADE_RATE: f32 = 2.5;

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_hud)
        .add_systems(Update, (show_health, show_crosshair, fade_flashes))
        .add_observer(flash_at_hit)
        .add_observer(flash_at_hurt);
}

#[derive(Component)]
struct Crosshair;

#[derive(Component)]
struct HealthBar;

/// A border that fades.
#[derive(Component, Default)]
struct Flash {
    opacity: f32,
}

/// A ring round the crosshair.
#[derive(Component)]
#[require(Flash)]
struct HitMarker;

/// A frame round the window.
#[derive(Component)]
#[require(Flash)]
struct HurtFrame;

fn spawn_hud(mut commands: Commands) {
    let disc = |width: u8, border: u8| Node {
        position_type: PositionType::Absolute,
        width: px(width),
        height: px(width),
        margin: UiRect::AUTO,
        border: UiRect::all(px(border)),
        border_radius: BorderRadius::MAX,
        ..default()
    };
    let screen = Node { width: percent(100), height: percent(100), ..default() };
    commands.spawn((HurtFrame, Node { border: UiRect::all(px(10)), ..screen.clone() }));
    commands.spawn((
        Node {
            justify_content: JustifyContent::Center,
            align_items: AlignItems::Center,
            ..screen.clone()
        },
        children![
            (Crosshair, disc(7, 1), BackgroundColor(Color::WHITE), BorderColor::all(Color::BLACK)),
            (HitMarker, disc(34, 3)),
        ],
    ));
    commands.spawn((
        Node { left: px(12), bottom: px(52), width: px(240), height: px(28), ..panel() },
        PANEL,
        children![(HealthBar, Node::default(), BackgroundColor(Color::srgb(0.35, 0.85, 0.45)))],
    ));
    commands.spawn((
        Node { left: px(12), bottom: px(12), ..panel() },
        PANEL,
        children![(Text::new(HELP), font(14.0))],
    ));
}

fn show_health(me: Option<Single<&Player, Me>>, mut bar: Single<&mut Node, With<HealthBar>>) {
    let health = me.map_or(0, |me| me.health);
    let width = percent(100.0 * f32::from(health) / f32::from(FULL_HEALTH));
    bar.reborrow().map_unchanged(|bar| &mut bar.width).set_if_neq(width);
}

fn show_crosshair(
    me: Option<Single<&Player, Me>>,
    mut crosshair: Single<&mut Visibility, With<Crosshair>>,
) {
    let can_shoot = me.is_some_and(|me| me.is_on_foot());
    crosshair.set_if_neq(visible_if(can_shoot));
}

/// A hit is not predicted, so the marker never tells of one that the server denies.
fn flash_at_hit(
    called: On<Called<Player>>,
    me: Query<(), Me>,
    mut marker: Single<&mut Flash, With<HitMarker>>,
) {
    if let PlayerCall::ShowShot { has_hit: true, .. } = called.call()
        && me.contains(called.entity)
    {
        marker.opacity = 1.0;
    }
}

fn flash_at_hurt(
    hurt: On<Hurt>,
    me: Query<(), Me>,
    mut frame: Single<&mut Flash, With<HurtFrame>>,
) {
    if me.contains(hurt.entity) {
        frame.opacity = 1.0;
    }
}

fn fade_flashes(mut flashes: Query<(&mut Flash, &mut BorderColor)>, time: Res<Time>) {
    for (mut flash, mut border) in &mut flashes {
        border.set_if_neq(BorderColor::all(RED.with_alpha(flash.opacity)));
        flash.opacity = (flash.opacity - FADE_RATE * time.delta_secs()).max(0.0);
    }
}
