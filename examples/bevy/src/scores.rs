//! The order of the scoreboard. Every app has every player, so nothing is sent for it.

use std::cmp::Reverse;

use crate::player::Player;

/// Sorts players with the best first, and alike in each app.
pub fn ranked<'a>(players: impl IntoIterator<Item = &'a Player>) -> Vec<&'a Player> {
    let mut players: Vec<_> = players.into_iter().collect();
    players.sort_by_key(|it| (Reverse(it.kills), it.deaths, it.name.as_str(), it.hue));
    players
}
