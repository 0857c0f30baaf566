//! An actor is an entity, and its struct a component.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::schedule::ScheduleLabel;
use onrep_bevy::onrep::{DespawnReason, Tracked};

use crate::prelude::*;

#[test]
fn what_a_system_writes_reaches_the_same_component() {
    fn earn(mut coins: Query<&mut Coin>) {
        for mut coin in coins.iter_mut().filter(|coin| coin.worth < 40) {
            coin.worth += 1;
            let tag = coin.worth.to_string();
            coin.tags.push(tag);
        }
    }
    for schedule in [FixedUpdate.intern(), Update.intern(), Last.intern(), First.intern()] {
        let earning = move |app: &mut App| _ = app.add_systems(schedule, earn.run_if(is_server));
        let mut play = Play::guest(game_with(earning));
        let (_, coin) = play.spawn(Coin::default());
        play.settle();
        assert_eq!(play.me().of::<Coin>(coin).worth, 40);
        assert_eq!(play.me().of::<Coin>(coin).tags.len(), 40);
    }
}

#[test]
fn a_field_that_is_not_for_a_client_stays_on_the_server() {
    let mut play = Play::guest(game);
    let full = Coin { secret: 7, polish: 9, ..Coin::of(1) };
    let (on_server, theirs) = play.spawn(full.clone());
    let (_, mine) = play.spawn_mine(full.clone());
    assert_eq!(play.me().of::<Coin>(theirs), &Coin::of(1));
    assert_eq!(play.me().of::<Coin>(mine), &Coin { polish: 0, ..full });
    assert_eq!(play.server().of::<Coin>(on_server).polish, 9);
}

#[test]
fn entities_and_actors_are_found_both_ways() {
    for mut play in Play::both(|_| {}) {
        let (first, seen_first) = play.spawn(Coin::of(1));
        let next = play.server().resource::<Actors>().actor::<Coin>(first);
        let (_, second) = play.spawn(Coin { next, ..Coin::of(2) });
        let me = play.me();
        let actors = me.resource::<Actors>();
        assert_eq!(actors.entity(me.of::<Coin>(second).next.unwrap()), Some(seen_first));
        assert_eq!(Some(me.of::<ActorId>(seen_first).of::<Coin>()), next);
        assert_eq!(actors.actor::<Barrel>(seen_first), None);
        assert_eq!(me.all::<Coin>().len(), 2, "a host has each actor once");
    }
}

#[test]
fn only_what_has_changed_is_marked_as_changed() {
    fn watch(coins: Query<&Coin, Changed<Coin>>, mut log: ResMut<Log>) {
        log.0.extend(coins.iter().map(|coin| coin.worth.to_string()));
    }
    for mut play in Play::both(|app| _ = app.add_systems(Update, watch)) {
        play.spawn(Coin::of(1));
        let (coin, _) = play.spawn(Coin::of(2));
        play.settle();
        play.me().resource_mut::<Log>().0.clear();
        play.server().of_mut::<Coin>(coin).worth = 3;
        play.settle();
        assert_eq!(play.me().log(), ["3"]);
    }
}

#[test]
fn a_despawn_arrives_with_the_last_state() {
    fn mourn(despawned: On<Despawned<Coin>>, mut log: ResMut<Log>) {
        assert_eq!(despawned.reason, DespawnReason::Destroyed);
        log.0.push(despawned.state.worth.to_string());
    }
    for mut play in Play::both(|app| _ = app.add_observer(mourn)) {
        let (coin, seen) = play.spawn(Coin::of(1));
        let mesh = play.me().spawn(ChildOf(seen)).id();
        play.server().of_mut::<Coin>(coin).worth = 2;
        play.server().command(|commands| commands.entity(coin).despawn());
        play.settle();
        assert_eq!(play.me().log(), ["2"]);
        assert!(play.me().get_entity(seen).is_err() && play.me().get_entity(mesh).is_err());
    }
}

#[test]
fn removing_the_component_ends_the_actor_and_keeps_the_entity() {
    let mut play = Play::guest(game);
    let (coin, _) = play.spawn_mine(Coin::of(1));
    play.server().entity_mut(coin).remove::<Coin>();
    play.settle();
    assert_eq!(play.me().all::<Coin>(), []);
    assert!(!play.server().has::<ActorId>(coin) && !play.server().has::<Authority>(coin));

    play.server().entity_mut(coin).insert(Barrel::at(4.0));
    play.settle();
    let barrel = play.seen(coin).unwrap();
    assert_near(play.me().x(barrel), 4.0);
}

#[test]
fn an_entity_that_lives_for_less_than_a_step_is_never_sent() {
    let mut play = Play::guest(game_with(|app| {
        app.add_observer(|_: OnAdd<Coin>, mut log: ResMut<Log>| log.0.push("added".into()));
    }));
    play.server().spawn(Coin::of(1)).despawn();
    play.settle();
    assert!(play.me().log().is_empty());
}

#[test]
fn entities_follow_what_is_done_to_the_servers_world() {
    for mut play in Play::both(|_| {}) {
        let (old, _) = play.spawn(Coin::of(1));
        let (kept, _) = play.spawn(Coin::of(2));
        let [old, kept_actor] = [old, kept].map(|it| play.server().of::<ActorId>(it).of::<Coin>());
        play.server().of_mut::<Coin>(kept).worth += 10;
        play.server().on_server(move |server| {
            let world = server.world_mut();
            world.despawn(old).unwrap();
            world.spawn(Coin::of(3)).unwrap();
            world[kept_actor].worth += 100;
        });
        play.settle();
        let mut worths: Vec<_> = play.me().all::<Coin>().iter().map(|coin| coin.worth).collect();
        worths.sort_unstable();
        assert_eq!(worths, [3, 112], "neither write undoes the other");
    }
}

#[test]
fn what_a_client_spawns_is_local() {
    let mut play = Play::guest(game);
    let coin = play.me().spawn(Coin::of(1)).id();
    play.settle();
    assert!(play.me().has::<Authority>(coin) && play.me().has::<Seen>(coin));
    assert_eq!(play.server().all::<Coin>(), []);
    play.me().despawn(coin);
    play.settle();
    assert_eq!(play.me().run(|net: NetClient| net.world().len()), 0);
}

#[test]
fn a_clone_of_an_entity_is_a_new_actor() {
    let mut play = Play::guest(game);
    let (coin, _) = play.spawn_mine(Coin::of(1));
    let clone = play.server().entity_mut(coin).clone_and_spawn();
    play.settle();
    assert_ne!(play.server().actor(clone), play.server().actor(coin));
    assert_eq!(play.me().entities_with::<(With<Coin>, With<Autonomous>)>().len(), 2);
}

#[test]
fn a_disabled_entity_still_replicates() {
    let mut play = Play::guest(game);
    let (coin, seen) = play.spawn(Coin::of(1));
    play.server().entity_mut(coin).insert(Disabled);
    play.me().entity_mut(seen).insert(Disabled);
    play.server().of_mut::<Coin>(coin).worth = 2;
    play.settle();
    assert_eq!(play.me().of::<Coin>(seen).worth, 2);

    play.server().entity_mut(coin).insert(OwnedBy::Client(ClientId::new(1)));
    play.settle();
    assert!(play.me().has::<Autonomous>(seen));
    play.server().despawn(coin);
    play.settle();
    assert!(play.me().get_entity(seen).is_err());
}

/// Declares an actor with these attributes of a component, and a test that changes to it arrive.
macro_rules! storage_test {
    ($name:ident: $($attribute:tt)*) => {
        #[test]
        fn $name() {
            #[derive(Actor, Component, Default)]
            #[component($($attribute)*)]
            struct Sign { #[rep] number: u8 }

            for mut play in Play::both(|app| _ = app.add_actor::<Sign>()) {
                let (sign, seen) = play.spawn(Sign { number: 1 });
                play.server().entity_mut(sign).insert(Sign { number: 2 });
                play.settle();
                assert_eq!(play.me().of::<Sign>(seen).number, 2);
                let actor = play.server().of::<ActorId>(sign).of::<Sign>();
                play.server().on_server(move |server| server.world_mut()[actor].number += 1);
                play.settle();
                assert_eq!(play.me().of::<Sign>(seen).number, 3);
            }
        }
    };
}

storage_test!(an_immutable_component_replicates: immutable);
storage_test!(a_component_in_a_sparse_set_replicates: storage = "SparseSet");
#[cfg(feature = "bevy-0-20")]
storage_test!(a_component_with_a_summary_tick_replicates: summary_tick);

#[test]
fn a_tracked_field_is_copied_only_when_it_is_edited() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static CLONES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Replicate, Default)]
    struct Gem(u8);

    impl Clone for Gem {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Relaxed);
            Self(self.0)
        }
    }

    #[derive(Actor, Component, Default)]
    struct Chest {
        #[rep]
        looks: u32,
        #[rep]
        gems: Tracked<Vec<Gem>>,
    }

    for mut play in Play::both(|app| _ = app.add_actor::<Chest>()) {
        let (chest, seen) = play.spawn(Chest { looks: 0, gems: vec![Gem(1)].into() });
        play.settle();
        let clones = CLONES.load(Relaxed);
        for _ in 0..50 {
            play.server().of_mut::<Chest>(chest).looks += 1;
            play.apps.update();
        }
        play.settle();
        assert_eq!(play.me().of::<Chest>(seen).looks, 50);
        assert_eq!(CLONES.load(Relaxed), clones);

        play.server().of_mut::<Chest>(chest).gems[0].0 = 2;
        play.settle();
        assert_eq!(play.me().of::<Chest>(seen).gems[0].0, 2);
    }
}

#[test]
fn the_owner_writes_a_field_that_is_its_own() {
    #[derive(Actor, Component, Default)]
    struct Head {
        #[rep(from_owner = is_on_neck)]
        tilt: f32,
    }

    impl Head {
        fn is_on_neck(&self, _: &Context<Self>, tilt: &f32) -> Verdict {
            Verdict::require(tilt.abs() < 2.0, "too far")
        }
    }

    for mut play in Play::both(|app| _ = app.add_actor::<Head>()) {
        let (head, mine) = play.spawn_mine(Head::default());
        play.me().of_mut::<Head>(mine).tilt = 1.0;
        play.settle();
        assert_eq!(play.server().of::<Head>(head).tilt, 1.0);
    }
}
