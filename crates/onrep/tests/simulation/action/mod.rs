//! Random action games: every feature of the timeline at once, on bad links.
//!
//! The actors and the players check each call, input and frame as it comes. At the end the links
//! heal, and each client has to come to the server's world. So does each replay.

mod actors;
mod authority;
mod player;
mod takes;

use std::time::Duration;

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::profile::Relevance;
use onrep::save::Load;
use onrep::testing::{Harness, Turn};

use self::actors::{Head, Pawn, Prop, Rocket, protocol};
use self::authority::{all, placed};
use self::player::Player;
use self::takes::Crew;
use crate::network::conditions;

/// Long enough for the slowest link to empty, and for a client's clock to wait for the server's.
const PATIENCE: Duration = Duration::from_secs(20);

struct Game {
    rng: Rng,
    clients: Vec<ClientId>,
    players: Vec<Player>,
    calls: u32,
    crew: Crew,
}

pub fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed ^ 0xac710).fork();
    let grace = Duration::from_secs(rng.choice([0, 30]).unwrap());
    let mut net = Harness::with_config(&protocol(), ServerConfig::default().resume_grace(grace));
    net.set_tick(Duration::from_millis(rng.choice([16, 33, 50]).unwrap()));
    let clients =
        vec![net.add_client(conditions(&mut rng)), net.add_client(mild(&mut rng)), net.add_host()];
    net.set_frame(clients[1], Duration::from_millis(rng.choice([7, 20, 70]).unwrap()));
    authority::set_up(net.world(), &clients);
    let players = clients.iter().map(|_| Player::new()).collect();
    let mut game = Game { rng, clients, players, calls: 0, crew: Crew::new(seed) };

    for _ in 0..game.rng.u32(100..300) {
        game.tend_links(&mut net);
        game.crew.tend(&mut net, &game.clients);
        net.step_with(|net, turn| game.turn(net, turn, true));
    }
    game.heal(&mut net);
    for &client in &game.clients {
        check_the_end(&mut net, client);
    }
    game.crew.check(&mut net);
}

/// A link that an action game could be played on.
fn mild(rng: &mut Rng) -> Conditions {
    let link = Conditions::default().seed(rng.u64(..)).delay(Duration::from_millis(rng.u64(..80)));
    link.jitter(Duration::from_millis(rng.u64(..40))).loss(0.05).duplication(0.05)
}

impl Game {
    fn turn(&mut self, net: &mut Harness, turn: Turn, is_playing: bool) {
        trace!("{:?} {turn:?}", net.now());
        let Turn::Client(client) = turn else {
            for event in net.take_server_events() {
                trace!("  {event:?}");
                assert!(!matches!(event, ServerEvent::Unsendable { .. }), "{event:?}");
            }
            authority::run(net.server());
            if is_playing {
                authority::meddle(net.world(), &self.clients, &mut self.calls, &mut self.rng);
            }
            return;
        };
        let player = &mut self.players[client.get() as usize - 1];
        let events = net.take_events(client);
        player.check(net.client_world(client), events);
        if is_playing {
            player.act(net.client(client), &mut self.rng);
            if self.rng.u16(..400) == 0 {
                net.client(client).set_interpolation(self.rng.u8(..3) > 0);
            }
        }
    }

    fn tend_links(&mut self, net: &mut Harness) {
        if self.rng.u16(..400) == 0 {
            let text = net.server().snapshot().to_json().unwrap();
            net.server().load_json(text, Load::new()).unwrap();
        }
        for (&client, player) in self.clients.iter().zip(&mut self.players) {
            let is_host = Some(&client) == self.clients.last();
            if !player.is_connected || (!is_host && self.rng.u8(..150) == 0) {
                let link =
                    if self.rng.bool() { conditions(&mut self.rng) } else { mild(&mut self.rng) };
                net.reconnect(client, link);
                player.is_connected = true;
            }
        }
    }

    fn heal(&mut self, net: &mut Harness) {
        net.world().set_time_scale(1.0).unwrap();
        net.set_tick(Duration::from_millis(100));
        net.set_frame(self.clients[1], Duration::from_millis(100));
        let end = net.now() + PATIENCE;
        for &client in &self.clients[..2] {
            net.link(client).set(Conditions::default());
        }
        while net.now() < end {
            for (&client, player) in self.clients.iter().zip(&mut self.players) {
                if !std::mem::replace(&mut player.is_connected, true) {
                    net.reconnect(client, Conditions::default());
                }
            }
            net.step_with(|net, turn| self.turn(net, turn, false));
        }
        net.run_until_synced();
    }
}

fn check_the_end(net: &mut Harness, client: ClientId) {
    let (server, world) = (net.server_world(), net.client_world(client));
    assert!(all::<Rocket>(world).is_empty(), "{client} is left with a rocket");
    for actor in placed(world) {
        let [truth, drawn] =
            [server, world].map(|it| it.pose(actor).expect("guarantee 1").position);
        // Each parent adds its rounding.
        let is_near = truth.iter().zip(drawn).all(|(truth, drawn)| (truth - drawn).abs() < 0.1);
        assert!(
            is_near,
            "guarantee 1: {client} has {actor:?} at {drawn:?}, not {truth:?}: {:#?}",
            [server, world].map(|it| chain(it, actor))
        );
    }
    for (prop, it) in world.iter::<Prop>() {
        let state = |it: &Prop| (it.version, it.log.to_vec(), it.friend, it.place.parent());
        assert_eq!(state(it), state(&server[prop]), "guarantee 1: {client}, {prop:?}");
    }
    for (head, it) in world.iter::<Head>() {
        assert_eq!(it.words, server[head].words, "guarantee 1: {client}, {head:?}");
    }
    let (shown, all) = (placed(world), placed(server));
    for actor in all {
        use Relevance::{Everywhere, Kept, Near, Owned, Shown};
        let relevance = net.server().explain(client, actor).relevance;
        let is_sent = matches!(relevance, Shown | Owned | Everywhere | Kept | Near(_));
        assert_eq!(shown.contains(&actor), is_sent, "guarantee 1: {client}, {actor:?}");
    }
}

/// The placements of an actor and its parents, for a failure's message.
fn chain(world: &World, actor: AnyRef) -> Vec<String> {
    let placement = |actor: AnyRef| {
        let of_pawn = world.cast::<Pawn>(actor).map(|it| world[it].place);
        let of_head = world.cast::<Head>(actor).map(|it| world[it].place);
        of_pawn.or(of_head).or(world.cast::<Prop>(actor).map(|it| world[it].place))
    };
    let places = std::iter::successors(placement(actor), |below| placement(below.parent()?));
    places.take(8).map(|place| format!("{place:?}")).collect()
}
