//! `onrep schema check`.

use onrep::prelude::*;

use crate::folder::Folder;
use crate::game::{UNRULY, is_plain};

mod first {
    #[derive(onrep::Actor, Default)]
    pub struct Player {
        #[rep]
        name: String,
    }
}

mod grown {
    #[derive(onrep::Actor, Default)]
    pub struct Player {
        #[rep]
        name: String,
        #[rep]
        health: u8,
    }
}

mod retyped {
    #[derive(onrep::Actor, Default)]
    pub struct Player {
        #[rep]
        name: f32,
    }
}

fn schema<T: Actor>(version: u32) -> String {
    Protocol::builder("arena").version(version).actor::<T>().build().unwrap().export_schema()
}

fn folder_with(new: String) -> Folder {
    let folder = Folder::new();
    folder.write("old.json", schema::<first::Player>(1));
    folder.write("new.json", new);
    folder
}

#[test]
fn equal_schemas_pass() {
    let text = folder_with(schema::<first::Player>(1)).text("schema check old.json new.json");
    assert_eq!(text, "arena version 1 can serve arena version 1: 0 differences\n");
}

#[test]
fn new_field_is_listed_and_passes() {
    let text = folder_with(schema::<grown::Player>(2)).text("schema check old.json new.json");
    assert!(text.starts_with("ok        Player.health is new"), "{text}");
    assert!(text.ends_with("arena version 2 can serve arena version 1: 1 difference\n"), "{text}");
}

#[test]
fn rename_with_no_alias_is_pointed_out() {
    #[derive(Actor, Default)]
    struct Player {
        #[rep]
        title: String,
    }

    #[derive(Actor, Default)]
    struct Hero {
        #[rep]
        name: String,
    }

    for (new, old_name) in [(schema::<Player>(2), "name"), (schema::<Hero>(2), "Player")] {
        let text = folder_with(new).text("schema check old.json new.json");
        assert!(text.contains(&format!("`{old_name}` renamed, give it `alias")), "{text}");
    }
}

#[test]
fn swapped_files_are_told_only_of_their_order() {
    let run = folder_with(schema::<retyped::Player>(2)).run("schema check new.json old.json");
    assert_eq!(run.status, Some(1), "{run:?}");
    assert!(run.stdout.contains("which is the older") && !run.stdout.contains("Player"), "{run:?}");
}

#[test]
fn breaking_change_exits_with_one_and_gives_a_cure() {
    let run = folder_with(schema::<retyped::Player>(2)).run("schema check old.json new.json");
    assert_eq!(run.status, Some(1), "{run:?}");
    for phrase in ["breaking  Player.name", "cure: ", "cannot serve", "1 breaking"] {
        assert!(run.stdout.contains(phrase), "{run:?}");
    }
}

#[test]
fn file_that_is_no_schema_exits_with_two() {
    let folder = folder_with("{}".into());
    folder.refuses("schema check old.json new.json", &["new.json", "export_schema"]);
    folder.refuses("schema check absent.json old.json", &["absent.json", "export_schema"]);
    folder.refuses("schema check old.json .", &["cannot read ."]);
    folder.refuses("schema check old.json", &["<NEW>"]);
}

#[test]
fn name_in_a_schema_cannot_command_the_terminal() {
    let unruly = serde_json::to_string(UNRULY).unwrap();
    let folder = folder_with(schema::<first::Player>(1).replace(r#""arena""#, &unruly));
    let run = folder.run("schema check old.json new.json");
    let all = run.stdout + &run.stderr;
    assert!(all.contains(r"\u{1b}[2J") && is_plain(&all), "{all:?}");
}
