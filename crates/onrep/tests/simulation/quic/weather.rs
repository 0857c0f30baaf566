//! What happens to one path, and how fresh its clients have to be as a result.
//!
//! Spells of *fair* weather, on which freshness is promised, alternate at random with rough ones,
//! on which only order and staying connected are. Outages and changes of address come on top.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use fastrand::Rng;
use onrep_quic::simulation::{Bursts, ClientMachine, Conditions, Network, PathId};

/// How long a path has to be fair before freshness is checked.
const SETTLING_TIME: Duration = Duration::from_secs(3);
/// Until a new address has answered, QUIC lets the server send it only three times what came from
/// it. If rough weather loses those packets, a quiet client takes seconds to earn more.
const VALIDATION_TIME: Duration = Duration::from_secs(8);
/// How far behind the path's own delay state may be, in fair weather.
pub const SLACK: Duration = Duration::from_millis(700);
/// How soon after an outage a client has to hold state that was sent since.
const RECOVERY_TIME: Duration = Duration::from_millis(500);

pub struct Weather {
    pub path: PathId,
    rng: Rng,
    clients: Vec<(ClientMachine, IpAddr)>,
    conditions: Conditions,
    next_change: Duration,
    /// From when freshness is checked, in fair weather.
    fresh_from: Option<Duration>,
    /// A client has changed its address in this spell of rough weather.
    has_moved: bool,
    outage: Option<Outage>,
    /// The end of the last outage, if the recovery from it is timed.
    returned_at: Option<Duration>,
}

struct Outage {
    until: Duration,
    is_timed: bool,
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

impl Weather {
    pub fn new(network: &mut Network, mut rng: Rng) -> Self {
        let conditions = fair(&mut rng);
        trace!("a path starts as {conditions:?}");
        Self {
            path: network.add_path(conditions),
            next_change: ms(rng.u64(..5000)),
            rng,
            clients: Vec::new(),
            conditions,
            fresh_from: Some(SETTLING_TIME),
            has_moved: false,
            outage: None,
            returned_at: None,
        }
    }

    pub fn add_client(&mut self, network: &mut Network, ip: IpAddr) -> ClientMachine {
        let machine = network.add_client(ip, self.path);
        self.clients.push((machine, ip));
        machine
    }

    pub fn is_out(&self) -> bool {
        self.outage.is_some()
    }

    pub fn is_recovering(&self, now: Duration) -> bool {
        self.returned_at.is_some_and(|at| now <= at + 2 * RECOVERY_TIME)
    }

    /// Ends an outage that is over and, before `end`, brings the next change.
    pub fn step(&mut self, network: &mut Network, end: Duration) {
        let now = network.now();
        if let Some(outage) = self.outage.take_if(|outage| now >= outage.until) {
            trace!("{now:?}: {:?} is back", self.path);
            network.path(self.path).change(|link| link.outage = false);
            self.returned_at = outage.is_timed.then_some(now);
            self.unsettle(now);
            // Two outages in a row could add up to the timeout.
            self.next_change = now + ms(self.rng.u64(2500..5000));
        }
        if self.is_out() || now < self.next_change || now >= end {
            return;
        }
        self.next_change = now + ms(self.rng.u64(300..5000));
        self.returned_at = None;
        match self.rng.u8(..10) {
            0..3 => self.start_outage(network),
            3 => self.change_address(network),
            4..6 => self.change_to_fair(network),
            _ => {
                self.conditions = rough(&mut self.rng);
                self.fresh_from = None;
                let path = network.path(self.path);
                path.down.conditions = self.conditions;
                path.up.conditions =
                    if self.rng.bool() { self.conditions } else { rough(&mut self.rng) };
                trace!("{now:?}: {:?} up {:?}", self.path, path.up.conditions);
                trace!("{now:?}: {:?} down {:?}", self.path, path.down.conditions);
            }
        }
    }

    /// Makes the path fair for good.
    pub fn clear(&mut self, network: &mut Network) {
        if self.fresh_from.is_none() {
            self.change_to_fair(network);
        }
    }

    fn change_to_fair(&mut self, network: &mut Network) {
        let now = network.now();
        self.conditions = fair(&mut self.rng);
        trace!("{now:?}: {:?} is fair, {:?}", self.path, self.conditions);
        let path = network.path(self.path);
        path.change(|link| *link = self.conditions);
        // What is queued already still leaves at the old rate.
        let queued = path.up.queueing(now) + path.down.queueing(now);
        let validation = if self.has_moved { VALIDATION_TIME } else { Duration::ZERO };
        self.has_moved = false;
        let from = now + queued + validation + SETTLING_TIME;
        self.fresh_from = self.fresh_from.max(Some(from));
    }

    fn unsettle(&mut self, now: Duration) {
        if let Some(from) = &mut self.fresh_from {
            *from = (now + SETTLING_TIME).max(*from);
        }
    }

    fn start_outage(&mut self, network: &mut Network) {
        let now = network.now();
        let is_settled = self.fresh_from.is_some_and(|from| now >= from);
        // Rough weather adds silences of its own at both ends.
        let length = ms(self.rng.u64(100..=if is_settled { 9000 } else { 4000 }));
        let (up, down) =
            self.rng.choice([(true, true), (true, true), (true, false), (false, true)]).unwrap();
        trace!("{now:?}: {:?} is out for {length:?}, up {up}, down {down}", self.path);
        let path = network.path(self.path);
        path.up.conditions.outage = up;
        path.down.conditions.outage = down;
        // One lost probe, or a long path, takes the half second by itself.
        let is_clean = self.conditions.loss == 0.0 && self.conditions.delay <= ms(100);
        let is_timed = is_settled && is_clean && up && down;
        self.outage = Some(Outage { until: now + length, is_timed });
    }

    fn change_address(&mut self, network: &mut Network) {
        let index = self.rng.usize(..self.clients.len());
        let (machine, ip) = &mut self.clients[index];
        if self.rng.bool() {
            *ip = match *ip {
                IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits() + 1).into(),
                IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() + 1).into(),
            };
        }
        trace!("{:?}: {machine:?} moves to {ip}", network.now());
        network.change_address(*machine, *ip);
        self.has_moved |= self.fresh_from.is_none();
        self.unsettle(network.now());
    }

    /// Since when freshness has been promised without a break, and the path's conditions.
    pub fn fair_since(&self) -> Option<(Duration, Conditions)> {
        Some((self.fresh_from.filter(|_| !self.is_out())?, self.conditions))
    }

    /// The time of the oldest state that a client may be showing, if anything is promised.
    pub fn oldest_allowed(&self, now: Duration, tick: Duration) -> Option<Duration> {
        if self.is_out() {
            return None;
        }
        if self.fresh_from.is_some_and(|from| now >= from) {
            return Some(now.saturating_sub(self.conditions.delay + SLACK));
        }
        // A client's frame comes half a tick before the check.
        self.returned_at.filter(|at| now >= *at + RECOVERY_TIME + tick / 2)
    }
}

fn fair(rng: &mut Rng) -> Conditions {
    Conditions {
        delay: ms(rng.u64(1..150)),
        jitter: ms(rng.choice([0, 5, 20]).unwrap()),
        loss: rng.choice([0.0, 0.0, 0.01, 0.02]).unwrap(),
        rate: rng.bool().then(|| rng.u32(300_000..3_000_000)),
        queue: ms(rng.choice([50, 200, 2000]).unwrap()),
        mtu: rng.choice([1500, 1500, 1400, 1280]).unwrap(),
        ..Conditions::default()
    }
}

fn rough(rng: &mut Rng) -> Conditions {
    let bursts = Bursts { gap: ms(rng.u64(500..3000)), length: ms(rng.u64(10..200)) };
    Conditions {
        delay: ms(rng.u64(..400)),
        jitter: ms(rng.choice([0, 20, 100]).unwrap()),
        loss: rng.choice([0.0, 0.02, 0.1, 0.3]).unwrap(),
        bursts: rng.bool().then_some(bursts),
        reordering: rng.choice([0.0, 0.05, 0.5]).unwrap(),
        duplication: rng.choice([0.0, 0.1]).unwrap(),
        rate: rng.choice([None, Some(10_000), Some(40_000), Some(200_000)]).unwrap(),
        queue: ms(rng.choice([10, 100, 1500]).unwrap()),
        mtu: rng.choice([1500, 1400, 1280]).unwrap(),
        outage: false,
    }
}
