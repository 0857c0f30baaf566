//! The soak workload: clients and actors come and go over QUIC for as long as asked.
//!
//! Every so often the world stands still until each client's digest of all that it holds equals
//! the server's own account of what it should hold. Memory is sampled at those moments.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use fastrand::Rng;
use onrep::link::{Conditioned, Conditions, DisconnectKind, LinkControl};
use onrep::prelude::*;
use onrep::{Start, StreamReader, Viewer};
use onrep_workloads::{Report, TICK, heap::live_bytes};

const SIDE: u16 = 400;
/// No two whole-numbered places are exactly this far apart.
const SIGHT: f32 = 100.5;
const ROOMS: u64 = 3;
/// The churn between two checks lasts the run's length over this.
const CHECKS: u32 = 30;
/// A client that has not agreed in this time is wrong.
const PATIENCE: Duration = Duration::from_secs(60);
const VERIFIED: &str = "every check passed";
const FAILED: &str = "a check failed";

#[derive(Clone, clap::Args)]
pub struct Soak {
    /// How long to run
    #[arg(long, value_name = "N", default_value_t = 600)]
    seconds: u32,
    /// Clients at any one time
    #[arg(long, value_name = "N", default_value_t = 24)]
    clients: u16,
    /// Actors at any one time
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    actors: u32,
    /// Round-trip time that the clients add, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 60)]
    rtt: u32,
    /// Share of packets that the clients lose on purpose
    #[arg(long, value_name = "PERCENT", default_value_t = 10, value_parser = clap::value_parser!(u8).range(..100))]
    loss: u8,
    /// Seed of the churn and the links
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Run only the server, on this address, and print its fingerprint
    #[arg(long, value_name = "ADDR", conflicts_with = "join")]
    serve: Option<String>,
    /// Run only the clients, until the server at this address ends the run
    #[arg(long, value_name = "ADDR", requires = "fingerprint")]
    join: Option<String>,
    /// The fingerprint that --serve printed
    #[arg(long, value_name = "HEX", requires = "join")]
    fingerprint: Option<quic::Fingerprint>,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT, on_leave = release)]
struct Mob {
    #[rep(position, interpolate)]
    at: [f32; 2],
    #[rep]
    bag: BTreeMap<u8, Vec<String>>,
    #[rep(notify = on_target)]
    target: Ref<Mob>,
    #[rep]
    map: Vec<u8>,
    #[rep(owner_only)]
    secret: u32,
    room: u64,
}

impl Mob {
    fn on_target(&mut self, _: &mut Context<Self>, _old: &Ref<Mob>) {}

    fn digest(&self, this: Ref<Mob>, secret: u32) -> u64 {
        let mut hasher = DefaultHasher::new();
        let at = self.at.map(f32::to_bits);
        (this, at, &self.bag, self.target, &self.map, secret).hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(Actor, Default)]
#[actor(owner_only)]
struct Player {
    /// The check that this client has yet to pass.
    #[rep]
    check: Option<u32>,
    at: [f32; 2],
    room: u64,
    /// The number of the last reliable call that this side ran, on this connection.
    heard: Option<u64>,
    disordered: bool,
    /// It passed the current check.
    agreed: bool,
}

impl Player {
    fn hear(&mut self, number: u64) {
        self.disordered |= self.heard.replace(number).is_some_and(|last| number != last + 1);
    }
}

#[onrep::rpcs]
impl Player {
    #[server(reliable, validate = any_number)]
    fn count(&mut self, cx: &mut Context<Self>, number: u64) {
        self.hear(number);
        _ = cx.call_self().echo(number);
    }

    #[client(reliable)]
    fn echo(&mut self, _: &mut Context<Self>, number: u64) {
        self.hear(number);
    }

    #[server(unreliable, validate = any_digest)]
    fn holds(&mut self, cx: &mut Context<Self>, check: u32, digest: u64) {
        let due = cx.iter::<Mob>().filter_map(|(this, mob)| {
            let own = cx.owning_client(this) == cx.caller();
            let near = (mob.at[0] - self.at[0]).hypot(mob.at[1] - self.at[1]) < SIGHT;
            (own || (near && mob.room == self.room))
                .then(|| mob.digest(this, if own { mob.secret } else { 0 }))
        });
        if self.check == Some(check) && due.fold(0, u64::wrapping_add) == digest {
            (self.check, self.agreed) = (None, true);
        }
    }

    fn any_number(&self, _: &Context<Self>, _: &u64) -> Verdict {
        Verdict::Accept
    }

    fn any_digest(&self, _: &Context<Self>, _: &u32, _: &u64) -> Verdict {
        Verdict::Accept
    }
}

fn protocol() -> Result<Protocol> {
    Ok(Protocol::builder("soak").actor::<Mob>().actor::<Player>().build()?)
}

pub fn run(soak: &Soak) -> Result<Report> {
    ensure!(soak.clients > 0, "a soak needs a client; raise --clients");
    if let (Some(addr), Some(fingerprint)) = (&soak.join, soak.fingerprint) {
        return play(soak, addr, fingerprint);
    }
    let identity = quic::Identity::self_signed()?;
    let fingerprint = identity.fingerprint();
    let listener = quic::Listener::bind(soak.serve.as_deref().unwrap_or("127.0.0.1:0"), identity)?;
    let addr = listener.local_addr().to_string();
    if soak.serve.is_some() {
        println!("--join {addr} --fingerprint {fingerprint}");
        return serve(soak, listener);
    }
    std::thread::scope(|scope| {
        let clients = scope.spawn(|| play(soak, &addr, fingerprint));
        let served = serve(soak, listener);
        let played = clients.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (played, mut report) = (played?, served?);
        report.verified &= played.verified;
        Ok(report)
    })
}

/// Sleeps until the next tick, and gives the time.
fn wait(steps: &mut FixedStep, start: Instant) -> Duration {
    while !steps.tick(start.elapsed()) {
        std::thread::sleep(steps.until_next(start.elapsed()));
    }
    start.elapsed()
}

/// Seconds, heap bytes, and resident bytes where the system tells.
#[derive(Default)]
struct Memory(Vec<(u64, usize, Option<usize>)>);

impl Memory {
    fn sample(&mut self, now: Duration) {
        let resident = std::fs::read_to_string("/proc/self/status").ok().and_then(|status| {
            let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
            Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
        });
        self.0.push((now.as_secs(), live_bytes(), resident));
    }

    /// Compares the last quarter of the run with the second, which follows the warm-up.
    fn finish(self, mut report: Report) -> Report {
        let heap = self.0.iter().map(|sample| Some(sample.1)).collect::<Option<Vec<_>>>();
        let resident = self.0.iter().map(|sample| sample.2).collect();
        for (name, bytes) in [("heap", heap), ("resident", resident)] {
            let Some(bytes) = bytes.filter(|bytes| bytes.len() >= 4) else { continue };
            let quarter = bytes.len() / 4;
            let mean = |from| bytes[from..][..quarter].iter().sum::<usize>() / quarter;
            let (early, late) = (mean(quarter) as f64, mean(bytes.len() - quarter) as f64);
            report.set(&format!("{name}_bytes"), late);
            report.set(&format!("{name}_growth_percent"), (late / early - 1.0) * 100.0);
        }
        report.set("memory_samples", serde_json::json!(self.0));
        report
    }
}

fn place(rng: &mut Rng) -> [f32; 2] {
    [rng.u16(..SIDE).into(), rng.u16(..SIDE).into()]
}

fn spawn_mob(world: &mut World, rng: &mut Rng) -> Result<Ref<Mob>> {
    let mob =
        Mob { at: place(rng), room: rng.u64(..ROOMS), secret: rng.u32(1..), ..Mob::default() };
    let room = Group::new(mob.room);
    Ok(world.spawn_with(mob, Spawn::new().group(room))?)
}

fn relocate(world: &mut World, client: ClientId, player: Ref<Player>, rng: &mut Rng) {
    let (at, room) = (place(rng), rng.u64(..ROOMS));
    world.leave_group(client, Group::new(world[player].room));
    world.join_group(client, Group::new(room));
    world.set_viewers(client, [Viewer::at(at)]);
    (world[player].at, world[player].room) = (at, room);
}

type Players = BTreeMap<ClientId, Ref<Player>>;

/// One tick of changes. Each kind is as likely to shrink the world as to grow it.
fn churn(
    server: &mut Server,
    mobs: &mut [Ref<Mob>],
    players: &Players,
    rng: &mut Rng,
) -> Result<u64> {
    let (world, mut spawned) = (server.world_mut(), 0);
    for _ in 0..mobs.len().div_ceil(10) {
        let (at, other) = (rng.usize(..mobs.len()), mobs[rng.usize(..mobs.len())]);
        let mob = &mut world[mobs[at]];
        match rng.u8(..100) {
            0..4 => {
                world.despawn(mobs[at])?;
                mobs[at] = spawn_mob(world, rng)?;
                spawned += 1;
            }
            4 => rng.choice(players.keys()).map_or(Ok(()), |id| world.set_owner(mobs[at], *id))?,
            5 => mob.map = vec![rng.u8(..); if rng.u8(..8) == 0 { rng.usize(..8000) } else { 0 }],
            6..12 => (mob.target, mob.secret) = (other, rng.u32(1..)),
            12..24 => mob.bag.entry(rng.u8(..4)).or_default().push(rng.u32(..).to_string()),
            24..30 => _ = mob.bag.remove(&rng.u8(..4)),
            _ => mob.at = mob.at.map(|at| (at + f32::from(rng.i8(-2..=2))).abs()),
        }
    }
    let Some((&client, &player)) = rng.choice(players) else { return Ok(spawned) };
    match rng.u8(..150) {
        0 => server.kick(client, "churn")?,
        1..20 => relocate(world, client, player, rng),
        20..25 => {
            if let Ok(mut stream) = server.open_stream(client, "download") {
                stream.write_all(&vec![7; rng.usize(..40_000)])?;
                stream.finish();
            }
        }
        _ => {}
    }
    Ok(spawned)
}

fn serve(soak: &Soak, listener: quic::Listener) -> Result<Report> {
    let config = ServerConfig::default().cull_margin(0.0).resume_grace(Duration::from_secs(5));
    let (mut server, mut rng) = (Server::new(&protocol()?, config), Rng::with_seed(soak.seed));
    server.listen(listener);
    let mobs = (0..soak.actors).map(|_| spawn_mob(server.world_mut(), &mut rng));
    let (mut mobs, mut players) = (mobs.collect::<Result<Vec<_>>>()?, Players::new());
    let (start, mut steps, mut memory) = (Instant::now(), FixedStep::new(TICK), Memory::default());
    let length = Duration::from_secs(soak.seconds.into());
    let period = (length / CHECKS).max(Duration::from_secs(1));
    let (mut logins, mut resumes, mut spawned, mut checked) = (0, 0_u64, 0, 0);
    // When the next check begins, and whether it has.
    let (mut due, mut checking) = (period, false);
    let verified = loop {
        let now = wait(&mut steps, start);
        server.receive(now);
        while let Some(event) = server.next_event() {
            let world = server.world_mut();
            match event {
                ServerEvent::Login(login) => {
                    logins += 1;
                    // It may have left already.
                    _ = server.accept(login, ClientId::new(logins));
                }
                ServerEvent::Joined(client) => {
                    let player = world.spawn_with(Player::default(), Spawn::new().owner(client))?;
                    relocate(world, client, player, &mut rng);
                    players.insert(client, player);
                }
                ServerEvent::Resumed(client) => {
                    resumes += 1;
                    world[players[&client]].heard = None;
                }
                ServerEvent::Left { client, reason, .. } => {
                    use DisconnectKind::{LimitExceeded, Malformed};
                    ensure!(!matches!(reason.kind(), LimitExceeded | Malformed), reason);
                    let player = players.remove(&client).context("a client left twice")?;
                    ensure!(!world[player].disordered, "{client}'s calls ran out of order");
                    checked += u64::from(world[player].agreed);
                    world.forget_client(client);
                }
                ServerEvent::Unsendable { error, .. } => bail!(error),
                _ => {}
            }
        }
        let world = server.world_mut();
        let (waiting, check) =
            (world.iter::<Player>().any(|player| player.1.check.is_some()), memory.0.len() as u32);
        if now > due + PATIENCE {
            ensure!(checking, "no client came; start them with --join");
            break false;
        } else if checking && !waiting {
            memory.sample(now);
            eprintln!("{now:.0?}: check {check} passed, with {} kB of heap", live_bytes() / 1000);
            world.each::<Player>(|_, player| {
                checked += u64::from(std::mem::take(&mut player.agreed))
            });
            (due, checking) = (now + period, false);
            if now >= length {
                break checked > 0 && world.iter::<Player>().all(|player| !player.1.disordered);
            }
        } else if !checking && now >= due.min(length) && !players.is_empty() {
            world.each::<Player>(|_, player| player.check = Some(check));
            (due, checking) = (now, true);
        } else if !checking {
            spawned += churn(&mut server, &mut mobs, &players, &mut rng)?;
        }
        server.send(now);
    };
    server.shutdown(if verified { VERIFIED } else { FAILED });
    let mut report = Report { verified, ..Report::default() };
    report.set("seconds", start.elapsed().as_secs());
    report.set("logins", logins);
    report.set("resumes", resumes);
    report.set("spawns", spawned);
    report.set("checks", memory.0.len());
    report.set("client_checks_passed", checked);
    Ok(memory.finish(report))
}

struct Bot {
    client: Client,
    link: LinkControl,
    calls: u64,
    downloads: Vec<StreamReader>,
}

/// Plays until the server ends the run.
fn play(soak: &Soak, addr: &str, fingerprint: quic::Fingerprint) -> Result<Report> {
    let (protocol, mut rng) = (protocol()?, Rng::with_seed(!soak.seed));
    let dial = |rng: &mut Rng| -> Result<_> {
        let delay = Duration::from_millis(soak.rtt.into()) / 2;
        let conditions = Conditions::default().delay(delay).jitter(delay / 4).seed(rng.u64(..));
        let link = quic::connect(addr, quic::Trust::fingerprint(fingerprint))?;
        Ok(Conditioned::new(link, conditions.loss(f64::from(soak.loss) / 100.0)))
    };
    let (start, mut steps, mut memory) = (Instant::now(), FixedStep::new(TICK), Memory::default());
    let (mut bots, mut last_check, mut heard) = (Vec::<Bot>::new(), None, Duration::ZERO);
    loop {
        let now = wait(&mut steps, start);
        ensure!(now < heard + PATIENCE / 2, "no server answers at {addr}; start it with --serve");
        if bots.len() < soak.clients.into() {
            let (connection, link) = dial(&mut rng)?;
            let client = Client::new(&protocol, connection, ClientConfig::default());
            bots.push(Bot { client, link, calls: 0, downloads: Vec::new() });
        }
        for mut bot in std::mem::take(&mut bots) {
            let (client, mut stays) = (&mut bot.client, true);
            client.receive(now);
            while let Some(event) = client.next_event() {
                match event {
                    ClientEvent::Connected { start: Start::Resumed, .. } => {
                        client.world_mut().each::<Player>(|_, player| player.heard = None);
                    }
                    ClientEvent::Stream(download) => bot.downloads.push(download),
                    // One in four never comes back.
                    ClientEvent::Interrupted(_) if rng.u8(..4) == 0 => stays = false,
                    ClientEvent::Interrupted(_) => {
                        let connection;
                        (connection, bot.link) = dial(&mut rng)?;
                        client.reconnect(connection);
                    }
                    ClientEvent::Disconnected(reason) => match reason.kind() {
                        DisconnectKind::Shutdown if [VERIFIED, FAILED].contains(&reason.text()) => {
                            let verified = reason.text() == VERIFIED;
                            return Ok(memory.finish(Report { verified, ..Report::default() }));
                        }
                        DisconnectKind::Malformed
                        | DisconnectKind::Untrusted
                        | DisconnectKind::Mismatch => bail!(reason),
                        _ => stays = false,
                    },
                    _ => {}
                }
            }
            bot.downloads.retain_mut(|download| {
                let read = download.read_to_end(&mut Vec::new());
                read.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
            });
            let (connected, world) = (client.is_connected(), client.world_mut());
            let own = world.iter::<Player>().next().filter(|_| connected);
            if let Some((this, &Player { check, disordered, .. })) = own {
                heard = now;
                ensure!(!disordered, "the server's calls ran out of order");
                if let Some(check) = check {
                    let held = world.iter::<Mob>().map(|(this, mob)| mob.digest(this, mob.secret));
                    let digest = held.fold(0, u64::wrapping_add);
                    world.call(this).holds(check, digest)?;
                    if last_check < Some(check) {
                        last_check = Some(check);
                        memory.sample(now);
                    }
                } else {
                    bot.calls += 1;
                    world.call(this).count(bot.calls)?;
                    // A stay lasts about fifteen seconds.
                    match rng.u16(..450) {
                        0 => stays = false,
                        1 => bot.link.cut(),
                        _ => {}
                    }
                }
            }
            client.send(now);
            bots.extend(stays.then_some(bot));
        }
    }
}
