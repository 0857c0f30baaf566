//! Inputs that the game takes and replays itself.
