//! quinn's own congestion controllers, to compare ours with and to compete against.

use std::sync::Arc;

use quinn_proto::congestion::{BbrConfig, ControllerFactory, CubicConfig, NewRenoConfig};

use crate::config::Config;

/// A congestion controller. quinn's have their default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    /// The one that games get.
    Onrep,
    /// What most downloads use.
    Cubic,
    /// The one of RFC 9002.
    NewReno,
    /// Its random numbers cannot be seeded, so a run with it does not replay.
    Bbr,
}

impl Controller {
    /// Makes connections with `config` send under this controller.
    pub fn configure(self, mut config: Config) -> Config {
        config.other_controller = match self {
            Self::Onrep => None,
            Self::Cubic => Some(|now, mtu| Arc::new(CubicConfig::default()).build(now, mtu)),
            Self::NewReno => Some(|now, mtu| Arc::new(NewRenoConfig::default()).build(now, mtu)),
            Self::Bbr => Some(|now, mtu| Arc::new(BbrConfig::default()).build(now, mtu)),
        };
        config
    }
}
