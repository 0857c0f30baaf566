//! Each misuse of the macros gives one error, which points at it and says what to write.
//!
//! The compiler words an error by the crates that are loaded, so these tests live here, where
//! `onrep` always has the same features.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn misuse_is_refused_with_the_cure() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
