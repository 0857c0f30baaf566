//! The small game that most behaviours are shown on. Handlers write to a log that is never sent.

use std::time::Duration;

use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{RejectReason, Rejection};

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Pawn {
    #[rep(position, quantise = 0.01)]
    pub place: [f32; 3],
    #[rep(notify = on_health)]
    pub health: u32,
    #[rep]
    pub armour: u32,
    #[rep(owner_only, notify = on_secret)]
    pub secret: u32,
    #[rep(notify = on_target)]
    pub target: Option<Ref<Pawn>>,
    #[rep]
    pub load: Vec<u8>,
    pub log: Vec<String>,
}

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = is_fair)]
    fn hurt(&mut self, cx: &mut Context<Self>, amount: u32) {
        if cx.has_authority() {
            self.health += amount;
        }
        self.log.push(format!("hurt {amount} by {:?}", cx.caller().map(ClientId::get)));
    }

    #[server(unreliable, validate = is_fair)]
    fn nudge(&mut self, _: &mut Context<Self>, amount: u32) {
        self.log.push(format!("nudge {amount}"));
    }

    #[server(reliable, validate = is_fair)]
    fn buy(&mut self, cx: &mut Context<Self>, item: u32);

    #[client(reliable)]
    fn tell(&mut self, _: &mut Context<Self>, number: u32) {
        self.log.push(format!("tell {number} at {}", self.health));
    }

    #[client(unreliable, validate = is_fair)]
    fn hint(&mut self, cx: &mut Context<Self>, number: u32);

    #[multicast(reliable)]
    fn point(&mut self, cx: &mut Context<Self>, at: Ref<Pawn>) {
        self.log.push(format!("point at {:?}", cx.get(at).ok().map(|pawn| pawn.health)));
    }

    #[multicast(reliable)]
    fn boom(&mut self, cx: &mut Context<Self>, size: u32);

    #[multicast(unreliable)]
    fn spark(&mut self, _: &mut Context<Self>) {
        self.log.push("spark".into());
    }

    fn is_fair(&self, _: &Context<Self>, number: &u32) -> Verdict {
        match number {
            ..1000 => Verdict::Accept,
            1000..2000 => Verdict::drop("too much"),
            _ => Verdict::kick("far too much"),
        }
    }

    fn on_health(&mut self, _: &mut Context<Self>, old: &u32) {
        self.log.push(format!("health {old} to {}", self.health));
    }

    fn on_secret(&mut self, _: &mut Context<Self>, old: &u32) {
        self.log.push(format!("secret {old} to {}", self.secret));
    }

    fn on_target(&mut self, cx: &mut Context<Self>, _: &Option<Ref<Pawn>>) {
        let health = self.target.and_then(|target| cx.get(target).ok()).map(|pawn| pawn.health);
        self.log.push(format!("target {health:?}"));
    }
}

pub fn protocol_of<T: Actor>() -> Protocol {
    Protocol::builder("scene").actor::<T>().build().unwrap()
}

/// A server for `T`, with clients that have joined over perfect links. No events are waiting.
pub fn joined<T: Actor, const N: usize>() -> (Harness, [ClientId; N]) {
    joined_over::<T, N>(&Conditions::default())
}

pub fn joined_over<T: Actor, const N: usize>(link: &Conditions) -> (Harness, [ClientId; N]) {
    let mut net = Harness::new(&protocol_of::<T>());
    let clients = std::array::from_fn(|_| net.add_client(link.clone()));
    net.run_until_synced();
    net.take_server_events();
    clients.iter().for_each(|client| _ = net.take_events(*client));
    (net, clients)
}

/// As [`joined`], with ticks so short that the clock's pings stay out of the next few hundred.
pub fn joined_quietly<T: Actor, const N: usize>() -> (Harness, [ClientId; N]) {
    let (mut net, clients) = joined::<T, N>();
    net.set_tick(Duration::from_micros(100));
    net.step();
    (net, clients)
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn rough(seed: u64) -> Conditions {
    let link = Conditions::default().delay(ms(60)).jitter(ms(30));
    link.loss(0.2).reordering(0.1).duplication(0.1).seed(seed)
}

pub fn pawn(net: &mut Harness, options: Spawn) -> Ref<Pawn> {
    net.world().spawn_with(Pawn::default(), options).unwrap()
}

pub fn has<T: 'static>(net: &mut Harness, client: ClientId, actor: Ref<T>) -> bool {
    net.world_of(client).contains(actor)
}

/// What a replica's handlers have logged since this was last asked.
pub fn heard(net: &mut Harness, client: ClientId, pawn: Ref<Pawn>) -> Vec<String> {
    std::mem::take(&mut net.world_of(client)[pawn].log)
}

/// A client's events in a few words each.
pub fn story(net: &mut Harness, client: ClientId) -> Vec<String> {
    let words = |event| match event {
        ClientEvent::Connected { .. } => "connected".into(),
        ClientEvent::Synced => "synced".into(),
        ClientEvent::Spawned(_) => "spawned".into(),
        ClientEvent::Changed(_) => "changed".into(),
        ClientEvent::Despawned { reason, .. } => format!("{reason:?}"),
        ClientEvent::Call(call) => format!("{:?}", call.get::<Pawn>().unwrap().1),
        other => format!("{other:?}"),
    };
    net.take_events(client).into_iter().map(words).collect()
}

/// The last state of the first replica that a client's waiting events despawn.
pub fn last_state<T: Actor>(net: &mut Harness, client: ClientId) -> (T, DespawnReason) {
    let mut ends = net.take_events(client).into_iter().filter_map(|event| match event {
        ClientEvent::Despawned { state, reason, .. } => Some((state.take().unwrap(), reason)),
        _ => None,
    });
    ends.next().expect("nothing was despawned")
}

pub fn rejections(net: &mut Harness) -> Vec<Rejection> {
    let rejected = |event| if let ServerEvent::Rejected(it) = event { Some(it) } else { None };
    net.take_server_events().into_iter().filter_map(rejected).collect()
}

pub fn reasons(net: &mut Harness) -> Vec<RejectReason> {
    rejections(net).into_iter().map(|rejection| rejection.reason).collect()
}

pub fn downloaded(net: &Harness, client: ClientId) -> u64 {
    net.link(client).bytes_sent(Side::First)
}

/// The bytes that the server sends a client until it has caught up.
pub fn cost(net: &mut Harness, client: ClientId) -> u64 {
    let before = downloaded(net, client);
    net.run_until_synced();
    downloaded(net, client) - before
}

pub fn noise(bytes: usize, seed: u64) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}
