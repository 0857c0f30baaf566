//! A server and the clients of earlier releases, as `docs/versions.md` promises them.

mod bad_input;
mod calls;
mod costs;
mod defaults;
mod drawing;
mod edits;
mod every_type;
mod export;
mod feed;
mod files;
mod inputs;
mod levels;
mod logins;
mod owner_writes;
mod references;
mod refusals;
mod scene;
mod secrets;
#[path = "../api/bad_input/seeds.rs"]
mod seeds;
#[expect(dead_code, reason = "no test here writes a message bit by bit")]
#[path = "../api/bad_input/tap.rs"]
mod tap;
mod timeline;
mod types;
mod values;
mod zoo;
