//! The pull feed over HTTP, at `GET /feed?cursor=C&limit=N`.
//!
//! A [`Feed`] takes requests on other threads, and the game answers them with one call each tick.
//! A [`Client`] polls a feed and keeps an ordinary replica world. Neither blocks the game's loop.

mod client;
mod error;
mod query;
mod server;

pub use client::{Client, ClientConfig};
pub use error::Error;
pub use server::{Feed, Listener, ServerConfig};
