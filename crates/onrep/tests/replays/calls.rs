//! Which calls a replay holds, and when they run.

use std::io::Write;
use std::time::Duration;

use onrep::prelude::*;

use crate::game::{Kind, Screen, TICK, Take, names};

#[derive(Replicate, Default)]
struct Horn {
    volume: u8,
}

#[onrep::rpcs(component)]
impl Horn {
    #[multicast(reliable)]
    fn honk(&mut self, cx: &mut Context) {
        log(cx, format!("honk {}", self.volume));
    }
}

#[derive(Actor, Default)]
struct Hero {
    #[rep]
    level: u32,
    #[rep]
    horn: Horn,
}

#[onrep::rpcs]
impl Hero {
    #[multicast(reliable)]
    fn shout(&mut self, cx: &mut Context<Self>, words: String) {
        log(cx, format!("{words} at {}", self.level));
    }

    #[multicast(unreliable)]
    fn point(&mut self, cx: &mut Context<Self>, at: Ref<Hero>) {
        let level = cx.get(at).ok().map(|other| other.level);
        log(cx, format!("point {level:?}"));
    }

    #[multicast(unreliable)]
    fn chime(&mut self, cx: &mut Context<Self>, #[rep(quantise = 0.25)] volume: f32);

    #[client(reliable)]
    fn whisper(&mut self, cx: &mut Context<Self>, words: String) {
        log(cx, words);
    }

    #[client(reliable)]
    fn ask(&mut self, cx: &mut Context<Self>) -> String {
        log(cx, "asked".into());
        "the answer".into()
    }

    #[client(reliable)]
    fn poll(&mut self, cx: &mut Context<Self>) -> u8;

    #[server(reliable, validate = may_order)]
    fn order(&mut self, cx: &mut Context<Self>, _words: String) -> String {
        log(cx, "ordered".into());
        "the receipt".into()
    }

    fn may_order(&self, _: &Context<Self>, _: &str) -> Verdict {
        Verdict::Accept
    }
}

struct Log(Vec<String>);

fn log(world: &mut World, line: String) {
    match world.resource_mut() {
        Ok(Log(lines)) => lines.push(line),
        Err(_) => _ = world.insert_resource(Log(vec![line])),
    }
}

fn heard(screen: &mut Screen) -> Vec<String> {
    screen.playback.world_mut().remove_resource().map_or(Vec::new(), |Log(lines)| lines)
}

fn protocol() -> Protocol {
    Protocol::builder("calls").actor::<Hero>().build().unwrap()
}

#[test]
fn multicasts_run_in_order_after_the_state_of_their_tick() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let hero = net.world().spawn(Hero::default()).unwrap();
        let take = kind.record(&mut net, player);
        net.step();
        net.world().call(hero).shout("one".into()).unwrap();
        net.world().call_component::<Horn>(hero).honk().unwrap();
        net.world().call(hero).shout("two".into()).unwrap();
        net.world()[hero] = Hero { level: 3, horn: Horn { volume: 9 } };
        net.step();
        net.world().call(hero).chime(0.55).unwrap();
        net.step();

        let mut screen = Screen::started(&protocol(), &take.finish());
        screen.frame(TICK);
        assert!(heard(&mut screen).is_empty());
        screen.frame(TICK);
        assert_eq!(heard(&mut screen), ["one at 3", "honk 9", "two at 3"]);
        let [ClientEvent::Call(call)] = &screen.frame(TICK)[..] else { panic!() };
        assert!(matches!(call.get::<Hero>(), Some((_, HeroCall::Chime { volume: 0.5 }))));
    }
}

#[test]
fn client_calls_run_only_for_the_recorded_player() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let rival = net.add_client(<_>::default());
        let [own, other] = [player, rival].map(|owner| {
            net.world().spawn_with(Hero::default(), Spawn::new().owner(owner)).unwrap()
        });
        net.run_until_synced();
        let take = kind.record(&mut net, player);
        net.world().call(own).whisper("for you".into()).unwrap();
        net.world().call(other).whisper("for the rival".into()).unwrap();
        net.step();

        let bytes = take.finish();
        let mut screen = Screen::new(&protocol(), &bytes);
        screen.play_to_end();
        let is_everything = kind == Kind::Everything;
        assert_eq!(heard(&mut screen), if is_everything { &[][..] } else { &["for you"] });
        assert_eq!(bytes.windows(9).any(|part| part == b"the rival"), is_everything);
    }
}

#[test]
fn a_call_in_the_first_tick_runs_once() {
    for kind in [Kind::Everything, Kind::View, Kind::Client] {
        let (mut net, player) = kind.game(&protocol());
        let hero = net.world().spawn(Hero { level: 1, ..Hero::default() }).unwrap();
        net.world().call(hero).shout("first".into()).unwrap();
        let take = Take::of(|sink| match kind {
            Kind::Everything => net.server().record(sink),
            Kind::View => net.server().record_view(player, sink),
            _ => net.client(player).record(sink),
        });
        net.step();
        let mut screen = Screen::new(&protocol(), &take.finish());
        for _ in 0..2 {
            screen.play_to_end();
            assert_eq!(heard(&mut screen), ["first at 1"]);
            screen.seek(Duration::ZERO);
        }
    }
}

#[test]
fn a_reference_in_a_call_resolves_to_an_actor_of_the_same_tick() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let hero = net.world().spawn(Hero::default()).unwrap();
        let take = kind.record(&mut net, player);
        let [seen, hidden] =
            [4, 5].map(|level| net.world().spawn(Hero { level, ..Hero::default() }).unwrap());
        net.world().hide(hidden, player).unwrap();
        for target in [seen, hidden] {
            net.world().call(hero).point(target).unwrap();
            net.run_for(2 * TICK);
        }
        let mut screen = Screen::new(&protocol(), &take.finish());
        screen.play_to_end();
        let second = if kind == Kind::Everything { "point Some(5)" } else { "point None" };
        assert_eq!(heard(&mut screen), ["point Some(4)", second]);
    }
}

#[test]
fn a_call_runs_on_an_actor_that_ends_in_its_tick() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let old = net.world().spawn(Hero::default()).unwrap();
        let take = kind.record(&mut net, player);
        let brief = net.world().spawn(Hero::default()).unwrap();
        for (level, hero) in [(1, old), (2, brief)] {
            net.world()[hero].level = level;
            net.world().call(hero).shout("farewell".into()).unwrap();
            net.world().despawn(hero).unwrap();
        }
        net.run_for(3 * TICK);
        let mut screen = Screen::new(&protocol(), &take.finish());
        screen.play_to_end();
        let Log(live) = net.client_world(player).resource().unwrap();
        assert_eq!(live[0], "farewell at 1");
        assert_eq!(heard(&mut screen), *live);
        assert!(screen.world().is_empty());
    }
}

#[test]
fn calls_that_await_replies_run_however_many_there_are() {
    for kind in [Kind::View, Kind::Client, Kind::Host] {
        let (mut net, player) = kind.game(&protocol());
        let hero = net.world().spawn_with(Hero::default(), Spawn::new().owner(player)).unwrap();
        let take = kind.record(&mut net, player);
        let mut replies = Vec::new();
        for _ in 0..300 {
            replies.extend((0..10).map(|_| net.world().call(hero).ask().unwrap()));
            net.step();
        }
        let _unanswered = net.world().call(hero).poll().unwrap();
        net.step();

        let mut screen = Screen::started(&protocol(), &take.finish());
        // They are more than a client runs in one frame.
        screen.playback.set_speed(1000.0);
        let mut events = screen.play_to_end();
        assert_eq!(events.len(), 1, "{:?}", events.first());
        let Some(ClientEvent::Call(call)) = events.pop() else { panic!() };
        assert_eq!(heard(&mut screen).len(), 3000);
        let Ok((_, HeroCall::Poll { responder })) = call.take::<Hero>() else { panic!() };
        responder.send(1);
        assert!(screen.play_to_end().is_empty());
    }
}

#[test]
fn a_replay_has_no_server_calls_replies_or_byte_streams() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let hero = net.world().spawn_with(Hero::default(), Spawn::new().owner(player)).unwrap();
        let take = kind.record(&mut net, player);
        let _receipt = net.world_of(player).call(hero).order("the order".into()).unwrap();
        let _answer = net.world().call(hero).ask().unwrap();
        let mut stream = net.server().open_stream(player, "map").unwrap();
        stream.write_all(b"the stream").unwrap();
        stream.finish();
        net.run_for(10 * TICK);
        assert!(net.world().resource::<Log>().is_ok());

        let bytes = take.finish();
        for words in ["the order", "the receipt", "the answer", "the stream"] {
            assert!(!bytes.windows(words.len()).any(|part| part == words.as_bytes()), "{words}");
        }
        assert!(names(&Screen::started(&protocol(), &bytes).play_to_end()).is_empty());
    }
}

#[test]
fn a_seek_runs_no_call_up_to_its_time_and_every_call_after_it() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let hero = net.world().spawn(Hero::default()).unwrap();
    let take = Kind::Everything.record(&mut net, player);
    for level in 1..=20 {
        net.world()[hero].level = level;
        net.world().call(hero).shout("now".into()).unwrap();
        net.step();
    }
    let mut screen = Screen::started(&protocol(), &take.finish());
    for tick in [18, 3, 8, 0] {
        screen.seek(TICK * tick);
        assert!(heard(&mut screen).is_empty());
        screen.frame(2 * TICK);
        assert_eq!(heard(&mut screen), [1, 2].map(|later| format!("now at {}", tick + later)));
    }
}

#[test]
fn a_server_call_made_in_a_playback_fails() {
    let (mut net, player) = Kind::Client.game(&protocol());
    let hero = net.world().spawn_with(Hero::default(), Spawn::new().owner(player)).unwrap();
    let mut screen = Screen::started(&protocol(), &Kind::Client.record(&mut net, player).finish());
    assert!(screen.playback.world_mut().call(hero).order("anything".into()).is_err());
}
