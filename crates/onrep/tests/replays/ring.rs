//! A ring keeps its length, in bounded memory.

use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::Sink;

use crate::game::{Kind, SECOND, Screen, TICK, Unit, bytes_of, noise, protocol};

#[test]
fn a_clip_at_any_tick_is_the_last_length_with_its_markers() {
    for kind in [Kind::Everything, Kind::View, Kind::Client] {
        let (mut net, player) = kind.game(&protocol());
        let unit = net.world().spawn(Unit::default()).unwrap();
        let ring = kind.record_to(&mut net, player, Sink::ring(10 * TICK));
        ring.mark("0");
        for tick in 1..100 {
            net.world()[unit] =
                Unit { health: tick, load: noise(tick.into(), tick as usize % 2 * 800) };
            net.step();
            ring.mark(&tick.to_string());

            let first = tick.saturating_sub(10);
            let mut screen = Screen::started(&protocol(), &bytes_of(ring.clip().unwrap()));
            let clip = screen.playback.replay();
            assert_eq!(clip.duration(), TICK * (tick - first));
            let markers = clip.markers().iter().map(|it| (it.at, it.name.clone()));
            assert!(markers.eq((first..=tick).map(|at| (TICK * (at - first), at.to_string()))));
            for health in first..=tick {
                assert_eq!(screen.world()[unit].health, health);
                screen.frame(TICK);
            }
        }
    }
}

#[test]
fn a_ring_of_no_length_gives_the_present() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let ring = Kind::Everything.record_to(&mut net, player, Sink::ring(Duration::ZERO));
    let unit = net.world().spawn(Unit::with(4)).unwrap();
    net.run_for(SECOND);
    let screen = Screen::started(&protocol(), &bytes_of(ring.clip().unwrap()));
    assert!(screen.playback.is_finished());
    assert_eq!(screen.world()[unit].health, 4);
}

#[test]
fn a_ring_takes_no_more_memory_as_the_game_goes_on() {
    let games: [fn(&mut World, Ref<Unit>, u32); 3] = [
        |_, _, _| {},
        |world, unit, tick| world[unit].load = vec![1; tick as usize % 2 * 200],
        |world, _, tick| {
            let old = world.iter::<Unit>().map(|(unit, _)| unit).max().unwrap();
            world.despawn(old).unwrap();
            world.spawn(Unit::with(tick)).unwrap();
        },
    ];
    for (index, game) in games.into_iter().enumerate() {
        let mut server = Server::new(&protocol(), ServerConfig::default());
        let unit = server.world_mut().spawn(Unit::default()).unwrap();
        let ring = server.record(Sink::ring(SECOND));
        let mut run = |ticks: std::ops::Range<u32>| {
            for tick in ticks {
                game(server.world_mut(), unit, tick);
                server.send(TICK * tick);
                ring.mark("a marker in every tick");
            }
        };
        run(0..1000);
        let grown = allocation_counter::measure(|| run(1000..6000)).bytes_current;
        assert!(grown < 64 << 10, "game {index} took {grown} more bytes");
    }
}

#[test]
fn a_clip_before_the_first_tick_is_an_empty_replay() {
    let (mut net, _) = Kind::Everything.game(&protocol());
    let ring = net.server().record(Sink::ring(SECOND));
    let screen = Screen::started(&protocol(), &bytes_of(ring.clip().unwrap()));
    assert!(screen.playback.replay().duration().is_zero());
    assert_eq!(screen.world().len(), 0);
}
