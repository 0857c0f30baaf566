//! The newer protocol's conditions always win, so an older client never learns a new secret.

use std::time::Duration;

use fastrand::Rng;
use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;
use crate::seeds::for_each_seed;

const RED: Group = Group::new(1);
const BLUE: Group = Group::new(2);
/// What the older build holds for a field that it may not see.
const UNSEEN: u32 = 7;

#[derive(Actor)]
#[actor(name = "Spy")]
struct Open {
    #[rep]
    gold: u32,
    #[rep]
    orders: u32,
    #[rep]
    hand: u32,
    #[rep]
    kit: u32,
    #[rep]
    notes: u32,
    #[rep]
    ammo: u32,
    #[rep]
    seed: u32,
    #[rep]
    diary: Vec<u32>,
}

impl Default for Open {
    fn default() -> Self {
        let [gold, orders, hand, kit, notes, ammo, seed] = [UNSEEN; 7];
        Self { gold, orders, hand, kit, notes, ammo, seed, diary: Vec::new() }
    }
}

#[derive(Actor, Default)]
struct Spy {
    #[rep(owner_only)]
    gold: u32,
    #[rep(group = team)]
    orders: u64,
    #[rep(when = is_showing)]
    hand: u32,
    #[rep(initial_or_owner)]
    kit: u32,
    #[rep(replay_only)]
    notes: u32,
    #[rep(replay_or_owner)]
    ammo: u32,
    #[rep(save_only)]
    seed: u32,
    #[rep(owner_only)]
    diary: Vec<u64>,
    is_showing: bool,
}

impl Spy {
    fn all(value: u32) -> Self {
        let [gold, hand, kit, notes, ammo, seed] = [value; 6];
        let (orders, diary) = (value.into(), vec![value.into()]);
        Self { gold, orders, hand, kit, notes, ammo, seed, diary, is_showing: false }
    }

    fn team(&self) -> Group {
        RED
    }

    fn is_showing(&self) -> bool {
        self.is_showing
    }
}

impl Open {
    /// The fields that hold this value.
    fn holding(&self, value: u32) -> String {
        let fields = [
            ("gold", self.gold),
            ("orders", self.orders),
            ("hand", self.hand),
            ("kit", self.kit),
            ("notes", self.notes),
            ("ammo", self.ammo),
            ("seed", self.seed),
            ("diary", self.diary.first().copied().unwrap_or(UNSEEN)),
        ];
        let names = fields.into_iter().filter(|(_, held)| *held == value).map(|(name, _)| name);
        names.collect::<Vec<_>>().join(" ")
    }
}

fn holding(net: &mut Harness, client: ClientId, spy: Ref<Spy>, value: u32) -> String {
    synced::<Open>(net, client, spy.any()).holding(value)
}

/// The bits that are sent in the second after a change, but for those of the clock.
fn cost(net: &mut Harness, change: impl FnOnce(&mut World)) -> u64 {
    net.run_until_synced();
    net.server().start_profiling();
    change(net.world());
    net.run_for(ms(1000));
    let profile = net.server().stop_profiling().unwrap();
    profile.sent().iter().filter(|cost| cost.name != "clock").map(|cost| cost.bits).sum()
}

#[test]
fn an_onlooker_holds_its_own_defaults_and_is_sent_no_change() {
    let (mut net, client) = Releases::of::<Open, Spy>().start(steady());
    let spy = net.world().spawn(Spy::all(100)).unwrap();
    assert_eq!(holding(&mut net, client, spy, 100), "kit");
    assert_eq!(holding(&mut net, client, spy, UNSEEN), "gold orders notes ammo seed diary");
    // The server withholds a `when` field by sending its own default.
    assert_eq!(holding(&mut net, client, spy, 0), "hand");
    assert_eq!(cost(&mut net, |world| world[spy] = Spy::all(200)), 0);
}

#[test]
fn a_late_joiner_gets_the_value_at_spawn() {
    let releases = Releases::of::<Open, Spy>();
    let (mut net, first) = releases.start(steady());
    let spy = spawn_for(&mut net, first, Spy::all(100));
    net.world()[spy] = Spy::all(200);
    let late = releases.join(&mut net, steady());
    assert_eq!(holding(&mut net, late, spy, 100), "kit");
    assert_eq!(holding(&mut net, late, spy, 200), "");
}

#[test]
fn secrets_come_and_go_with_ownership_spectating_groups_and_when() {
    let releases = Releases::of::<Open, Spy>();
    let (mut net, client) = releases.start(rough(1));
    let other = releases.join(&mut net, rough(2));
    let spy = spawn_for(&mut net, client, Spy::all(100));
    net.world()[spy] = Spy::all(200);
    assert_eq!(holding(&mut net, client, spy, 200), "gold kit ammo diary");

    net.world().set_owner(spy, other).unwrap();
    net.world()[spy] = Spy::all(300);
    assert_eq!(holding(&mut net, other, spy, 300), "gold kit ammo diary");
    assert_eq!(holding(&mut net, client, spy, 300), "");
    assert_eq!(holding(&mut net, client, spy, UNSEEN), "gold orders notes ammo seed diary");

    net.world().spectate(client, Some(other));
    assert_eq!(holding(&mut net, client, spy, 300), "gold kit ammo diary");
    net.world().spectate(client, None);
    net.world().join_group(client, RED);
    net.world()[spy] = Spy { is_showing: true, ..Spy::all(400) };
    assert_eq!(holding(&mut net, client, spy, 400), "orders hand");

    net.world().leave_group(client, RED);
    net.world()[spy].is_showing = false;
    assert_eq!(holding(&mut net, client, spy, 400), "");
}

#[test]
fn a_level_actor_and_a_final_state_keep_the_secrets() {
    let (mut net, client) = Releases::of::<Open, Spy>().start(steady());
    let key = || Spawn::new().level_key("mole");
    let spy = net.world().spawn_with(Spy::all(100), key()).unwrap();
    net.world_of(client).spawn_with(Open::default(), key()).unwrap();
    net.run_until_synced();
    net.world()[spy] = Spy::all(200);
    assert_eq!(holding(&mut net, client, spy, 200), "");
    net.world().join_group(client, RED);
    assert_eq!(holding(&mut net, client, spy, 200), "orders");

    net.world()[spy] = Spy::all(300);
    net.world().tear_off(spy).unwrap();
    net.run_until_synced();
    let last = net.take_events(client).into_iter().find_map(|event| match event {
        ClientEvent::Despawned { state, .. } => state.take::<Open>().ok(),
        _ => None,
    });
    assert_eq!(last.unwrap().holding(300), "orders");
}

#[test]
fn the_feed_keeps_the_secrets() {
    let releases = Releases::of::<Open, Spy>();
    let (mut net, client) = releases.start(steady());
    net.server().enable_feed(FeedConfig::default());
    let spy = spawn_for(&mut net, client, Spy::all(100));
    net.world()[spy] = Spy::all(200);
    net.world().join_group(client, RED);
    net.step();
    for (view, expected) in [(None, ""), (Some(client), "gold orders kit ammo diary")] {
        let mut reader = Replica::new(&releases.old, ClientConfig::default());
        pull(net.server(), view, &mut reader);
        assert_eq!(reader.world().iter::<Open>().next().unwrap().1.holding(200), expected);
    }
}

#[test]
fn fields_whose_conditions_have_changed_arrive_where_both_schemas_allow() {
    #[derive(Actor, Default)]
    #[actor(name = "Unit")]
    struct Old {
        #[rep(owner_only)]
        freed: u8,
        #[rep(group = team)]
        red: u8,
        #[rep(group = team)]
        blue: u8,
        #[rep(skip_owner)]
        crossed: u8,
        #[rep(initial_only)]
        born: u8,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Unit")]
    struct New {
        #[rep]
        freed: u8,
        #[rep(group = blue_team)]
        blue: u8,
        #[rep(group = red_team)]
        red: u8,
        #[rep(owner_only)]
        crossed: u8,
        #[rep(initial_only)]
        born: u16,
    }
    impl Old {
        fn team(&self) -> Group {
            RED
        }
    }
    impl New {
        fn red_team(&self) -> Group {
            RED
        }

        fn blue_team(&self) -> Group {
            BLUE
        }
    }

    let releases = Releases::of::<Old, New>();
    for_each_seed(0..6, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (mut net, client) = releases.start(rough(seed));
        let unit = net.world().spawn(New { born: 1, ..New::default() }).unwrap();
        net.step();
        for value in 2..40 {
            let [is_owner, is_red, is_blue] = [(); 3].map(|()| rng.bool());
            let world = net.world();
            if is_owner { world.set_owner(unit, client) } else { world.clear_owner(unit) }.unwrap();
            for (group, is_member) in [(RED, is_red), (BLUE, is_blue)] {
                let change = if is_member { World::join_group } else { World::leave_group };
                change(world, client, group);
            }
            world[unit] = New { freed: value, blue: value, red: value, crossed: value, born: 99 };
            net.step();
            if rng.bool() {
                let old = synced::<Old>(&mut net, client, unit.any());
                let expected = [is_owner, is_red, is_blue].map(|sees| if sees { value } else { 0 });
                assert_eq!([old.freed, old.red, old.blue], expected);
                assert_eq!((old.crossed, old.born), (0, 1));
            }
        }
    });
}

#[test]
fn a_condition_on_a_component_or_a_newtype_covers_what_is_inside() {
    #[derive(Replicate, Debug, Default, PartialEq)]
    struct Purse {
        gold: u8,
        gems: Option<u8>,
    }
    #[derive(Replicate, Default)]
    struct Wrapped(u8);
    #[derive(Replicate, Default)]
    struct Private(#[rep(owner_only)] u8);
    #[derive(Actor, Debug, Default, PartialEq)]
    #[actor(name = "Unit")]
    struct Old {
        #[rep]
        purse: Purse,
        #[rep]
        outside: u8,
        #[rep]
        inside: u8,
        #[rep(initial_only)]
        born: u8,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Unit")]
    struct New {
        #[rep(owner_only)]
        purse: Purse,
        #[rep(owner_only)]
        outside: Wrapped,
        #[rep]
        inside: Private,
        #[rep]
        born: u8,
    }

    let (mut net, client) = Releases::of::<Old, New>().start(steady());
    let purse = || Purse { gold: 1, gems: Some(2) };
    let unit = New { purse: purse(), outside: Wrapped(3), inside: Private(4), born: 0 };
    let unit = net.world().spawn(unit).unwrap();
    assert_eq!(synced::<Old>(&mut net, client, unit.any()), &Old::default());
    net.world().set_owner(unit, client).unwrap();
    let mut expected = Old { purse: purse(), outside: 3, inside: 4, born: 0 };
    assert_eq!(synced::<Old>(&mut net, client, unit.any()), &expected);

    // A field that has lost `initial_only` follows the server.
    net.world()[unit].born = 5;
    expected.born = 5;
    assert_eq!(synced::<Old>(&mut net, client, unit.any()), &expected);
}

/// The owner of a predicted actor is also sent what quantising has rounded away.
#[test]
fn a_residual_tells_the_owner_nothing_of_a_field_that_is_kept_from_it() {
    #[derive(Actor, Default)]
    #[actor(name = "Runner")]
    struct Old {
        #[rep(quantise = 1.0)]
        x: f32,
        #[rep(quantise = 1.0)]
        luck: f32,
        #[rep(quantise = 1.0)]
        fate: f32,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Runner")]
    struct New {
        #[rep(quantise = 1.0, skip_owner)]
        luck: f32,
        #[rep(quantise = 1.0, when = never)]
        fate: f32,
        #[rep(quantise = 1.0)]
        x: f32,
    }
    impl New {
        fn never(&self) -> bool {
            false
        }
    }
    macro_rules! runs {
        ($($runner:ty),*) => {$(
            impl Predict for $runner {
                type Input = ();
                const STEP: Duration = ms(20);

                fn validate(&self, (): &()) -> Verdict {
                    Verdict::Accept
                }

                fn step(&mut self, (): &(), _: &World) {}
            }
        )*};
    }
    runs!(Old, New);

    let releases = Releases::new(game().predicted::<Old>(), game().predicted::<New>());
    let (mut net, client) = releases.start(steady());
    let runner = spawn_for(&mut net, client, New::default());
    let replica = on_client::<Old>(&net, client, runner.any());
    net.world()[runner] = New { luck: 3.25, fate: 3.25, x: 3.25 };
    for _ in 0..20 {
        net.client(client).input(replica, ()).unwrap();
        net.step();
    }
    let predicted = net.client(client).predicted(replica).unwrap();
    assert_eq!([predicted.x, predicted.luck, predicted.fate], [3.25, 0.0, 0.0]);
}
