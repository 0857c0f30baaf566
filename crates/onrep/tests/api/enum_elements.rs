//! An enum in a collection takes the memory of its largest variant, and not that of them all.

use std::collections::BTreeMap;

use fastrand::Rng;
use onrep::__private::{Describer, Floats, Mode, Node, Row, RowMut, Size};
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Limits, Tracked};

use crate::scene::*;

macro_rules! orders {
    ($($name:ident)*) => {
        #[derive(Replicate, Clone, Debug, PartialEq)]
        enum Order { $($name(u64, String)),* }

        const ORDERS: &[fn(u64, String) -> Order] = &[$(Order::$name),*];
    };
}

orders!(
    A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 C0 C1 C2 C3 C4 C5 C6 C7 C8 C9
    D0 D1 D2 D3 D4 D5 D6 D7 D8 D9 E0 E1 E2 E3 E4 E5 E6 E7 E8 E9
);

/// The tag, a number and a collection.
const ORDER_BYTES: usize = 1 + 8 + 56;

fn order(number: usize) -> Order {
    ORDERS[number % ORDERS.len()](number as u64, String::new())
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Army {
    #[rep]
    orders: Vec<Order>,
    #[rep]
    by_unit: BTreeMap<u8, Option<(Order, [Order; 2])>>,
}

fn arrives_within(actor_bytes: usize, army: &Army) -> bool {
    let limits = Limits::default().actor_bytes(actor_bytes);
    let protocol = Protocol::builder("army").actor::<Army>().limits(limits).build().unwrap();
    let mut net = Harness::new(&protocol);
    let client = net.add_client(Conditions::default());
    let actor = net.world().spawn(army.clone()).unwrap();
    net.run_until_synced();
    net.world_of(client).get(actor).is_ok_and(|replica| replica == army)
}

#[test]
fn an_element_counts_as_its_largest_variant() {
    let army = Army { orders: (0..1000).map(order).collect(), ..Army::default() };
    assert!(arrives_within(1000 * ORDER_BYTES, &army));
    assert!(!arrives_within(1000 * ORDER_BYTES - 1, &army));
}

#[test]
fn so_does_an_enum_anywhere_inside_an_element() {
    let entry = |unit: u8| (unit, Some((order(unit.into()), [order(7), order(49)])));
    let army = Army { by_unit: (0..100).map(entry).collect(), ..Army::default() };
    let bytes = 100 * (2 + 3 * ORDER_BYTES);
    assert!(arrives_within(bytes, &army));
    assert!(!arrives_within(bytes - 1, &army));
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Shape {
    #[default]
    Nothing,
    Dot(u8),
    Label(u32, String),
    Group(Vec<Shape>, Tracked<Option<Tint>>),
}

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Tint {
    Grey(u8),
    Colour([u8; 3]),
}

/// Written by hand, and so with one size only.
#[derive(Clone, Debug, Default, PartialEq)]
struct Wrapper(Shape);

impl Replicate for Wrapper {
    const SIZE: Size = Shape::SIZE;

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        Shape::describe(describer, floats)
    }

    fn store(&self, out: RowMut<'_>, mode: Mode) {
        self.0.store(out, mode);
    }

    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        Shape::load(row, mode).map(Self)
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Drawing {
    #[rep]
    cursor: Shape,
    #[rep]
    layers: Vec<(Shape, Wrapper, u8)>,
}

fn shape(rng: &mut Rng) -> Shape {
    match rng.u8(..5) {
        0 => Shape::Nothing,
        1 => Shape::Dot(rng.u8(..)),
        2 => Shape::Label(rng.u32(..3), "ab".repeat(rng.usize(..3))),
        3 => Shape::Group(vec![shape(rng)], Some(Tint::Grey(rng.u8(..))).into()),
        _ => Shape::Group(Vec::new(), Some(Tint::Colour([rng.u8(..); 3])).into()),
    }
}

#[test]
fn variants_that_share_a_place_replace_each_other_beside_a_handwritten_type() {
    let (mut net, [a]) = joined_over::<Drawing, 1>(&rough(1));
    let actor = net.world().spawn(Drawing::default()).unwrap();
    net.world()[actor].layers.resize(20, Default::default());
    let mut rng = Rng::with_seed(1);
    let mut states = Vec::new();
    for _ in 0..200 {
        let drawing = &mut net.world()[actor];
        drawing.cursor = shape(&mut rng);
        drawing.layers[rng.usize(..20)] = (shape(&mut rng), Wrapper(shape(&mut rng)), rng.u8(..));
        states.push(drawing.clone());
        net.step();
        if let Ok(replica) = net.world_of(a).get(actor) {
            assert!(states.contains(replica));
        }
    }
    net.run_until_synced();
    assert_eq!(Some(&net.world_of(a)[actor]), states.last());
}
