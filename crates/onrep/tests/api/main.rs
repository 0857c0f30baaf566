//! The public API, one behaviour to a file. They share a binary, which keeps the build short.

mod bad_input;
mod clock;
mod explain;
mod feed;
mod held_back;
mod interpolation;
mod prediction;
mod profiler;
mod stats;
mod values;
mod wire;
