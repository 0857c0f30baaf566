//! Actor types that come, go or are renamed.

use onrep::Limits;
use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::profile::Relevance;

use crate::scene::*;

#[derive(Actor, Default)]
struct Hero {
    #[rep]
    hp: u8,
    #[rep]
    mana: u8,
    #[rep]
    friend: AnyRef,
}

#[derive(Actor, Default)]
#[actor(alias = "Hero")]
struct Player {
    #[rep]
    friend: AnyRef,
    #[rep(alias = "hp")]
    health: u32,
    #[rep]
    shield: u8,
}

#[derive(Actor, Default)]
struct Dragon;

#[derive(Actor, Default)]
struct Dodo;

#[derive(Actor, Default)]
#[actor(relevant_with_owner)]
struct Saddle;

fn releases() -> Releases {
    Releases::new(
        game().actor::<Hero>().actor::<Dodo>().actor::<Saddle>(),
        game().actor::<Player>().actor::<Dragon>().actor::<Saddle>(),
    )
}

#[test]
fn a_renamed_type_is_spawned_changed_and_despawned_under_its_old_name() {
    let (mut net, client) = releases().start(rough(1));
    let player = spawn_for(&mut net, client, Player { health: 80, ..Player::default() });
    let hero = on_client::<Hero>(&net, client, player.any());
    assert_eq!(net.world_of(client)[hero].hp, 80);

    net.world()[player].health = 3;
    net.world().tear_off(player).unwrap();
    net.run_until_synced();
    let last = net.take_events(client).into_iter().find_map(|event| match event {
        ClientEvent::Despawned { state, .. } => state.take::<Hero>().ok(),
        _ => None,
    });
    assert_eq!(last.map(|hero| hero.hp), Some(3));
}

#[test]
fn a_new_type_and_what_is_relevant_with_it_reach_only_current_clients() {
    let (mut net, old) = releases().start(steady());
    let current = net.add_client(steady());
    let dragon = net.world().spawn(Dragon).unwrap();
    let saddle = net.world().spawn_with(Saddle, Spawn::new().owner(dragon)).unwrap();
    let player = net.world().spawn(Player { friend: dragon.any(), ..Player::default() }).unwrap();
    let friend = synced::<Hero>(&mut net, old, player.any()).friend;
    assert!(!net.world_of(old).contains(friend));
    assert_eq!((net.world_of(old).len(), net.world_of(current).len()), (1, 3));
    for actor in [dragon.any(), saddle.any()] {
        assert_eq!(net.server().explain(old, actor).relevance, Relevance::UnknownType);
    }

    net.world().set_owner(saddle, player).unwrap();
    net.run_until_synced();
    assert!(net.world_of(old).contains(saddle));
}

#[test]
fn owning_or_being_shown_an_actor_of_a_new_type_does_not_send_it() {
    let (mut net, client) = releases().start(steady());
    let owned = spawn_for(&mut net, client, Dragon);
    let shown = net.world().spawn(Dragon).unwrap();
    net.world().show(shown, client).unwrap();
    let placed = net.world().spawn_with(Dragon, Spawn::new().level_key("lair")).unwrap();
    net.run_until_synced();
    assert!(net.world_of(client).is_empty());

    for dragon in [owned, shown, placed] {
        net.world().despawn(dragon).unwrap();
    }
    net.run_until_synced();
    assert!(net.client(client).is_connected());
}

#[test]
fn a_part_of_a_tuple_that_becomes_save_only_keeps_its_position() {
    #[derive(Replicate, Debug, Default, PartialEq)]
    struct Was(u8, u8, #[rep(save_only)] u8, u8);
    #[derive(Replicate, Default)]
    struct Is(#[rep(save_only)] u8, u16, u8, u8);
    #[derive(Actor, Default)]
    #[actor(name = "Dice")]
    struct Old {
        #[rep]
        value: Was,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Dice")]
    struct New {
        #[rep]
        value: Is,
    }

    let (mut net, client) = Releases::of::<Old, New>().start(steady());
    let dice = net.world().spawn(New { value: Is(1, 2, 3, 4) }).unwrap();
    assert_eq!(synced::<Old>(&mut net, client, dice.any()).value, Was(0, 2, 0, 4));
}

#[test]
fn limits_may_differ_and_a_client_holds_the_server_to_its_own() {
    #[derive(Actor, Default)]
    struct Bag {
        #[rep]
        value: Vec<u8>,
    }

    let old = game().actor::<Bag>().limits(Limits::default().collection_len(4));
    let (mut net, client) = Releases::new(old, game().actor::<Bag>()).start(steady());
    let bag = net.world().spawn(Bag { value: vec![1; 4] }).unwrap();
    assert_eq!(synced::<Bag>(&mut net, client, bag.any()).value, [1; 4]);

    net.world().spawn(Bag { value: vec![1; 5] }).unwrap();
    net.run_until_synced();
    let is_over = |event: &ClientEvent| matches!(event, ClientEvent::Disconnected(reason) if reason.kind() == DisconnectKind::LimitExceeded);
    assert!(net.take_events(client).iter().any(is_over));
}
