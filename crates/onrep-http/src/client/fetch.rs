//! Fetching pages on a thread, one at a time. Each fetch is bounded in time and in bytes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use onrep_core::feed::PageError;
use parking_lot::Mutex;
use ureq::http::{StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Timeout};

use super::config::ClientConfig;
use super::page_size::PageSize;
use super::refusal::{printable, refusal};
use super::url::FeedUrl;
use crate::error::Error;

pub(super) type Fetched = Result<Vec<u8>, Error>;

/// The game's end of the thread, which ends when this is dropped, after any fetch that is under way.
pub(super) struct Fetcher {
    cursors: Sender<Option<String>>,
    /// Never locked: the mutex only makes a client `Sync`.
    answers: Mutex<Receiver<Fetched>>,
}

impl Fetcher {
    pub(super) fn start(url: &str, config: ClientConfig) -> Result<Self, Error> {
        let url = FeedUrl::parse(url)?;
        if let Some(token) = &config.token
            && !fits_in_header(token)
        {
            return Err(Error::BadToken);
        }
        if config.token.is_some() && !url.is_private {
            tracing::warn!(
                url = url.text,
                "the feed's token will cross the network unencrypted; give an https:// address"
            );
        }
        let page_size = PageSize::new(&config);
        let mut worker = Worker { agent: agent(&config), url: url.text, config, page_size };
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
        .timeout_connect(Some(config.connect_timeout))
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
    page_size: PageSize,
}

impl Worker {
    fn fetch(&mut self, cursor: Option<String>) -> Fetched {
        let limit = self.page_size.changes();
        let mut request = self.agent.get(&self.url).query("limit", limit.to_string());
        if let Some(cursor) = cursor {
            request = request.query("cursor", cursor);
        }
        if let Some(token) = &self.config.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let start = Instant::now();
        let mut response = match request.call() {
            Ok(response) if response.status() == StatusCode::OK => response,
            Ok(response) => return Err(refusal(response)),
            Err(error) => return Err(self.record_failure(error)),
        };
        // ureq counts this limit after it has decompressed, so a small bomb cannot fill memory.
        let body = response.body_mut().with_config().limit(self.config.max_page_bytes as u64);
        match body.read_to_vec() {
            Ok(page) => {
                self.page_size.record_success(start.elapsed(), page.len());
                Ok(page)
            }
            Err(error) => Err(self.record_failure(error)),
        }
    }

    /// Shrinks the next page if the size of this one may be why it failed.
    fn record_failure(&mut self, error: ureq::Error) -> Error {
        match error {
            ureq::Error::BodyExceedsLimit(_) => {
                self.page_size.shrink();
                PageError::OverLimit("max_page_bytes").into()
            }
            ureq::Error::Timeout(Timeout::Connect) => {
                Error::Unreachable("connecting timed out".into())
            }
            // Even before the body has begun, since a proxy may hold a page until it has it all.
            ureq::Error::Timeout(_) => {
                self.page_size.shrink();
                Error::Unreachable(format!("no whole page came in {:?}", self.config.timeout))
            }
            error => Error::Unreachable(printable(&error.to_string())),
        }
    }
}
