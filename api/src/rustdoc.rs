//! Has rustdoc describe, as JSON, the crates that games use.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A crate that games depend on.
pub struct Subject {
    /// That crate, and then those that it exports items from.
    packages: &'static [&'static str],
    features: &'static [&'static str],
    /// Ends the names of its listings.
    pub suffix: &'static str,
}

pub const SUBJECTS: [Subject; 2] = [
    Subject {
        packages: &[
            "onrep",
            "onrep-core",
            "onrep-derive",
            "onrep-fleet",
            "onrep-http",
            "onrep-quic",
        ],
        features: &["--all-features"],
        suffix: "",
    },
    // Its other features add no item of its own, and the next Bevy would change the paths in its lines.
    Subject { packages: &["onrep-bevy"], features: &[], suffix: "-bevy" },
];

/// Gives the JSON of each of a subject's packages, in their order.
///
/// `target` must not be the workspace's own: build scripts rerun when `RUSTC_BOOTSTRAP` changes,
/// which would rebuild everything there.
pub fn document(subject: &Subject, workspace: &Path, target: &Path) -> Result<Vec<Value>> {
    let status = Command::new(env!("CARGO"))
        .current_dir(workspace)
        .args(["doc", "--locked", "--no-deps"])
        .args(subject.features)
        .args(subject.packages.iter().map(|package| format!("--package={package}")))
        .arg("--target-dir")
        .arg(target)
        // JSON output is unstable, and this lets a stable rustdoc write it.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json --cap-lints allow")
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "rustdoc failed");
    subject.packages.iter().map(|package| read(target, package)).collect()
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
