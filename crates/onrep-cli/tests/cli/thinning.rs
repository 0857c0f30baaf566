//! `onrep replay report`, where the replay is larger than the page.

use std::collections::{BTreeMap, VecDeque};

use onrep::prelude::*;
use serde_json::Value;

use crate::folder::Folder;
use crate::game::{self, Player, Rocket};
use crate::page::Page;

const MEGABYTE: usize = 1_000_000;
const PLAYERS: u64 = 30;

/// A minute in which every player moves in every tick, each rocket lasts three ticks, and there is
/// much talk and one goal.
fn busy_match() -> Folder {
    let mut rockets = VecDeque::new();
    game::record(600, |net, tick| {
        let world = net.world();
        for id in 1..=PLAYERS {
            if tick == 0 {
                world.spawn(Player::default()).unwrap();
            }
            let player = Ref::<Player>::from_id(id);
            world[player].movement.position = [tick as f32, id as f32, 0.0];
            // Changes this rare fall between samples, and must survive their merging.
            world[player].coins = (tick + id as u32) / 97;
            if id <= 10 {
                world.call(player).said(format!("{tick:>40}")).unwrap();
            }
        }
        if tick == 333 {
            world.call(Ref::<Player>::from_id(1)).scored(1).unwrap();
        }
        rockets.push_back(world.spawn(Rocket { pos: [tick as f32, 0.0] }).unwrap());
        if rockets.len() > 3 {
            world.despawn(rockets.pop_front().unwrap()).unwrap();
        }
        None
    })
}

#[test]
fn thinned_page_fits_and_says_what_it_lacks() {
    let folder = busy_match();
    let page = Page::of(&folder, "--max-size 1");
    assert!((MEGABYTE / 3..=MEGABYTE).contains(&page.html.len()), "{}", page.html.len());
    let notes = page.notes();
    for phrase in
        ["one sample every 0.5 s", "Of 631 actors", "6,010 calls of Player::said", "--from"]
    {
        assert!(notes.contains(phrase), "{notes}");
    }
    let every_half_second: Vec<f64> = (0..=120).map(|half| f64::from(half) / 2.0).collect();
    assert_eq!(page.sample_times(), every_half_second);

    let names = page.list("callNames");
    let scored = names.iter().position(|name| name == "Player::scored").unwrap();
    assert!(page.list("calls").iter().any(|call| call[1] == scored), "the rare call was dropped");

    let stretch = Page::of(&folder, "--max-size 1 --from 30 --to 35");
    assert_eq!(stretch.notes(), "");
    assert_eq!(stretch.sample_times().len(), 51);
}

#[test]
fn each_thinned_sample_is_a_state_that_the_replay_had() {
    let folder = busy_match();
    let page = Page::of(&folder, "--max-size 1");
    for time in page.sample_times().into_iter().step_by(8) {
        let state = folder.json(&format!("replay state game.replay --at {time}"));
        let expected: BTreeMap<u64, Value> = (state["actors"].as_array().unwrap().iter())
            .map(|actor| (actor["id"].as_u64().unwrap(), actor["fields"].clone()))
            .collect();
        let mut shown = BTreeMap::new();
        for (id, actor) in page.at(time) {
            let parse = |(name, text): (String, String)| (name, text.parse::<Value>().unwrap());
            shown.insert(id, actor.fields.into_iter().map(parse).collect());
        }
        assert_eq!(shown, expected, "at {time} s");
    }
}

#[test]
fn world_that_is_too_large_is_shown_in_part() {
    let folder = game::record(1, |net, _| {
        for _ in 0..5000 {
            net.world().spawn(Player::default()).unwrap();
        }
        None
    });
    let page = Page::of(&folder, "--max-size 1");
    let shown = page.at(0.1).len();
    assert!(shown > 100 && page.html.len() <= MEGABYTE);
    let lacks = format!("lacks 9,{} of its 10,000 actors", 1000 - shown);
    assert!(page.notes().contains(&lacks), "{}", page.notes());
}

#[test]
fn long_value_is_cut_and_the_page_says_so() {
    let folder = game::record(0, |net, _| {
        net.world().spawn(Player { name: "é".repeat(5000), ..Player::default() }).unwrap();
        None
    });
    let page = Page::of(&folder, "");
    assert_eq!(page.at(0.0)[&1].fields["name"], format!("\"{}…", "é".repeat(3999)));
    assert!(page.notes().contains("cut at 4,000 characters"), "{}", page.notes());
}

#[test]
fn flood_of_markers_is_thinned() {
    let page = Page::of(&game::record(3000, |_, _| Some("a marker in each tick")), "--max-size 1");
    assert!(page.notes().contains("Of 3,001 markers, one in 8 is shown"), "{}", page.notes());
    assert_eq!(page.list("markers").len(), 376);
}
