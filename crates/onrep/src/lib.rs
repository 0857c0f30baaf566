//! Unreal's networking model for any Rust game. Derive [`Actor`](macro@Actor) on plain structs and
//! write to their fields: the server finds what changed, and sends each client what it may see.
//!
//! ```
//! use onrep::prelude::*;
//! use onrep::{link::Conditions, testing::Harness};
//!
//! #[derive(Actor, Default)]
//! struct Door {
//!     #[rep]
//!     is_open: bool,
//! }
//!
//! let protocol = Protocol::builder("game").actor::<Door>().build()?;
//! let mut net = Harness::new(&protocol); // a server, and clients on simulated links
//! let client = net.add_client(Conditions::default().loss(0.1));
//! let door = net.world().spawn(Door::default())?;
//! net.run_until_synced();
//!
//! net.world()[door].is_open = true;
//! net.run_until_synced();
//! assert!(net.world_of(client)[door].is_open);
//! # Ok::<(), onrep::Error>(())
//! ```
//!
//! The [guide] explains each part of a game in turn.
//!
//! | To | See |
//! | --- | --- |
//! | Declare state and calls | [`Actor`](macro@Actor), [`Replicate`](macro@Replicate), [`rpcs`], [`Protocol`] |
//! | Run each tick: `receive`, `next_event`, your game, `send` | [`Server`], [`Client`], [`FixedStep`], [`Clock`] |
//! | Spawn, find, change and own actors | [`World`], [`Ref`], [`Spawn`] |
//! | Get an answer, share a component, or change the map | [`Reply`], [`World::component`], [`Level`] |
//! | Mirror a world into an engine or a tool | [`World::drain_changes`], [`World::actor_type`] |
//! | Hide latency | [`Interpolate`], [`Predict`], [`Driven`], [`Spawner`] |
//! | Make an action game | [`World::as_seen`], [`World::attach`], [`World::set_time_scale`] |
//! | Keep a world, or follow one without a connection | [`save`], [`feed`] |
//! | Record a game, or serve its older releases | [`replay`], [`ProtocolBuilder::accept`] |
//! | Share one world among servers | [`cluster`] |
//! | Use Bevy | The crate `onrep-bevy` |
//! | Test, see where the bytes go, or write a transport | [`testing`], [`profile`], [`link`] |
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `quic` (default) | The module `quic`: the transport for real networks. |
//! | `web` | A server's side of WebTransport and WebSockets, so that browsers can join. A page needs only `quic`. |
//! | `http` | The module `http`: the pull feed's server and client. A page does not get it. |
//! | `agones` | `fleet::Agones`: reporting to the sidecar of an Agones fleet. A page gets no `fleet`. |
//! | `tickets` | `fleet::Tickets`: signed join tickets. |
//! | `metrics` | `fleet::Metrics`: a server's figures, through the `metrics` crate. |
//! | `threads` | Sending to clients in parallel. See [`ServerConfig::threads`]. |
//! | `glam` | The vectors, quaternions, matrices and affine transforms of glam 0.34 as fields. The [guide](guide#maths-types) lists them. |
//! | `glam-0-27`, `glam-0-32`, `glam-0-33` | The same for glam 0.27 (macroquad 0.4), 0.32 (Bevy 0.19) and 0.33 (Bevy 0.20, rapier 0.36). Any of the four can be on together. |
//! | `mint` | Its points and vectors of floats, and its `f32` quaternion, as fields. |

mod clock;
#[cfg(all(
    any(feature = "agones", feature = "metrics", feature = "tickets"),
    not(target_family = "wasm")
))]
pub mod fleet;
#[cfg(doc)]
pub mod guide;
#[cfg(all(feature = "http", not(target_family = "wasm")))]
pub mod http;
mod manual;
#[cfg(feature = "quic")]
pub mod quic;

pub use clock::Clock;
// Each export is named, since the crates below also open items to each other that are not API.
#[doc(hidden)]
pub use onrep_core::__private;
pub use onrep_core::{
    Actor, ActorType, AnyActor, AnyRef, Call, Change, Client, ClientConfig, ClientEvent, ClientId,
    ComponentRef, ComponentRpcs, Confirmed, Context, DespawnReason, Driven, Edit, Error, Fields,
    FinalState, FixedStep, Group, Interpolate, Level, Limits, Login, Movement, Mut, OnLeave, Owner,
    Placement, Pose, Position, Predict, Protocol, ProtocolBuilder, Ref, RejectReason, Rejection,
    Relevancy, Replicate, Reply, ReplyError, Responder, RigidBody, Role, Rpcs, Serde, Server,
    ServerConfig, ServerEvent, Spawn, Spawner, Start, StreamReader, StreamWriter, Tracked, Verdict,
    Viewer, World,
};
pub use onrep_core::{cluster, feed, link, profile, replay, save, testing};

/// Makes a struct an actor: something that the server spawns and clients receive.
///
/// The struct has named fields, implements `Default` and is not generic. Only fields marked
/// `#[rep]` or `#[rep(..)]` are sent and saved; their settings are listed under
/// [`Replicate`](macro@Replicate). Add the type to the [`Protocol`], and declare its calls with
/// [`rpcs`].
///
/// | `#[actor(..)]` | Meaning |
/// | --- | --- |
/// | `cull_distance = 150.0` | Only clients with a viewer this near receive it. Needs a `#[rep(position)]` field. |
/// | `always_relevant` | Every client receives it, however far. |
/// | `owner_only` | Only its owner receives it. |
/// | `relevant_with_owner` | The clients that receive the actor that owns it receive it. |
/// | `stays_relevant` | A client that has seen it keeps it at any distance. |
/// | `priority = 2.0` | Its share of a full link. The default is 1. |
/// | `frequency = 10.0` | The most updates a second. The default is every tick. |
/// | `on_leave = despawn` | Its [fate](OnLeave) when its owner leaves: `despawn` (the default), `release` or `keep`. |
/// | `on_spawn = method` | Runs `fn(&mut self, &mut Context<Self>)` on each side when it appears there, before any call on it. |
/// | `history = 0.5` | The server keeps this many seconds of its states, up to 10, for [`World::as_seen`]. |
/// | `with_motion` | On a simulated proxy, its spawn, fields, calls and despawn wait until its drawn motion gets to them. |
/// | `predicted_spawn` | [`Predict::predict_spawns`] may spawn it. |
/// | `local` | Every actor of it is [local](Spawn::local), so the other side's protocol need not have the type. |
/// | `name = "Name"` | Its name in the protocol and in saves. The default is the struct's. |
/// | `alias = "OldName"` | A name that older saves, [clients](ProtocolBuilder::accept) and replays use. May be repeated. |
///
/// The first four exclude each other; with none, every client receives the actor. Numbers may be
/// constants. [`Spawn`] overrides these settings for one actor.
///
/// ```
/// use onrep::prelude::*;
///
/// #[derive(Actor, Default)]
/// #[actor(cull_distance = 150.0, priority = 3.0, frequency = 20.0, on_spawn = appear)]
/// struct Player {
///     #[rep(position)]
///     movement: Movement,
///     #[rep(owner_only)]
///     gold: u32,
///     is_drawn: bool, // never sent, never saved
/// }
///
/// impl Player {
///     fn appear(&mut self, cx: &mut Context<Self>) {
///         self.is_drawn = !cx.is_server();
///     }
/// }
///
/// #[derive(Actor, Default)]
/// #[actor(relevant_with_owner, stays_relevant, on_leave = release)]
/// struct Sword;
///
/// #[derive(Actor, Default)]
/// #[actor(owner_only, on_leave = keep, name = "Journal", alias = "Diary")]
/// struct QuestLog;
///
/// #[derive(Actor, Default)]
/// #[actor(always_relevant)]
/// struct Weather;
///
/// let actors = Protocol::builder("game").actor::<Player>().actor::<Sword>();
/// let protocol = actors.actor::<QuestLog>().actor::<Weather>().build()?;
/// # Ok::<(), onrep::Error>(())
/// ```
pub use onrep_derive::Actor;

/// Lets a struct or enum be a field or a call's argument.
///
/// All its fields are sent, but for those marked `#[rep(skip)]`. It may be generic or contain
/// itself, and may not borrow. A struct that is a plain field of an actor is a *component*: it is
/// compared field by field, and has conditions, notifications and [calls](rpcs) of its own.
///
/// The settings below go in `#[rep(..)]` on a field of an actor or of a struct. A field of an enum
/// takes only an encoding, `alias` and `skip`, and a variant only `alias` and `fallback = Older`, which names
/// the variant that an [older client](ProtocolBuilder::accept) gets in its place.
///
/// # Conditions
///
/// A field takes one, which a component's own conditions narrow. A client that may not see a field
/// holds the value that it has in the actor's `Default`. A condition inside a collection, box,
/// option, enum or argument makes [`ProtocolBuilder::build`] fail, except for `save_only`.
///
/// | Setting | Who receives the field |
/// | --- | --- |
/// | `owner_only` | The client that owns the actor, directly or through other actors. |
/// | `skip_owner` | All other clients. |
/// | `autonomous_only` | The client that owns the actor directly. |
/// | `simulated_only` | All other clients. |
/// | `initial_only` | All, with the value that it had at the end of the tick of the spawn. |
/// | `initial_or_owner` | As `initial_only`, but the owner follows its changes. |
/// | `when = method` | All, while `fn(&self) -> bool` gives true. |
/// | `group = method` | The members of the group that `fn(&self) -> Group` gives. An actor may use four such methods. |
/// | `save_only` | Nobody. It is saved. |
/// | `replay_only` | No client. It is in the [replays](replay) that the server records. |
/// | `replay_or_owner` | As `owner_only`, and it is in every replay that the server records. |
///
/// ```
/// # use onrep::prelude::*;
/// #[derive(Replicate, Default)]
/// struct Soldier {
///     #[rep(owner_only)]        ammo: u16,
///     #[rep(skip_owner)]        is_reloading: bool,
///     #[rep(autonomous_only)]   stamina: u8,
///     #[rep(simulated_only)]    gait: u8,
///     #[rep(initial_only)]      name: String,
///     #[rep(initial_or_owner)]  loadout: [u8; 3],
///     #[rep(when = is_dead)]    loot: Vec<u32>,
///     #[rep(group = team)]      orders: String,
///     #[rep(save_only)]         kills: u32,
///     health: u8,
///     team: u64,
/// }
///
/// impl Soldier {
///     fn is_dead(&self) -> bool { self.health == 0 }
///     fn team(&self) -> Group { Group::new(self.team) }
/// }
/// ```
///
/// # Notifications
///
/// They run on clients, once a whole update is applied: when the field changed, when it spawns with
/// another value than the default, and when a [`Ref`] in it comes to resolve. `cx` is a
/// `Context<Self>` on an actor and a plain `Context` in a component. They do not run for the fields
/// of a struct inside a collection, array, box, option or enum, which is replaced as a whole; put
/// one on the field that holds it.
///
/// | Setting | Method |
/// | --- | --- |
/// | `notify = method` | `fn(&mut self, cx: &mut Context<..>, old: &T)`, where `old` is the previous received value. |
/// | `edits = method` | `fn(&mut self, cx: &mut Context<..>, edits: &[Edit<K, V>])`, for a collection or `String`. See [`Edit`]. |
///
/// ```
/// # use onrep::prelude::*;
/// #[derive(Replicate, Default)]
/// struct Bag {
///     #[rep(notify = on_gold)]
///     gold: u32,
///     #[rep(edits = on_items)]
///     items: Vec<String>,
/// }
///
/// impl Bag {
///     fn on_gold(&mut self, _: &mut Context, old: &u32) {
///         println!("gold went from {old} to {}", self.gold);
///     }
///
///     fn on_items(&mut self, _: &mut Context, edits: &[Edit<usize, String>]) {
///         for edit in edits {
///             if let Edit::Insert { new, .. } = edit {
///                 println!("picked up {new}");
///             }
///         }
///     }
/// }
/// ```
///
/// # Encodings
///
/// A field takes one. Without one, floats travel bit for bit.
///
/// | Setting | How the field travels |
/// | --- | --- |
/// | `quantise = 0.01` | Each float in it, to the nearest step. Nothing is clamped, and infinities and NaN arrive as they are. |
/// | `angle = 12` | Each float in it as radians, in 2 to 24 bits a turn. It arrives between -π and π, even if it was not finite. |
/// | `rotation = 12` | A quaternion (`[f32; 4]`, glam's or mint's), as three components of 4 to 24 bits. It arrives normalised, and as no rotation if it was zero or not finite. A `DQuat` is saved and predicted with [`f32` precision](guide#maths-types). |
/// | `with = module` | As the `module::Wire` that `module::to_wire` and `module::from_wire` convert. For a type with serde's traits, [`Serde`] is shorter. |
///
/// # Other settings
///
/// | Setting | Meaning |
/// | --- | --- |
/// | `position` | Where the actor is, for relevancy and priority. On one field of an actor, whose type is a [`Position`]. |
/// | `interpolate` | Clients move it smoothly between updates. Its type implements [`Interpolate`]. Inside a collection, box, option, enum or array of more than 8 it makes [`ProtocolBuilder::build`] fail, unless an enclosing field has it too. |
/// | `from_owner = validator` | The client that owns the actor directly writes it on its replica. The server takes each value that `fn(&self, &Context<Self>, new: &T) -> Verdict` accepts. On a field of an actor that takes no inputs. |
/// | `alias = "old_name"` | A name that older saves, [clients](ProtocolBuilder::accept) and replays use. May be repeated. |
/// | `skip_replay` | It is in no [replay]. It goes beside any condition. |
/// | `skip` | Neither sent nor saved. It starts as its type's `Default`. |
///
/// ```
/// # use onrep::prelude::*;
/// # use std::{net::Ipv4Addr, time::Instant};
/// #[derive(Replicate)]
/// struct Turret {
///     #[rep(quantise = 0.01, interpolate)]  offset: [f32; 3],
///     #[rep(angle = 12, alias = "heading")] yaw: f32,
///     #[rep(rotation = 10)]                 mount: [f32; 4],
///     #[rep(with = address)]                operator: Ipv4Addr,
///     #[rep(skip)]                          last_shot: Option<Instant>,
/// }
///
/// mod address {
///     use std::net::Ipv4Addr;
///
///     pub type Wire = u32;
///     pub fn to_wire(address: &Ipv4Addr) -> Wire { address.to_bits() }
///     pub fn from_wire(bits: Wire) -> Ipv4Addr { Ipv4Addr::from_bits(bits) }
/// }
/// # fn main() {}
/// ```
pub use onrep_derive::Replicate;

/// Declares the calls of an actor, or with `#[rpcs(component)]` of a component. They all go in one `impl`
/// block, which may hold other items too.
///
/// A call is `fn name(&mut self, cx: &mut Context<Self>, ..)` with up to 12 owned arguments that
/// implement [`Replicate`](trait@Replicate). Make it with [`World::call`] or
/// [`Context::call_self`]; it is queued, and never runs inside another handler. A component's call takes a
/// plain `Context`, and is made with [`World::call_component`].
///
/// A reliable `server` or `client` call may return a value that implements `Replicate`. Making it then
/// gives a [`Reply`].
///
/// | Attribute | Made on the server | Made on a client |
/// | --- | --- | --- |
/// | `#[server(..)]` | Runs there. | Is validated, then runs on the server. An error unless this client is the owner. |
/// | `#[client(..)]` | Runs on the owner. An error with no owner. | Runs there. |
/// | `#[multicast(..)]` | Runs on each client that has the actor. | Runs there. |
///
/// | Setting | Meaning |
/// | --- | --- |
/// | `reliable` | Arrives once and in order, after the state of its tick. |
/// | `unreliable` | Runs at most once, in any order, and has to fit a datagram. Each call says one of the two. |
/// | `validate = method` | Checks a call from the other side: `fn(&self, cx: &Context<Self>, ..) -> Verdict`, with a reference to each argument. A `server` call must have one. |
/// | `non_finite` | Lets NaN and infinities through in the arguments. |
/// | `alias = "old_name"` | A name that [older clients](ProtocolBuilder::accept) and replays use. May be repeated. |
///
/// Both sides must give the arguments the same names, but for leading underscores, or the client is
/// refused at login.
///
/// An argument may have one [encoding](macro@Replicate#encodings) in a `#[rep(..)]` of its own. The
/// validator and the receiver get the value as it arrives. A call that stays on its side is not encoded.
/// It may also have an `alias = "old_name"`, and a `default = value` for the older clients and replays that
/// lack it.
///
/// A call with a body runs by itself. One that ends in `;` reaches the game as a [`Call`] event.
/// For an actor `Player` the macro declares, beside the block:
///
/// | Item | What it is |
/// | --- | --- |
/// | `PlayerCall` | An enum with a variant for each call with no body: `open_door` is `OpenDoor`, with the arguments as fields, and a [`Responder`] named `responder` if it returns a value. Its `Debug` shows `..` for an argument that has none. |
/// | `PlayerCaller` | What `World::call` returns, with a method for each call. |
///
/// ```
/// use onrep::prelude::*;
///
/// #[derive(Actor, Default)]
/// struct Player {
///     #[rep]
///     name: String,
/// }
///
/// #[onrep::rpcs]
/// impl Player {
///     #[server(reliable, validate = is_short)]
///     fn rename(&mut self, cx: &mut Context<Self>, name: String) {
///         self.name = name;
///         let _ = cx.call_self().chime(0.55);
///     }
///
///     fn is_short(&self, _: &Context<Self>, name: &str) -> Verdict {
///         Verdict::require(name.len() <= 16, "the name is too long")
///     }
///
///     #[multicast(unreliable)]
///     fn chime(&mut self, cx: &mut Context<Self>, #[rep(quantise = 0.25)] volume: f32);
///
///     #[client(reliable, non_finite)]
///     fn set_range(&mut self, cx: &mut Context<Self>, metres: f32);
/// }
///
/// let protocol = Protocol::builder("game").actor::<Player>().build()?;
/// let mut net = onrep::testing::Harness::new(&protocol);
/// let me = net.add_host();
/// let player = net.world().spawn_with(Player::default(), Spawn::new().owner(me))?;
/// net.run_until_synced();
/// net.world_of(me).call(player).rename("Red".into())?;
/// net.run_until_synced();
///
/// let Some(ClientEvent::Call(call)) = net.take_events(me).pop() else { panic!() };
/// assert!(matches!(call.get::<Player>(), Some((_, PlayerCall::Chime { volume: 0.5 }))));
/// # Ok::<(), onrep::Error>(())
/// ```
pub use onrep_derive::rpcs;

/// What most games need: `use onrep::prelude::*;`.
pub mod prelude {
    #[cfg(all(feature = "http", not(target_family = "wasm")))]
    pub use crate::http;
    #[cfg(feature = "quic")]
    pub use crate::quic;
    pub use crate::{
        Actor, AnyRef, Client, ClientConfig, ClientEvent, ClientId, Context, DespawnReason, Edit,
        FixedStep, Group, Movement, OnLeave, Predict, Protocol, Ref, RejectReason, Relevancy,
        Replicate, Role, Server, ServerConfig, ServerEvent, Spawn, Start, Verdict, World,
    };
    #[doc(hidden)]
    pub use onrep_derive::{client, multicast, server};
}
