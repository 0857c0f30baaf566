//! Each client's connections, and the weather on them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use onrep::link::{self, Conditions, LinkControl, SimulatedConnection};

use crate::calls::Ledger;
use crate::tap::{Tap, Watch, tap};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The player of a listen server.
    Host,
    /// A perfect link but for the faults that its tap is told to make, so the run knows of each.
    Scripted,
    Random,
}

/// One connection.
pub struct Line {
    pub client: usize,
    pub watch: Arc<Mutex<Watch>>,
    /// The first tick that the server sent on it.
    pub since: Option<usize>,
    pub ledger: Ledger,
    control: Option<LinkControl>,
    conditions: Conditions,
}

pub fn conditions(rng: &mut Rng) -> Conditions {
    let millis = |rng: &mut Rng, most: u64| Duration::from_millis(rng.u64(..=most));
    let (loss, delay) =
        (rng.choice([0.0, 0.05, 0.2, 0.35, 0.5]), rng.choice([0, 40, 120, 300, 1000]));
    let delay = delay.unwrap();
    let conditions = Conditions::default()
        .seed(rng.u64(..))
        .loss(loss.unwrap())
        .delay(millis(rng, delay / 2) + Duration::from_millis(delay / 2))
        .jitter(millis(rng, delay))
        .reordering(rng.choice([0.0, 0.1, 0.5]).unwrap())
        .duplication(rng.choice([0.0, 0.1, 0.3]).unwrap())
        .timeout(millis(rng, 2000));
    if rng.u8(..4) == 0 { conditions.bandwidth(rng.u64(1000..10_000)) } else { conditions }
}

impl Line {
    pub fn host(client: usize) -> Self {
        let watch = Arc::new(Mutex::new(Watch { welcomed: true, ..Watch::default() }));
        let (ledger, conditions) = Default::default();
        Self { client, watch, since: None, ledger, control: None, conditions }
    }

    /// With the server's end and the client's.
    pub fn dial(client: usize, reach: Reach, rng: &mut Rng) -> (Self, Tap, SimulatedConnection) {
        let conditions =
            if reach == Reach::Random { conditions(rng) } else { Conditions::default() };
        trace!("client {client} dials: {conditions:?}");
        let (ours, theirs, control) = link::simulated(conditions.clone());
        let (tap, watch) = tap(ours);
        (Self { watch, control: Some(control), conditions, ..Self::host(client) }, tap, theirs)
    }

    pub fn is_served(&self) -> bool {
        self.since.is_some() && !self.watch.lock().unwrap().dropped
    }

    pub fn change_weather(&mut self, reach: Reach, rng: &mut Rng) {
        let Some(control) = &self.control else { return };
        if reach == Reach::Scripted {
            let mut watch = self.watch.lock().unwrap();
            watch.lose_datagrams = rng.u8(..3) == 0;
            watch.hold_ordered ^= rng.u8(..12) == 0;
            watch.hold_unordered ^= rng.u8(..12) == 0;
            return;
        }
        if rng.bool() {
            // Far later than the link itself would bring it, so it can meet a slot's next actor.
            let (mut watch, way) = (self.watch.lock().unwrap(), usize::from(rng.u8(..4) == 0));
            watch.echoes[way] = rng.choice(&watch.past[way]).cloned();
        }
        match rng.u16(..600) {
            0 => control.cut(),
            1..7 => control.set(self.conditions.clone().loss(1.0)),
            7..13 => {
                self.conditions = conditions(rng);
                control.set(self.conditions.clone());
            }
            13..60 => control.set(self.conditions.clone()),
            _ => {}
        }
    }

    /// Ends any blackout, and with `fully` all other faults too.
    pub fn heal(&mut self, fully: bool) {
        if fully {
            self.conditions = Conditions::default().timeout(Duration::ZERO);
        }
        self.control.iter().for_each(|control| control.set(self.conditions.clone()));
        let mut watch = self.watch.lock().unwrap();

        (watch.lose_datagrams, watch.hold_ordered, watch.hold_unordered) = (false, false, false);
    }
}
