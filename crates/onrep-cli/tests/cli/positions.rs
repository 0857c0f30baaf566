//! Where the report's map puts each kind of actor.

use onrep::Pose;
use onrep::prelude::*;
use serde_json::{Value, json};

use crate::game::{self, Door, Flag, Player, Rocket, Spot, Star};
use crate::page::Page;

#[test]
fn each_form_of_position_is_found() {
    let folder = game::record(0, |net, _| {
        let world = net.world();
        world
            .spawn(Player { movement: Movement::at([1.0, 2.0, 3.0]), ..Player::default() })
            .unwrap();
        world.spawn(Rocket { pos: [4.0, 5.0] }).unwrap();
        world.spawn(Star { position: Spot { x: 1e12 + 0.5, y: 7.0, z: 8.0 } }).unwrap();
        world.spawn(Rocket { pos: [f32::NAN, 0.0] }).unwrap();
        world.spawn(Door::default()).unwrap();
        None
    });
    let actors = Page::of(&folder, "").at(0.0);
    let places: Value = actors.into_values().map(|actor| actor.place).collect();
    let expected = json!([[1.0, 2.0, 3.0], [4.0, 5.0, 0.0], [1e12 + 0.5, 7.0, 8.0], null, null]);
    assert_eq!(places, expected);
}

#[test]
fn attached_actor_moves_and_turns_with_its_parents() {
    let carrier = Ref::<Player>::from_id(3);
    let folder = game::record(3, |net, tick| {
        let world = net.world();
        match tick {
            0 => {
                // Each child has a lower id than its parent, so it is met first.
                let pennant = world.spawn(Flag::default()).unwrap();
                let flag = world.spawn(Flag::default()).unwrap();
                world.spawn(Player::default()).unwrap();
                world.attach(flag, carrier, Pose::at([2.0, 0.0, 0.0])).unwrap();
                world.attach(pennant, flag, Pose::at([1.0, 0.0, 1.0])).unwrap();
            }
            1 => world[carrier].movement.position = [10.0, 0.0, 0.0],
            // Half a turn about z.
            2 => world[carrier].movement.rotation = [0.0, 0.0, 1.0, 0.0],
            _ => world.despawn(carrier).unwrap(),
        }
        None
    });
    let page = Page::of(&folder, "");
    for (time, x) in [(0.0, 3.0), (0.1, 13.0), (0.2, 7.0), (0.3, 7.0)] {
        assert_eq!(page.at(time)[&1].place, json!([x, 0.0, 1.0]), "at {time} s");
    }
}
