//! Asks Cargo about a package, and has it compile the module.
//!
//! Cargo is taken from `PATH` and not from `$CARGO`, so that the page can be built by another
//! toolchain than the one that built this tool.

use std::env;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Message, MetadataCommand, Package, PackageId};

use crate::Profile;

const TARGET: &str = "wasm32-unknown-unknown";
/// Any member's manifest leads Cargo to the workspace, whatever the current folder is.
const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");

/// A package of the workspace that has a `cdylib`.
pub(crate) struct Library {
    id: PackageId,
    package: String,
    /// Where the package's manifest is.
    pub folder: PathBuf,
}

pub(crate) fn find_library(name: &str) -> Result<Library> {
    let workspace = MetadataCommand::new()
        .cargo_path("cargo")
        .manifest_path(MANIFEST)
        .no_deps()
        .exec()
        .context("cannot read the workspace with the `cargo` on PATH")?;
    let Some(package) = workspace.packages.iter().find(|package| package.name == name) else {
        let pages = workspace.packages.iter().filter(|package| has_cdylib(package));
        let names: Vec<&str> = pages.map(|package| package.name.as_str()).collect();
        bail!(
            "the workspace has no package `{name}`: name one that has a cdylib ({})",
            if names.is_empty() { "there is none".to_owned() } else { names.join(", ") }
        );
    };
    ensure!(
        has_cdylib(package),
        "`{name}` has no cdylib: add `crate-type = [\"cdylib\", \"rlib\"]` under `[lib]` in {}",
        package.manifest_path
    );
    let folder = package.manifest_path.parent().context("a manifest has no folder")?;
    Ok(Library { id: package.id.clone(), package: name.to_owned(), folder: folder.into() })
}

fn has_cdylib(package: &Package) -> bool {
    package.targets.iter().any(|target| target.is_cdylib())
}

/// Fails at once where Cargo would fail once for each dependency.
pub(crate) fn require_target() -> Result<()> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(&rustc)
        .args(["--print", "target-libdir", "--target", TARGET])
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {}", rustc.display()))?;
    ensure!(output.status.success(), "{} failed", rustc.display());
    ensure!(
        Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).is_dir(),
        "this Rust cannot build for browsers yet: run `rustup target add {TARGET}`"
    );
    Ok(())
}

/// Returns the path of the module. Cargo prints its own progress and errors.
pub(crate) fn compile(library: &Library, profile: Profile) -> Result<PathBuf> {
    let profile = match profile {
        Profile::Small => "web",
        Profile::Quick => "web-quick",
    };
    // With a second crate type, such as the usual `rlib`, rustc does no link-time optimization.
    let mut cargo = Command::new("cargo")
        .args(["rustc", "--lib", "--crate-type", "cdylib", "--manifest-path", MANIFEST])
        .args(["--package", &library.package, "--target", TARGET, "--profile", profile])
        .arg("--message-format=json-render-diagnostics")
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run the `cargo` on PATH")?;
    let messages = BufReader::new(cargo.stdout.take().context("cargo has no output")?);
    let mut module = None;
    for message in Message::parse_stream(messages).map_while(Result::ok) {
        if let Message::CompilerArtifact(artifact) = message
            && artifact.package_id == library.id
            && let Some(file) = artifact.filenames.iter().find(|f| f.extension() == Some("wasm"))
        {
            module = Some(file.into());
        }
    }
    ensure!(cargo.wait()?.success(), "`{}` does not compile for {TARGET}", library.package);
    module.with_context(|| format!("cargo made no .wasm file for `{}`", library.package))
}
