//! Typed commands, and the calls that they become.

use anyhow::{Context as _, Result, bail, ensure};
use onrep::ComponentRef;
use onrep::prelude::*;

use crate::answers::{PATIENCE, Question};
use crate::game::{Cell, Chest, Item, Marker, Phantom, Player};
use crate::health::{self, Health};
use crate::maps;
use crate::shop::Shop;
use crate::text::{look, note};

pub const COMMANDS: &str = "\
look       list what you can see
go X Y     walk to a square, from 0 0 to 19 19
loot SLOT  take an item from the chest, standing next to it
wave       wave to everyone
build      get a phantom block, which only you see
drag X Y   move the phantom, on your side alone
place      turn the phantom into a block for everyone
mark X Y   leave yourself a marker
travel MAP take everyone to the yard or the market
buy ITEM   buy a sword or a potion at the market, with gold from the chest
value SLOT ask what an item in your bag is worth
bomb X Y   bomb a block or a player, from up to 3 squares away; it hurts all next to it
mend [X Y] mend yourself, or a block that you built
restore    put back the map's destroyed blocks
quit       leave";

/// Runs a command in a client's world. For a call with a reply, it gives what to wait for.
pub fn run(world: &mut World, line: &str) -> Result<Option<Question>> {
    let me = world.iter::<Player>().map(|(player, _)| player).find(|it| world.is_mine(*it));
    let me = me.context("you are not in the game yet")?;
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
        ["mark", x, y] => {
            _ = world.spawn_with(Marker { at: cell(x, y)? }, maps::on_this_map(world))?
        }
        ["travel", map] => world.call(me).travel(map.into())?,
        ["buy", item] => {
            let shop =
                first::<Shop>(world).context("there is no shop; type `travel market` first")?;
            let item = match item.to_lowercase().as_str() {
                "sword" => Item::Sword,
                "potion" => Item::Potion,
                _ => bail!("the shop sells a sword or a potion, as in `buy sword`"),
            };
            let reply = world.call(me).buy(shop, item)?.timeout(PATIENCE);
            return Ok(Some(Question::Buy { me, shop, reply }));
        }
        ["value", slot] => {
            let slot = slot.parse().ok().context("a slot is a number, as in `value 0`")?;
            let reply = world.call(me).value(slot)?.timeout(PATIENCE);
            return Ok(Some(Question::Value { slot, reply }));
        }
        ["bomb", x, y] => {
            let target = target(world, me, cell(x, y)?)?;
            world.call(me).bomb(target)?;
        }
        // One call, on two types of actor.
        ["mend"] => world.call_component::<Health>(me).mend()?,
        ["mend", x, y] => {
            let target = target(world, me, cell(x, y)?)?;
            ensure!(world.is_mine(target.actor()), "you can mend only what you built");
            world.call_component::<Health>(target).mend()?;
        }
        ["restore"] => world.call(me).restore()?,
        ["help"] => note(world, COMMANDS.into()),
        _ => bail!("{:?} is not a command; these are:\n{COMMANDS}", line.trim()),
    }
    Ok(None)
}

/// Something with a `Health` on a square, other than this client's player.
fn target(world: &World, me: Ref<Player>, at: Cell) -> Result<ComponentRef<Health>> {
    let found = health::within(world, at, 0).into_iter().find(|it| it.actor() != me.any());
    found.context("there is no block or other player on that square")
}

pub fn first<T: Actor>(world: &World) -> Option<Ref<T>> {
    world.iter::<T>().map(|(actor, _)| actor).next()
}

fn cell(x: &str, y: &str) -> Result<Cell> {
    let (Ok(x), Ok(y)) = (x.parse(), y.parse()) else {
        bail!("a square is two whole numbers, such as `4 5`");
    };
    Ok([x, y])
}
