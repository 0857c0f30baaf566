//! The command that builds a page: `cargo run -p onrep-page -- arena`.

use std::process::ExitCode;

use clap::Parser;
use onrep_page::Profile;

/// Builds a package of this workspace into a web page, in the package's dist/ folder.
#[derive(Parser)]
struct Arguments {
    /// A package that has a cdylib and a page/ folder
    package: String,
    /// Build sooner, and keep assertions and function names. The page is several times larger
    #[arg(long)]
    quick: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let profile = if arguments.quick { Profile::Quick } else { Profile::Small };
    let page = onrep_page::build(&arguments.package, profile)?;
    let size = page.size()?;
    println!(
        "Built {}: {} KB, {} KB gzipped",
        page.folder().display(),
        size.plain.div_ceil(1000),
        size.gzipped.div_ceil(1000)
    );
    Ok(())
}
