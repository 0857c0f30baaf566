//! Calls and arguments that come, go, move or are renamed.

use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Rejection, ReplyError};

use crate::scene::*;

const UNSUPPORTED: ReplyError = ReplyError::Rejected(RejectReason::Unsupported);

mod old {
    use onrep::prelude::*;

    #[derive(Replicate, Default)]
    pub struct Life {
        pub points: u8,
    }

    #[onrep::rpcs(component)]
    impl Life {
        #[multicast(reliable)]
        pub fn bleed(&mut self, _: &mut Context, amount: u8) {
            self.points = amount;
        }
    }

    #[derive(Actor, Default)]
    pub struct Player {
        #[rep]
        pub life: Life,
        pub heard: Vec<String>,
    }

    #[onrep::rpcs]
    impl Player {
        #[server(reliable, validate = any_purchase)]
        pub fn purchase(&mut self, cx: &mut Context<Self>, coupon: bool, id: u8);

        #[server(reliable, validate = any)]
        pub fn heal(&mut self, cx: &mut Context<Self>) -> u8;

        #[server(reliable, validate = any)]
        pub fn haggle(&mut self, cx: &mut Context<Self>) -> u8;

        #[server(unreliable, validate = any)]
        pub fn whistle(&mut self, cx: &mut Context<Self>);

        #[server(unreliable, validate = any)]
        pub fn jump(&mut self, cx: &mut Context<Self>);

        #[server(reliable, validate = any)]
        pub fn duck(&mut self, cx: &mut Context<Self>);

        #[client(reliable)]
        pub fn say(&mut self, _: &mut Context<Self>, text: String, #[rep(default = 3)] volume: u8) {
            self.heard.push(format!("{text} at {volume}"));
        }

        #[multicast(unreliable)]
        pub fn flash(&mut self, _: &mut Context<Self>) {
            self.heard.push("flash".into());
        }

        #[client(reliable)]
        pub fn ring(&mut self, _: &mut Context<Self>) {
            self.heard.push("ring".into());
        }

        fn any_purchase(&self, _: &Context<Self>, _: &bool, _: &u8) -> Verdict {
            Verdict::Accept
        }

        fn any(&self, _: &Context<Self>) -> Verdict {
            Verdict::Accept
        }
    }
}

#[derive(Replicate, Default)]
struct Health {
    points: u8,
}

#[onrep::rpcs(component)]
impl Health {
    #[server(reliable, validate = any)]
    fn heal(&mut self, _: &mut Context) -> u32 {
        1000
    }

    #[multicast(reliable)]
    fn bleed(&mut self, cx: &mut Context, amount: u8);

    fn any(&self, _: &Context) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
struct Player {
    #[rep]
    health: Health,
    heard: Vec<String>,
}

#[onrep::rpcs]
impl Player {
    #[client(reliable)]
    fn confirm(&mut self, _: &mut Context<Self>) -> bool {
        true
    }

    #[client(unreliable)]
    fn nudge(&mut self, cx: &mut Context<Self>);

    #[multicast(reliable)]
    fn cheer(&mut self, _: &mut Context<Self>) {
        self.heard.push("cheer".into());
    }

    #[client(reliable)]
    fn say(&mut self, cx: &mut Context<Self>, colour: u32, text: String);

    #[client(reliable)]
    fn flash(&mut self, cx: &mut Context<Self>);

    #[multicast(unreliable)]
    fn ring(&mut self, cx: &mut Context<Self>);

    #[server(reliable, validate = is_in_stock, alias = "purchase")]
    fn buy(
        &mut self,
        _: &mut Context<Self>,
        #[rep(alias = "id")] item: u16,
        #[rep(default = 1)] count: u8,
        #[rep(quantise = 0.5, default = 2.5)] tip: f32,
        note: String,
    ) {
        self.heard.push(format!("{count} of {item}, {tip} and {note:?}"));
    }

    #[server(reliable, validate = any)]
    fn jump(&mut self, _: &mut Context<Self>) {
        self.heard.push("jump".into());
    }

    #[server(unreliable, validate = any)]
    fn duck(&mut self, _: &mut Context<Self>) {
        self.heard.push("duck".into());
    }

    fn is_in_stock(&self, _: &Context<Self>, item: &u16, count: &u8, _: &f32, _: &str) -> Verdict {
        Verdict::require(*item < 100 && *count == 1, "sold out")
    }

    fn any(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }
}

/// The client owns the actor, which is given as each side has it.
fn start() -> (Harness, ClientId, Ref<Player>, Ref<old::Player>) {
    let (mut net, client) = Releases::of::<old::Player, Player>().start(steady());
    let player = spawn_for(&mut net, client, Player::default());
    let replica = on_client(&net, client, player.any());
    (net, client, player, replica)
}

/// The calls that the server's game has been told are unsupported, which must be all its rejections.
fn unsupported(net: &mut Harness, client: ClientId) -> Vec<String> {
    net.run_for(ms(500));
    let name = |it: Rejection| {
        assert_eq!((it.reason, it.client), (RejectReason::Unsupported, Some(client)));
        it.call
    };
    rejections(net).into_iter().map(name).collect()
}

#[test]
fn a_renamed_call_is_validated_and_run_with_defaults_for_its_new_arguments() {
    let (mut net, client, player, replica) = start();
    net.world_of(client).call(replica).purchase(true, 7).unwrap();
    net.world_of(client).call(replica).purchase(true, 200).unwrap();
    net.run_until_synced();
    assert_eq!(net.world()[player].heard, ["1 of 7, 2.5 and \"\""]);
    let [rejection] = rejections(&mut net).try_into().unwrap();
    assert_eq!(rejection.call, "Player::buy");
    assert_eq!(rejection.reason, RejectReason::Dropped("sold out".into()));
}

#[test]
fn a_client_gets_no_new_argument_and_its_own_default_for_a_removed_one() {
    let (mut net, client, player, replica) = start();
    net.world().call(player).say(0xff0000, "hello".into()).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(client)[replica].heard, ["hello at 3"]);
}

#[test]
fn a_call_keeps_its_match_in_a_component_or_a_renamed_one() {
    let (mut net, client, player, replica) = start();
    net.world().call_component::<Health>(player).bleed(9).unwrap();
    let reply = net.world_of(client).call(replica).heal().unwrap();
    assert_eq!(outcome(&mut net, reply), Ok(255));
    assert_eq!(net.world_of(client)[replica].life.points, 9);
}

#[test]
fn a_call_may_change_its_reliability_and_between_client_and_multicast() {
    let (mut net, client, player, replica) = start();
    net.world().call(player).flash().unwrap();
    net.world_of(client).call(replica).jump().unwrap();
    net.run_for(ms(500));
    net.world().call(player).ring().unwrap();
    net.world_of(client).call(replica).duck().unwrap();
    net.run_for(ms(500));
    assert!(net.client(client).is_connected(), "{:?}", net.take_events(client));
    assert_eq!(net.world()[player].heard, ["jump", "duck"]);
    assert_eq!(net.world_of(client)[replica].heard, ["flash", "ring"]);
}

#[test]
fn a_new_client_call_is_reported_each_time_and_its_reply_is_unsupported() {
    let (mut net, client, player, _) = start();
    for _ in 0..2 {
        net.world().call(player).nudge().unwrap();
        assert_eq!(unsupported(&mut net, client), ["Player::nudge"]);
        let reply = net.world().call(player).confirm().unwrap();
        assert_eq!(outcome(&mut net, reply), Err(UNSUPPORTED));
        assert_eq!(unsupported(&mut net, client), ["Player::confirm"]);
    }
    assert!(!UNSUPPORTED.may_have_run());
}

#[test]
fn a_new_multicast_is_reported_once_for_each_session_and_reaches_current_clients() {
    let (mut net, client, player, _) = start();
    let current = net.add_client(steady());
    net.run_until_synced();
    for expected in [&["Player::cheer"][..], &[]] {
        net.world().call(player).cheer().unwrap();
        net.world().call(player).cheer().unwrap();
        assert_eq!(unsupported(&mut net, client), expected);
    }
    assert_eq!(net.world_of(current)[player].heard.len(), 4);

    let second = Releases::of::<old::Player, Player>().join(&mut net, steady());
    net.world().call(player).cheer().unwrap();
    assert_eq!(unsupported(&mut net, second), ["Player::cheer"]);
}

#[test]
fn a_removed_call_is_unsupported_on_both_sides_and_later_calls_still_run() {
    let (mut net, client, player, replica) = start();
    net.world_of(client).call(replica).whistle().unwrap();
    assert_eq!(unsupported(&mut net, client), ["Player::whistle"]);

    let reply = net.world_of(client).call(replica).haggle().unwrap();
    net.world_of(client).call(replica).purchase(false, 1).unwrap();
    assert_eq!(outcome(&mut net, reply), Err(UNSUPPORTED));
    assert_eq!(unsupported(&mut net, client), ["Player::haggle"]);
    assert_eq!(net.world()[player].heard.len(), 1);
}

#[test]
fn a_question_on_an_actor_of_a_new_type_is_unsupported() {
    let (mut net, client) = Releases::new(game(), game().actor::<Player>()).start(steady());
    let player = spawn_for(&mut net, client, Player::default());
    let reply = net.world().call(player).confirm().unwrap();
    assert_eq!(outcome(&mut net, reply), Err(UNSUPPORTED));
}

#[test]
fn the_profiler_counts_an_older_client_s_calls_under_their_present_names() {
    let (mut net, client, player, replica) = start();
    net.server().start_profiling();
    net.world_of(client).call(replica).purchase(true, 7).unwrap();
    net.world_of(client).call(replica).jump().unwrap();
    net.world().call(player).say(0, "hello".into()).unwrap();
    net.world().call(player).ring().unwrap();
    net.run_for(ms(500));
    let profile = net.server().stop_profiling().unwrap();
    let calls = |costs: &[onrep::profile::Cost]| {
        let calls = costs.iter().filter(|cost| cost.actor.is_some() && cost.count > 0);
        calls.map(|cost| cost.name.clone()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(Vec::from_iter(calls(profile.sent())), ["ring", "say"]);
    assert_eq!(Vec::from_iter(calls(profile.received())), ["buy", "jump"]);
}
