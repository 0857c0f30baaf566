//! A bot sees only what its client sees, and acts only through inputs.

use glam::Vec2;
use onrep::prelude::*;

use crate::game::{FULL_HEALTH, Input, Item, Kind, Player, RADIUS, is_clear};

const RANGE: f32 = 300.0;

/// Runs for the nearest useful item, and shoots at the nearest player in sight.
pub fn decide(world: &World, me: &Player) -> Input {
    let here = Vec2::from(me.position);
    let offset = |position: [f32; 2]| Vec2::from(position) - here;
    let nearer = |a: &Vec2, b: &Vec2| a.length().total_cmp(&b.length());
    let open =
        |way: Vec2, width| (1..=12).all(|part| is_clear(here + way * part as f32 / 12.0, width));

    let wanted = match me {
        Player { ammo: ..4, .. } => Kind::Ammo,
        Player { health, .. } if *health <= FULL_HEALTH / 2 => Kind::Health,
        _ => Kind::Gem,
    };
    let items = world.iter::<Item>().filter(|(_, item)| item.kind == wanted);
    let goal = items.map(|(_, item)| offset(item.position)).min_by(nearer).unwrap_or_default();
    // Always turning the same way takes it round a wall.
    let mut ways = (0..16).map(|turn| Vec2::from_angle(turn as f32 * 0.4).rotate(goal));
    let way = ways.find(|way| open(way.clamp_length_max(40.0), RADIUS));
    let run = way.unwrap_or_default().normalize_or_zero() * 0.7;

    let others =
        world.iter::<Player>().filter(|(_, other)| other.is_alive() && other.number != me.number);
    let others = others.map(|(_, other)| offset(other.position));
    let target = others.filter(|way| way.length() < RANGE && open(*way, 1.0)).min_by(nearer);
    let turn = Vec2::from_angle(me.aim).angle_between(target.unwrap_or(goal));
    let turn = if turn.is_nan() { 0.0 } else { turn };
    let fire = target.is_some() && turn.abs() < 0.2;
    Input {
        run: run.into(),
        aim: me.aim + turn.clamp(-0.08, 0.08),
        fire,
        beam: target.is_some() && turn.abs() < 0.05,
    }
}
