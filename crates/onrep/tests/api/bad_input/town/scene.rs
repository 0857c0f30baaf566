//! A game with replies and levels, and its messages, written from `docs/wire.md` alone.

use std::ops::{Deref, DerefMut};

use onrep::link::Channel::Ordered;
use onrep::prelude::*;
use onrep::{Level, Limits};

use crate::bad_input::scene::{Pawn, SUSPECT, Scene};
use crate::bad_input::tap::{Bits, Tap};

pub const DOCKS: Level = Level::new("docks");

#[derive(Actor, Default)]
pub struct Door {
    #[rep]
    pub swing: u8,
}

#[derive(Actor, Default)]
pub struct Shop {
    pub sales: u8,
}

/// The numbers of the types.
pub const DOOR: u64 = 0;
const SHOP: u64 = 2;

/// The position of each call.
pub const BUY: u64 = 0;
pub const ORDER: u64 = 1;
pub const POINT: u64 = 2;
pub const WEIGH: u64 = 3;
pub const NAME: u64 = 4;
pub const INITIAL: u64 = 5;
pub const WAVE: u64 = 6;

#[onrep::rpcs]
impl Shop {
    #[server(reliable, validate = allow)]
    fn buy(&mut self, _: &mut Context<Self>) -> u8 {
        self.sales = self.sales.wrapping_add(1);
        self.sales
    }

    #[server(reliable, validate = allow)]
    fn order(&mut self, cx: &mut Context<Self>) -> u8;

    #[server(reliable, validate = may_point)]
    fn point(&mut self, _: &mut Context<Self>, _door: Ref<Door>) -> u8 {
        0
    }

    #[client(reliable)]
    fn weigh(&mut self, cx: &mut Context<Self>) -> f32;

    #[client(reliable)]
    fn name(&mut self, cx: &mut Context<Self>) -> String;

    #[client(reliable)]
    fn initial(&mut self, cx: &mut Context<Self>) -> char;

    #[client(reliable)]
    fn wave(&mut self, cx: &mut Context<Self>);

    fn allow(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    fn may_point(&self, _: &Context<Self>, _: &Ref<Door>) -> Verdict {
        Verdict::Accept
    }
}

pub fn protocol(limits: Limits) -> Protocol {
    let types = Protocol::builder("town").actor::<Door>().actor::<Pawn>().actor::<Shop>();
    types.limits(limits).build().unwrap()
}

pub fn in_docks(key: &str) -> Spawn {
    Spawn::new().level_key(key).in_level(DOCKS)
}

/// A call with a reply on a shop, up to its arguments. It starts with the kind, and any era.
pub fn question_after(start: Bits, shop: u64, call: u64, number: u64) -> Bits {
    start.number(shop).bits(SHOP, 2).bits(call, 3).number(number)
}

pub fn question(shop: Ref<Shop>, call: u64, number: u64) -> Bits {
    question_after(Bits::kind(15), shop.id(), call, number)
}

/// A `Reply`, up to its value.
pub fn answer(call: u64, number: u64) -> Bits {
    Bits::kind(43).bits(SHOP, 2).bits(call, 3).number(number).bits(0, 1)
}

/// The codes of a `Reply` that has no value.
pub const GONE: u64 = 2;
pub const NOT_OWNER: u64 = 3;
pub const BUSY: u64 = 5;
pub const DROPPED: u64 = 7;

pub fn failure(call: u64, number: u64, code: u64) -> Bits {
    Bits::kind(43).bits(SHOP, 2).bits(call, 3).number(number).bits(1, 1).bits(code, 3)
}

/// The `Reply` messages that an end has sent since this was last asked.
pub fn take_replies(end: &Tap) -> Vec<Vec<u8>> {
    let sent = std::mem::take(&mut end.lock().sent);
    sent.into_iter().map(|sent| sent.1).filter(|message| message[0] == 43).collect()
}

/// A scene in which the suspect owns a shop.
pub struct Town {
    scene: Scene,
    pub shop: Ref<Shop>,
}

impl Town {
    pub fn new() -> Self {
        Self::limited(Limits::default())
    }

    pub fn limited(limits: Limits) -> Self {
        Self::with(limits, ServerConfig::default(), ClientConfig::default())
    }

    pub fn configured(server: ServerConfig) -> Self {
        Self::with(Limits::default(), server, ClientConfig::default())
    }

    pub fn with(limits: Limits, server: ServerConfig, client: ClientConfig) -> Self {
        let mut scene = Scene::playing(&protocol(limits), server, client);
        let shop = scene.net.world().spawn_with(Shop::default(), Spawn::new().owner(SUSPECT));
        scene.run(3);
        scene.events.clear();
        Self { scene, shop: shop.unwrap() }
    }

    /// Sends the server a message in the suspect's name.
    pub fn send_up(&self, message: Bits) {
        self.up.forge(Ordered, &message.bytes());
    }

    /// Sends the suspect a message in the server's name.
    pub fn send_down(&self, message: Bits) {
        self.down.forge(Ordered, &message.bytes());
    }

    pub fn call_shop(&mut self) -> ShopCaller<'_> {
        self.scene.net.world().call(self.shop)
    }
}

impl Deref for Town {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl DerefMut for Town {
    fn deref_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }
}
