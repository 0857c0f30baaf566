//! A step reads the game's own data, which each side holds for itself.

use onrep::save::Load;

use super::*;
use crate::saves::text_of;

#[derive(Debug, PartialEq)]
struct Wall(f32);

#[derive(Actor, Default)]
struct Walker {
    #[rep]
    x: f32,
}

impl Predict for Walker {
    type Input = ();
    const STEP: Duration = ms(20);

    fn validate(&self, (): &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, (): &(), world: &World) {
        self.x = (self.x + 1.0).min(world.resource::<Wall>().unwrap().0);
    }
}

fn walled() -> Harness {
    let mut net = Harness::new(&Protocol::builder("walls").predicted::<Walker>().build().unwrap());
    net.set_tick(Walker::STEP);
    net.world().insert_resource(Wall(7.5));
    net
}

#[test]
fn steps_and_replays_read_a_resource_and_are_never_corrected() {
    let mut net = walled();
    for player in [net.add_client(lag().loss(0.2).seed(1)), net.add_host()] {
        net.world_of(player).insert_resource(Wall(7.5));
        let walker = net.world().spawn_with(Walker::default(), Spawn::new().owner(player)).unwrap();
        net.run_until_synced();
        for steps in 1..30_u8 {
            net.client(player).input(walker, ()).unwrap();
            net.step();
            assert_eq!(net.client_world(player)[walker].x, f32::from(steps).min(7.5));
        }
        net.run_until_synced();
        assert_eq!(net.server_world()[walker].x, 7.5);
        assert_eq!(net.client(player).stats().corrections, 0);
    }
}

#[test]
fn a_resource_is_not_saved_and_outlasts_a_load_and_the_session_that_it_ends() {
    let mut net = walled();
    let player = net.add_client(lag());
    net.world_of(player).insert_resource(Wall(1.0));
    net.run_until_synced();
    let save = text_of(net.server());
    net.world().resource_mut::<Wall>().unwrap().0 = 9.0;

    net.server().load_json("{", Load::new()).unwrap_err();
    net.server().load_json(save, Load::new()).unwrap();
    net.run_until_synced();
    net.reconnect(player, lag());
    net.run_until_synced();
    assert_eq!(net.server_world().resource(), Ok(&Wall(9.0)));
    assert_eq!(net.client_world(player).resource(), Ok(&Wall(1.0)));
}

#[test]
fn a_world_has_one_resource_of_a_type_and_names_one_that_it_lacks() {
    let mut net = walled();
    let world = net.world();
    assert_eq!(world.insert_resource(3_u8), None);
    assert_eq!(world.insert_resource(Wall(2.0)), Some(Wall(7.5)));
    assert_eq!(world.remove_resource(), Some(Wall(2.0)));
    assert_eq!(world.resource(), Ok(&3_u8));
    let error = world.resource::<Wall>().unwrap_err().to_string();
    assert!(error.contains("Wall`") && error.contains("`insert_resource` on each side"), "{error}");
}
