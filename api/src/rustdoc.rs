//! Has rustdoc describe, as JSON, each crate that `onrep` exports items from.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The crate that games depend on comes first.
const PACKAGES: [&str; 6] =
    ["onrep", "onrep-core", "onrep-derive", "onrep-fleet", "onrep-http", "onrep-quic"];

/// Gives the JSON of each of [`PACKAGES`], in that order, with all features on.
///
/// `target` must not be the workspace's own: build scripts rerun when `RUSTC_BOOTSTRAP` changes,
/// which would rebuild everything there.
pub fn document(workspace: &Path, target: &Path) -> Result<Vec<Value>> {
    let status = Command::new(env!("CARGO"))
        .current_dir(workspace)
        .args(["doc", "--locked", "--no-deps", "--all-features"])
        .args(PACKAGES.map(|package| format!("--package={package}")))
        .arg("--target-dir")
        .arg(target)
        // JSON output is unstable, and this lets a stable rustdoc write it.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json --cap-lints allow")
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "rustdoc failed");
    PACKAGES.iter().map(|package| read(target, package)).collect()
}

fn read(target: &Path, package: &str) -> Result<Value> {
    let file = target.join("doc").join(package.replace('-', "_")).with_extension("json");
    let text = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let json: Value = serde_json::from_slice(&text)?;
    ensure!(
        json["format_version"] == rustdoc_types::FORMAT_VERSION,
        "this rustdoc writes JSON of version {}, and the check reads version {}; \
         see \"A new compiler\" in api/README.md",
        json["format_version"],
        rustdoc_types::FORMAT_VERSION,
    );
    Ok(json)
}
