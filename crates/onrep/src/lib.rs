//! Unreal's networking model for any Rust game: replicated actors and typed calls over QUIC.
