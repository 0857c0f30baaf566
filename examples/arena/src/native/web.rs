//! `arena web`: a listener that browsers can join, and an HTTP server for the page.
//!
//! The page is on the port that the command names. The game has another, since its WebSocket takes
//! the TCP port of that number.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use axum::handler::HandlerWithoutStateExt;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use onrep::quic;
use tower_http::compression::CompressionLayer;
use tower_http::services::ServeDir;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::invitation::{BUILD_COMMAND, INVITATION_FILE, Invitation};

const BUILT_PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/dist");
const PAGE_FILES: [&str; 3] = ["index.html", "arena.js", "arena_bg.wasm"];
const GAME_PORT: u16 = 7777;

#[derive(clap::Args)]
pub struct Options {
    /// Where to serve the page; 0.0.0.0:8080 lets other machines in
    #[arg(default_value = "127.0.0.1:8080")]
    addr: String,
    /// The game's port, for both UDP and TCP [default: 7777]
    #[arg(long, value_name = "PORT")]
    game_port: Option<u16>,
    /// The built page
    #[arg(long, value_name = "FOLDER", default_value = BUILT_PAGE, hide_default_value = true)]
    page: PathBuf,
}

/// Serves the page until the process ends, prints its address, and gives the game's listener.
pub fn serve(game: &str, options: &Options) -> Result<quic::Listener> {
    require_page(&options.page)?;
    let http = bind(&options.addr)?;
    let page_addr = http.local_addr()?;

    let game_port = options.game_port.unwrap_or(match page_addr.port() {
        GAME_PORT => GAME_PORT + 1,
        _ => GAME_PORT,
    });
    ensure!(
        game_port != page_addr.port(),
        "the page and the game cannot share port {game_port}; choose another --game-port"
    );
    let mut browsers = quic::Browsers::pinned();
    for origin in origins(&options.addr, page_addr) {
        browsers = browsers.allow_origin(&origin);
    }
    let game_addr = SocketAddr::new(page_addr.ip(), game_port).to_string();
    // The listener's own error would offer cures that only a programmer has.
    ensure!(
        !TcpListener::bind(&game_addr).is_err_and(|error| error.kind() == ErrorKind::AddrInUse),
        "{game_addr} is in use; stop the program that has the TCP port, or choose another --game-port"
    );
    let listener =
        pinned::listen_with(game, &game_addr, quic::Config::default().browsers(browsers))
            .with_context(|| format!("cannot start the game on --game-port {game_port}"))?;

    let port = listener.local_addr().port();
    let identity = listener.identity_handle();
    let is_ipv4 = page_addr.is_ipv4();
    let invite =
        move || Invitation { port, is_ipv4, fingerprints: identity.fingerprints().to_string() };
    spawn(http, routes(&options.page, invite))?;
    print_addresses(page_addr, port);
    Ok(listener)
}

fn require_page(folder: &Path) -> Result<()> {
    for file in PAGE_FILES {
        ensure!(
            folder.join(file).is_file(),
            "the page is not built ({} has no {file}); build it with `{BUILD_COMMAND}`",
            folder.display()
        );
    }
    Ok(())
}

fn bind(addr: &str) -> Result<TcpListener> {
    TcpListener::bind(addr).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!(
                "{addr} is in use; stop the program that has the TCP port, or give `web` another"
            )
        }
        ErrorKind::InvalidInput => {
            anyhow!("{addr:?} is not an address; write a host and a port, as in 127.0.0.1:8080")
        }
        _ => {
            anyhow!("cannot serve the page on {addr}: {error}; try 127.0.0.1:8080 or 0.0.0.0:8080")
        }
    })
}

/// The origins that the page can have, if it was asked for at `given` and is served at `bound`.
/// With a wildcard address any name may lead here, so there are none, which lets all in.
pub fn origins(given: &str, bound: SocketAddr) -> Vec<String> {
    if bound.ip().is_unspecified() {
        return Vec::new();
    }
    let host_of = |addr: &str| addr.rsplit_once(':').map_or(addr, |(host, _)| host).to_lowercase();
    let mut hosts = vec![host_of(&bound.to_string()), host_of(given)];
    if bound.ip().is_loopback() {
        hosts.push("localhost".into());
    }
    hosts.sort();
    hosts.dedup();
    // A browser leaves the scheme's own port out.
    let port = if bound.port() == 80 { String::new() } else { format!(":{}", bound.port()) };
    hosts.iter().map(|host| format!("http://{host}{port}")).collect()
}

pub fn routes(
    page: &Path,
    invite: impl Fn() -> Invitation + Clone + Send + Sync + 'static,
) -> Router {
    let invitation =
        get(move || std::future::ready(([(CACHE_CONTROL, "no-store")], Json(invite()))));
    let missing = async || {
        let text =
            format!("No such file. If the page is missing, build it with `{BUILD_COMMAND}`.");
        (StatusCode::NOT_FOUND, text)
    };
    // The browser keeps the files but asks whether they have changed, so a reload gets a new build.
    let revalidate = HeaderValue::from_static("no-cache");
    Router::new()
        .route(&format!("/{INVITATION_FILE}"), invitation)
        .fallback_service(ServeDir::new(page).fallback(missing.into_service()))
        .layer(SetResponseHeaderLayer::if_not_present(CACHE_CONTROL, revalidate))
        .layer(CompressionLayer::new())
}

/// On a thread of its own, so that a download does not slow the game.
pub fn spawn(listener: TcpListener, routes: Router) -> Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let serve = move || runtime.block_on(axum::serve(listener, routes).into_future());
    thread::Builder::new().name("http".into()).spawn(serve)?;
    Ok(())
}

fn print_addresses(page: SocketAddr, game_port: u16) {
    for ip in reachable_at(page.ip()) {
        println!("play in a browser at http://{}/", SocketAddr::new(ip, page.port()));
        println!("  or in a window with `arena join {}`", SocketAddr::new(ip, game_port));
    }
}

/// The addresses to give players, where a wildcard would tell them nothing.
fn reachable_at(bound: IpAddr) -> Vec<IpAddr> {
    if !bound.is_unspecified() {
        return vec![bound];
    }
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let usable = interfaces.iter().filter(|interface| !interface.is_link_local());
    let ips: Vec<_> =
        usable.map(|it| it.ip()).filter(|ip| ip.is_ipv4() == bound.is_ipv4()).collect();
    if ips.is_empty() { vec![bound] } else { ips }
}
