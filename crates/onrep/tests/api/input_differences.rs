//! Inputs, sent as differences from the one before.
