//! Fields that an actor's owner writes.
