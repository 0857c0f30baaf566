//! The two clients. Both keep an ordinary world, so they print it with the same code.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::{Start, http};

use crate::game::{self, Moon, Planet, Ship, Star, Station};
use crate::{GAME, Watch, say};

const FRAME: Duration = Duration::from_millis(20);
const BETWEEN_PRINTS: Duration = Duration::from_secs(1);

struct Screen<'a> {
    watch: &'a Watch,
    stop: &'a AtomicBool,
    start: Instant,
    due: Duration,
    printed: u64,
}

impl<'a> Screen<'a> {
    fn new(watch: &'a Watch, stop: &'a AtomicBool) -> Self {
        Self { watch, stop, start: Instant::now(), due: Duration::ZERO, printed: 0 }
    }

    fn is_open(&self) -> bool {
        !self.stop.load(Ordering::Relaxed) && self.watch.count.is_none_or(|it| self.printed < it)
    }

    fn tell(&self, world: &World, event: &ClientEvent) {
        match event {
            ClientEvent::Connected { start: Start::Resumed, .. } => eprintln!("resumed"),
            ClientEvent::Connected { start: Start::NewWorld, .. } => {
                eprintln!("the server restarted")
            }
            ClientEvent::Changed(actor) => {
                if let Some((name, Some(orbit))) = game::describe(world, *actor)
                    && let Some((around, _)) = game::describe(world, orbit.around)
                {
                    say!("{name} now orbits {around}");
                }
            }
            _ => {}
        }
    }

    fn draw(&mut self, world: &World, synced: bool) -> Result<()> {
        // A sync that is over within a second is not worth a line.
        let due = if synced { self.due } else { self.due + BETWEEN_PRINTS };
        if self.start.elapsed() < due {
            return Ok(());
        }
        if !synced {
            self.due = self.start.elapsed();
            eprintln!("waiting for the server: {} objects so far", world.len());
            return Ok(());
        }
        self.due = self.start.elapsed() + BETWEEN_PRINTS;
        self.printed += 1;
        Ok(print_system(world, self.watch.rows)?)
    }
}

fn print_system(world: &World, rows: usize) -> std::io::Result<()> {
    use std::io::Write;
    fn all<T: Actor>(world: &World, kind: &'static str) -> Vec<(AnyRef, &'static str)> {
        world.iter::<T>().map(|(actor, _)| (actor.any(), kind)).collect()
    }
    let mut objects = [
        all::<Star>(world, "star"),
        all::<Planet>(world, "planet"),
        all::<Moon>(world, "moon"),
        all::<Station>(world, "station"),
        all::<Ship>(world, "ship"),
    ]
    .concat();
    objects.sort_unstable();
    let star = world.iter::<Star>().next();
    let title =
        star.map_or("no star".into(), |(_, it)| format!("system {}, {}", it.system, it.name));
    let time = world.time().as_secs_f64();
    let mut out = std::io::stdout().lock();
    writeln!(out, "{title}: {} objects at {time:.3} s, in thousands of km", objects.len())?;
    for &(object, kind) in objects.iter().take(rows) {
        let name = game::describe(world, object).map_or("", |(name, _)| name);
        match game::position(world, object) {
            Some([x, y]) => writeln!(out, "  {kind:8}{name:18}{x:12.1}{y:12.1}")?,
            None => writeln!(out, "  {kind:8}{name:18}  adrift")?,
        }
    }
    Ok(())
}

pub fn join(
    addr: &str,
    fingerprint: Option<quic::Fingerprint>,
    watch: &Watch,
    stop: &AtomicBool,
) -> Result<()> {
    let config = ClientConfig::default().token(game::token(watch.system.unwrap_or(0)));
    let connect = || pinned::connect(GAME, addr, fingerprint);
    let mut client = Client::new(&game::protocol()?, connect()?, config);
    let mut screen = Screen::new(watch, stop);
    while screen.is_open() {
        client.receive(screen.start.elapsed());
        while let Some(event) = client.next_event() {
            match event {
                ClientEvent::Interrupted(reason) => {
                    eprintln!("{reason}; reconnecting");
                    client.reconnect(connect()?);
                }
                ClientEvent::Disconnected(reason) if reason.kind() == DisconnectKind::Shutdown => {
                    eprintln!("{reason}");
                    return Ok(());
                }
                ClientEvent::Disconnected(reason) => bail!("{reason}"),
                event => screen.tell(client.world(), &event),
            }
        }
        screen.draw(client.world(), client.is_synced())?;
        client.send(screen.start.elapsed());
        std::thread::sleep(FRAME);
    }
    Ok(())
}

pub fn pull(url: &str, watch: &Watch, stop: &AtomicBool) -> Result<()> {
    let mut config = http::ClientConfig::default();
    if let Some(system) = watch.system {
        config = config.token(game::token(system));
    }
    let mut client = http::Client::new(&game::protocol()?, url, config)?;
    let mut screen = Screen::new(watch, stop);
    while screen.is_open() {
        match client.receive(screen.start.elapsed()) {
            Err(error) if screen.printed > 0 => eprintln!("{error}; trying again"),
            received => received?,
        }
        while let Some(event) = client.next_event() {
            screen.tell(client.world(), &event);
        }
        screen.draw(client.world(), client.is_synced())?;
        client.wait(FRAME);
    }
    Ok(())
}
