//! The harness runs a game's own code where a real loop would, at each side's own rate.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

use crate::scene::*;

/// The milliseconds from now at which each turn of the next steps comes.
fn turns(net: &mut Harness, steps: usize) -> Vec<(u128, Turn)> {
    let (start, mut turns) = (net.now(), Vec::new());
    for _ in 0..steps {
        net.step_with(|net, turn| turns.push(((net.now() - start).as_millis(), turn)));
    }
    turns
}

#[test]
fn frames_and_ticks_run_in_the_order_of_their_times_and_the_server_wins_a_tie() {
    let (mut net, clients) = joined::<Pawn, 3>();
    net.set_tick(ms(30));
    net.set_frame(clients[0], ms(45));
    net.set_frame(clients[1], ms(20));
    let [slow, fast, plain] = clients.map(Turn::Client);
    let expected = [
        (20, fast),
        (30, Turn::Server),
        (30, plain),
        (40, fast),
        (45, slow),
        (60, Turn::Server),
        (60, fast),
        (60, plain),
    ];
    assert_eq!(turns(&mut net, 2), expected);
}

#[test]
fn a_game_step_sees_this_ticks_calls_and_its_writes_go_out_in_the_same_tick() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let me = pawn(&mut net, Spawn::new().owner(a));
    net.run_until_synced();
    net.step_with(|net, turn| {
        if turn == Turn::Client(a) {
            net.world_of(a).call(me).hurt(5).unwrap();
        }
    });
    net.step_with(|net, turn| {
        if turn == Turn::Server {
            net.world()[me].armour = net.server_world()[me].health * 2;
        }
    });
    assert_eq!([net.server_world()[me].armour, net.client_world(a)[me].armour], [10, 10]);
}

#[test]
fn clients_and_the_host_converge_at_any_frame_rate_under_loss() {
    for period in [ms(3), ms(50), ms(400)] {
        let mut net = Harness::new(&protocol_of::<Pawn>());
        let clients = [net.add_client(rough(1)), net.add_host()];
        let actor = pawn(&mut net, Spawn::new());
        for client in clients {
            net.set_frame(client, period);
        }
        for _ in 0..60 {
            net.step_with(|net, turn| net.world()[actor].health += u32::from(turn == Turn::Server));
        }
        net.run_until_synced();
        assert_eq!(clients.map(|client| net.client_world(client)[actor].health), [60, 60]);
    }
}

#[test]
fn a_client_has_its_own_settings() {
    let mut net = Harness::new(&protocol_of::<Pawn>());
    let small = ClientConfig::default().max_world_bytes(2000).token("not an id");
    let small = net.add_client_with(Conditions::default(), small);
    let plain = net.add_client(Conditions::default());
    net.run_until_synced();
    assert!(net.client(small).is_synced());
    let load = net.world().spawn(Pawn { load: noise(5000, 1), ..Pawn::default() }).unwrap();
    net.run_until_synced();
    assert_eq!([small, plain].map(|client| has(&mut net, client, load)), [false, true]);
}

#[test]
fn a_period_of_zero_still_moves_time_on() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    net.set_tick(Duration::from_micros(10));
    net.set_frame(a, Duration::ZERO);
    assert_eq!(turns(&mut net, 1).len(), 11);
}

#[test]
fn the_harness_steps_on_after_a_caught_panic_of_the_game() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let failing = std::panic::AssertUnwindSafe(|| net.step_with(|_, _| panic!("the game's")));
    assert!(std::panic::catch_unwind(failing).is_err());
    let actor = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    assert!(has(&mut net, a, actor));
}

#[test]
#[should_panic(expected = "the harness is inside a step")]
fn stepping_inside_a_step_is_refused() {
    Harness::new(&protocol_of::<Pawn>()).step_with(|net, _| net.step());
}
