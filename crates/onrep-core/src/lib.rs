//! The replication engine of onrep, with no sockets, system clock or async. Games depend on the
//! `onrep` crate, which re-exports all of this and holds the guide.

// The macros name `::onrep`, and `Movement` uses them.
extern crate self as onrep;

mod changes;
mod client;
mod collections;
mod error;
pub mod feed;
mod hash;
mod ids;
mod json;
pub mod link;
mod prediction;
mod prefetch;
pub mod profile;
mod protocol;
mod relevancy;
mod replicas;
mod row;
pub mod save;
mod schema;
mod send;
mod server;
mod stream;
pub mod testing;
mod text;
mod timestep;
mod value;
mod wire;
mod world;

pub use client::{Client, ClientConfig};
pub use error::Error;
pub use ids::{AnyActor, AnyRef, ClientId, Group, Ref};
pub use prediction::Predict;
pub use protocol::calls::{Rpcs, Verdict};
pub use protocol::{Actor, Protocol, ProtocolBuilder};
pub use replicas::{ClientEvent, Start};
pub use schema::Limits;
pub use server::{Login, Server, ServerConfig, ServerEvent};
pub use stream::{StreamReader, StreamWriter};
pub use timestep::FixedStep;
pub use value::edits::Edit;
pub use value::interpolate::Interpolate;
pub use value::movement::{Movement, Position};
pub use value::replicate::Replicate;
pub use value::serde::Serde;
pub use value::tracked::Tracked;
pub use world::{
    Call, Context, DespawnReason, FinalState, Mut, OnLeave, Owner, RejectReason, Rejection,
    Relevancy, Role, Spawn, Viewer, World,
};

/// What the other crates of onrep share with this one. Not part of the API.
#[doc(hidden)]
pub mod __internal {
    pub use crate::link::tapped::{Tap, Tapped};
    pub use crate::text::Escaped;
}

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::protocol::actor::{ActorSpec, blank};
    pub use crate::protocol::calls::{CallSpec, Calls, NoCalls, Route};
    pub use crate::protocol::debug::{DebugProbe, HasDebug, NoDebug};
    pub use crate::protocol::signatures::{Argument, OnChange, OnEdits, OnSpawn};
    pub use crate::row::quantise::ROTATION;
    pub use crate::row::{Floats, Mode, Row, RowMut, Size, Update};
    pub use crate::schema::{
        Condition, DefaultProbe, Describer, Field, HasDefault, NoDefault, Node, Style,
    };
    pub use crate::value::edits::Collection;
    pub use crate::value::interpolate::{Angle, rotate_towards};
    pub use crate::value::rotation::Quaternion;
    pub use crate::world::CallSender;
}
