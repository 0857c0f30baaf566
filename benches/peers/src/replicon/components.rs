//! Fields that change together share a component, since bevy_replicon sends a component whole.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use onrep_workloads::{Edit, Item};
use serde::{Deserialize, Serialize};

#[derive(Component, Serialize, Deserialize)]
pub struct Pose {
    pub pos: [f32; 3],
    pub yaw: f32,
}

#[derive(Component, Serialize, Deserialize)]
pub struct Health(pub u16);

#[derive(Component, Serialize, Deserialize)]
pub struct Identity {
    pub team: u8,
    pub name: String,
}

#[derive(Component, Serialize, Deserialize)]
pub struct Bag(pub Vec<Item>);

/// The hand-written diff: the game names each edit, and makes it through the library.
impl Diffable for Bag {
    type Diff = Edit;

    fn apply_diff(&mut self, edit: &Edit) -> Result<()> {
        edit.apply(&mut self.0);
        Ok(())
    }
}
