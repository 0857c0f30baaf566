//! Nothing waits for an actor whose type the client lacks.

use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Placement, Pose};

use crate::scene::*;

#[derive(Actor, Default)]
struct Dragon {
    #[rep(position, interpolate)]
    movement: Movement,
}

#[derive(Actor, Default)]
struct Rider {
    #[rep(position, interpolate)]
    place: Placement,
    #[rep(owner_only)]
    gold: u8,
    heard: Vec<bool>,
}

#[onrep::rpcs]
impl Rider {
    #[server(reliable, validate = any)]
    fn summon(&mut self, cx: &mut Context<Self>, count: u8) -> Vec<AnyRef> {
        (0..count).map(|_| cx.spawn(Dragon::default()).unwrap().any()).collect()
    }

    #[client(reliable)]
    fn behold(&mut self, cx: &mut Context<Self>, sight: AnyRef) {
        self.heard.push(cx.contains(sight));
    }

    fn any(&self, _: &Context<Self>, _: &u8) -> Verdict {
        Verdict::Accept
    }
}

fn start() -> (Harness, ClientId, Ref<Rider>) {
    let releases =
        Releases::new(game().actor::<Rider>(), game().actor::<Rider>().actor::<Dragon>());
    let (mut net, client) = releases.start(steady());
    let rider = spawn_for(&mut net, client, Rider::default());
    (net, client, rider)
}

#[test]
fn a_reply_and_a_call_that_name_it_arrive() {
    let (mut net, client, rider) = start();
    for count in [1, 100] {
        let reply = net.world_of(client).call(rider).summon(count).unwrap();
        let dragons = outcome(&mut net, reply).unwrap();
        assert_eq!(dragons.len(), usize::from(count));
        net.world().call(rider).behold(dragons[0]).unwrap();
    }
    assert_eq!(synced::<Rider>(&mut net, client, rider.any()).heard, [false; 2]);
}

#[test]
fn a_child_of_it_follows_its_place_in_the_world() {
    let (mut net, client, _) = start();
    let dragon = net.world().spawn(Dragon::default()).unwrap();
    let rider = net.world().spawn(Rider::default()).unwrap();
    net.world().attach(rider, dragon, Pose::default()).unwrap();
    for tick in 0..90 {
        net.world()[dragon].movement.position[0] += 0.2;
        net.step();
        if tick > 60 {
            let [drawn, actual] = [net.client_world(client), net.server_world()]
                .map(|world| world.pose(rider).unwrap().position[0]);
            assert!((0.0..1.5).contains(&(actual - drawn)), "{drawn} and {actual}");
        }
    }
}

#[test]
fn a_client_owns_what_it_owns_through_it() {
    let (mut net, client, _) = start();
    let dragon = spawn_for(&mut net, client, Dragon::default());
    let rider = Rider { gold: 5, ..Rider::default() };
    let rider = net.world().spawn_with(rider, Spawn::new().owner(dragon)).unwrap();
    assert_eq!(synced::<Rider>(&mut net, client, rider.any()).gold, 5);
    assert!(net.world_of(client).is_mine(rider));
}
