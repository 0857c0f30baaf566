//! Lost packets, large values and wide actors.

use onrep::link::{Conditions, Side};
use onrep::prelude::*;

use crate::scene::*;

#[test]
fn a_later_acknowledgement_does_not_stand_for_a_lost_change() {
    for same_actor in [true, false] {
        let (mut net, [a]) = joined_quietly::<Pawn, 1>();
        let actors = [(); 2].map(|()| pawn(&mut net, Spawn::new()));
        net.run_until_synced();
        net.link(a).drop_next_datagrams(Side::First, 1);
        net.world()[actors[1]].health = 1;
        net.step();
        assert_eq!(net.world_of(a)[actors[1]].health, 0);
        net.world()[actors[usize::from(same_actor)]].armour = 2;
        net.run_until_synced();
        assert_eq!(net.world_of(a)[actors[1]].health, 1);
    }
}

#[test]
fn an_edit_whose_acknowledgement_is_lost_is_applied_once() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = net.world().spawn(Pawn { load: noise(100, 1), ..Pawn::default() }).unwrap();
    net.run_until_synced();
    net.link(a).drop_next_datagrams(Side::Second, 20);
    for byte in 0..30 {
        net.world()[actor].load.insert(50, byte);
        net.step();
        assert_eq!(net.world()[actor].load.clone(), net.world_of(a)[actor].load);
    }
}

#[test]
fn a_huge_value_arrives_whole_while_other_actors_keep_updating() {
    let link = Conditions::default().delay(ms(30)).loss(0.03).bandwidth(100_000).seed(1);
    let (mut net, [a]) = joined_over::<Pawn, 1>(&link);
    let [huge, small] = [(); 2].map(|()| pawn(&mut net, Spawn::new()));
    net.run_until_synced();
    net.world()[huge].load = noise(300_000, 1);
    net.run_until(|net| {
        let behind = net.world()[small].armour - net.world_of(a)[small].armour;
        assert!(behind <= 8, "{behind} ticks behind");
        net.world()[small].armour += 1;
        !net.world_of(a)[huge].load.is_empty()
    });
    assert!(net.world_of(a)[huge].load == noise(300_000, 1));
    assert!(net.world()[small].armour > 60);
}

#[test]
fn a_huge_value_that_keeps_changing_still_gets_through() {
    let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(1).bandwidth(50_000));
    let huge = net.world().spawn(Pawn { load: noise(50_000, 1), ..Pawn::default() }).unwrap();
    for tick in 1..=300 {
        net.world()[huge].load[tick * 7] ^= 1;
        net.world()[huge].armour = tick as u32;
        net.step();
    }
    assert!(net.world_of(a)[huge].armour > 280);
}

#[test]
fn every_size_around_a_datagram_arrives() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    for size in 950..1250 {
        let actor = net.world().spawn(Pawn { load: noise(size, 1), ..Pawn::default() }).unwrap();
        net.step();
        assert_eq!(net.world_of(a)[actor].load.len(), size);
    }
}

macro_rules! wide {
    ($($field:ident)*) => {
        #[derive(Actor, Default)]
        struct Wide { $(#[rep] $field: u16),* }

        impl Wide {
            fn fields(&mut self) -> Vec<&mut u16> {
                vec![$(&mut self.$field),*]
            }
        }
    };
}

wide!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
      d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9
      g0 g1 g2 g3 g4 g5 g6 g7 g8 g9);

#[test]
fn each_of_seventy_fields_arrives_alone_and_with_the_first() {
    let (mut net, [a]) = joined::<Wide, 1>();
    let actor = net.world().spawn(Wide::default()).unwrap();
    for changed in (0..70).flat_map(|at| [vec![at], vec![0, at]]) {
        changed.iter().for_each(|at| *net.world()[actor].fields()[*at] += 1);
        net.run_until_synced();
        let sent: Vec<u16> = net.world()[actor].fields().into_iter().map(|field| *field).collect();
        assert!(net.world_of(a)[actor].fields().into_iter().map(|field| *field).eq(sent));
    }
}
