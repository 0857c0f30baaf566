//! `GET /feed`. A request reaches the game only once its token and its query have been checked.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use onrep_core::ClientId;
use onrep_core::feed::{MAX_LIMIT, RequestError};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::oneshot;

use crate::feed::{Desk, Request, ServerConfig};

pub(crate) const DEFAULT_LIMIT: usize = 1000;
/// Far longer than any cursor. It bounds the memory of a waiting request.
const MAX_CURSOR: usize = 256;

pub(crate) fn router<S: Clone + Send + Sync + 'static>(desk: Arc<Desk>) -> Router<S> {
    let other = || async { Refusal(StatusCode::METHOD_NOT_ALLOWED, "ask with GET".into()) };
    Router::new().route("/feed", get(page).fallback(other)).with_state(desk)
}

pub(crate) async fn not_found() -> Response {
    Refusal(StatusCode::NOT_FOUND, "there is nothing here; the feed is at /feed".into())
        .into_response()
}

fn json(status: StatusCode, body: Vec<u8>) -> Response {
    // A page belongs to one reader and one moment.
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, body).into_response()
}

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = format!("{}\n", serde_json::json!({ "error": self.1 }));
        let mut response = json(self.0, body.into_bytes());
        let (name, value) = match self.0 {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<RequestError> for Refusal {
    fn from(error: RequestError) -> Self {
        let status = match error {
            RequestError::Disabled => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self(status, error.to_string())
    }
}

/// A token that fails never falls back to the public view, where its owner would miss its own.
fn reader(config: &ServerConfig, headers: &HeaderMap) -> Result<Option<ClientId>, Refusal> {
    let refuse = |why: &str| Refusal(StatusCode::UNAUTHORIZED, why.into());
    let mut given = headers.get_all(header::AUTHORIZATION).iter();
    let Some(value) = given.next() else {
        let why = "this feed has no public view; send `Authorization: Bearer TOKEN`";
        return config.public.ok_or_else(|| refuse(why));
    };
    let token = (value.to_str().ok().filter(|_| given.next().is_none()))
        .and_then(|value| value.trim().split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refuse("bad authorization; send one `Authorization: Bearer TOKEN`"))?;
    let client = (config.authenticate)(token.1.trim_start());
    client.map(Some).ok_or_else(|| refuse("the game does not know this token; get a new one"))
}

/// The cursor and the limit. A misspelt key is an error, since ignoring it would restart the sync.
fn parse(query: &str) -> Result<(Option<String>, usize), Refusal> {
    let bad = |why| Refusal(StatusCode::BAD_REQUEST, why);
    let (mut cursor, mut limit) = (None, None);
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        let place = match &*key {
            "cursor" => &mut cursor,
            "limit" => &mut limit,
            _ => {
                let key = &key[..key.floor_char_boundary(40)];
                return Err(bad(format!("unknown parameter {key:?}; use `cursor` and `limit`")));
            }
        };
        if place.replace(value).is_some() {
            return Err(bad(format!("bad {key}: it is given twice; give it once")));
        }
    }
    let limit = limit.map_or(Some(DEFAULT_LIMIT), |limit| limit.parse().ok());
    let limit = limit.filter(|limit| (1..=MAX_LIMIT).contains(limit));
    if cursor.as_ref().is_some_and(|cursor| cursor.len() > MAX_CURSOR) {
        return Err(RequestError::BadCursor("it is too long").into());
    }
    let cursor = cursor.filter(|cursor| !cursor.is_empty()).map(String::from);
    Ok((cursor, limit.ok_or(RequestError::BadLimit)?))
}

async fn page(
    State(desk): State<Arc<Desk>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    const STOPPED: &str = "the game has stopped serving the feed; try again later";
    let unavailable = |why: &str| Refusal(StatusCode::SERVICE_UNAVAILABLE, why.into());
    let client = reader(&desk.config, &headers)?;
    let (cursor, limit) = parse(query.as_deref().unwrap_or_default())?;
    let (reply, answer) = oneshot::channel();
    desk.queue.try_send(Request { client, cursor, limit, reply }).map_err(|error| match error {
        TrySendError::Full(_) => unavailable("too many requests are waiting; try again shortly"),
        TrySendError::Closed(_) => unavailable(STOPPED),
    })?;
    match tokio::time::timeout(desk.config.timeout, answer).await {
        Ok(Ok(page)) => Ok(json(StatusCode::OK, page?)),
        Ok(Err(_)) => Err(unavailable(STOPPED)),
        Err(_) => Err(unavailable(
            "the game did not answer in time: it is stalled or does not call `Feed::answer`; try again shortly",
        )),
    }
}
