//! A replay plays in an earlier build that its server could serve, so an older client can show a kill-cam.

use onrep::prelude::*;
use onrep::replay::{Playback, Replay};

use crate::game::{Kind, Screen, TICK};

mod old {
    use onrep::prelude::*;

    #[derive(Replicate, Debug, Default, PartialEq)]
    pub enum Weapon {
        #[default]
        Fist,
        Sword {
            edge: u8,
        },
    }

    #[derive(Actor, Default)]
    pub struct Knight {
        #[rep]
        pub hp: u8,
        #[rep]
        pub removed: u8,
        #[rep]
        pub weapons: Vec<Weapon>,
        pub yells: Vec<u8>,
    }

    #[onrep::rpcs]
    impl Knight {
        #[multicast(reliable)]
        fn yell(&mut self, _: &mut Context<Self>, loud: u8) {
            self.yells.push(loud);
        }
    }
}

#[derive(Replicate, Default)]
enum Weapon {
    #[rep(fallback = Sword)]
    Katana {
        folds: u8,
        edge: u16,
    },
    Sword {
        edge: u16,
    },
    #[default]
    Fist,
}

#[derive(Actor, Default)]
#[actor(alias = "Knight")]
struct Hero {
    #[rep]
    weapons: Vec<Weapon>,
    #[rep(alias = "hp")]
    health: u16,
    #[rep]
    shield: u16,
}

#[onrep::rpcs]
impl Hero {
    #[multicast(reliable)]
    fn dance(&mut self, cx: &mut Context<Self>);

    #[multicast(reliable, alias = "yell")]
    fn shout(&mut self, cx: &mut Context<Self>, pitch: u8, loud: u32);
}

#[derive(Actor, Default)]
struct Cat;

fn released() -> Protocol {
    Protocol::builder("game").version(1).actor::<old::Knight>().build().unwrap()
}

#[test]
fn states_and_calls_come_as_a_server_would_send_them() {
    let current = Protocol::builder("game").version(2).actor::<Cat>().actor::<Hero>();
    let current = current.accept(released().export_schema()).build().unwrap();
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&current);
        let hero = net.world().spawn(Hero { health: 900, ..Hero::default() }).unwrap();
        net.world().spawn(Cat).unwrap();
        let take = kind.record(&mut net, player);
        net.world()[hero].health = 7;
        net.world()[hero].weapons = vec![Weapon::Katana { folds: 9, edge: 4 }, Weapon::Fist];
        net.world().call(hero).dance().unwrap();
        net.world().call(hero).shout(1, 60).unwrap();
        net.run_for(3 * TICK);

        let mut screen = Screen::started(&released(), &take.finish());
        let knight = Ref::<old::Knight>::from_id(hero.id());
        assert_eq!((screen.world().len(), screen.world()[knight].hp), (1, 255));
        screen.play_to_end();
        let knight = &screen.world()[knight];
        assert_eq!((knight.hp, knight.removed, &knight.yells[..]), (7, 0, &[60][..]));
        assert_eq!(knight.weapons, [old::Weapon::Sword { edge: 4 }, old::Weapon::Fist]);
    }
}

#[test]
fn one_that_could_not_be_served_asks_for_an_update() {
    #[derive(Actor, Default)]
    struct Knight {
        #[rep]
        hp: String,
    }

    let current = Protocol::builder("game").version(2).actor::<Knight>().build().unwrap();
    let (mut net, player) = Kind::View.game(&current);
    let replay = Replay::from_bytes(Kind::View.record(&mut net, player).finish()).unwrap();
    let error = Playback::new(&released(), replay, ClientConfig::default()).unwrap_err();
    assert!(error.to_string().contains("version 2, and this is 1; update the game"), "{error}");
}
