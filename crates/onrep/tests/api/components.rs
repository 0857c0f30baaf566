//! A component's calls, validators and notifications, on every actor that holds it; and deferred work.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{ComponentRef, Error, Tracked};

use crate::scene::{rejections, rough};

#[derive(Replicate, Default)]
struct Health {
    #[rep(notify = on_points)]
    points: u32,
    #[rep(skip)]
    log: Vec<String>,
}

#[onrep::rpcs(component)]
impl Health {
    #[server(reliable, validate = is_small)]
    fn heal(&mut self, cx: &mut Context, amount: u32) -> u32 {
        self.points += amount;
        cx.call_component::<Self>(cx.this()).glow(amount).unwrap();
        self.points
    }

    #[multicast(reliable)]
    fn glow(&mut self, cx: &mut Context, amount: u32);

    #[client(unreliable)]
    fn warn(&mut self, cx: &mut Context) {
        self.log.push(format!("warned {:?}", cx.this()));
    }

    fn is_small(&self, _: &Context, amount: &u32) -> Verdict {
        Verdict::require(self.points + amount <= 100, "too healthy")
    }

    fn on_points(&mut self, _: &mut Context, old: &u32) {
        self.log.push(format!("{old} to {}", self.points));
    }
}

#[derive(Replicate, Default)]
struct Voice {
    volume: u8,
}

#[onrep::rpcs(component)]
impl Voice {
    #[multicast(reliable)]
    fn shout(&mut self, cx: &mut Context);
}

#[derive(Replicate, Default)]
struct Body {
    voice: Voice,
    health: Tracked<Health>,
}

#[derive(Actor, Default)]
struct Hero {
    #[rep]
    body: Body,
    #[rep]
    target: ComponentRef<Health>,
}

#[onrep::rpcs]
impl Hero {
    #[server(reliable, validate = is_there)]
    fn blast(&mut self, cx: &mut Context<Self>, at: ComponentRef<Health>) {
        self.target = at;
        cx.defer(|world| world.each_component::<Health>(|_, health| health.points -= 10));
    }

    fn is_there(&self, cx: &Context<Self>, at: &ComponentRef<Health>) -> Verdict {
        Verdict::require(cx.component(*at).is_ok(), "nothing to hit")
    }
}

#[derive(Actor, Default)]
struct Barrel {
    #[rep]
    health: Health,
}

#[derive(Actor, Default)]
struct Rock {
    #[rep]
    spare: Option<Health>,
}

fn health() -> Health {
    Health { points: 50, log: Vec::new() }
}

/// A client that owns one actor of each type.
fn scene(link: Conditions) -> (Harness, ClientId, Ref<Hero>, Ref<Barrel>, Ref<Rock>) {
    let protocol = Protocol::builder("parts").actor::<Hero>().actor::<Barrel>().actor::<Rock>();
    let mut net = Harness::new(&protocol.build().unwrap());
    let me = net.add_client(link);
    let mine = || Spawn::new().owner(me);
    let body = Body { health: health().into(), ..Body::default() };
    let hero = net.world().spawn_with(Hero { body, ..Hero::default() }, mine()).unwrap();
    let barrel = net.world().spawn_with(Barrel { health: health() }, mine()).unwrap();
    let rock = net.world().spawn_with(Rock { spare: Some(health()) }, mine()).unwrap();
    net.run_until_synced();
    net.take_events(me);
    (net, me, hero, barrel, rock)
}

#[test]
fn one_declaration_serves_every_holder_with_one_event_type() {
    let (mut net, me, hero, barrel, _) = scene(rough(1));
    for actor in [hero.any(), barrel.any()] {
        let mut reply = net.world_of(me).call_component::<Health>(actor).heal(7).unwrap();
        net.run_until_synced();
        assert_eq!(reply.try_take(), Some(Ok(57)));
        assert_eq!(
            net.client_world(me).component::<Health>(actor).unwrap().log,
            ["0 to 50", "50 to 57"]
        );
        let Some(ClientEvent::Call(call)) = net.take_events(me).pop() else { panic!() };
        assert!(call.get::<Hero>().is_none() && call.get_component::<Voice>().is_none());
        let (on, HealthCall::Glow { amount }) = call.take_component::<Health>().unwrap();
        assert_eq!((on.actor(), amount), (actor, 7));
    }
}

#[test]
fn the_calls_of_an_actor_and_of_each_of_its_components_stay_apart() {
    let (mut net, me, hero, ..) = scene(Conditions::default());
    net.world().call_component::<Voice>(hero).shout().unwrap();
    net.world().call_component::<Health>(hero).warn().unwrap();
    net.run_until_synced();
    let Some(ClientEvent::Call(call)) = net.take_events(me).pop() else { panic!() };
    assert!(matches!(call.get_component::<Voice>(), Some((_, VoiceCall::Shout))));
    assert_eq!(net.client_world(me)[hero].body.health.log[1], format!("warned {hero:?}"));
}

#[test]
fn a_components_call_is_validated_and_needs_the_actors_owner() {
    let (mut net, me, _, barrel, _) = scene(Conditions::default());
    net.world_of(me).call_component::<Health>(barrel).heal(51).unwrap();
    net.run_until_synced();
    let rejection = rejections(&mut net).pop().unwrap();
    assert_eq!(rejection.call, "Health::heal");
    assert_eq!(rejection.reason, RejectReason::Dropped("too healthy".into()));

    net.world().clear_owner(barrel).unwrap();
    net.run_until_synced();
    assert_eq!(
        net.world_of(me).call_component::<Health>(barrel).heal(1).err(),
        Some(Error::NotOwner)
    );
}

#[test]
fn a_component_is_found_from_any_reference_and_its_writes_replicate() {
    let (mut net, me, hero, barrel, rock) = scene(Conditions::default());
    let world = net.world();
    let mut holders: Vec<_> = world.components::<Health>().map(|(it, _)| it.actor()).collect();
    holders.sort();
    assert_eq!(holders, [hero.any(), barrel.any()]);
    assert!(world.cast_component::<Health>(rock.any()).is_none());
    assert!(matches!(world.component::<Health>(rock), Err(Error::NoComponent(_))));
    assert!(matches!(world.call_component::<Voice>(barrel).shout(), Err(Error::NoComponent(_))));

    let target = world.cast_component::<Health>(hero.any()).unwrap();
    world[target].points = 1;
    world
        .with_component(barrel, |health: &mut Health, cx| {
            assert_eq!(cx.component::<Health>(barrel).err(), Some(Error::Busy));
            assert_eq!(cx.components::<Health>().count(), 1);
            health.points = 2;
        })
        .unwrap();
    net.run_until_synced();
    assert_eq!(net.client_world(me)[target].points, 1);
    assert_eq!(net.client_world(me)[barrel].health.points, 2);

    net.world().despawn(hero).unwrap();
    assert_eq!(net.world().component(target).err(), Some(Error::Gone));
    assert_eq!(net.world().components::<Health>().count(), 1);
}

#[test]
fn deferred_splash_reaches_the_shooter_and_a_typed_reference_is_sent_and_saved() {
    let (mut net, me, hero, barrel, rock) = scene(rough(2));
    net.world_of(me).call(hero).blast(rock.into()).unwrap();
    net.world_of(me).call(hero).blast(barrel.into()).unwrap();
    net.run_until_synced();
    assert_eq!(rejections(&mut net).len(), 1);
    let world = net.client_world(me);
    assert_eq!(world[hero].body.health.points, 40);
    assert_eq!(world[world[hero].target].points, 40);

    let text = net.server().snapshot().to_json().unwrap();
    assert!(net.server().load_json(text, onrep::save::Load::new()).unwrap().is_clean());
    assert_eq!(net.world()[hero].target.actor(), barrel);
}

#[test]
fn deferred_work_waits_for_the_outermost_handler_and_keeps_its_order() {
    let (mut net, _, hero, barrel, _) = scene(Conditions::default());
    let note = move |text: &'static str| {
        move |world: &mut World| world[hero].body.health.log.push(text.into())
    };
    net.world()
        .with(hero, |this, cx| {
            cx.with(barrel, |_, cx| cx.defer(note("first"))).unwrap();
            cx.defer(move |world| world.with(barrel, |_, cx| cx.defer(note("third"))).unwrap());
            cx.defer(note("second"));
            assert!(this.body.health.log.is_empty());
        })
        .unwrap();
    assert_eq!(net.world()[hero].body.health.log, ["first", "second", "third"]);
}

#[test]
fn a_long_chain_of_deferred_work_does_not_overflow_the_stack() {
    fn spread(world: &mut World, barrel: Ref<Barrel>) {
        world
            .with(barrel, |this, cx| {
                this.health.points += 1;
                if this.health.points < 200_000 {
                    cx.defer(move |world| spread(world, barrel));
                }
            })
            .unwrap();
    }
    let (mut net, _, _, barrel, _) = scene(Conditions::default());
    spread(net.world(), barrel);
    assert_eq!(net.world()[barrel].health.points, 200_000);
}

#[test]
fn work_that_a_panicking_handler_deferred_runs_before_the_next_event() {
    let (mut net, _, _, barrel, _) = scene(Conditions::default());
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        net.world().with(barrel, |_, cx| {
            cx.defer(move |world| world[barrel].health.points = 3);
            panic!("oops")
        })
    }));
    assert!(panicked.is_err());
    net.step();
    assert_eq!(net.world()[barrel].health.points, 3);
}

#[test]
fn two_of_a_component_with_calls_are_refused() {
    #[derive(Actor, Default)]
    struct Twins {
        #[rep]
        left: Health,
        #[rep]
        right: Body,
    }
    let error = Protocol::builder("twins").actor::<Twins>().build().unwrap_err().to_string();
    assert!(error.starts_with("Twins holds two of the component `Health`"), "{error}");
}

#[test]
fn the_profiler_names_the_actor_and_the_component() {
    let (mut net, _, _, barrel, _) = scene(Conditions::default());
    net.server().start_profiling();
    net.world().call_component::<Health>(barrel).glow(1).unwrap();
    net.run_until_synced();
    let profile = net.server().profile().unwrap();
    let cost = profile.sent().iter().find(|cost| cost.name == "Health::glow").unwrap();
    assert_eq!(cost.actor.as_deref(), Some("Barrel"));
}
