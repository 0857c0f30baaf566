//! The modules of each crate keep to the layers in `tables.rs`.

mod source;
mod tables;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use self::source::{Import, Origin, Source};
use self::tables::{Layers, TABLES};

/// Each way in which the crate in `src` departs from its layers.
fn faults(src: &Path, layers: Layers) -> BTreeSet<String> {
    let source = Source::read(src);
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let mut faults = BTreeSet::new();
    for module in source.modules.iter().filter(|module| layer_of(module).is_none()) {
        faults.insert(format!("`{module}` is in no layer; add it to the table"));
    }
    let mut unlisted = source.modules.clone();
    for module in layers.iter().copied().flatten() {
        if !unlisted.remove(*module) {
            faults.insert(format!("the table has `{module}` twice, or the crate lacks it"));
        }
    }
    for Import { from, name, file } in &source.imports {
        let file = file.strip_prefix(src).unwrap().display();
        match source.root_names.get(name) {
            Some(Origin::Module(to)) if to != from => {
                if let (Some(own), Some(other)) = (layer_of(from), layer_of(to))
                    && other >= own
                {
                    faults.insert(format!("{file} imports `{to}`, which is not below `{from}`"));
                }
            }
            Some(_) => {}
            // The root imports every module, so what it defines is above them all.
            None => {
                faults.insert(format!("{file} imports `crate::{name}`; name a module's item"));
            }
        }
    }
    faults
}

#[test]
fn modules_import_only_from_lower_layers() {
    let mut report = String::new();
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap() {
        let folder = folder.unwrap();
        // macOS leaves a `.DS_Store` in any folder that it shows.
        if !folder.path().is_dir() {
            continue;
        }
        let name = folder.file_name().into_string().unwrap();
        match TABLES.iter().find(|(listed, _)| *listed == name) {
            Some((_, layers)) => {
                for fault in faults(&folder.path().join("src"), layers) {
                    report += &format!("{name}: {fault}\n");
                }
            }
            None => report += &format!("{name} has no table\n"),
        }
    }
    assert!(report.is_empty(), "the tables are in crates/onrep/tests/layers/tables.rs\n{report}");
}

/// The faults of a crate in which `low` is below `high`, and `low/inner.rs` holds `code`.
fn faults_of_sample(code: &str, layers: Layers) -> Vec<String> {
    let src = tempfile::tempdir().unwrap();
    let root = "extern crate self as sample; mod high; mod low; struct AtRoot;
        pub use high::{Top, deep::Deep as Renamed}; pub use self::low::Own; pub use std::fmt;";
    fs::create_dir(src.path().join("low")).unwrap();
    for (file, text) in [
        ("lib.rs", root),
        ("high.rs", "use crate::low::Own;"),
        ("low/mod.rs", "mod inner;"),
        ("low/inner.rs", code),
    ] {
        fs::write(src.path().join(file), text).unwrap();
    }
    faults(src.path(), layers).into_iter().map(|fault| fault.replace('\\', "/")).collect()
}

const SAMPLE: Layers = &[&["low"], &["high"]];

#[test]
fn every_way_to_reach_a_higher_layer_is_found() {
    for code in [
        "use crate::high::Top;",
        "use crate::{low::Own, high::{self, Top}};",
        "use {std::fmt, crate::high as other};",
        "use crate::Top;",
        "use crate::{Own, Renamed};",
        "use super::super::high::Top;",
        "use super::{Own, super::Top};",
        "mod inline { use super::super::super::Top; }",
        "fn f() { let _ = Vec::<crate::high::Top>::new(); }",
        "fn f() { crate::low::g(crate::high::h()) }",
        "fn f() { println!(\"{}\", crate::high::h()) }",
        "macro_rules! m { () => { $crate::high::h() } }",
        "#[error(\"{}\", crate::high::h())] struct E;",
        "struct S(::sample::Top);",
    ] {
        let expected = ["low/inner.rs imports `high`, which is not below `low`"];
        assert_eq!(faults_of_sample(code, SAMPLE), expected, "{code}");
    }
}

#[test]
fn what_is_no_import_passes() {
    for code in [
        "/// See [`crate::high::Top`].\npub(crate) struct S(pub(super) u8);",
        "use super::high; use self::high::Top; use super::*;",
        "mod inline { use super::super::high; }",
        "use crate::{Own, fmt, low::high};",
        "const TEXT: &str = \"crate::high::Top\";",
        "#[cfg(test)] mod tests { use crate::high::Top; }",
    ] {
        assert_eq!(faults_of_sample(code, SAMPLE), [""; 0], "{code}");
    }
}

#[test]
fn a_table_cannot_be_dodged() {
    let fault = |code, layers| faults_of_sample(code, layers).join("\n");
    assert!(fault("use crate::*;", SAMPLE).contains("imports `crate::*`"));
    assert!(fault("use crate::AtRoot;", SAMPLE).contains("imports `crate::AtRoot`"));
    assert!(fault("", &[&["low"]]).contains("`high` is in no layer"));
    assert!(fault("", &[&["low", "high"]]).contains("`low`, which is not below `high`"));
    assert!(fault("", &[&["low"], &["high"], &["low"]]).contains("`low` twice"));
}
