//! A stand-in for Agones' sidecar, written from its `sdk.swagger.json` and `beta.swagger.json`.
//!
//! Any other path, method or body is a fault, and fails the test when the stand-in is dropped. As
//! the real one does, it accepts a change before it stores it, and answers errors with status 500.
//! The arena's tests use it too.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const FINGERPRINTS: &str = "agones.dev/sdk-onrep-fingerprints";
pub const CAPACITY: u64 = 3;

/// Only so that a broken test ends.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

#[derive(Default)]
pub struct State {
    pub game_server: Value,
    /// Each request that was accepted, as `POST /ready`.
    pub requests: Vec<String>,
    pub count: u64,
    /// Connections are closed unanswered. The port stays ours, so that no other test is given it.
    pub is_down: bool,
    /// Requests are read and never answered.
    pub is_hung: bool,
    /// Connections that met either of those.
    pub unanswered: usize,
    /// Changes are accepted and not stored.
    pub is_behind: bool,
    watchers: Vec<TcpStream>,
    hung: Vec<TcpStream>,
    faults: Vec<String>,
    is_dropped: bool,
}

pub struct Sidecar {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Sidecar {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let game_server = json!({
            "object_meta": { "name": "arena-x7", "generation": "1", "labels": {}, "annotations": {} },
            "spec": { "health": { "period_seconds": 5 } },
            "status": {
                "state": "Scheduled",
                "address": "192.0.2.7",
                "ports": [{ "name": "game", "port": 7042 }],
            },
        });
        let state = Arc::new(Mutex::new(State { game_server, ..State::default() }));
        let sidecar = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if state.lock().unwrap().is_dropped {
                    break;
                }
                let state = state.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        sidecar
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn times(&self, request: &str) -> usize {
        self.state().requests.iter().filter(|it| *it == request).count()
    }

    pub fn is(&self, state: &str) -> bool {
        self.state().game_server["status"]["state"] == state
    }

    pub fn fingerprints(&self) -> Option<String> {
        self.state().game_server["object_meta"]["annotations"][FINGERPRINTS]
            .as_str()
            .map(Into::into)
    }

    pub fn allocate(&self, at: &str, map: &str) {
        let mut state = self.state();
        state.game_server["status"]["state"] = "Allocated".into();
        state.game_server["object_meta"]["labels"]["map"] = map.into();
        state.game_server["object_meta"]["annotations"]["agones.dev/last-allocated"] = at.into();
        state.announce();
    }

    /// Also ends each watch, as the end of its process would.
    pub fn go_down(&self) {
        let mut state = self.state();
        state.is_down = true;
        state.watchers.clear();
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        let ended = State { is_dropped: true, is_down: true, ..State::default() };
        let state = std::mem::replace(&mut *self.state(), ended);
        // Wakes the thread that accepts.
        TcpStream::connect(("127.0.0.1", self.port)).ok();
        assert!(state.faults.is_empty() || thread::panicking(), "{:?}", state.faults);
    }
}

impl State {
    /// Sends a line to each watcher, in two chunks, since a reader may not count on whole lines.
    pub fn send_line(&mut self, line: &str) {
        let (first, second) = line.split_at(line.len() / 2);
        let chunks =
            format!("{:x}\r\n{first}\r\n{:x}\r\n{second}\n\r\n", first.len(), second.len() + 1);
        self.watchers.retain_mut(|watcher| watcher.write_all(chunks.as_bytes()).is_ok());
    }

    pub fn announce(&mut self) {
        self.send_line(&json!({ "result": self.game_server }).to_string());
    }

    fn store(&mut self, change: impl FnOnce(&mut Value)) -> Option<(u16, Value)> {
        if !self.is_behind {
            change(&mut self.game_server);
            self.announce();
        }
        Some((200, json!({})))
    }

    /// `None` for a request that the specification does not have.
    fn answer(&mut self, request: &str, body: Option<&Value>) -> Option<(u16, Value)> {
        let fields = body.and_then(Value::as_object).map(|it| it.len());
        let text = |name: &str| body?.get(name)?.as_str();
        let counter = |count: u64| {
            let (count, capacity) = (count.to_string(), CAPACITY.to_string());
            Some((200, json!({ "name": "players", "count": count, "capacity": capacity })))
        };
        match (request, fields) {
            ("POST /health", Some(0)) => Some((200, json!({}))),
            ("POST /ready", Some(0)) => self.store(|it| it["status"]["state"] = "Ready".into()),
            ("POST /shutdown", Some(0)) => {
                self.store(|it| it["status"]["state"] = "Shutdown".into())
            }
            ("PUT /metadata/annotation", Some(2)) => {
                let key = format!("agones.dev/sdk-{}", text("key")?);
                let value = text("value")?;
                self.store(|it| it["object_meta"]["annotations"][key] = value.into())
            }
            ("GET /gameserver", None) => Some((200, self.game_server.clone())),
            ("GET /v1beta1/counters/players", None) => counter(self.count),
            ("PATCH /v1beta1/counters/players", Some(1)) => {
                self.count = text("count")?.parse().ok().filter(|count| *count <= CAPACITY)?;
                counter(self.count)
            }
            (_, None) if request.starts_with("GET /v1beta1/counters/") => {
                Some((500, json!({ "code": 2, "message": "no such counter" })))
            }
            _ => None,
        }
    }
}

/// Its method and path, and its body. A body that is not declared as JSON, or is not, is null.
fn read_request(stream: &TcpStream) -> Option<(String, Option<Value>)> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header =
        |name| head.iter().find_map(|it| Some(it.to_lowercase().strip_prefix(name)?.to_owned()));
    let mut body = vec![0; header("content-length: ").map_or(Some(0), |it| it.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let is_json = header("content-type: ").is_some_and(|it| it == "application/json");
    let json = serde_json::from_slice(&body).ok().filter(|_| is_json).unwrap_or_default();
    Some((head.first()?.strip_suffix(" HTTP/1.1")?.into(), (!body.is_empty()).then_some(json)))
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) {
    let Some((request, body)) = read_request(&stream) else { return };
    let mut state = state.lock().unwrap();
    if state.is_down || state.is_hung {
        state.unanswered += 1;
        if state.is_hung {
            state.hung.push(stream);
        }
        return;
    }
    if request == "GET /watch/gameserver" && body.is_none() {
        stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n").ok();
        state.watchers.push(stream);
        state.requests.push(request);
        return state.announce();
    }
    let Some((status, answer)) = state.answer(&request, body.as_ref()) else {
        return state.faults.push(format!("{request} {body:?}"));
    };
    state.requests.push(request);
    let answer = answer.to_string();
    let head =
        format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}", answer.len());
    stream.write_all(format!("{head}\r\n\r\n{answer}").as_bytes()).ok();
}
