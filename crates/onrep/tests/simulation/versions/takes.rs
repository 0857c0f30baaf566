//! A recording, with what each of its ticks has to play as.

use fastrand::Rng;
use onrep::prelude::*;
use onrep::replay::{Recording, Sink};

use super::builds::{Build, Heard};
use super::model::{Scene, Viewer, difference, scene_of};
use crate::replays::{Tape, Theatre};

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Server(Viewer),
    Client(Build),
}

/// The world at the end of a tick or a frame, and the calls that have run since the last shot.
pub struct Shot {
    pub scene: Scene,
    pub calls: Vec<Heard>,
    /// The actors that are left out of the comparison.
    pub unsure: Vec<AnyRef>,
}

pub struct Take {
    pub source: Source,
    tape: Tape<Shot>,
}

impl Take {
    pub fn start(source: Source, record: impl FnOnce(Sink) -> Recording, rng: &mut Rng) -> Self {
        trace!("{source:?} is recorded");
        Self { source, tape: Tape::start(record, rng) }
    }

    /// `None` for a frame that ends with no session.
    pub fn shoot(&mut self, shot: Option<Shot>) {
        self.tape.shoot(shot);
    }

    /// Plays it in its own release, or in the newest. It `is_settled` if the game had come to rest by its end.
    pub fn check(self, is_settled: bool, rng: &mut Rng) {
        let Self { source, tape } = self;
        let build = match source {
            Source::Client(build) if rng.u8(..3) == 0 => build,
            _ => Build::V3,
        };
        let is_smooth = rng.u8(..4) == 0;
        trace!("{source:?} is played in {build:?}, smoothly: {is_smooth}");
        let Some(mut theatre) = tape.play(build.protocol(), is_smooth) else { return };
        let screening = Screening { source, build, is_smooth };
        for _ in 0..theatre.plan_length() {
            screening.watch(&mut theatre, rng);
        }
        if theatre.run_out(|world, event| _ = screening.follow(world, event)) {
            // A client's recording that ends in a gap leaves an actor extrapolated, as that client drew it.
            let may_end_in_gap = matches!(source, Source::Client(_)) && !is_settled;
            Screening { is_smooth: is_smooth && may_end_in_gap, ..screening }.check_scene(&theatre);
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Screening {
    source: Source,
    /// The release that plays it.
    build: Build,
    is_smooth: bool,
}

impl Screening {
    fn follow(self, world: &mut World, event: ClientEvent) -> Option<Heard> {
        match event {
            ClientEvent::LevelLoaded(_) => self.build.place_vault(world),
            ClientEvent::Call(call) => return Some(self.build.hear(call)),
            _ => {}
        }
        None
    }

    fn watch(self, theatre: &mut Theatre<Shot>, rng: &mut Rng) {
        let mut heard = Vec::new();
        let passed = theatre.go_on(rng, |world, event| heard.extend(self.follow(world, event)));
        let calls = theatre.shots[passed].iter().flat_map(|shot| &shot.calls);
        let due: Vec<_> = calls.map(|call| self.played(call)).collect();
        assert_eq!(
            heard,
            due,
            "replay: the calls of {self:?} up to shot {}",
            theatre.shot_number()
        );
        self.check_scene(theatre);
    }

    fn played(self, call: &Heard) -> Heard {
        if self.build < Build::V3 {
            return call.clone();
        }
        let extra = call.extra.or((call.name == "cheer").then_some(9));
        Heard { item: call.item.upgraded().into(), extra, ..*call }
    }

    fn check_scene(self, theatre: &Theatre<Shot>) {
        let mut held = scene_of(theatre.playback.world(), self.build);
        let mut due = theatre.shot().scene.clone();
        if matches!(self.source, Source::Client(_)) && self.build == Build::V3 {
            for (state, is_mine) in due.values_mut() {
                *state = state.upgraded(*is_mine).into();
            }
        }
        for id in &theatre.shot().unsure {
            assert_eq!(held.remove(id).is_some(), due.remove(id).is_some(), "replay: {id:?}");
        }
        if self.is_smooth {
            held.retain(|_, (state, _)| !state.is_interpolated());
            due.retain(|_, (state, _)| !state.is_interpolated());
        }
        if let Some(difference) = difference(&held, &due) {
            panic!("replay: at shot {} of {self:?}, {difference}", theatre.shot_number());
        }
    }
}
