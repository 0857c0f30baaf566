//! Connects to the game that the page's own server names.

use onrep::quic;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, RequestCache, RequestInit, Response};

use super::dom;
use crate::invitation::{INVITATION_FILE, Invitation};

const FETCH_TIMEOUT_MS: u32 = 5000;

/// An error is in words for the player.
///
/// The invitation is fetched each time: the server renews its certificates, and after a restart it
/// has new ones and perhaps another port.
pub async fn connect() -> Result<quic::Connection, String> {
    let silent = |_| "The server does not answer. Check that `arena web` is running.".to_owned();
    let host = dom::window().location().hostname().map_err(silent)?;
    let text = fetch_invitation().await.map_err(silent)?;
    let foreign = || "This page's server offers no game. Serve it with `arena web`.".to_owned();
    let invitation: Invitation = serde_json::from_str(&text).map_err(|_| foreign())?;
    let fingerprints = invitation.fingerprints.parse().map_err(|_| foreign())?;
    // Chromium tries WebTransport only at a name's first address, which for localhost is ::1.
    let host = if host == "localhost" && invitation.is_ipv4 { "127.0.0.1" } else { &host };
    quic::connect(&format!("{host}:{}", invitation.port), quic::Trust::fingerprints(fingerprints))
        .map_err(|error| error.to_string())
}

async fn fetch_invitation() -> Result<String, JsValue> {
    let request = RequestInit::new();
    request.set_cache(RequestCache::NoStore);
    request.set_signal(Some(&AbortSignal::timeout_with_u32(FETCH_TIMEOUT_MS)));
    let response = JsFuture::from(dom::window().fetch_with_str_and_init(INVITATION_FILE, &request));
    let response: Response = response.await?.dyn_into()?;
    Ok(JsFuture::from(response.text()?).await?.as_string().unwrap_or_default())
}
