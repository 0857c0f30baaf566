//! Which names the server lets in, and what it tells the others.

use super::flow::Site;
use super::*;
use crate::native::names::MAX_NAME;
use crate::page::flow::Screen;

/// Joins under `name`, and gives the words that it is turned away with.
#[track_caller]
fn refusal(site: &mut Site, name: &str) -> String {
    site.open(name);
    site.run(0.5);
    match site.screen() {
        Screen::Refused(why) => why,
        other => panic!("{name:?} gave {other:?}"),
    }
}

#[test]
fn any_visible_text_is_a_name_and_all_see_it() {
    let longest = "é".repeat(MAX_NAME);
    let names = ["Ada", "<b>&amp;</b>", "李小龙", "Zoe\u{308}", "नमस्ते", "🙂", &longest];
    let mut site = Site::new();
    for name in names {
        site.open(name);
    }
    site.run(1.0);
    for page in &site.pages {
        let players = leaders(page.game().unwrap().world());
        assert_eq!(players.iter().map(|(_, player)| player.name()).collect::<Vec<_>>(), names);
    }
}

#[test]
fn spare_spaces_are_dropped_and_no_name_gets_a_default() {
    let mut site = Site::new();
    for name in ["", "   ", "  Ada   L "] {
        site.open(name);
    }
    site.run(1.0);
    assert_eq!(site.names(), ["Sky", "Coral", "Ada L"]);
}

#[test]
fn long_and_invisible_names_are_refused_with_the_cure() {
    let mut site = Site::new();
    assert!(refusal(&mut site, &"a".repeat(MAX_NAME + 1)).contains("at most 16"));
    let hidden =
        ['\n', '\x1b', '\u{a0}', '\u{200b}', '\u{202e}', '\u{2028}', '\u{2800}', '\u{3164}'];
    for character in hidden {
        assert!(refusal(&mut site, &format!("Ada{character}")).contains("invisible"));
    }
    assert!(refusal(&mut site, "\u{301}").contains("invisible"));
    assert!(site.names().is_empty());
}

#[test]
fn a_name_is_given_once_even_within_one_tick() {
    let mut site = Site::new();
    site.open("Ada");
    assert!(refusal(&mut site, " aDA").contains("called aDA already"));
    site.pages[1].join("Bob");
    site.run(1.0);
    assert_eq!(site.names(), ["Ada", "Bob"]);
}

#[test]
fn chosen_and_default_names_never_meet() {
    let mut site = Site::new();
    site.open("coral");
    site.open("");
    assert!(refusal(&mut site, "Lime").contains("already"));
    assert_eq!(site.names(), ["coral", "Lime"]);
}

#[test]
fn a_player_outside_the_first_ten_still_sees_its_score() {
    let mut site = Site::new();
    let _bots: Vec<_> = (0..12).map(|_| site.arena.connect_local().unwrap()).collect();
    site.arena.server.world_mut().each::<Player>(|_, bot| bot.score = 9);
    site.open("Ada");
    site.run(0.5);
    let players = leaders(site.pages[0].game().unwrap().world());
    assert_eq!((players.len(), players[9].1.name()), (10, "Ada".into()));
}
