use bevy::prelude::*;
use onrep_bevy::prelude::*;
use shooter::level::HALF_WIDTH;
use shooter::platform::Platform;
use shooter::player::Player;

use crate::stage::{Stage, Who, bad_link};

#[test]
fn bots_roam_the_yard_of_a_dedicated_server() {
    let mut stage = Stage::new(false, 3);
    let guest = stage.join(bad_link(2));
    let bots = stage.run(guest, |bots: Query<&ActorId, (With<Player>, With<Simulated>)>| {
        bots.iter().copied().collect::<Vec<_>>()
    });
    assert_eq!(bots.len(), 3);
    for bot in bots {
        let start = stage.drawn(guest, bot);
        stage.until(|stage| stage.drawn(guest, bot).distance(start) > 5.0);
        assert!(stage.drawn(guest, bot).abs().max_element() < HALF_WIDTH);
    }
}

#[test]
fn bots_score_and_every_scoreboard_agrees() {
    let mut stage = Stage::new(true, 4);
    let early = stage.join(bad_link(3));
    stage.until(|stage| stage.scores(Who::Host).iter().map(|row| row.1).sum::<u32>() >= 5);
    let late = stage.join(bad_link(4));
    // The bots would go on scoring while the news travels.
    stage.world(Who::Host).resource_mut::<Time<Virtual>>().pause();
    stage.wait(2.0);

    let scores = stage.scores(Who::Host);
    assert_eq!(scores.len(), 7);
    assert!(scores[0].0.starts_with("Bot ") && scores[0].1 > 0);
    assert!(scores.is_sorted_by(|above, below| above.1 >= below.1));
    let kills: u32 = scores.iter().map(|row| row.1).sum();
    assert_eq!(kills, scores.iter().map(|row| row.2).sum::<u32>());
    for guest in [early, late] {
        assert_eq!(stage.scores(guest), scores);
    }
}

#[test]
fn bot_lands_on_the_platform_and_walks_off_it() {
    let mut stage = Stage::new(true, 1);
    let guest = stage.join(bad_link(7));
    let bot = stage.run(Who::Host, |bot: Single<&ActorId, (With<Player>, Without<OwnedBy>)>| **bot);
    let platform = stage.only::<Platform>();
    let top = stage.get::<Platform>(Who::Host, platform).top;
    stage.entity(Who::Host, bot).get_mut::<Player>().unwrap().place = Placement::at(top.into());
    stage.until(|stage| stage.entity(guest, bot).contains::<ChildOf>());
    stage.until(|stage| !stage.entity(guest, bot).contains::<ChildOf>());
    stage.until(|stage| stage.drawn(guest, bot).y.abs() < 0.01);
}
