//! Getting in and out of the buggy, on the server. A driver is attached to it, and owns it.

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::buggy::Buggy;
use crate::movement::JUMP_SPEED;
use crate::player::{Player, PlayerCall};

/// Where a driver's feet are, relative to the buggy.
const SEAT: Pose = Pose::at([0.0, 0.2, 0.2]);

pub(crate) fn plugin(app: &mut App) {
    app.add_observer(get_in)
        .add_observer(get_out)
        .add_systems(FixedUpdate, free_buggies.run_if(is_server));
}

fn get_in(
    called: On<Called<Player>>,
    mut players: Query<(&mut Player, &ActorId, &OwnedBy)>,
    mut buggies: Query<&mut Buggy>,
    actors: Res<Actors>,
    mut commands: Commands,
) {
    let PlayerCall::GetIn { buggy: wanted } = *called.call() else { return };
    let Ok((mut player, &id, &owner)) = players.get_mut(called.entity) else { return };
    let Some(entity) = actors.entity(wanted) else { return };
    let Ok(mut buggy) = buggies.get_mut(entity) else { return };
    // Not in the validator, since two calls of one tick are both validated before either gets here.
    if buggy.driver.is_some() || !player.is_on_foot() {
        return;
    }
    buggy.driver = Some(id.of());
    player.is_seated = true;
    player.is_airborne = false;
    player.pitch = 0.0;
    commands.entity(entity).insert(owner);
    commands.with_server(move |server, _| Ok(server.world_mut().attach(id.any(), wanted, SEAT)?));
}

fn get_out(called: On<Called<Player>>, mut players: Query<&mut Player>, net: NetServer) {
    if let PlayerCall::GetOut = called.call()
        && let Ok(mut player) = players.get_mut(called.entity)
    {
        player.leave_seat(net.world());
    }
}

/// Takes the buggy from a driver who has got out, died or disconnected.
fn free_buggies(
    mut buggies: Query<(Entity, &mut Buggy)>,
    players: Query<&Player>,
    actors: Res<Actors>,
    mut commands: Commands,
) {
    for (entity, mut buggy) in &mut buggies {
        let Some(driver) = buggy.driver else { continue };
        let driver = actors.entity(driver).and_then(|driver| players.get(driver).ok());
        if !driver.is_some_and(|driver| driver.is_seated) {
            buggy.driver = None;
            commands.entity(entity).remove::<OwnedBy>();
        }
    }
}

impl Player {
    /// Hops out, if it is in the buggy.
    pub(crate) fn leave_seat(&mut self, world: &ActorWorld) {
        if self.is_seated {
            self.place.detach(world);
            self.is_seated = false;
            self.is_airborne = true;
            self.rise = JUMP_SPEED;
        }
    }
}
