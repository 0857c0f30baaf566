//! Replays as stored data: capturing one, and reading one back. `docs/replay-format.md` is the specification.
//!
//! | file | job |
//! | --- | --- |
//! | `capture.rs` | On the game's thread, copies what changed into a batch. |
//! | `encoder/` | Compares each batch with its own copy of the world, and writes chunks and keyframes. |
//! | `sink.rs`, `handle.rs` | Where the encoder runs and its chunks go, and the game's hold on that. |
//! | `file.rs` | Finds the keyframes and markers of a replay, and reads its chunks. |
//! | `decoder/` | Follows the entries of those, from any keyframe. |
//! | `chunk.rs`, `bytes.rs`, `values/`, `leaves.rs`, `state.rs` | What both directions share. |
//!
//! Nothing here uses the wire format, so a replay outlives wire versions. No file can make a reader panic, or
//! hold more memory than it was allowed.

mod bytes;
mod capture;
mod chunk;
mod decoder;
mod encoder;
mod error;
mod file;
mod handle;
mod leaves;
mod sink;
mod state;
mod values;

pub(crate) use bytes::Mask;
pub(crate) use capture::{Capture, Key, Seen};
pub(crate) use decoder::{Decoder, Entry, RecordedCall};
pub use error::ReplayError;
pub use file::{Marker, Replay};
pub(crate) use handle::Recorder;
pub use handle::Recording;
pub(crate) use leaves::Scope;
pub use sink::Sink;
pub(crate) use state::{Actor as RecordedActor, When};
