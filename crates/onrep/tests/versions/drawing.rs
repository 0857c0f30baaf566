//! An older client draws and is notified as it would be by a server of its own release.

use onrep::ProtocolBuilder;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Default)]
#[actor(name = "Ball")]
struct Old {
    #[rep(interpolate, quantise = 0.25)]
    x: f32,
    #[rep(notify = on_score)]
    score: u8,
    #[rep(edits = on_marks)]
    marks: Vec<u8>,
    heard: Vec<String>,
}

impl Old {
    fn on_score(&mut self, _: &mut Context<Self>, old: &u8) {
        self.heard.push(format!("{old} to {}", self.score));
    }

    fn on_marks(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, u8>]) {
        self.heard.push(format!("{} edits", edits.len()));
    }
}

#[derive(Actor, Default)]
#[actor(name = "Ball")]
struct Finer {
    #[rep]
    marks: Vec<u16>,
    #[rep]
    score: u32,
    #[rep(interpolate, quantise = 0.125)]
    x: f64,
}

#[derive(Actor, Default)]
#[actor(name = "Ball")]
struct Unsmoothed {
    #[rep(quantise = 0.25)]
    x: f32,
}

#[derive(Actor, Default)]
#[actor(name = "Ball", history = 1.0, with_motion)]
struct Stamped {
    #[rep(interpolate, quantise = 0.25)]
    x: f32,
}

const TELEPORT: usize = 120;

/// What a client draws after each tick while a ball rolls, rests, rolls again and is teleported.
fn path<T: Actor + Default>(server: ProtocolBuilder, put: fn(&mut T, f32)) -> Vec<f32> {
    let (mut net, client) =
        Releases::new(game().actor::<Old>(), server.actor::<T>()).start(steady());
    net.set_frame(client, ms(7));
    let ball = net.world().spawn(T::default()).unwrap();
    net.run_for(ms(2000));
    let replica = on_client::<Old>(&net, client, ball.any());
    let mut x = 0.0;
    let step = |tick| {
        if matches!(tick, 0..30 | 60..90) {
            x += 0.5;
            put(&mut net.world()[ball], x);
        } else if tick == TELEPORT {
            put(&mut net.world()[ball], 500.0);
            net.world().teleport(ball).unwrap();
        }
        net.step();
        net.world_of(client)[replica].x
    };
    (0..150).map(step).collect()
}

#[test]
fn an_interpolated_field_takes_the_same_path_however_the_server_has_it() {
    let expected = path::<Old>(game(), |ball, x| ball.x = x);
    // A server keeps no count of teleports for a type that it does not interpolate.
    let mut unsmoothed = path::<Unsmoothed>(game(), |ball, x| ball.x = x);
    unsmoothed.truncate(TELEPORT);
    let paths = [
        ("finer", path::<Finer>(game(), |ball, x| ball.x = x.into())),
        ("stamped", path::<Stamped>(game(), |ball, x| ball.x = x)),
        ("unsmoothed", unsmoothed),
    ];
    for (name, path) in paths {
        let is_near = path.iter().zip(&expected).all(|(one, other)| (one - other).abs() < 0.05);
        assert!(is_near, "{name}: {path:?}\nand {expected:?}");
    }
}

#[test]
fn a_change_that_the_older_build_cannot_tell_raises_no_notification() {
    let (mut net, client) = Releases::of::<Old, Finer>().start(steady());
    let ball = spawn_for(&mut net, client, Finer { marks: vec![300; 200], score: 300, x: 0.0 });
    let replica = on_client::<Old>(&net, client, ball.any());
    let heard = |net: &mut Harness| {
        net.run_until_synced();
        std::mem::take(&mut net.world_of(client)[replica].heard)
    };
    heard(&mut net);
    net.world()[ball].score = 400;
    net.world()[ball].marks[5] = 400;
    assert_eq!(heard(&mut net), [""; 0]);
    net.world()[ball].score = 4;
    net.world()[ball].marks[5] = 4;
    assert_eq!(heard(&mut net), ["255 to 4", "1 edits"]);
}
