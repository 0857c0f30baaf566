//! The actors and calls of `live` and `battle`, as a game on bevy_replicon would declare them.
//!
//! A component is sent whole, so fields that change together share one. Numbers are kept as whole
//! steps, at onrep's precision, which postcard writes in as few bytes as they need.

use std::f64::consts::TAU;

use anyhow::{Result, bail};
use bevy::{ecs::entity::MapEntities, prelude::*};
use bevy_replicon::prelude::*;
use onrep_workloads::{Actor, Body, Item, POSITION_STEP, Player, Projectile, YAW_BITS};
use serde::{Deserialize, Serialize};

const ANGLE_STEPS: f64 = (1 << YAW_BITS) as f64;

/// A position or a velocity.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Vector([i32; 3]);

impl Vector {
    pub fn of(exact: [f32; 3]) -> Self {
        Self(exact.map(|value| (f64::from(value) / f64::from(POSITION_STEP)).round() as i32))
    }

    pub fn get(self) -> [f32; 3] {
        self.0.map(|steps| (f64::from(steps) * f64::from(POSITION_STEP)) as f32)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Angle(u16);

impl Angle {
    pub fn of(radians: f32) -> Self {
        Self((f64::from(radians) / TAU * ANGLE_STEPS).round().rem_euclid(ANGLE_STEPS) as u16)
    }

    fn get(self) -> f32 {
        (f64::from(self.0) / ANGLE_STEPS * TAU) as f32
    }
}

/// A walker's.
#[derive(Component, PartialEq, Serialize, Deserialize)]
pub struct Pose(Vector, Angle);

/// A walker's, which never changes.
#[derive(Component, Serialize, Deserialize)]
pub struct Identity {
    team: u8,
    name: String,
}

#[derive(Component, PartialEq, Serialize, Deserialize)]
pub struct Health(u16);

/// A player's.
#[derive(Component, PartialEq, Serialize, Deserialize)]
pub struct Motion {
    pos: Vector,
    velocity: Vector,
    aim: [Angle; 2],
}

#[derive(Component, PartialEq, Serialize, Deserialize)]
pub struct Inventory(Vec<Item>);

/// A projectile's.
#[derive(Component, PartialEq, Serialize, Deserialize)]
pub struct Position(Vector);

/// A projectile's, which never changes.
#[derive(Component, Serialize, Deserialize)]
pub struct Velocity(Vector);

/// On a player and on its client: it keeps the inventory from all others.
#[derive(Component, PartialEq)]
#[component(immutable)]
pub struct Owner(pub usize);

impl VisibilityFilter for Owner {
    type ClientComponent = Self;
    type Scope = SingleComponent<Inventory>;

    fn is_visible(&self, _: Entity, client: Option<&Self>) -> bool {
        client == Some(self)
    }
}

/// What a player's client sends in every tick.
#[derive(Message, Clone, Copy, Serialize, Deserialize)]
pub struct Input {
    pub velocity: Vector,
    pub aim: [Angle; 2],
}

/// The unreliable multicast.
#[derive(Message, MapEntities, Serialize, Deserialize)]
pub struct Hit {
    #[entities]
    #[serde(with = "bevy_replicon::compact_entity")]
    pub player: Entity,
    pub effect: u16,
}

/// The reliable multicast.
#[derive(Message, MapEntities, Serialize, Deserialize)]
pub struct Killed {
    #[entities]
    #[serde(with = "bevy_replicon::compact_entity")]
    pub player: Entity,
    pub score: u16,
}

pub fn register(app: &mut App) {
    app.replicate::<Pose>().replicate_once::<Identity>().replicate::<Health>();
    app.replicate::<Motion>().replicate::<Inventory>().add_visibility_filter::<Owner>();
    app.replicate::<Position>().replicate_once::<Velocity>();
    app.add_client_message::<Input>(Channel::Unreliable);
    app.add_mapped_server_message::<Hit>(Channel::Unreliable);
    app.add_mapped_server_message::<Killed>(Channel::Ordered);
}

fn pose_of(actor: &Actor) -> Pose {
    Pose(Vector::of(actor.pos), Angle::of(actor.yaw))
}

fn motion_of(player: &Player) -> Motion {
    Motion {
        pos: Vector::of(player.pos),
        velocity: Vector::of(player.velocity),
        aim: player.aim.map(Angle::of),
    }
}

pub fn spawn(world: &mut World, key: usize, body: &Body) -> Result<Entity> {
    let entity = match body {
        Body::Walker(actor) => {
            let identity = Identity { team: actor.team, name: actor.name.clone() };
            world.spawn((Replicated, pose_of(actor), Health(actor.health), identity))
        }
        Body::Player(player) => {
            let inventory = Inventory(player.inventory.clone());
            world.spawn((
                Replicated,
                motion_of(player),
                Health(player.health),
                inventory,
                Owner(key),
            ))
        }
        Body::Projectile(Projectile { pos, velocity }) => {
            world.spawn((Replicated, Position(Vector::of(*pos)), Velocity(Vector::of(*velocity))))
        }
        Body::Wide(_) => bail!("bevy_replicon is not set up for wide"),
    };
    Ok(entity.id())
}

/// Makes an entity like `body`. Only the components that differ are marked as changed.
pub fn write(mut entity: EntityWorldMut, body: &Body) -> Option<()> {
    match body {
        Body::Walker(actor) => {
            entity.get_mut::<Pose>()?.set_if_neq(pose_of(actor));
            entity.get_mut::<Health>()?.set_if_neq(Health(actor.health));
        }
        Body::Player(player) => {
            entity.get_mut::<Motion>()?.set_if_neq(motion_of(player));
            entity.get_mut::<Health>()?.set_if_neq(Health(player.health));
            entity.get_mut::<Inventory>()?.set_if_neq(Inventory(player.inventory.clone()));
        }
        Body::Projectile(projectile) => {
            entity.get_mut::<Position>()?.set_if_neq(Position(Vector::of(projectile.pos)));
        }
        Body::Wide(_) => return None,
    }
    Some(())
}

pub fn read(entity: EntityRef) -> Option<Body> {
    if let Some(Position(pos)) = entity.get() {
        let velocity = entity.get::<Velocity>()?.0.get();
        return Some(Body::Projectile(Projectile { pos: pos.get(), velocity }));
    }
    let health = entity.get::<Health>()?.0;
    if let Some(Motion { pos, velocity, aim }) = entity.get() {
        return Some(Body::Player(Player {
            pos: pos.get(),
            velocity: velocity.get(),
            aim: aim.map(Angle::get),
            health,
            inventory: entity.get::<Inventory>().map(|held| held.0.clone()).unwrap_or_default(),
        }));
    }
    let Pose(pos, yaw) = entity.get()?;
    let Identity { team, name } = entity.get()?;
    Some(Body::Walker(Actor {
        pos: pos.get(),
        yaw: yaw.get(),
        health,
        team: *team,
        name: name.clone(),
    }))
}

type AnyChange =
    Or<(Changed<Pose>, Changed<Health>, Changed<Motion>, Changed<Inventory>, Changed<Position>)>;

/// A system that gives the actors that have changed since it last ran.
pub fn changed(actors: Query<Entity, AnyChange>) -> Vec<Entity> {
    actors.iter().collect()
}

pub fn count(world: &mut World) -> usize {
    world.query_filtered::<(), Or<(With<Health>, With<Position>)>>().iter(world).count()
}
