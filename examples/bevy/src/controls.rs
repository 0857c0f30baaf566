//! Turns what this app's player wants into inputs and calls, alike on a host and on a client.
//! It reads no device, so the tests play through it as the keyboard does.

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::buggy::{Buggy, BuggyInput};
use crate::player::{Player, PlayerInput};

/// A filter for the character of this app's player.
pub type Me = (With<Player>, With<Autonomous>);

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Controls>()
        .add_systems(FixedUpdate, (steer_player, steer_buggy))
        .add_observer(send_name)
        .add_observer(use_buggy);
}

/// What the player holds down, and where it looks. In the buggy, `walk` steers and drives.
#[derive(Resource, Default, Deref, DerefMut)]
pub struct Controls(pub PlayerInput);

/// The name to ask for on joining. Without it, the server's choice stays.
#[derive(Resource)]
pub struct WantedName(pub String);

/// Gets into a buggy that is in reach, or out of the one that the player is in.
#[derive(Event)]
pub struct UseBuggy;

fn steer_player(me: Single<Entity, Me>, controls: Res<Controls>, mut commands: Commands) {
    let input = PlayerInput { walk: controls.walk.clamp_length_max(1.0), ..controls.0 };
    commands.input::<Player>(*me, input);
}

/// A buggy is `Autonomous` only for its driver, so for anyone else this is skipped.
fn steer_buggy(
    buggy: Single<Entity, (With<Buggy>, With<Autonomous>)>,
    controls: Res<Controls>,
    mut commands: Commands,
) {
    let input = BuggyInput { throttle: controls.walk.y, steer: controls.walk.x };
    commands.input::<Buggy>(*buggy, input);
}

fn send_name(
    seen: On<Add, Seen>,
    me: Query<(), Me>,
    name: If<Res<WantedName>>,
    mut net: NetClient,
) {
    if me.contains(seen.entity)
        && let Err(error) = net.call::<Player>(seen.entity).rename(name.0.0.clone())
    {
        warn!("could not ask for a name: {error}");
    }
}

fn use_buggy(
    _: On<UseBuggy>,
    me: Single<(Entity, &Player), Me>,
    buggies: Query<(&ActorId, &Buggy)>,
    mut net: NetClient,
) {
    let (entity, player) = *me;
    let feet = player.feet(net.world());
    let sent = if player.is_seated {
        net.call::<Player>(entity).get_out()
    } else if let Some((id, _)) = buggies.iter().find(|(_, buggy)| buggy.is_in_reach(feet)) {
        net.call::<Player>(entity).get_in(id.of())
    } else {
        return;
    };
    // Returning the error would make Bevy panic, and a link can fail at any time.
    if let Err(error) = sent {
        warn!("could not use the buggy: {error}");
    }
}
