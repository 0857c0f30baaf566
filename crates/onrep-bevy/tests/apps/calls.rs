//! Calls, replies and notifications reach observers.

use onrep_bevy::OtherServerEvent;
use onrep_bevy::onrep::{ReplyError, Responder, ServerEvent};

use crate::prelude::*;

#[derive(Replicate, Clone, Default)]
struct Health {
    #[rep]
    points: u8,
}

#[rpcs(component)]
impl Health {
    #[multicast(reliable)]
    fn bleed(&mut self, cx: &mut Context, drops: u8);
}

#[derive(Actor, Component, Default)]
struct Trader {
    #[rep(position)]
    position: Vec3,
    #[rep(notify = on_gold)]
    gold: u32,
    #[rep]
    health: Health,
}

#[derive(EntityEvent)]
struct Paid {
    entity: Entity,
    from: u32,
}

#[derive(Message)]
struct Tipped(u32);

#[rpcs]
impl Trader {
    #[server(reliable, validate = is_fair)]
    fn buy(&mut self, cx: &mut Context<Self>, price: u32) -> bool;

    #[server(reliable, validate = is_fair)]
    fn tip(&mut self, cx: &mut Context<Self>, price: u32) {
        self.gold += price;
        cx.write_message(Tipped(self.gold));
    }

    fn is_fair(&self, _: &Context<Self>, price: &u32) -> Verdict {
        Verdict::require(*price <= 100, "nothing costs that much")
    }

    #[client(reliable)]
    fn whisper(&mut self, cx: &mut Context<Self>, text: String);

    #[multicast(reliable)]
    fn shout(&mut self, cx: &mut Context<Self>, text: String);

    fn on_gold(&mut self, cx: &mut Context<Self>, old: &u32) {
        let from = *old;
        cx.trigger(move |entity| Paid { entity, from });
    }
}

fn market(app: &mut App) {
    app.add_actor::<Trader>().add_component_calls::<Health>().add_message::<Tipped>();
}

fn shop(app: &mut App) {
    market(app);
    app.add_observer(|called: On<Called<Trader>>, mut traders: Query<&mut Trader>| {
        if let TraderCall::Buy { price, responder } = called.call() {
            let mut trader = traders.get_mut(called.entity).unwrap();
            let rest = trader.gold.checked_sub(*price);
            trader.gold = rest.unwrap_or(trader.gold);
            responder.answer(rest.is_some());
        }
    });
}

fn buy(play: &mut Play, me: Entity, price: u32) {
    play.me().run(move |mut net: NetClient, mut commands: Commands| {
        let reply = net.call::<Trader>(me).buy(price).unwrap();
        commands.spawn(Awaiting::new(reply)).observe(
            move |replied: On<Replied<bool>>, mut log: ResMut<Log>| {
                log.0.push(match &replied.result {
                    Ok(is_bought) => format!("{price} {is_bought}"),
                    Err(ReplyError::Rejected(_)) => format!("{price} rejected"),
                    Err(error) => format!("{price} {error:?}"),
                });
            },
        );
    });
}

#[test]
fn an_observer_answers_a_call() {
    for mut play in Play::both(shop) {
        let (_, me) = play.spawn_mine(Trader { gold: 50, ..Trader::default() });
        for price in [30, 31, 101] {
            buy(&mut play, me, price);
        }
        play.settle();
        let mut replies = play.me().log().to_vec();
        replies.sort();
        assert_eq!(replies, ["101 rejected", "30 true", "31 false"]);
        assert_eq!(play.me().of::<Trader>(me).gold, 20);
        assert_eq!(play.me().entities_with::<With<Awaiting>>(), []);
    }
}

#[test]
fn a_call_can_be_answered_frames_later_or_never() {
    #[derive(Component)]
    struct Pending(Responder<bool>);

    fn keep(called: On<Called<Trader>>, mut commands: Commands) {
        if let TraderCall::Buy { price: 1, responder } = called.call() {
            commands.entity(called.entity).insert(Pending(responder.keep()));
        }
    }
    for mut play in Play::both(|app| market(app.add_observer(keep))) {
        let (trader, me) = play.spawn_mine(Trader::default());
        buy(&mut play, me, 1);
        buy(&mut play, me, 2);
        play.settle();
        assert_eq!(play.me().log(), ["2 Unanswered"]);
        play.server().entity_mut(trader).take::<Pending>().unwrap().0.send(true);
        play.settle();
        assert_eq!(play.me().log(), ["2 Unanswered", "1 true"]);
    }
}

#[test]
fn a_reply_that_the_session_does_not_outlive_is_an_error() {
    let mut play = Play::guest(game_with(shop));
    let (_, me) = play.spawn_mine(Trader::default());
    play.apps.link(0).cut();
    buy(&mut play, me, 1);
    play.until(|play| !play.me().log().is_empty());
    assert!(["1 ConnectionLost", "1 TimedOut"].contains(&&*play.me().log()[0]));
}

#[test]
fn a_body_and_a_system_both_write_and_nothing_is_lost() {
    #[derive(Resource)]
    struct Wages(u32);

    fn pay(mut traders: Query<&mut Trader>, mut wages: If<ResMut<Wages>>) {
        for mut trader in &mut traders {
            trader.gold += 1_000;
            wages.0.0 += 1_000;
        }
    }
    fn count(mut tips: MessageReader<Tipped>, mut log: ResMut<Log>) {
        log.0.extend(tips.read().map(|tip| (tip.0 % 1_000).to_string()));
    }
    for mut play in Play::both(|app| {
        market(app.add_systems(Update, (pay, count)).add_systems(FixedUpdate, pay));
    }) {
        let (_, me) = play.spawn_mine(Trader::default());
        play.server().insert_resource(Wages(0));
        for _ in 0..60 {
            play.me().run(move |mut net: NetClient| net.call::<Trader>(me).tip(1).unwrap());
            play.apps.update();
        }
        let wages = play.server().remove_resource::<Wages>().unwrap().0;
        play.settle();
        assert_eq!(play.me().of::<Trader>(me).gold, wages + 60);
        assert_eq!(play.server().log(), (1..=60).map(|tip| tip.to_string()).collect::<Vec<_>>());
    }
}

fn hear(called: On<Called<Trader>>, traders: Query<(&Trader, &Transform)>, mut log: ResMut<Log>) {
    if let TraderCall::Whisper { text } | TraderCall::Shout { text } = called.call() {
        let (trader, at) = traders.get(called.entity).unwrap();
        log.0.push(format!("{text} with {} at {}", trader.gold, at.translation.x));
    }
}

#[test]
fn calls_from_the_server_run_once_after_the_state_of_their_step() {
    for mut play in Play::both(|app| market(app.add_observer(hear))) {
        let other = play.apps.add_client(lossy(2));
        let (trader, _) = play.spawn_mine(Trader::default());
        play.settle();
        play.server().run(move |mut net: NetServer, mut me: Single<&mut Trader>| {
            net.call::<Trader>(trader).whisper("psst".into()).unwrap();
            net.call::<Trader>(trader).shout("hey".into()).unwrap();
            me.gold = 5;
        });
        play.settle();
        assert_eq!(play.me().log(), ["psst with 5 at 0", "hey with 5 at 0"]);
        assert_eq!(play.apps.clients[other].world().log(), ["hey with 5 at 0"]);
    }
}

#[test]
fn last_words_find_their_actor() {
    for mut play in Play::both(|app| market(app.add_observer(hear))) {
        let (trader, _) = play.spawn(Trader::default());
        play.settle();
        play.server().run(
            move |mut net: NetServer, mut me: Single<&mut Trader>, mut commands: Commands| {
                me.gold = 7;
                me.position.x = 2.0;
                net.call::<Trader>(trader).shout("bye".into()).unwrap();
                commands.entity(trader).despawn();
            },
        );
        play.settle();
        assert_eq!(play.me().log(), ["bye with 7 at 2"]);
        assert_eq!(play.me().entities_with::<With<Trader>>(), []);
    }
}

#[test]
fn a_notification_triggers_an_event_on_its_entity() {
    fn note(paid: On<Paid>, traders: Query<&Trader>, mut log: ResMut<Log>) {
        log.0.push(format!("{} to {}", paid.from, traders.get(paid.entity).unwrap().gold));
    }
    for mut play in Play::both(|app| market(app.add_observer(note))) {
        let (trader, _) = play.spawn(Trader { gold: 1, ..Trader::default() });
        play.server().of_mut::<Trader>(trader).gold = 2;
        play.settle();
        assert_eq!(play.me().log(), ["0 to 1", "1 to 2"]);
    }
}

#[test]
fn a_components_call_triggers_its_own_event() {
    fn note(called: On<ComponentCalled<Health>>, traders: Query<&Trader>, mut log: ResMut<Log>) {
        let HealthCall::Bleed { drops } = called.call();
        log.0.push(format!("{drops} of {}", traders.get(called.entity).unwrap().health.points));
    }
    for mut play in Play::both(|app| market(app.add_observer(note))) {
        let (trader, _) = play.spawn(Trader { health: Health { points: 9 }, ..Trader::default() });
        play.server().run(move |mut net: NetServer| {
            net.call_component::<Health>(trader).bleed(3).unwrap();
        });
        play.settle();
        assert_eq!(play.me().log(), ["3 of 9"]);
    }
}

#[test]
fn the_server_hears_of_a_rejection() {
    fn note(event: On<OtherServerEvent>, mut log: ResMut<Log>) {
        if let Some(ServerEvent::Rejected(rejection)) = event.event().get() {
            log.0.push(rejection.to_string());
        }
    }
    for mut play in Play::both(|app| market(app.add_observer(note))) {
        let (_, me) = play.spawn_mine(Trader::default());
        play.me().run(move |mut net: NetClient| net.call::<Trader>(me).tip(101).unwrap());
        play.settle();
        assert!(matches!(play.server().log(), [one] if one.contains("nothing costs that much")));
    }
}

#[test]
fn a_call_on_an_actor_of_another_player_or_on_no_actor_is_an_error() {
    for mut play in Play::both(market) {
        let (_, theirs) = play.spawn(Trader::default());
        let nothing = play.me().spawn_empty().id();
        play.me().run(move |mut net: NetClient| {
            assert!(matches!(net.call::<Trader>(theirs).tip(1), Err(onrep::Error::NotOwner)));
            assert!(matches!(net.call::<Trader>(nothing).tip(1), Err(onrep::Error::Gone)));
        });
    }
}

#[test]
fn a_call_can_be_made_in_the_step_that_spawns_its_actor() {
    fn welcome(joined: On<Joined>, mut commands: Commands) {
        let trader = commands.spawn((Trader::default(), OwnedBy::Client(joined.client))).id();
        commands.with_server(move |server, actors| {
            let trader = actors.actor::<Trader>(trader).ok_or("it is not an actor yet")?;
            Ok(server.world_mut().call(trader).whisper("welcome".into())?)
        });
    }
    for mut play in Play::both(|app| market(app.add_observer(hear).add_observer(welcome))) {
        play.settle();
        assert_eq!(play.me().log(), ["welcome with 0 at 0"]);
    }
}
