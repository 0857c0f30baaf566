//! A predicted actor, and one that only takes calls. Both note what reaches them on the server.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use onrep::prelude::*;

pub static PROTOCOL: LazyLock<Protocol> = LazyLock::new(|| {
    Protocol::builder("prediction").predicted::<Pawn>().actor::<Controller>().build().unwrap()
});

thread_local! {
    /// The serial number of each input and call that the server has validated, in order.
    pub static HANDLED: RefCell<Vec<u32>> = RefCell::default();
}

#[derive(Replicate, Clone, Copy, Debug)]
pub struct Input {
    pub serial: u32,
    pub push: i8,
    pub is_valid: bool,
}

/// A step changes each field by less than its precision.
#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Pawn {
    #[rep(interpolate, quantise = 0.1)]
    pub x: f32,
    #[rep(angle = 6)]
    pub heading: f32,
    #[rep(quantise = 0.5)]
    pub trail: Vec<f32>,
}

impl Pawn {
    /// Each result depends on every input before, and on their order.
    pub fn advance(&mut self, input: &Input) {
        self.heading = self.heading * 0.99 + f32::from(input.push) / 2000.0 + 0.001;
        self.x += self.heading / 10.0 + 0.01;
        if input.serial.is_multiple_of(4) {
            self.trail.insert(0, self.x);
            self.trail.truncate(2);
        }
    }
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = Duration::from_millis(60);

    fn validate(&self, input: &Input) -> Verdict {
        HANDLED.with_borrow_mut(|handled| handled.push(input.serial));
        Verdict::require(input.is_valid, "as asked")
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.advance(input);
    }
}

/// Each client owns one for good, so only the end of a connection can lose a call.
#[derive(Actor, Default)]
pub struct Controller {}

#[onrep::rpcs]
impl Controller {
    #[server(reliable, validate = note)]
    pub fn act(&mut self, _: &mut Context<Self>, _serial: u32) {}

    fn note(&self, _: &Context<Self>, serial: &u32) -> Verdict {
        HANDLED.with_borrow_mut(|handled| handled.push(*serial));
        Verdict::Accept
    }
}
