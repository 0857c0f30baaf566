//! The random games check where a multicast runs, but not that it does. This checks the case in which a
//! respawn could cut one off.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

#[derive(Actor, Default)]
#[actor(with_motion)]
struct Barrel {
    #[rep(interpolate)]
    height: f32,
}

#[onrep::rpcs]
impl Barrel {
    #[multicast(reliable)]
    fn explode(&mut self, cx: &mut Context<Self>);
}

#[test]
fn a_respawn_waits_for_the_last_call_of_an_actor_with_motion() {
    let mut net = Harness::new(&Protocol::builder("barrels").actor::<Barrel>().build().unwrap());
    let client = net.add_client(Conditions::default());
    let placed = Spawn::new().level_key("barrel").frequency(3.0);
    let barrel = net.world().spawn_with(Barrel::default(), placed.clone()).unwrap();
    net.run_until_synced();
    for _ in 0..100 {
        net.world()[barrel].height += 1.0;
        net.step();
    }
    net.take_events(client);

    net.world().call(barrel).explode().unwrap();
    net.world().despawn(barrel).unwrap();
    net.world().spawn_with(Barrel::default(), placed.respawn()).unwrap();
    net.run_for(Duration::from_secs(3));

    let mut events = net.take_events(client);
    events.retain(|event| !matches!(event, ClientEvent::Changed(_)));
    assert!(
        matches!(
            events[..],
            [ClientEvent::Call(_), ClientEvent::Despawned { .. }, ClientEvent::Spawned(_)]
        ),
        "{events:?}"
    );
}
