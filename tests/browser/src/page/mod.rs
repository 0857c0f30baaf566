//! The page's half of each scenario. A file here pairs with its namesake in `runner/scenarios`.
//!
//! It compiles for any target, so that the workspace's checks cover it, but runs only in a browser.

mod absence;
mod browser;
mod endings;
mod play;
mod redirect;
mod standalone;
mod trust;

use onrep::link::Disconnect;
use onrep::quic::{self, Config, TransportHandle, Trust};
use wasm_bindgen::prelude::*;

use self::absence::Absence;
use crate::game::PAGE;
use crate::link::{self, End};
use crate::player::Player;
use crate::side::{self, Script, Side};

/// A scenario that is running in the page.
#[wasm_bindgen]
pub struct Run(Script<'static>);

#[wasm_bindgen]
impl Run {
    /// Starts the scenario of this name.
    #[wasm_bindgen(constructor)]
    pub fn new(scenario: String) -> Self {
        std::panic::set_hook(Box::new(|panic| browser::post("failed", &panic.to_string())));
        browser::post("loaded", "");
        Self(Box::pin(async move {
            let mut page = Page { side: Side::new(browser::Runner), transports: Vec::new() };
            let measured = page.run(&scenario).await;
            page.check_transports().await;
            measured
        }))
    }

    /// Runs one frame. Returns whether the scenario has ended.
    pub fn frame(&mut self) -> bool {
        let Some(measured) = side::run_frame(&mut self.0) else { return false };
        browser::post("passed", &measured);
        true
    }
}

struct Page {
    side: Side,
    /// Of each connection that is expected to be made.
    transports: Vec<TransportHandle>,
}

impl Page {
    async fn run(&mut self, scenario: &str) -> String {
        match scenario {
            "state" => play::state(self).await,
            "wide-usize" => play::wide_usize(self).await,
            "calls" => play::calls(self).await,
            "prediction" => play::prediction(self).await,
            "streams" => play::streams(self).await,
            "kick" => endings::kick(self).await,
            "kick-while-blocked" => endings::kick_while_blocked(self).await,
            "refused-login" => endings::refused_login(self).await,
            "shutdown" => endings::shutdown(self).await,
            "quit" => endings::quit(self).await,
            "closed-tab" => endings::closed_tab(self).await,
            "resume" => endings::resume(self).await,
            "silent-link" => endings::silent_link(self).await,
            "restart" => endings::restart(self).await,
            "redirect" => redirect::follow(self).await,
            "no-server" => endings::no_server(self).await,
            "stopped-loop" => absence::catch_up(self, Absence::StoppedLoop).await,
            "hidden-tab" => absence::catch_up(self, Absence::HiddenTab).await,
            "frozen-tab" => absence::frozen_tab(self).await,
            "blocked-worker" => absence::catch_up(self, Absence::BlockedThread).await,
            "stalled-path" => absence::stalled_path(self).await,
            "allowed-origin" => trust::joins(self, self.pins().await).await,
            "forbidden-origin" => trust::forbidden_origin(self).await,
            "wrong-pin" => trust::wrong_pin(self).await,
            "unverified" => trust::joins(self, Trust::dangerously_unverified()).await,
            "public-certificate" => trust::joins(self, Trust::system_roots().unwrap()).await,
            "unknown-authority" => trust::unknown_authority(self).await,
            "insecure-page" => trust::joins(self, self.pins().await).await,
            "websocket-url" => trust::websocket_url(self).await,
            "standalone" => standalone::play_and_replay(&self.side).await,
            "no-files-or-ports" => standalone::no_files_or_ports(),
            _ => self.run_on_link(scenario).await,
        }
    }

    async fn run_on_link(&mut self, scenario: &str) -> String {
        if scenario == "link-oversized" {
            for round in 0..link::OVERSIZED_ROUNDS.len() {
                let end = End::new(self.connect(self.pins().await, Config::default()).await);
                link::oversized_message(&self.side, end, round, true).await;
            }
            return String::new();
        }
        let end = End::new(self.connect(self.pins().await, Config::default()).await);
        match scenario {
            "link-many" => link::many_messages(&self.side, end).await,
            "link-huge" => link::huge_messages(&self.side, end).await,
            "link-empty" => link::empty_messages(&self.side, end).await,
            "link-datagrams" => link::full_datagrams(&self.side, end).await,
            "link-back-pressure" => link::back_pressure(&self.side, end, true).await,
            _ => panic!("the page has no scenario `{scenario}`"),
        }
    }

    /// Pins the fingerprints that the server's half gave.
    async fn pins(&self) -> Trust {
        Trust::fingerprints(self.side.note(&mut (), "fingerprints").await)
    }

    /// Dials the address that the server's half gave. The client chooses the transport by itself.
    async fn dial(&self, trust: Trust, config: Config) -> quic::Connection {
        let address: String = self.side.note(&mut (), "address").await;
        quic::connect_with(&address, trust, config).expect("a valid address")
    }

    /// [`dial`](Self::dial), for a connection that has to be made, and by the expected transport.
    async fn connect(&mut self, trust: Trust, config: Config) -> quic::Connection {
        let connection = self.dial(trust, config).await;
        assert!(connection.transport().get().is_none(), "it has a transport before connecting");
        self.transports.push(connection.transport());
        connection
    }

    async fn check_transports(&self) {
        for transport in &self.transports {
            let expected = match &*self.side.note::<String>(&mut (), "transport").await {
                "WebSocket" => quic::Transport::WebSocket,
                _ => quic::Transport::WebTransport,
            };
            assert_eq!(transport.get(), Some(expected));
        }
    }

    async fn join(&mut self) -> Player {
        self.join_with(self.pins().await, Config::default()).await
    }

    /// Logs in, and waits for the world and its pawn.
    async fn join_with(&mut self, trust: Trust, config: Config) -> Player {
        let mut player = Player::new(self.connect(trust, config).await, "page");
        let has_joined = |player: &mut Player| player.client.is_synced() && player.pawn().is_some();
        self.side.until(&mut player, "the world", has_joined).await;
        assert_eq!(player.client.id(), Some(PAGE));
        self.side.post("joined", "");
        player
    }

    /// Waits until it has every reliable call and the server's world, which has come to rest.
    async fn settle(&self, player: &mut Player, round: &str) {
        let calls = self.side.note(player, &format!("{round}-calls")).await;
        let digest = self.side.note(player, &format!("{round}-digest")).await;
        self.side.until(player, "every call", |player| player.heard.reliable >= calls).await;
        self.side.until(player, "the server's state", |player| player.has_world(digest)).await;
        assert_eq!(player.heard.reliable, calls);
        player.check_secrets();
        self.side.post(&format!("{round}-settled"), "");
    }

    /// Waits for the reason why the session ended, or never began.
    async fn end_of(&self, player: &mut Player) -> Disconnect {
        player.may_lose_link = true;
        self.side.wait_for(player, "the session to end", |player| player.end.take()).await
    }
}
