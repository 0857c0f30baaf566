//! The command: a server, a window, bots or a replay, as the command line asks.

pub(crate) mod bot;
mod cli;
mod dedicated;
mod draw;
mod hud;
pub(crate) mod names;
mod prometheus;
pub(crate) mod recorder;
pub(crate) mod rules;
pub(crate) mod server;
pub(crate) mod steering;
pub(crate) mod web;
mod window;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use onrep::link::{self, Conditions};
use onrep::prelude::*;
use onrep::replay::Sink;
use parking_lot::Mutex;

use self::cli::{Cli, LOCAL, Mode};
use self::dedicated::Dedicated;
use self::recorder::Recorder;
use self::server::Arena;
use crate::game;
use crate::invitation::BUILD_COMMAND;
use crate::pilot::Pilot;
use crate::session::Session;
use crate::viewer::Viewer;

const GAME: &str = "arena";

/// Set by a signal, and by whichever of the two loops ends first.
static STOP: AtomicBool = AtomicBool::new(false);
/// How many times Ctrl-C or SIGTERM has come.
static SIGNALS: AtomicU32 = AtomicU32::new(0);

/// A server in another process.
#[derive(Clone)]
struct Remote {
    addr: String,
    fingerprint: Option<quic::Fingerprint>,
}

impl Remote {
    fn connect(&self) -> Result<quic::Connection> {
        pinned::connect(GAME, &self.addr, self.fingerprint)
    }
}

/// Who plays in this process, and where their server is.
#[derive(Default)]
struct Game {
    arena: Option<Arena>,
    dedicated: Option<Dedicated>,
    remote: Option<Remote>,
    person: Option<Session>,
    /// Of what the person is sent.
    recorder: Option<Recorder>,
    bots: Vec<Client>,
}

/// Runs the `arena` command, and ends the process.
pub fn main() -> ! {
    exit(run(Cli::parse()))
}

fn exit(result: Result<()>) -> ! {
    let Err(error) = result else { process::exit(0) };
    eprintln!("error: {error:#}");
    process::exit(1)
}

/// A server that `drains` does so at the first signal, and stops at the second.
fn catch_signals(drains: bool) -> Result<()> {
    ctrlc::set_handler(move || {
        let count = SIGNALS.fetch_add(1, Relaxed) + 1;
        if drains && count == 1 {
            return;
        }
        let was_stopping = STOP.swap(true, Relaxed);
        // Or a loop that has hung would outlive every signal but SIGKILL.
        if was_stopping && count > 2 {
            exit(Err(anyhow!("ended by repeated signals, so a recording may be incomplete")));
        }
    })?;
    Ok(())
}

fn run(cli: Cli) -> Result<()> {
    let protocol = game::protocol()?;
    catch_signals(matches!(cli.mode, Some(Mode::Dedicated(_))))?;
    let has_player = matches!(cli.mode, None | Some(Mode::Host { .. } | Mode::Join { .. }));
    ensure!(has_player || cli.name.is_none(), "--name needs a player; give it to `host` or `join`");

    let game = match &cli.mode {
        None => serve(&cli, &protocol, pinned::listen(GAME, LOCAL)?)?,
        Some(Mode::Host { addr }) => serve(&cli, &protocol, pinned::listen(GAME, addr)?)?,
        Some(Mode::Dedicated(options)) => serve_dedicated(&cli, &protocol, options)?,
        Some(Mode::Web(options)) => serve(&cli, &protocol, web::serve(GAME, options)?)?,
        Some(Mode::Join { addr, fingerprint, ticket }) => {
            let remote = Remote { addr: addr.clone(), fingerprint: *fingerprint };
            join(&cli, &protocol, remote, ticket.as_deref())?
        }
        Some(Mode::Replay { file }) => return replay(&cli, &protocol, file),
    };
    play(game, cli.profile)
}

fn bot_count(cli: &Cli) -> u16 {
    cli.bots.unwrap_or(if matches!(cli.mode, None | Some(Mode::Web(_))) { 3 } else { 0 })
}

fn serve(cli: &Cli, protocol: &Protocol, listener: quic::Listener) -> Result<Game> {
    let mut arena = Arena::new(protocol, process::id().into())?;
    arena.server.listen(listener);
    if let Some(path) = &cli.profile {
        // Better to fail now than after the game.
        write_page(path, "")?;
        arena.server.start_profiling();
    }
    if let Some(path) = &cli.record {
        arena.recorder = Some(Recorder::new(arena.server.record(Sink::file(path)?)));
    }
    if matches!(cli.mode, Some(Mode::Web(_))) {
        let hint = format!("if that was the page, build it again: {BUILD_COMMAND}");
        arena.mismatch_hint = Some(hint);
    }
    let person = matches!(cli.mode, None | Some(Mode::Host { .. })).then(|| {
        let (ours, theirs, control) = link::simulated(Conditions::default());
        arena.server.add_connection(ours);
        Session::with_link(protocol, theirs, control, cli.name.as_deref().unwrap_or_default())
    });
    let bots = (0..bot_count(cli)).map(|_| arena.connect_local()).collect::<Result<_>>()?;
    Ok(Game { arena: Some(arena), person, bots, ..Game::default() })
}

fn serve_dedicated(cli: &Cli, protocol: &Protocol, options: &dedicated::Options) -> Result<Game> {
    let tickets = options.tickets()?;
    ensure!(
        tickets.is_none() || bot_count(cli) == 0,
        "bots would take ids that tickets may name; leave out --bots"
    );
    let listener = pinned::listen(GAME, &options.addr)?;
    let identity = listener.identity_handle();
    let mut game = serve(cli, protocol, listener)?;
    if let Some(arena) = &mut game.arena {
        arena.tickets = tickets;
    }
    game.dedicated = Some(Dedicated::start(options, identity)?);
    Ok(game)
}

fn join(cli: &Cli, protocol: &Protocol, remote: Remote, ticket: Option<&str>) -> Result<Game> {
    ensure!(
        cli.profile.is_none(),
        "--profile needs a server; give it to `host`, `dedicated` or `web`"
    );
    let token = ticket.or(cli.name.as_deref()).unwrap_or_default();
    let mut person = Session::new(protocol, remote.connect()?, token);
    let sink = cli.record.as_ref().map(Sink::file).transpose()?;
    let recorder = sink.map(|sink| Recorder::new(person.pilot.client.record(sink)));
    let bot = |_| Ok(Client::new(protocol, remote.connect()?, ClientConfig::default()));
    let bots = (0..bot_count(cli)).map(bot).collect::<Result<_>>()?;
    Ok(Game { remote: Some(remote), person: Some(person), recorder, bots, ..Game::default() })
}

fn replay(cli: &Cli, protocol: &Protocol, file: &Path) -> Result<()> {
    ensure!(
        bot_count(cli) == 0 && cli.profile.is_none() && cli.record.is_none(),
        "--bots, --profile and --record need a live game; leave them out of `replay`"
    );
    let viewer = Viewer::open(protocol, file)?;
    window::open(hud::REPLAY_CANVAS, async move {
        window::watch(viewer).await;
        exit(Ok(()));
    });
    Ok(())
}

fn play(game: Game, profile: Option<PathBuf>) -> Result<()> {
    let Game { arena, mut dedicated, remote, person, mut recorder, bots } = game;
    let arena = arena.map(|arena| Arc::new(Mutex::new(arena)));
    let start = Instant::now();

    // On a thread of its own, so that a slow window does not slow the game for others.
    let shared = arena.clone();
    let bots_remote = remote.clone();
    let background = thread::spawn(move || {
        let result =
            tick_until_stopped(start, shared.as_deref(), dedicated.as_mut(), bots_remote, bots);
        STOP.store(true, Relaxed);
        result.map(|()| dedicated)
    });
    let hosted = arena.clone();
    let finish = move || {
        let dedicated =
            background.join().map_err(|_| anyhow!("the server's thread panicked"))??;
        // This drops the server, which waits for its clients to hear of the end.
        let closed = hosted.map_or(Ok(()), |arena| close(&mut arena.lock(), profile));
        if let Some(dedicated) = dedicated {
            dedicated.finish();
        }
        closed
    };
    let Some(session) = person else {
        drop(arena);
        return finish();
    };
    window::open(hud::CANVAS, async move {
        let played = window::play(start, session, arena, remote, recorder.as_mut()).await;
        STOP.store(true, Relaxed);
        // `exit` drops nothing, so a recording has to be finished first.
        let recorded = recorder.map_or(Ok(()), Recorder::finish);
        exit(finish().and(recorded).and(played));
    });
    Ok(())
}

/// Ends the match, and writes its recording and its profile.
fn close(arena: &mut Arena, profile: Option<PathBuf>) -> Result<()> {
    let recorded = arena.recorder.take().map_or(Ok(()), Recorder::finish);
    arena.server.shutdown("the game is over");
    let Some((path, profile)) = profile.zip(arena.server.profile()) else { return recorded };
    println!("{profile}");
    write_page(&path, &profile.to_html()).and(recorded)
}

fn write_page(path: &Path, html: &str) -> Result<()> {
    fs::write(path, html).with_context(|| format!("cannot write the profile to {}", path.display()))
}

fn tick_until_stopped(
    start: Instant,
    arena: Option<&Mutex<Arena>>,
    mut dedicated: Option<&mut Dedicated>,
    remote: Option<Remote>,
    bots: Vec<Client>,
) -> Result<()> {
    let mut bots: Vec<_> = bots.into_iter().map(Pilot::new).collect();
    let mut ticks = FixedStep::new(rules::TICK);
    while !STOP.load(Relaxed) {
        thread::sleep(ticks.until_next(start.elapsed()));
        if ticks.tick(start.elapsed()) {
            if let Some(arena) = arena {
                let mut arena = arena.lock();
                let now = start.elapsed();
                arena.tick(now)?;
                if let Some(dedicated) = &mut dedicated {
                    dedicated.report(&arena, start.elapsed() - now);
                    if dedicated.is_over(&mut arena, now, SIGNALS.load(Relaxed) > 0) {
                        break;
                    }
                }
            }
            for bot in &mut bots {
                run_bot(bot, start.elapsed(), remote.as_ref())?;
            }
        }
    }
    Ok(())
}

fn run_bot(bot: &mut Pilot, now: Duration, remote: Option<&Remote>) -> Result<()> {
    for event in bot.frame(now, bot::decide)? {
        match (event, remote) {
            (ClientEvent::Interrupted(_), Some(remote)) => bot.client.reconnect(remote.connect()?),
            (ClientEvent::Disconnected(reason), _) => bail!("disconnected: {reason}"),
            _ => {}
        }
    }
    Ok(())
}
