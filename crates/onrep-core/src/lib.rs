//! The replication engine of onrep, with no sockets, system clock or async. Games depend on the
//! `onrep` crate, which re-exports all of this and holds the guide.

// The macros name `::onrep`, and `Movement` uses them.
extern crate self as onrep;

mod client;
mod collections;
mod error;
pub mod feed;
mod json;
pub mod link;
mod prefetch;
pub mod profile;
mod protocol;
pub mod save;
mod schema;
mod server;
mod stream;
pub mod testing;
mod timestep;
mod value;
mod wire;
mod world;

pub use client::{Client, ClientConfig, ClientEvent, Start};
pub use error::Error;
pub use protocol::calls::{Rpcs, Verdict};
pub use protocol::{Actor, Limits, Predict, Protocol, ProtocolBuilder};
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
    AnyActor, AnyRef, Call, ClientId, Context, DespawnReason, FinalState, Group, Mut, OnLeave,
    Owner, Ref, RejectReason, Rejection, Relevancy, Role, Spawn, Viewer, World,
};

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::protocol::actor::{ActorSpec, blank};
    pub use crate::protocol::calls::{CallSpec, Calls, NoCalls, Route};
    pub use crate::protocol::debug::{DebugProbe, HasDebug, NoDebug};
    pub use crate::protocol::signatures::{Argument, OnChange, OnEdits, OnSpawn};
    pub use crate::schema::{
        Condition, DefaultProbe, Describer, Field, HasDefault, NoDefault, Node, Style,
    };
    pub use crate::value::edits::Collection;
    pub use crate::value::floats::{Floats, Quaternion, ROTATION};
    pub use crate::value::interpolate::{Angle, rotate_towards};
    pub use crate::value::replicate::Mode;
    pub use crate::value::rows::{Row, RowMut, Size};
    pub use crate::value::update::Update;
    pub use crate::world::CallSender;
}
