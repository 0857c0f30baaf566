//! The links that are played, and the target that each has to meet.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use onrep_quic::simulation::{Bursts, Conditions, Controller};
use onrep_workloads::TICK;

use super::Links;
use super::actors::Cargo;
use super::game::Stage;
use super::row::Row;

/// Bytes a second of state, in an ordinary game and in a very busy one.
const STATE: u32 = 20_000;
const BUSY_STATE: u32 = 700_000;
/// The bottleneck that large actors and competing flows are played on.
const BOTTLENECK: u32 = 250_000;
const DEEP_QUEUE: Duration = Duration::from_secs(1);
/// From the client's joining to the start of the measuring.
const WARM_UP: Duration = Duration::from_secs(3);
const NO_EVENT: Option<Duration> = Some(Duration::ZERO);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Profile {
    Clean,
    Outage,
    RttRise,
    LongPath,
    RandomLoss,
    Wifi,
    ThinDeep,
    ThinShallow,
    Stream,
    ManyActors,
    LargeActor,
    NewAddress,
    Restart,
    MtuFalls,
    MtuTooSmall,
    BesideOnrep,
    BesideCubic,
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn at_most(figure: Option<f64>, limit: f64) -> bool {
    figure.is_some_and(|figure| figure <= limit)
}

impl Profile {
    pub fn play(self, options: &Links) -> Result<Vec<Row>> {
        let name = self.to_possible_value().expect("none is skipped").get_name().to_owned();
        let play = Play { name, options };
        let row = match self {
            Self::Outage => return options.outages.iter().map(|time| play.outage(*time)).collect(),
            Self::Clean => play.clean(),
            Self::RttRise => play.rtt_rise(),
            Self::LongPath => play.full_rate(Conditions::round_trip(ms(options.long_rtt))),
            Self::RandomLoss => play.full_rate(play.lossy()),
            Self::Wifi => play.wifi(),
            Self::ThinDeep => play.thin(secs(5)),
            Self::ThinShallow => play.thin(ms(30)),
            Self::Stream => play.stream(),
            Self::ManyActors => play.many_actors(),
            Self::LargeActor => play.large_actor(),
            Self::NewAddress => play.new_address(),
            Self::Restart => play.restart(),
            Self::MtuFalls => play.mtu_falls(),
            Self::MtuTooSmall => play.mtu_too_small(),
            Self::BesideOnrep => play.beside(Controller::Onrep),
            Self::BesideCubic => play.beside(Controller::Cubic),
        };
        Ok(vec![row?])
    }
}

struct Play<'a> {
    name: String,
    options: &'a Links,
}

impl Play<'_> {
    fn rtt(&self) -> f64 {
        self.options.rtt as f64
    }

    fn plain(&self) -> Conditions {
        Conditions::round_trip(ms(self.options.rtt))
    }

    fn lossy(&self) -> Conditions {
        Conditions { loss: self.options.loss / 100.0, ..self.plain() }
    }

    fn bottleneck(&self) -> Conditions {
        Conditions { rate: Some(BOTTLENECK), queue: DEEP_QUEUE, ..self.plain() }
    }

    /// A game that has been running for a while, and has just begun to be measured.
    fn stage(&self, conditions: Conditions, state_rate: u32) -> Result<Stage> {
        let mut stage = Stage::new(self.options.seed, conditions, self.options.transport);
        stage.add_game(self.options.controller.into(), state_rate)?;
        stage.run_for(WARM_UP)?;
        stage.start_measuring();
        Ok(stage)
    }

    fn finish(
        &self,
        mut stage: Stage,
        recovery: Option<Duration>,
        target: &'static str,
        is_met: impl FnOnce(&Row) -> bool,
    ) -> Result<Row> {
        let row = Row::measure(self.name.clone(), &stage, recovery);
        let verified = stage.verify()?;
        Ok(Row { target, target_met: verified && is_met(&row), verified, ..row })
    }

    fn clean(&self) -> Result<Row> {
        let mut stage = self.stage(self.plain(), STATE)?;
        stage.run_for(secs(10))?;
        self.finish(stage, NO_EVENT, "state no older than the delay and 50 ms, at p99", |row| {
            at_most(row.staleness_p99_ms, self.rtt() / 2.0 + 50.0)
        })
    }

    fn outage(&self, seconds: f64) -> Result<Row> {
        let mut stage = self.stage(self.plain(), STATE)?;
        stage.path().change(|link| link.outage = true);
        stage.run_for(Duration::from_secs_f64(seconds))?;
        stage.path().change(|link| link.outage = false);
        let recovery = time_to_fresh(&mut stage)?;
        stage.run_for(secs(10))?;
        let target = "still connected, and fresh within 0.5 s of the link's return";
        let row = self.finish(stage, recovery, target, |row| at_most(row.recovery_ms, 500.0))?;
        Ok(Row { name: format!("{}-{seconds}s", self.name), ..row })
    }

    fn rtt_rise(&self) -> Result<Row> {
        let mut stage = self.stage(Conditions::round_trip(ms(20)), BUSY_STATE)?;
        stage.run_for(secs(1))?;
        let full_rate = stage.games[0].measures.received;
        stage.path().change(|link| link.delay = ms(self.options.long_rtt) / 2);
        // The rate is back at the end of the last second that falls short of it.
        let mut recovery = Duration::ZERO;
        for second in 1..=20 {
            if second == 16 {
                stage.start_measuring();
            }
            let before = stage.games[0].measures.received;
            stage.run_for(secs(1) - TICK / 2)?;
            if (stage.games[0].measures.received - before) * 10 < full_rate * 9 {
                recovery = secs(second);
            }
        }
        let recovery = (recovery < secs(20)).then_some(recovery);
        self.finish(stage, recovery, "the same rate as before, over 600 kB/s, within 15 s", |row| {
            at_most(row.recovery_ms, 15_000.0) && row.throughput_kb_per_s >= 600.0
        })
    }

    fn full_rate(&self, conditions: Conditions) -> Result<Row> {
        let mut stage = self.stage(conditions, BUSY_STATE)?;
        stage.run_for(secs(10))?;
        self.finish(stage, NO_EVENT, "at least 600 kB/s", |row| row.throughput_kb_per_s >= 600.0)
    }

    fn wifi(&self) -> Result<Row> {
        let bursts = Some(Bursts { gap: secs(3), length: ms(60) });
        let mut stage = self.stage(Conditions { jitter: ms(30), bursts, ..self.lossy() }, STATE)?;
        stage.run_for(secs(60))?;
        self.finish(stage, NO_EVENT, "state no older than the delay and 250 ms, at p99", |row| {
            at_most(row.staleness_p99_ms, self.rtt() / 2.0 + 250.0)
        })
    }

    /// The game has twice as much state as the link carries.
    fn thin(&self, queue: Duration) -> Result<Row> {
        let mut stage =
            self.stage(Conditions { rate: Some(50_000), queue, ..self.lossy() }, 100_000)?;
        stage.run_for(secs(30))?;
        self.finish(
            stage,
            NO_EVENT,
            "no standing queue over 100 ms, and 30 of the 50 kB/s",
            |row| at_most(row.queue_ms, 100.0) && row.throughput_kb_per_s >= 30.0,
        )
    }

    fn stream(&self) -> Result<Row> {
        let mut stage = self.stage(self.lossy(), STATE)?;
        stage.games[0].start_download(2_000_000)?;
        let recovery = stage.run_until(|stage| stage.games[0].has_downloaded())?;
        let target = "2 MB at 600 kB/s or more, and calls under 0.7 s at p99";
        self.finish_transfer(stage, recovery, target, |row| row.throughput_kb_per_s >= 600.0)
    }

    fn many_actors(&self) -> Result<Row> {
        let mut stage = self.stage(self.bottleneck(), STATE)?;
        for _ in 0..200 {
            stage.games[0].spawn_cargo(4000)?;
        }
        let has_all = |stage: &Stage| stage.games[0].client.world().iter::<Cargo>().count() == 200;
        let recovery = stage.run_until(has_all)?;
        self.finish_transfer(stage, recovery, "calls under 0.7 s at p99", |_| true)
    }

    /// The calls that a transfer held up have not run yet when it ends, so they are waited for.
    fn finish_transfer(
        &self,
        mut stage: Stage,
        time: Option<Duration>,
        target: &'static str,
        is_met: impl FnOnce(&Row) -> bool,
    ) -> Result<Row> {
        let during = Row::measure(self.name.clone(), &stage, time);
        let verified = stage.verify()?;
        let Row { call_latency_ms, call_latency_p99_ms, .. } =
            Row::measure(String::new(), &stage, time);
        let target_met = verified && is_met(&during) && at_most(call_latency_p99_ms, 700.0);
        Ok(Row { call_latency_ms, call_latency_p99_ms, target, target_met, verified, ..during })
    }

    fn large_actor(&self) -> Result<Row> {
        const SIZE: usize = 500_000;
        let mut stage = self.stage(self.bottleneck(), STATE)?;
        let sent_before = stage.games[0].bytes_sent();
        let cargo = stage.games[0].spawn_cargo(SIZE)?;
        stage.run_for(ms(300))?;
        stage.games[0].server.world_mut().call(cargo).open()?;
        let is_open = |stage: &Stage| {
            stage.games[0].client.world().get(cargo).is_ok_and(|cargo| cargo.opened)
        };
        let recovery = stage.run_until(is_open)?;
        stage.run_for(secs(1))?;
        let state = f64::from(STATE) * (stage.network.now() - stage.start).as_secs_f64();
        let times = ((stage.games[0].bytes_sent() - sent_before) as f64 - state) / SIZE as f64;
        let row = self.finish(stage, recovery, "the actor is sent once", |_| times < 1.2)?;
        Ok(Row { note: format!("{times:.1} times its size was sent"), ..row })
    }

    fn new_address(&self) -> Result<Row> {
        let mut stage = self.stage(self.plain(), STATE)?;
        stage.network.change_address(stage.games[0].machine, Ipv4Addr::new(10, 9, 9, 9).into());
        let recovery = time_to_fresh(&mut stage)?;
        stage.run_for(secs(10))?;
        self.finish(stage, recovery, "still connected, and fresh within 1 s", |row| {
            at_most(row.recovery_ms, 1000.0)
        })
    }

    fn restart(&self) -> Result<Row> {
        let mut stage = self.stage(self.plain(), STATE)?;
        stage.restart_server()?;
        let noticed = stage.run_until(|stage| stage.games[0].end.is_some())?;
        stage.rejoin()?;
        stage.run_for(secs(10))?;
        self.finish(stage, noticed, "the client learns at its next packet", |row| {
            at_most(row.recovery_ms, self.rtt() + 100.0)
        })
    }

    fn mtu_falls(&self) -> Result<Row> {
        let mut stage = self.stage(self.bottleneck(), STATE)?;
        stage.games[0].start_download(usize::MAX)?;
        stage.run_for(WARM_UP)?;
        stage.start_measuring();
        stage.path().change(|link| link.mtu = 1280);
        let recovery = time_to_fresh(&mut stage)?;
        stage.run_for(secs(10))?;
        self.finish(stage, recovery, "a download goes on, and state is fresh within 2 s", |row| {
            at_most(row.recovery_ms, 2000.0) && row.throughput_kb_per_s >= 150.0
        })
    }

    /// The client joins again once the path is mended, so that there is something to verify.
    fn mtu_too_small(&self) -> Result<Row> {
        let mut stage = self.stage(self.plain(), 3 * STATE)?;
        stage.path().change(|link| link.mtu = 1100);
        let noticed = stage.run_until(|stage| stage.games[0].end.is_some())?;
        let note = stage.games[0].end.as_ref().map(ToString::to_string).unwrap_or_default();
        stage.path().change(|link| link.mtu = 1500);
        stage.rejoin()?;
        stage.run_for(secs(10))?;
        let target = "the connection ends with a reason that names the MTU";
        let row = self.finish(stage, noticed, target, |_| note.contains("MTU"))?;
        Ok(Row { note, ..row })
    }

    /// Two downloads on one bottleneck. The other one begins later.
    fn beside(&self, other: Controller) -> Result<Row> {
        let mut stage = self.stage(Conditions { queue: ms(200), ..self.bottleneck() }, STATE)?;
        stage.games[0].start_download(usize::MAX)?;
        stage.add_game(other, 0)?;
        stage.games[1].start_download(usize::MAX)?;
        stage.run_for(secs(10))?;
        stage.start_measuring();
        stage.run_for(secs(40))?;
        let ours = stage.games[0].measures.received as f64;
        let share = ours / (ours + stage.games[1].measures.received as f64);
        let target = "each gets at least a fifth of the bottleneck";
        let row = self.finish(stage, NO_EVENT, target, |_| (0.2..=0.8).contains(&share))?;
        Ok(Row { note: format!("this one got {:.0}%", share * 100.0), ..row })
    }
}

/// How long it takes until all the state that the client holds was written from now on.
fn time_to_fresh(stage: &mut Stage) -> Result<Option<Duration>> {
    let now = stage.network.now();
    stage.run_until(|stage| stage.games[0].measures.oldest.is_some_and(|oldest| oldest >= now))
}
