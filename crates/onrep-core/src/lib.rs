//! The replication engine of onrep, with no sockets, clock or async. Games depend on onrep.

pub mod link;
