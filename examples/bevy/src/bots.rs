//! Bots. Each is a [`Player`] with no owner, which the server steps with inputs that it makes up.
//! A client cannot tell one from a person.

use bevy::math::bounding::RayCast3d;
use bevy::prelude::*;
use fastrand::Rng;
use onrep_bevy::prelude::*;

use crate::level::{HALF_WIDTH, Level};
use crate::player::{EYE, Player, PlayerInput};
use crate::shooting::Fired;

/// One for each bot that a game can have.
pub const NAMES: [&str; 8] = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Oak", "Yew"];
/// What it aims at, above its target's feet.
const CHEST: Vec3 = vec3(0.0, 1.2, 0.0);
const SIGHT: f32 = 22.0;
/// These three leave a person a fair chance: a share of full speed, radians, and a chance a step.
const PACE: f32 = 0.6;
const AIM_ERROR: f32 = 0.09;
const TRIGGER_CHANCE: f32 = 0.03;
/// The chance in each step that it picks a new goal, which also frees it from a corner.
const WHIM_CHANCE: f32 = 0.005;

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(OnEnter(NetState::Online), spawn_bots.run_if(is_server))
        .add_systems(FixedUpdate, (decide, act).chain().run_if(is_server));
}

#[derive(Resource)]
pub(crate) struct BotCount(pub(crate) u8);

/// A bot's mind, which stays on the server.
#[derive(Component)]
struct Bot {
    rng: Rng,
    goal: Vec3,
    input: PlayerInput,
}

fn spawn_bots(count: Res<BotCount>, mut commands: Commands) {
    for (index, name) in NAMES.iter().enumerate().take(count.0.into()) {
        let player = Player::new(format!("Bot {name}"), index);
        let bot = Bot { rng: Rng::with_seed(index as u64), goal: Vec3::ZERO, input: default() };
        commands.spawn((player, bot));
    }
}

fn decide(
    mut bots: Query<(Entity, &Player, &mut Bot)>,
    players: Query<(Entity, &Player)>,
    level: Res<Level>,
    net: NetServer,
) {
    for (entity, player, mut bot) in &mut bots {
        let Bot { rng, goal, input } = &mut *bot;
        let feet = player.feet(net.world());
        if feet.xz().distance(goal.xz()) < 1.0 || rng.f32() < WHIM_CHANCE {
            *goal = vec3(spread(rng), 0.0, spread(rng)) * (HALF_WIDTH - 4.0);
        }
        let path = (*goal - feet).with_y(0.0).normalize_or_zero();
        let target = players
            .iter()
            .filter(|(other, player)| *other != entity && player.is_alive())
            .map(|(_, other)| other.feet(net.world()) + CHEST - (feet + EYE))
            .filter(|offset| can_see(&level, feet + EYE, *offset))
            .min_by(|a, b| a.length().total_cmp(&b.length()));

        input.look_along(target.unwrap_or(path));
        input.fire = target.is_some() && rng.f32() < TRIGGER_CHANCE;
        if input.fire {
            input.yaw += spread(rng) * AIM_ERROR;
        }
        let walk = Quat::from_rotation_y(-input.yaw) * path * PACE;
        input.walk = vec2(walk.x, -walk.z);
        input.jump = level.height(feet + path, 0.1) > feet.y + 0.5;
    }
}

/// Does for each bot what onrep does for an input that arrives.
fn act(
    mut bots: Query<(Entity, &ActorId, &mut Player, &Bot)>,
    net: NetServer,
    mut commands: Commands,
) {
    for (entity, id, mut player, bot) in &mut bots {
        player.step(&bot.input, net.world());
        if player.has_just_fired() {
            let shot = player.trace(id.of(), bot.input.aim(), net.world());
            commands.trigger(Fired { entity, shot });
        }
    }
}

fn can_see(level: &Level, eye: Vec3, offset: Vec3) -> bool {
    Dir3::new_and_length(offset).is_ok_and(|(direction, distance)| {
        distance < level.cast(&RayCast3d::new(eye, direction, SIGHT))
    })
}

/// From -1 to 1.
fn spread(rng: &mut Rng) -> f32 {
    rng.f32() * 2.0 - 1.0
}
