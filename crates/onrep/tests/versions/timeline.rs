//! Lag compensation, when one release or both have a `history`.

use std::time::Duration;

use onrep::prelude::*;
use onrep::testing::Turn;

use crate::scene::*;

/// How far the target moves in a tick.
const STRIDE: f32 = 0.2;

trait Target: Actor + Default {
    fn x(&mut self) -> &mut f32;
}

macro_rules! target {
    ($name:ident $(, $($options:tt)*)?) => {
        #[derive(Actor, Default)]
        #[actor(name = "Target" $(, $($options)*)?)]
        struct $name {
            #[rep(interpolate)]
            x: f32,
        }

        impl Target for $name {
            fn x(&mut self) -> &mut f32 {
                &mut self.x
            }
        }
    };
}

target!(Plain);
target!(Moving, with_motion);
target!(Rewound, with_motion, history = 1.0);
target!(RewoundFurther, with_motion, history = 2.0);

/// For each shot, how far the server saw the target from where it was drawn, and from where it is.
#[derive(Actor, Default)]
struct Shooter {
    errors: Vec<(f32, f32)>,
}

/// Gives where the target is seen, which is infinite if it is not, and where it is.
struct Look(fn(&World) -> (f32, f32));

fn look<T: Target>(world: &World) -> (f32, f32) {
    let (target, now) = *world.resource::<(Ref<T>, f32)>().unwrap();
    (world.as_seen(target).map_or(f32::INFINITY, |mut seen| *seen.x()), now)
}

#[onrep::rpcs]
impl Shooter {
    #[server(reliable, validate = any)]
    fn shoot(&mut self, cx: &mut Context<Self>, drawn: f32) {
        let (seen, now) = cx.resource::<Look>().unwrap().0(cx);
        self.errors.push(((seen - drawn).abs(), (seen - now).abs()));
    }

    #[multicast(reliable)]
    fn bang(&mut self, cx: &mut Context<Self>);

    fn any(&self, _: &Context<Self>, _: &f32) -> Verdict {
        Verdict::Accept
    }
}

impl Predict for Shooter {
    type Input = f32;
    const STEP: Duration = ms(33);

    fn validate(&self, _: &f32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &f32, _: &World) {}

    fn after_step(&mut self, drawn: &f32, cx: &mut Context<Self>) {
        self.shoot(cx, *drawn);
    }
}

/// The worst of each error, over shots by calls and by inputs.
fn worst_errors<Old: Target, New: Target>() -> (f32, f32) {
    let shooters = || game().predicted::<Shooter>();
    let new = shooters().actor::<New>().actor::<crate::zoo::Aardvark>();
    let (mut net, client) = Releases::new(shooters().actor::<Old>(), new).start(steady());
    net.world().insert_resource(Look(look::<New>));
    let target = net.world().spawn(New::default()).unwrap();
    let shooter = spawn_for(&mut net, client, Shooter::default());
    let replica = on_client::<Old>(&net, client, target.any());
    for tick in 0..90 {
        net.step_with(|net, turn| {
            if turn == Turn::Server {
                *net.world()[target].x() += STRIDE;
                let now = *net.world()[target].x();
                net.world().insert_resource((target, now));
                net.world().call(shooter).bang().unwrap();
            } else if (40..70).contains(&tick) {
                let drawn = *net.world_of(client)[replica].x();
                net.world_of(client).call(shooter).shoot(drawn).unwrap();
                net.client(client).input(shooter, drawn).unwrap();
            }
        });
    }
    let is_call = |event: &&ClientEvent| matches!(event, ClientEvent::Call(_));
    assert!(net.take_events(client).iter().filter(is_call).count() > 80);
    let errors = &net.world()[shooter].errors;
    assert_eq!(errors.len(), 60);
    errors.iter().fold((0.0, 0.0), |worst, it| (it.0.max(worst.0), it.1.max(worst.1)))
}

#[test]
fn an_older_client_hits_what_it_drew_if_both_have_a_history() {
    let (from_drawn, from_now) = worst_errors::<Rewound, RewoundFurther>();
    assert!(from_drawn < 0.02 && from_now > 3.0 * STRIDE, "{from_drawn} and {from_now}");
}

#[test]
fn a_client_whose_build_has_no_history_is_judged_by_the_newest_tick() {
    for (_, from_now) in [worst_errors::<Plain, Rewound>(), worst_errors::<Moving, Rewound>()] {
        assert!(from_now < 1.5 * STRIDE, "{from_now}");
    }
}

#[test]
fn a_server_with_no_history_takes_the_calls_and_inputs_of_a_client_that_has_one() {
    assert_eq!(worst_errors::<Rewound, Moving>(), (f32::INFINITY, f32::INFINITY));
}
