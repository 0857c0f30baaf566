//! Fetching pages on a thread, one at a time. Each fetch is bounded in time and in bytes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use onrep_core::__internal::Escaped;
use onrep_core::feed::PageError;
use parking_lot::Mutex;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::config::ClientConfig;
use super::url::feed_url;
use crate::error::Error;

/// The most that is read of a refusal's body.
const MAX_REFUSAL_BYTES: u64 = 16 << 10;
/// The most of a server's own text that goes into an error.
const MAX_REASON_CHARS: usize = 300;

pub(super) type Fetched = Result<Vec<u8>, Error>;

/// The game's end of the thread, which ends when this is dropped, after any fetch that is under way.
pub(super) struct Fetcher {
    cursors: Sender<Option<String>>,
    /// Never locked: the mutex only makes a client `Sync`.
    answers: Mutex<Receiver<Fetched>>,
}

impl Fetcher {
    pub(super) fn start(url: &str, config: ClientConfig) -> Result<Self, Error> {
        let url = feed_url(url)?;
        if let Some(token) = &config.token
            && !fits_in_header(token)
        {
            return Err(Error::BadToken);
        }
        let worker = Worker { agent: agent(&config), url, config };
        let (cursors, asked) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let run = move || {
            for cursor in asked {
                if answer.send(worker.fetch(cursor)).is_err() {
                    break;
                }
            }
        };
        std::thread::Builder::new().name("onrep-pull".into()).spawn(run).map_err(Error::Thread)?;
        Ok(Self { cursors, answers: Mutex::new(answers) })
    }

    pub(super) fn ask(&self, cursor: Option<&str>) {
        // If the thread is gone, `take` says so.
        _ = self.cursors.send(cursor.map(String::from));
    }

    pub(super) fn take(&mut self, patience: Duration) -> Option<Fetched> {
        match self.answers.get_mut().recv_timeout(patience) {
            Ok(fetched) => Some(fetched),
            Err(RecvTimeoutError::Timeout) => None,
            Err(gone) => Some(Err(Error::Thread(std::io::Error::other(gone)))),
        }
    }
}

fn fits_in_header(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())
}

fn agent(config: &ClientConfig) -> Agent {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange; QUIC uses it too")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let agent = Agent::config_builder()
        .timeout_global(Some(config.timeout))
        .http_status_as_error(false)
        // With no redirect and no proxy, the token goes only where the game said.
        .max_redirects(0)
        .proxy(None)
        // Less than a listener waits, so that a connection is not closed as it is reused.
        .max_idle_age(Duration::from_secs(3))
        .tls_config(tls.build());
    agent.build().into()
}

/// What the thread holds.
struct Worker {
    agent: Agent,
    url: String,
    config: ClientConfig,
}

impl Worker {
    fn fetch(&self, cursor: Option<String>) -> Fetched {
        let mut request = self.agent.get(&self.url).query("limit", self.config.limit.to_string());
        if let Some(cursor) = cursor {
            request = request.query("cursor", cursor);
        }
        if let Some(token) = &self.config.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let mut response = request.call().map_err(failure)?;
        if response.status() != StatusCode::OK {
            return Err(refusal(response));
        }
        let body = response.body_mut().with_config().limit(self.config.max_page_bytes as u64);
        body.read_to_vec().map_err(failure)
    }
}

fn failure(error: ureq::Error) -> Error {
    match error {
        ureq::Error::BodyExceedsLimit(_) => PageError::OverLimit("max_page_bytes").into(),
        error => Error::Unreachable(printable(&error.to_string())),
    }
}

/// A feed explains a refusal in JSON. A proxy does not, and then the status has to do.
fn refusal(mut response: Response<Body>) -> Error {
    let status = response.status();
    let body = response.body_mut().with_config().limit(MAX_REFUSAL_BYTES).read_to_vec();
    let body: serde_json::Value =
        serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
    let reason = body["error"].as_str().or(status.canonical_reason()).unwrap_or("no reason given");
    Error::Refused { status: status.as_u16(), reason: printable(reason) }
}

/// The server chose this text, and it may reach a terminal.
fn printable(text: &str) -> String {
    Escaped::truncated(text, MAX_REASON_CHARS).to_string()
}
