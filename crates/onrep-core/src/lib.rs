//! The replication engine of onrep, with no sockets, system clock or async. Games depend on the
//! `onrep` crate, which re-exports all of this and holds the guide.

// The macros name `::onrep`, and `Movement` uses them.
extern crate self as onrep;

mod calls;
mod changes;
mod client;
pub mod cluster;
mod collections;
mod error;
mod expansion;
pub mod feed;
mod hash;
mod host;
mod ids;
mod json;
pub mod link;
mod prediction;
mod prefetch;
pub mod profile;
mod recording;
mod relevancy;
pub mod replay;
mod replicas;
mod row;
pub mod save;
mod schema;
mod secret;
mod send;
mod server;
mod stream;
pub mod testing;
mod text;
mod timestep;
mod value;
mod versions;
mod wire;
mod world;
mod writes;

pub use calls::{Call, Rejection};
pub use client::Client;
pub use error::{Error, RejectReason, ReplyError};
pub use ids::{AnyActor, AnyRef, ClientId, ComponentRef, Group, Level, Ref};
pub use prediction::{Confirmed, Driven, Predict, Spawner};
pub use replicas::{ClientConfig, ClientEvent, Start};
pub use schema::Limits;
pub use server::{Login, Server, ServerConfig, ServerEvent};
pub use stream::{StreamReader, StreamWriter};
pub use timestep::FixedStep;
pub use value::edits::Edit;
pub use value::interpolate::Interpolate;
pub use value::movement::{Movement, Position};
pub use value::placement::{Placement, Pose};
pub use value::replicate::Replicate;
pub use value::rigid_body::RigidBody;
pub use value::serde::Serde;
pub use value::tracked::Tracked;
pub use wire::messages::DespawnReason;
pub use world::{
    Actor, ActorType, Change, ComponentRpcs, Context, Fields, FinalState, Mut, OnLeave, Owner,
    Protocol, ProtocolBuilder, Relevancy, Reply, Responder, Role, Rpcs, Spawn, Verdict, Viewer,
    World,
};

/// What the other crates of onrep share with this one. Not part of the API.
#[doc(hidden)]
pub mod __internal {
    pub use crate::link::tapped::{Tap, Tapped};
    pub use crate::replay::tools::{Inspected, InspectedActor, Inspector};
    pub use crate::server::{LinkReading, Readings};
    pub use crate::text::Escaped;
    pub use crate::versions::{Difference, ExportedSchema};
}

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::expansion::debug::{DebugProbe, HasDebug, NoDebug};
    pub use crate::expansion::signatures::{Argument, OnChange, OnEdits, OnSpawn, respond};
    pub use crate::row::quantise::ROTATION;
    pub use crate::row::{Floats, Mode, Row, RowMut, Size, Update};
    pub use crate::schema::{ArgumentSpec, CallSpec, Condition, Field, Node, Route, Style};
    pub use crate::value::components::{ComponentType, NoComponentCalls};
    pub use crate::value::describe::{
        DefaultProbe, Describer, HasDefault, NoDefault, store_default,
    };
    pub use crate::value::edits::Collection;
    pub use crate::value::interpolate::{Angle, rotate_towards};
    pub use crate::value::packing::Packing;
    pub use crate::value::replicate::ErasedContext;
    pub use crate::value::rotation::Quaternion;
    pub use crate::world::{
        ActorSpec, CallSender, Calls, LocalPose, NoCalls, Touch, blank, notification_context,
    };
}
