//! The pull feed over HTTP, at `GET /feed?cursor=C&limit=N`.
//!
//! A [`Feed`] takes requests on other threads, and the game answers them with one call each tick.
//! A [`Client`] polls a feed and keeps an ordinary replica world. Neither blocks the game's loop.

mod client;
mod config;
mod error;
mod feed;
mod fetch;
mod listener;
mod route;

pub use client::Client;
pub use config::{ClientConfig, ServerConfig};
pub use error::Error;
pub use feed::Feed;
pub use listener::Listener;
