//! One line in the middle of the window: how the session stands, or else what the player can do.

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use super::{PANEL, font, panel, visible_if};
use crate::buggy::Buggy;
use crate::controls::Me;
use crate::player::Player;

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_status)
        .add_systems(OnEnter(NetState::Connecting), say("Connecting..."))
        .add_systems(OnEnter(NetState::Syncing), say("Receiving the game..."))
        .add_systems(Update, (prompt.run_if(in_state(NetState::Online)), hide_if_empty).chain())
        .add_observer(explain_disconnection);
}

#[derive(Component)]
struct Status;

fn spawn_status(mut commands: Commands) {
    commands.spawn((
        Node {
            width: percent(100),
            top: percent(62),
            justify_content: JustifyContent::Center,
            ..default()
        },
        children![(
            Node { max_width: percent(70), ..panel() },
            PANEL,
            children![(Status, Text::default(), font(20.0), TextLayout::justify(Justify::Center))],
        )],
    ));
}

fn say(line: &'static str) -> impl Fn(Single<&mut Text, With<Status>>) {
    move |mut status| status.0 = line.into()
}

fn explain_disconnection(ended: On<Disconnected>, mut status: Single<&mut Text, With<Status>>) {
    status.0 = format!("Disconnected: {}", ended.reason);
}

fn prompt(
    me: Single<&Player, Me>,
    players: Query<&Player>,
    buggies: Query<&Buggy>,
    actors: Res<Actors>,
    net: NetClient,
    mut status: Single<&mut Text, With<Status>>,
) {
    let can_take =
        |buggy: &Buggy| buggy.driver.is_none() && buggy.is_in_reach(me.feet(net.world()));
    let line = if !me.is_alive() {
        let killer = me.killer.and_then(|killer| players.get(actors.entity(killer)?).ok());
        format!("Shot by {}", killer.map_or("someone who has left", |killer| &killer.name))
    } else if buggies.iter().any(can_take) {
        "Press E to drive".into()
    } else {
        String::new()
    };
    status.set_if_neq(Text(line));
}

fn hide_if_empty(
    status: Single<(&Text, &ChildOf), With<Status>>,
    mut panels: Query<&mut Visibility>,
) -> Result {
    let (text, child_of) = *status;
    let visibility = visible_if(!text.is_empty());
    panels.get_mut(child_of.parent())?.set_if_neq(visibility);
    Ok(())
}
