//! The bytes of a page: as released, or with large integers as strings.

use onrep::Serde;

use super::*;
use crate::json_tools::Tool;

const STEAM: ClientId = ClientId::new(76_561_198_012_345_677);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Pair(u64, #[rep(save_only)] u8);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Vault {
    #[rep]
    amounts: (u64, u64, i64, u128),
    #[rep]
    text: String,
    #[rep]
    gate: AnyRef,
    #[rep]
    foreign: Serde<(u64, String)>,
    #[rep]
    pair: Pair,
}

fn vaults() -> Protocol {
    Protocol::builder("vaults").actor::<Vault>().build().unwrap()
}

/// A game with one vault, and a level actor that has ended.
fn game_with_vault() -> (Game, Ref<Vault>) {
    let mut game = Game::with(&vaults(), FeedConfig::default());
    let gate = game.world().spawn_with(Vault::default(), Spawn::new().level_key("gate")).unwrap();
    let vault = Vault {
        amounts: ((1 << 53) - 1, 1 << 53, -(1 << 53) - 1, u64::MAX.into()),
        text: STEAM.get().to_string(),
        gate: gate.any(),
        foreign: Serde((STEAM.get(), STEAM.get().to_string())),
        pair: Pair(u64::MAX, 0),
    };
    let vault = game.world().spawn_with(vault, Spawn::new().owner(STEAM)).unwrap();
    game.world().despawn(gate).unwrap();
    game.tick();
    (game, vault)
}

/// A page's text, with `_` for each value that differs from run to run.
fn steady_text(page: &[u8]) -> String {
    let mut text = String::from_utf8(page.into()).unwrap();
    for (key, len) in [("protocol", 16), ("epoch", 16), ("cursor", 72)] {
        let value = json(page)[key].as_str().unwrap().to_owned();
        assert_eq!(value.len(), len);
        text = text.replace(&value, "_");
    }
    text
}

#[test]
fn a_page_is_byte_for_byte_as_released() {
    let (mut game, _) = game_with_vault();
    let page = game.server.feed_page(Some(STEAM), None, 10).unwrap();
    let wanted = r#"{"format": 1, "protocol": "_", "epoch": "_", "client": 76561198012345677, "time": 0.05, "after": null, "reset": true, "changes": [
{"id": 1, "type": "Vault", "owned": "directly", "fields": {"amounts": [9007199254740991, 9007199254740992, -9007199254740993, 18446744073709551615], "text": "76561198012345677", "gate": 5402482758612912880, "foreign": [76561198012345677, "76561198012345677"], "pair": [18446744073709551615, {"$withheld": true}]}},
{"id": 5402482758612912880, "removed": "destroyed"}
], "cursor": "_", "more": false}
"#;
    assert_eq!(steady_text(&page), wanted);

    let empty = game.server.feed_page(Some(STEAM), json(&page)["cursor"].as_str(), 10).unwrap();
    let end = "\"after\": \"_\", \"reset\": false, \"changes\": [\n], \"cursor\": \"_\", \"more\": false}\n";
    assert!(steady_text(&empty).ends_with(end), "{}", steady_text(&empty));
}

#[test]
fn a_quoted_page_has_strings_for_just_the_integers_that_a_double_would_round() {
    let (mut game, _) = game_with_vault();
    let page = game.server.feed_page_quoted(Some(STEAM), None, 10).unwrap();
    let wanted = r#"{"format": 1, "integers": "strings", "protocol": "_", "epoch": "_", "client": "76561198012345677", "time": 0.05, "after": null, "reset": true, "changes": [
{"id": 1, "type": "Vault", "owned": "directly", "fields": {"amounts": [9007199254740991, "9007199254740992", "-9007199254740993", "18446744073709551615"], "text": "76561198012345677", "gate": "5402482758612912880", "foreign": ["76561198012345677", {"$text": "76561198012345677"}], "pair": ["18446744073709551615", {"$withheld": true}]}},
{"id": "5402482758612912880", "removed": "destroyed"}
], "cursor": "_", "more": false}
"#;
    assert_eq!(steady_text(&page), wanted);
}

#[test]
fn a_replica_reads_a_quoted_page_even_after_a_tool_and_goes_on_with_plain_ones() {
    for tool in Tool::ALL {
        let (mut game, vault) = game_with_vault();
        let mut reader = Reader::of(&vaults(), Some(STEAM));
        let page = game.server.feed_page_quoted(Some(STEAM), None, 10).unwrap();
        reader.take(tool.rewrite(page).as_bytes(), game.now);
        assert_eq!(reader.world()[vault], game.world()[vault]);
        assert_eq!(reader.replica.id(), Some(STEAM));

        game.world()[vault].foreign.0.0 += 1;
        game.tick();
        assert_eq!(reader.pull(&mut game, 10)["reset"], false);
        assert_eq!(reader.world()[vault], game.world()[vault]);
    }
}
