//! The rules, played over a bad simulated link. No test here or below needs a window or a browser.

mod controls;
mod flow;
mod kill_cam;
mod names;
mod origins;
mod replays;

use std::f32::consts::PI;
use std::time::Duration;

use fastrand::Rng;
use glam::Vec2;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::game::*;
use crate::native::bot;
use crate::native::rules::{self, TICK, add_player, scatter_items};

struct Match {
    net: Harness,
    players: Vec<(ClientId, Ref<Player>)>,
}

impl Match {
    fn new(places: &[[f32; 2]]) -> Self {
        let mut net = Harness::new(&protocol().unwrap());
        net.world().insert_resource(Rng::with_seed(1));
        net.set_tick(TICK);
        let link = Conditions::default().delay(Duration::from_millis(75)).loss(0.05);
        let players = (0..).zip(places).map(|(seed, place)| {
            let client = net.add_client(link.clone().seed(seed));
            let player = add_player(net.world(), client, String::new()).unwrap();
            net.world()[player].position = *place;
            (client, player)
        });
        let players = players.collect();
        net.run_until_synced();
        Self { net, players }
    }

    fn play(&mut self, ticks: u32, decide: impl Fn(&World, &Player) -> Input) {
        for _ in 0..ticks {
            for &(client, player) in self.players.iter().flat_map(|seat| [seat; 2]) {
                let client = self.net.client(client);
                client.input(player, decide(client.world(), &client.world()[player])).unwrap();
            }
            rules::tick(self.net.world()).unwrap();
            self.net.step();
        }
    }

    /// Gives the first player `input`, and then lets everything arrive.
    fn hold(&mut self, ticks: u32, input: Input) {
        self.play(ticks, |_, me| if me.number == 0 { input } else { Input::default() });
        self.play(40, |_, _| Input::default());
    }

    fn seen_by(&mut self, viewer: usize, player: usize) -> &Player {
        &self.net.world_of(self.players[viewer].0)[self.players[player].1]
    }
}

const RIGHT: Input = Input { run: [1.0, 0.0], aim: 0.0, fire: false, beam: false };
const FIRE: Input = Input { run: [0.0, 0.0], aim: 0.0, fire: true, beam: false };

#[test]
fn running_is_predicted_exactly_up_to_a_wall() {
    let mut game = Match::new(&[[50.0, 320.0], [50.0, 50.0]]);
    game.hold(90, RIGHT);
    let [x, _] = game.seen_by(1, 0).position;
    assert!((0.0..4.0).contains(&(WALLS[4].x - RADIUS - x)), "stopped at {x}");
    // The runner has the server's exact position, and the other player has it in steps of 0.05.
    let exact = game.net.world()[game.players[0].1].position;
    assert_eq!(game.seen_by(0, 0).position, exact);
    assert_eq!([(exact[0] / 0.05).round(), exact[1]], [(x / 0.05).round(), 320.0]);
    assert_eq!(game.net.client(game.players[0].0).stats().corrections, 0);
}

#[test]
fn running_too_fast_is_undone() {
    let mut game = Match::new(&[[50.0, 50.0]]);
    game.hold(10, Input { run: [3.0, 0.0], ..RIGHT });
    assert_eq!(game.seen_by(0, 0).position, [50.0, 50.0]);
}

#[test]
fn four_hits_score_a_kill_and_the_victim_starts_again() {
    let mut game = Match::new(&[[50.0, 50.0], [300.0, 50.0]]);
    game.hold(1, FIRE);
    assert_eq!(game.seen_by(0, 1).health, FULL_HEALTH - 1);
    game.hold(3 * u32::from(RELOAD) / 2, FIRE);
    assert_eq!(game.seen_by(1, 0).score, KILL_SCORE);
    assert!(!game.seen_by(1, 1).is_alive());
    game.hold(RESPAWN.div_duration_f32(TICK) as u32, Input::default());
    assert_eq!(game.seen_by(1, 1).health, FULL_HEALTH);
    assert_ne!(game.seen_by(1, 1).position, [300.0, 50.0]);
    assert_eq!(game.seen_by(0, 0).ammo, FULL_AMMO - 4);
    assert_eq!(game.seen_by(1, 0).ammo, 0, "ammo is the owner's secret");
}

#[test]
fn the_dead_cannot_act_be_hit_or_take_items() {
    let mut game = Match::new(&[[50.0, 50.0], [300.0, 50.0]]);
    game.hold(2 * u32::from(RELOAD), FIRE);
    game.net.world().spawn(Item { position: [300.0, 50.0], kind: Kind::Health }).unwrap();
    game.play(40, |_, me| match me.number {
        0 => Input { beam: true, ..FIRE },
        _ => Input { aim: PI, fire: true, beam: true, ..RIGHT },
    });
    let [killer, victim] = [0, 1].map(|at| game.players[at].1);
    let world = game.net.world();
    assert_eq!((world[victim].health, world[victim].position), (0, [300.0, 50.0]));
    assert_eq!((world[killer].health, world[killer].score), (FULL_HEALTH, KILL_SCORE));
}

#[test]
fn walls_stop_bullets_and_ammo_runs_out() {
    let mut game = Match::new(&[[300.0, 320.0], [600.0, 320.0]]);
    game.hold(300, FIRE);
    assert_eq!(game.seen_by(0, 0).ammo, 0);
    assert_eq!(game.seen_by(1, 1).health, FULL_HEALTH);
    assert_eq!(game.net.world().iter::<Bullet>().count(), 0);
}

#[test]
fn a_shooter_has_its_bullet_at_once_and_the_servers_takes_over() {
    let mut game = Match::new(&[[50.0, 50.0]]);
    let (client, player) = game.players[0];
    game.net.take_events(client);
    game.net.client(client).input(player, FIRE).unwrap();
    assert_eq!(game.net.world_of(client).iter::<Bullet>().count(), 1);
    for _ in 0..20 {
        game.play(1, |_, _| Input::default());
        assert_eq!(game.net.world_of(client).iter::<Bullet>().count(), 1);
    }
    let events = game.net.take_events(client);
    assert!(events.iter().any(|event| matches!(event, ClientEvent::Replaced { .. })));
}

#[test]
fn a_beam_hits_a_runner_where_the_shooter_draws_it_and_not_where_it_is() {
    for (aims_ahead, health) in [(false, FULL_HEALTH - 1), (true, FULL_HEALTH)] {
        let mut game = Match::new(&[[500.0, 250.0], [330.0, 50.0]]);
        let run = |_: &World, me: &Player| if me.number == 1 { RIGHT } else { Input::default() };
        game.play(25, run);
        let truth = game.net.world()[game.players[1].1].position;
        let target = if aims_ahead { truth } else { game.seen_by(0, 1).position };
        let way = Vec2::from(target) - Vec2::from(game.seen_by(0, 0).position);
        let beam = Input { aim: way.y.atan2(way.x), beam: true, ..Input::default() };
        game.play(1, |world, me| if me.number == 0 { beam } else { run(world, me) });
        game.play(20, run);
        assert_eq!(game.net.world()[game.players[1].1].health, health);
    }
}

#[test]
fn items_take_effect_and_come_back_elsewhere() {
    let mut game = Match::new(&[[50.0, 20.0]]);
    let (world, player) = (game.net.world(), game.players[0].1);
    (world[player].health, world[player].ammo) = (1, 0);
    for (x, kind) in [(100.0, Kind::Gem), (130.0, Kind::Ammo), (160.0, Kind::Health)] {
        world.spawn(Item { position: [x, 20.0], kind }).unwrap();
    }
    game.hold(15, RIGHT);
    let me = game.seen_by(0, 0);
    assert_eq!((me.score, me.ammo, me.health), (1, FULL_AMMO, FULL_HEALTH));
    let items = game.net.world_of(game.players[0].0).iter::<Item>();
    assert_eq!(items.filter(|(_, item)| item.position[1] != 20.0).count(), 3);
}

#[test]
fn bots_play_a_fair_game_and_all_agree_on_the_score() {
    let mut game = Match::new(&[[50.0, 50.0], [850.0, 50.0], [50.0, 590.0], [850.0, 590.0]]);
    scatter_items(game.net.world()).unwrap();
    game.play(900, bot::decide);
    game.net.run_until_synced();
    let events = game.net.take_server_events();
    assert!(!events.iter().any(|event| matches!(event, ServerEvent::Rejected(_))));
    for player in 0..4 {
        let Player { score, position, .. } = game.net.world()[game.players[player].1];
        assert!(score > 0 && is_clear(Vec2::from(position), RADIUS - 0.1));
        assert!((0..4).all(|viewer| game.seen_by(viewer, player).score == score));
    }
}

/// Checks that each frame moves about one `stride`. After a start or a seek, motion waits out the
/// interpolation delay, so the first `waiting` frames may move less.
#[track_caller]
fn assert_steady(xs: &[f32], stride: f32, waiting: usize) {
    let strides: Vec<_> = xs.windows(2).map(|pair| (pair[1] - pair[0]) / stride).collect();
    assert!(strides.iter().all(|it| (0.0..1.3).contains(it)), "{strides:.2?}");
    assert!(strides[waiting..].iter().all(|it| *it > 0.7), "{strides:.2?}");
}
