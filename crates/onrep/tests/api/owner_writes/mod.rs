//! Fields that an actor's owner writes: the server validates them, and has the last word.

mod attached;
mod motion;
mod values;

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::{Harness, Turn};
use onrep::{Error, Rejection, Tracked};

use crate::pause::{join, lag, links, ms, play_for, resumable, rough};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Look {
    hat: u8,
    #[rep(save_only)]
    paid: u32,
    #[rep(skip)]
    mesh: u32,
}

#[derive(Actor, Default)]
struct Avatar {
    #[rep(interpolate, quantise = 0.0001, from_owner = is_in_room)]
    head: [f32; 3],
    #[rep(from_owner = is_in_range, notify = on_volume)]
    volume: f32,
    #[rep(from_owner = any_text)]
    status: String,
    #[rep(from_owner = has_no_zero)]
    path: Vec<u32>,
    #[rep(from_owner = is_short)]
    strokes: Tracked<Vec<u32>>,
    #[rep(from_owner = any_look)]
    look: Look,
    #[rep]
    health: u32,
    /// What `volume` held in each of its notifications.
    volumes: Vec<f32>,
}

impl Avatar {
    fn is_in_room(&self, cx: &Context<Self>, new: &[f32; 3]) -> Verdict {
        assert_eq!(cx.caller(), cx.owning_client(cx.this()));
        Verdict::require(new[0].abs() <= 100.0, "outside the room")
    }

    fn is_in_range(&self, _: &Context<Self>, new: &f32) -> Verdict {
        match new {
            ..=100.0 => Verdict::Accept,
            ..=1000.0 => Verdict::drop("too loud"),
            _ => Verdict::kick("far too loud"),
        }
    }

    fn any_text(&self, _: &Context<Self>, _: &String) -> Verdict {
        Verdict::Accept
    }

    #[expect(clippy::ptr_arg, reason = "a validator takes the type of its field")]
    fn has_no_zero(&self, _: &Context<Self>, new: &Vec<u32>) -> Verdict {
        Verdict::require(!new.contains(&0), "zero")
    }

    fn is_short(&self, _: &Context<Self>, new: &Tracked<Vec<u32>>) -> Verdict {
        Verdict::require(new.len() <= 100, "too many")
    }

    fn any_look(&self, _: &Context<Self>, _: &Look) -> Verdict {
        Verdict::Accept
    }

    fn on_volume(&mut self, _: &mut Context<Self>, _: &f32) {
        self.volumes.push(self.volume);
    }
}

fn protocol() -> Protocol {
    Protocol::builder("avatars").actor::<Avatar>().build().unwrap()
}

struct Scene {
    net: Harness,
    owner: ClientId,
    onlooker: ClientId,
    avatar: Ref<Avatar>,
}

impl Scene {
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        Self::with(conditions, lag(), Spawn::new())
    }

    fn with(owner: impl Into<Option<Conditions>>, onlooker: Conditions, options: Spawn) -> Self {
        let mut net = resumable(&protocol());
        let owner = join(&mut net, owner);
        let onlooker = net.add_client(onlooker);
        let options = options.owner(owner).on_leave(OnLeave::Keep);
        let avatar = net.world().spawn_with(Avatar::default(), options).unwrap();
        net.run_until_synced();
        Self { net, owner, onlooker, avatar }
    }

    fn own(&mut self) -> &mut Avatar {
        &mut self.net.world_of(self.owner)[self.avatar]
    }

    fn truth(&mut self) -> &mut Avatar {
        &mut self.net.world()[self.avatar]
    }

    /// Syncs, checks that all sides agree, and gives the server's avatar.
    #[track_caller]
    fn settled(&mut self) -> &Avatar {
        self.net.run_until_synced();
        let state = |world: &World| {
            let it = &world[self.avatar];
            let head = it.head.map(|axis| (axis * 10_000.0).round());
            (head, it.volume, it.status.clone(), it.path.clone(), it.strokes.to_vec(), it.look.hat)
        };
        for client in [self.owner, self.onlooker] {
            assert_eq!(state(self.net.client_world(client)), state(self.net.server_world()));
        }
        &self.net.server_world()[self.avatar]
    }

    fn rejections(&mut self) -> Vec<Rejection> {
        let events = self.net.take_server_events().into_iter();
        let rejections = events.filter_map(|event| match event {
            ServerEvent::Rejected(rejection) => Some(rejection),
            _ => None,
        });
        rejections.collect()
    }
}

#[test]
fn an_owners_write_reaches_everyone_however_bad_the_link() {
    for conditions in links().chain([Some(rough(9).loss(0.5).reordering(0.3))]) {
        let mut scene = Scene::new(conditions);
        for volume in 1..=20 {
            scene.own().volume = volume as f32;
            scene.net.step();
        }
        assert_eq!(scene.settled().volume, 20.0);
        assert!(scene.net.world_of(scene.onlooker)[scene.avatar].volumes.is_sorted());
        assert_eq!(scene.rejections(), []);
    }
}

#[test]
fn echoes_never_pull_the_owner_back() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        let (owner, avatar, mut written) = (scene.owner, scene.avatar, 0.0);
        scene.net.set_frame(owner, ms(4));
        play_for(&mut scene.net, ms(2000), |net, turn| {
            if turn == Turn::Server {
                net.world()[avatar].health += 1;
            } else if turn == Turn::Client(owner) {
                let own = &mut net.world_of(owner)[avatar];
                assert_eq!((own.head[0], own.volume), (written, written));
                written += 0.012_345_6;
                (own.head[0], own.volume) = (written, written);
            }
        });
        assert_eq!(scene.settled().volume, written);
        assert_eq!(scene.own().head[0], written);
    }
}

#[test]
fn a_refused_value_is_undone_and_other_fields_stand() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.own().volume = 5.0;
        scene.settled();
        scene.own().volume = 500.0;
        scene.own().head[1] = 2.0;
        let truth = scene.settled();
        assert_eq!((truth.volume, truth.head[1]), (5.0, 2.0));
        let [rejection] = &scene.rejections()[..] else { panic!("not one rejection") };
        assert_eq!(rejection.call, "Avatar::volume");
        assert_eq!(rejection.reason, RejectReason::Dropped("too loud".into()));

        scene.own().volume = 6.0;
        assert_eq!(scene.settled().volume, 6.0);
    }
}

#[test]
fn a_validator_can_kick() {
    let mut scene = Scene::new(lag());
    scene.own().volume = 5000.0;
    scene.net.run_for(ms(500));
    assert!(!scene.net.client(scene.owner).is_connected());
    assert_eq!(scene.truth().volume, 0.0);
}

#[test]
fn the_servers_write_overrules_all_that_is_on_its_way() {
    for conditions in links() {
        for frequency in [1000.0, 4.0] {
            let options = Spawn::new().frequency(frequency);
            let mut scene = Scene::with(conditions.clone(), lag(), options);
            for tick in 0..60 {
                scene.own().head[0] += 0.01;
                scene.net.step();
                if tick == 20 {
                    scene.truth().head[0] = -50.0;
                }
                assert!(tick < 20 || scene.truth().head[0] < -49.0);
            }
            assert!((-49.9..-49.0).contains(&scene.settled().head[0]));
        }
    }
}

#[test]
fn anyone_elses_write_is_only_local() {
    let mut scene = Scene::new(lag());
    scene.net.world_of(scene.onlooker)[scene.avatar].volume = 9.0;
    scene.own().health = 9;
    scene.net.run_for(ms(1000));
    assert_eq!((scene.truth().volume, scene.truth().health), (0.0, 0));
    assert_eq!(scene.rejections(), []);
}

#[test]
fn a_new_owner_takes_over_and_the_old_one_gives_way() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        for round in 1..=4 {
            for _ in 0..10 {
                scene.own().volume += 1.0;
                scene.own().head[0] += 0.1;
                scene.net.step();
            }
            scene.net.world().set_owner(scene.avatar, scene.onlooker).unwrap();
            let volume = scene.truth().volume;
            scene.own().volume = 99.0;
            assert_eq!(scene.settled().volume, volume);

            std::mem::swap(&mut scene.owner, &mut scene.onlooker);
            scene.own().volume = round as f32;
            assert_eq!(scene.settled().volume, round as f32);
        }
    }
}

#[test]
fn writes_from_before_an_owner_lost_the_actor_do_not_count_when_it_is_back() {
    let mut scene = Scene::new(lag().delay(ms(200)));
    scene.own().volume = 9.0;
    scene.net.step();
    scene.net.world().clear_owner(scene.avatar).unwrap();
    scene.net.step();
    scene.net.world().set_owner(scene.avatar, scene.owner).unwrap();
    assert_eq!(scene.settled().volume, 0.0);
}

#[test]
fn an_owner_that_was_hidden_from_its_actor_writes_again_once_it_is_shown() {
    let mut scene = Scene::with(lag(), lag(), Spawn::new().frequency(2.0));
    for round in 1..6 {
        for _ in 0..10 {
            scene.own().volume += 1.0;
            scene.net.step();
        }
        scene.net.world().hide(scene.avatar, scene.owner).unwrap();
        scene.net.run_for(ms(30) * round);
        scene.net.world().show(scene.avatar, scene.owner).unwrap();
        scene.net.run_for(ms(140));
        scene.own().status = round.to_string();
        assert_eq!(scene.settled().status, round.to_string());
    }
}

#[test]
fn writes_survive_a_resume_and_start_afresh_in_a_new_session() {
    let mut scene = Scene::new(rough(1));
    scene.own().volume = 1.0;
    scene.net.step();
    scene.net.link(scene.owner).cut();
    scene.net.run_for(ms(300));
    scene.own().status = "back soon".into();
    scene.net.run_for(ms(300));
    scene.net.reconnect(scene.owner, rough(2));
    let truth = scene.settled();
    assert_eq!((truth.volume, &*truth.status), (1.0, "back soon"));

    scene.net.client(scene.owner).disconnect("again");
    scene.net.run_for(ms(1000));
    scene.net.reconnect(scene.owner, rough(3));
    scene.settled();
    scene.own().volume = 2.0;
    assert_eq!(scene.settled().volume, 2.0);
}

#[test]
fn written_values_are_saved_and_can_be_written_after_a_load() {
    let mut scene = Scene::new(lag());
    scene.own().volume = 3.0;
    scene.settled();
    let save = scene.net.server().snapshot().to_json().unwrap();
    assert!(!save.contains('$'), "{save}");
    scene.net.server().load_json(save, Load::new()).unwrap();
    scene.net.run_for(ms(500));
    for client in [scene.owner, scene.onlooker] {
        scene.net.reconnect(client, lag());
    }
    assert_eq!(scene.settled().volume, 3.0);
    scene.own().volume = 4.0;
    assert_eq!(scene.settled().volume, 4.0);
}

#[test]
fn an_owner_writes_a_level_actor_whenever_it_places_it() {
    for is_placed_first in [true, false] {
        let mut net = Harness::new(&protocol());
        let owner = net.add_client(lag());
        let place = |world: &mut World| {
            let placed = Avatar { volume: 7.0, status: "placed".into(), ..Avatar::default() };
            world.spawn_with(placed, Spawn::new().level_key("puppet")).unwrap()
        };
        let avatar = place(net.world());
        net.world().set_owner(avatar, owner).unwrap();
        if !is_placed_first {
            net.run_until_synced();
        }
        place(net.world_of(owner));
        net.run_until_synced();
        assert_eq!(net.world_of(owner)[avatar].status, "placed");
        net.world_of(owner)[avatar].volume += 1.0;
        net.run_until_synced();
        assert_eq!(
            (net.world()[avatar].volume, &*net.server_world()[avatar].status),
            (8.0, "placed")
        );
    }
}

#[test]
fn writes_go_on_in_a_pause() {
    let mut scene = Scene::new(lag());
    scene.net.world().set_time_scale(0.0).unwrap();
    scene.settled();
    scene.own().head[0] = 1.0;
    assert_eq!(scene.settled().head[0], 1.0);
}

#[test]
fn the_feed_and_the_profiler_see_writes() {
    let mut scene = Scene::new(lag());
    scene.net.server().enable_feed(FeedConfig::default());
    scene.net.server().start_profiling();
    scene.own().volume = 3.0;
    scene.settled();
    let profile = scene.net.server().stop_profiling().unwrap();
    let is_charged = profile.received().iter().any(|cost| cost.name == "inputs");
    assert!(is_charged, "{:?}", profile.received());

    for reader in [None, Some(scene.owner)] {
        let mut replica = Replica::new(&protocol(), ClientConfig::default());
        for volume in [4.0, 5.0] {
            scene.own().volume = volume;
            scene.settled();
            let page = scene.net.server().feed_page(reader, replica.cursor(), 100).unwrap();
            assert!(!page.contains(&b'$'));
            replica.apply(&page, scene.net.now()).unwrap();
            while replica.next_event().is_some() {}
            assert_eq!(replica.world()[scene.avatar].volume, volume);
        }
    }
}

#[test]
fn an_owner_at_rest_sends_nothing_for_its_fields() {
    let mut scene = Scene::new(lag());
    scene.own().head[0] = 0.123_456;
    scene.net.run_for(ms(4000));
    let sent = |scene: &mut Scene| {
        [scene.owner, scene.onlooker].map(|client| scene.net.client(client).stats().bytes_sent)
    };
    let before = sent(&mut scene);
    scene.net.run_for(ms(2000));
    let after = sent(&mut scene);
    assert_eq!(after[0] - before[0], after[1] - before[1]);
}

/// Only for the test below.
impl Predict for Avatar {
    type Input = ();
    const STEP: Duration = ms(20);

    fn validate(&self, _: &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &(), _: &World) {}
}

#[test]
fn a_type_cannot_take_both_inputs_and_writes() {
    let Err(Error::Protocol(text)) = Protocol::builder("both").predicted::<Avatar>().build() else {
        panic!("it was built");
    };
    assert!(text.contains("Avatar") && text.contains("`from_owner`"), "{text}");
}
