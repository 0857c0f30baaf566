//! The QUIC transport of onrep. Games depend on onrep.
