//! No stand-in is left behind, however its rocket, its gunner or its session ends.

use onrep::link::Side;
use onrep::testing::Turn;

use super::{Heard, Input, Scene, Shell, rockets};
use crate::pause::{lag, links, ms, play_for};

#[test]
fn a_shot_that_dies_in_its_first_tick_is_replaced_and_then_despawned() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.give(Input { rockets: 1, shells: 1, ..Input::default() });
        play_for(&mut scene.net, ms(900), |net, turn| {
            let world = net.world();
            let mut shots: Vec<_> = world.iter::<Shell>().map(|(shell, _)| shell.any()).collect();
            shots.extend(rockets(world).into_iter().map(|(_, rocket)| rocket.any()));
            for shot in shots.into_iter().filter(|_| turn == Turn::Server) {
                world.despawn(shot).unwrap();
            }
        });
        let expected = Heard { spawned: 2, replaced: 2, removed: 2, refused: 0 };
        assert_eq!(scene.heard(scene.owner), expected);
    }
}

#[test]
fn a_rocket_that_dies_while_its_spawn_is_lost_does_not_fly_on() {
    let mut scene = Scene::new(lag());
    scene.fire(1);
    scene.net.link(scene.owner).drop_next_datagrams(Side::First, 12);
    scene.net.run_until(|net| !rockets(net.server_world()).is_empty());
    let (_, rocket) = rockets(scene.net.server_world())[0];
    scene.net.world().despawn(rocket).unwrap();
    scene.net.run_for(ms(600));
    assert_eq!(rockets(scene.net.client_world(scene.owner)), []);
}

#[test]
fn a_stand_in_that_the_game_despawned_is_not_replaced() {
    let mut scene = Scene::new(lag());
    scene.fire(1);
    let world = scene.net.world_of(scene.owner);
    world.despawn(rockets(world)[0].1).unwrap();
    assert_eq!(scene.settled(), [0]);
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 2, ..Heard::default() });
}

#[test]
fn stand_ins_go_soon_after_their_gunner_is_lost() {
    let losses: [fn(&mut Scene); 3] = [
        |scene| scene.net.world().despawn(scene.gunner).unwrap(),
        |scene| scene.net.world().set_owner(scene.gunner, scene.onlooker).unwrap(),
        |scene| scene.net.world().hide(scene.gunner, scene.owner).unwrap(),
    ];
    for lose in losses {
        let mut scene = Scene::new(lag());
        scene.fire(2);
        lose(&mut scene);
        scene.net.run_for(ms(300));
        assert_eq!(scene.heard(scene.owner), Heard { spawned: 2, refused: 2, ..Heard::default() });
        assert!(scene.settled().is_empty());
    }
}

#[test]
fn a_rocket_that_is_fired_in_its_gunners_last_tick_has_no_owner_and_comes_as_a_new_actor() {
    let mut scene = Scene::new(lag());
    let gunner = scene.gunner;
    scene.fire(1);
    play_for(&mut scene.net, ms(400), |net, turn| {
        if turn == Turn::Server && !rockets(net.server_world()).is_empty() {
            _ = net.world().despawn(gunner);
        }
    });
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 2, refused: 1, ..Heard::default() });
    assert_eq!(scene.settled(), [0]);
}

#[test]
fn stand_ins_go_with_the_session_and_match_nothing_in_the_next() {
    let mut scene = Scene::new(lag());
    scene.fire(1);
    scene.net.run_for(ms(100));
    scene.fire(1);
    scene.net.client(scene.owner).disconnect("again");
    assert_eq!(rockets(scene.net.client_world(scene.owner)), []);
    scene.net.run_for(ms(500));
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 2, refused: 2, ..Heard::default() });

    scene.net.reconnect(scene.owner, lag());
    let before = scene.settled().len();
    scene.heard(scene.owner);
    scene.fire(1);
    assert_eq!(scene.settled().len(), before + 1);
    assert_eq!(scene.heard(scene.owner), Heard { spawned: 1, replaced: 1, ..Heard::default() });
}

#[test]
fn stand_ins_are_replaced_across_a_resume() {
    for ticks in 0..6 {
        let mut scene = Scene::new(lag());
        scene.fire(2);
        scene.net.run_for(ms(33) * ticks);
        scene.net.link(scene.owner).cut();
        scene.net.run_for(ms(3000));
        scene.net.reconnect(scene.owner, lag());
        assert_eq!(scene.settled(), [0, 1]);
        assert_eq!(scene.heard(scene.owner), Heard { spawned: 2, replaced: 2, ..Heard::default() });
    }
}
