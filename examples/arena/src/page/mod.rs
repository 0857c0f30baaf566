//! The page's own logic. Nothing here touches the browser, so it is all tested natively.

pub mod camera;
pub mod controls;
pub mod flow;
pub mod stick;
