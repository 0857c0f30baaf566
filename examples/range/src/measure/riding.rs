//! How far drivers and flags are drawn from where they belong, and how far anything jumps when it
//! changes its parent or is confirmed.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use glam::{Quat, Vec3};
use onrep::Pose;
use onrep::prelude::*;

use crate::game::{CARRIED, Car, Flag, Platform, RUN_SPEED, Rocket, SEAT, STEP, Soldier};

/// For this long after a change of parent or of driver, or a confirmation, an actor's steps are measured.
const TRANSITION: Duration = Duration::from_secs(2);
/// An actor is getting into its seat for this much of that, and from then on has to be there.
const BOARDING: Duration = Duration::from_millis(750);

/// An actor's speed is the greatest that it had in this long. Between two states it is drawn at their
/// mean speed, so after a sudden stop its blended `velocity` is less than it is seen to move at.
const SPEED_WINDOW: Duration = Duration::from_millis(150);

/// An actor as one frame drew it.
#[derive(Clone, Copy)]
struct Drawn {
    position: Vec3,
    speed: f32,
    parent: Option<AnyRef>,
    /// It moves by this player's own inputs, and so in whole steps.
    is_predicted: bool,
}

/// Watches one client.
#[derive(Default)]
pub struct RideWatch {
    pub worst_seat_error: f32,
    pub worst_pop: f32,
    /// How many changes of parent and confirmations it has seen.
    pub transitions: usize,
    /// Each actor's last frame, and when its transition ends.
    actors: HashMap<AnyRef, (Drawn, Duration)>,
    /// Each actor's speed in the frames of the last [`SPEED_WINDOW`], oldest first.
    speeds: HashMap<AnyRef, VecDeque<(Duration, f32)>>,
    last_frame: Duration,
}

impl RideWatch {
    pub fn reset(&mut self) {
        (self.worst_seat_error, self.worst_pop, self.transitions) = (0.0, 0.0, 0);
    }

    /// `inputs` is how many this frame gave.
    pub fn frame(&mut self, world: &World, events: &[ClientEvent], inputs: u32, now: Duration) {
        for event in events {
            if let ClientEvent::Replaced { predicted, actor, .. } = event
                && let Some((drawn, _)) = self.actors.remove(predicted)
            {
                self.transitions += 1;
                self.actors.insert(*actor, (drawn, now + TRANSITION));
            }
        }
        let elapsed = now - std::mem::replace(&mut self.last_frame, now);
        let before = std::mem::take(&mut self.actors);
        for (actor, drawn) in draw(world) {
            let (last, mut until) = before.get(&actor).copied().unwrap_or((drawn, Duration::ZERO));
            if last.parent != drawn.parent || last.is_predicted != drawn.is_predicted {
                self.transitions += 1;
                until = now + TRANSITION;
            }
            let speed = self.recent_speed(actor, drawn.speed, now);
            if now < until {
                let is_stepped = last.is_predicted || drawn.is_predicted;
                let time = if is_stepped { elapsed.max(STEP * inputs) } else { elapsed };
                let allowed = speed * time.as_secs_f32();
                self.worst_pop =
                    self.worst_pop.max(last.position.distance(drawn.position) - allowed);
            }
            if now + TRANSITION >= until + BOARDING
                && let Some(seat) = seat(world, actor, drawn.parent)
            {
                self.worst_seat_error = self.worst_seat_error.max(seat.distance(drawn.position));
            }
            self.actors.insert(actor, (drawn, until));
        }
        self.speeds.retain(|actor, _| self.actors.contains_key(actor));
    }

    fn recent_speed(&mut self, actor: AnyRef, speed: f32, now: Duration) -> f32 {
        let speeds = self.speeds.entry(actor).or_default();
        speeds.retain(|(time, _)| *time + SPEED_WINDOW > now);
        speeds.push_back((now, speed));
        speeds.iter().map(|(_, speed)| *speed).fold(0.0, f32::max)
    }
}

/// Where a driver or a carried flag belongs, by the drawn fields of its car or carrier.
fn seat(world: &World, actor: AnyRef, parent: Option<AnyRef>) -> Option<Vec3> {
    let (position, rotation, Pose { position: offset, .. }) = match world.cast::<Car>(parent?) {
        Some(car) => (world[car].movement.position, world[car].movement.rotation, SEAT),
        None => {
            world.cast::<Flag>(actor)?;
            let carrier = world[world.cast::<Soldier>(parent?)?].place;
            (carrier.position, carrier.rotation, CARRIED)
        }
    };
    Some(Vec3::from(position) + Quat::from_array(rotation) * Vec3::from(offset))
}

fn velocity_of(world: &World, actor: Option<AnyRef>) -> Vec3 {
    let Some(actor) = actor else { return Vec3::ZERO };
    let of_car = world.cast::<Car>(actor).map(|it| world[it].movement.velocity);
    let of_platform = world.cast::<Platform>(actor).map(|it| world[it].movement.velocity);
    of_car.or(of_platform).unwrap_or_default().into()
}

/// Every soldier, flag, car and rocket, as a game would draw it.
fn draw(world: &World) -> Vec<(AnyRef, Drawn)> {
    let attached = |actor: AnyRef, parent: Option<AnyRef>, speed| {
        let position = world.pose(actor)?.position.into();
        let is_predicted = world.is_mine(actor) || parent.is_some_and(|it| world.is_mine(it));
        Some((actor, Drawn { position, speed, parent, is_predicted }))
    };
    let soldiers = world.iter::<Soldier>().filter_map(|(soldier, it)| {
        let parent = it.place.parent();
        attached(
            soldier.any(),
            parent,
            (Vec3::from(it.velocity) + velocity_of(world, parent)).length(),
        )
    });
    let flags = world.iter::<Flag>().filter_map(|(flag, it)| {
        let parent = it.place.parent();
        attached(flag.any(), parent, if parent.is_some() { RUN_SPEED } else { 0.0 })
    });
    let rockets = world.iter::<Rocket>().map(|(rocket, it)| {
        let position = it.position.into();
        (rocket.any(), Drawn { position, speed: Rocket::SPEED, parent: None, is_predicted: false })
    });
    let cars = world.iter::<Car>().filter_map(|(car, it)| {
        attached(car.any(), None, Vec3::from(it.movement.velocity).length())
    });
    soldiers.chain(flags).chain(cars).chain(rockets).collect()
}
