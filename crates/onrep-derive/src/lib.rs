//! The macros of onrep. Games depend on onrep.
