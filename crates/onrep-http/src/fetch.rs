//! Fetching pages on a thread, one at a time. Each fetch is bounded in time and in bytes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use onrep_core::__internal::Escaped;
use onrep_core::feed::PageError;
use parking_lot::Mutex;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::{ClientConfig, Error};

/// The most that is read of a refusal, and the most characters of it that are kept.
const MAX_REFUSAL: (u64, usize) = (16 << 10, 300);

type Fetched = Result<Vec<u8>, Error>;

/// Its thread ends when it is dropped, after any fetch that is under way.
pub(crate) struct Fetcher {
    cursors: Sender<Option<String>>,
    /// Never locked: the mutex only makes a client `Sync`.
    answers: Mutex<Receiver<Fetched>>,
}

/// The address of the feed, from that or from the address of its server.
fn feed_url(url: &str) -> Result<String, Error> {
    if !url.contains("://") {
        return feed_url(&format!("http://{url}"));
    }
    let uri: Uri = url.parse().map_err(|_| Error::BadUrl("it does not parse"))?;
    let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority())
    else {
        return Err(Error::BadUrl("it has to start with http:// or https://"));
    };
    let port = authority.as_str().strip_prefix(authority.host());
    if authority.host().is_empty() {
        return Err(Error::BadUrl("it has no host"));
    } else if port.is_none() {
        return Err(Error::BadUrl("it has a user name, where `ClientConfig::token` is needed"));
    } else if port != Some("") && authority.port_u16().is_none() {
        return Err(Error::BadUrl("its port is not a number up to 65535"));
    } else if uri.query().is_some() {
        return Err(Error::BadUrl("it has a query, which the client adds itself"));
    }
    let path = uri.path().trim_end_matches('/');
    Ok(format!("{scheme}://{authority}{}", if path.is_empty() { "/feed" } else { path }))
}

impl Fetcher {
    pub(crate) fn start(url: &str, config: ClientConfig) -> Result<Self, Error> {
        let url = feed_url(url)?;
        let is_valid =
            |token: &String| !token.is_empty() && token.bytes().all(|b| b.is_ascii_graphic());
        if !config.token.as_ref().is_none_or(is_valid) {
            return Err(Error::BadToken);
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange; QUIC uses it too")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        // With no redirect and no proxy, the token goes only where the game said.
        let agent = Agent::config_builder()
            .timeout_global(Some(config.timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            // Less than a listener waits, so that a connection is not closed as it is reused.
            .max_idle_age(Duration::from_secs(3))
            .tls_config(tls.build());
        let agent = Agent::from(agent.build());
        let ((cursors, asked), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let run = move || {
            let pages = asked.into_iter().map(|cursor| fetch(&agent, &url, &config, cursor));
            pages.into_iter().try_for_each(|page| answer.send(page))
        };
        std::thread::Builder::new().name("onrep-pull".into()).spawn(run).map_err(Error::Thread)?;
        Ok(Self { cursors, answers: Mutex::new(answers) })
    }

    pub(crate) fn ask(&self, cursor: Option<&str>) {
        // If the thread is gone, `take` says so.
        _ = self.cursors.send(cursor.map(String::from));
    }

    pub(crate) fn take(&mut self, patience: Duration) -> Option<Fetched> {
        match self.answers.get_mut().recv_timeout(patience) {
            Ok(fetched) => Some(fetched),
            Err(RecvTimeoutError::Timeout) => None,
            Err(gone) => Some(Err(Error::Thread(std::io::Error::other(gone)))),
        }
    }
}

fn fetch(agent: &Agent, url: &str, config: &ClientConfig, cursor: Option<String>) -> Fetched {
    let mut request = agent.get(url).query("limit", config.limit.to_string());
    if let Some(cursor) = cursor {
        request = request.query("cursor", cursor);
    }
    if let Some(token) = &config.token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let failed = |error| match error {
        ureq::Error::BodyExceedsLimit(_) => PageError::OverLimit("max_page_bytes").into(),
        error => Error::Unreachable(printable(&error.to_string())),
    };
    let mut response = request.call().map_err(failed)?;
    let (status, body) = (response.status(), response.body_mut().with_config());
    if status == 200 {
        return body.limit(config.max_page_bytes as u64).read_to_vec().map_err(failed);
    }
    let body = body.limit(MAX_REFUSAL.0).read_to_vec().unwrap_or_default();
    let body: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let reason = body["error"].as_str().or(status.canonical_reason()).unwrap_or("no reason given");
    Err(Error::Refused { status: status.as_u16(), reason: printable(reason) })
}

/// The server chose this text, and it may reach a terminal.
fn printable(text: &str) -> String {
    Escaped::truncated(text, MAX_REFUSAL.1).to_string()
}
