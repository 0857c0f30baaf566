//! Runs the `onrep` binary on schemas and recordings that are made through the public API.

mod bad_input;
mod folder;
mod game;
mod info;
mod page;
mod positions;
mod report;
mod schema;
mod state;
mod thinning;
