//! Joining, being named, dying and coming back. Only the server writes any of it.
//!
//! Leaving needs no code, since onrep despawns the actors of a client who has gone.

use std::time::Duration;

use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::bots::BotCount;
use crate::level::SPAWN_POINTS;
use crate::player::{Player, PlayerCall};

/// The health that a player starts with.
pub const FULL_HEALTH: u8 = 100;
/// Longer than a player's `history`, so that no late shot can hit its next life.
pub const RESPAWN_TIME: Duration = Duration::from_secs(3);

pub(crate) fn plugin(app: &mut App) {
    app.add_observer(spawn_player)
        .add_observer(rename)
        .add_observer(take_damage)
        .add_systems(FixedUpdate, respawn.run_if(is_server));
}

/// On the server: takes health from a player.
#[derive(EntityEvent)]
pub struct Damage {
    /// The victim.
    pub entity: Entity,
    /// The player who scores if it dies.
    pub by: Entity,
    /// How much.
    pub amount: u8,
}

/// In an app with a player: someone is seen to lose health.
#[derive(EntityEvent)]
pub struct Hurt {
    /// Who.
    pub entity: Entity,
}

/// In an app with a player: someone is seen to enter the game, or to come back.
#[derive(EntityEvent)]
pub struct Revived {
    /// Who.
    pub entity: Entity,
}

/// An ordinary component, so it stays on the server.
#[derive(Component)]
struct Respawning(Timer);

impl Player {
    /// A living player, whose `number` picks its first place and its colour.
    pub fn new(name: String, number: usize) -> Self {
        let place = Placement::at(SPAWN_POINTS[number % SPAWN_POINTS.len()].into());
        // The golden angle keeps any few hues far apart.
        let hue = ((200 + number * 137) % 360) as u16;
        Self { place, health: FULL_HEALTH, name, hue, ..default() }
    }
}

fn spawn_player(joined: On<Joined>, bots: Res<BotCount>, mut commands: Commands) {
    let id = joined.client.get();
    let player = Player::new(format!("Player {id}"), usize::from(bots.0) + id as usize);
    commands.spawn((player, OwnedBy::Client(joined.client)));
}

fn rename(called: On<Called<Player>>, mut players: Query<&mut Player>) {
    if let PlayerCall::Rename { name } = called.call()
        && let Ok(mut player) = players.get_mut(called.entity)
    {
        player.name.clone_from(name);
    }
}

fn take_damage(
    damage: On<Damage>,
    mut players: Query<(&mut Player, &ActorId)>,
    net: NetServer,
    mut commands: Commands,
) {
    let Ok([(mut victim, _), (mut shooter, shooter_id)]) =
        players.get_many_mut([damage.entity, damage.by])
    else {
        return;
    };
    // The shooter saw the past, in which it may still have been alive.
    if !victim.is_alive() {
        return;
    }
    victim.health = victim.health.saturating_sub(damage.amount);
    if !victim.is_alive() {
        shooter.kills += 1;
        victim.deaths += 1;
        victim.killer = Some(shooter_id.of());
        victim.leave_seat(net.world());
        let timer = Timer::new(RESPAWN_TIME, TimerMode::Once);
        commands.entity(damage.entity).try_insert(Respawning(timer));
    }
}

fn respawn(
    mut dead: Query<(Entity, &ActorId, &mut Player, &mut Respawning)>,
    living: Query<&Player, Without<Respawning>>,
    time: Res<Time>,
    net: NetServer,
    mut commands: Commands,
) {
    let room_at = |point: &Vec3| {
        let distances = living.iter().map(|other| other.feet(net.world()).distance(*point));
        distances.fold(f32::INFINITY, f32::min)
    };
    for (entity, &id, mut player, mut respawning) in &mut dead {
        if !respawning.0.tick(time.delta()).is_finished() {
            continue;
        }
        let safest = SPAWN_POINTS.into_iter().max_by(|a, b| room_at(a).total_cmp(&room_at(b)));
        player.place = Placement::at(safest.unwrap_or_default().into());
        player.health = FULL_HEALTH;
        commands.entity(entity).remove::<Respawning>();
        // Or clients would draw it gliding there.
        commands.with_server(move |server, _| Ok(server.world_mut().teleport(id.any())?));
    }
}
