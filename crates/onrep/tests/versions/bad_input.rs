//! Damaged messages of an older client never panic the server, or harm its other clients.

use std::time::Duration;

use fastrand::Rng;
use onrep::link::{self, Channel, DisconnectKind};
use onrep::prelude::*;

use crate::scene::*;
use crate::seeds::for_each_seed;
use crate::tap::Tap;
use crate::{inputs, owner_writes};

const TICKS: u8 = 24;

#[derive(Replicate, Clone)]
enum OldOrder {
    Wait,
    Go(Vec<u8>),
    Say { text: String },
}

#[derive(Replicate)]
enum NewOrder {
    #[rep(alias = "Say")]
    Go(Vec<u32>),
    Wait,
}

#[derive(Actor, Default)]
#[actor(name = "Desk", history = 1.0)]
struct OldDesk;

#[onrep::rpcs]
impl OldDesk {
    #[server(reliable, validate = any)]
    fn order(&mut self, cx: &mut Context<Self>, orders: Vec<OldOrder>) -> u8;

    #[server(unreliable, validate = any)]
    fn hint(&mut self, cx: &mut Context<Self>, orders: Vec<OldOrder>);

    #[server(reliable, validate = any)]
    fn removed(&mut self, cx: &mut Context<Self>, orders: Vec<OldOrder>) -> u8;

    #[client(reliable)]
    fn ask(&mut self, _: &mut Context<Self>) -> Vec<OldOrder> {
        orders()
    }

    fn any(&self, _: &Context<Self>, _: &[OldOrder]) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
#[actor(name = "Desk", history = 1.0)]
struct NewDesk {
    #[rep]
    tick: u8,
}

#[onrep::rpcs]
impl NewDesk {
    #[client(reliable)]
    fn ask(&mut self, cx: &mut Context<Self>) -> Vec<NewOrder>;

    #[server(unreliable, validate = any)]
    fn hint(&mut self, cx: &mut Context<Self>, orders: Vec<NewOrder>);

    #[server(reliable, validate = any)]
    fn order(&mut self, _: &mut Context<Self>, orders: Vec<NewOrder>) -> u32 {
        orders.len() as u32
    }

    fn any(&self, _: &Context<Self>, _: &[NewOrder]) -> Verdict {
        Verdict::Accept
    }
}

fn orders() -> Vec<OldOrder> {
    vec![OldOrder::Go(vec![1, 2]), OldOrder::Wait, OldOrder::Say { text: "now".into() }]
}

fn damage((channel, message): &mut (Channel, Vec<u8>), rng: &mut Rng) {
    let byte = rng.usize(..message.len());
    match rng.u8(..10) {
        0 => message.truncate(byte),
        1 => message[byte..].fill(0xff),
        2 => rng.fill(&mut message[byte..]),
        3 => *channel = [Channel::Datagram, Channel::Ordered, Channel::Unordered][rng.usize(..3)],
        4 => _ = message.splice(byte..byte, vec![0xff; rng.usize(1..9)]),
        _ => message[byte] ^= 1 << rng.u8(..8),
    }
}

/// Gives an input, a write and a call of each kind, once the client has its actors.
fn act(client: &mut Client, tick: u8) -> Option<()> {
    let runner = client.world().iter::<inputs::Old>().next()?.0;
    let avatar = client.world().iter::<owner_writes::Old>().next()?.0;
    let desk = client.world().iter::<OldDesk>().next()?.0;
    client.input(runner, inputs::input(tick / 2)).ok()?;
    let world = client.world_mut();
    world[avatar].hand.rings.push(tick);
    world[avatar].lean += 1.0;
    world.call(desk).hint(orders()).ok()?;
    drop(world.call(desk).order(orders()).ok()?);
    drop(world.call(desk).removed(orders()).ok()?);
    Some(())
}

fn frame(client: &mut Client, now: Duration, tick: u8) {
    client.receive(now);
    while client.next_event().is_some() {}
    act(client, tick);
    client.send(now);
}

/// Plays a game in which each of the suspect's messages passes through `alter`. Gives why it was dropped.
fn play(
    releases: &Releases,
    mut alter: impl FnMut(&mut (Channel, Vec<u8>)),
) -> Option<DisconnectKind> {
    let (suspect_id, healthy_id) = (ClientId::new(1), ClientId::new(2));
    let mut server = Server::new(&releases.new, ServerConfig::default());
    server.start_profiling();
    let options = || Spawn::new().owner(suspect_id).on_leave(OnLeave::Keep);
    server.world_mut().spawn_with(inputs::New::default(), options()).unwrap();
    server.world_mut().spawn_with(owner_writes::New::default(), options()).unwrap();
    let desk = server.world_mut().spawn_with(NewDesk::default(), options()).unwrap();

    // The suspect and the server each have a link of their own, and messages are carried between them.
    let ((server_end, to_server), (suspect_end, to_suspect)) = (Tap::pair(), Tap::pair());
    let (near, far) = link::memory();
    server.add_connection(server_end.clone());
    server.add_connection(near);
    let mut suspect = Client::new(&releases.old, suspect_end.clone(), ClientConfig::default());
    let mut healthy = Client::new(&releases.old, far, ClientConfig::default().token("healthy"));
    let mut end = None;
    for tick in 1..=TICKS {
        let now = ms(20) * tick.into();
        server.receive(now);
        while let Some(event) = server.next_event() {
            match event {
                ServerEvent::Login(login) => {
                    let id = if login.token() == "healthy" { healthy_id } else { suspect_id };
                    server.accept(login, id).unwrap();
                }
                ServerEvent::Left { reason, .. } => end = Some(reason.kind()),
                _ => {}
            }
        }
        server.world_mut()[desk].tick = tick;
        drop(server.world_mut().call(desk).ask());
        server.send(now);
        for (channel, message) in std::mem::take(&mut server_end.lock().sent) {
            to_suspect.forge(channel, &message);
        }
        frame(&mut suspect, now, tick);
        frame(&mut healthy, now, tick);
        for mut message in std::mem::take(&mut suspect_end.lock().sent) {
            alter(&mut message);
            to_server.forge(message.0, &message.1);
        }
    }
    assert!(healthy.is_connected());
    assert!(healthy.received_tick(healthy.world().iter::<OldDesk>().next().unwrap().0).is_some());
    end
}

#[test]
fn a_server_and_its_healthy_client_survive_an_older_client_s_damaged_traffic() {
    let releases = Releases::new(
        game().predicted::<inputs::Old>().actor::<owner_writes::Old>().actor::<OldDesk>(),
        game().predicted::<inputs::New>().actor::<owner_writes::New>().actor::<NewDesk>(),
    );
    let mut count = 0;
    assert_eq!(play(&releases, |_| count += 1), None);
    assert!(count > 5 * (usize::from(TICKS) - 5), "{count}");

    let (mut refused, mut taken) = (0, 0);
    for_each_seed(0..200, |seed| {
        let mut rng = Rng::with_seed(seed);
        let end = play(&releases, |message| {
            if rng.usize(..count) < 2 {
                damage(message, &mut rng);
            }
        });
        match end {
            Some(DisconnectKind::Malformed | DisconnectKind::LimitExceeded) => refused += 1,
            _ => taken += 1,
        }
    });
    let tenth = (refused + taken) / 10;
    assert!(refused > tenth && taken > tenth, "{refused} were refused and {taken} taken");
}
