//! A persistent galaxy. Read `game.rs` first, then `serve.rs` and `follow.rs`. `cluster` runs one
//! on several servers.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(eprintln)]
extern crate anstream;

mod cluster;
mod follow;
mod game;
mod generate;
mod progress;
mod serve;

use std::io::ErrorKind::BrokenPipe;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result, ensure};
use clap::{Args, Parser, value_parser};
use onrep::prelude::*;
use onrep::save::{Load, SaveError};

const GAME: &str = "galaxy";
/// About 5 GB of memory when served.
const MAX_ACTORS: u64 = 10_000_000;

/// As `println!`, but a closed pipe does not stop a server that has yet to save.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        _ = writeln!(std::io::stdout(), $($text)*);
    }};
}
use say;

/// A persistent galaxy, whose orbits every client computes from the server's clock.
#[derive(Parser)]
enum Command {
    /// Write a seeded galaxy of planets, moons, stations and ships
    New {
        /// The save to write
        file: PathBuf,
        /// Star systems
        #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..))]
        systems: u32,
        /// Objects in each system, with its star
        #[arg(long, default_value_t = 500, value_parser = value_parser!(u32).range(1..))]
        objects: u32,
        /// The same seed gives the same galaxy
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Load a galaxy and print it as canonical JSON, with the load report on standard error
    Show {
        /// The save to read
        file: PathBuf,
    },
    /// Run a galaxy, saving it now and then, and on Ctrl-C
    Serve(Serve),
    /// Follow a system over QUIC, and print its positions each second
    Join {
        /// The server, such as 127.0.0.1:7777
        addr: String,
        /// What the server printed when it started; not needed on the same machine
        #[arg(long)]
        fingerprint: Option<quic::Fingerprint>,
        #[command(flatten)]
        watch: Watch,
    },
    /// Follow a system over HTTP, and print its positions each second
    Pull {
        /// The feed, such as http://127.0.0.1:8080
        url: String,
        #[command(flatten)]
        watch: Watch,
    },
    /// Fly ships and their players between several servers, kill one, and audit what is left
    ///
    /// Each server is a process on loopback, with a share of the systems and a save of its own.
    /// Each player is a QUIC client that owns a loaded ship. The audit compares the first saves with
    /// the last, and with what the players saw. The command fails unless they agree.
    Cluster(cluster::Options),
    /// One server of `cluster`, which starts it and gives it orders on standard input
    #[command(hide = true)]
    ClusterServer,
}

#[derive(Args)]
struct Serve {
    /// The save to read and write
    file: PathBuf,
    /// Where `join` connects
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    quic: String,
    /// Where `pull` asks, such as 127.0.0.1:8080; the public view is the first system
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Seconds between autosaves
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(1..))]
    autosave: u64,
    /// On stopping, write where the bytes went as a web page
    #[arg(long, value_name = "FILE.html")]
    profile: Option<PathBuf>,
}

#[derive(Args)]
struct Watch {
    /// The system to watch [default: 0]
    #[arg(long)]
    system: Option<u32>,
    /// How many of its objects to print
    #[arg(long, default_value_t = 12)]
    rows: usize,
    /// Stop after printing it this many times
    #[arg(long)]
    count: Option<u64>,
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether a reader such as `head` has had enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(SaveError::Io { file: None, error, .. }) => error.kind() == BrokenPipe,
        _ => error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == BrokenPipe),
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::New { file, systems, objects, seed } => new(&file, systems, objects, seed),
        Command::Show { file } => show(&file),
        Command::Serve(options) => serve(&options),
        Command::Join { addr, fingerprint, watch } => {
            follow::join(&addr, fingerprint, &watch, catch_ctrl_c()?)
        }
        Command::Pull { url, watch } => follow::pull(&url, &watch, catch_ctrl_c()?),
        Command::Cluster(options) => cluster::run(&options, catch_ctrl_c()?),
        Command::ClusterServer => cluster::serve(),
    }
}

fn new(file: &Path, systems: u32, objects: u32, seed: u64) -> Result<()> {
    let actors = u64::from(systems) * u64::from(objects);
    ensure!(
        actors <= MAX_ACTORS,
        "{actors} objects is past {MAX_ACTORS}; lower --systems or --objects"
    );
    let mut server = Server::new(&game::protocol()?, ServerConfig::default());
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut progress = progress::of("generating");
    for system in 0..systems {
        generate::add_system(server.world_mut(), &mut rng, system, objects)?;
        progress((system + 1) as f32 / systems as f32);
    }
    server.snapshot().on_progress(progress::of("saving")).save(file)?;
    say!("wrote {actors} objects in {systems} systems to {}", file.display());
    Ok(())
}

fn show(file: &Path) -> Result<()> {
    let mut snapshot = load(file)?.snapshot();
    // On a terminal, a bar would be drawn through the text.
    if !std::io::stdout().is_terminal() {
        snapshot = snapshot.on_progress(progress::of("printing"));
    }
    Ok(snapshot.write_to(std::io::stdout().lock())?)
}

fn serve(options: &Serve) -> Result<()> {
    let write = |path: &Path, page: &str| {
        std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut server = load(&options.file)?;
    if let Some(path) = &options.profile {
        // Now, so that a bad path does not cost a whole session's profile.
        write(path, "")?;
        server.start_profiling();
    }
    let server = serve::Galaxy::new(server).run(options, catch_ctrl_c()?)?;
    if let Some(path) = &options.profile
        && let Some(profile) = server.profile()
    {
        write(path, &profile.to_html())?;
    }
    Ok(())
}

fn load(file: &Path) -> Result<Server> {
    let mut server = Server::new(&game::protocol()?, ServerConfig::default());
    let report = server.load_with(file, Load::new().on_progress(progress::of("loading")))?;
    eprintln!("{report}");
    Ok(server)
}

fn catch_ctrl_c() -> Result<&'static AtomicBool> {
    static STOP: AtomicBool = AtomicBool::new(false);
    ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed))?;
    Ok(&STOP)
}
