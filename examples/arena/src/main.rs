//! A small top-down shooter that shows prediction, interpolation, lag compensation, predicted shots
//! and effects in step, a kill-cam and replays.
//!
//! Read `game.rs` first, then `server.rs` and `pilot.rs`. For replays, read `recorder.rs`,
//! `viewer.rs` and `kill_cam.rs`. The rest is bots, keys and drawing. Live play, the kill-cam and
//! replays all give their events to `sparks.rs`, and their world to `draw.rs`.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println, eprintln)]
extern crate anstream;

mod bot;
mod draw;
mod game;
mod hud;
mod kill_cam;
mod pilot;
mod recorder;
mod server;
mod sparks;
#[cfg(test)]
mod tests;
mod viewer;
mod window;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use std::{fs, process, thread};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, Subcommand};
use onrep::link::{self, Conditioned, Conditions};
use onrep::prelude::*;
use onrep::replay::Sink;
use parking_lot::Mutex;

use crate::kill_cam::KillCam;
use crate::pilot::Pilot;
use crate::recorder::Recorder;
use crate::server::Arena;
use crate::viewer::Viewer;

const GAME: &str = "arena";
const LOCAL: &str = "127.0.0.1:7777";

/// Set by Ctrl-C, and by whichever of the two loops ends first.
static STOP: AtomicBool = AtomicBool::new(false);

/// A small top-down shooter. With no command, it hosts a game with three bots.
///
/// When you die, a kill-cam shows how, and Enter skips it. The window lists the other keys.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// How many bots to add [default: 3 with no command, otherwise 0]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(..=256))]
    bots: Option<u16>,
    /// On exit, write where the server's bytes went to this page
    #[arg(long, global = true, value_name = "FILE.html")]
    profile: Option<PathBuf>,
    /// Write a replay, with a marker for each kill: of everything on a server, and with `join` of
    /// what you are sent
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Mode {
    /// Run a server, and play on it
    Host {
        /// Where to listen; 0.0.0.0:7777 lets other machines in
        #[arg(default_value = LOCAL)]
        addr: String,
    },
    /// Run a server with no window
    Dedicated {
        /// Where to listen, such as 127.0.0.1:7777
        addr: String,
    },
    /// Play on a server
    Join {
        /// The server, such as 127.0.0.1:7777
        addr: String,
        /// What the server printed when it started; not needed on the same machine
        #[arg(long)]
        fingerprint: Option<quic::Fingerprint>,
    },
    /// Watch a replay
    ///
    /// Space pauses, Up and Down change the speed, Left and Right seek by 5 s, Home restarts, P and
    /// N go to the previous and the next kill, F chooses whom to follow, and a click on the
    /// timeline seeks.
    Replay {
        /// A file that --record wrote
        file: PathBuf,
    },
}

fn main() {
    exit(run(Cli::parse()))
}

fn exit(result: Result<()>) -> ! {
    let Err(error) = result else { process::exit(0) };
    eprintln!("error: {error:#}");
    process::exit(1)
}

fn run(Cli { mode, bots, profile, record }: Cli) -> Result<()> {
    let bots = 0..bots.unwrap_or(if mode.is_none() { 3 } else { 0 });
    let mode = mode.unwrap_or(Mode::Host { addr: LOCAL.into() });
    let (protocol, windowed) = (game::protocol()?, !matches!(mode, Mode::Dedicated { .. }));
    ctrlc::set_handler(|| STOP.store(true, Relaxed))?;

    let mut client_recorder = None;
    // The person's link has conditions laid over it, for the lag and loss keys.
    let (arena, person, bots): (_, _, Vec<_>) = match mode {
        Mode::Replay { file } => {
            ensure!(
                bots.is_empty() && profile.is_none() && record.is_none(),
                "--bots, --profile and --record need a live game; leave them out of `replay`"
            );
            let viewer = Viewer::open(&protocol, &file)?;
            window::open(hud::REPLAY_CANVAS, async move {
                window::watch(viewer).await;
                exit(Ok(()));
            });
            return Ok(());
        }
        Mode::Host { addr } | Mode::Dedicated { addr } => {
            let mut arena = Arena::new(&protocol, pinned::listen(GAME, &addr)?)?;
            if let Some(path) = &profile {
                // Better to fail now than after the game.
                write_page(path, "")?;
                arena.server.start_profiling();
            }
            if let Some(path) = record {
                arena.recorder = Some(Recorder::new(arena.server.record(Sink::file(path)?)));
            }
            let person = windowed.then(|| {
                let (ours, theirs, control) = link::simulated(Conditions::default());
                arena.server.add_connection(ours);
                (Client::new(&protocol, theirs, ClientConfig::default()), control)
            });
            let bots = bots.map(|_| arena.connect_local()).collect();
            (Some(Arc::new(Mutex::new(arena))), person, bots)
        }
        Mode::Join { addr, fingerprint } => {
            ensure!(
                profile.is_none(),
                "--profile needs a server; give it to `host` or `dedicated`"
            );
            let connect = || pinned::connect(GAME, &addr, fingerprint);
            let (connection, control) = Conditioned::new(connect()?, Conditions::default());
            let mut person = Client::new(&protocol, connection, ClientConfig::default());
            if let Some(path) = record {
                client_recorder = Some(Recorder::new(person.record(Sink::file(path)?)));
            }
            let bots =
                bots.map(|_| Ok(Client::new(&protocol, connect()?, ClientConfig::default())));
            (None, Some((person, control)), bots.collect::<Result<_>>()?)
        }
    };

    // On a thread of its own, so that a slow window does not slow the game for others.
    let (start, shared) = (Instant::now(), arena.clone());
    let background = thread::spawn(move || {
        let result = tick_until_stopped(start, shared.as_deref(), bots);
        STOP.store(true, Relaxed);
        result
    });
    let hosted = arena.clone();
    let finish = move || {
        background.join().map_err(|_| anyhow!("the server's thread panicked"))??;
        let Some(arena) = hosted else { return Ok(()) };
        let mut arena = arena.lock();
        let recorded = arena.recorder.take().map_or(Ok(()), Recorder::finish);
        arena.server.shutdown("the game is over");
        let Some((path, profile)) = profile.zip(arena.server.profile()) else { return recorded };
        println!("{profile}");
        write_page(&path, &profile.to_html()).and(recorded)
    };
    let Some((mut client, link)) = person else {
        drop(arena);
        return finish();
    };
    window::open(hud::CANVAS, async move {
        let kill_cam = KillCam::new(&protocol, &mut client);
        let pilot = Pilot::new(client);
        let played =
            window::play(start, pilot, kill_cam, link, arena, client_recorder.as_mut()).await;
        STOP.store(true, Relaxed);
        // `exit` drops nothing, so a recording has to be finished first.
        let recorded = client_recorder.map_or(Ok(()), Recorder::finish);
        exit(finish().and(recorded).and(played));
    });
    Ok(())
}

fn write_page(path: &Path, html: &str) -> Result<()> {
    fs::write(path, html).with_context(|| format!("cannot write the profile to {}", path.display()))
}

fn tick_until_stopped(
    start: Instant,
    arena: Option<&Mutex<Arena>>,
    bots: Vec<Client>,
) -> Result<()> {
    let mut bots: Vec<_> = bots.into_iter().map(Pilot::new).collect();
    let mut ticks = FixedStep::new(game::TICK);
    while !STOP.load(Relaxed) {
        thread::sleep(ticks.until_next(start.elapsed()));
        if ticks.tick(start.elapsed()) {
            arena.map_or(Ok(()), |arena| arena.lock().tick(start.elapsed()))?;
            for bot in &mut bots {
                bot.frame(start.elapsed(), bot::decide)?;
            }
        }
    }
    Ok(())
}
