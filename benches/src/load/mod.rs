//! The load workload: the royale over real QUIC on loopback, with the clients in a second process,
//! and then bare quinn moving as many messages of the same sizes.

mod bare;
mod game;

use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use onrep_meter::Flow;
use onrep_workloads::{Options, Report};

use crate::actors::{Exact, Quantised, Unit};

/// No phase of the workload waits longer for the other process.
const PATIENCE: Duration = Duration::from_secs(120);

/// What the second process is told.
#[derive(clap::Args)]
pub struct Peer {
    /// A `Role`, as JSON.
    role: String,
}

#[derive(serde::Serialize, serde::Deserialize)]
enum Role {
    Game { addr: SocketAddr, fingerprint: String, arguments: Vec<String> },
    Bare { addr: SocketAddr, certificate: Vec<u8>, traffic: Traffic },
}

/// What passed in the measured ticks, over all clients.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Traffic {
    clients: usize,
    ticks: usize,
    down: Flow,
    up: Flow,
}

/// The second process, which does not outlive this one's use of it.
struct Process(Child);

impl Process {
    fn start(role: &Role) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["load-peer", &serde_json::to_string(role)?]).stdout(Stdio::null());
        Ok(Self(command.spawn().context("cannot start the clients' process")?))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn run<U: Unit>(options: &Options) -> Result<Report> {
    ensure!(
        options.rtt == 0 && options.loss == 0.0,
        "load runs on plain loopback; remove --rtt and --loss"
    );
    let (mut report, cpu, traffic) = game::serve::<U>(options)?;
    let bare = bare::serve(traffic)?;
    let per_tick = |cpu: Duration| cpu.as_secs_f64() * 1000.0 / traffic.ticks as f64;
    report.set("clients", traffic.clients);
    report.set("server_cpu_ms_per_tick", per_tick(cpu));
    report.set("bare_quinn_cpu_ms_per_tick", per_tick(bare));
    report.set("times_bare_quinn", cpu.div_duration_f64(bare));
    Ok(report)
}

pub fn peer(peer: &Peer) -> Result<Report> {
    let verified = match serde_json::from_str(&peer.role)? {
        Role::Game { addr, fingerprint, arguments } => {
            let options = Options::try_parse_from(arguments)?;
            let play =
                if options.quantised { game::play::<Quantised> } else { game::play::<Exact> };
            play(&options, addr, fingerprint.parse()?)?
        }
        Role::Bare { addr, certificate, traffic } => {
            bare::play(addr, certificate, traffic).map(|()| true)?
        }
    };
    Ok(Report { verified, ..Report::default() })
}
