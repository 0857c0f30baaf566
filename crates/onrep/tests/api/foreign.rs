//! Types of other crates, and fields that are compared only after an edit.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use onrep::prelude::*;
use onrep::{Error, Serde, Tracked};
use serde::{Deserialize, Serialize};

use crate::scene::*;

mod address {
    pub type Wire = [u8; 4];

    pub fn to_wire(address: &super::Ipv4Addr) -> Wire {
        address.octets()
    }

    pub fn from_wire(octets: Wire) -> super::Ipv4Addr {
        octets.into()
    }
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(untagged)]
enum Untagged {
    Number(u8),
}

#[derive(Actor)]
struct Beacon {
    #[rep(with = address, notify = on_home)]
    home: Ipv4Addr,
    #[rep]
    peers: Vec<Serde<Ipv4Addr>>,
    #[rep]
    odd: Serde<Option<Untagged>>,
    olds: Vec<Ipv4Addr>,
}

impl Default for Beacon {
    fn default() -> Self {
        Self { home: Ipv4Addr::UNSPECIFIED, peers: Vec::new(), odd: Serde(None), olds: Vec::new() }
    }
}

#[onrep::rpcs]
impl Beacon {
    #[multicast(reliable)]
    fn announce(&mut self, _: &mut Context<Self>, home: Serde<Ipv4Addr>) {
        self.olds.push(*home);
    }

    fn on_home(&mut self, _: &mut Context<Self>, old: &Ipv4Addr) {
        self.olds.push(*old);
    }
}

#[test]
fn a_foreign_type_travels_by_a_module_or_by_serde() {
    let (mut net, [a]) = joined::<Beacon, 1>();
    let actor = net.world().spawn(Beacon::default()).unwrap();
    net.run_until_synced();
    net.world()[actor].home = Ipv4Addr::LOCALHOST;
    net.world()[actor].peers.push(Serde(Ipv4Addr::BROADCAST));
    net.world().call(actor).announce(Serde(Ipv4Addr::LOCALHOST)).unwrap();
    net.run_until_synced();
    let replica = &net.world_of(a)[actor];
    assert_eq!((replica.home, *replica.peers[0]), (Ipv4Addr::LOCALHOST, Ipv4Addr::BROADCAST));
    assert_eq!(replica.olds, [Ipv4Addr::UNSPECIFIED, Ipv4Addr::LOCALHOST]);
}

#[test]
fn a_serde_value_that_bincode_cannot_carry_is_the_servers_error() {
    let (mut net, [a]) = joined::<Beacon, 1>();
    let actor = net.world().spawn(Beacon::default()).unwrap();
    net.run_until_synced();
    *net.world()[actor].odd = Some(Untagged::Number(1));
    net.run_for(ms(200));
    let events = net.take_server_events();
    assert!(
        matches!(events[..], [ServerEvent::Unsendable { error: Error::Unencodable(_), .. }]),
        "{events:?}"
    );
    net.world()[actor] = Beacon { home: Ipv4Addr::LOCALHOST, ..Beacon::default() };
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].home, Ipv4Addr::LOCALHOST);
}

static READS: AtomicUsize = AtomicUsize::new(0);

mod counted {
    pub type Wire = u8;

    pub fn to_wire(value: &u8) -> u8 {
        super::READS.fetch_add(1, super::Relaxed);
        *value
    }

    pub fn from_wire(value: u8) -> u8 {
        value
    }
}

#[test]
fn a_tracked_field_is_read_only_after_an_edit_or_a_swap() {
    #[derive(Replicate, Clone, Default)]
    struct Cell(#[rep(with = counted)] u8);

    #[derive(Actor, Default)]
    struct Terrain {
        #[rep]
        cells: Tracked<Vec<Cell>>,
        #[rep]
        wind: u8,
    }

    let (mut net, [a]) = joined::<Terrain, 1>();
    let actor = net.world().spawn(Terrain { cells: vec![Cell(1)].into(), wind: 0 }).unwrap();
    net.run_until_synced();
    let (reads, earlier) = (READS.load(Relaxed), net.world()[actor].cells.clone());
    net.world()[actor].wind = 1;
    net.run_until_synced();
    assert_eq!((READS.load(Relaxed), net.world_of(a)[actor].wind), (reads, 1));
    net.world()[actor].cells[0].0 = 2;
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].cells[0].0, 2);
    net.world()[actor].cells = earlier;
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].cells[0].0, 1);
}

#[cfg(feature = "glam")]
#[test]
fn glam_types_are_positions_and_rotations() {
    use glam::{DVec2, IVec3, Quat, Vec3};

    #[derive(Actor, Default)]
    #[actor(cull_distance = 10.0)]
    struct Body {
        #[rep(position, quantise = 0.5)]
        place: Vec3,
        #[rep(rotation = 12)]
        turn: Quat,
        #[rep]
        rest: (DVec2, Vec<IVec3>),
    }

    let (mut net, [a]) = joined::<Body, 1>();
    net.world().set_viewers(a, [onrep::Viewer::at(Vec3::ZERO)]);
    let (turn, rest) = (Quat::from_rotation_y(1.0), (DVec2::splat(0.1), vec![IVec3::NEG_ONE]));
    let [near, far] = [1.1, 20.0]
        .map(|x| net.world().spawn(Body { place: Vec3::X * x, turn, rest: rest.clone() }).unwrap());
    net.run_until_synced();
    let body = &net.world_of(a)[near];
    assert!(body.place == Vec3::X && body.turn.abs_diff_eq(turn, 1e-3) && body.rest == rest);
    assert!(!has(&mut net, a, far));
}

#[cfg(feature = "mint")]
#[test]
fn mint_types_are_positions_and_rotations() {
    #[derive(Actor)]
    struct Body {
        #[rep(position, quantise = 0.5)]
        place: mint::Point2<f32>,
        #[rep(rotation = 12)]
        turn: mint::Quaternion<f32>,
    }

    impl Default for Body {
        fn default() -> Self {
            Self { place: [0.0; 2].into(), turn: [0.0, 0.0, 0.0, 1.0].into() }
        }
    }

    let (mut net, [a]) = joined::<Body, 1>();
    let turn = [0.0, 1.0, 0.0, 0.0].into();
    let actor = net.world().spawn(Body { place: [1.1, -2.4].into(), turn }).unwrap();
    net.run_until_synced();
    let body = &net.world_of(a)[actor];
    assert_eq!((body.place, body.turn), ([1.0, -2.5].into(), turn));
}
