//! Every client draws an actor on the timeline alike, smoothly, and can ask at what time.

use super::*;

/// Has one player run steadily, and gives what another drew in each frame after the first seconds.
fn watch_runner(runner_link: Conditions, runner_frame: Duration, hertz: f32) -> Vec<f32> {
    let (mut net, runner, soldier) = range_with(|net| net.add_client(runner_link));
    net.set_frame(runner, runner_frame);
    net.world().set_frequency(soldier, hertz).unwrap();
    let onlooker = join(&mut net, steady());
    net.run_until_synced();
    let (mut steps, mut drawn) = (FixedStep::new(STEP), Vec::new());
    let settled = net.now() + ms(4000);
    play(&mut net, ms(10_000), |net, turn| {
        while turn == Turn::Client(runner) && steps.tick(net.now()) {
            net.client(runner).input(soldier, Input { run: 1.0, shot: None }).unwrap();
        }
        if turn == Turn::Client(onlooker) && net.now() > settled {
            drawn.push(net.client_world(onlooker)[soldier].at[0]);
        }
    });
    drawn
}

#[test]
fn a_player_whose_inputs_bunch_is_drawn_at_a_steady_speed() {
    let bunched = [
        (rough(1).jitter(ms(40)), FRAME, f32::INFINITY),
        (rough(2), ms(50), f32::INFINITY),
        (rough(3), FRAME, 20.0),
    ];
    for (link, frame, hertz) in bunched {
        let drawn = watch_runner(link, frame, hertz);
        // Over five frames, so that centimetres of rounding are a small part.
        let speeds: Vec<_> = drawn
            .array_windows()
            .map(|[a, .., b]: &[f32; 6]| (b - a) / (5.0 * FRAME.as_secs_f32()))
            .collect();
        let steady = speeds.iter().filter(|speed| (*speed - SPEED).abs() < 0.15 * SPEED).count();
        assert!(
            steady * 100 > speeds.len() * 97,
            "{frame:?} {hertz}: {steady} of {}",
            speeds.len()
        );
        assert!(speeds.iter().all(|speed| (0.0..1.3 * SPEED).contains(speed)), "{frame:?} {hertz}");
    }
}

#[test]
fn a_player_who_stops_or_falls_silent_is_never_drawn_beyond_that_place() {
    for last_input in [Some(Input::default()), None] {
        let (mut net, runner, soldier) = range_with(|net| join(net, rough(4).jitter(ms(30))));
        let onlooker = join(&mut net, steady());
        net.run_until_synced();
        let (mut steps, mut given, mut furthest) = (FixedStep::new(STEP), 0, 0.0_f32);
        play(&mut net, ms(3000), |net, turn| {
            while turn == Turn::Client(runner) && steps.tick(net.now()) {
                given += 1;
                let input =
                    if given <= 60 { Some(Input { run: 1.0, shot: None }) } else { last_input };
                input
                    .into_iter()
                    .for_each(|input| net.client(runner).input(soldier, input).unwrap());
            }
            furthest = furthest.max(net.client_world(onlooker)[soldier].at[0]);
        });
        assert_eq!(furthest, SPEED);
    }
}

#[test]
fn the_drawn_time_is_when_the_server_had_the_actor_where_it_is_drawn() {
    #[derive(Actor, Default)]
    struct Hand {
        #[rep(interpolate)]
        seconds: f32,
    }

    #[derive(Actor, Default)]
    struct Rock;

    for (scale, hertz) in [(1.0, f32::INFINITY), (1.0, 5.0), (0.25, 10.0)] {
        let mut net = harness(
            Protocol::builder("clocks").predicted::<Soldier>().actor::<Hand>().actor::<Rock>(),
        );
        let client = join(&mut net, steady());
        let world = net.world();
        world.set_time_scale(scale).unwrap();
        let soldier = world.spawn_with(Soldier::default(), Spawn::new().frequency(hertz)).unwrap();
        let hand = world.spawn_with(Hand::default(), Spawn::new().frequency(hertz)).unwrap();
        let rock = world.spawn(Rock).unwrap();
        let mut frames = 0;
        play(&mut net, ms(5000), |net, turn| {
            let now = net.world().time().as_secs_f32();
            if turn == Turn::Server {
                (net.world()[soldier].at[0], net.world()[hand].seconds) = (10.0 * now, now);
            } else if net.now() > ms(3000) {
                let client = net.client(client);
                let drawn = [
                    (soldier.any(), client.world()[soldier].at[0] / 10.0),
                    (hand.any(), client.world()[hand].seconds),
                ];
                for (actor, seconds) in drawn {
                    let time = client.drawn_time(actor).unwrap().as_secs_f32();
                    assert!(
                        (time - seconds).abs() < 0.003,
                        "{scale} {hertz} {actor:?}: {time} for {seconds}"
                    );
                }
                assert_eq!(client.drawn_time(rock), None);
                frames += 1;
            }
        });
        assert!(frames > 250);
    }
}

#[test]
fn a_change_that_only_the_owner_gets_sends_others_nothing() {
    let (mut net, _, soldier) = range_with(|net| join(net, steady()));
    let onlooker = join(&mut net, steady());
    net.run_until_synced();
    let tick = net.client(onlooker).received_tick(soldier);
    play(&mut net, ms(1000), |net, _| net.world()[soldier].ammo ^= 1);
    assert_eq!(net.client(onlooker).received_tick(soldier), tick);
}

#[test]
fn a_teleport_has_nothing_in_between_for_the_eye_or_for_a_shot() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let bot = net.world().spawn(Soldier::default()).unwrap();
    net.run_until_synced();
    net.world()[bot].at[0] = 50.0;
    net.world().teleport(bot).unwrap();
    play(&mut net, ms(500), |net, turn| {
        if turn != Turn::Server {
            let drawn = net.client_world(client)[bot].at[0];
            assert!(drawn == 0.0 || drawn == 50.0, "{drawn}");
            net.world_of(client).call(gun).shoot(bot, drawn).unwrap();
        }
    });
    net.run_until_synced();
    // A claim is rounded to the millisecond, so the one frame at the jump may fall on either side.
    let misses: Vec<_> = take_misses(&mut net).into_iter().filter(|miss| *miss != 0.0).collect();
    assert!(misses.is_empty() || misses == [50.0], "{misses:?}");
}

#[test]
fn a_turn_that_a_gap_has_hidden_is_made_up_without_straying_further() {
    let (mut net, client, _) = range_with(|net| join(net, steady()));
    let bot = net.world().spawn(Soldier::default()).unwrap();
    net.run_until_synced();
    let (mut tick, mut drawn) = (0, Vec::new());
    play(&mut net, ms(3000), |net, turn| {
        if turn == Turn::Server {
            tick += 1;
            net.world()[bot].at[0] += if tick <= 60 { SPEED * TICK } else { -SPEED * TICK };
            net.link(client).set(steady().loss(if (61..63).contains(&tick) { 1.0 } else { 0.0 }));
        } else {
            drawn.push(net.client_world(client)[bot].at[0]);
        }
    });
    let overshoot = drawn.iter().copied().fold(0.0, f32::max) - 60.0 * SPEED * TICK;
    assert!((0.05..0.25).contains(&overshoot), "{overshoot}");
    let fastest = drawn.windows(4).map(|it| (it[3] - it[0]).abs()).fold(0.0, f32::max);
    assert!(fastest / (3.0 * FRAME.as_secs_f32()) < 1.7 * SPEED, "{fastest}");
}
