//! The table of changes, for a value in a field, in a list, in an argument and in a reply.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use onrep::Reply;
use onrep::prelude::*;

use crate::scene::*;

/// An actor that sends one type of value in every way.
trait Carrier: Actor + Default {
    type Value: Replicate + Clone + Debug + Default + PartialEq;

    /// Its field, and the only element of its list.
    fn held(&self) -> [&Self::Value; 2];
    fn hold(&mut self, value: Self::Value);
    /// The argument of the last call that it ran.
    fn heard(&self) -> &Self::Value;
    /// Sets what it replies with.
    fn prepare(&mut self, answer: Self::Value);
    /// Calls the other side.
    fn ask(world: &mut World, actor: Ref<Self>, value: Self::Value) -> Reply<Self::Value>;
}

macro_rules! carrier {
    ($name:ident, $value:ty) => {
        #[derive(Actor, Default)]
        #[actor(name = "Carrier")]
        struct $name {
            #[rep]
            value: $value,
            #[rep]
            list: Vec<$value>,
            heard: $value,
            answer: $value,
        }

        #[onrep::rpcs]
        impl $name {
            #[server(reliable, validate = any)]
            fn up(&mut self, _: &mut Context<Self>, value: $value) -> $value {
                self.heard = value;
                self.answer.clone()
            }

            #[client(reliable)]
            fn down(&mut self, _: &mut Context<Self>, value: $value) -> $value {
                self.heard = value;
                self.answer.clone()
            }

            fn any(&self, _: &Context<Self>, _: &$value) -> Verdict {
                Verdict::Accept
            }
        }

        impl Carrier for $name {
            type Value = $value;

            fn held(&self) -> [&$value; 2] {
                [&self.value, &self.list[0]]
            }

            fn hold(&mut self, value: $value) {
                self.list = vec![value.clone()];
                self.value = value;
            }

            fn heard(&self) -> &$value {
                &self.heard
            }

            fn prepare(&mut self, answer: $value) {
                self.answer = answer;
            }

            fn ask(world: &mut World, actor: Ref<Self>, value: $value) -> Reply<$value> {
                let is_server = world.is_server();
                let call = world.call(actor);
                if is_server { call.down(value) } else { call.up(value) }.unwrap()
            }
        }
    };
}

/// Each of the server's values reaches the client as the one beside it: at a spawn, as a change from the
/// value before, as an argument and as a reply.
fn assert_client_gets<Old: Carrier, New: Carrier>(cases: &[(New::Value, Old::Value)]) {
    let (mut net, client) = Releases::of::<Old, New>().start(rough(1));
    let actor = spawn_for(&mut net, client, New::default());
    let replica = on_client::<Old>(&net, client, actor.any());
    for (sent, expected) in cases {
        let fresh = net.world().spawn(New::default()).unwrap();
        for actor in [fresh, actor] {
            net.world()[actor].hold(sent.clone());
            assert_eq!(synced::<Old>(&mut net, client, actor.any()).held(), [expected; 2]);
        }

        let reply = New::ask(net.world(), actor, sent.clone());
        outcome(&mut net, reply).unwrap();
        assert_eq!(net.world_of(client)[replica].heard(), expected);

        net.world()[actor].prepare(sent.clone());
        let reply = Old::ask(net.world_of(client), replica, Default::default());
        assert_eq!(&outcome(&mut net, reply).unwrap(), expected);
    }
}

/// Each of the client's values reaches the server as the one beside it, as an argument and as a reply.
fn assert_server_gets<Old: Carrier, New: Carrier>(cases: &[(Old::Value, New::Value)]) {
    let (mut net, client) = Releases::of::<Old, New>().start(rough(2));
    let actor = spawn_for(&mut net, client, New::default());
    let replica = on_client::<Old>(&net, client, actor.any());
    for (sent, expected) in cases {
        let reply = Old::ask(net.world_of(client), replica, sent.clone());
        outcome(&mut net, reply).unwrap();
        assert_eq!(net.world()[actor].heard(), expected);

        net.world_of(client)[replica].prepare(sent.clone());
        let reply = New::ask(net.world(), actor, Default::default());
        assert_eq!(&outcome(&mut net, reply).unwrap(), expected);
    }
}

#[test]
fn fields_are_added_removed_renamed_and_reordered_at_any_depth() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct OldItem {
        id: u8,
        weight: u8,
        label: String,
    }
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct NewItem {
        #[rep(alias = "label")]
        name: String,
        charges: u8,
        id: u8,
    }
    impl Default for OldItem {
        fn default() -> Self {
            Self { id: 1, weight: 7, label: "old".into() }
        }
    }
    impl Default for NewItem {
        fn default() -> Self {
            Self { name: "new".into(), charges: 9, id: 2 }
        }
    }
    type Nested<T> = (T, Option<Box<T>>, BTreeMap<u8, Vec<T>>, [T; 2]);
    fn nested<T: Clone>(item: T) -> Nested<T> {
        let map = [(4, vec![item.clone(); 3])].into();
        (item.clone(), Some(Box::new(item.clone())), map, [item.clone(), item])
    }
    carrier!(Old, Nested<OldItem>);
    carrier!(New, Nested<NewItem>);

    let old = |id, weight| nested(OldItem { id, weight, label: "axe".into() });
    let new = |id, charges| nested(NewItem { name: "axe".into(), charges, id });
    assert_client_gets::<Old, New>(&[(new(3, 50), old(3, 7)), (new(0, 0), old(0, 7))]);
    assert_server_gets::<Old, New>(&[(old(3, 50), new(3, 9))]);
}

#[test]
fn variants_are_renamed_reordered_added_with_a_fallback_and_removed_with_an_alias() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    enum Was {
        #[default]
        Fist,
        Club(u8),
        Sword {
            sharpness: u8,
            rust: u8,
        },
        Dagger {
            sharpness: u8,
        },
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    enum Is {
        #[rep(fallback = Katana)]
        Nodachi { sharpness: u16 },
        #[rep(fallback = Sword)]
        Katana { folds: u16, sharpness: u8 },
        #[rep(alias = "Dagger")]
        Sword { rust: u8, sharpness: u8 },
        #[rep(alias = "Club")]
        Mace(u8, u8),
        #[rep(fallback = Mace)]
        Flail,
        #[default]
        Fist,
    }
    carrier!(Old, Was);
    carrier!(New, Is);

    assert_client_gets::<Old, New>(&[
        (Is::Sword { rust: 1, sharpness: 2 }, Was::Sword { sharpness: 2, rust: 1 }),
        (Is::Katana { folds: 900, sharpness: 5 }, Was::Sword { sharpness: 5, rust: 0 }),
        (Is::Nodachi { sharpness: 999 }, Was::Sword { sharpness: 255, rust: 0 }),
        (Is::Mace(3, 4), Was::Club(3)),
        (Is::Flail, Was::Club(0)),
        (Is::Fist, Was::Fist),
    ]);
    assert_server_gets::<Old, New>(&[
        (Was::Club(3), Is::Mace(3, 0)),
        (Was::Sword { sharpness: 2, rust: 1 }, Is::Sword { rust: 1, sharpness: 2 }),
        (Was::Dagger { sharpness: 8 }, Is::Sword { rust: 0, sharpness: 8 }),
        (Was::Fist, Is::Fist),
    ]);
}

#[test]
fn a_wider_number_goes_down_as_the_nearest_that_fits_and_up_as_it_is() {
    carrier!(Old, (u8, i8, u64, i64, f32));
    carrier!(New, (i16, i64, u128, i128, f64));

    assert_client_gets::<Old, New>(&[
        ((200, -100, 1 << 60, -1 << 60, 0.1), (200, -100, 1 << 60, -1 << 60, 0.1)),
        ((256, 128, u128::MAX, i128::MAX, 1e300), (255, 127, u64::MAX, i64::MAX, f32::MAX)),
        ((-1, i64::MIN, 1 << 64, i128::MIN, -1e300), (0, -128, u64::MAX, i64::MIN, f32::MIN)),
    ]);
    let widened = (255, -128, u64::MAX.into(), i64::MIN.into(), 0.1_f32.into());
    assert_server_gets::<Old, New>(&[((255, -128, u64::MAX, i64::MIN, 0.1), widened)]);
}

#[test]
fn each_side_rounds_a_float_its_own_way() {
    use std::f32::consts::FRAC_PI_2;

    #[derive(Replicate, Clone, Debug, Default)]
    struct Was {
        #[rep(quantise = 0.5)]
        coarse: f32,
        exact: f32,
        #[rep(angle = 2)]
        aim: f32,
        #[rep(rotation = 8)]
        turn: [f32; 4],
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Is {
        #[rep(quantise = 0.125)]
        coarse: f32,
        #[rep(quantise = 2.0)]
        exact: f32,
        #[rep(angle = 12)]
        aim: f32,
        #[rep(rotation = 16)]
        turn: [f32; 4],
    }
    /// Rotations count as equal within what 8 bits can tell apart.
    impl PartialEq for Was {
        fn eq(&self, other: &Self) -> bool {
            let is_near = (0..4).all(|part| (self.turn[part] - other.turn[part]).abs() < 0.01);
            is_near && [self.coarse, self.exact, self.aim] == [other.coarse, other.exact, other.aim]
        }
    }
    carrier!(Old, Was);
    carrier!(New, Is);

    let turn = [0.0, 0.6, 0.0, 0.8];
    assert_client_gets::<Old, New>(&[(
        Is { coarse: 1.375, exact: 4.2, aim: 1.4, turn },
        Was { coarse: 1.5, exact: 4.0, aim: FRAC_PI_2, turn },
    )]);
    let turn = [0.0, 0.0, 1.0, 0.0];
    assert_server_gets::<Old, New>(&[(
        Was { coarse: 1.375, exact: 5.5, aim: 1.4, turn },
        Is { coarse: 1.5, exact: 6.0, aim: FRAC_PI_2, turn },
    )]);
}

#[test]
fn a_newtype_comes_or_goes_and_a_tuple_goes_by_position() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Gold(u32);
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Wrapped<T>(T);
    type Was = (u16, Gold, (u8, u8), Wrapped<String>, (u8, bool));
    type Is = (Gold, u32, Wrapped<(u8, u8)>, String, (u8,), u8);
    carrier!(Old, Was);
    carrier!(New, Is);

    let old = |flag| (1, Gold(2), (3, 4), Wrapped("five".to_owned()), (6, flag));
    let new = |last| (Gold(1), 2, Wrapped((3, 4)), "five".to_owned(), (6,), last);
    assert_client_gets::<Old, New>(&[(new(7), old(false))]);
    assert_server_gets::<Old, New>(&[(old(true), new(0))]);
}

#[test]
fn a_variant_gains_and_loses_fields() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    enum Was {
        #[default]
        Idle,
        Jump,
        Run(u8),
        Duck {
            depth: u8,
        },
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    enum Is {
        Idle(u8),
        Jump {
            height: u8,
        },
        Run(u8, u8),
        #[default]
        Duck,
    }
    carrier!(Old, Was);
    carrier!(New, Is);

    let cases = [
        (Was::Idle, Is::Idle(0)),
        (Was::Jump, Is::Jump { height: 0 }),
        (Was::Run(5), Is::Run(5, 0)),
        (Was::Duck { depth: 0 }, Is::Duck),
    ];
    assert_server_gets::<Old, New>(&cases);
    assert_client_gets::<Old, New>(&cases.map(|(old, new)| (new, old)));
}

#[test]
fn converted_keys_are_sorted_again_and_two_that_become_one_leave_one_entry() {
    #[derive(Replicate, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
    enum Was {
        Red,
        Blue,
    }
    #[derive(Replicate, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
    enum Is {
        Blue,
        #[rep(fallback = Blue)]
        Teal,
        Red,
    }
    carrier!(Old, (BTreeMap<Was, u8>, BTreeSet<u8>));
    carrier!(New, (BTreeMap<Is, u8>, BTreeSet<i16>));

    let old = || ([(Was::Red, 1), (Was::Blue, 2)].into(), [0, 5, 255].into());
    let merging = [(Is::Red, 1), (Is::Blue, 2), (Is::Teal, 2)].into();
    assert_client_gets::<Old, New>(&[
        ((merging, [-2, -1, 5, 256, 300].into()), old()),
        (([(Is::Teal, 3)].into(), [300].into()), ([(Was::Blue, 3)].into(), [255].into())),
    ]);
    let new = ([(Is::Red, 1), (Is::Blue, 2)].into(), [0, 5, 255].into());
    assert_server_gets::<Old, New>(&[(old(), new)]);
}

#[test]
fn a_type_that_contains_itself_is_converted_at_every_level() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Was {
        size: u8,
        children: BTreeMap<u8, Was>,
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Is {
        children: BTreeMap<u8, Is>,
        link: Option<Box<Is>>,
        size: u32,
    }
    carrier!(Old, Was);
    carrier!(New, Is);

    let old = (1..6).fold(Was::default(), |it, size| Was { size, children: [(size, it)].into() });
    let grow = |it, size: u8| Is { children: [(size, it)].into(), link: None, size: size.into() };
    let new = (1..6).fold(Is::default(), grow);
    assert_client_gets::<Old, New>(&[(new.clone(), old.clone())]);
    assert_server_gets::<Old, New>(&[(old, new)]);
}
