//! The game's rules, played by a host and its guests on seeded links, in simulated time.

mod bots;
mod driving;
mod joining;
mod riding;
mod shooting;
mod stage;
mod walking;
