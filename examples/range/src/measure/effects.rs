//! The time between a drawn impact or death, and its effect.
//!
//! Each actor has a *progress* in seconds: a soldier's age, and a shell's distance over its speed.
//! The server notes the progress at which something happened. The effect belongs in the first frame
//! that draws that much, and its error is how much sooner or later it came.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use onrep::prelude::*;

use crate::game::{Shell, ShellCall, Soldier, SoldierCall};
use crate::scene::Setup;

/// Drawn fields and the times of packets are rounded, by about this much progress.
const ROUNDING: f64 = 0.001;
/// How long an actor's frames are kept.
const MEMORY: Duration = Duration::from_secs(2);
/// The simulated link sends a lost reliable message again this long after a round trip.
const ACK_DELAY: Duration = Duration::from_millis(25);

fn shell_progress(x: f32) -> f64 {
    f64::from(x / Shell::SPEED)
}

/// Something that happened: at which progress, and when on the server.
#[derive(Clone, Copy)]
struct Happening {
    progress: f64,
    at: Duration,
}

/// What has happened on the server, by actor and count of deaths. A shell's impact has the count 0.
#[derive(Default)]
pub struct Truth {
    happenings: HashMap<(AnyRef, u32), Happening>,
    shells: Vec<(Ref<Shell>, f32)>,
}

impl Truth {
    pub fn before_tick(&mut self, world: &World) {
        self.shells = world.iter::<Shell>().map(|(shell, it)| (shell, it.position[0])).collect();
    }

    pub fn after_tick(&mut self, world: &World, tick: Duration, at: Duration) {
        for &(shell, x) in self.shells.iter().filter(|(shell, _)| !world.contains(*shell)) {
            let progress = shell_progress(x) + tick.as_secs_f64();
            self.happenings.insert((shell.any(), 0), Happening { progress, at });
        }
        for (soldier, it) in world.iter::<Soldier>() {
            for death in (1..=it.deaths).rev() {
                if self.happenings.contains_key(&(soldier.any(), death)) {
                    break;
                }
                self.happenings.insert((soldier.any(), death), Happening { progress: it.age, at });
            }
        }
    }
}

/// Watches one client.
#[derive(Default)]
pub struct EffectWatch {
    /// In seconds, for each effect that no loss held up.
    pub errors: Vec<f64>,
    /// The time and the drawn progress of each actor's recent frames.
    frames: HashMap<AnyRef, VecDeque<(Duration, f64)>>,
    deaths: HashMap<AnyRef, u32>,
    /// When packets from the server were lost, and how many have been.
    losses: Vec<Duration>,
    packets_lost: u64,
}

impl EffectWatch {
    pub fn note_losses(&mut self, packets_lost: u64, now: Duration) {
        if std::mem::replace(&mut self.packets_lost, packets_lost) != packets_lost {
            self.losses.retain(|at| *at + MEMORY > now);
            self.losses.push(now);
        }
    }

    pub fn frame(
        &mut self,
        world: &World,
        events: &[ClientEvent],
        truth: &Truth,
        link: (Setup, Duration),
        now: Duration,
    ) {
        // A player's own soldier is drawn ahead of the server, so nothing can be in step with it.
        let soldiers = || world.iter::<Soldier>().filter(|(soldier, _)| !world.is_mine(*soldier));
        let shells =
            world.iter::<Shell>().map(|(shell, it)| (shell.any(), shell_progress(it.position[0])));
        for (actor, progress) in
            soldiers().map(|(soldier, it)| (soldier.any(), it.age)).chain(shells)
        {
            let frames = self.frames.entry(actor).or_default();
            frames.pop_front_if(|(at, _)| *at + MEMORY < now);
            frames.push_back((now, progress));
        }

        let mut effects = Vec::new();
        for (soldier, it) in soldiers() {
            let before = self.deaths.insert(soldier.any(), it.deaths).unwrap_or(it.deaths);
            effects.extend((before + 1..=it.deaths).map(|death| (soldier.any(), death)));
        }
        for event in events {
            match event {
                ClientEvent::Call(call) => match (call.get::<Soldier>(), call.get::<Shell>()) {
                    (Some((_, SoldierCall::CryOut { death })), _) => {
                        effects.push((call.actor(), *death))
                    }
                    (_, Some((_, ShellCall::Burst))) => effects.push((call.actor(), 0)),
                    _ => {}
                },
                ClientEvent::Despawned { actor, .. } => effects.push((*actor, 0)),
                _ => {}
            }
        }
        for (actor, count) in effects {
            if let Some(&happening) = truth.happenings.get(&(actor, count))
                && !self.was_loss_pending(happening.at, link)
            {
                self.errors.extend(self.error(actor, happening.progress, now));
            }
        }
        self.frames.retain(|_, frames| frames.back().is_some_and(|(at, _)| *at + MEMORY > now));
    }

    /// Whether a packet was lost that the news of the tick `at` was in, or had to wait behind.
    fn was_loss_pending(&self, at: Duration, (setup, tick): (Setup, Duration)) -> bool {
        let resend = 2 * setup.one_way + setup.jitter + ACK_DELAY;
        // A loss is seen in the first frame after it.
        let window = at.saturating_sub(resend)..=at + setup.frame.max(tick);
        self.losses.iter().any(|loss| window.contains(loss))
    }

    /// How far an effect that comes `now` is from the first frame that draws this progress.
    fn error(&self, actor: AnyRef, progress: f64, now: Duration) -> Option<f64> {
        let frames = self.frames.get(&actor)?;
        // The last frame before this one may have been a hair short, for all that can be told.
        let previous = frames.iter().rev().find(|(at, _)| *at < now).map(|(at, _)| *at);
        let has_reached = |(at, drawn): &&(Duration, f64)| {
            *drawn >= progress + if Some(*at) == previous { ROUNDING } else { -ROUNDING }
        };
        if let Some((reached, _)) = frames.iter().find(has_reached) {
            return Some((now - *reached).as_secs_f64());
        }
        // An actor that has gone would have been drawn this far on by now.
        let &(last, drawn) = frames.back()?;
        Some((progress - drawn - (now - last).as_secs_f64()).max(0.0))
    }
}
