//! Forged messages of action games, with values that damage at random seldom finds.

mod costs;
mod forge;
mod inputs;
mod levels;
mod parents;
mod records;
mod scale;
mod scene;
mod writes;
