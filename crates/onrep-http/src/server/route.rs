//! `GET /feed`. A request reaches the game only once its token and its query have been checked.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use onrep_core::ClientId;
use onrep_core::feed::RequestError;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tower_http::compression::{CompressionLayer, CompressionLevel};

use super::config::{Anonymous, ServerConfig};
use super::origin;
use crate::query::{PATH, Query};

/// A request that waits for the game's thread.
#[derive(Debug)]
pub(super) struct Request {
    pub(super) client: Option<ClientId>,
    pub(super) query: Query,
    pub(super) reply: oneshot::Sender<Result<Vec<u8>, RequestError>>,
}

/// What a feed shares with its handlers.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) config: ServerConfig,
    pub(super) queue: mpsc::Sender<Request>,
}

pub(super) fn router<S: Clone + Send + Sync + 'static>(shared: Arc<Shared>) -> Router<S> {
    // One thread compresses for every reader, and the fastest level has most of the gain.
    let gzip = CompressionLayer::new().quality(CompressionLevel::Fastest);
    let mut route = get(page).fallback(wrong_method).layer(gzip);
    if !shared.config.origins.is_empty() {
        route = route.layer(origin::cors(&shared.config.origins));
    }
    Router::new().route(PATH, route).with_state(shared)
}

async fn wrong_method() -> Response {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "ask with GET").into_response()
}

pub(super) async fn not_found() -> Response {
    let reason = "there is nothing here; the feed is at /feed";
    Refusal::new(StatusCode::NOT_FOUND, reason).into_response()
}

fn json(status: StatusCode, body: Vec<u8>) -> Response {
    // A page belongs to one reader and one moment.
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, body).into_response()
}

struct Refusal {
    status: StatusCode,
    reason: String,
}

impl Refusal {
    fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }

    fn unauthorized(reason: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, reason)
    }

    fn unavailable(reason: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = format!("{}\n", serde_json::json!({ "error": self.reason }));
        let mut response = json(self.status, body.into_bytes());
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if self.status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

impl From<RequestError> for Refusal {
    fn from(error: RequestError) -> Self {
        let status = match error {
            RequestError::Disabled => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.to_string())
    }
}

/// The token of a request with exactly one `Authorization` header, of the scheme `Bearer`.
fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let value = values.next()?.to_str().ok()?;
    let (scheme, token) = value.trim().split_once(' ')?;
    let is_valid = scheme.eq_ignore_ascii_case("bearer") && values.next().is_none();
    is_valid.then_some(token.trim_start())
}

/// Whose view a request gets. `None` is the public view.
///
/// A token that fails never falls back to the public view, where its owner would miss its own.
fn reader(config: &ServerConfig, headers: &HeaderMap) -> Result<Option<ClientId>, Refusal> {
    if !headers.contains_key(header::AUTHORIZATION) {
        return match config.anonymous {
            Anonymous::Public => Ok(None),
            Anonymous::As(client) => Ok(Some(client)),
            Anonymous::Refused => Err(Refusal::unauthorized(
                "this feed has no public view; send `Authorization: Bearer TOKEN`",
            )),
        };
    }
    let Some(token) = bearer_token(headers) else {
        let reason = "bad authorization; send one `Authorization: Bearer TOKEN`";
        return Err(Refusal::unauthorized(reason));
    };
    match (config.authenticate)(token) {
        Some(client) => Ok(Some(client)),
        None => Err(Refusal::unauthorized("the game does not know this token; get a new one")),
    }
}

async fn page(
    State(shared): State<Arc<Shared>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    const STOPPED: &str = "the game has stopped serving the feed; try again later";
    const FULL: &str = "too many requests are waiting; try again shortly";
    const LATE: &str = "the game did not answer in time: it is stalled or does not call `Feed::answer`; try again shortly";

    let client = reader(&shared.config, &headers)?;
    let query = Query::parse(query.as_deref().unwrap_or_default())
        .map_err(|reason| Refusal::new(StatusCode::BAD_REQUEST, reason))?;
    let (reply, answer) = oneshot::channel();
    match shared.queue.try_send(Request { client, query, reply }) {
        Ok(()) => {}
        Err(TrySendError::Full(_)) => return Err(Refusal::unavailable(FULL)),
        Err(TrySendError::Closed(_)) => return Err(Refusal::unavailable(STOPPED)),
    }
    match tokio::time::timeout(shared.config.timeout, answer).await {
        Ok(Ok(page)) => Ok(json(StatusCode::OK, page?)),
        Ok(Err(_dropped)) => Err(Refusal::unavailable(STOPPED)),
        Err(_elapsed) => Err(Refusal::unavailable(LATE)),
    }
}
