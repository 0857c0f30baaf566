//! Unreal's networking model for any Rust game: replicated actors and typed calls over QUIC.

#[cfg(feature = "quic")]
#[doc(inline)]
pub use onrep_quic as quic;
