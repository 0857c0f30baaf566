//! How often an actor's changes are sent.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

/// The updates that a client sees of an actor that changes in each of 300 ticks.
fn updates(net: &mut Harness, client: ClientId, actor: Ref<Pawn>) -> usize {
    net.run_until_synced();
    heard(net, client, actor);
    for _ in 0..300 {
        net.world()[actor].health += 1;
        net.step();
    }
    heard(net, client, actor).len()
}

#[test]
fn a_frequency_sets_the_rate_and_the_last_change_still_arrives() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new());
    for (hertz, wanted) in [(1.0, 10), (7.0, 70), (20.0, 200), (30.0, 300), (f32::INFINITY, 300)] {
        net.world().set_frequency(actor, hertz).unwrap();
        let seen = updates(&mut net, a, actor);
        assert!(seen.abs_diff(wanted) <= 1, "{seen} updates at {hertz} Hz");
        net.run_for(ms(1100));
        let health = net.world()[actor].health;
        assert_eq!(net.world_of(a)[actor].health, health);
    }
}

#[test]
fn a_type_sets_a_frequency() {
    #[derive(Actor, Default)]
    #[actor(frequency = 2)]
    struct Score {
        #[rep]
        points: u32,
    }
    let (mut net, [a]) = joined::<Score, 1>();
    let score = net.world().spawn(Score::default()).unwrap();
    for _ in 0..150 {
        net.world()[score].points += 1;
        net.step();
    }
    assert!(story(&mut net, a).len().abs_diff(10) <= 1);
}

#[test]
fn forcing_a_call_a_despawn_or_a_higher_frequency_does_not_wait() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new().owner(a).frequency(0.01));
    net.step();
    net.world()[actor].armour = 1;
    net.run_for(ms(500));
    assert_eq!(net.world_of(a)[actor].armour, 0);
    net.world().force_update(actor).unwrap();
    net.step();
    assert_eq!(net.world_of(a)[actor].armour, 1);
    net.world()[actor].health = 2;
    net.world().call(actor).tell(1).unwrap();
    net.step();
    assert_eq!(heard(&mut net, a, actor), ["health 0 to 2", "tell 1 at 2"]);
    net.world().set_frequency(actor, 10.0).unwrap();
    net.step();
    net.world()[actor].armour = 2;
    net.run_for(ms(200));
    assert_eq!(net.world_of(a)[actor].armour, 2);
    net.world()[actor].armour = 3;
    net.world().despawn(actor).unwrap();
    net.step();
    assert_eq!(last_state::<Pawn>(&mut net, a).0.armour, 3);
}

#[test]
fn a_month_of_uptime_skips_no_update() {
    for (options, wanted) in [
        (Spawn::new(), 300),
        (Spawn::new().frequency(30.0), 300),
        (Spawn::new().frequency(10.0), 100),
    ] {
        let (mut net, []) = joined::<Pawn, 0>();
        net.set_tick(Duration::from_secs(30 * 86_400));
        net.step();
        net.set_tick(Duration::from_secs(1) / 30);
        let (a, actor) = (net.add_client(Conditions::default()), pawn(&mut net, options));
        assert!(updates(&mut net, a, actor).abs_diff(wanted) <= wanted % 3);
    }
}
