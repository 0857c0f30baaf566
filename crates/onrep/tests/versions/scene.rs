//! Two releases of a game, and a server of the newer with a client of the older.

use std::time::Duration;

use onrep::feed::Replica;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{ProtocolBuilder, Rejection, Reply, ReplyError};

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn game() -> ProtocolBuilder {
    Protocol::builder("game")
}

pub fn steady() -> Conditions {
    Conditions::default().delay(ms(50))
}

pub fn rough(seed: u64) -> Conditions {
    steady().jitter(ms(20)).loss(0.15).duplication(0.05).seed(seed)
}

/// Version 1, and a version 2 that accepts it.
pub struct Releases {
    pub old: Protocol,
    pub new: Protocol,
}

impl Releases {
    #[track_caller]
    pub fn new(old: ProtocolBuilder, new: ProtocolBuilder) -> Self {
        let old = old.version(1).build().unwrap();
        let new = new.version(2).accept(old.export_schema()).build().unwrap();
        Self { old, new }
    }

    #[track_caller]
    pub fn of<Old: Actor, New: Actor>() -> Self {
        Self::new(game().actor::<Old>(), game().actor::<New>())
    }

    /// A server of the newer release, and a client of the older that has logged in.
    pub fn start(&self, link: Conditions) -> (Harness, ClientId) {
        let config = ServerConfig::default().resume_grace(Duration::from_secs(60));
        let mut net = Harness::with_config(&self.new, config);
        let client = self.join(&mut net, link);
        (net, client)
    }

    pub fn join(&self, net: &mut Harness, link: Conditions) -> ClientId {
        let client = net.add_client_of(&self.old, link, ClientConfig::default());
        net.run_until_synced();
        assert!(net.client(client).is_connected(), "{:?}", net.take_events(client));
        client
    }
}

/// One of the server's actors, as the type that a client's build has for it.
#[track_caller]
pub fn on_client<T: Actor>(net: &Harness, client: ClientId, actor: AnyRef) -> Ref<T> {
    net.client_world(client).cast(actor).expect("the client has the actor")
}

/// A client's replica, once all has arrived.
#[track_caller]
pub fn synced<T: Actor>(net: &mut Harness, client: ClientId, actor: AnyRef) -> &T {
    net.run_until_synced();
    assert!(net.client(client).is_connected(), "{:?}", net.take_events(client));
    &net.client_world(client)[on_client::<T>(net, client, actor)]
}

pub fn spawn_for<T: Actor>(net: &mut Harness, owner: ClientId, actor: T) -> Ref<T> {
    let actor = net.world().spawn_with(actor, Spawn::new().owner(owner)).unwrap();
    net.run_until_synced();
    actor
}

pub fn outcome<T: Replicate>(net: &mut Harness, mut reply: Reply<T>) -> Result<T, ReplyError> {
    let mut outcome = None;
    net.run_until(|_| {
        outcome = reply.try_take();
        outcome.is_some()
    });
    outcome.unwrap()
}

pub fn rejections(net: &mut Harness) -> Vec<Rejection> {
    let rejection = |event| if let ServerEvent::Rejected(it) = event { Some(it) } else { None };
    net.take_server_events().into_iter().filter_map(rejection).collect()
}

/// Applies pages until there are no more, and gives how many there were.
pub fn pull(server: &mut Server, client: Option<ClientId>, reader: &mut Replica) -> usize {
    for pages in 1..100 {
        let page = server.feed_page(client, reader.cursor(), 100).unwrap();
        reader.apply(&page, Duration::ZERO).unwrap();
        while let Some(event) = reader.next_event() {
            assert!(!matches!(event, ClientEvent::Disconnected { .. }), "{event:?}");
        }
        if !reader.has_more() {
            return pages;
        }
    }
    panic!("the feed has no end");
}
