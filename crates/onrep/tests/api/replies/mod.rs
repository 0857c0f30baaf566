//! Calls that return a value: a shop, and what each way of answering gives its caller.

mod failures;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{self, Poll, Wake, Waker};

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Level, Limits, Reply, ReplyError, Responder};

use crate::scene::{ms, rough};

#[derive(Actor, Default)]
struct Shop {
    #[rep]
    stock: u32,
    #[rep(interpolate)]
    sway: f32,
}

const SQUARE: Level = Level::new("square");

fn stall() -> Spawn {
    Spawn::new().level_key("stall").in_level(SQUARE)
}

fn respawn_stall(world: &mut World, stock: u32) {
    world.despawn(SQUARE.actor::<Shop>("stall")).unwrap();
    world.spawn_with(Shop { stock, sway: 0.0 }, stall().respawn()).unwrap();
}

fn restart_square(world: &mut World, stock: u32) {
    world.unload_level(SQUARE);
    let shop = world.spawn_with(Shop::default(), stall()).unwrap();
    world[shop].stock = stock;
}

#[derive(Actor, Default)]
struct Item {
    #[rep]
    price: u32,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Refusal {
    SoldOut,
    Costs { gold: u32 },
}

#[derive(Actor, Default)]
struct Buyer {
    #[rep(owner_only)]
    gold: u32,
    /// On the server. No call names it.
    shop: Ref<Shop>,
    heard: u32,
}

#[onrep::rpcs]
impl Buyer {
    #[server(reliable, validate = is_sane)]
    fn buy(&mut self, cx: &mut Context<Self>, price: u32) -> Result<Ref<Item>, Refusal> {
        if cx[self.shop].stock == 0 {
            return Err(Refusal::SoldOut);
        }
        self.gold = self.gold.checked_sub(price).ok_or(Refusal::Costs { gold: price })?;
        cx[self.shop].stock -= 1;
        cx.call_self().thank().ok();
        Ok(cx.spawn(Item { price }).unwrap())
    }

    #[server(reliable, validate = is_sane)]
    fn order(&mut self, cx: &mut Context<Self>, amount: u32) -> u32;

    #[server(reliable, validate = is_sane)]
    fn clear_out(&mut self, cx: &mut Context<Self>, _count: u32) -> () {
        cx.defer(|world| {
            for item in world.iter::<Item>().map(|(item, _)| item).collect::<Vec<_>>() {
                world.despawn(item).unwrap();
            }
            world.each::<Shop>(|_, shop| shop.stock = 0);
        });
    }

    #[server(reliable, validate = is_sane)]
    fn rebuild(&mut self, cx: &mut Context<Self>, stock: u32) -> () {
        respawn_stall(cx, stock);
    }

    #[server(reliable, validate = is_sane)]
    fn restart(&mut self, cx: &mut Context<Self>, stock: u32) -> () {
        restart_square(cx, stock);
    }

    #[server(reliable, validate = is_sane)]
    fn enter(&mut self, cx: &mut Context<Self>, room: u32) -> bool {
        let Some(client) = cx.caller() else { return false };
        cx.join_group(client, Group::new(room.into()));
        true
    }

    #[server(reliable, validate = is_sane)]
    fn weigh(&mut self, _: &mut Context<Self>, count: u32) -> Vec<f32> {
        assert_ne!(count, 13, "the scales broke");
        vec![1.0 / count as f32; count.max(1) as usize]
    }

    #[client(reliable)]
    fn thank(&mut self, _: &mut Context<Self>) {
        self.heard += 1;
    }

    #[client(reliable, validate = is_sane)]
    fn double(&mut self, _: &mut Context<Self>, number: u32) -> u32 {
        2 * number
    }

    #[client(reliable)]
    fn confirm(&mut self, cx: &mut Context<Self>) -> String;

    fn is_sane(&self, _: &Context<Self>, number: &u32) -> Verdict {
        match number {
            ..1000 => Verdict::Accept,
            1000..2000 => Verdict::drop("too much"),
            _ => Verdict::kick("far too much"),
        }
    }
}

struct Market {
    net: Harness,
    me: ClientId,
    buyer: Ref<Buyer>,
    shop: Ref<Shop>,
}

impl Market {
    fn new(link: Conditions) -> Self {
        Self::with(link, Limits::default(), ServerConfig::default())
    }

    fn with(link: Conditions, limits: Limits, config: ServerConfig) -> Self {
        let protocol = Protocol::builder("market").actor::<Shop>().actor::<Item>().actor::<Buyer>();
        let mut net = Harness::with_config(&protocol.limits(limits).build().unwrap(), config);
        let me = net.add_client(link);
        let shop = net.world().spawn(Shop { stock: 100, sway: 0.0 }).unwrap();
        let buyer = Buyer { gold: 500, shop, heard: 0 };
        let buyer = net.world().spawn_with(buyer, Spawn::new().owner(me)).unwrap();
        net.run_until_synced();
        net.take_server_events();
        Self { net, me, buyer, shop }
    }

    fn on_client(&mut self) -> BuyerCaller<'_> {
        self.net.world_of(self.me).call(self.buyer)
    }

    fn on_server(&mut self) -> BuyerCaller<'_> {
        self.net.world().call(self.buyer)
    }

    fn client(&self) -> &World {
        self.net.client_world(self.me)
    }

    /// Steps until a reply resolves, and no further.
    fn wait<T: Replicate>(&mut self, reply: &mut Reply<T>) -> Result<T, ReplyError> {
        let mut outcome = None;
        self.net.run_until(|_| {
            outcome = reply.try_take();
            outcome.is_some()
        });
        assert!(reply.try_take().is_none(), "it resolved twice");
        outcome.unwrap()
    }

    /// Steps until the server's game has an order.
    fn next_order(&mut self) -> Responder<u32> {
        let mut found = None;
        self.net.run_until(|net| {
            for event in net.take_server_events() {
                if let ServerEvent::Call(call) = event
                    && let Ok((_, BuyerCall::Order { responder, .. })) = call.take::<Buyer>()
                {
                    found = Some(responder);
                }
            }
            found.is_some()
        });
        found.unwrap()
    }

    /// Steps until the client's game is asked to confirm.
    fn next_question(&mut self) -> Responder<String> {
        let (me, mut found) = (self.me, None);
        self.net.run_until(|net| {
            for event in net.take_events(me) {
                if let ClientEvent::Call(call) = event
                    && let Ok((_, BuyerCall::Confirm { responder })) = call.take::<Buyer>()
                {
                    found = Some(responder);
                }
            }
            found.is_some()
        });
        found.unwrap()
    }
}

#[test]
fn a_reply_holds_what_the_handler_returned_either_way() {
    let mut market = Market::new(rough(1));
    let mut dear = market.on_client().buy(900).unwrap();
    let mut doubled = market.on_server().double(21).unwrap();
    assert!(dear.try_take().is_none());
    assert_eq!(market.wait(&mut dear), Ok(Err(Refusal::Costs { gold: 900 })));
    assert_eq!(market.wait(&mut doubled), Ok(42));
}

#[test]
fn each_of_many_replies_gets_its_own_answer() {
    let mut market = Market::new(rough(2));
    let mut replies: Vec<_> = (0..300).map(|it| market.on_server().double(it).unwrap()).collect();
    market.net.run_until_synced();
    assert!(replies.iter_mut().map(Reply::try_take).eq((0..300).map(|it| Some(Ok(2 * it)))));
}

#[test]
fn a_call_that_stays_on_its_side_is_answered_too() {
    let mut market = Market::new(Conditions::default());
    let mut on_server = market.on_server().buy(5000).unwrap();
    let mut on_client = market.on_client().double(4).unwrap();
    assert_eq!(market.wait(&mut on_server), Ok(Err(Refusal::Costs { gold: 5000 })));
    assert_eq!(market.wait(&mut on_client), Ok(8));

    let mut ordered = market.on_server().order(1).unwrap();
    market.next_order().send(7);
    assert_eq!(ordered.try_take(), Some(Ok(7)));
}

#[test]
fn the_host_is_answered_in_the_next_tick() {
    let mut market = Market::new(Conditions::default());
    market.me = market.net.add_host();
    market.net.world().set_owner(market.buyer, market.me).unwrap();
    market.net.run_until_synced();
    let mut reply = market.on_client().buy(10).unwrap();
    let now = market.net.now();
    market.net.client(market.me).send(now);
    market.net.step();
    assert!(matches!(reply.try_take(), Some(Ok(Ok(_)))));
}

#[test]
fn a_handler_with_no_body_answers_later_from_another_thread() {
    let mut market = Market::new(rough(3));
    let mut reply = market.on_client().order(5).unwrap();
    let responder = market.next_order();
    market.net.run_for(ms(3000));
    assert!(reply.try_take().is_none());
    std::thread::spawn(move || responder.send(55)).join().unwrap();
    assert_eq!(market.wait(&mut reply), Ok(55));

    let mut reply = market.on_server().confirm().unwrap();
    let responder = market.next_question();
    std::thread::spawn(move || responder.send("yes".into())).join().unwrap();
    assert_eq!(market.wait(&mut reply), Ok("yes".into()));
}

#[test]
fn an_awaited_reply_wakes_its_task_once() {
    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }
    let mut market = Market::new(rough(4));
    let reply = market.on_server().double(8).unwrap();
    let mut task: std::pin::Pin<Box<dyn Future<Output = _> + Send>> =
        Box::pin(async move { reply.await.map(|it| it + 1) });
    let wakes = Arc::new(Wakes(AtomicUsize::new(0)));
    let waker = Waker::from(wakes.clone());
    let mut cx = task::Context::from_waker(&waker);

    assert_eq!(task.as_mut().poll(&mut cx), Poll::Pending);
    market.net.run_until_synced();
    assert_eq!(wakes.0.load(Ordering::Relaxed), 1);
    assert_eq!(task.as_mut().poll(&mut cx), Poll::Ready(Ok(17)));
}

#[test]
fn a_reply_goes_to_its_caller_though_the_actor_has_changed_hands_or_gone() {
    let mut market = Market::new(rough(5));
    let mut reply = market.on_client().order(1).unwrap();
    let responder = market.next_order();
    let other = market.net.add_client(Conditions::default());
    market.net.world().set_owner(market.buyer, other).unwrap();
    market.net.run_until_synced();
    market.net.world().despawn(market.buyer).unwrap();
    responder.send(3);
    assert_eq!(market.wait(&mut reply), Ok(3));
}

#[test]
fn the_profiler_counts_replies_with_their_call() {
    let mut market = Market::new(Conditions::default());
    market.net.server().start_profiling();
    let mut reply = market.on_client().weigh(500).unwrap();
    market.wait(&mut reply).unwrap();
    let profile = market.net.server().profile().unwrap();
    assert_eq!(profile.sent()[0].name, "weigh");
    assert!(profile.sent()[0].bits >= 500 * 32);
}

#[test]
fn a_build_with_another_return_type_is_refused() {
    mod other {
        use onrep::prelude::*;
        #[derive(Actor, Default)]
        pub struct Clerk {}
        #[onrep::rpcs]
        impl Clerk {
            #[client(reliable)]
            fn count(&mut self, cx: &mut Context<Self>) -> u64;
        }
    }
    #[derive(Actor, Default)]
    struct Clerk {}
    #[onrep::rpcs]
    impl Clerk {
        #[client(reliable)]
        fn count(&mut self, cx: &mut Context<Self>) -> u32;
    }

    let mut net = Harness::new(&crate::scene::protocol_of::<Clerk>());
    let (ours, theirs) = onrep::link::memory();
    net.server().add_connection(ours);
    let _client =
        Client::new(&crate::scene::protocol_of::<other::Clerk>(), theirs, ClientConfig::default());
    net.step();
    let Some(ServerEvent::Mismatched { reason, .. }) = net.take_server_events().pop() else {
        panic!()
    };
    assert!(reason.text().contains("call Clerk::count"), "{reason}");
}

#[test]
fn a_result_is_a_field_as_an_enum_is() {
    #[derive(Actor, Default)]
    struct Log {
        #[rep]
        last: Option<Result<u16, String>>,
        #[rep]
        all: Vec<Result<Refusal, (u8, Vec<u8>)>>,
    }
    let (mut net, [me]) = crate::scene::joined::<Log, 1>();
    let all = vec![Ok(Refusal::Costs { gold: 9 }), Err((1, vec![2, 3])), Ok(Refusal::SoldOut)];
    let log = net.world().spawn(Log { last: Some(Ok(7)), all: all.clone() }).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(me)[log].last, Some(Ok(7)));
    net.world()[log].last = Some(Err("no".into()));
    net.run_until_synced();
    assert_eq!(net.world_of(me)[log].last, Some(Err("no".into())));
    assert_eq!(net.world_of(me)[log].all, all);

    let text = net.server().snapshot().to_json().unwrap();
    assert!(text.contains(r#""last": {"Err": "no"}"#), "{text}");
    net.server().load_json(&text, onrep::save::Load::new()).unwrap();
    assert_eq!(net.world()[log].all, all);
}
