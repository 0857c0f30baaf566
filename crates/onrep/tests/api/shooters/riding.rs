//! Prediction on top of attachment: a player on a platform, and a flag on a player.

use onrep::{Placement, Pose};

use super::*;

const PLATFORM_SPEED: f32 = 4.0;

#[derive(Actor, Default)]
#[actor(history = 0.5)]
struct Platform {
    #[rep(position, interpolate)]
    movement: Movement,
}

#[derive(Actor, Default)]
struct Rider {
    #[rep(position, interpolate)]
    place: Placement,
}

impl Predict for Rider {
    /// Whether to be on the platform.
    type Input = bool;
    const STEP: Duration = STEP;

    fn validate(&self, _: &bool) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, is_on: &bool, world: &World) {
        self.place.position[1] += STEP.as_secs_f32();
        match (is_on, self.place.parent(), world.iter::<Platform>().next()) {
            (true, None, Some((platform, _))) => self.place.attach(platform, world).unwrap(),
            (false, Some(_), _) => self.place.detach(world),
            _ => {}
        }
    }
}

/// A player hops on and off each second, with a flag. Gives its corrections, and the worst step of one
/// frame that it and an onlooker drew.
fn hop(link: Option<Conditions>) -> (u64, [f32; 2]) {
    let mut net = harness(Protocol::builder("hops").predicted::<Rider>().actor::<Platform>());
    let player = match link {
        Some(link) => net.add_client(link),
        None => net.add_host(),
    };
    net.set_frame(player, FRAME);
    let clients = [player, join(&mut net, rough(9))];
    let world = net.world();
    let platform = world.spawn(Platform::default()).unwrap();
    let rider = world.spawn_with(Rider::default(), Spawn::new().owner(player)).unwrap();
    let flag = world.spawn(Rider::default()).unwrap();
    world.attach(flag, rider, Pose::at([0.0, 0.0, 2.0])).unwrap();
    net.run_until_synced();

    let (mut steps, mut last, mut worst) = (FixedStep::new(STEP), [[0.0; 3]; 2], [0.0_f32; 2]);
    play(&mut net, ms(20_000), |net, turn| {
        let now = net.now();
        let Turn::Client(client) = turn else {
            return net.world()[platform].movement.position[0] +=
                strafe(now / 4) * PLATFORM_SPEED * TICK;
        };
        while client == player && steps.tick(now) {
            net.client(player).input(rider, now.as_secs() % 2 == 1).unwrap();
        }
        let at = usize::from(client == clients[1]);
        let [drawn, [x, y, z]] =
            [rider, flag].map(|it| net.client_world(client).pose(it).unwrap().position);
        assert!(distance(drawn, [x, y, z - 2.0]) < 1e-4);
        worst[at] = worst[at].max(distance(std::mem::replace(&mut last[at], drawn), drawn));
    });
    net.run_until_synced();
    for client in clients {
        let [ours, theirs] =
            [net.server_world(), net.client_world(client)].map(|it| it.pose(flag).unwrap());
        assert!(distance(ours.position, theirs.position) < 0.02);
    }
    (net.client(player).stats().corrections, worst)
}

#[test]
fn hopping_on_and_off_is_predicted_exactly_and_drawn_with_no_jump() {
    for link in [None, Some(steady()), Some(steady().jitter(ms(10)).seed(1))] {
        let (corrections, worst) = hop(link);
        assert_eq!(corrections, 0);
        assert!(worst.iter().all(|step| *step < 0.08), "{worst:?}");
    }
}

#[test]
fn under_loss_few_hops_are_corrected() {
    let (corrections, worst) = hop(Some(rough(2).loss(0.05)));
    assert!(corrections <= 4 && worst.iter().all(|step| *step < 0.1), "{corrections}, {worst:?}");
}

#[test]
fn a_step_sees_a_resting_level_actor_on_both_sides_whenever_it_was_placed() {
    #[derive(Actor, Default)]
    #[actor(history = 1.0)]
    struct Lift {
        #[rep(position, interpolate)]
        movement: Movement,
    }

    #[derive(Actor, Default)]
    struct Looker {
        #[rep]
        lifts: usize,
    }

    impl Predict for Looker {
        type Input = u8;
        const STEP: Duration = STEP;

        fn validate(&self, _: &u8) -> Verdict {
            Verdict::Accept
        }

        fn step(&mut self, _: &u8, world: &World) {
            self.lifts = world.all_as_seen::<Lift>().count();
        }
    }

    for ticks_before in 0..3 {
        let mut net = harness(Protocol::builder("lift").actor::<Lift>().predicted::<Looker>());
        let client = join(&mut net, steady());
        (0..ticks_before).for_each(|_| net.step());
        net.world().spawn_with(Lift::default(), Spawn::new().level_key("lift")).unwrap();
        let looker = net.world().spawn_with(Looker::default(), Spawn::new().owner(client)).unwrap();
        net.world_of(client).spawn_with(Lift::default(), Spawn::new().level_key("lift")).unwrap();
        net.run_for(ms(2000));
        net.client(client).input(looker, 0).unwrap();
        let predicted = net.client(client).predicted(looker).unwrap().lifts;
        net.run_until_synced();
        assert_eq!(
            [predicted, net.server_world()[looker].lifts],
            [1, 1],
            "after {ticks_before} ticks"
        );
    }
}
