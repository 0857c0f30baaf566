//! Where the bytes go, and why an actor does or does not reach a client.
//!
//! Start from [`Server::stats`](crate::Server::stats), [`Client::stats`](crate::Client::stats),
//! [`Server::start_profiling`](crate::Server::start_profiling) and
//! [`Server::explain`](crate::Server::explain). None of them changes what is sent.

mod chart;
mod explanation;
mod html;
pub(crate) mod ledger;
mod report;
mod stats;
mod table;
mod timeline;
pub(crate) mod window;

pub use explanation::{Delivery, Explanation, Relevance};
pub use report::{Cost, CostKind, Profile};
pub use stats::Stats;
