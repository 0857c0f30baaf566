//! What the tool says when it cannot build a page. None of this needs the wasm target.

use onrep_page::{Profile, build};

#[test]
fn an_unknown_package_is_named() {
    let error = build("no-such-game", Profile::Quick).unwrap_err().to_string();
    assert!(error.contains("no package `no-such-game`"), "{error}");
}

#[test]
fn a_package_without_a_cdylib_is_told_how_to_get_one() {
    let error = build("onrep-derive", Profile::Quick).unwrap_err().to_string();
    assert!(error.contains("`onrep-derive` has no cdylib"), "{error}");
    assert!(error.contains("crate-type"), "{error}");
}
