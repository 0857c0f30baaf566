//! Several servers that share a world: moves, kills at each step of one, refusals and redirects.

mod contents;
mod game;
mod kills;
mod links;
mod network;
mod observers;
mod players;
mod redirects;
mod refusals;
mod saves;
mod setup;
mod stage;
