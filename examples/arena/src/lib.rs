//! A small top-down shooter that shows prediction, interpolation, lag compensation, predicted shots
//! and effects in step, a kill-cam and replays. It runs in a window and in a web page.
//!
//! Read `game.rs` first, then `native/server.rs`, `pilot.rs` and `session.rs`. For replays, read
//! `native/recorder.rs`, `viewer.rs` and `kill_cam.rs`.
//!
//! | where | what |
//! | --- | --- |
//! | This folder | What the window and the page share: the rules, a player's session and the scene |
//! | `native/` | The command, the server, bots, the window, and the HTTP server for the page |
//! | `page/` | The page's screens, controls and camera, which need no browser and are tested natively |
//! | `browser/` | The canvas, the document and their events |
//!
//! To play in a browser, run `cargo run -p onrep-page -- arena` and then
//! `cargo run --release -p arena -- web`.

// The standard macros panic when a reader such as `head` closes the pipe.
#[cfg(not(target_family = "wasm"))]
#[macro_use(println, eprintln)]
extern crate anstream;

#[cfg(target_family = "wasm")]
mod browser;
mod colour;
mod game;
mod invitation;
mod kill_cam;
#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg(any(target_family = "wasm", test))]
mod page;
mod pilot;
mod scene;
mod session;
mod sparks;
mod switches;
#[cfg(test)]
mod tests;
mod viewer;

pub use game::protocol;
#[cfg(not(target_family = "wasm"))]
pub use native::main;
