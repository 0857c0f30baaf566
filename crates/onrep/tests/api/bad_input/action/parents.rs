//! Forged parents. A client gives each replica some place, in a bounded time.

use super::forge::{Place, State, Type, gone};
use super::scene::Victim;
use crate::bad_input::action_zoo::{Prop, draw};

/// Sends props with the ids from 1, each a metre from the parent that `parent_of` gives.
fn send_props(victim: &mut Victim, count: u64, parent_of: impl Fn(u64) -> u64) {
    for id in 1..=count {
        let stamp = [victim.millis(); 3];
        let place = Place::on(parent_of(id), 100);
        victim.send_state(&State { place, stamp, ..State::new(Type::Prop, id) });
    }
}

fn assert_all_placed(victim: &mut Victim, count: usize) {
    for _ in 0..2 {
        victim.run(3);
        draw(&victim.peer.client);
    }
    let world = victim.world();
    assert_eq!(world.len(), count);
    for (prop, _) in world.iter::<Prop>() {
        assert!(world.pose(prop).unwrap().position[0].is_finite());
        assert!(world.as_seen(prop).unwrap().place.position[0].is_finite());
    }
}

#[test]
fn a_cycle_of_parents_can_be_drawn_turned_round_and_broken() {
    for count in [1, 2, 5] {
        let mut victim = Victim::new();
        send_props(&mut victim, count, |id| id % count + 1);
        assert_all_placed(&mut victim, count as usize);
        send_props(&mut victim, count, |id| (id + 2 * count - 2) % count + 1);
        assert_all_placed(&mut victim, count as usize);
        let end = gone(victim.next_tick(), victim.millis(), 1, 0);
        victim.send(&end);
        assert_all_placed(&mut victim, count as usize - 1);
    }
}

#[test]
fn a_long_chain_is_followed_only_so_far() {
    let mut victim = Victim::new();
    send_props(&mut victim, 300, |id| id - 1);
    assert_all_placed(&mut victim, 300);
    let world = victim.world();
    assert!(world.iter::<Prop>().all(|(prop, _)| world.pose(prop).unwrap().position[0] < 70.0));
}
