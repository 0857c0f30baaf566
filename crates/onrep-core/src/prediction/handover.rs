//! Easing an actor from prediction to interpolation, when this client stops being its owner.
//!
//! It was drawn ahead of the server, by inputs that will never run, and belongs a little behind the
//! server. The gap is a correction whose ghost stands still, drawn over what interpolation draws.
//!
//! An actor that goes on moving would leave such a ghost behind, and then rush to catch up. So for a
//! type on the timeline the gap is an offset that fades.

use std::time::Duration;

use super::correction::Correction;
use super::proxy::Proxy;
use crate::row::Rows;
use crate::schema::ActorLayout;

#[derive(Debug)]
pub(super) struct Handover {
    correction: Correction,
    /// Where the actor would be drawn but for the correction.
    target: Rows,
    /// For a type on the timeline: the first target, from which the gap is measured.
    origin: Option<Rows>,
}

impl Handover {
    pub(super) fn new(correction: Correction, received: Rows, layout: &ActorLayout) -> Self {
        let origin = layout.stamp.map(|_| received.clone());
        Self { correction, target: received, origin }
    }

    pub(super) fn is_over(&self, now: Duration) -> bool {
        self.correction.is_over(now)
    }

    /// Takes a received state. False if that is a teleport, which ends the handover.
    pub(super) fn follow(&mut self, proxy: &mut Proxy<'_>, received: Rows) -> bool {
        let teleported = proxy.teleported(&self.target, received.all());
        self.target = received;
        if teleported {
            self.undraw(proxy);
        }
        !teleported
    }

    /// Takes the correction out of the struct. Interpolation leaves an actor at rest alone, so
    /// [`draw`](Self::draw) would otherwise mistake its own last result for the target.
    pub(super) fn undraw(&self, proxy: &mut Proxy<'_>) {
        proxy.draw(&self.target);
    }

    /// Draws the correction over what the struct holds.
    pub(super) fn draw(&mut self, proxy: &mut Proxy<'_>, now: Duration) {
        proxy.read_drawn(&mut self.target);
        let Some(origin) = self.origin.as_ref().filter(|_| !self.is_over(now)) else {
            return self.correction.draw(proxy, &self.target, now);
        };
        // Fields can be blended, but not added. The target plus the gap is the fourth corner of a
        // parallelogram, which is twice as far from the origin as the middle of its diagonal.
        let mut corner = origin.clone();
        self.correction.draw(proxy, origin, now);
        proxy.read_drawn(&mut corner);
        proxy.draw_between(&corner, &self.target, 0.5);
        proxy.read_drawn(&mut corner);
        proxy.draw_between(origin, &corner, 2.0);
    }
}
