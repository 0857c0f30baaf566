//! A scripted game over QUIC on loopback. Every claim that it prints is checked.

use anyhow::Result;
use onrep::prelude::*;

use crate::server::GameServer;
use crate::stage::Stage;

pub fn play(serve: impl Fn(quic::Listener) -> Result<GameServer>) -> Result<GameServer> {
    let mut stage = Stage::new(serve)?;
    in_the_yard(&mut stage)?;
    to_the_market(&mut stage)?;
    shopping(&mut stage)?;
    bombing(&mut stage)?;
    and_back(&mut stage)?;
    println!("\nAll checks passed.");
    Ok(stage.game)
}

fn in_the_yard(stage: &mut Stage) -> Result<()> {
    let (chest, bag) = ("a chest at [5, 5] with", "with Potion, empty, empty, empty");
    let full_chest = &format!("{chest} Sword, Gold(50), Potion, Gold(5)");

    println!("Each bag reaches its owner alone.");
    stage.join("Ada")?;
    stage.join("Bob")?;
    stage.sees("Ada", &[&format!("Ada at [0, 0] {bag}"), "Bob at [0, 0]", full_chest])?;
    stage.sees("Bob", &["Ada at [0, 0]", &format!("Bob at [0, 0] {bag}"), full_chest])?;

    println!("\nLooting is a validated call, and changes one slot on each side.");
    stage.types("Ada", "go 4 5")?;
    stage.types("Ada", "loot 1")?;
    stage.hears("Ada", &["bag slot 1: empty -> Gold(50)", "chest slot 1: Gold(50) -> empty"])?;
    stage.hears("Bob", &["chest slot 1: Gold(50) -> empty"])?;

    println!("\nA loot from too far away is rejected.");
    stage.types("Bob", "loot 0")?;
    stage.hears("Bob", &["refused: the chest is out of reach"])?;

    println!("\nA multicast plays for all.");
    stage.types("Bob", "wave")?;
    stage.hears("Ada", &["Bob waves"])?;
    stage.hears("Bob", &["Bob waves"])?;

    // Each player as they see themselves, and as others do.
    let ada = ["Ada at [4, 5] with Potion, Gold(50), empty, empty", "Ada at [4, 5]"];
    let bob = [&format!("Bob at [0, 0] {bag}"), "Bob at [0, 0]"];
    let chest = &format!("{chest} Sword, empty, Potion, Gold(5)");

    println!("\nA phantom block goes to one client, and moves there alone.");
    stage.types("Ada", "build")?;
    stage.hears("Ada", &["sees a phantom at [4, 5]"])?;
    stage.types("Ada", "drag 8 2")?;
    stage.sees("Ada", &[ada[0], bob[1], chest, "a phantom at [8, 2]"])?;
    stage.sees("Bob", &[ada[1], bob[0], chest])?;
    stage.sees("server", &[ada[0], bob[0], chest, "a phantom at [4, 5]"])?;

    println!("\nA call turns it into a real block for everyone.");
    let block = "a block at [8, 2]";
    stage.types("Ada", "place")?;
    stage.hears("Ada", &["sees a block at [8, 2]"])?;
    stage.hears("Bob", &["sees a block at [8, 2]"])?;

    println!("\nAn actor that a client spawns stays on that client.");
    stage.types("Bob", "mark 5 4")?;
    stage.sees("Bob", &[ada[1], bob[0], block, chest, "a marker at [5, 4]"])?;
    stage.sees("Ada", &[ada[0], bob[1], block, chest])?;
    stage.sees("server", &[ada[0], bob[0], block, chest])?;

    println!("\nA late joiner sees the world as it is now.");
    stage.join("Cyd")?;
    stage.sees("Cyd", &[ada[1], bob[1], &format!("Cyd at [0, 0] {bag}"), block, chest])
}

fn to_the_market(stage: &mut Stage) -> Result<()> {
    let players =
        ["Ada at [0, 0]", "Bob at [0, 0] with Potion, empty, empty, empty", "Cyd at [0, 0]"];
    let market = ["a block at [3, 1]", "a block at [4, 1]", "a shop with [Sword, Potion, Potion]"];

    println!(
        "\nThe map changes while all stay connected. Bob is slow to load, so his shop is held back."
    );
    stage.set_slow("Bob", true);
    stage.types("Ada", "travel market")?;
    let mut news = vec![
        "Ada takes everyone to the market",
        "Ada has placed the market",
        "Cyd has placed the market",
    ];
    stage.hears("server", &news)?;
    stage.sees("Bob", &players)?;

    println!("\nIt comes once he has placed the map.");
    stage.set_slow("Bob", false);
    news.push("Bob has placed the market");
    stage.hears("server", &news)?;
    stage.sees("Bob", &[players, market].concat())
}

fn shopping(stage: &mut Stage) -> Result<()> {
    println!(
        "\nA call has a reply. When it comes, the gold, the bag and the stock are already right."
    );
    stage.types("Ada", "buy sword")?;
    let receipt = "bought a Sword for 30 gold, leaving 20 gold, \
        a bag with Potion, Gold(20), Sword, empty, and a shop with [Potion, Potion]";
    stage.hears(
        "Ada",
        &["bag slot 1: Gold(50) -> Gold(20)", "bag slot 2: empty -> Sword", receipt],
    )?;

    println!("\nA validator's reason comes back as the reply.");
    stage.types("Bob", "buy potion")?;
    stage.hears("Bob", &["the answer is no: that costs 10 gold, and you have 0"])?;

    println!("\nA call with no body is answered later, from another thread.");
    stage.types("Ada", "value 2")?;
    stage.hears("Ada", &["slot 2 is worth 30 gold"])
}

fn bombing(stage: &mut Stage) -> Result<()> {
    println!("\nPlayers and blocks share a Health. A bomb's splash reaches the one who threw it.");
    stage.types("Ada", "go 3 2")?;
    stage.types("Ada", "build")?;
    stage.hears("Ada", &["sees a phantom at [3, 2]"])?;
    stage.types("Ada", "drag 2 1")?;
    stage.types("Ada", "place")?;
    stage.hears("Ada", &["sees a block at [2, 1]"])?;
    stage.types("Ada", "bomb 3 1")?;
    let damage = [
        "Ada: health 100 -> 60",
        "the block at [2, 1]: health 100 -> 60",
        "the block at [4, 1]: health 100 -> 60",
        "the block at [3, 1]: health 100 -> 0",
        "the block at [3, 1] is destroyed",
    ];
    stage.hears("Ada", &damage)?;
    stage.hears("Bob", &damage)?;

    println!("\nOne call and one validator serve both types.");
    stage.types("Ada", "mend")?;
    stage.hears("Ada", &["Ada: health 60 -> 100"])?;
    stage.types("Ada", "mend 2 1")?;
    stage.hears("Ada", &["the block at [2, 1]: health 60 -> 100"])?;
    stage.types("Ada", "mend 2 1")?;
    stage.hears("Ada", &["refused: there is no damage to mend"])
}

fn and_back(stage: &mut Stage) -> Result<()> {
    let players =
        ["Bob at [0, 0]", "Cyd at [0, 0]", "Dee at [0, 0] with Potion, empty, empty, empty"];

    println!("\nA late joiner gets the present map, with its damage.");
    stage.join("Dee")?;
    let market =
        ["a block at [2, 1]", "a block at [4, 1] (health 60)", "a shop with [Potion, Potion]"];
    stage.sees("Dee", &[&["Ada at [3, 2]"][..], &players, &market].concat())?;

    println!("\nA destroyed block of the map is put back.");
    stage.types("Bob", "restore")?;
    stage.hears("Bob", &["sees a block at [3, 1]"])?;
    stage.hears("Dee", &["sees a block at [3, 1]"])?;

    println!("\nThe first map starts afresh. Nothing is left of the market, and bags are kept.");
    stage.types("Dee", "travel yard")?;
    let chest = "a chest at [5, 5] with Sword, Gold(50), Potion, Gold(5)";
    let ada = "Ada at [0, 0] with Potion, Gold(20), Sword, empty";
    stage.sees("Ada", &[ada, players[0], players[1], "Dee at [0, 0]", chest])?;
    stage.sees("Dee", &[&["Ada at [0, 0]"][..], &players, &[chest]].concat())
}
