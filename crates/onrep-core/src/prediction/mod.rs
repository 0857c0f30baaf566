//! Running an owner's inputs on its client at once, and on the server when they arrive.
//!
//! The invariant: what the owner predicts is the last state that it received, with every input that
//! the state does not yet include run on it. Both sides run the same [`Predict::step`] on the same
//! exact values, so a player that nothing disturbs is never corrected.
//!
//! # One input, there and back
//!
//! 1. The game calls `Client::input`. [`inputs`] checks, times and encodes it, and the actor's
//!    [`timeline`] gives it the next number, say 12. It runs the [`step`] on the state after input
//!    11, and the result is written to the game's struct, the [`proxy`].
//! 2. `Client::send` puts all unconfirmed inputs in a datagram, say 9 to 12. It does so again in
//!    each frame, so a lost datagram needs no recovery. [`order`] keeps them in their place among
//!    the client's reliable calls.
//! 3. The [`server`] has run 11 already, so it skips to 12. If its [`clock`] allows another step, it
//!    validates the input, steps the true actor, and notes 12 as the actor's last input.
//! 4. That number is in the hidden field `$input`, so it travels in the same record as the state
//!    that it led to. So do the [residuals](crate::schema::Residual) of the quantised floats.
//! 5. By then the client has predicted up to 15. It drops the inputs up to 12, and replays 13 to 15
//!    on the received state. If that ends somewhere other than its prediction did, the difference
//!    is drawn as a [`correction`].
//!
//! # Possessions
//!
//! A *possession* is one unbroken stretch in which one client owns an actor directly and may see
//! it. An actor's possessions are numbered, and an input runs only in the one that it was given in.
//! So a late datagram cannot move an actor that the player has lost and regained since.
//!
//! When one ends, the server tells the client the last input that ran, and [`losses`] reports the
//! rest to the game. The actor was drawn ahead of the server, and [`handover`] eases it back.
//!
//! # The rest
//!
//! [`claims`] bounds the times that a client gives. [`spawner`] and [`spawns`] predict what an input
//! spawns. [`driven`] is for a game that takes the steps itself.

pub(crate) mod claims;
pub(crate) mod client;
mod clock;
mod correction;
mod driven;
mod handover;
mod inputs;
mod losses;
pub(crate) mod misprediction;
pub(crate) mod order;
mod predict;
mod predicted;
mod proxy;
pub(crate) mod server;
mod spawner;
pub(crate) mod spawns;
mod stand_in;
mod state;
mod step;
mod timeline;

pub use driven::{Confirmed, Driven};
pub use predict::Predict;
pub use spawner::Spawner;
