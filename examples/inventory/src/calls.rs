//! What a player can ask the server to do. The server and every client share this file.

use onrep::ComponentRef;
use onrep::prelude::*;

use crate::game::{Block, Cell, Chest, Item, Phantom, Player, distance, is_free};
use crate::health::{self, Health};
use crate::maps;
use crate::shop::{Receipt, Shop};
use crate::text::note;

#[onrep::rpcs]
impl Player {
    #[server(reliable, validate = can_go)]
    fn go(&mut self, _: &mut Context<Self>, to: Cell) {
        self.at = to;
    }

    fn can_go(&self, cx: &Context<Self>, to: &Cell) -> Verdict {
        Verdict::require(is_free(cx, *to), "that square is taken, or off the map")
    }

    /// Moves one item from a chest to the first empty slot of the bag.
    #[server(reliable, validate = can_loot)]
    fn loot(&mut self, cx: &mut Context<Self>, chest: Ref<Chest>, slot: usize) {
        if let Some(empty) = self.bag.iter_mut().find(|slot| slot.is_none()) {
            *empty = cx[chest].slots[slot].take();
        }
    }

    /// A client can send any arguments, so this checks all that `loot` relies on.
    fn can_loot(&self, cx: &Context<Self>, chest: &Ref<Chest>, slot: &usize) -> Verdict {
        let Ok(chest) = cx.get(*chest) else { return Verdict::drop("there is no such chest") };
        if distance(self.at, chest.at) > 1 {
            Verdict::drop("the chest is out of reach")
        } else if chest.slots.get(*slot).is_none_or(Option::is_none) {
            Verdict::drop("there is nothing in that slot")
        } else {
            Verdict::require(self.bag.contains(&None), "your bag is full")
        }
    }

    /// A client cannot multicast, so it asks the server to.
    #[server(reliable, validate = anyone)]
    fn wave(&mut self, cx: &mut Context<Self>) {
        cx.call_self().play_wave().ok();
    }

    fn anyone(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    #[multicast(reliable)]
    fn play_wave(&mut self, cx: &mut Context<Self>) {
        note(cx, format!("{} waves", self.name));
    }

    /// Gives this player a phantom, which they move on their own side.
    #[server(reliable, validate = can_build)]
    fn build(&mut self, cx: &mut Context<Self>) {
        let options = maps::on_this_map(cx).owner(cx.this());
        cx.spawn_with(Phantom { at: self.at }, options).ok();
    }

    fn can_build(&self, cx: &Context<Self>) -> Verdict {
        let is_mine = |phantom| cx.owner(phantom) == Some(cx.this().into());
        let building = cx.iter::<Phantom>().any(|(phantom, _)| is_mine(phantom));
        Verdict::require(!building, "place the phantom that you have first")
    }

    /// Runs on the owner alone.
    #[client(reliable)]
    fn tell(&mut self, cx: &mut Context<Self>, text: String) {
        note(cx, text);
    }

    // An actor's calls are in one block. The rules and validators of these are in files of their own.

    /// A call with a return type gives its caller a `Reply`.
    #[server(reliable, validate = can_buy)]
    fn buy(&mut self, cx: &mut Context<Self>, shop: Ref<Shop>, item: Item) -> Receipt {
        cx[shop].sell(self, item)
    }

    /// With no body, it reaches `server.rs` as an event, with a `Responder` to answer it later.
    #[server(reliable, validate = can_value)]
    fn value(&mut self, cx: &mut Context<Self>, slot: usize) -> u16;

    /// The target is anything with a `Health`.
    #[server(reliable, validate = can_bomb)]
    fn bomb(&mut self, cx: &mut Context<Self>, target: ComponentRef<Health>) {
        // This player is busy while its handler runs, so an explosion here would miss it.
        cx.defer(move |world| health::explode(world, target));
    }

    /// Takes everyone to another map.
    #[server(reliable, validate = can_travel)]
    fn travel(&mut self, cx: &mut Context<Self>, map: String);

    /// Puts back the map's destroyed blocks.
    #[server(reliable, validate = can_restore)]
    fn restore(&mut self, cx: &mut Context<Self>);
}

#[onrep::rpcs]
impl Phantom {
    /// The server takes this call from the phantom's owner only.
    #[server(reliable, validate = can_place)]
    fn place(&mut self, cx: &mut Context<Self>, at: Cell) {
        let this = cx.this();
        cx.despawn(this).ok();
        let mut options = maps::on_this_map(cx);
        if let Some(builder) = cx.caller() {
            options = options.owner(builder);
        }
        cx.spawn_with(Block::new(at), options).ok();
    }

    fn can_place(&self, cx: &Context<Self>, at: &Cell) -> Verdict {
        Verdict::require(is_free(cx, *at), "that square is taken, or off the map")
    }
}
