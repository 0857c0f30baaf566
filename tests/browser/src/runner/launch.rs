//! Starts a headless browser that has a throw-away profile and resolves no name to another machine.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::authority::Authority;

/// The one name that a browser resolves. It leads to loopback, but browsers do not count it as local.
pub const LAN_HOST: &str = "game.test";
const START_TIME: Duration = Duration::from_secs(90);
/// How long a browser that has been asked to close may take, before it is killed.
const CLOSE_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Brand {
    Chromium,
    Firefox,
}

impl fmt::Display for Brand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        })
    }
}

impl Brand {
    pub fn find_program(self) -> Result<PathBuf> {
        let names: &[&str] = match self {
            Self::Chromium => &["chromium", "chromium-browser", "google-chrome"],
            Self::Firefox => &["firefox-esr", "firefox"],
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let in_path = |name| env::split_paths(&path).map(move |folder| folder.join(name));
        let program = names.iter().flat_map(in_path).find(|file| file.is_file());
        program.with_context(|| format!("none of {} is on PATH: install one", names.join(", ")))
    }
}

/// A running browser. Dropping it kills it and removes its files.
pub struct Process {
    brand: Brand,
    child: Child,
    /// Its home folder, which holds its profile, its log and its temporary files.
    home: TempDir,
}

impl Process {
    pub fn start(brand: Brand, authority: Option<&Authority>) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let profile = home.path().join("profile");
        fs::create_dir(&profile)?;
        let program = brand.find_program()?;
        let mut command = Command::new(&program);
        command.args(["--headless", "--remote-debugging-port=0"]);
        match brand {
            Brand::Chromium => set_up_chromium(&mut command, home.path(), &profile, authority)?,
            Brand::Firefox => set_up_firefox(&mut command, &profile, authority)?,
        }
        let log = File::create(home.path().join("log"))?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        for variable in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env_remove(variable);
        }
        let child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { brand, child, home })
    }

    /// Waits for the address of its remote control, which both browsers print.
    pub fn control_url(&mut self) -> Result<String> {
        let deadline = Instant::now() + START_TIME;
        loop {
            let log = fs::read(self.home.path().join("log"))?;
            let log = String::from_utf8_lossy(&log);
            if let Some((_, rest)) = log.split_once("listening on ws://")
                && let Some((address, _)) = rest.split_once('\n')
            {
                let path = if self.brand == Brand::Firefox { "/session" } else { "" };
                return Ok(format!("ws://{}{path}", address.trim()));
            }
            if self.child.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("{} did not start. It printed:\n{log}", self.brand);
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Gives a browser that has been asked to close the time to end its other processes.
    pub fn wait_for_exit(&mut self) {
        let deadline = Instant::now() + CLOSE_TIME;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Its other processes end when they lose this one.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn set_up_chromium(
    command: &mut Command,
    home: &Path,
    profile: &Path,
    authority: Option<&Authority>,
) -> Result<()> {
    let rules = format!("MAP {LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    command.arg(format!("--host-resolver-rules={rules}"));
    command.arg(format!("--user-data-dir={}", profile.display())).args([
        "--no-proxy-server",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-extensions",
        "--disable-gpu",
        "--window-size=400,300",
    ]);
    if is_made_by_root(profile)? {
        // Chromium's sandbox refuses to start as root.
        command.arg("--no-sandbox");
    }
    if let Some(authority) = authority {
        authority.install_in(&home.join(".pki/nssdb"))?;
        // Without it, QUIC takes only the authorities that Chromium ships.
        command.arg("--webtransport-developer-mode");
    }
    command.arg("about:blank");
    Ok(())
}

#[cfg(unix)]
fn is_made_by_root(folder: &Path) -> Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::uid(&folder.metadata()?) == 0)
}

#[cfg(not(unix))]
fn is_made_by_root(_: &Path) -> Result<bool> {
    Ok(false)
}

fn set_up_firefox(
    command: &mut Command,
    profile: &Path,
    authority: Option<&Authority>,
) -> Result<()> {
    let lan_host = format!("{LAN_HOST:?}");
    let mut preferences = vec![
        ("network.dns.disabled", "true"),
        ("network.dns.localDomains", &*lan_host),
        ("network.proxy.type", "0"),
    ];
    if let Some(authority) = authority {
        authority.install_in(profile)?;
        preferences.push(("network.http.http3.disable_when_third_party_roots_found", "false"));
    }
    let lines = preferences.iter().map(|(name, value)| format!("user_pref({name:?}, {value});\n"));
    fs::write(profile.join("user.js"), lines.collect::<String>())?;
    command.args(["--no-remote", "--window-size=400,300", "--profile"]).arg(profile);
    Ok(())
}
