//! When a client loses or gains an actor, it is drawn smoothly, and no input vanishes unreported.

use std::time::Duration;

use onrep::link::{Channel, Conditions, Side};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, RejectReason};

use super::{lag, ms};
use crate::bad_input::tap::Tap;

/// What one input moves a car by, in metres: 20 m/s.
const STRIDE: f32 = 0.4;

#[derive(Actor, Default)]
struct Car {
    #[rep(interpolate, quantise = 0.01)]
    x: f32,
    ran: Vec<u32>,
}

impl Predict for Car {
    /// A serial number.
    type Input = u32;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &u32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, serial: &u32, _: &World) {
        self.x += STRIDE;
        self.ran.push(*serial);
    }
}

fn protocol() -> Protocol {
    Protocol::builder("cars").predicted::<Car>().build().unwrap()
}

const FIRST: ClientId = ClientId::new(1);
const SECOND: ClientId = ClientId::new(2);
const ONLOOKER: ClientId = ClientId::new(3);
const CLIENTS: [ClientId; 3] = [FIRST, SECOND, ONLOOKER];

/// Three clients, each of which drives whenever it can. The first starts as the owner.
struct Road {
    net: Harness,
    car: Ref<Car>,
    /// Who gave each input that was accepted, by its serial number.
    given: Vec<ClientId>,
    /// What the server had run when the car was last there.
    ran: Vec<u32>,
    /// For each client, how far it has seen the car move in each frame.
    moves: [Vec<f32>; 3],
}

impl Road {
    fn new(conditions: Conditions) -> Self {
        let config = ServerConfig::default().resume_grace(ms(10_000));
        let mut net = Harness::with_config(&protocol(), config);
        net.set_tick(Car::STEP);
        for _ in CLIENTS {
            net.add_client(conditions.clone());
        }
        let spawn = Spawn::new().owner(FIRST).on_leave(OnLeave::Keep);
        let car = net.world().spawn_with(Car::default(), spawn).unwrap();
        net.run_until_synced();
        let mut road =
            Self { net, car, given: Vec::new(), ran: Vec::new(), moves: Default::default() };
        road.drive(50);
        road.moves = Default::default();
        road
    }

    fn shown(&mut self, client: ClientId) -> Option<f32> {
        self.net.world_of(client).get(self.car).ok().map(|car| car.x)
    }

    fn drive(&mut self, frames: usize) {
        for _ in 0..frames {
            let before = CLIENTS.map(|client| self.shown(client));
            for client in CLIENTS {
                if self.net.client(client).input(self.car, self.given.len() as u32).is_ok() {
                    self.given.push(client);
                }
            }
            self.step();
            for (at, client) in CLIENTS.into_iter().enumerate() {
                let places = self.shown(client).zip(before[at]);
                self.moves[at].extend(places.map(|(after, before)| after - before));
            }
        }
    }

    fn step(&mut self) {
        self.net.step();
        if let Ok(car) = self.net.world().get(self.car) {
            self.ran.clone_from(&car.ran);
        }
    }

    fn give_to(&mut self, client: ClientId) {
        self.net.world().set_owner(self.car, client).unwrap();
    }

    /// Lets all come to rest. Gives how many of a client's inputs never ran, and what it was told.
    fn losses(&mut self, client: ClientId) -> (usize, Vec<RejectReason>) {
        self.net.run_until_synced();
        self.step();
        let is_theirs = |serial: &u32| self.given[*serial as usize] == client;
        let ran: Vec<u32> = self.ran.iter().copied().filter(is_theirs).collect();
        assert!(ran.is_sorted_by(|one, next| one < next), "once each, and in order");
        let mut reasons = Vec::new();
        for event in self.net.take_events(client) {
            if let ClientEvent::Rejected(rejection) = event {
                assert_eq!((rejection.actor, &*rejection.call), (self.car.any(), "Car::input"));
                reasons.push(rejection.reason);
            }
        }
        let given = self.given.iter().filter(|giver| **giver == client).count();
        (given - ran.len(), reasons)
    }

    #[track_caller]
    fn assert_reports_each_loss(&mut self, client: ClientId, reason: RejectReason) {
        let (lost, reasons) = self.losses(client);
        assert!(lost > 0, "the test should lose some");
        assert_eq!(reasons, vec![reason; lost]);
    }

    /// Checks that no client saw the car go back faster, or on much faster, than it can drive.
    #[track_caller]
    fn assert_smooth(&self) {
        for (moves, client) in self.moves.iter().zip(CLIENTS) {
            let is_smooth = |moved: &f32| (-STRIDE..STRIDE * 2.0).contains(moved);
            assert!(moves.iter().all(is_smooth), "{client} saw {moves:.2?}");
        }
    }
}

#[test]
fn a_change_of_owner_is_smooth_for_everyone() {
    for delay in [0, 20, 30, 50, 150] {
        let mut road = Road::new(lag().delay(ms(delay)));
        road.give_to(SECOND);
        road.drive(60);
        road.net.world().clear_owner(road.car).unwrap();
        road.drive(60);
        road.assert_smooth();
        let onlooker = &road.moves[2];
        assert!(
            onlooker.iter().all(|moved| (-0.01..STRIDE * 1.3).contains(moved)),
            "{onlooker:.2?}"
        );
        road.net.run_until_synced();
        let truth = road.net.world()[road.car].x;
        for client in CLIENTS {
            assert!((road.shown(client).unwrap() - truth).abs() < 0.006);
        }
    }
}

#[test]
fn losing_an_actor_and_regaining_it_within_a_round_trip_is_smooth_and_reported() {
    for frames in 1..8 {
        for unseen in [false, true] {
            let mut road = Road::new(lag());
            road.give_to(SECOND);
            road.net.link(FIRST).drop_next_datagrams(Side::First, if unseen { frames } else { 0 });
            road.drive(frames);
            road.give_to(FIRST);
            road.drive(60);
            road.assert_smooth();
            road.assert_reports_each_loss(FIRST, RejectReason::NotOwner);
            road.assert_reports_each_loss(SECOND, RejectReason::NotOwner);
        }
    }
}

#[test]
fn an_owner_that_changes_and_changes_back_within_a_tick_loses_nothing() {
    let mut road = Road::new(lag());
    road.give_to(SECOND);
    road.give_to(FIRST);
    road.drive(30);
    assert_eq!(road.losses(FIRST), (0, vec![]));
    assert_eq!(road.net.client(FIRST).stats().corrections, 0);
}

#[test]
fn a_teleport_with_a_change_of_owner_is_a_jump_for_everyone() {
    let mut road = Road::new(lag());
    road.give_to(SECOND);
    road.net.world()[road.car].x += 500.0;
    road.net.world().teleport(road.car).unwrap();
    road.drive(40);
    for moves in &road.moves {
        assert_eq!(moves.iter().filter(|moved| moved.abs() > 2.0).count(), 1, "{moves:.2?}");
    }
}

#[test]
fn each_input_that_a_change_of_owner_loses_is_reported_on_any_link() {
    for seed in 0..12 {
        let mut road = Road::new(lag().loss(0.3).jitter(ms(60)).duplication(0.2).seed(seed));
        for owner in [SECOND, FIRST, SECOND, FIRST, ONLOOKER] {
            road.give_to(owner);
            road.drive(1 + seed as usize * 3);
        }
        for client in CLIENTS {
            let (lost, reasons) = road.losses(client);
            assert_eq!(reasons, vec![RejectReason::NotOwner; lost], "seed {seed}");
        }
    }
}

#[test]
fn inputs_that_lose_a_race_with_a_despawn_or_a_tear_off_are_reported() {
    for end in [World::despawn::<Car>, World::tear_off::<Car>] {
        let mut road = Road::new(lag().loss(0.1));
        end(road.net.world(), road.car).unwrap();
        road.drive(30);
        road.assert_reports_each_loss(FIRST, RejectReason::Gone);
    }
}

#[test]
fn inputs_for_an_actor_that_was_gained_in_the_tick_of_its_end_are_reported() {
    let mut road = Road::new(lag());
    road.give_to(SECOND);
    road.net.world().despawn(road.car).unwrap();
    // The game gives an input between the two events.
    let mut reasons = Vec::new();
    let now = road.net.now();
    road.net.server().send(now);
    let client = road.net.client(SECOND);
    client.receive(now + ms(200));
    while let Some(event) = client.next_event() {
        match event {
            ClientEvent::Changed(_) if client.input(road.car, 0).is_ok() => reasons.push(None),
            ClientEvent::Rejected(lost) => reasons.push(Some(lost.reason)),
            _ => {}
        }
    }
    assert_eq!(reasons, [None, Some(RejectReason::Gone)]);
}

#[test]
fn inputs_for_an_actor_that_is_hidden_from_its_owner_are_reported() {
    for frames in [1, 30] {
        let mut road = Road::new(lag());
        road.net.world().hide(road.car, FIRST).unwrap();
        road.drive(frames);
        road.net.world().reset_visibility(road.car, FIRST).unwrap();
        road.drive(30);
        road.assert_reports_each_loss(FIRST, RejectReason::Unreachable);
        assert_eq!(road.ran.last(), Some(&(road.given.len() as u32 - 1)));
    }
}

#[test]
fn a_loss_during_an_interruption_is_reported_after_the_resume() {
    let mut road = Road::new(lag().timeout(ms(300)));
    road.net.link(FIRST).cut();
    road.drive(5);
    road.give_to(SECOND);
    road.drive(50);
    road.net.reconnect(FIRST, lag());
    road.assert_reports_each_loss(FIRST, RejectReason::NotOwner);
}

#[test]
fn the_end_of_a_session_reports_the_inputs_that_were_not_confirmed() {
    let mut road = Road::new(lag());
    road.net.server().kick(FIRST, "enough").unwrap();
    road.drive(30);
    let (lost, reasons) = road.losses(FIRST);
    assert!(reasons.iter().all(|reason| *reason == RejectReason::Unconfirmed));
    // Those that were confirmed just as the session ended are among them.
    assert!(lost > 0 && (lost..lost + 6).contains(&reasons.len()), "{lost}, {reasons:?}");
}

#[test]
fn a_new_session_loses_no_input_to_a_state_that_a_frequency_held_back() {
    let mut road = Road::new(lag());
    road.net.world().set_frequency(road.car, 0.2).unwrap();
    road.drive(20);
    road.net.client(FIRST).disconnect("back soon");
    road.net.run_for(ms(300));
    road.net.reconnect(FIRST, lag());
    let first_new = road.given.len() as u32;
    road.drive(30);
    road.losses(FIRST);
    assert!(road.ran.ends_with(&Vec::from_iter(first_new..road.given.len() as u32)));
}

#[test]
fn a_late_datagram_from_an_earlier_possession_does_not_run() {
    let mut net = Harness::new(&protocol());
    let (up, down) = Tap::pair();
    net.server().add_connection(down);
    let mut client = Client::new(&protocol(), up.clone(), ClientConfig::default().token("1"));
    let car = net.world().spawn_with(Car::default(), Spawn::new().owner(FIRST)).unwrap();
    let run = |net: &mut Harness, client: &mut Client| {
        for _ in 0..4 {
            net.step();
            client.receive(net.now());
            while client.next_event().is_some() {}
            client.send(net.now());
        }
    };
    run(&mut net, &mut client);

    net.world().clear_owner(car).unwrap();
    up.lock().sent.clear();
    client.input(car, 1).unwrap();
    client.send(net.now());
    let late = up.lock().sent.clone();
    run(&mut net, &mut client);
    assert!(matches!(client.input(car, 2), Err(Error::NotOwner)));

    net.world().set_owner(car, FIRST).unwrap();
    run(&mut net, &mut client);
    for (_, message) in &late {
        up.forge(Channel::Datagram, message);
    }
    client.input(car, 3).unwrap();
    run(&mut net, &mut client);
    assert_eq!(net.world()[car].ran, [3]);
}
