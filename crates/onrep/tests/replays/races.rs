//! Recordings of what arrives late or out of order, and of a tick that changes the levels.

use std::time::Duration;

use onrep::Level;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::game::{SECOND, Screen, TICK, Take, Unit, protocol};

const YARD: Level = Level::new("yard");

#[derive(Actor, Default)]
struct Bell {
    /// For each call that has run, whether the bell was then this side's own.
    rings: Vec<bool>,
}

#[onrep::rpcs]
impl Bell {
    #[client(reliable)]
    fn ring_for_owner(&mut self, cx: &mut Context<Self>) {
        self.rings.push(cx.is_mine(cx.this()));
    }

    #[multicast(unreliable)]
    fn ring_for_all(&mut self, cx: &mut Context<Self>) {
        self.rings.push(cx.is_mine(cx.this()));
    }
}

fn bells() -> Protocol {
    Protocol::builder("bells").actor::<Bell>().actor::<Unit>().build().unwrap()
}

fn place(world: &mut World, level: Level) {
    world.spawn_with(Unit::with(1), Spawn::new().level_key("guard").in_level(level)).unwrap();
}

/// The rings of a bell on a client whose link reorders, and in that client's replay.
fn rings(play: fn(&mut World, Ref<Bell>, ClientId, u32)) -> [Vec<bool>; 2] {
    let protocol = bells();
    let mut net = Harness::new(&protocol);
    let player = net.add_client(Conditions::default().seed(1).jitter(8 * TICK).reordering(0.5));
    let bell = net.world().spawn(Bell::default()).unwrap();
    net.run_until_synced();
    let take = Take::of(|sink| net.client(player).record(sink));
    for tick in 0..200 {
        play(net.world(), bell, player, tick);
        net.step();
    }
    net.run_for(SECOND);

    let mut screen = Screen::started(&protocol, &take.finish());
    screen.play_to_end();
    [net.client_world(player), screen.world()].map(|world| world[bell].rings.clone())
}

#[test]
fn client_call_that_a_change_of_owner_overtook_is_played() {
    let [live, played] = rings(|world, bell, player, tick| match tick % 10 {
        0 => world.set_owner(bell, player).unwrap(),
        1 => world.call(bell).ring_for_owner().unwrap(),
        _ => world.clear_owner(bell).unwrap(),
    });
    assert!(live.contains(&false), "no call was overtaken");
    assert_eq!(played, live);
}

#[test]
fn unreliable_call_that_an_unloading_overtook_is_played() {
    let [live, played] = rings(|world, bell, _, tick| {
        world.call(bell).ring_for_all().unwrap();
        if tick % 5 == 0 {
            world.unload_level(YARD);
            place(world, YARD);
        }
    });
    assert_eq!((played.len(), live.len()), (200, 200));
}

#[test]
fn game_time_does_not_go_back_at_a_pause_that_a_client_heard_of_late() {
    let mut net = Harness::new(&protocol());
    let player = net.add_client(Conditions::default().delay(8 * TICK));
    net.run_for(3 * SECOND);
    let take = Take::of(|sink| net.client(player).record(sink));
    net.run_for(SECOND);
    net.world().set_time_scale(0.0).unwrap();
    net.run_for(SECOND);

    let mut screen = Screen::started(&protocol(), &take.finish());
    while !screen.playback.is_finished() {
        let before = screen.world().time();
        screen.frame(Duration::from_millis(5));
        assert!(screen.world().time() >= before);
    }
    assert_eq!(screen.world().time_scale(), 0.0);
}

#[test]
fn recording_that_starts_as_a_level_is_placed_again_has_the_new_round() {
    let protocol = bells();
    let mut net = Harness::new(&protocol);
    let bell = net.world().spawn(Bell::default()).unwrap();
    let guard = YARD.actor::<Unit>("guard");
    place(net.world(), YARD);
    net.step();
    net.world()[guard].health = 2;
    net.step();

    let take = Take::of(|sink| net.server().record(sink));
    // A call dates the rest of the first tick after the start, so that it is played and not sought past.
    net.world().call(bell).ring_for_all().unwrap();
    net.world().unload_level(YARD);
    place(net.world(), YARD);
    net.run_for(SECOND);

    let mut screen = Screen::new(&protocol, &take.finish());
    screen.place = place;
    screen.play_to_end();
    assert_eq!(screen.world().get(guard).ok(), Some(&Unit::with(1)));
}
