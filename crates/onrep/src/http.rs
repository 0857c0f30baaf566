//! The [pull feed](crate::feed) over HTTP, at `GET /feed?cursor=C&limit=N`.
//!
//! A [`Feed`] takes requests on other threads, and the game answers them with one call each tick.
//! A [`Client`] polls a feed and keeps an ordinary replica world. Neither blocks the game's loop.

pub use onrep_http::{Client, ClientConfig, Error, Feed, Listener, ServerConfig};
