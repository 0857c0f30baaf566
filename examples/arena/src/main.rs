//! The `arena` command. The game is in the library, which is also built as a web page.

fn main() {
    #[cfg(not(target_family = "wasm"))]
    arena::main();
}
