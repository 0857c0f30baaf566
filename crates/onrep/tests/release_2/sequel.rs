//! A later version of the game, which accepts the `schema.json` that the release exported.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::game::{self, Input, VAULT, assert_at, chests};
use crate::play::{outcome, settle};

#[derive(Replicate, Debug, Default, PartialEq)]
pub enum Tool {
    #[default]
    Hands,
    #[rep(alias = "Pick")]
    Lockpick { uses: u16 },
    #[rep(fallback = Lockpick)]
    Drill {
        uses: u16,
        #[rep(quantise = 0.5)]
        charge: f32,
    },
}

#[derive(Actor, Debug, Default)]
#[actor(alias = "Satchel", alias = "Kit")]
pub struct Gear {
    #[rep(alias = "pennies", alias = "coins")]
    pub gold: u32,
    #[rep]
    pub tool: Tool,
    #[rep]
    pub rope: u8,
}

#[onrep::rpcs]
impl Gear {
    #[server(reliable, validate = can_pay, alias = "acquire", alias = "purchase")]
    pub fn buy(
        &mut self,
        _: &mut Context<Self>,
        #[rep(alias = "cost")] price: u8,
        #[rep(default = 2)] count: u8,
    ) -> u32 {
        self.gold -= u32::from(price) * u32::from(count);
        self.gold
    }

    #[multicast(reliable, alias = "jingle")]
    pub fn rattle(
        &mut self,
        cx: &mut Context<Self>,
        #[rep(alias = "loudness")] volume: u8,
        #[rep(default = 3)] times: u8,
    );

    fn can_pay(&self, _: &Context<Self>, price: &u8, count: &u8) -> Verdict {
        Verdict::require(u32::from(*price) * u32::from(*count) <= self.gold, "too dear")
    }
}

/// It accepts no older client, which a replay does not need.
pub fn protocol() -> Protocol {
    game::shared().version(2).actor::<Gear>().build().unwrap()
}

#[test]
fn a_server_serves_the_clients_of_the_exported_schema() {
    for schema in [include_str!("schema.json").to_owned(), game::protocol().export_schema()] {
        let protocol = game::shared().version(2).actor::<Gear>().accept(schema).build().unwrap();
        let mut net = Harness::new(&protocol);
        let link = Conditions::default().loss(0.2).seed(3);
        let old = net.add_client_of(&game::client_protocol(), link, ClientConfig::default());
        game::place(net.world(), VAULT);
        let gear = Gear { gold: 100, tool: Tool::Drill { uses: 300, charge: 1.5 }, rope: 1 };
        let gear = net.world().spawn_with(gear, Spawn::new().owner(old)).unwrap();
        let thief = net.world().spawn_with(game::thief(), Spawn::new().owner(old)).unwrap();
        settle(&mut net, &[old]);
        assert_eq!(net.server_world().client_version(old), Some(1));

        let kit = net.client_world(old).cast::<game::Kit>(gear.any()).unwrap();
        assert_eq!(net.client_world(old)[kit].tool, game::Tool::Pick { uses: 255 });
        let reply = net.world_of(old).call(kit).purchase(10).unwrap();
        assert_eq!(outcome(&mut net, reply).unwrap(), 80);
        assert_eq!((net.server_world()[gear].gold, net.client_world(old)[kit].coins), (80, 80));

        net.world().call(gear).rattle(6, 1).unwrap();
        net.client(old).input(thief, Input { walk: 1, throw: false }).unwrap();
        let reply = net.world_of(old).call(thief).rob(chests(VAULT)[0]).unwrap();
        let loot = outcome(&mut net, reply).unwrap().unwrap();
        net.run_until_synced();
        assert_at(net.server_world(), loot, [0.5, 0.0, 1.0]);
        assert!(net.take_events(old).iter().any(|event| {
            matches!(event, ClientEvent::Call(call)
                if matches!(call.get::<game::Kit>(), Some((_, game::KitCall::Jingle { loudness: 6 }))))
        }));
    }
}
