//! The server's half of each scenario. A file here pairs with its namesake in `src/page`.

mod absence;
mod endings;
mod link;
mod play;
mod redirect;
mod trust;

use browser_tests::side::Script;
use clap::builder::PossibleValuesParser;

use crate::case::Case;

pub struct Scenario {
    /// The page finds its half by this.
    pub name: &'static str,
    pub server: for<'a> fn(&'a Case<'a>) -> Script<'a>,
    pub needs: Needs,
    /// It mostly waits, so it starts at once and runs beside all the others.
    pub is_long: bool,
    /// What it measures is printed without `--verbose`.
    pub has_figures: bool,
}

/// What is unusual about where a scenario runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    NoServer,
    Worker,
    Freezing,
    /// A page that is no secure context, and so has only the WebSocket.
    InsecurePage,
    TrustedAuthority,
}

impl Scenario {
    const fn new(name: &'static str, server: for<'a> fn(&'a Case<'a>) -> Script<'a>) -> Self {
        Self { name, server, needs: Needs::Nothing, is_long: false, has_figures: false }
    }

    const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    const fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    const fn figures(self) -> Self {
        Self { has_figures: true, ..self }
    }
}

macro_rules! scenario {
    ($name:literal, $server:path) => {
        Scenario::new($name, |case| Box::pin($server(case)))
    };
}

pub const SCENARIOS: &[Scenario] = &[
    scenario!("stopped-loop", absence::stopped_loop).long().figures(),
    scenario!("hidden-tab", absence::hidden_tab).long().figures(),
    scenario!("frozen-tab", absence::frozen_tab).needs(Needs::Freezing).long().figures(),
    scenario!("blocked-worker", absence::stopped_loop).needs(Needs::Worker).long().figures(),
    scenario!("kick-while-blocked", endings::kick_while_blocked).needs(Needs::Worker).long(),
    scenario!("resume", endings::resume).long(),
    scenario!("silent-link", endings::silent_link).long(),
    scenario!("no-server", endings::no_server).long(),
    scenario!("state", play::state),
    scenario!("wide-usize", play::wide_usize),
    scenario!("calls", play::calls),
    scenario!("prediction", play::prediction),
    scenario!("streams", play::streams),
    scenario!("kick", endings::kick),
    scenario!("refused-login", endings::refused_login),
    scenario!("shutdown", endings::shutdown),
    scenario!("quit", endings::quit),
    scenario!("closed-tab", endings::closed_tab),
    scenario!("restart", endings::restart),
    scenario!("redirect", redirect::follow),
    scenario!("stalled-path", absence::stalled_path).figures(),
    scenario!("link-back-pressure", link::back_pressure).figures(),
    scenario!("link-many", link::many_messages),
    scenario!("link-huge", link::huge_messages),
    scenario!("link-empty", link::empty_messages),
    scenario!("link-datagrams", link::full_datagrams),
    scenario!("link-oversized", link::oversized_messages),
    scenario!("allowed-origin", trust::allowed_origin),
    scenario!("forbidden-origin", trust::forbidden_origin),
    scenario!("wrong-pin", trust::wrong_pin),
    scenario!("unverified", trust::unverified),
    scenario!("unknown-authority", trust::unknown_authority),
    scenario!("insecure-page", trust::insecure_page).needs(Needs::InsecurePage),
    scenario!("websocket-url", trust::websocket_url),
    scenario!("public-certificate", trust::public_certificate).needs(Needs::TrustedAuthority),
    scenario!("standalone", no_server_half).needs(Needs::NoServer),
    scenario!("no-files-or-ports", no_server_half).needs(Needs::NoServer),
];

pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(SCENARIOS.iter().map(|scenario| scenario.name))
}

/// For a scenario whose checks are all in the page.
async fn no_server_half(_: &Case<'_>) -> String {
    String::new()
}
