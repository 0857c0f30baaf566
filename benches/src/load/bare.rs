//! quinn on one tokio thread, moving the same traffic and doing nothing with it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use onrep_meter::Flow;
use onrep_workloads::{TICK, WARM_UP_TICKS, process_cpu};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, Endpoint, SendStream, ServerConfig};
use tokio::runtime::Builder;
use tokio::time::{Interval, interval, timeout};

use super::{PATIENCE, Process, Role, Traffic};

static FILLER: [u8; 1 << 16] = [0x5a; 1 << 16];

/// One side's connections, and how many messages and bytes it has yet to send.
struct Side {
    links: Vec<(Connection, SendStream)>,
    flow: Flow,
    /// The ticks of single clients over which `flow` passed, and how many have run here.
    turns: (u64, u64),
}

impl Side {
    fn new(flow: Flow, traffic: Traffic) -> Self {
        Self { links: Vec::new(), flow, turns: ((traffic.clients * traffic.ticks) as u64, 0) }
    }

    async fn add(&mut self, connection: Connection) -> Result<()> {
        let (datagrams, streams) = (connection.clone(), connection.clone());
        tokio::spawn(async move { while datagrams.read_datagram().await.is_ok() {} });
        tokio::spawn(async move {
            let mut stream = streams.accept_uni().await.ok()?;
            while stream.read_chunk(usize::MAX, true).await.ok()?.is_some() {}
            Some(())
        });
        let stream = connection.open_uni().await?;
        self.links.push((connection, stream));
        Ok(())
    }

    async fn run(&mut self, clock: &mut Interval, ticks: usize) -> Result<()> {
        let Flow { datagrams, datagram_bytes, reliable_bytes } = self.flow;
        let datagram = Bytes::from_static(&FILLER[..(datagram_bytes / datagrams.max(1)) as usize]);
        // Reliable data goes in pieces the size of a call at least, as it did in the game.
        let piece = (reliable_bytes / self.turns.0).clamp(8, FILLER.len() as u64);
        for _ in 0..ticks {
            clock.tick().await;
            for (connection, stream) in &mut self.links {
                let (turns, turn) = self.turns;
                let due = |total: u64| total * (turn + 1) / turns - total * turn / turns;
                (0..due(datagrams)).try_for_each(|_| connection.send_datagram(datagram.clone()))?;
                for _ in 0..due(reliable_bytes / piece) {
                    stream.write_all(&FILLER[..piece as usize]).await?;
                }
                self.turns.1 += 1;
            }
        }
        Ok(())
    }
}

/// Gives the process's CPU time for the traffic's ticks.
pub fn serve(traffic: Traffic) -> Result<Duration> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let config = ServerConfig::with_single_cert(vec![certificate.der().clone()], key.into())?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();
    let endpoint = Endpoint::server(config, ([127, 0, 0, 1], 0).into())?;
    let _peer = Process::start(&Role::Bare {
        addr: endpoint.local_addr()?,
        certificate: certificate.der().to_vec(),
        traffic,
    })?;
    let mut side = Side::new(traffic.down, traffic);
    runtime.block_on(timeout(PATIENCE, async {
        while side.links.len() < traffic.clients {
            side.add(endpoint.accept().await.context("the endpoint closed")?.await?).await?;
        }
        anyhow::Ok(())
    }))??;
    let mut clock = interval(TICK);
    runtime.block_on(side.run(&mut clock, WARM_UP_TICKS))?;
    let (result, cpu) = process_cpu(|| runtime.block_on(side.run(&mut clock, traffic.ticks)));
    result.map(|()| cpu)
}

/// Runs the clients, each on a socket of its own, until the server's process ends this one.
pub fn play(addr: SocketAddr, certificate: Vec<u8>, traffic: Traffic) -> Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add(certificate.into())?;
    let config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut side = Side::new(traffic.up, traffic);
        for _ in 0..traffic.clients {
            let endpoint = Endpoint::client(([127, 0, 0, 1], 0).into())?;
            side.add(endpoint.connect_with(config.clone(), addr, "localhost")?.await?).await?;
        }
        side.run(&mut interval(TICK), traffic.ticks + 10 * WARM_UP_TICKS).await
    })
}
