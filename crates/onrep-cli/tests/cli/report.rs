//! `onrep replay report`, where everything fits.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::replay::Sink;
use serde_json::json;

use crate::folder::Folder;
use crate::game::{self, DOCKS, Door, Player, Rocket, UNRULY_SHOWN, is_plain};
use crate::page::Page;

#[test]
fn short_replay_is_shown_in_full() {
    let page = Page::of(&game::short_match(), "");
    assert_eq!(page.notes(), "");
    assert_eq!(page.sample_times().len(), 31);
    for tick in 0..=30 {
        let actors = page.at(f64::from(tick) / 10.0);
        assert_eq!(actors[&1].place, json!([f64::from(tick), 0.0, 0.0]));
        assert_eq!(actors.contains_key(&2), (10..20).contains(&tick), "tick {tick}");
    }
    assert_eq!(page.data["samples"][20]["levels"], "docks");
    assert_eq!(page.data["markers"], json!([[1_500_000, 0, "0", "goal"]]));
    assert_eq!(page.data["callNames"], json!(["Player::scored"]));
    assert_eq!(page.data["calls"][0][0], 1_500_000);
}

#[test]
fn field_is_stored_only_when_it_changes() {
    let page = Page::of(&game::short_match(), "");
    assert_eq!(page.html.matches("Ada").count(), 1);
    assert_eq!(page.at(3.0)[&1].fields["name"], r#""Ada""#);
}

#[test]
fn large_integers_reach_the_page_as_text() {
    let page = Page::of(&game::short_match(), "");
    let largest = u64::MAX.to_string();
    let actors = page.at(3.0);
    assert!(actors[&1].fields["account"].contains(&largest));
    assert!(page.data["calls"][0][3].as_str().unwrap().contains(&largest));
    assert_eq!(actors[&DOCKS.actor::<Door>("gate").id()].type_name, "Door");
}

#[test]
fn stretch_has_the_state_at_its_start_and_the_calls_at_both_ends() {
    let folder = game::short_match();
    let page = Page::of(&folder, "--from 1.25 --to 1.5");
    assert_eq!(page.sample_times(), [1.25, 1.3, 1.4, 1.5]);
    assert_eq!(page.at(1.25)[&1].place[0], 12.0);
    assert_eq!(page.at(1.25)[&2].type_name, "Rocket");

    for (options, count) in [("--to 1.5", 1), ("--from 1.5", 1), ("--to 1.4", 0), ("--from 1.6", 0)]
    {
        let page = Page::of(&folder, options);
        assert_eq!(page.list("calls").len(), count, "{options}");
        assert_eq!(page.list("markers").len(), count, "{options}");
    }
}

#[test]
fn call_in_the_first_tick_is_counted_and_shown() {
    let folder = game::record(0, |net, _| {
        let player = net.world().spawn(Player::default()).unwrap();
        net.world().call(player).scored(1).unwrap();
        None
    });
    assert_eq!(Page::of(&folder, "").list("calls").len(), 1);
    let info = folder.json("replay info game.replay --json");
    assert_eq!(info["calls"], json!({"Player::scored": 1}));
    assert_eq!(info["actors"], json!({"Player": 1}));
}

#[test]
fn text_of_the_game_is_never_markup() {
    let page = Page::of(&game::unruly_match(), "");
    let ordinary = Page::of(&game::short_match(), "");
    assert_eq!(page.html.matches('<').count(), ordinary.html.matches('<').count());
    assert!(is_plain(&page.html));
    assert_eq!(page.data["markers"][0][3], UNRULY_SHOWN);
    let player = &page.at(0.0)[&1];
    for shown in
        [&player.fields["name"], &player.fields["bag"], &page.data["calls"][0][3].to_string()]
    {
        assert!(shown.contains("</script><!--<b>") && is_plain(shown), "{shown}");
    }
    for parser in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write"] {
        assert!(!page.html.contains(parser), "the script uses {parser}");
    }
}

#[test]
fn page_loads_nothing() {
    let page = Page::of(&game::short_match(), "");
    assert!(page.html.contains("content=\"default-src 'none';"));
    for reference in ["://", "src=", "href=", "url(", "import "] {
        assert!(!page.html.contains(reference), "the page has {reference}");
    }
}

#[test]
fn load_replaces_the_actors_and_may_reuse_their_ids() {
    let folder = game::record(3, |net, tick| {
        if tick == 0 {
            net.world().spawn(Player::default()).unwrap();
            net.world().spawn(Rocket::default()).unwrap();
        } else if tick == 2 {
            let save = r#"{"format": 2, "actors": [{"id": 1, "type": "Door", "fields": {}}]}"#;
            net.server().load_json(save, onrep::save::Load::new()).unwrap();
        }
        None
    });
    let page = Page::of(&folder, "");
    assert_eq!(page.at(0.0).len(), 2);
    let after: Vec<_> = page.at(0.2).into_values().map(|actor| actor.type_name).collect();
    assert_eq!(after, ["Door"]);
}

#[test]
fn view_has_an_owners_field_only_while_it_owns_the_actor() {
    let folder = Folder::new();
    let mut net = game::harness();
    let client = net.add_client(Conditions::default());
    let player = Player { coins: 7, ..Player::default() };
    let player = net.world().spawn_with(player, Spawn::new().owner(client)).unwrap();
    net.run_until_synced();
    let recording =
        net.server().record_view(client, Sink::file(folder.path("game.replay")).unwrap());
    net.run_for(10 * game::TICK);
    net.world().set_owner(player, ClientId::new(9)).unwrap();
    net.run_for(10 * game::TICK);
    recording.finish().unwrap();

    let page = Page::of(&folder, "");
    assert_eq!(page.data["viewer"], "1");
    let before = &page.at(0.5)[&1];
    assert!(before.is_owned && before.fields["coins"] == "7", "{before:?}");
    let after = &page.at(2.0)[&1];
    assert!(!after.is_owned && !after.fields.contains_key("coins"), "{after:?}");
    assert_eq!(folder.json("replay state game.replay --at 0.5")["actors"][0]["owned"], true);
}
