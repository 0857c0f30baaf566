//! Running an owner's inputs on its client at once, and on the server when they arrive.

pub(crate) mod client;
pub(crate) mod server;
pub(crate) mod step;

pub use step::Predict;
