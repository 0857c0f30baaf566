//! onrep's two sides of the load workload.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onrep::link::Listener;
use onrep::prelude::*;
use onrep_meter::Meter;
use onrep_workloads::{
    Options, Report, Samples, Scene, TICK, TICK_RATE, WARM_UP_TICKS, process_cpu, thread_cpu,
};

use super::{PATIENCE, Process, Role, Traffic};
use crate::actors::{self, Unit};
use crate::check::is_right;
use crate::rig;

/// Handshakes that the clients' process starts in one frame.
const CONNECTS_PER_FRAME: usize = 10;
/// A rate this near to the tick rate holds it.
const HELD: f64 = 0.99;

/// One for each client.
#[derive(Actor, Default)]
#[actor(owner_only)]
struct Controller {
    /// The scene has stopped, and the client should check it.
    #[rep]
    finished: bool,
    calls: u64,
}

#[onrep::rpcs]
impl Controller {
    #[server(reliable, validate = is_unit)]
    fn aim(&mut self, _: &mut Context<Self>, _direction: [f32; 2]) {
        self.calls += 1;
    }

    fn is_unit(&self, _: &Context<Self>, direction: &[f32; 2]) -> Verdict {
        Verdict::require(direction[0].hypot(direction[1]) < 1.01, "not a direction")
    }
}

fn protocol<U: Unit>() -> Result<Protocol> {
    Ok(Protocol::builder("bench").actor::<U>().actor::<Controller>().build()?)
}

/// Sleeps until the next tick, and gives the time.
fn wait(steps: &mut FixedStep, start: Instant) -> Duration {
    while !steps.tick(start.elapsed()) {
        std::thread::sleep(steps.until_next(start.elapsed()));
    }
    start.elapsed()
}

/// Gives the report, the process's CPU time in the measured ticks without the game's writes, and
/// their traffic.
pub fn serve<U: Unit>(options: &Options) -> Result<(Report, Duration, Traffic)> {
    let (clients, ticks) = (options.client_count(), options.tick_count());
    let mut scene = Scene::new(options)?;
    let mut server =
        Server::new(&protocol::<U>()?, ServerConfig::default().threads(options.threads.get()));
    let world = server.world_mut();
    let units = actors::spawn::<U>(world, &scene, options.workload)?;
    for at in 0..clients {
        let client = ClientId::new(at as u64);
        world.spawn_with(Controller::default(), Spawn::new().owner(client))?;
        world.set_viewers(client, scene.viewer(at).map(|viewer| units[viewer]));
    }
    let identity = quic::Identity::self_signed()?;
    let fingerprint = identity.fingerprint().to_string();
    let mut listener = quic::Listener::bind("127.0.0.1:0", identity)?;
    let mut peer = Process::start(&Role::Game {
        addr: listener.local_addr(),
        fingerprint,
        arguments: std::env::args().collect(),
    })?;

    let (start, mut steps, mut meter) = (Instant::now(), FixedStep::new(TICK), Meter::default());
    let mut tick =
        |server: &mut Server, meter: &mut Meter, moving: bool| -> Result<(Duration, Duration)> {
            let now = wait(&mut steps, start);
            std::iter::from_fn(|| listener.accept())
                .for_each(|link| server.add_connection(meter.wrap(link)));
            let (served, receiving) = thread_cpu(|| rig::serve(server, now));
            let (_, writing) = thread_cpu(|| {
                moving.then(|| actors::write(server.world_mut(), &units, scene.step()))
            });
            served.map(|()| (receiving + thread_cpu(|| server.send(now)).1, writing))
        };
    let calls = |server: &Server| {
        server
            .world()
            .iter::<Controller>()
            .map(|(_, controller)| controller.calls)
            .collect::<Vec<_>>()
    };
    while calls(&server).contains(&0) {
        ensure!(
            start.elapsed() < PATIENCE && peer.0.try_wait()?.is_none(),
            "not every client could join"
        );
        tick(&mut server, &mut meter, false)?;
    }
    (0..4 * WARM_UP_TICKS).try_for_each(|_| tick(&mut server, &mut meter, true).map(drop))?;

    let before =
        (Instant::now(), meter.sent(), meter.received(), calls(&server).iter().sum::<u64>());
    let (costs, cpu) = process_cpu(|| {
        (0..ticks).map(|_| tick(&mut server, &mut meter, true)).collect::<Result<Vec<_>>>()
    });
    let (costs, seconds) = (costs?, before.0.elapsed().as_secs_f64());
    let traffic = Traffic {
        clients,
        ticks,
        down: meter.sent().since(before.1),
        up: meter.received().since(before.2),
    };
    let call_rate =
        (calls(&server).iter().sum::<u64>() - before.3) as f64 / clients as f64 / seconds;

    server.world_mut().each::<Controller>(|_, controller| controller.finished = true);
    let deadline = Instant::now() + PATIENCE;
    while peer.0.try_wait()?.is_none() && Instant::now() < deadline {
        tick(&mut server, &mut meter, false)?;
    }
    let mut samples = Samples::default();
    costs.iter().for_each(|cost| samples.push(cost.0));
    let mut report = Report {
        tick_ms: samples.median_ms(),
        tick_p99_ms: samples.p99_ms(),
        bytes_per_client_tick: Some(traffic.down.bytes() as f64 / (clients * ticks) as f64),
        verified: peer.0.try_wait()?.is_some_and(|status| status.success()),
        ..Report::default()
    };
    let tick_rate = ticks as f64 / seconds;
    report.set("ticks_per_second", tick_rate);
    report.set("calls_per_client_second", call_rate);
    report.set("held_tick_rate", tick_rate.min(call_rate) >= HELD * f64::from(TICK_RATE));
    Ok((report, cpu.saturating_sub(costs.iter().map(|cost| cost.1).sum()), traffic))
}

/// Runs the clients, and says whether they all ended right.
pub fn play<U: Unit>(
    options: &Options,
    addr: SocketAddr,
    fingerprint: quic::Fingerprint,
) -> Result<bool> {
    let (protocol, mut scene) = (protocol::<U>()?, Scene::new(options)?);
    (0..4 * WARM_UP_TICKS + options.tick_count()).for_each(|_| _ = scene.step());
    let (start, mut steps) = (Instant::now(), FixedStep::new(TICK));
    let mut clients: Vec<(Client, bool)> = Vec::new();
    while start.elapsed() < 2 * PATIENCE + TICK * options.tick_count() as u32 {
        for at in (clients.len()..options.client_count()).take(CONNECTS_PER_FRAME) {
            let link = quic::connect(&addr.to_string(), quic::Trust::fingerprint(fingerprint))?;
            clients.push((
                Client::new(&protocol, link, ClientConfig::default().token(at.to_string())),
                false,
            ));
        }
        let angle = wait(&mut steps, start).as_secs_f32();
        for (at, (client, right)) in clients.iter_mut().enumerate() {
            rig::play(client, start.elapsed())?;
            let controller = client
                .world()
                .iter::<Controller>()
                .next()
                .map(|(mine, state)| (mine, state.finished));
            match controller.filter(|_| client.is_synced()) {
                Some((mine, false)) => {
                    client.world_mut().call(mine).aim([angle.cos(), angle.sin()])?
                }
                Some((_, true)) => {
                    *right = *right || is_right::<U>(client.world(), &scene, options, at)
                }
                None => {}
            }
            client.send(start.elapsed());
        }
        if clients.len() == options.client_count() && clients.iter().all(|client| client.1) {
            return Ok(true);
        }
    }
    Ok(false)
}
