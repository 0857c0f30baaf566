//! A player's side: typed commands become calls, and what arrives becomes lines of text.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use onrep::link::DisconnectKind;
use onrep::prelude::*;

use crate::game::{Block, Cell, Chest, Journal, Marker, Phantom, Player, Slots, label, note};

pub const COMMANDS: &str = "\
look       list what you can see
go X Y     walk to a square, from 0 0 to 19 19
loot SLOT  take an item from the chest, standing next to it
wave       wave to everyone
build      get a phantom block, which only you see
drag X Y   move the phantom, on your side alone
place      turn the phantom into a block for everyone
mark X Y   leave yourself a marker
quit       leave";

pub struct GameClient {
    pub client: Client,
    journal: Ref<Journal>,
    /// Whether the server has shut down.
    pub is_over: bool,
}

impl GameClient {
    pub fn new(mut client: Client) -> Result<Self> {
        let journal = client.world_mut().spawn(Journal::default())?;
        Ok(Self { client, journal, is_over: false })
    }

    /// Runs one frame, and gives what happened in it.
    pub fn frame(&mut self, now: Duration) -> Result<Vec<String>> {
        self.client.receive(now);
        // Updates are applied, and calls run, as events are taken.
        while let Some(event) = self.client.next_event() {
            let world = self.client.world_mut();
            match event {
                ClientEvent::Spawned(actor) => {
                    if let Some(actor) = describe(world, actor) {
                        note(world, format!("sees {actor}"));
                    }
                }
                ClientEvent::Despawned { state, reason: DespawnReason::Destroyed, .. } => {
                    if let Some(player) = state.get::<Player>() {
                        note(world, format!("{} left", player.name));
                    }
                }
                ClientEvent::Disconnected(reason) => match reason.kind() {
                    DisconnectKind::Shutdown => {
                        note(world, reason.to_string());
                        self.is_over = true;
                    }
                    DisconnectKind::Untrusted => {
                        bail!("{reason}; pass the --fingerprint that the server prints")
                    }
                    _ => bail!("disconnected: {reason}"),
                },
                _ => {}
            }
        }
        self.client.send(now);
        Ok(std::mem::take(&mut self.client.world_mut()[self.journal].lines))
    }

    /// This client's own player, once it has arrived.
    pub fn me(&self) -> Option<Ref<Player>> {
        let world = self.client.world();
        world.iter::<Player>().map(|(player, _)| player).find(|player| world.is_mine(*player))
    }

    pub fn command(&mut self, line: &str) -> Result<()> {
        let me = self.me().context("you are not in the game yet")?;
        let world = self.client.world_mut();
        let phantom = first::<Phantom>(world).context("you have no phantom; type `build` first");
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["look"] => look(world).into_iter().for_each(|line| note(world, line)),
            ["go", x, y] => world.call(me).go(cell(x, y)?)?,
            ["loot", slot] => {
                let chest = first::<Chest>(world).context("there is no chest")?;
                let slot = slot.parse().ok().context("a slot is a number, as in `loot 0`")?;
                world.call(me).loot(chest, slot)?;
            }
            ["wave"] => world.call(me).wave()?,
            ["build"] => world.call(me).build()?,
            // A write to a replica stays here, and holds until the server changes that field.
            ["drag", x, y] => world[phantom?].at = cell(x, y)?,
            ["place"] => {
                let phantom = phantom?;
                let at = world[phantom].at;
                world.call(phantom).place(at)?;
            }
            ["mark", x, y] => _ = world.spawn(Marker { at: cell(x, y)? })?,
            ["help"] => note(world, COMMANDS.into()),
            _ => bail!("{:?} is not a command; these are:\n{COMMANDS}", line.trim()),
        }
        Ok(())
    }
}

fn first<T: Actor>(world: &World) -> Option<Ref<T>> {
    world.iter::<T>().map(|(actor, _)| actor).next()
}

fn cell(x: &str, y: &str) -> Result<Cell> {
    let (Ok(x), Ok(y)) = (x.parse(), y.parse()) else {
        bail!("a square is two whole numbers, such as `4 5`");
    };
    Ok([x, y])
}

/// A line for each actor in a world, which may be the server's.
pub fn look(world: &World) -> Vec<String> {
    fn all<T: Actor>(world: &World) -> impl Iterator<Item = AnyRef> {
        world.iter::<T>().map(|(actor, _)| actor.any())
    }
    let actors = all::<Player>(world).chain(all::<Chest>(world)).chain(all::<Block>(world));
    let actors = actors.chain(all::<Phantom>(world)).chain(all::<Marker>(world));
    let mut lines: Vec<_> = actors.filter_map(|actor| describe(world, actor)).collect();
    lines.sort();
    lines
}

fn describe(world: &World, actor: AnyRef) -> Option<String> {
    fn get<T: Actor>(world: &World, actor: AnyRef) -> Option<&T> {
        world.get(world.cast(actor)?).ok()
    }
    let holding = |slots: &Slots| match slots.iter().map(label).collect::<Vec<_>>() {
        labels if labels.is_empty() => String::new(),
        labels => format!(" with {}", labels.join(", ")),
    };
    None.or(get(world, actor)
        .map(|Player { name, at, bag }| format!("{name} at {at:?}{}", holding(bag))))
        .or(get(world, actor)
            .map(|Chest { at, slots }| format!("a chest at {at:?}{}", holding(slots))))
        .or(get(world, actor).map(|Block { at }| format!("a block at {at:?}")))
        .or(get(world, actor).map(|Phantom { at }| format!("a phantom at {at:?}")))
        .or(get(world, actor).map(|Marker { at }| format!("a marker at {at:?}")))
}
