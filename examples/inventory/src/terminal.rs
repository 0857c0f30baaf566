//! The game across terminals. One loop serves a dedicated server, a listen server and a client.

use std::io::BufRead;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use onrep::FixedStep;

use crate::client::GameClient;
use crate::commands::COMMANDS;
use crate::server::GameServer;
use crate::text::look;

/// Commands that are piped in are spaced this far apart, so that each sees the last one's effect.
const PAUSE: Duration = Duration::from_millis(200);
const SERVER_COMMANDS: &str = "look       list the world\nquit       shut down";

pub fn play(
    mut game: Option<GameServer>,
    mut player: Option<GameClient>,
) -> Result<Option<GameServer>> {
    let (input, interrupted) = (read_lines(), catch_ctrl_c()?);
    println!("{}", if player.is_some() { COMMANDS } else { SERVER_COMMANDS });
    let (start, mut steps, mut ready) = (Instant::now(), FixedStep::new(crate::TICK), PAUSE);
    while !interrupted.load(Ordering::Relaxed) && !player.as_ref().is_some_and(|it| it.is_over) {
        std::thread::sleep(steps.until_next(start.elapsed()));
        let now = start.elapsed();
        if !steps.tick(now) {
            continue;
        }
        if let Some(game) = &mut game {
            game.tick(now)?.iter().for_each(|line| println!("server: {line}"));
        }
        if let Some(player) = &mut player {
            player.frame(now)?.iter().for_each(|line| println!("{line}"));
        }
        if now < ready || player.as_ref().is_some_and(|player| !player.is_ready()) {
            continue;
        }
        let line = match input.try_recv() {
            Ok(line) => line,
            // A dedicated server may well have no input at all. A player stays for its last answer.
            Err(TryRecvError::Disconnected)
                if player.as_ref().is_some_and(|it| !it.is_waiting()) =>
            {
                break;
            }
            Err(_) => continue,
        };
        ready = now + PAUSE;
        match (line.trim(), &mut player, &game) {
            ("quit", ..) => break,
            (line, Some(player), _) => player.command(line).unwrap_or_else(|why| println!("{why}")),
            ("look", _, Some(game)) => println!("{}", look(game.server.world()).join("\n")),
            _ => println!("{SERVER_COMMANDS}"),
        }
    }
    // Dropping a client or a server tells the other side why it has gone.
    Ok(game)
}

/// Reading blocks, so it has a thread of its own.
fn read_lines() -> Receiver<String> {
    let (sender, receiver) = sync_channel(1);
    std::thread::spawn(move || {
        let mut lines = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    receiver
}

fn catch_ctrl_c() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&interrupted);
    ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed))?;
    Ok(interrupted)
}
