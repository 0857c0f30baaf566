//! Builds the app that the command line asks for, and starts its session.

mod cli;
mod sockets;

use bevy::app::{ScheduleRunnerPlugin, TerminalCtrlCHandlerPlugin};
use bevy::log::LogPlugin;
use bevy::prelude::*;
use onrep_bevy::prelude::*;
use shooter::{GamePlugin, STEP};

use crate::cli::Mode;

/// Not Bevy's `Result`, whose errors carry a backtrace. These are for the user.
type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> AppExit {
    match build(Mode::from_args()) {
        Ok(mut app) => app.run(),
        Err(error) => {
            eprintln!("error: {error}");
            AppExit::error()
        }
    }
}

fn build(mode: Mode) -> Outcome<App> {
    let (mut app, session, bots) = match mode {
        Mode::Host(host) => (
            windowed(host.name)?,
            Session::listen(sockets::listen(&host.serve.bind)?),
            host.serve.bots,
        ),
        Mode::Dedicated(serve) => {
            (headless(), Session::dedicated(sockets::listen(&serve.bind)?), serve.bots)
        }
        Mode::Join(join) => {
            (windowed(join.name.clone())?, Session::client(sockets::connect(&join)?), 0)
        }
    };
    app.add_plugins(GamePlugin { bots }).start_session(shooter::configure(session));
    Ok(app)
}

fn headless() -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins.set(ScheduleRunnerPlugin::run_loop(STEP)),
        LogPlugin::default(),
        // Ctrl-C becomes an `AppExit`, at which onrep tells each client that the server has shut down.
        TerminalCtrlCHandlerPlugin,
    ));
    app
}

#[cfg(feature = "window")]
fn windowed(name: Option<String>) -> Outcome<App> {
    // Bevy would panic.
    if cfg!(target_os = "linux") && std::env::var_os("DISPLAY").is_none_or(|it| it.is_empty()) {
        return Err("there is no display for a window; set DISPLAY, or run `dedicated`".into());
    }
    let window = Window { title: "onrep shooter".into(), ..default() };
    let mut app = App::new();
    app.add_plugins((
        DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }),
        shooter::window::plugin,
    ));
    if let Some(name) = name {
        app.insert_resource(shooter::controls::WantedName(name));
    }
    Ok(app)
}

#[cfg(not(feature = "window"))]
fn windowed(_: Option<String>) -> Outcome<App> {
    Err("this build has no window; run `dedicated`, or build without --no-default-features".into())
}
