//! A client's inputs and reliable calls run in the order in which the game made them.

use std::time::Duration;

use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::testing::Harness;

use super::{lag, ms};

#[derive(Actor, Default)]
pub struct Miner {
    #[rep]
    pub steps: u32,
    /// For each call, the steps that its client had predicted, and those that had run.
    pub digs: Vec<[u32; 2]>,
}

#[onrep::rpcs]
impl Miner {
    #[server(reliable, validate = allow)]
    pub fn dig(&mut self, _: &mut Context<Self>, predicted: u32, _padding: Vec<u8>) {
        self.digs.push([predicted, self.steps]);
    }

    fn allow(&self, _: &Context<Self>, _: &u32, _: &Vec<u8>) -> Verdict {
        Verdict::Accept
    }
}

impl Predict for Miner {
    type Input = ();
    const STEP: Duration = ms(20);

    fn validate(&self, _: &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &(), _: &World) {
        self.steps += 1;
    }
}

pub fn protocol() -> Protocol {
    Protocol::builder("mine").predicted::<Miner>().build().unwrap()
}

struct Mine {
    net: Harness,
    owner: ClientId,
    miner: Ref<Miner>,
    calls: usize,
}

impl Mine {
    /// With no conditions, the owner is the host.
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let config = ServerConfig::default().resume_grace(ms(10_000));
        let mut net = Harness::with_config(&protocol(), config);
        net.set_tick(Miner::STEP);
        let owner = match conditions.into() {
            Some(conditions) => net.add_client(conditions),
            None => net.add_host(),
        };
        let spawn = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let miner = net.world().spawn_with(Miner::default(), spawn).unwrap();
        net.run_until_synced();
        Self { net, owner, miner, calls: 0 }
    }

    fn input(&mut self) {
        self.net.client(self.owner).input(self.miner, ()).unwrap();
    }

    fn dig(&mut self, padding: usize) {
        let world = self.net.world_of(self.owner);
        let predicted = world[self.miner].steps;
        world.call(self.miner).dig(predicted, vec![0; padding]).unwrap();
        self.calls += 1;
    }

    fn flush(&mut self) {
        let now = self.net.now();
        self.net.client(self.owner).send(now);
    }

    fn truth(&mut self) -> &Miner {
        &self.net.world()[self.miner]
    }

    #[track_caller]
    fn assert_calls_saw_their_steps(&mut self) {
        self.net.run_until_synced();
        let digs = self.truth().digs.clone();
        assert_eq!(digs.len(), self.calls);
        assert!(digs.iter().all(|[predicted, ran]| predicted == ran), "{digs:?}");
    }
}

#[test]
fn calls_before_and_after_an_input_keep_their_places_on_a_bad_link() {
    for seed in 0..16 {
        let bad = lag().loss(0.1).jitter(ms(40)).reordering(0.2).duplication(0.1).seed(seed);
        let mut mine = Mine::new(bad);
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            if random.u8(..8) == 0 {
                mine.dig(0);
            }
            mine.input();
            if random.u8(..8) == 0 {
                mine.dig(0);
            }
            mine.net.step();
        }
        mine.assert_calls_saw_their_steps();
    }
}

#[test]
fn a_call_does_not_wait_for_a_lost_datagram_of_inputs() {
    let mut mine = Mine::new(Conditions::default());
    mine.net.link(mine.owner).drop_next_datagrams(Side::Second, 1000);
    mine.input();
    mine.input();
    mine.dig(0);
    mine.flush();
    mine.net.step();
    assert_eq!(mine.truth().digs, [[2, 2]]);
}

#[test]
fn the_hosts_inputs_and_calls_all_run_in_the_next_tick() {
    let mut mine = Mine::new(None);
    mine.dig(0);
    mine.input();
    mine.dig(0);
    mine.input();
    mine.flush();
    mine.net.step();
    assert_eq!(mine.truth().digs, [[0, 0], [1, 1]]);
    assert_eq!(mine.truth().steps, 2);
}

#[test]
fn a_call_waits_for_inputs_that_the_clock_holds_back_and_they_gain_nothing() {
    let mut mine = Mine::new(lag());
    for _ in 0..200 {
        while mine.net.client(mine.owner).input(mine.miner, ()).is_ok() {}
        mine.dig(0);
        mine.net.step();
        let allowed = mine.net.now().div_duration_f32(Miner::STEP) + 2.0;
        assert!(mine.truth().steps as f32 <= allowed);
    }
    assert!(mine.truth().digs.len() < 160, "the test should have calls waiting");
    mine.assert_calls_saw_their_steps();
}

#[test]
fn a_call_runs_when_the_inputs_before_it_never_can() {
    let mut mine = Mine::new(lag());
    let spawn = Spawn::new().owner(mine.owner);
    let cart = mine.net.world().spawn_with(Miner::default(), spawn).unwrap();
    mine.net.run_until_synced();
    while mine.net.client(mine.owner).input(cart, ()).is_ok() {}
    mine.dig(0);
    mine.net.run_for(ms(200));
    assert!(mine.truth().digs.is_empty(), "it waits for the cart's inputs");
    mine.net.world().despawn(cart).unwrap();
    mine.net.step();
    assert_eq!(mine.truth().digs.len(), 1);
}

#[test]
fn the_last_call_of_a_client_that_quits_runs_though_its_inputs_are_early() {
    let mut mine = Mine::new(lag());
    while mine.net.client(mine.owner).input(mine.miner, ()).is_ok() {}
    mine.dig(0);
    mine.net.client(mine.owner).disconnect("done");
    mine.net.run_until(|net| net.server().clients().count() == 0);
    assert_eq!(mine.truth().digs.len(), 1);
}

#[test]
fn a_large_call_holds_inputs_up_only_briefly() {
    let mut mine = Mine::new(lag().bandwidth(50_000));
    mine.dig(200_000);
    for given in 1..=150 {
        mine.input();
        mine.dig(0);
        mine.net.step();
        assert!(given - mine.truth().steps < 50);
    }
    assert!(mine.truth().digs.is_empty(), "the test should outlast the wait");
    assert!(mine.truth().steps > 140);
}

#[test]
fn the_order_holds_after_a_resume() {
    let mut mine = Mine::new(lag());
    mine.input();
    mine.dig(0);
    mine.assert_calls_saw_their_steps();
    mine.net.link(mine.owner).cut();
    mine.input();
    mine.dig(0);
    mine.net.step();
    // That call is lost with the connection, and the input is not.
    mine.calls -= 1;
    mine.net.reconnect(mine.owner, lag());
    mine.net.link(mine.owner).drop_next_datagrams(Side::Second, 10);
    mine.net.run_until(|net| net.client(mine.owner).is_connected());
    mine.dig(0);
    mine.assert_calls_saw_their_steps();
    mine.input();
    mine.net.run_for(ms(200));
    assert_eq!(mine.truth().steps, 3, "no input waits for the lost call");
}

#[cfg(feature = "quic")]
#[test]
fn a_call_runs_after_the_input_before_it_over_quic() {
    use onrep::quic::{Identity, Listener, Trust, connect};

    let identity = Identity::self_signed().unwrap();
    let trust = Trust::fingerprint(identity.fingerprint());
    let listener = Listener::bind("127.0.0.1:0", identity).unwrap();
    let connection = connect(&listener.local_addr().to_string(), trust).unwrap();
    let mut server = Server::new(&protocol(), ServerConfig::default());
    server.listen(listener);
    let mut client = Client::new(&protocol(), connection, ClientConfig::default());
    let owner = ClientId::new(1);
    let spawn = Spawn::new().owner(owner);
    let miner = server.world_mut().spawn_with(Miner::default(), spawn).unwrap();

    let start = std::time::Instant::now();
    let mut given = 0;
    while server.world()[miner].digs.len() < 30 {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(ms(2));
        server.receive(start.elapsed());
        while let Some(event) = server.next_event() {
            if let ServerEvent::Login(login) = event {
                server.accept(login, owner).unwrap();
            }
        }
        server.send(start.elapsed());
        client.receive(start.elapsed());
        while client.next_event().is_some() {}
        if given < 30 && client.input(miner, ()).is_ok() {
            given += 1;
            client.world_mut().call(miner).dig(given, Vec::new()).unwrap();
        }
        client.send(start.elapsed());
    }
    let digs = &server.world()[miner].digs;
    assert!(digs.iter().all(|[predicted, ran]| ran >= predicted), "{digs:?}");
}
