//! An encoding on a call's argument works as it does on a field.

use std::net::Ipv4Addr;

use onrep::Error;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

mod address {
    use std::net::Ipv4Addr;

    pub type Wire = u32;

    pub fn to_wire(address: &Ipv4Addr) -> Wire {
        address.to_bits()
    }

    pub fn from_wire(bits: Wire) -> Ipv4Addr {
        Ipv4Addr::from_bits(bits)
    }
}

#[derive(Actor, Default)]
struct Gunner {
    shots: Vec<([f32; 2], f32, f32)>,
}

#[onrep::rpcs]
impl Gunner {
    const GRID: f32 = 0.25;

    #[server(reliable, validate = is_on_the_grid)]
    fn fire(
        &mut self,
        _: &mut Context<Self>,
        #[rep(quantise = Self::GRID)] at: [f32; 2],
        exact: f32,
        #[rep(angle = 2)] yaw: f32,
    ) {
        self.shots.push((at, exact, yaw));
    }

    fn is_on_the_grid(&self, _: &Context<Self>, at: &[f32; 2], _: &f32, _: &f32) -> Verdict {
        Verdict::require(at.iter().all(|x| x % Self::GRID == 0.0), "off the grid")
    }

    #[multicast(reliable)]
    fn mount(
        &mut self,
        cx: &mut Context<Self>,
        #[rep(rotation = 10)] turn: [f32; 4],
        #[rep(with = address)] by: Ipv4Addr,
    );

    #[client(reliable)]
    fn exact_path(&mut self, cx: &mut Context<Self>, points: Vec<f32>);

    #[client(reliable)]
    fn coarse_path(&mut self, cx: &mut Context<Self>, #[rep(angle = 8)] points: Vec<f32>);
}

fn protocol<T: Actor>() -> Result<Protocol, Error> {
    Protocol::builder("guns").actor::<T>().build()
}

fn start(add_client: fn(&mut Harness) -> ClientId) -> (Harness, ClientId, Ref<Gunner>) {
    let mut net = Harness::new(&protocol::<Gunner>().unwrap());
    let client = add_client(&mut net);
    let gunner = net.world().spawn_with(Gunner::default(), Spawn::new().owner(client)).unwrap();
    net.run_until_synced();
    (net, client, gunner)
}

fn remote(net: &mut Harness) -> ClientId {
    net.add_client(Conditions::default().loss(0.2).seed(1))
}

#[test]
fn the_validator_and_the_body_get_the_rounded_values() {
    for add_client in [remote, Harness::add_host] {
        let (mut net, client, gunner) = start(add_client);
        net.world_of(client).call(gunner).fire([1.3, -2.1], 1.3, 1.3).unwrap();
        net.run_until(|net| !net.world()[gunner].shots.is_empty());
        assert_eq!(net.world()[gunner].shots, [([1.25, -2.0], 1.3, std::f32::consts::FRAC_PI_2)]);
    }
}

#[test]
fn an_event_holds_the_games_own_types() {
    let (mut net, client, gunner) = start(remote);
    net.world().call(gunner).mount([0.0, 3.0, 0.0, 4.0], Ipv4Addr::LOCALHOST).unwrap();
    net.run_until_synced();
    let Some(ClientEvent::Call(call)) = net.take_events(client).pop() else { panic!("no call") };
    let Ok((_, GunnerCall::Mount { turn, by })) = call.take::<Gunner>() else { panic!() };
    assert_eq!(by, Ipv4Addr::LOCALHOST);
    let normalised = [0.0, 0.6, 0.0, 0.8];
    assert!(turn.iter().zip(normalised).all(|(got, sent)| (got - sent).abs() < 0.002), "{turn:?}");
}

#[test]
fn an_encoded_argument_takes_fewer_bits() {
    let (mut net, _, gunner) = start(remote);
    net.server().start_profiling();
    net.world().call(gunner).exact_path(vec![1.0; 100]).unwrap();
    net.world().call(gunner).coarse_path(vec![1.0; 100]).unwrap();
    net.run_until_synced();
    let profile = net.server().stop_profiling().unwrap();
    let bits = |call| profile.sent().iter().find(|cost| cost.name.ends_with(call)).unwrap().bits;
    assert_eq!(bits("exact_path") - bits("coarse_path"), 100 * (32 - 8));
}

#[test]
fn a_quantised_argument_still_has_to_be_finite() {
    let (mut net, client, gunner) = start(remote);
    let result = net.world_of(client).call(gunner).fire([f32::NAN, 0.0], 0.0, 0.0);
    assert_eq!(result, Err(Error::NonFinite("Gunner::fire".into())));
}

#[test]
fn quantising_an_argument_with_no_float_fails_the_build() {
    #[derive(Actor, Default)]
    struct Whole;

    #[onrep::rpcs]
    impl Whole {
        #[client(reliable)]
        fn aim(&mut self, cx: &mut Context<Self>, y: f32, #[rep(quantise = 0.1)] x: u8);
    }

    let error = protocol::<Whole>().unwrap_err().to_string();
    assert!(error.contains("the argument `x` of Whole::aim holds no float"), "{error}");
}
