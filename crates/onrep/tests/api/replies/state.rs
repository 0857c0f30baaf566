//! When a reply's value arrives, what its call changed is already there.

use onrep::Limits;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use super::{Buyer, BuyerCall, Item, Market, Shop, respawn_stall, restart_square, stall};
use crate::scene::{downloaded, ms, protocol_of, rough};

#[derive(Actor, Default)]
struct Till {
    #[rep(position)]
    at: [f32; 2],
    #[rep]
    takings: u32,
    /// On the server. No call names it.
    payee: Ref<Till>,
}

#[onrep::rpcs]
impl Till {
    /// Fetches the payee, and pays into it.
    #[server(reliable, validate = anyone)]
    fn pay(&mut self, cx: &mut Context<Self>) -> Ref<Till> {
        cx[self.payee].at = self.at;
        cx[self.payee].takings += 1;
        self.payee
    }

    fn anyone(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }
}

fn harsh(seed: u64) -> Conditions {
    rough(seed).loss(0.4)
}

fn add_shops(market: &mut Market, count: usize, options: &Spawn) {
    for _ in 0..count {
        market.net.world().spawn_with(Shop { stock: 5, sway: 0.0 }, options.clone()).unwrap();
    }
    market.net.run_until_synced();
}

#[test]
fn a_value_follows_every_actor_that_its_handler_wrote_and_its_calls() {
    for seed in 0..10 {
        let mut market = Market::new(harsh(seed));
        market.net.world().set_frequency(market.shop, 0.01).unwrap();
        for bought in 1..=5 {
            let mut reply = market.on_client().buy(10).unwrap();
            let item = market.wait(&mut reply).unwrap().unwrap();
            let world = market.client();
            assert_eq!(world[item].price, 10);
            assert_eq!(world[market.buyer].gold, 500 - 10 * bought);
            assert_eq!(world[market.shop].stock, 100 - bought, "seed {seed}");
            assert_eq!(world[market.buyer].heard, bought);
        }
    }
}

#[test]
fn it_follows_despawns_and_deferred_work_however_much() {
    for (seed, count) in (0..10).zip([3, 2000].into_iter().cycle()) {
        let mut market = Market::new(harsh(seed));
        market.net.world().spawn(Item::default()).unwrap();
        add_shops(&mut market, count, &Spawn::new().frequency(0.01));
        let mut reply = market.on_client().clear_out(0).unwrap();
        market.wait(&mut reply).unwrap();
        assert_eq!(market.client().iter::<Item>().count(), 0);
        assert!(market.client().iter::<Shop>().all(|(_, shop)| shop.stock == 0), "seed {seed}");
    }
}

#[test]
fn it_follows_the_actors_of_a_group_that_its_handler_joined() {
    for (seed, count) in (0..6).zip([3, 1000].into_iter().cycle()) {
        let mut market = Market::new(harsh(seed));
        add_shops(&mut market, count, &Spawn::new().group(Group::new(7)));
        let mut reply = market.on_client().enter(7).unwrap();
        assert_eq!(market.wait(&mut reply), Ok(true));
        assert_eq!(market.client().iter::<Shop>().count(), count + 1, "seed {seed}");
    }
}

#[test]
fn a_later_answer_follows_whatever_the_game_changed_before_it() {
    for (seed, count) in (0..12).zip([1, 50, 1500].into_iter().cycle()) {
        let mut market = Market::new(harsh(seed));
        add_shops(&mut market, count, &Spawn::new());
        let mut reply = market.on_client().order(1).unwrap();
        let responder = market.next_order();
        market.net.world().each::<Shop>(|_, shop| shop.stock = 77);
        if seed % 2 == 0 {
            market.net.step();
        }
        responder.send(1);
        assert_eq!(market.wait(&mut reply), Ok(1));
        assert!(market.client().iter::<Shop>().all(|(_, shop)| shop.stock == 77), "seed {seed}");
    }
}

/// Places a stall on both sides.
fn add_stall(market: &mut Market) -> Ref<Shop> {
    let place =
        |world: &mut World| world.spawn_with(Shop { stock: 5, sway: 0.0 }, stall()).unwrap();
    let shop = place(market.net.world());
    market.net.run_until_synced();
    place(market.net.world_of(market.me));
    market.net.run_until_synced();
    shop
}

fn stock(market: &Market, shop: Ref<Shop>) -> Option<u32> {
    market.client().get(shop).ok().map(|it| it.stock)
}

#[test]
fn a_value_follows_an_actor_that_its_handler_respawned() {
    for seed in 0..6 {
        let mut market = Market::new(harsh(seed));
        let shop = add_stall(&mut market);
        let mut reply = market.on_client().rebuild(8).unwrap();
        market.wait(&mut reply).unwrap();
        assert_eq!(stock(&market, shop), Some(8), "seed {seed}");
    }
}

#[test]
fn a_value_follows_an_actor_of_a_level_that_its_handler_placed_again() {
    for seed in 0..6 {
        let mut market = Market::new(harsh(seed));
        let shop = add_stall(&mut market);
        let mut reply = market.on_client().restart(8).unwrap();
        market.wait(&mut reply).unwrap();
        assert_eq!(stock(&market, shop), Some(8), "seed {seed}");
    }
}

#[test]
fn a_later_answer_follows_a_respawn_or_a_restart() {
    for (seed, renew) in (0..6).zip([respawn_stall, restart_square].into_iter().cycle()) {
        let mut market = Market::new(harsh(seed));
        let shop = add_stall(&mut market);
        let mut reply = market.on_client().order(1).unwrap();
        let responder = market.next_order();
        renew(market.net.world(), 8);
        responder.send(1);
        assert_eq!(market.wait(&mut reply), Ok(1));
        assert_eq!(stock(&market, shop), Some(8), "seed {seed}");
    }
}

#[test]
fn a_frequency_does_not_hold_back_an_actor_that_the_call_brings_into_range_and_names() {
    let mut net = Harness::new(&protocol_of::<Till>());
    let me = net.add_client(Conditions::default());
    let far = Till { at: [1000.0, 0.0], ..Till::default() };
    let payee =
        net.world().spawn_with(far, Spawn::new().cull_distance(10.0).frequency(0.01)).unwrap();
    let mine =
        net.world().spawn_with(Till { payee, ..Till::default() }, Spawn::new().owner(me)).unwrap();
    net.run_until_synced();
    assert!(!net.client_world(me).contains(payee));
    let mut reply = net.world_of(me).call(mine).pay().unwrap();
    net.run_until(|_| reply.try_take().is_some());
    assert_eq!(net.client_world(me)[payee].takings, 1);
}

#[test]
fn a_later_answer_follows_a_change_to_a_new_actor_on_a_slow_link() {
    for seed in 0..20 {
        let mut market = Market::new(Conditions::default().delay(ms(400)).loss(0.3).seed(seed));
        let mut reply = market.on_client().order(1).unwrap();
        let responder = market.next_order();
        let shop = market.net.world().spawn(Shop::default()).unwrap();
        market.net.run_for(ms(700));
        market.net.world()[shop].stock = 2;
        // By then the spawn is acknowledged, and the change is still on its way or lost.
        market.net.run_for(ms(300));
        responder.send(1);
        assert_eq!(market.wait(&mut reply), Ok(1));
        assert_eq!(stock(&market, shop), Some(2), "seed {seed}");
    }
}

#[test]
fn a_later_answer_does_not_wait_for_motion_or_overrun_a_full_link() {
    let link = Conditions::default().delay(ms(50));
    let mut market =
        Market::with(link, Limits::default(), ServerConfig::default().bandwidth(10_000));
    add_shops(&mut market, 2000, &Spawn::new());
    let step = |market: &mut Market| {
        market.net.world().each::<Shop>(|_, shop| shop.sway += 0.37);
        market.net.step();
    };
    for _ in 0..60 {
        step(&mut market);
    }
    let mut reply = market.on_client().order(1).unwrap();
    let responder = market.next_order();
    step(&mut market);
    responder.send(1);
    let before = downloaded(&market.net, market.me);
    for _ in 0..4 {
        step(&mut market);
    }
    assert_eq!(reply.try_take(), Some(Ok(1)));
    assert!(downloaded(&market.net, market.me) - before < 3000);
}

#[test]
fn a_shutdown_sends_an_answer_that_would_have_waited_for_many_actors() {
    let Market { mut net, me, buyer, .. } = Market::new(Conditions::default());
    let mut reply = net.world_of(me).call(buyer).order(1).unwrap();
    net.step();
    net.step();
    for price in 0..300 {
        net.world().spawn(Item { price }).unwrap();
    }
    for event in net.take_server_events() {
        if let ServerEvent::Call(call) = event
            && let Ok((_, BuyerCall::Order { responder, .. })) = call.take::<Buyer>()
        {
            responder.send(5);
        }
    }
    net.server().shutdown("");
    net.step();
    assert_eq!(reply.try_take(), Some(Ok(5)));
}
