//! What a game can add to a load.

use std::error::Error;
use std::fmt;

use serde_json::{Map, Value};

use crate::ids::AnyRef;

pub(crate) type Hook<'a> = dyn FnMut(&mut Migration) -> Result<(), Box<dyn Error>> + 'a;

/// Options for [`Server::load_with`](crate::Server::load_with).
#[derive(Default)]
#[must_use]
pub struct Load<'a> {
    pub(super) migrate: Option<Box<Hook<'a>>>,
    pub(super) progress: Option<Box<dyn FnMut(f32) + 'a>>,
}

impl<'a> Load<'a> {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Passes each actor through `hook` before it is read, if the save's version is below the
    /// game's [`save_version`](crate::ProtocolBuilder::save_version). An error fails the load.
    pub fn migrate(
        self,
        hook: impl FnMut(&mut Migration) -> Result<(), Box<dyn Error>> + 'a,
    ) -> Self {
        Self { migrate: Some(Box::new(hook)), ..self }
    }

    /// Calls `progress` now and then with the share that is done, ending with 1.
    pub fn on_progress(self, progress: impl FnMut(f32) + 'a) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }
}

impl fmt::Debug for Load<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Load").field("migrates", &self.migrate.is_some()).finish_non_exhaustive()
    }
}

/// One actor of an older save, as the file has it. Aliases and defaults apply afterwards.
#[derive(Debug)]
#[non_exhaustive]
pub struct Migration {
    /// The name of its type.
    pub type_name: String,
    /// Its fields. Whatever the format, an integer of up to 64 bits is a number, and text is a string.
    pub fields: Map<String, Value>,
    pub(super) version: u32,
    pub(super) actor: AnyRef,
    pub(super) discarded: bool,
}

impl Migration {
    /// The version of the save.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The actor's reference.
    pub fn actor(&self) -> AnyRef {
        self.actor
    }

    /// Leaves the actor out of the world and of later saves.
    pub fn discard(&mut self) {
        self.discarded = true;
    }
}
