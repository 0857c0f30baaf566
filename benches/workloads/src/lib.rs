//! The synthetic benchmark workloads, and the tools that measure them.
//!
//! Nothing here names a networking library, so every contender replays the same writes from the
//! same seed and is timed in the same way. Linking this crate installs the allocator of [`heap`].
//!
//! ```
//! use onrep_workloads::{Options, Report, Samples, Scene, Workload, process_cpu};
//!
//! let options = Options::new(Workload::Swarm);
//! let mut scene = Scene::new(&options)?;
//! let mut world = scene.actors().to_vec();
//! let mut ticks = Samples::default();
//! for _ in 0..3 {
//!     scene.step().apply(&mut world);
//!     let (_sent, time) = process_cpu(|| world.clone()); // Replicate here.
//!     ticks.push(time);
//! }
//! let verified = world == scene.actors();
//! Report { tick_ms: ticks.median_ms(), verified, ..Report::default() }.print(options.json);
//! # Ok::<(), onrep_workloads::SizeError>(())
//! ```

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(print, println)]
extern crate anstream;

mod actor;
mod game;
pub mod heap;
mod inventory;
mod options;
mod report;
mod scene;
mod table;
mod timing;
mod workload;

pub use actor::{Actor, HealthChange, Move, POSITION_STEP, Writes, YAW_BITS};
pub use game::{
    Action, Body, Game, GameOptions, GameWorkload, JOIN_TICKS, Link, Player, Projectile, Staleness,
    WIDE_FIELDS, Wide, pair_floor_ms,
};
pub use inventory::{Edit, Inventory, Item};
pub use options::Options;
pub use report::{Report, figure};
pub use scene::{Scene, SizeError};
pub use table::table;
pub use timing::{Samples, process_cpu, thread_cpu};
pub use workload::{TICK, TICK_RATE, WARM_UP_TICKS, Workload};
