//! The worked example at the top of the core's `feed/source/index/mod.rs`.

use super::*;

/// What Ann is told in each read after her first, which follows tick 1.
fn told_after(ticks: &[u32]) -> Vec<String> {
    let mut game = Game::new();
    let mut ann = Reader::new(ANN);
    game.world().join_group(ANN, SOL);
    let a = game.ships(1, &Spawn::new().group(SOL))[0];
    let b = game.ships(1, &Spawn::new())[0];
    assert_eq!(ann.catch_up(&mut game), [a.id(), b.id()]);
    let mut told = Vec::new();
    for tick in 2..=5 {
        match tick {
            2 => game.world()[a].hull += 1,
            3 => game.world().set_group(a, Some(VEGA)).unwrap(),
            4 => game.world().despawn(b).unwrap(),
            _ => game.world().join_group(ANN, VEGA),
        }
        game.tick();
        if ticks.contains(&tick) {
            let page = ann.pull(&mut game, 10);
            let changes = page["changes"].as_array().unwrap().iter().map(|change| {
                let name = if change["id"] == a.id() { "A" } else { "B" };
                format!("{name} {}", change["removed"].as_str().unwrap_or("sent"))
            });
            told.push(changes.collect::<Vec<_>>().join(", "));
        }
    }
    told
}

#[test]
fn what_a_reader_is_told_depends_on_when_it_asks() {
    assert_eq!(told_after(&[2]), ["A sent"]);
    assert_eq!(told_after(&[4]), ["A irrelevant, B destroyed"]);
    assert_eq!(told_after(&[5]), ["A sent, B destroyed"]);
    assert_eq!(told_after(&[4, 5]), ["A irrelevant, B destroyed", "A sent"]);
}
