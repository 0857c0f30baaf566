//! A frequency holds a change back for one period at most, and never past a new right.

use std::time::Duration;

use onrep::prelude::*;
use onrep::testing::Harness;

#[derive(Actor, Default)]
#[actor(frequency = 1.0)]
struct Card {
    #[rep]
    face: u8,
}

const TABLE: Group = Group::new(1);

fn harness() -> (Harness, ClientId) {
    let mut net = Harness::new(&Protocol::builder("cards").actor::<Card>().build().unwrap());
    let host = net.add_host();
    (net, host)
}

#[test]
fn forced_updates_do_not_put_off_later_ones() {
    let (mut net, host) = harness();
    let card = net.world().spawn(Card::default()).unwrap();
    for face in 1..=20 {
        net.world()[card].face = face;
        net.world().force_update(card).unwrap();
        net.step();
    }
    net.world()[card].face = 99;
    net.run_for(Duration::from_millis(1100));
    assert_eq!(net.world_of(host)[card].face, 99);
}

#[test]
fn a_raised_frequency_takes_effect_at_once() {
    let (mut net, host) = harness();
    let card = net.world().spawn_with(Card::default(), Spawn::new().frequency(0.01)).unwrap();
    net.step();
    net.world()[card].face = 1;
    net.step();
    net.world().set_frequency(card, 5.0).unwrap();
    net.step();
    net.world()[card].face = 2;
    net.run_for(Duration::from_millis(300));
    assert_eq!(net.world_of(host)[card].face, 2);
}

#[test]
fn a_value_removed_before_a_right_is_given_is_not_sent() {
    let reveals: [fn(&mut World, Ref<Card>, ClientId); 2] = [
        |world, hand, client| world.show(hand, client).unwrap(),
        |world, _, client| world.join_group(client, TABLE),
    ];
    for reveal in reveals {
        let (mut net, host) = harness();
        let hand = net.world().spawn_with(Card { face: 7 }, Spawn::new().group(TABLE)).unwrap();
        let in_hand = Spawn::new().owner(hand).relevancy(Relevancy::WithOwner);
        let card = net.world().spawn_with(Card { face: 8 }, in_hand).unwrap();
        net.step();
        [hand, card].into_iter().for_each(|actor| net.world()[actor].face = 0);
        net.step();
        reveal(net.world(), hand, host);
        net.step();
        assert_eq!([hand, card].map(|actor| net.world_of(host)[actor].face), [0, 0]);
    }
}
