//! One client's burst of large calls is spread over ticks. None is lost, and their order holds.

use std::time::Duration;

use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

/// With 33 bytes of work for each, a call of this many is just over half of a tick's share.
const LARGE: usize = 130_000;

#[derive(Actor, Default)]
struct Inbox {
    numbers: Vec<u32>,
}

#[onrep::rpcs]
impl Inbox {
    #[server(reliable, validate = anything)]
    fn post(&mut self, _: &mut Context<Self>, number: u32, _flags: Vec<bool>) {
        self.numbers.push(number);
    }

    fn anything(&self, _: &Context<Self>, _: &u32, _: &[bool]) -> Verdict {
        Verdict::Accept
    }
}

fn inbox(net: &mut Harness, client: ClientId) -> Ref<Inbox> {
    let options = Spawn::new().owner(client).on_leave(OnLeave::Keep);
    let inbox = net.world().spawn_with(Inbox::default(), options).unwrap();
    net.run_until_synced();
    inbox
}

/// Makes calls with these numbers of flags, which are numbered from zero.
fn post(net: &mut Harness, client: ClientId, inbox: Ref<Inbox>, sizes: &[usize]) {
    for (number, size) in (0..).zip(sizes) {
        net.world_of(client).call(inbox).post(number, vec![true; *size]).unwrap();
    }
}

/// How many calls run in each tick, from the first that runs any until `total` have.
fn calls_by_tick(net: &mut Harness, inbox: Ref<Inbox>, total: usize) -> Vec<usize> {
    let mut counts = Vec::new();
    net.run_until(|net| {
        let run = net.world()[inbox].numbers.len();
        if run > 0 {
            counts.push(run - counts.iter().sum::<usize>());
        }
        run == total
    });
    assert_eq!(net.world()[inbox].numbers, Vec::from_iter(0..total as u32));
    counts
}

#[test]
fn a_burst_of_large_calls_runs_in_order_over_several_ticks() {
    let (mut net, [a]) = joined::<Inbox, 1>();
    let inbox = inbox(&mut net, a);
    post(&mut net, a, inbox, &[LARGE, LARGE, 1, LARGE, 1, LARGE, 1]);
    assert_eq!(calls_by_tick(&mut net, inbox, 7), [2, 4, 1]);
}

#[test]
fn other_clients_do_not_wait_for_it() {
    let (mut net, [a, b]) = joined::<Inbox, 2>();
    let busy = inbox(&mut net, a);
    let quiet = inbox(&mut net, b);
    post(&mut net, a, busy, &[LARGE; 4]);
    post(&mut net, b, quiet, &[1]);
    net.run_until(|net| !net.world()[quiet].numbers.is_empty());
    assert_eq!(net.world()[busy].numbers, [0, 1]);
}

#[test]
fn a_client_leaves_only_after_its_last_call_has_run() {
    let (mut net, [a]) = joined::<Inbox, 1>();
    let inbox = inbox(&mut net, a);
    post(&mut net, a, inbox, &[LARGE; 5]);
    net.client(a).disconnect("done");
    let has_left = |event: &ServerEvent| matches!(event, ServerEvent::Left { .. });
    net.run_until(|net| net.take_server_events().iter().any(has_left));
    assert_eq!(net.world()[inbox].numbers, [0, 1, 2, 3, 4]);
}

#[test]
fn thousands_of_small_calls_run_in_one_tick() {
    let (mut net, [a]) = joined::<Inbox, 1>();
    let inbox = inbox(&mut net, a);
    post(&mut net, a, inbox, &[8; 5000]);
    assert_eq!(calls_by_tick(&mut net, inbox, 5000), [5000]);
}

#[test]
fn a_server_that_ticks_slowly_still_takes_the_whole_rate() {
    let (mut net, [a]) = joined::<Inbox, 1>();
    let inbox = inbox(&mut net, a);
    net.set_tick(Duration::from_millis(500));
    post(&mut net, a, inbox, &[LARGE; 5]);
    assert_eq!(calls_by_tick(&mut net, inbox, 5), [5]);
}

#[test]
fn the_host_never_waits() {
    let (mut net, []) = joined::<Inbox, 0>();
    let host = net.add_host();
    let inbox = inbox(&mut net, host);
    post(&mut net, host, inbox, &[LARGE; 4]);
    assert_eq!(calls_by_tick(&mut net, inbox, 4), [4]);
}
