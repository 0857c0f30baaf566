//! Sets up a game, and lets a test act as any of its players.

use std::time::Duration;

use bevy::diagnostic::DiagnosticsStore;
use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use onrep_bevy::onrep::link::Conditions;
use onrep_bevy::prelude::*;
use onrep_bevy::testing::Apps;
use onrep_bevy::{Failed, diagnostics};
use shooter::controls::{Controls, Me};
use shooter::player::{Player, PlayerInput};
use shooter::{GamePlugin, configure};

/// Whose app to act in, or to look at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Who {
    Host,
    Guest(usize),
}

/// The two players of [`Stage::pair`].
pub const BOTH: [Who; 2] = [Who::Host, GUEST];
pub const GUEST: Who = Who::Guest(0);

/// A round trip of 150 ms, with jitter and loss.
pub fn bad_link(seed: u64) -> Conditions {
    let delay = Duration::from_millis(75);
    Conditions::default().delay(delay).jitter(Duration::from_millis(10)).loss(0.05).seed(seed)
}

#[derive(Deref, DerefMut)]
pub struct Stage(pub Apps);

impl Stage {
    pub fn new(has_host: bool, bots: u8) -> Self {
        let game = move |app: &mut App| {
            app.add_plugins(GamePlugin { bots });
            app.add_observer(|failed: On<Failed>| panic!("{}", failed.error));
        };
        Self(Apps::new(has_host, game, configure))
    }

    /// A host, and one guest on a bad link.
    pub fn pair() -> Self {
        let mut stage = Self::new(true, 0);
        stage.join(bad_link(1));
        stage
    }

    pub fn join(&mut self, link: Conditions) -> Who {
        let guest = Who::Guest(self.add_client(link));
        self.until(|stage| stage.run(guest, |me: Query<(), Me>| !me.is_empty()));
        // For its clock to settle.
        self.wait(2.0);
        guest
    }

    pub fn wait(&mut self, seconds: f32) {
        self.run_for(Duration::from_secs_f32(seconds));
    }

    /// Runs frames until `done`, for a simulated minute at most.
    #[track_caller]
    pub fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..3600 {
            if done(self) {
                return;
            }
            self.update();
        }
        panic!("it did not happen in a simulated minute");
    }

    pub fn world(&mut self, who: Who) -> &mut World {
        match who {
            Who::Host => self.0.server.world_mut(),
            Who::Guest(index) => self.0.clients[index].world_mut(),
        }
    }

    /// Holds these controls from now on.
    pub fn hold(&mut self, who: Who, input: PlayerInput) {
        self.world(who).insert_resource(Controls(input));
    }

    /// The actor of an app's own character.
    pub fn id(&mut self, who: Who) -> ActorId {
        let world = self.world(who);
        *world.query_filtered::<&ActorId, Me>().single(world).unwrap()
    }

    /// The actor of the only `T`.
    pub fn only<T: Component>(&mut self) -> ActorId {
        let world = self.server.world_mut();
        *world.query_filtered::<&ActorId, With<T>>().single(world).unwrap()
    }

    pub fn entity(&mut self, app: Who, id: ActorId) -> EntityWorldMut<'_> {
        let world = self.world(app);
        let entity = world.resource::<Actors>().entity(id.any()).unwrap();
        world.entity_mut(entity)
    }

    /// An actor's component in one app. The host's is the server's.
    pub fn get<T: Component>(&mut self, app: Who, id: ActorId) -> &T {
        self.entity(app, id).into_borrow().unwrap()
    }

    /// Where in the world an app draws an actor.
    pub fn drawn(&mut self, app: Who, id: ActorId) -> Vec3 {
        let entity = self.entity(app, id).id();
        let find = move |helper: TransformHelper| helper.compute_global_transform(entity).unwrap();
        self.run(app, find).translation()
    }

    /// Runs a system once in an app.
    pub fn run<Out: 'static, Marker>(
        &mut self,
        app: Who,
        system: impl IntoSystem<(), Out, Marker>,
    ) -> Out {
        self.world(app).run_system_once(system).unwrap()
    }

    /// Has the server move a player, and waits until everyone has seen that.
    pub fn put(&mut self, who: Who, feet: Vec3) {
        let id = self.id(who);
        self.entity(Who::Host, id).get_mut::<Player>().unwrap().place = Placement::at(feet.into());
        self.wait(1.5);
    }

    /// How often the server has corrected a player's predictions, as its overlay has it.
    pub fn corrections(&mut self, who: Who) -> f64 {
        let store = self.world(who).resource::<DiagnosticsStore>();
        store.get(&diagnostics::CORRECTIONS).unwrap().value().unwrap()
    }

    /// The rows of an app's scoreboard.
    pub fn scores(&mut self, app: Who) -> Vec<(String, u32, u32)> {
        self.run(app, |players: Query<&Player>| {
            let ranked = shooter::scores::ranked(players).into_iter();
            ranked.map(|it| (it.name.clone(), it.kills, it.deaths)).collect::<Vec<_>>()
        })
    }
}

/// Walking along -z, or full throttle.
pub fn forwards() -> PlayerInput {
    PlayerInput { walk: Vec2::Y, ..default() }
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3) {
    assert!(found.distance(expected) < 0.03, "{found} is not at {expected}");
}
