//! Forged clocks and time scales. A client hangs up, or plays on.

use onrep::link::Channel::{Datagram, Ordered};
use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::forge::{self, AUTONOMOUS, MAX_COUNTER, OWNER, State, Type};
use super::scene::{Scene, Victim};
use crate::bad_input::action_zoo::Player;

#[test]
fn a_scale_or_a_time_out_of_range_ends_the_session() {
    let scales = [f32::NAN, f32::INFINITY, -1.0, -f32::MIN_POSITIVE, 1000.001];
    let times = [(MAX_COUNTER + 1, 0, 1.0), (0, u64::MAX, 1.0)];
    for (steady, game, scale) in scales.map(|scale| (0, 0, scale)).into_iter().chain(times) {
        let mut playing = Victim::new();
        playing.send(&forge::time_scale(steady, game, scale));
        let mut joining = Victim::waiting(ClientConfig::default());
        joining.send(&forge::welcome(0, (steady, game, scale)));
        for mut victim in [playing, joining] {
            victim.run(1);
            assert_eq!(victim.peer.end.unwrap().kind(), DisconnectKind::Malformed);
        }
    }
}

#[test]
fn a_client_plays_on_at_the_furthest_times_and_scales() {
    let mut rng = fastrand::Rng::with_seed(0);
    for corner in 0..8 {
        let [time, steady, game] = [1, 2, 4].map(|bit| MAX_COUNTER * u64::from(corner & bit != 0));
        for scale in [-0.0, f32::from_bits(1), 1.0, 1000.0] {
            let mut victim = Victim::waiting(ClientConfig::default());
            victim.send(&forge::welcome(time, (steady, game, scale)));
            for (id, kind) in (1..).zip([Type::Pawn, Type::Cart, Type::Head]) {
                victim.send_state(&State { view: OWNER | AUTONOMOUS, ..State::new(kind, id) });
            }
            let mut player = Player::default();
            for frame in 0..6 {
                match frame {
                    2 => victim.send(&forge::time_scale(game, steady, 1000.0 - scale)),
                    4 => victim.peer.down.forge(Datagram, &forge::pong(MAX_COUNTER - time, game)),
                    _ => victim.send_state(&State { motion: 1, ..State::new(Type::Prop, 4) }),
                }
                let before = victim.world().time();
                victim.run(1);
                player.play(&mut victim.peer.client, &mut rng);
                assert!(victim.world().time() >= before);
            }
            assert_eq!(victim.peer.end, None, "corner {corner}, scale {scale}");
        }
    }
}

#[test]
fn a_client_cannot_set_the_scale() {
    let mut scene = Scene::new();
    scene.suspect.up.forge(Ordered, &forge::time_scale(0, 0, 0.0));
    scene.run(3);
    assert_eq!(scene.suspect.end.unwrap().kind(), DisconnectKind::Malformed);
    assert_eq!(scene.net.world().time_scale(), 1.0);
}
