//! A game written against release 0.1.0, with a save, a feed page and an identity that it wrote.
//!
//! These files stand for what users have, so they are never edited, and CI checks their checksums.
//! If one of these tests fails or stops compiling, the engine has broken its promise. They assert
//! nothing about the bytes that are sent or saved today, which may change under a new version.

// Newer lints and deprecations cannot be answered with an edit.
#![allow(clippy::all, deprecated)]

mod game;
mod museum;
mod play;
mod stored;
mod transport;
#[cfg(all(feature = "glam", feature = "mint"))]
mod vectors;
