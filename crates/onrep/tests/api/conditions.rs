//! Which client gets which field, on actors and inside components.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Conditioned {
    #[rep(owner_only)]
    owner: u8,
    #[rep(skip_owner)]
    others: u8,
    #[rep(initial_only)]
    initial: u8,
    #[rep(initial_or_owner)]
    initial_or_owner: u8,
    #[rep(simulated_only)]
    simulated: u8,
    #[rep(autonomous_only)]
    autonomous: u8,
    #[rep(save_only)]
    saved: u8,
}

impl Conditioned {
    fn all(n: u8) -> Self {
        Self {
            owner: n,
            others: n,
            initial: n,
            initial_or_owner: n,
            simulated: n,
            autonomous: n,
            saved: n,
        }
    }

    fn numbers(&self) -> [u8; 7] {
        let Self { owner, others, initial, initial_or_owner, simulated, autonomous, saved } = *self;
        [owner, others, initial, initial_or_owner, simulated, autonomous, saved]
    }
}

#[derive(Actor, Debug)]
struct Unit {
    #[rep]
    open: Conditioned,
    #[rep(skip_owner)]
    nested: Conditioned,
    #[rep(when = is_revealed)]
    hand: Vec<u8>,
    #[rep(group = team)]
    plan: String,
    #[rep(initial_only)]
    name: String,
    #[rep(owner_only)]
    gold: u32,
    revealed: bool,
    team: u64,
}

impl Default for Unit {
    fn default() -> Self {
        let (open, nested, hand, plan, name) = Default::default();
        Self { open, nested, hand, plan, name, gold: 100, revealed: false, team: 1 }
    }
}

impl Unit {
    fn is_revealed(&self) -> bool {
        self.revealed
    }

    fn team(&self) -> Group {
        Group::new(self.team)
    }
}

/// A unit whose numbers were 1 at its spawn and are now 2.
fn changed_unit(net: &mut Harness, options: Spawn) -> Ref<Unit> {
    let unit = Unit { open: Conditioned::all(1), nested: Conditioned::all(1), ..Unit::default() };
    let unit = net.world().spawn_with(unit, options).unwrap();
    net.run_until_synced();
    net.world()[unit].open = Conditioned::all(2);
    net.world()[unit].nested = Conditioned::all(2);
    net.run_until_synced();
    unit
}

const AS_OWNER: [u8; 7] = [2, 0, 1, 2, 0, 2, 0];
const AS_OTHER: [u8; 7] = [0, 2, 1, 1, 2, 0, 0];

#[test]
fn each_condition_picks_its_clients_late_joiners_too() {
    let (mut net, [a, b]) = joined_over::<Unit, 2>(&rough(1));
    let unit = changed_unit(&mut net, Spawn::new().owner(a));
    let late = net.add_client(Conditions::default());
    net.run_until_synced();
    let seen = [a, b, late].map(|client| net.world_of(client)[unit].open.numbers());
    assert_eq!(seen, [AS_OWNER, AS_OTHER, AS_OTHER]);
}

#[test]
fn a_components_conditions_narrow_those_of_its_field() {
    let (mut net, [a, b]) = joined::<Unit, 2>();
    let unit = changed_unit(&mut net, Spawn::new().owner(a));
    assert_eq!(
        [a, b].map(|client| net.world_of(client)[unit].nested.numbers()),
        [[0; 7], AS_OTHER]
    );
}

#[test]
fn an_owner_through_another_actor_is_not_autonomous() {
    let (mut net, [a]) = joined::<Unit, 1>();
    let parent = changed_unit(&mut net, Spawn::new().owner(a));
    let unit = changed_unit(&mut net, Spawn::new().owner(parent));
    assert_eq!(net.world_of(a)[unit].open.numbers(), [2, 0, 1, 2, 2, 0, 0]);
}

#[test]
fn a_change_of_owner_swaps_the_views_and_restores_the_actors_defaults() {
    let (mut net, [a, b]) = joined_over::<Unit, 2>(&rough(2));
    let unit = changed_unit(&mut net, Spawn::new().owner(a));
    net.world()[unit].gold = 7;
    net.run_until_synced();
    net.world().set_owner(unit, b).unwrap();
    net.run_until_synced();
    assert_eq!(
        [b, a].map(|client| net.world_of(client)[unit].open.numbers()),
        [AS_OWNER, AS_OTHER]
    );
    assert_eq!([b, a].map(|client| net.world_of(client)[unit].gold), [7, 100]);
}

#[test]
fn an_initial_value_is_the_one_at_the_end_of_the_spawning_tick() {
    let (mut net, [a]) = joined::<Unit, 1>();
    let unit = net.world().spawn(Unit::default()).unwrap();
    net.world()[unit].name = "first".into();
    net.run_until_synced();
    net.world()[unit].name = "second".into();
    net.world().hide(unit, a).unwrap();
    net.run_until_synced();
    net.world().show(unit, a).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(a)[unit].name, "first");
}

#[test]
fn a_custom_condition_switches_a_field_at_run_time() {
    let (mut net, [a]) = joined::<Unit, 1>();
    let unit = net.world().spawn(Unit { hand: noise(500, 1), ..Unit::default() }).unwrap();
    assert!(cost(&mut net, a) < 50);
    for round in 0..3 {
        net.world()[unit].revealed = true;
        net.run_until_synced();
        assert_eq!(net.world_of(a)[unit].hand, noise(500, 1 + round));
        net.world()[unit].revealed = false;
        net.world()[unit].hand = noise(500, 2 + round);
        assert!(cost(&mut net, a) < 50);
        assert!(net.world_of(a)[unit].hand.is_empty());
    }
}

#[test]
fn a_teams_field_follows_both_the_members_and_the_actors_team() {
    let (mut net, [a, b]) = joined_over::<Unit, 2>(&rough(3));
    let unit = net.world().spawn(Unit { plan: "rush".into(), ..Unit::default() }).unwrap();
    let plans = |net: &mut Harness| {
        net.run_until_synced();
        [a, b].map(|client| net.world_of(client)[unit].plan.clone())
    };
    assert_eq!(plans(&mut net), ["", ""]);
    net.world().join_group(a, Group::new(1));
    net.world().join_group(b, Group::new(2));
    assert_eq!(plans(&mut net), ["rush", ""]);
    net.world()[unit].team = 2;
    assert_eq!(plans(&mut net), ["", "rush"]);
    net.world().leave_group(b, Group::new(2));
    assert_eq!(plans(&mut net), ["", ""]);
}

#[test]
fn a_condition_inside_a_collection_is_refused_by_name() {
    #[derive(Actor, Default)]
    struct Leaky {
        #[rep]
        parts: Vec<Conditioned>,
    }
    let error = Protocol::builder("leaky").actor::<Leaky>().build().unwrap_err().to_string();
    assert!(error.contains("Leaky.parts") && error.contains("`owner`"), "{error}");
}
