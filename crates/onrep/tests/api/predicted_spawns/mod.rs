//! A rocket appears at once, becomes the server's, and goes away if the server refuses it.

mod endings;
mod motion;

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Error, Spawner};

use crate::pause::{join, lag, links, ms, resumable, rough};

#[derive(Replicate, Default)]
struct Flight {
    serial: u32,
    #[rep(interpolate, quantise = 0.001)]
    x: f32,
    /// Only the server's is not zero.
    damage: u32,
}

#[derive(Actor, Default)]
#[actor(predicted_spawn, on_spawn = light)]
struct Rocket {
    #[rep]
    flight: Flight,
    #[rep(position)]
    target: [f32; 3],
    /// Neither is replicated.
    lit: u32,
    smoke: u32,
}

impl Rocket {
    fn light(&mut self, _: &mut Context<Self>) {
        self.lit += 1;
    }
}

#[derive(Actor, Default)]
#[actor(predicted_spawn, with_motion)]
struct Shell {
    #[rep]
    flight: Flight,
}

#[derive(Actor, Default)]
#[actor(cull_distance = 50.0)]
struct Enemy {
    #[rep(position)]
    place: [f32; 3],
}

#[derive(Replicate, Default)]
struct Input {
    rockets: u16,
    shells: u8,
    is_forbidden: bool,
}

#[derive(Actor, Default)]
struct Gunner {
    #[rep]
    fired: u32,
    #[rep(position)]
    place: [f32; 3],
    /// These are set only on the server, which spawns no rocket with one of those serials.
    damage: u32,
    duds: Vec<u32>,
}

impl Predict for Gunner {
    type Input = Input;
    const STEP: Duration = ms(20);

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(!input.is_forbidden, "forbidden")
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.fired += u32::from(input.rockets);
    }

    fn predict_spawns(&self, input: &Input, spawner: &mut Spawner<'_>) {
        let flight = |serial| Flight { serial, x: 0.0, damage: self.damage };
        let serials = self.fired - u32::from(input.rockets)..self.fired;
        for (position, serial) in serials.filter(|it| !self.duds.contains(it)).enumerate() {
            let error = spawner.spawn(Rocket { flight: flight(serial), ..Rocket::default() }).err();
            assert_eq!(error, (position >= 256).then_some(Error::QueueFull));
        }
        for _ in 0..input.shells {
            spawner.spawn(Shell { flight: flight(0) }).unwrap();
        }
        assert!(matches!(spawner.spawn(Enemy::default()), Err(Error::Protocol(_))));
    }
}

fn protocol() -> Protocol {
    let builder = Protocol::builder("rockets").predicted::<Gunner>();
    builder.actor::<Rocket>().actor::<Shell>().actor::<Enemy>().build().unwrap()
}

/// How often a client's game has heard of each thing that can happen to a shot.
#[derive(Debug, Default, PartialEq)]
struct Heard {
    spawned: usize,
    replaced: usize,
    refused: usize,
    removed: usize,
}

struct Scene {
    net: Harness,
    owner: ClientId,
    onlooker: ClientId,
    gunner: Ref<Gunner>,
}

impl Scene {
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let mut net = resumable(&protocol());
        let owner = join(&mut net, conditions);
        let onlooker = net.add_client(lag());
        let options = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let gunner = Gunner { damage: 9, ..Gunner::default() };
        let gunner = net.world().spawn_with(gunner, options).unwrap();
        net.run_until_synced();
        net.take_events(owner);
        net.take_events(onlooker);
        Self { net, owner, onlooker, gunner }
    }

    fn give(&mut self, input: Input) {
        self.net.client(self.owner).input(self.gunner, input).unwrap();
    }

    fn fire(&mut self, rockets: u16) {
        self.give(Input { rockets, ..Input::default() });
    }

    fn heard(&mut self, client: ClientId) -> Heard {
        let mut heard = Heard::default();
        for event in self.net.take_events(client) {
            match event {
                ClientEvent::Spawned(actor) if actor != self.gunner.any() => heard.spawned += 1,
                ClientEvent::Replaced { .. } => heard.replaced += 1,
                ClientEvent::Despawned { reason: DespawnReason::Refused, .. } => heard.refused += 1,
                ClientEvent::Despawned { actor, .. } if actor != self.gunner.any() => {
                    heard.removed += 1;
                }
                _ => {}
            }
        }
        heard
    }

    /// Syncs, checks that each client has just the server's rockets, and gives their serials.
    #[track_caller]
    fn settled(&mut self) -> Vec<u32> {
        self.net.run_until_synced();
        let truth = rockets(self.net.server_world());
        for client in [self.owner, self.onlooker] {
            assert_eq!(rockets(self.net.client_world(client)), truth);
        }
        truth.into_iter().map(|(serial, _)| serial).collect()
    }
}

fn rockets(world: &World) -> Vec<(u32, Ref<Rocket>)> {
    let mut all: Vec<_> = world.iter::<Rocket>().map(|(id, it)| (it.flight.serial, id)).collect();
    all.sort();
    all
}

#[test]
fn a_rocket_appears_at_once_and_becomes_the_servers_with_its_local_fields() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.fire(1);
        let world = scene.net.world_of(scene.owner);
        let [(_, local)] = rockets(world)[..] else { panic!("not one rocket") };
        assert!(world.has_authority(local));
        world[local].smoke = 5;
        assert_eq!(scene.settled(), [0]);

        let (_, rocket) = rockets(scene.net.server_world())[0];
        let events = scene.net.take_events(scene.owner);
        let mut events = events.iter().filter(|event| !matches!(event, ClientEvent::Changed(_)));
        assert!(matches!(events.next(), Some(ClientEvent::Spawned(it)) if *it == local.any()));
        let Some(ClientEvent::Replaced { predicted, actor, .. }) = events.next() else { panic!() };
        assert_eq!((*predicted, *actor), (local.any(), rocket.any()));
        assert!(events.next().is_none());

        let world = scene.net.client_world(scene.owner);
        assert!(!world.contains(local) && !world.has_authority(rocket) && world.is_mine(rocket));
        assert_eq!(
            (world[rocket].flight.damage, world[rocket].lit, world[rocket].smoke),
            (9, 1, 5)
        );
        assert_eq!(scene.heard(scene.onlooker), Heard { spawned: 1, ..Heard::default() });
    }
}

#[test]
fn each_rocket_of_many_salvoes_replaces_its_own_and_none_shows_twice() {
    for conditions in links().chain([Some(rough(7).loss(0.25).reordering(0.2))]) {
        let mut scene = Scene::new(conditions);
        let mut fired = 0;
        for tick in 0..90 {
            scene.fire(tick % 4);
            fired += usize::from(tick % 4);
            let world = scene.net.world_of(scene.owner);
            for (serial, rocket) in rockets(world) {
                if world.has_authority(rocket) {
                    world[rocket].smoke = serial;
                }
            }
            scene.net.step();
            assert_eq!(rockets(scene.net.client_world(scene.owner)).len(), fired);
        }
        assert_eq!(scene.settled().len(), fired);
        let world = scene.net.client_world(scene.owner);
        assert!(world.iter::<Rocket>().all(|(_, it)| it.smoke == it.flight.serial));
        let expected = Heard { spawned: fired, replaced: fired, ..Heard::default() };
        assert_eq!(scene.heard(scene.owner), expected);
    }
}

#[test]
fn one_input_spawns_256_actors_at_most() {
    let mut scene = Scene::new(lag());
    scene.fire(258);
    assert_eq!(scene.settled().len(), 256);
    assert_eq!(scene.heard(scene.owner).replaced, 256);
}

#[test]
fn the_rockets_of_a_refused_input_go_as_soon_as_that_is_known() {
    let mut scene = Scene::new(lag());
    scene.give(Input { rockets: 2, shells: 1, is_forbidden: true });
    scene.net.run_for(ms(300));
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 3, refused: 3, ..Heard::default() });
    assert!(scene.settled().is_empty());
}

#[test]
fn only_the_rockets_that_the_server_lacks_go() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.net.world()[scene.gunner].duds = vec![0, 2, 5];
        for rockets in [1, 3, 1, 1, 1] {
            scene.fire(rockets);
        }
        scene.net.run_for(ms(900));
        let expected = Heard { spawned: 7, replaced: 4, refused: 3, removed: 0 };
        assert_eq!(scene.heard(scene.owner), expected);
        assert_eq!(scene.settled(), [1, 3, 4, 6]);
    }
}

#[test]
fn a_stand_in_of_another_type_is_refused_and_the_servers_actor_is_spawned() {
    let mut scene = Scene::new(lag());
    scene.net.world()[scene.gunner].duds = vec![0];
    scene.give(Input { rockets: 1, shells: 1, ..Input::default() });
    assert!(scene.settled().is_empty());
    assert_eq!(scene.net.world_of(scene.owner).iter::<Shell>().count(), 1);
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 3, refused: 2, ..Heard::default() });
}

#[test]
fn with_prediction_off_a_rocket_is_spawned_as_any_actor_is() {
    let mut scene = Scene::new(lag());
    scene.net.client(scene.owner).set_prediction(false);
    scene.fire(1);
    assert_eq!(rockets(scene.net.client_world(scene.owner)), []);
    assert_eq!(scene.settled(), [0]);
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 1, ..Heard::default() });
}

#[test]
fn a_rocket_is_no_viewer() {
    let mut scene = Scene::new(lag());
    let far = [500.0, 0.0, 0.0];
    let enemy = scene.net.world().spawn(Enemy { place: far }).unwrap();
    scene.fire(1);
    scene.settled();
    let (_, rocket) = rockets(scene.net.server_world())[0];
    scene.net.world()[rocket].target = far;
    scene.settled();
    assert!(!scene.net.world_of(scene.owner).contains(enemy));

    scene.net.world()[scene.gunner].place = far;
    scene.settled();
    assert!(scene.net.world_of(scene.owner).contains(enemy));
}

#[test]
fn a_rocket_that_is_fired_just_before_a_pause_waits_through_it() {
    let mut scene = Scene::new(lag());
    scene.fire(1);
    scene.net.world().set_time_scale(0.0).unwrap();
    scene.net.run_for(ms(5000));
    scene.net.world().set_time_scale(1.0).unwrap();
    scene.net.run_for(ms(500));
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 1, replaced: 1, ..Heard::default() });
}

#[test]
fn saves_and_the_feed_have_rockets_as_plain_actors() {
    let mut scene = Scene::new(lag());
    scene.net.server().enable_feed(FeedConfig::default());
    scene.fire(2);
    scene.settled();
    let page = scene.net.server().feed_page(Some(scene.owner), None, 100).unwrap();
    let mut replica = Replica::new(&protocol(), ClientConfig::default());
    replica.apply(&page, scene.net.now()).unwrap();
    while replica.next_event().is_some() {}
    assert_eq!(rockets(replica.world()), rockets(scene.net.server_world()));

    let save = scene.net.server().snapshot().to_json().unwrap();
    assert!(!save.contains('$') && !page.contains(&b'$'));
    scene.net.server().load_json(save, Load::new()).unwrap();
    scene.net.run_for(ms(500));
    for client in [scene.owner, scene.onlooker] {
        scene.net.reconnect(client, lag());
    }
    scene.settled();
    scene.heard(scene.owner);
    scene.fire(1);
    assert_eq!(scene.settled(), [0, 1, 2]);
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 1, replaced: 1, ..Heard::default() });
}
