//! Forged messages of prediction. They gain a client no speed, and cost the server a bounded amount.

use std::time::Duration;

use onrep::link::Channel::{Datagram, Ordered};
use onrep::link::{Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;

use super::tap::{Bits, Tap};
use crate::prediction::order::{Miner, protocol};

const SUSPECT: ClientId = ClientId::new(9);

struct Scene {
    net: Harness,
    suspect: Client,
    up: Tap,
    down: Tap,
    miners: [Ref<Miner>; 2],
    end: Option<Disconnect>,
}

impl Scene {
    fn new() -> Self {
        let mut net = Harness::new(&protocol());
        net.set_tick(Miner::STEP);
        let (up, down) = Tap::pair();
        net.server().add_connection(down.clone());
        let suspect = Client::new(&protocol(), up.clone(), ClientConfig::default().token("9"));
        let spawn = Spawn::new().owner(SUSPECT).on_leave(OnLeave::Keep);
        let miners = [(); 2].map(|()| net.world().spawn_with(Miner::default(), spawn.clone()));
        let mut scene =
            Self { net, suspect, up, down, miners: miners.map(Result::unwrap), end: None };
        scene.run(4);
        scene
    }

    fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.net.step();
            self.suspect.receive(self.net.now());
            while let Some(event) = self.suspect.next_event() {
                if let ClientEvent::Disconnected(reason) = event {
                    self.end = Some(reason);
                }
            }
            self.suspect.send(self.net.now());
        }
    }

    /// 255 inputs of the first possession, which claim to follow this many calls.
    fn inputs(&self, miner: usize, first: u64, calls_before: u64) -> Vec<u8> {
        let header = Bits::kind(27).number(self.miners[miner].id()).bits(0, 1).bits(1, 8);
        let header = header.bits(first, 16).number(calls_before).bits(255, 8);
        // One bit says that an input is the same as the one before.
        (0..255).fold(header, |message, _| message.bits(0, 1)).bytes()
    }

    fn steps(&mut self, miner: usize) -> u32 {
        self.net.world()[self.miners[miner]].steps
    }

    #[track_caller]
    fn assert_malformed(&mut self) {
        self.run(3);
        assert_eq!(self.end.as_ref().map(Disconnect::kind), Some(DisconnectKind::Malformed));
    }
}

#[test]
fn inputs_on_the_ordered_channel_run_no_faster_than_the_clock_and_are_held_for_a_bounded_time() {
    let mut scene = Scene::new();
    // More than twenty minutes' worth.
    for message in 0..250 {
        scene.up.forge(Ordered, &scene.inputs(0, 1 + message * 255, 0));
    }
    scene.suspect.world_mut().call(scene.miners[0]).dig(0, Vec::new()).unwrap();
    while scene.net.world()[scene.miners[0]].digs.is_empty() {
        scene.run(1);
        assert!(scene.steps(0) as f32 <= scene.net.now().div_duration_f32(Miner::STEP) + 2.0);
        assert!(scene.net.now() < Duration::from_secs(11));
    }
    assert!(scene.steps(0) > 490);
}

#[test]
fn a_wait_behind_one_actor_saves_up_no_steps_for_another() {
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &scene.inputs(0, 1, 0));
    for _ in 0..300 {
        let before = scene.steps(1);
        scene.up.forge(Datagram, &scene.inputs(1, 1, 0));
        scene.run(1);
        assert!(scene.steps(1) - before <= 52, "a second's worth at most");
    }
    assert!(scene.steps(1) > 50);
}

#[test]
fn a_flood_behind_held_inputs_is_left_unread() {
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &scene.inputs(0, 1, 0));
    let mut padded = scene.inputs(1, 1, 0);
    padded.resize(1100, 0);
    for _ in 0..20 {
        for _ in 0..500 {
            scene.up.forge(Ordered, &padded);
        }
        scene.run(1);
    }
    let read = scene.net.server().stats(SUSPECT).unwrap().bytes_received;
    assert!((3 << 20..5 << 20).contains(&read), "{read} of 11 MB");
}

#[test]
fn a_claim_of_calls_that_never_come_delays_only_the_claimant_and_not_for_long() {
    let mut scene = Scene::new();
    for tick in 0..40 {
        assert!(tick > 37 || scene.steps(0) == 0);
        scene.up.forge(Datagram, &scene.inputs(0, 1, 1 << 50));
        scene.run(1);
    }
    assert!(scene.steps(0) > 0);
}

#[test]
fn a_cut_or_oversized_message_of_inputs_drops_its_sender() {
    let whole = Scene::new().inputs(0, 1, 0);
    // The header takes 63 bits. A cut after it is found only when that input's turn comes.
    let cut = (1..8).map(|len| whole[..len].to_vec());
    for message in cut.chain([[whole.clone(), vec![0; 1100]].concat()]) {
        let mut scene = Scene::new();
        scene.up.forge(Ordered, &message);
        scene.assert_malformed();
        assert_eq!(scene.steps(0), 0);
    }
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &whole[..8]);
    scene.assert_malformed();
    assert_eq!(scene.steps(0), 1);
}

#[test]
fn a_possessions_end_is_refused_if_it_is_cut_has_no_reason_or_comes_from_a_client() {
    let end = |reason| Bits::kind(33).number(1).bits(0, 1).bits(1, 8).bits(0, 16).bits(reason, 2);
    let whole = end(1).bytes();
    let cut = (1..whole.len()).map(|len| whole[..len].to_vec());
    for message in cut.chain([end(3).bytes()]) {
        let mut scene = Scene::new();
        scene.down.forge(Ordered, &message);
        scene.assert_malformed();
    }
    let mut scene = Scene::new();
    scene.up.forge(Ordered, &whole);
    scene.assert_malformed();
}
