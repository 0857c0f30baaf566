//! Each misuse of the macros gives one error, which points at it and says what to write.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn misuse_is_refused_with_the_cure() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
