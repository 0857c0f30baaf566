//! Builds a package of this workspace into a web page.
//!
//! The package has a `cdylib` and a `page/` folder. Its `dist/` folder gets the files of `page/`,
//! the module as `NAME_bg.wasm` and the module's JavaScript as `NAME.js`, where `NAME` is the
//! library's name. A page starts the module with `import init from "./NAME.js"; await init();`.
//!
//! ```no_run
//! let page = onrep_page::build("arena", onrep_page::Profile::Small)?;
//! println!("{} bytes in {}", page.size()?.gzipped, page.folder().display());
//! # anyhow::Ok(())
//! ```

mod cargo;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;
use wasm_bindgen_cli_support::Bindgen;

/// What the build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The smallest download: the workspace's profile `web`.
    Small,
    /// A short build that keeps assertions and function names: the profile `web-quick`.
    Quick,
}

/// A page that has been built.
#[derive(Clone, Debug)]
pub struct Page {
    folder: PathBuf,
}

/// The bytes of all of a page's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// As they are on disk.
    pub plain: u64,
    /// With each file gzipped alone at the default level, as a web server would send them.
    pub gzipped: u64,
}

/// Builds the page of the workspace's package `name`, with the `cargo` that is first on `PATH`.
///
/// The package's `dist/` folder is replaced, once the module has compiled. It lies beside the
/// manifest, so that a server finds it wherever Cargo's target folder is.
pub fn build(name: &str, profile: Profile) -> Result<Page> {
    let library = cargo::find_library(name)?;
    let sources = library.folder.join("page");
    ensure!(
        sources.is_dir(),
        "`{name}` has no page: create {} and put an index.html in it",
        sources.display()
    );
    cargo::require_target()?;
    let module = cargo::compile(&library, profile)?;

    let folder = library.folder.join("dist");
    if let Err(error) = fs::remove_dir_all(&folder)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(error).with_context(|| format!("cannot replace {}", folder.display()));
    }
    Bindgen::new()
        .input_path(&module)
        .web(true)?
        .typescript(false)
        .omit_default_module_path(false)
        .remove_name_section(profile == Profile::Small)
        .remove_producers_section(true)
        .generate(&folder)
        .with_context(|| format!("cannot make JavaScript for {}", module.display()))?;
    for file in files_under(&sources)? {
        let copy = folder.join(file.strip_prefix(&sources)?);
        ensure!(!copy.exists(), "{} has the name of a built file: rename it", file.display());
        fs::create_dir_all(copy.parent().unwrap_or(&folder))
            .and_then(|()| fs::copy(&file, &copy))
            .with_context(|| format!("cannot copy {} to {}", file.display(), copy.display()))?;
    }
    Ok(Page { folder })
}

impl Page {
    /// The folder to serve.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Measures the files in [`Page::folder`].
    pub fn size(&self) -> Result<Size> {
        let mut size = Size::default();
        for file in files_under(&self.folder)? {
            let bytes =
                fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let mut gzipped = GzEncoder::new(&bytes[..], Compression::default());
            size.plain += bytes.len() as u64;
            size.gzipped += io::copy(&mut gzipped, &mut io::sink())?;
        }
        Ok(size)
    }
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    for entry in entries {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}
