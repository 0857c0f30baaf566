//! Actors that an input spawns on its client at once.
