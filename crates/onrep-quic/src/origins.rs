//! Which sites' pages a listener lets in.

use std::sync::Arc;

use onrep_core::link::{Disconnect, DisconnectKind};
use url::{Origin, Url};

use crate::config::Config;
use crate::error::Error;

/// Each as a browser writes it in its `Origin` header. With none, every page is let in.
#[derive(Clone, Default)]
pub struct Origins(Arc<[String]>);

impl Origins {
    pub fn of(config: &Config) -> Result<Self, Error> {
        let given = config.browsers.iter().flat_map(|browsers| &browsers.origins);
        given.map(|origin| as_sent(origin)).collect::<Result<_, _>>().map(Self)
    }

    /// Judges the value of a request's `Origin` header.
    pub fn check(&self, origin: Option<&[u8]>) -> Result<(), Disconnect> {
        let origin = String::from_utf8_lossy(origin.unwrap_or(b"an unnamed site"));
        if self.0.is_empty() || self.0.iter().any(|allowed| *allowed == origin) {
            return Ok(());
        }
        let text = format!("this server does not take pages from {origin}");
        let reason = Disconnect::new(DisconnectKind::Refused, text);
        tracing::info!(%reason, "refused a page; `Browsers::allow_origin` would let it in");
        Err(reason)
    }
}

fn as_sent(origin: &str) -> Result<String, Error> {
    let is_bare = |url: &Url| {
        url.host_str().is_some_and(|host| !host.contains('*')) && matches!(url.path(), "" | "/")
    };
    let url = Url::parse(origin).ok().filter(is_bare).ok_or_else(|| {
        Error::Browsers(format!(
            "{origin:?} is not an origin; write a scheme and one host with no path, as in \
             https://game.example or http://localhost:8080"
        ))
    })?;
    Ok(match url.origin() {
        // An app's web view has a scheme of its own, as in `tauri://localhost`.
        Origin::Opaque(_) => url.as_str().trim_end_matches('/').to_owned(),
        origin => origin.ascii_serialization(),
    })
}
