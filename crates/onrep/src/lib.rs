//! Unreal's networking model for any Rust game.

mod manual;

pub use onrep_core::*;
pub use onrep_derive::{Actor, Replicate, rpcs};
#[cfg(feature = "http")]
#[doc(inline)]
pub use onrep_http as http;
#[cfg(feature = "quic")]
#[doc(inline)]
pub use onrep_quic as quic;

/// What most games need: `use onrep::prelude::*;`.
pub mod prelude {
    #[cfg(feature = "http")]
    pub use crate::http;
    #[cfg(feature = "quic")]
    pub use crate::quic;
    pub use crate::{
        Actor, AnyRef, Client, ClientConfig, ClientEvent, ClientId, Context, DespawnReason, Edit,
        FixedStep, Group, Movement, OnLeave, Predict, Protocol, Ref, Relevancy, Replicate, Role,
        Server, ServerConfig, ServerEvent, Spawn, Verdict, World,
    };
    #[doc(hidden)]
    pub use onrep_derive::{client, multicast, server};
}
