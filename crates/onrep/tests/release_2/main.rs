//! A game written against the second release, with the saves, replays and schema that it wrote.
//!
//! These files stand for what users have, so they are never edited, and CI checks their checksums.
//! If one of these tests fails or stops compiling, the engine has broken its promise. They assert
//! nothing about the bytes that are sent or stored today, or about the wording of an error.

// Newer lints and deprecations cannot be answered with an edit.
#![allow(clippy::all, deprecated)]

mod cluster;
mod game;
mod play;
mod replays;
mod saves;
mod sequel;
