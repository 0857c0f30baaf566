//! The page's half of each browser test, and what it shares with the server's half.
//!
//! The binary of this package is the other half, and runs both. See `README.md` beside the manifest.

pub mod game;
pub mod link;
mod page;
pub mod player;
pub mod side;
pub mod streams;
