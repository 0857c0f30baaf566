//! Where the bytes go. Nothing here changes what is sent.

mod stats;
pub(crate) mod window;

pub use stats::Stats;
