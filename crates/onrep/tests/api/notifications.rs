//! Notifications, their old values, and replicas that the game edits.

use onrep::link::{Conditions, Side};
use onrep::prelude::*;

use crate::scene::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Engine {
    #[rep(notify = on_heat)]
    heat: u8,
    parts: Vec<u8>,
    #[rep(skip)]
    heats: Vec<(u8, u8)>,
}

impl Engine {
    fn on_heat(&mut self, _: &mut Context, old: &u8) {
        self.heats.push((*old, self.heat));
    }
}

#[derive(Actor, Default)]
struct Ship {
    #[rep(notify = on_engine)]
    engine: Engine,
    #[rep]
    fuel: u8,
    olds: Vec<(Engine, u8)>,
}

impl Ship {
    fn on_engine(&mut self, _: &mut Context<Self>, old: &Engine) {
        self.olds.push((old.clone(), self.fuel));
    }
}

#[test]
fn a_spawn_notifies_once_for_each_field_that_is_not_the_default() {
    let (mut net, [early]) = joined::<Pawn, 1>();
    let actor = net.world().spawn(Pawn { health: 3, ..Pawn::default() }).unwrap();
    net.run_until_synced();
    let late = net.add_client(rough(1).duplication(1.0));
    net.run_for(ms(5000));
    for client in [early, late] {
        assert_eq!(heard(&mut net, client, actor), ["health 0 to 3"]);
    }
    assert!(net.world()[actor].log.is_empty());
}

#[test]
fn a_struct_changed_in_place_gives_its_whole_old_value_to_host_and_remote() {
    let (mut net, [remote]) = joined::<Ship, 1>();
    let host = net.add_host();
    let engine = Engine { heat: 1, parts: vec![4, 5], heats: Vec::new() };
    let ship = net.world().spawn(Ship { engine: engine.clone(), ..Ship::default() }).unwrap();
    net.run_until_synced();
    net.world()[ship].engine.heat = 2;
    net.world()[ship].fuel = 9;
    net.run_until_synced();
    for client in [host, remote] {
        let ship = &net.world_of(client)[ship];
        // The later field is already there when the earlier one notifies.
        assert_eq!(ship.olds, [(Engine::default(), 0), (engine.clone(), 9)]);
        assert_eq!(ship.engine.heats, [(0, 1), (1, 2)]);
    }
}

#[test]
fn a_change_undone_within_a_tick_sends_nothing() {
    let (mut net, [a]) = joined_quietly::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    net.world()[actor].health = 1;
    net.world()[actor].health = 0;
    assert_eq!(cost(&mut net, a), 0);
    assert!(heard(&mut net, a, actor).is_empty());
}

#[test]
fn a_change_undone_later_ends_right_whichever_packet_is_lost() {
    for (side, lost_at) in [(Side::First, 0), (Side::First, 1), (Side::Second, 0)] {
        let (mut net, [a]) = joined_quietly::<Pawn, 1>();
        let actor = pawn(&mut net, Spawn::new());
        net.run_until_synced();
        for (at, health) in [5, 0].into_iter().enumerate() {
            net.link(a).drop_next_datagrams(side, usize::from(at == lost_at));
            net.world()[actor].health = health;
            net.step();
        }
        net.run_until_synced();
        assert_eq!(net.world_of(a)[actor].health, 0);
        let log = heard(&mut net, a, actor);
        assert!(log.is_empty() || log == ["health 0 to 5", "health 5 to 0"], "{log:?}");
    }
}

#[test]
fn a_local_edit_lasts_until_the_server_changes_that_field() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = net.world().spawn(Pawn { health: 1000, ..Pawn::default() }).unwrap();
    net.run_until_synced();
    net.world_of(a)[actor] = Pawn { health: 77, place: [1.0, 2.0, 3.0], ..Pawn::default() };
    net.world()[actor].armour = 1;
    // A change of owner sends the actor whole, which must not undo the edit either.
    net.world().set_owner(actor, a).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].health, 77);
    assert_eq!(net.client(a).received(actor).unwrap().health, 1000);
    net.world()[actor].health = 1001;
    net.run_until_synced();
    assert_eq!(heard(&mut net, a, actor), ["health 1000 to 1001"]);
    assert_eq!(net.world_of(a)[actor].place, [1.0, 2.0, 3.0]);
    assert_eq!(net.world()[actor].place, [0.0; 3]);
}

#[test]
fn each_event_is_applied_only_when_it_is_taken() {
    let mut server = Server::new(&protocol_of::<Pawn>(), ServerConfig::default());
    let mut host = server.connect_local(ClientId::new(1));
    (0..3).for_each(|_| _ = server.world_mut().spawn(Pawn::default()));
    server.send(ms(0));
    host.receive(ms(0));
    let mut sizes = vec![host.world().len()];
    while let Some(event) = host.next_event() {
        if let ClientEvent::Spawned(_) = event {
            sizes.push(host.world().len());
        }
    }
    assert_eq!(sizes, [0, 1, 2, 3]);
}

#[test]
fn the_spawn_hook_and_initial_state_come_before_a_call_made_in_the_hook() {
    #[derive(Actor, Default)]
    #[actor(on_spawn = begin)]
    struct Greeter {
        #[rep]
        mood: u8,
        log: Vec<(&'static str, u8)>,
    }

    #[onrep::rpcs]
    impl Greeter {
        fn begin(&mut self, cx: &mut Context<Self>) {
            if cx.has_authority() {
                cx.call_self().greet().unwrap();
                self.mood = 3;
            }
            self.log.push(("begin", self.mood));
        }

        #[client(reliable)]
        fn greet(&mut self, _: &mut Context<Self>) {
            self.log.push(("greet", self.mood));
        }
    }

    for link in (0..10).map(rough).chain([Conditions::default()]) {
        let (mut net, [a]) = joined_over::<Greeter, 1>(&link);
        let actor = net.world().spawn_with(Greeter::default(), Spawn::new().owner(a)).unwrap();
        net.run_until_synced();
        assert_eq!(net.world_of(a)[actor].log, [("begin", 3), ("greet", 3)], "{link:?}");
    }
}
