//! What a client's game of any release does at random, and what it checks after each event.

use std::collections::BTreeMap;

use fastrand::Rng;
use onrep::prelude::*;

use super::builds::{Build, Heard, in_build, is_chest};
use super::deeds::Kit;
use super::ledger::{Ledger, answer};
use super::model::{Model, Scene, Viewer, difference, scene_of};
use super::takes::{Shot, Source, Take};
use super::v3::Input;
use crate::player::check_reason;

pub struct Player {
    pub number: usize,
    pub build: Build,
    pub client: Client,
    /// Its connection, unless that has ended.
    pub line: Option<usize>,
    pub take: Option<Take>,
    /// The numbers of the inputs that have to run. The last is that of `input`.
    pub inputs: Vec<u32>,
    input: Input,
    has_placed: bool,
    /// For each actor, the earliest frame that its replica can be from.
    floors: BTreeMap<AnyRef, usize>,
    /// The calls that have run since the last shot.
    heard: Vec<Heard>,
}

impl Player {
    pub fn new(number: usize, build: Build, client: Client, line: usize) -> Self {
        let (take, inputs, input, has_placed, floors, heard) = Default::default();
        let line = Some(line);
        Self { number, build, client, line, take, inputs, input, has_placed, floors, heard }
    }

    pub fn record(&mut self, rng: &mut Rng) {
        let source = Source::Client(self.build);
        self.take = Some(Take::start(source, |sink| self.client.record(sink), rng));
        self.heard.clear();
    }

    pub fn take_events(&mut self, model: &Model, ledger: &mut Ledger) {
        while let Some(event) = self.client.next_event() {
            trace!("client {}: {event:?}", self.number);
            self.handle(event, model, ledger);
        }
        // No event tells of each state of an interpolated field.
        let ids: Vec<_> = self.client.world().actors().collect();
        for id in ids {
            if self.client.drawn_time(id).is_some() {
                self.check(id, model);
            }
        }
        if self.take.is_some() {
            let shot = self.client.id().map(|_| Shot {
                scene: self.received(),
                calls: std::mem::take(&mut self.heard),
                unsure: Vec::new(),
            });
            self.take.as_mut().unwrap().shoot(shot);
        }
    }

    fn handle(&mut self, event: ClientEvent, model: &Model, ledger: &mut Ledger) {
        match event {
            ClientEvent::Connected { start: Start::Resumed, .. } => {}
            ClientEvent::Connected { .. } => self.inputs.clear(),
            ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                check_reason(&reason);
                assert_ne!(reason.kind(), onrep::link::DisconnectKind::Mismatch, "{reason}");
                self.line = None;
            }
            ClientEvent::LevelLoaded(_) => {
                self.build.place_vault(self.client.world_mut());
                self.has_placed = true;
            }
            ClientEvent::LevelUnloaded(_) => self.has_placed = false,
            ClientEvent::Spawned(id) | ClientEvent::Changed(id) => self.check(id, model),
            ClientEvent::Call(call) => {
                let heard = self.build.hear(call);
                ledger.accounts[self.line.unwrap()].to_client.take(&heard);
                self.heard.push(heard);
            }
            ClientEvent::Rejected(rejection) => {
                assert_ne!(rejection.reason, RejectReason::Unsupported, "{rejection}");
                if rejection.call.ends_with("::input") {
                    self.inputs.clear();
                }
            }
            _ => {}
        }
    }

    fn check(&mut self, id: AnyRef, model: &Model) {
        // A chest's record can overtake its level, and then has defaults for what is as placed.
        if self.client.world().contains(id) && (self.has_placed || !is_chest(id)) {
            let held = self.build.received(&self.client, id);
            let floor = self.floors.entry(id).or_default();
            model.check_state((Viewer::Client(self.number), self.build), id, &held, floor);
        }
    }

    fn received(&self) -> Scene {
        let world = self.client.world();
        let entry = |id| (id, (self.build.received(&self.client, id), world.is_mine(id)));
        world.actors().map(entry).collect()
    }

    pub fn act(&mut self, kit: Kit, ledger: &mut Ledger, rng: &mut Rng) {
        let Some(line) = self.line.filter(|_| self.client.is_connected()) else { return };
        let build = self.build;
        if self.inputs.is_empty() || rng.u8(..4) == 0 {
            let gear = (0..rng.u8(..3)).map(|_| rng.u16(250..260)).collect();
            let (speed, push) = (rng.u8(..4), rng.i32(-3..=3));
            self.input = Input { speed, number: ledger.number(), push, gear };
            self.inputs.push(self.input.number);
        }
        if rng.bool()
            && let Some(expected) =
                in_build!(build, it => it::steer(&mut self.client, kit.pawn, &self.input))
        {
            ledger.note_input(expected);
        }

        let world = self.client.world_mut();
        if rng.u8(..6) == 0 {
            let (number, level) = (ledger.number(), rng.u16(..600));
            let level = in_build!(build, it => it::turn(world, kit.dial, number, level));
            ledger.writes.extend(level.map(|level| (number, level)));
        }
        while rng.u8(..6) == 0 && world.contains(kit.hero) {
            let name = rng.choice(["give", "poke", "price", "taunt", "beg"]).unwrap();
            if !build.has_call(name) {
                continue;
            }
            let wish = ledger.wish(kit.hero, name, rng);
            trace!("client {} makes {wish:?}", self.number);
            let (heard, reply) = in_build!(build, it => it::make(world, &wish)).unwrap();
            ledger.note_server_call(heard, line);
            if let Some(reply) = reply {
                let answer = Build::V3.has_call(name).then(|| build.parcel(&answer(wish.number)));
                ledger.await_reply(wish.number, reply, Some(line), answer);
            }
        }
    }

    /// What it has yet to be brought, if anything.
    pub fn lag(&self, model: &Model, ledger: &Ledger) -> Option<String> {
        let Some(line) = self.line.filter(|_| self.client.is_synced()) else {
            return Some("it never syncs".into());
        };
        let due = model.scene(Viewer::Client(self.number), self.build);
        let drawn = || difference(&scene_of(self.client.world(), self.build), &due);
        let received = difference(&self.received(), &due);
        (received.map(|it| format!("guarantee 1: it has received {it}")))
            .or_else(|| drawn().map(|it| format!("guarantee 1: it draws {it}")))
            .or_else(|| ledger.lag(line, &self.inputs))
    }
}
