//! Listening and connecting. A client always checks who the server is.
//!
//! A server keeps its identity in a file, so that its fingerprint outlasts a restart. A client that
//! is given no fingerprint takes it from that file.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use onrep_bevy::onrep::link::{Conditioned, Conditions, Connection};
use onrep_bevy::prelude::*;

use crate::Outcome;
use crate::cli::Join;

/// Binds the server's socket, and prints how to join it.
pub fn listen(addr: &str) -> Outcome<quic::Listener> {
    let identity = quic::Identity::load_or_create(identity_file()?)?;
    let fingerprint = identity.fingerprint();
    let listener = quic::Listener::bind(addr, identity)?;
    println!("listening on {}", listener.local_addr());
    println!("from another machine, join with --fingerprint {fingerprint}");
    Ok(listener)
}

/// Starts to connect. A server that is missing or refuses triggers `Disconnected` later.
pub fn connect(join: &Join) -> Outcome<impl Connection> {
    let fingerprint = join.fingerprint.map_or_else(own_fingerprint, Ok)?;
    let connection = quic::connect(&join.addr, quic::Trust::fingerprint(fingerprint))?;
    let conditions = Conditions::default()
        .delay(Duration::from_millis(join.lag) / 2)
        .loss(f64::from(join.loss) / 100.0);
    Ok(Conditioned::new(connection, conditions).0)
}

fn own_fingerprint() -> Outcome<quic::Fingerprint> {
    let file = identity_file()?;
    if !file.exists() {
        return Err("no server has run here; start one, or give the --fingerprint of yours".into());
    }
    Ok(quic::Identity::from_pem_files(&file, &file)?.fingerprint())
}

/// It holds a private key, so it is in the user's own folder.
fn identity_file() -> Outcome<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = chosen
        .or_else(|| Some(env::home_dir()?.join(".local/state")))
        .ok_or("there is no home folder for the server's identity; set XDG_STATE_HOME")?;
    Ok(folder.join("onrep/shooter.pem"))
}
