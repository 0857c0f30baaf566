//! Verified connections with no set-up, for the examples.
//!
//! A server keeps its identity in the user's own state folder. A client on the same machine pins
//! that identity, and any other is given its fingerprint. No connection is ever unverified.

// The standard macros panic when a reader such as `head` closes the pipe.
#[macro_use(println)]
extern crate anstream;

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use onrep::quic::{self, Fingerprint, Identity, Trust};

/// Listens on `addr` with the identity kept for `game`, and prints how to join.
pub fn listen(game: &str, addr: &str) -> Result<quic::Listener> {
    listen_with(game, addr, quic::Config::default())
}

/// [`listen`] with another configuration than the default, such as one that lets browsers in.
pub fn listen_with(game: &str, addr: &str, config: quic::Config) -> Result<quic::Listener> {
    let identity = Identity::load_or_create(identity_file(game)?)?;
    let fingerprint = identity.fingerprint();
    let listener = quic::Listener::bind_with(addr, identity, config)?;
    println!("listening on {}", listener.local_addr());
    println!("from another machine, join with --fingerprint {fingerprint}");
    Ok(listener)
}

/// Connects to a server that has `fingerprint`, or else the identity kept here for `game`.
pub fn connect(
    game: &str,
    addr: &str,
    fingerprint: Option<Fingerprint>,
) -> Result<quic::Connection> {
    Ok(quic::connect(addr, trust(game, fingerprint)?)?)
}

/// The trust that [`connect`] uses, for making many connections.
pub fn trust(game: &str, fingerprint: Option<Fingerprint>) -> Result<Trust> {
    if let Some(fingerprint) = fingerprint {
        return Ok(Trust::fingerprint(fingerprint));
    }
    let file = identity_file(game)?;
    ensure!(
        file.exists(),
        "no {game} server has run here; start one, or pass the --fingerprint that the server prints"
    );
    Ok(Trust::fingerprint(Identity::from_pem_files(&file, &file)?.fingerprint()))
}

/// Never in a shared temporary folder, where another user could put an identity of their own.
fn identity_file(game: &str) -> Result<PathBuf> {
    let set = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = set("XDG_STATE_HOME")
        .or_else(|| set("LOCALAPPDATA"))
        .or_else(|| env::home_dir().map(|home| home.join(".local/state")))
        .context("there is no home folder to keep the server's identity in; set XDG_STATE_HOME")?;
    Ok(folder.join("onrep").join(format!("{game}.pem")))
}
