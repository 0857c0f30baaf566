//! Serves one case's page on loopback, and carries the notes between its halves.
//!
//! The page posts a note to `/notes/LABEL`. It gets the server's from `/notes/0`, `/notes/1` and
//! so on, each of which is answered once that note exists.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use browser_tests::side::Notes;
use parking_lot::Mutex;
use tiny_http::{Header, Method, Request, Response, Server};

/// A page's origin. Dropping it stops the server.
pub struct Site {
    origin: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct Board {
    of_page: Vec<(String, String)>,
    of_server: Vec<(String, String)>,
    /// The page's request for the server's note of this index.
    waiting: Option<(usize, Request)>,
}

impl Board {
    fn answer_waiting(&mut self) {
        let posted = self.of_server.len();
        if let Some((index, request)) = self.waiting.take_if(|(index, _)| *index < posted) {
            let json = serde_json::json!(self.of_server[index]).to_string();
            // A page that has gone is noticed by its silence.
            _ = request.respond(Response::from_string(json));
        }
    }
}

impl Site {
    pub fn serve(folder: &Path) -> Result<Self> {
        let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
        let site =
            Self { origin: format!("http://{}", server.server_addr()), shared: Arc::default() };
        let shared = site.shared.clone();
        let folder = PathBuf::from(folder);
        thread::spawn(move || {
            while !shared.is_closed.load(Relaxed) {
                if let Ok(Some(request)) = server.recv_timeout(Duration::from_millis(200)) {
                    handle(request, &folder, &shared.board);
                }
            }
        });
        Ok(site)
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The server's way to the page.
    pub fn notes(&self) -> impl Notes + use<> {
        ServerNotes(self.shared.clone())
    }

    /// Says how far each half has come.
    pub fn describe_notes(&self) -> String {
        let board = self.shared.board.lock();
        let last = |notes: &[(String, String)]| notes.last().map(|(label, _)| label.clone());
        let page = last(&board.of_page).unwrap_or_default();
        let server = last(&board.of_server).unwrap_or_default();
        format!("The page's last note was `{page}`, and the server's `{server}`")
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Relaxed);
    }
}

struct ServerNotes(Arc<Shared>);

impl Notes for ServerNotes {
    fn post(&self, label: &str, text: &str) {
        let mut board = self.0.board.lock();
        board.of_server.push((label.into(), text.into()));
        board.answer_waiting();
    }

    fn get(&self, wanted: &str) -> Option<String> {
        let board = self.0.board.lock();
        board.of_page.iter().find(|(label, _)| label == wanted).map(|(_, text)| text.clone())
    }
}

fn handle(mut request: Request, folder: &Path, board: &Mutex<Board>) {
    let path = request.url().split('?').next().unwrap_or_default().to_owned();
    let Some(name) = path.strip_prefix("/notes/") else { return send_file(request, folder, &path) };
    if *request.method() == Method::Post {
        let mut text = String::new();
        if request.as_reader().read_to_string(&mut text).is_ok() {
            board.lock().of_page.push((name.replace("%20", " "), text));
            _ = request.respond(Response::empty(204));
        }
    } else if let Ok(index) = name.parse() {
        let mut board = board.lock();
        board.waiting = Some((index, request));
        board.answer_waiting();
    }
}

fn send_file(request: Request, folder: &Path, path: &str) {
    // Only the last part is used, so no path leads out of the folder.
    let name = Path::new(path).file_name().unwrap_or("index.html".as_ref());
    let Ok(file) = File::open(folder.join(name)) else {
        _ = request.respond(Response::empty(404));
        return;
    };
    let content_type = match Path::new(name).extension().and_then(|it| it.to_str()) {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript",
        _ => "text/html",
    };
    let mut response = Response::from_file(file);
    for (name, value) in [
        ("Content-Type", content_type),
        // These two allow a SharedArrayBuffer, on which a worker can block without spinning.
        ("Cross-Origin-Opener-Policy", "same-origin"),
        ("Cross-Origin-Embedder-Policy", "require-corp"),
    ] {
        response.add_header(Header::from_bytes(name, value).expect("an ASCII header"));
    }
    _ = request.respond(response);
}
