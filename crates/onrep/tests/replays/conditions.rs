//! Which fields each kind of recording holds.

use onrep::prelude::*;

use crate::game::{Kind, Screen, TICK};

macro_rules! dossier {
    ($($field:ident: ($($condition:tt)*),)*) => {
        /// Each field is a list, whose bytes can be looked for in the file.
        #[derive(Actor, Clone, Debug, Default, PartialEq)]
        struct Dossier {
            $(#[rep($($condition)*)] $field: String,)*
            is_open: bool,
        }

        impl Dossier {
            fn of(word: &str) -> Self {
                Self { $($field: format!("{word} {};", stringify!($field)),)* is_open: false }
            }

            fn fields(&self) -> Vec<(&'static str, &str)> {
                vec![$((stringify!($field), &self.$field),)*]
            }
        }
    };
}

dossier! {
    plain: (alias = "public"),
    replay_only: (replay_only),
    replay_or_owner: (replay_or_owner),
    skip_replay: (skip_replay),
    simulated_no_replay: (simulated_only, skip_replay),
    owner_only: (owner_only),
    skip_owner: (skip_owner),
    autonomous_only: (autonomous_only),
    simulated_only: (simulated_only),
    our_group: (group = ours),
    their_group: (group = theirs),
    when: (when = is_open),
    save_only: (save_only),
}

impl Dossier {
    fn ours(&self) -> Group {
        Group::new(1)
    }

    fn theirs(&self) -> Group {
        Group::new(2)
    }

    fn is_open(&self) -> bool {
        self.is_open
    }

    /// The fields that have a value, each of which has to be that of `word`.
    #[track_caller]
    fn held(&self, word: &str) -> Vec<&'static str> {
        let mut held = Vec::new();
        for (name, value) in self.fields().into_iter().filter(|(_, value)| !value.is_empty()) {
            assert_eq!(value, format!("{word} {name};"));
            held.push(name);
        }
        held
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Pocket {
    #[rep(replay_only)]
    aim: u32,
    #[rep(replay_or_owner)]
    ammo: u32,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Soldier {
    #[rep]
    open: Pocket,
    #[rep(owner_only)]
    private: Pocket,
    #[rep(skip_replay)]
    skipped: Pocket,
    #[rep(initial_only)]
    born: u32,
    #[rep(initial_or_owner)]
    kit: Vec<u8>,
}

fn protocol() -> Protocol {
    Protocol::builder("conditions").actor::<Dossier>().actor::<Soldier>().build().unwrap()
}

/// The table of `docs/replays.md`. With no kind it is that of a live client.
fn expected(kind: Option<Kind>, is_owner: bool) -> Vec<&'static str> {
    let is_everything = kind == Some(Kind::Everything);
    let is_on_server = kind.is_some_and(Kind::is_on_server);
    let has = |field: &&str| match *field {
        "plain" | "our_group" => true,
        "replay_only" => is_on_server,
        "replay_or_owner" => is_on_server || is_owner,
        "skip_replay" => kind.is_none(),
        "simulated_no_replay" => kind.is_none() && !is_owner,
        "owner_only" | "autonomous_only" => is_everything || is_owner,
        "skip_owner" | "simulated_only" => is_everything || !is_owner,
        "their_group" => is_everything,
        _ => false,
    };
    Dossier::default().fields().into_iter().map(|(name, _)| name).filter(has).collect()
}

#[test]
fn each_field_is_where_the_table_says_and_its_bytes_are_nowhere_else() {
    for kind in Kind::ALL {
        for is_owner in [false, true] {
            let (mut net, player) = kind.game(&protocol());
            net.world().join_group(player, Group::new(1));
            let spawn = if is_owner { Spawn::new().owner(player) } else { Spawn::new() };
            let dossier = net.world().spawn_with(Dossier::of("first"), spawn).unwrap();
            let take = kind.record(&mut net, player);
            net.world()[dossier] = Dossier::of("second");
            net.step();
            assert_eq!(net.client_world(player)[dossier].held("second"), expected(None, is_owner));

            let bytes = take.finish();
            let expected = expected(Some(kind), is_owner);
            for (name, value) in Dossier::of("first").fields() {
                let is_in_file = bytes.windows(value.len()).any(|part| part == value.as_bytes());
                assert_eq!(is_in_file, expected.contains(&name), "{name}");
            }
            let mut screen = Screen::started(&protocol(), &bytes);
            assert_eq!(screen.world()[dossier].held("first"), expected);
            screen.frame(TICK);
            assert_eq!(screen.world()[dossier].held("second"), expected);
        }
    }
}

#[test]
fn fields_come_and_go_with_ownership() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        net.world().join_group(player, Group::new(1));
        let dossier = net.world().spawn(Dossier::of("same")).unwrap();
        let take = kind.record(&mut net, player);
        net.world().set_owner(dossier, player).unwrap();
        net.run_for(4 * TICK);
        net.world().clear_owner(dossier).unwrap();
        net.run_for(4 * TICK);

        let mut screen = Screen::started(&protocol(), &take.finish());
        for is_owner in [true, false] {
            screen.frame(4 * TICK);
            assert_eq!(screen.world()[dossier].held("same"), expected(Some(kind), is_owner));
            assert_eq!(screen.world().is_mine(dossier), is_owner && kind != Kind::Everything);
        }
    }
}

#[test]
fn a_spectators_replay_has_what_the_spectator_saw() {
    for kind in [Kind::View, Kind::Client] {
        let (mut net, spectator) = kind.game(&protocol());
        let player = net.add_client(<_>::default());
        let dossier = net.world().spawn_with(Dossier::of("a"), Spawn::new().owner(player)).unwrap();
        net.run_until_synced();
        let take = kind.record(&mut net, spectator);
        net.world().spectate(spectator, Some(player));
        net.run_for(4 * TICK);
        net.world().spectate(spectator, None);
        net.run_for(4 * TICK);

        let mut screen = Screen::started(&protocol(), &take.finish());
        for is_watching in [true, false] {
            screen.frame(4 * TICK);
            let held = screen.world()[dossier].held("a");
            assert_eq!(held.contains(&"owner_only"), is_watching);
            assert!(held.contains(&"skip_owner") && !screen.world().is_mine(dossier));
        }
    }
}

#[test]
fn a_field_is_recorded_only_while_when_allows_it() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let dossier = net.world().spawn(Dossier::of("a")).unwrap();
        let take = kind.record(&mut net, player);
        for is_open in [true, false] {
            net.world()[dossier].is_open = is_open;
            net.step();
        }
        let mut screen = Screen::started(&protocol(), &take.finish());
        for shown in ["a when;", ""] {
            screen.frame(TICK);
            assert_eq!(screen.world()[dossier].when, shown);
        }
    }
}

#[test]
fn a_change_to_a_replay_only_field_alone_is_recorded_and_tells_no_client() {
    for kind in [Kind::Everything, Kind::View, Kind::HostsView] {
        let (mut net, player) = kind.game(&protocol());
        let soldier = net.world().spawn(Soldier::default()).unwrap();
        let take = kind.record(&mut net, player);
        net.take_events(player);
        for aim in 1..10 {
            net.world()[soldier].open.aim = aim;
            net.step();
        }
        assert!(net.take_events(player).is_empty());
        let mut screen = Screen::started(&protocol(), &take.finish());
        for aim in 1..10 {
            screen.frame(TICK);
            assert_eq!(screen.world()[soldier].open.aim, aim);
        }
    }
}

#[test]
fn the_condition_of_a_component_narrows_those_inside_it() {
    for kind in [Kind::Everything, Kind::View] {
        let (mut net, player) = kind.game(&protocol());
        let full = || Pocket { aim: 1, ammo: 2 };
        let state = Soldier { open: full(), private: full(), skipped: full(), ..<_>::default() };
        let other = net.world().spawn(state.clone()).unwrap();
        let own = net.world().spawn_with(state, Spawn::new().owner(player)).unwrap();
        let screen = Screen::started(&protocol(), &kind.record(&mut net, player).finish());

        let whole = Soldier { open: full(), private: full(), ..<_>::default() };
        let public = Soldier { open: full(), ..<_>::default() };
        assert_eq!(screen.world()[own], whole);
        assert_eq!(screen.world()[other], if kind == Kind::Everything { whole } else { public });
    }
}

#[test]
fn initial_fields_are_as_the_player_had_them() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let soldier = net.world().spawn(Soldier { born: 1, kit: vec![1], ..<_>::default() });
        let soldier = soldier.unwrap();
        let take = kind.record(&mut net, player);
        net.world()[soldier].born = 2;
        net.world()[soldier].kit = vec![2];
        net.run_for(4 * TICK);
        net.world().set_owner(soldier, player).unwrap();
        net.run_for(4 * TICK);

        let mut screen = Screen::started(&protocol(), &take.finish());
        for kit in [if kind == Kind::Everything { 2 } else { 1 }, 2] {
            screen.frame(4 * TICK);
            assert_eq!(screen.world()[soldier].born, 1);
            assert_eq!(screen.world()[soldier].kit, [kit]);
        }
    }
}
