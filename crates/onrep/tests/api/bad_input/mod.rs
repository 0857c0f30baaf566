//! Nothing that a peer sends can panic, hang or exhaust the other side.

mod action;
mod action_zoo;
mod from_clients;
mod from_servers;
mod inputs;
pub mod level_messages;
mod mutations;
mod scene;
mod script;
mod seeds;
mod slow_clients;
pub mod tap;
mod town;
mod zoo;
