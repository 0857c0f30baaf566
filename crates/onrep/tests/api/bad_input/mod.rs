//! Nothing that a peer sends can panic, hang or exhaust the other side.

mod mutations;
mod script;
mod zoo;
