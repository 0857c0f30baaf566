//! Pause and slow motion.
