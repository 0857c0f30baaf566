//! Fields that an older owner writes.

use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Replicate, Debug, Default, PartialEq)]
pub struct OldHand {
    pub grip: u8,
    pub rings: Vec<u8>,
    pub glove: u8,
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct NewHand {
    rings: Vec<u16>,
    warmth: u8,
    grip: u32,
}

#[derive(Actor, Default)]
#[actor(name = "Avatar")]
pub struct Old {
    #[rep(from_owner = any)]
    pub hand: OldHand,
    #[rep(from_owner = any, interpolate, quantise = 0.5)]
    pub lean: f32,
    #[rep]
    mood: u8,
}

impl Old {
    fn any<T>(&self, _: &Context<Self>, _: &T) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
#[actor(name = "Avatar")]
pub struct New {
    #[rep(from_owner = any)]
    mood: u8,
    #[rep(from_owner = any, interpolate, quantise = 0.125, alias = "lean")]
    tilt: f32,
    #[rep(from_owner = is_gentle)]
    hand: NewHand,
}

impl New {
    fn any<T>(&self, _: &Context<Self>, _: &T) -> Verdict {
        Verdict::Accept
    }

    fn is_gentle(&self, _: &Context<Self>, hand: &NewHand) -> Verdict {
        Verdict::require(hand.grip < 100, "too tight")
    }
}

fn start() -> (Harness, ClientId, Ref<New>, Ref<Old>) {
    let (mut net, client) = Releases::of::<Old, New>().start(rough(1));
    let hand = NewHand { warmth: 37, ..NewHand::default() };
    let avatar = spawn_for(&mut net, client, New { hand, mood: 4, tilt: 0.0 });
    let replica = on_client(&net, client, avatar.any());
    (net, client, avatar, replica)
}

#[test]
fn a_write_is_converted_and_leaves_the_parts_that_its_build_lacks() {
    let (mut net, client, avatar, replica) = start();
    let current = net.add_client(steady());
    net.world_of(client)[replica].hand = OldHand { grip: 50, rings: vec![1, 2], glove: 3 };
    net.world_of(client)[replica].lean = 1.5;
    net.run_for(ms(3000));
    for world in [net.server_world(), net.client_world(current)] {
        assert_eq!(world[avatar].hand, NewHand { rings: vec![1, 2], warmth: 37, grip: 50 });
        assert_eq!((world[avatar].tilt, world[avatar].mood), (1.5, 4));
    }
    assert_eq!(net.world_of(client)[replica].hand.grip, 50);
}

#[test]
fn a_refused_write_goes_back_and_a_later_one_is_taken() {
    let (mut net, client, avatar, replica) = start();
    for (written, kept) in [(10, 10_u8), (200, 10), (20, 20)] {
        net.world_of(client)[replica].hand.grip = written;
        net.run_for(ms(3000));
        assert_eq!(net.world()[avatar].hand.grip, u32::from(kept));
        assert_eq!(net.world_of(client)[replica].hand.grip, kept);
    }
    assert_eq!(rejections(&mut net)[0].reason, RejectReason::Dropped("too tight".into()));
}

#[test]
fn the_server_overrules_an_older_owner_which_then_writes_again() {
    let (mut net, client, avatar, replica) = start();
    net.world_of(client)[replica].lean = 1.0;
    net.run_for(ms(3000));
    net.world()[avatar].tilt = 2.375;
    net.world()[avatar].mood = 5;
    net.run_for(ms(3000));
    let old = &net.world_of(client)[replica];
    assert_eq!((old.lean, old.mood), (2.5, 5));
    assert_eq!(net.world()[avatar].tilt, 2.375);

    net.world_of(client)[replica].lean = 4.0;
    net.run_for(ms(3000));
    assert_eq!(net.world()[avatar].tilt, 4.0);
}

#[test]
fn a_type_that_has_gained_its_first_written_field_still_reaches_its_older_owner() {
    #[derive(Actor, Default)]
    #[actor(name = "Avatar")]
    struct Unwritten {
        #[rep(interpolate)]
        lean: f32,
    }

    let (mut net, client) = Releases::of::<Unwritten, New>().start(rough(2));
    let avatar = spawn_for(&mut net, client, New::default());
    net.world()[avatar].tilt = 3.0;
    assert_eq!(synced::<Unwritten>(&mut net, client, avatar.any()).lean, 3.0);
}
