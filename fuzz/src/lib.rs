//! What the fuzz targets share with the tests of bad input.

#[path = "../../crates/onrep/tests/api/bad_input/action_zoo.rs"]
pub mod action_zoo;
#[path = "../../crates/onrep/tests/replays/chunks.rs"]
pub mod chunks;
#[path = "../../crates/onrep/tests/api/bad_input/script.rs"]
pub mod script;
#[path = "../../crates/onrep/tests/api/bad_input/zoo.rs"]
pub mod zoo;

/// Writes a target's first inputs to the corpus that `cargo fuzz run` is about to read.
pub fn seed(target: &str, input: impl Fn(u8) -> Vec<u8>) {
    let corpus = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    std::fs::create_dir_all(&corpus).unwrap();
    for seed in 0..48 {
        std::fs::write(corpus.join(format!("honest-{seed}")), input(seed)).unwrap();
    }
}
