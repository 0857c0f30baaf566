//! Running a test for each kind of player, and looking into an app.

use bevy_ecs::query::QueryFilter;
use bevy_ecs::system::RunSystemOnce;

use crate::prelude::*;

pub const SECOND: Duration = Duration::from_secs(1);

/// A round trip of 100 ms, which loses a tenth of its packets.
pub fn lossy(seed: u64) -> Conditions {
    let link = Conditions::default().delay(Duration::from_millis(50));
    link.jitter(Duration::from_millis(10)).loss(0.1).duplication(0.02).seed(seed)
}

/// A server and the one player that a test is about.
pub struct Play {
    pub apps: Apps,
    pub id: ClientId,
    pub is_host: bool,
}

impl Play {
    pub fn host(game: impl Fn(&mut App) + 'static) -> Self {
        Self { apps: Apps::listen(game), id: ClientId::new(0), is_host: true }.online()
    }

    /// The player is a remote client of a dedicated server.
    pub fn guest(game: impl Fn(&mut App) + 'static) -> Self {
        Self::guest_of(Apps::dedicated(game))
    }

    pub fn guest_of(mut apps: Apps) -> Self {
        apps.add_client(lossy(1));
        Self { apps, id: ClientId::new(1), is_host: false }.online()
    }

    /// A host, and then a guest. A game has one code path for the two, so a test has too.
    pub fn both(extra: fn(&mut App)) -> impl Iterator<Item = Self> {
        [true, false].into_iter().map(move |is_host| {
            println!("as a {}", if is_host { "host" } else { "guest" });
            if is_host { Self::host(game_with(extra)) } else { Self::guest(game_with(extra)) }
        })
    }

    fn online(mut self) -> Self {
        self.until(|play| play.me().state() == NetState::Online);
        self
    }

    pub fn server(&mut self) -> &mut World {
        self.apps.server.world_mut()
    }

    pub fn me(&mut self) -> &mut World {
        if self.is_host { self.server() } else { self.apps.clients[0].world_mut() }
    }

    /// Runs frames until `done`, for 30 simulated seconds at most.
    #[track_caller]
    pub fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..(30 * SECOND).as_nanos() / self.apps.frame.as_nanos() {
            if done(self) {
                return;
            }
            self.apps.update();
        }
        panic!("it never happened");
    }

    /// Long enough for anything to arrive and to come to rest.
    pub fn settle(&mut self) {
        self.apps.run_for(3 * SECOND);
    }

    /// Spawns on the server, and gives the entity there and in the player's app.
    #[track_caller]
    pub fn spawn(&mut self, bundle: impl Bundle) -> (Entity, Entity) {
        let entity = self.server().spawn(bundle).id();
        self.until(|play| play.seen(entity).is_some());
        (entity, self.seen(entity).unwrap())
    }

    /// The same for an actor that the player owns.
    #[track_caller]
    pub fn spawn_mine(&mut self, bundle: impl Bundle) -> (Entity, Entity) {
        self.spawn((bundle, OwnedBy::Client(self.id)))
    }

    /// The player's entity for one of the server's, if it sees that.
    pub fn seen(&mut self, entity: Entity) -> Option<Entity> {
        let actor = self.server().resource::<Actors>().any(entity)?;
        let me = self.me();
        me.resource::<Actors>().entity(actor).filter(|entity| me.has::<Seen>(*entity))
    }
}

pub trait Look {
    fn all<T: Component + Clone>(&mut self) -> Vec<T>;
    fn entities_with<F: QueryFilter>(&mut self) -> Vec<Entity>;
    fn has<T: Component>(&self, entity: Entity) -> bool;
    fn of<T: Component>(&self, entity: Entity) -> &T;
    fn of_mut<T: Component<Mutability = bevy_ecs::component::Mutable>>(
        &mut self,
        entity: Entity,
    ) -> Mut<'_, T>;
    fn actor(&self, entity: Entity) -> AnyRef;
    /// Where an entity is drawn in the world.
    fn x(&self, entity: Entity) -> f32;
    fn state(&self) -> NetState;
    fn log(&self) -> &[String];
    fn run<Out: 'static, M>(&mut self, system: impl IntoSystem<(), Out, M>) -> Out;
    fn command(&mut self, queue: impl FnOnce(&mut Commands));
    fn on_server(&mut self, work: impl FnOnce(&mut onrep::Server) + Send + 'static);
}

impl Look for World {
    fn all<T: Component + Clone>(&mut self) -> Vec<T> {
        self.query::<&T>().iter(self).cloned().collect()
    }

    fn entities_with<F: QueryFilter>(&mut self) -> Vec<Entity> {
        self.query_filtered::<Entity, F>().iter(self).collect()
    }

    fn has<T: Component>(&self, entity: Entity) -> bool {
        self.get::<T>(entity).is_some()
    }

    #[track_caller]
    fn of<T: Component>(&self, entity: Entity) -> &T {
        self.get(entity).expect("the entity has that component")
    }

    #[track_caller]
    fn of_mut<T: Component<Mutability = bevy_ecs::component::Mutable>>(
        &mut self,
        entity: Entity,
    ) -> Mut<'_, T> {
        self.get_mut(entity).expect("the entity has that component")
    }

    #[track_caller]
    fn actor(&self, entity: Entity) -> AnyRef {
        self.of::<ActorId>(entity).any()
    }

    #[track_caller]
    fn x(&self, entity: Entity) -> f32 {
        self.of::<GlobalTransform>(entity).translation().x
    }

    fn state(&self) -> NetState {
        *self.resource::<State<NetState>>().get()
    }

    fn log(&self) -> &[String] {
        &self.resource::<Log>().0
    }

    #[track_caller]
    fn run<Out: 'static, M>(&mut self, system: impl IntoSystem<(), Out, M>) -> Out {
        self.run_system_once(system).unwrap()
    }

    fn command(&mut self, queue: impl FnOnce(&mut Commands)) {
        queue(&mut self.commands());
        self.flush();
    }

    fn on_server(&mut self, work: impl FnOnce(&mut onrep::Server) + Send + 'static) {
        self.command(|commands| {
            commands.with_server(|server, _| {
                work(server);
                Ok(())
            });
        });
    }
}

#[track_caller]
pub fn assert_near(value: f32, expected: f32) {
    assert!((value - expected).abs() < 0.01, "{value} is not {expected}");
}

/// An observer's parameter for the insertion of a component, which each version of Bevy writes its own way.
#[cfg(not(feature = "bevy-0-20"))]
pub type OnAdd<'w, 't, C> = On<'w, 't, Add, C>;
#[cfg(feature = "bevy-0-20")]
pub type OnAdd<'w, 't, C> = On<'w, 't, Add<C>>;
