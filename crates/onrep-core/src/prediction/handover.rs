//! Easing an actor from prediction to interpolation, when this client stops being its owner.
//!
//! It was drawn ahead of the server, by inputs that will never run, and belongs a little behind the
//! server. The gap is a correction whose ghost stands still, drawn over what interpolation draws.

use std::time::Duration;

use super::correction::Correction;
use super::proxy::Proxy;
use crate::row::Rows;

#[derive(Debug)]
pub(super) struct Handover {
    correction: Correction,
    /// Where the actor would be drawn but for the correction.
    target: Rows,
}

impl Handover {
    pub(super) fn new(correction: Correction, received: Rows) -> Self {
        Self { correction, target: received }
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
        self.correction.draw(proxy, &self.target, now);
    }
}
