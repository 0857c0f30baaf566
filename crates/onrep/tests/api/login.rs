//! Logging in, builds that differ, and the reasons for which a session ends.

use onrep::link::{self, Conditions, Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

/// A client whose login the harness leaves to the test.
fn guest(net: &mut Harness, protocol: &Protocol) -> Client {
    let (ours, theirs, _) = link::simulated(Conditions::default());
    net.server().add_connection(ours);
    Client::new(protocol, theirs, ClientConfig::default().token("open sesame"))
}

fn run(net: &mut Harness, guest: &mut Client) -> Vec<ClientEvent> {
    let mut events = Vec::new();
    for _ in 0..10 {
        net.step();
        guest.receive(net.now());
        events.extend(std::iter::from_fn(|| guest.next_event()));
        guest.send(net.now());
    }
    events
}

fn ending(mut events: Vec<ClientEvent>) -> Disconnect {
    match events.pop() {
        Some(ClientEvent::Disconnected(reason)) => reason,
        other => panic!("still connected after {other:?}"),
    }
}

#[test]
fn a_login_can_be_answered_ticks_later_with_any_id() {
    let (mut net, []) = joined::<Pawn, 0>();
    let actor = pawn(&mut net, Spawn::new());
    let mut guest = guest(&mut net, &protocol_of::<Pawn>());
    assert!(run(&mut net, &mut guest).is_empty());
    let Some(ServerEvent::Login(login)) = net.take_server_events().pop() else { panic!() };
    assert_eq!(login.token(), "open sesame");
    let id = ClientId::new(u64::MAX);
    net.server().accept(login, id).unwrap();
    run(&mut net, &mut guest);
    assert!(guest.id() == Some(id) && guest.world().contains(actor));
    let events = net.take_server_events();
    assert!(
        matches!(events[..], [ServerEvent::Joined(a), ServerEvent::Synced(b)] if [a, b] == [id; 2])
    );
}

#[test]
fn a_refusal_reaches_the_client_with_its_text() {
    let (mut net, []) = joined::<Pawn, 0>();
    let mut guest = guest(&mut net, &protocol_of::<Pawn>());
    run(&mut net, &mut guest);
    let Some(ServerEvent::Login(login)) = net.take_server_events().pop() else { panic!() };
    net.server().refuse(login, "wrong password");
    let reason = ending(run(&mut net, &mut guest));
    assert_eq!(reason, Disconnect::new(DisconnectKind::Refused, "wrong password"));
    assert_eq!(net.server().clients().count(), 0);
}

#[test]
fn each_side_reads_the_others_reason_for_ending_a_session() {
    let (mut net, [kicked, quitter, last]) = joined_over::<Pawn, 3>(&rough(1));
    net.server().kick(kicked, "idle").unwrap();
    net.client(quitter).disconnect("dinner");
    net.run_for(ms(3000));
    assert_eq!(ending(net.take_events(kicked)), Disconnect::new(DisconnectKind::Kicked, "idle"));
    let Some(ServerEvent::Left { client, reason, .. }) = net.take_server_events().pop() else {
        panic!()
    };
    assert_eq!((client, reason), (quitter, Disconnect::new(DisconnectKind::Quit, "dinner")));
    net.server().shutdown("patch");
    net.run_for(ms(3000));
    assert_eq!(ending(net.take_events(last)), Disconnect::new(DisconnectKind::Shutdown, "patch"));
}

#[test]
fn a_second_login_under_one_id_replaces_the_first_and_keeps_its_new_actors() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let old = pawn(&mut net, Spawn::new().owner(a));
    let mut second = net.server().connect_local(a);
    let new = pawn(&mut net, Spawn::new().owner(a));
    run(&mut net, &mut second);
    assert_eq!(ending(net.take_events(a)).kind(), DisconnectKind::Replaced);
    assert!(second.world().is_mine(new) && !second.world().contains(old));
}

/// A protocol with one actor, `Tank`, of these fields and calls.
macro_rules! build {
    ({ $($fields:tt)* } $($calls:tt)*) => {{
        #[derive(Actor, Default)]
        struct Tank { $($fields)* }
        #[onrep::rpcs]
        impl Tank { $($calls)* }
        protocol_of::<Tank>()
    }};
}

#[test]
fn another_build_is_refused_on_both_sides_with_the_name_of_what_differs() {
    let ours = build!({ #[rep] fuel: f32, #[rep] ammo: u8 }
        #[client(reliable)] fn aim(&mut self, cx: &mut Context<Self>, at: u8);
        #[client(reliable)] fn fire(&mut self, cx: &mut Context<Self>););
    let others = [
        (
            "only the server has call Tank::aim",
            build!({ #[rep] fuel: f32, #[rep] ammo: u8 }
            #[client(reliable)] fn fire(&mut self, cx: &mut Context<Self>);),
        ),
        (
            "call Tank::aim",
            build!({ #[rep] fuel: f32, #[rep] ammo: u8 }
            #[client(reliable)] fn aim(&mut self, cx: &mut Context<Self>, at: i8);),
        ),
        (
            "call Tank::aim",
            build!({ #[rep] fuel: f32, #[rep] ammo: u8 }
            #[multicast(reliable)] fn aim(&mut self, cx: &mut Context<Self>, at: u8);),
        ),
        ("Tank.ammo", build!({ #[rep] fuel: f32, #[rep] ammo: u16 })),
        ("Tank.ammo", build!({ #[rep] fuel: f32, #[rep(owner_only)] ammo: u8 })),
        ("Tank.fuel", build!({ #[rep(quantise = 0.1)] fuel: f32, #[rep] ammo: u8 })),
        ("Tank.fuel", build!({ #[rep] ammo: u8, #[rep] fuel: f32 })),
        ("only the client has field Tank.hull", build!({ #[rep] hull: u8, #[rep] fuel: f32 })),
        ("actor Tank", protocol_of::<Pawn>()),
        ("name", Protocol::builder("other").build().unwrap()),
    ];
    for (difference, theirs) in others {
        let mut net = Harness::new(&ours);
        let mut guest = guest(&mut net, &theirs);
        let told = ending(run(&mut net, &mut guest));
        assert!(
            told.kind() == DisconnectKind::Mismatch && told.text().contains(difference),
            "{told}"
        );
        let events = net.take_server_events();
        assert!(matches!(&events[..], [ServerEvent::Mismatched { reason, .. }] if *reason == told));
    }
}

#[test]
fn builds_whose_defaults_differ_never_disagree_about_a_value() {
    macro_rules! with_default {
        ($name:ident, $fuel:literal) => {
            #[derive(Actor)]
            #[actor(name = "Tank")]
            struct $name {
                #[rep]
                fuel: u32,
            }
            impl Default for $name {
                fn default() -> Self {
                    Self { fuel: $fuel }
                }
            }
        };
    }
    with_default!(Ours, 100);
    with_default!(Theirs, 50);
    let (mut net, []) = joined::<Ours, 0>();
    let actor = net.world().spawn(Ours::default()).unwrap();
    let mut guest = guest(&mut net, &protocol_of::<Theirs>());
    let events = run(&mut net, &mut guest);
    if let Some(ServerEvent::Login(login)) = net.take_server_events().pop() {
        net.server().accept(login, ClientId::new(1)).unwrap();
        run(&mut net, &mut guest);
        assert_eq!(guest.world()[Ref::<Theirs>::from_id(actor.id())].fuel, 100);
    } else {
        assert!(ending(events).text().contains("Tank.fuel"));
    }
}

#[test]
fn the_order_of_registration_and_unsent_fields_do_not_matter() {
    #[derive(Actor, Default)]
    struct Rock;
    let same = [
        (
            Protocol::builder("game").actor::<Pawn>().actor::<Rock>().build().unwrap(),
            Protocol::builder("game").actor::<Rock>().actor::<Pawn>().build().unwrap(),
        ),
        (
            build!({ #[rep] ammo: u8, #[rep(save_only)] _kills: u8 }),
            build!({ #[rep] ammo: u8, _sound: u8 }),
        ),
    ];
    for (ours, theirs) in same {
        let mut net = Harness::new(&ours);
        let mut guest = guest(&mut net, &theirs);
        run(&mut net, &mut guest);
        assert!(matches!(net.take_server_events()[..], [ServerEvent::Login(_)]));
    }
}
