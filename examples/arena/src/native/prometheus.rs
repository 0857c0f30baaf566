//! The endpoint that Prometheus scrapes.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusBuilder;

use super::web;

/// In seconds. Without buckets the exporter gives quantiles, which cannot be added up over a fleet.
const BUCKETS: [f64; 12] =
    [0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.125, 0.25, 1.0, 4.0];
/// The exporter keeps each sample until it is scraped or tidied, and nothing may ever scrape it.
const UPKEEP_PERIOD: Duration = Duration::from_secs(5);

/// Installs the process's recorder, and serves it until the process ends.
pub fn serve(addr: &str) -> Result<()> {
    let listener = TcpListener::bind(addr).map_err(|error| {
        anyhow!(
            "cannot serve metrics on {addr:?}: {error}; give --metrics a host and a free TCP port, \
             as in 127.0.0.1:9100"
        )
    })?;
    let local_addr = listener.local_addr()?;
    let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    let scraped = recorder.clone();
    let page = move || {
        std::future::ready(([(CONTENT_TYPE, "text/plain; version=0.0.4")], scraped.render()))
    };
    web::spawn(listener, Router::new().route("/metrics", get(page)))?;
    thread::Builder::new().name("metrics".into()).spawn(move || {
        loop {
            thread::sleep(UPKEEP_PERIOD);
            recorder.run_upkeep();
        }
    })?;
    println!("metrics at http://{local_addr}/metrics");
    Ok(())
}
