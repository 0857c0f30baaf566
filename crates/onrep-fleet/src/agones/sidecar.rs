//! The sidecar's REST API. Every call blocks, so none is made on the game's thread.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Method, Request};
use ureq::{Agent, Body};

use super::game_server::GameServer;

/// The sidecar is in the same pod and answers from memory, and health waits behind other calls.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A blocked read cannot be interrupted, so a watch is renewed this often. That bounds how long its
/// thread outlives the game's interest, and how long a stream that died silently is trusted.
const WATCH_LENGTH: Duration = Duration::from_secs(60);
/// Kubernetes stores no larger object.
const MAX_BYTES: u64 = 2 << 20;

/// An error is a sentence for the log.
pub(super) type Outcome<T = ()> = Result<T, String>;

#[derive(Clone)]
pub(super) struct Sidecar {
    agent: Agent,
    port: u16,
}

impl Sidecar {
    pub(super) fn new(port: u16) -> Self {
        let config = Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0)
            // Clusters often set HTTP_PROXY for what leaves them, and a proxy cannot reach the pod.
            .proxy(None);
        Self { agent: config.build().into(), port }
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    fn send(&self, method: Method, path: &str, body: &Value) -> Outcome {
        let request = Request::builder().method(method).uri(self.url(path));
        let request = request.header("content-type", "application/json").body(body.to_string());
        let mut body = self.accept(path, self.agent.run(request.map_err(|it| it.to_string())?))?;
        // Only so that the connection can be used again.
        body.with_config().limit(MAX_BYTES).read_to_vec().ok();
        Ok(())
    }

    fn get(&self, path: &str) -> Outcome<Value> {
        let mut body = self.accept(path, self.agent.get(self.url(path)).call())?;
        let reader = body.with_config().limit(MAX_BYTES).reader();
        serde_json::from_reader(BufReader::new(reader))
            .map_err(|error| format!("the answer to {path} cannot be read: {error}"))
    }

    fn accept(
        &self,
        path: &str,
        response: Result<ureq::http::Response<Body>, ureq::Error>,
    ) -> Outcome<Body> {
        let response = response.map_err(|error| format!("{}: {error}", self.url(path)))?;
        let status = response.status();
        let mut body = response.into_body();
        if status.is_success() {
            return Ok(body);
        }
        let mut text = Vec::new();
        body.as_reader().take(300).read_to_end(&mut text).ok();
        Err(format!("{} answered {status}: {:?}", self.url(path), String::from_utf8_lossy(&text)))
    }

    /// For `/ready`, `/health` and `/shutdown`.
    pub(super) fn post(&self, path: &str) -> Outcome {
        self.send(Method::POST, path, &json!({}))
    }

    pub(super) fn annotate(&self, key: &str, value: &str) -> Outcome {
        self.send(Method::PUT, "/metadata/annotation", &json!({ "key": key, "value": value }))
    }

    /// Agones refuses a count above the capacity, which would leave a full server looking emptier.
    pub(super) fn set_counter(&self, name: &str, count: usize) -> Outcome {
        let path = format!("/v1beta1/counters/{name}");
        // 64-bit numbers are strings, both ways.
        let capacity = self.get(&path)?["capacity"].as_str().and_then(|it| it.parse().ok());
        let count = count.min(capacity.unwrap_or(usize::MAX));
        self.send(Method::PATCH, &path, &json!({ "count": count.to_string() }))
    }

    pub(super) fn game_server(&self) -> Outcome<GameServer> {
        GameServer::from_json(&self.get("/gameserver")?)
            .ok_or_else(|| "the answer to /gameserver has no name".into())
    }

    /// Gives `each` the GameServer as it is and as it changes, until the stream ends or `each` says
    /// false.
    pub(super) fn watch(&self, mut each: impl FnMut(GameServer) -> bool) -> Outcome {
        let path = "/watch/gameserver";
        let request = self.agent.get(self.url(path)).config().timeout_global(Some(WATCH_LENGTH));
        let mut lines = BufReader::new(self.accept(path, request.build().call())?.into_reader());
        let mut line = Vec::new();
        while lines.by_ref().take(MAX_BYTES).read_until(b'\n', &mut line).is_ok_and(|it| it > 0) {
            let json: Value = serde_json::from_slice(&line).unwrap_or_default();
            let Some(game_server) = GameServer::from_json(&json["result"]) else {
                return Err(format!("{path} sent no GameServer; its error is {}", json["error"]));
            };
            if !each(game_server) {
                break;
            }
            line.clear();
        }
        Ok(())
    }
}
