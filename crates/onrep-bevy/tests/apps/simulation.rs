//! Random games, after which every app has to show the server's world.
//!
//! `ONREP_SEEDS=0..500` runs other seeds than the few that are quick.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;

use crate::prelude::*;

const ROOM: Group = Group::new(1);
const GUESTS: usize = 2;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("ONREP_SEEDS") else { return 0..6 };
    let number = |text: &str| text.parse().expect("ONREP_SEEDS is a seed or a range, as in 0..500");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// Present while the server's systems do random things.
#[derive(Resource)]
struct Dice(Rng);

fn meddle(
    mut dice: If<ResMut<Dice>>,
    actors: Query<(Entity, &ActorId), Without<Runner>>,
    mut coins: Query<&mut Coin>,
    mut barrels: Query<&mut Barrel>,
    mut commands: Commands,
) {
    let rng = &mut dice.0.0;
    let client = ClientId::new(rng.u64(0..=GUESTS as u64));
    let x = f32::from(rng.i8(..));
    let actors: Vec<_> = actors.iter().map(|(entity, id)| (entity, id.any())).collect();
    let chosen = rng.choice(&actors).copied().zip(rng.choice(&actors).copied());
    let Some(((entity, actor), (_, other))) =
        chosen.filter(|_| rng.usize(..60) > 30 / actors.len())
    else {
        match rng.u8(..3) {
            0 => commands.spawn((Coin::of(rng.u32(..)), OwnedBy::Client(client))),
            _ => commands.spawn(Barrel::at(x)),
        };
        return;
    };
    let choice = rng.u8(..24);
    match choice {
        0 => commands.entity(entity).despawn(),
        1 => _ = commands.entity(entity).insert(OwnedBy::Client(client)),
        2 => _ = commands.entity(entity).remove::<OwnedBy>(),
        3..12 => {
            if let Ok(mut coin) = coins.get_mut(entity) {
                coin.worth = rng.u32(..);
                coin.tags.push(x.to_string());
            } else if let Ok(mut barrel) = barrels.get_mut(entity) {
                barrel.place.position[0] = x;
            }
        }
        _ => commands.with_server(move |server, _| {
            let world = server.world_mut();
            // Some of these are refused, such as a cycle, and that must leave no trace either.
            match choice {
                12 => _ = world.despawn(actor),
                13 => _ = world.spawn(Barrel::at(x)),
                14 => _ = world.set_owner(actor, other),
                15 => _ = world.set_group(actor, (x > 0.0).then_some(ROOM)),
                16 => world.join_group(client, ROOM),
                17 => world.leave_group(client, ROOM),
                18 => _ = world.detach(actor),
                19 => {
                    _ = world.get_mut(ActorRef::<Coin>::from_id(actor.id())).map(|it| it.worth = 1)
                }
                _ => _ = world.attach(actor, other, Pose::at([x / 8.0, 0.0, 0.0])),
            }
            Ok(())
        }),
    }
}

fn random_game(app: &mut App) {
    game(app);
    app.add_systems(FixedUpdate, meddle).add_systems(Update, meddle);
    app.add_observer(|joined: On<Joined>, mut commands: Commands| {
        commands.spawn((Runner::default(), OwnedBy::Client(joined.client)));
    });
}

/// What holds after every frame: each actor of an app's main world is one entity, and no entity is its own ancestor.
fn check_entities(world: &mut World) {
    let ids = |world: &ActorWorld| world.actors().map(AnyRef::id).collect::<BTreeSet<_>>();
    let has_server = world.run(is_server);
    let actors = match has_server {
        true => world.run(move |net: NetServer| ids(net.world())),
        false => world.run(move |net: NetClient| ids(net.world())),
    };
    let entities = world.entities_with::<With<ActorId>>();
    let count = entities.len();
    let mut linked: Vec<_> = entities.iter().map(|entity| world.actor(*entity).id()).collect();
    linked.sort_unstable();
    assert_eq!(linked, Vec::from_iter(actors), "with a server: {has_server}");
    for entity in entities {
        assert_eq!(world.resource::<Actors>().entity(world.actor(entity)), Some(entity));
        let parent = |entity: &Entity| Some(world.get::<ChildOf>(*entity)?.parent());
        assert!(std::iter::successors(Some(entity), parent).nth(count).is_none());
    }
}

/// What a player is shown of one actor.
#[derive(Debug, PartialEq)]
struct Shown {
    coin: Option<(u32, Vec<String>)>,
    x: Option<f32>,
    is_autonomous: bool,
    is_mine: bool,
}

fn shown(world: &mut World) -> BTreeMap<u64, Shown> {
    let show = |world: &World, entity| Shown {
        coin: world.get::<Coin>(entity).map(|coin| (coin.worth, coin.tags.clone())),
        x: world.has::<Transform>(entity).then(|| world.x(entity)),
        is_autonomous: world.has::<Autonomous>(entity),
        is_mine: world.has::<Mine>(entity),
    };
    let seen = world.entities_with::<With<Seen>>();
    seen.into_iter().map(|it| (world.actor(it).id(), show(world, it))).collect()
}

/// What a player should be shown, going by onrep's own worlds and no entity.
fn expected(server: &mut World, player: ClientId, has: Vec<AnyRef>) -> BTreeMap<u64, Shown> {
    server.run(move |net: NetServer| {
        let world = net.world();
        let show = |actor: AnyRef| Shown {
            coin: world.cast::<Coin>(actor).map(|it| (world[it].worth, world[it].tags.clone())),
            x: world.pose(actor).map(|pose| pose.position[0]),
            is_autonomous: world.owner(actor) == Some(player.into()),
            is_mine: world.owning_client(actor) == Some(player),
        };
        has.iter().map(|actor| (actor.id(), show(*actor))).collect::<BTreeMap<_, _>>()
    })
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let has_host = rng.bool();
    let mut apps = Apps::new(has_host, random_game, |session| session);
    apps.server.insert_resource(Dice(rng.fork()));
    for _ in 0..GUESTS {
        apps.add_client(lossy(rng.u64(..)).loss(rng.f64() * 0.25));
    }
    for _ in 0..500 {
        apps.frame = Duration::from_millis(if rng.u8(..50) == 0 { 200 } else { rng.u64(2..40) });
        for app in std::iter::once(&mut apps.server).chain(&mut apps.clients) {
            let run = Run { direction: f32::from(rng.i8(-1..=1)), fires: rng.u8(..40) == 0 };
            app.insert_resource(Keys(run));
        }
        apps.update();
        for app in std::iter::once(&mut apps.server).chain(&mut apps.clients) {
            check_entities(app.world_mut());
        }
    }
    apps.frame = STEP;
    for app in std::iter::once(&mut apps.server).chain(&mut apps.clients) {
        app.world_mut().remove_resource::<Keys>();
        app.world_mut().remove_resource::<Dice>();
    }
    apps.run_for(10 * SECOND);

    for guest in (0..GUESTS).map(Some).chain(has_host.then_some(None)) {
        let app = guest.map_or(&mut apps.server, |guest| &mut apps.clients[guest]);
        let shown = shown(app.world_mut());
        let (player, has) = app.world_mut().run(|net: NetClient| {
            (net.id().expect("it is still connected"), net.world().actors().collect::<Vec<_>>())
        });
        let expected = expected(apps.server.world_mut(), player, has);
        assert!(expected.len() > GUESTS);
        assert!(shown.keys().eq(expected.keys()), "{player} has {shown:?} for {expected:?}");
        for (actor, shown) in shown {
            let expected = &expected[&actor];
            // Each place in a chain of parents is rounded to a centimetre.
            let is_near = |x: &f32| shown.x.is_some_and(|shown| (shown - x).abs() < 0.05);
            let shown = Shown { x: expected.x.filter(is_near).or(shown.x), ..shown };
            assert_eq!(&shown, expected, "actor {actor} for {player}");
        }
    }
}

#[test]
fn every_app_comes_to_show_the_servers_world() {
    for seed in seeds() {
        println!("ONREP_SEEDS={seed}");
        play(seed);
    }
}
