//! A client cannot claim a time that its link does not allow, nor see what was hidden from it.

use onrep::link::Channel;

use super::*;
use crate::bad_input::tap::{Bits, Tap};

/// A client that the test steps itself, so that it can forge the time at the end of its calls.
struct Cheat {
    net: Harness,
    client: Client,
    up: Tap,
    gun: Ref<Soldier>,
    bot: Ref<Soldier>,
}

impl Cheat {
    /// The bot's x is the server's time, in seconds.
    fn new() -> Self {
        let protocol = Protocol::builder("range").predicted::<Soldier>().build().unwrap();
        let mut net = Harness::new(&protocol);
        net.world().insert_resource(Seen::default());
        let (up, down) = Tap::pair();
        net.server().add_connection(down);
        let client = Client::new(&protocol, up.clone(), ClientConfig::default().token("9"));
        let gun = net
            .world()
            .spawn_with(Soldier::default(), Spawn::new().owner(ClientId::new(9)))
            .unwrap();
        let bot = net.world().spawn(Soldier::default()).unwrap();
        let mut cheat = Self { net, client, up, gun, bot };
        cheat.run(120);
        cheat
    }

    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.net
                .step_with(|net, _| net.world()[self.bot].at[0] = net.world().time().as_secs_f32());
            self.client.receive(self.net.now());
            while self.client.next_event().is_some() {}
            self.client.send(self.net.now());
        }
    }

    /// How many seconds ago the server sees the bot, for a shot that claims this many.
    fn granted(&mut self, claimed: f32) -> f32 {
        let now = self.net.world().time().as_secs_f32();
        let millis = (((now - claimed) * 1000.0) as i32).to_le_bytes();
        let call = Bits::kind(15).number(self.gun.id()).bits(0, 1).number(self.bot.id());
        self.up.forge(Channel::Ordered, &[&call.bits(0, 32).bytes(), &millis[..3]].concat());
        self.run(1);
        let Seen(shots) = self.net.world().insert_resource(Seen::default()).unwrap();
        now - shots[0].1.unwrap()
    }
}

#[test]
fn a_claim_is_kept_only_as_far_as_the_link_explains() {
    let mut cheat = Cheat::new();
    assert!((cheat.granted(0.1) - 0.1).abs() < 0.011);
    for too_old in [0.5, 0.9, 3.0, 4000.0] {
        let granted = cheat.granted(too_old);
        assert!((0.1..0.3).contains(&granted), "{too_old} s gave {granted}");
    }
    for future in [-0.1, -4000.0] {
        assert!(cheat.granted(future).abs() < 0.011);
    }
}

#[test]
fn a_link_that_is_slower_than_the_history_is_held_to_the_history() {
    let (mut net, client, gun) = range_with(|net| join(net, Conditions::default().delay(ms(900))));
    let bot = net.world().spawn(Soldier::default()).unwrap();
    net.run_until_synced();
    play(&mut net, ms(6000), |net, turn| match turn {
        Turn::Server => net.world()[bot].at[0] = net.world().time().as_secs_f32(),
        Turn::Client(_) => net.world_of(client).call(gun).shoot(bot, 0.0).unwrap(),
    });
    let now = net.world().time().as_secs_f32();
    let seen = net.world().resource::<Seen>().unwrap().0.last().unwrap().1.unwrap();
    assert!((now - seen - 1.0).abs() < 0.011, "{} s ago", now - seen);
}

/// Has the client shoot at a target, and gives whether the server found it.
fn finds(net: &mut Harness, (client, gun): (ClientId, Ref<Soldier>), target: Ref<Soldier>) -> bool {
    net.world_of(client).call(gun).shoot(target, 0.0).unwrap();
    net.run_until(|net| !net.world().resource::<Seen>().unwrap().0.is_empty());
    take_misses(net)[0].is_finite()
}

#[test]
fn what_is_hidden_or_out_of_range_cannot_be_hit() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let world = net.world();
    let far = world
        .spawn_with(
            Soldier { at: [99.0, 0.0], ..Soldier::default() },
            Spawn::new().cull_distance(10.0),
        )
        .unwrap();
    let grouped = world.spawn_with(Soldier::default(), Spawn::new().group(Group::new(1))).unwrap();
    let [hidden, shown] = [(); 2].map(|()| world.spawn(Soldier::default()).unwrap());
    world.hide(hidden, client).unwrap();
    net.run_until_synced();
    let found = [far, grouped, hidden, shown].map(|target| finds(&mut net, (client, gun), target));
    assert_eq!(found, [false, false, false, true]);

    net.world().hide(shown, client).unwrap();
    net.step();
    assert!(!finds(&mut net, (client, gun), shown));
}

#[test]
fn a_shot_that_left_before_its_target_was_revealed_misses() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let target = net.world().spawn(Soldier::default()).unwrap();
    net.world().hide(target, client).unwrap();
    net.run_until_synced();
    net.world().show(target, client).unwrap();
    assert!(!finds(&mut net, (client, gun), target));
    net.run_until(|net| net.client_world(client).contains(target));
    assert!(finds(&mut net, (client, gun), target));
}

#[test]
fn a_new_session_has_not_seen_what_the_last_one_did() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let target = net.world().spawn(Soldier::default()).unwrap();
    net.run_until_synced();
    assert!(finds(&mut net, (client, gun), target));
    net.server().kick(client, "again").unwrap();
    net.world().hide(target, client).unwrap();
    net.run_for(ms(500));
    net.reconnect(client, steady());
    let gun = net.world().spawn_with(Soldier::default(), Spawn::new().owner(client)).unwrap();
    net.run_until_synced();
    assert!(!finds(&mut net, (client, gun), target));
}

#[test]
fn the_copy_has_past_values_and_defaults_for_what_the_player_may_not_see() {
    let (mut net, client, gun) = range_with(|net| join(net, steady()));
    let target = net.world().spawn(Soldier { at: [0.0; 2], health: 9, ammo: 5 }).unwrap();
    net.world()[gun].ammo = 7;
    net.run_until_synced();
    net.take_server_events();
    net.world_of(client).call(gun).point(target, 0.0).unwrap();
    net.world()[target].health = 1;
    net.run_for(ms(100));

    let Some(ServerEvent::Call(call)) = net.take_server_events().pop() else { panic!() };
    let seen = call.as_seen(net.server_world(), target).unwrap();
    assert_eq!((seen.health, seen.ammo), (9, 0));
    assert_eq!(call.as_seen(net.server_world(), gun).unwrap().ammo, 7);
}
