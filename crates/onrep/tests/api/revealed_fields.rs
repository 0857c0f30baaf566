//! An interpolated field that is revealed or withdrawn jumps, while the others keep moving.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::{joined_over, ms};

const TEAM: Group = Group::new(1);

#[derive(Replicate, Default)]
struct Gauge {
    #[rep(interpolate)]
    level: f32,
}

#[derive(Actor, Default)]
struct Spy {
    #[rep(interpolate)]
    x: f32,
    #[rep(interpolate, when = is_exposed)]
    switched: f32,
    #[rep(when = is_exposed)]
    gauge: Gauge,
    #[rep(interpolate, group = team)]
    grouped: f32,
    #[rep(interpolate, owner_only)]
    owned: f32,
    exposed: bool,
}

impl Spy {
    fn is_exposed(&self) -> bool {
        self.exposed
    }

    fn team(&self) -> Group {
        TEAM
    }

    fn secrets(&self) -> [f32; 4] {
        [self.switched, self.gauge.level, self.grouped, self.owned]
    }
}

fn reveal(net: &mut Harness, client: ClientId, spy: Ref<Spy>, boss: Ref<Spy>, on: bool) {
    let world = net.world();
    world[spy].exposed = on;
    if on {
        world.join_group(client, TEAM);
        world.set_owner(spy, boss).unwrap();
    } else {
        world.leave_group(client, TEAM);
        world.clear_owner(spy).unwrap();
    }
}

#[test]
fn field_is_drawn_as_it_was_received_and_never_in_between() {
    for (seed, loss, speed) in [(0, 0.0, 0.0), (0, 0.0, 1.0), (1, 0.3, 0.0), (2, 0.3, 1.0)] {
        let link = Conditions::default().delay(ms(50)).jitter(ms(10)).loss(loss).seed(seed);
        let (mut net, [client]) = joined_over::<Spy, 1>(&link);
        let gauge = Gauge { level: 500.0 };
        let spy = Spy { switched: 500.0, gauge, grouped: 500.0, owned: 500.0, ..Spy::default() };
        let spy = net.world().spawn(spy).unwrap();
        let boss = net.world().spawn_with(Spy::default(), Spawn::new().owner(client)).unwrap();
        net.run_until_synced();
        let mut frames_revealed = 0;
        let mut last_x = 0.0;
        for tick in 0..300 {
            if tick % 20 == 0 {
                reveal(&mut net, client, spy, boss, tick % 40 == 20);
            }
            net.world()[spy].x += speed;
            net.step();
            let received = net.client(client).received(spy).unwrap();
            let drawn = &net.world_of(client)[spy];
            assert_eq!(drawn.secrets(), received.secrets(), "seed {seed}, tick {tick}");
            frames_revealed += usize::from(drawn.secrets() == [500.0; 4]);
            if loss == 0.0 && tick > 20 {
                assert!((drawn.x - last_x - speed).abs() < 0.2, "tick {tick}: the rest jumped");
            }
            last_x = drawn.x;
        }
        assert!(frames_revealed > 100);
    }
}

#[test]
fn visible_field_that_leaves_its_default_is_still_interpolated() {
    let (mut net, [client]) = joined_over::<Spy, 1>(&Conditions::default().delay(ms(50)));
    let spy = net.world().spawn(Spy { exposed: true, ..Spy::default() }).unwrap();
    net.run_until_synced();
    for _ in 0..20 {
        let spy_on_server = &mut net.world()[spy];
        spy_on_server.x += 1.0;
        spy_on_server.switched += 1.0;
        net.step();
        let drawn = &net.world_of(client)[spy];
        assert_eq!(drawn.switched, drawn.x);
    }
}
