//! A shop that answers: the rules behind the calls `Player::buy` and `Player::value`.

use std::time::Duration;

use onrep::Responder;
use onrep::prelude::*;

use crate::game::{Item, Player};

/// Stands for slow work, such as a query to a database.
const VALUING_TIME: Duration = Duration::from_millis(300);

#[derive(Actor, Default)]
pub struct Shop {
    #[rep]
    pub stock: Vec<Item>,
}

/// The answer to `buy`.
#[derive(Replicate)]
pub struct Receipt {
    pub item: Item,
    pub price: u16,
}

fn price(item: Item) -> u16 {
    match item {
        Item::Sword => 30,
        Item::Potion => 10,
        Item::Gold(coins) => coins,
    }
}

impl Shop {
    /// Relies on `can_buy`.
    pub fn sell(&mut self, buyer: &mut Player, item: Item) -> Receipt {
        if let Some(shelf) = self.stock.iter().position(|stocked| *stocked == item) {
            self.stock.remove(shelf);
        }
        buyer.pay(price(item));
        if let Some(empty) = buyer.bag.iter_mut().find(|slot| slot.is_none()) {
            *empty = Some(item);
        }
        Receipt { item, price: price(item) }
    }
}

impl Player {
    /// The reason for a drop reaches the caller, in the reply.
    pub fn can_buy(&self, cx: &Context<Self>, shop: &Ref<Shop>, item: &Item) -> Verdict {
        let Ok(shop) = cx.get(*shop) else { return Verdict::drop("there is no such shop") };
        let price = price(*item);
        if !shop.stock.contains(item) {
            Verdict::drop("that is sold out")
        } else if self.gold() < price {
            Verdict::drop(format!("that costs {price} gold, and you have {}", self.gold()))
        } else {
            Verdict::require(self.bag.contains(&None), "your bag is full")
        }
    }

    pub fn can_value(&self, _: &Context<Self>, slot: &usize) -> Verdict {
        let is_filled = self.bag.get(*slot).is_some_and(Option::is_some);
        Verdict::require(is_filled, "there is nothing in that slot")
    }

    /// All the gold in the bag.
    pub fn gold(&self) -> u16 {
        let coins =
            |slot: &Option<Item>| if let Some(Item::Gold(coins)) = slot { *coins } else { 0 };
        self.bag.iter().map(coins).sum()
    }

    fn pay(&mut self, mut owed: u16) {
        for slot in &mut self.bag {
            if let Some(Item::Gold(coins)) = *slot {
                let paid = coins.min(owed);
                owed -= paid;
                *slot = (paid < coins).then_some(Item::Gold(coins - paid));
            }
        }
    }
}

/// Answers `value` from another thread, while the server goes on ticking. `Limits::replies` bounds how
/// many of these a client can have waiting.
pub fn value_later(item: Item, responder: Responder<u16>) {
    std::thread::spawn(move || {
        std::thread::sleep(VALUING_TIME);
        responder.send(price(item));
    });
}
