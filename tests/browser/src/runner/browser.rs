//! Opens, hides and freezes tabs: in Chromium by the DevTools protocol, and in Firefox by
//! WebDriver BiDi. Both are JSON commands on a WebSocket, with answers that repeat their ids.

use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tungstenite::stream::MaybeTlsStream;
use tungstenite::{Message, WebSocket};

use crate::authority::Authority;
use crate::launch::{Brand, Process};

const ANSWER_TIME: Duration = Duration::from_secs(60);

/// A browser under remote control. Dropping it closes it.
pub struct Browser {
    brand: Brand,
    control: Mutex<Control>,
    process: Process,
}

struct Control {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    last_id: u64,
}

impl Control {
    fn send(&mut self, mut command: Value) -> Result<()> {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        Ok(self.socket.send(Message::text(command.to_string()))?)
    }

    fn call(&mut self, command: Value) -> Result<Value> {
        self.send(command)?;
        loop {
            let Message::Text(text) = self.socket.read()? else { continue };
            let mut answer: Value = serde_json::from_str(&text)?;
            if answer["id"] == self.last_id {
                ensure!(answer["error"].is_null(), "{answer}");
                return Ok(answer["result"].take());
            }
        }
    }
}

impl Browser {
    /// Starts a browser, which trusts `authority` if there is one.
    pub fn start(brand: Brand, authority: Option<&Authority>) -> Result<Self> {
        let mut process = Process::start(brand, authority)?;
        let (socket, _) = tungstenite::connect(process.control_url()?)
            .with_context(|| format!("cannot reach {brand}'s remote control"))?;
        if let MaybeTlsStream::Plain(stream) = socket.get_ref() {
            stream.set_read_timeout(Some(ANSWER_TIME))?;
        }
        let browser = Self { brand, control: Mutex::new(Control { socket, last_id: 0 }), process };
        if brand == Brand::Firefox {
            browser.call("session.new", json!({ "capabilities": {} }))?;
        }
        Ok(browser)
    }

    fn call(&self, method: &str, params: Value) -> Result<Value> {
        let answer = self.control.lock().call(json!({ "method": method, "params": params }));
        answer.with_context(|| format!("{} failed at {method}", self.brand))
    }

    /// Opens a page in a window of its own, since a tab behind another has its timers slowed.
    pub fn open(&self, url: &str) -> Result<Tab<'_>> {
        match self.brand {
            Brand::Chromium => {
                let params = json!({ "url": url, "newWindow": true });
                let id = self.call("Target.createTarget", params)?["targetId"].take();
                Ok(Tab { browser: self, id })
            }
            Brand::Firefox => {
                let params = json!({ "type": "window" });
                let id = self.call("browsingContext.create", params)?["context"].take();
                let tab = Tab { browser: self, id };
                self.call("browsingContext.navigate", json!({ "context": tab.id, "url": url }))?;
                Ok(tab)
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let method = match self.brand {
            Brand::Chromium => "Browser.close",
            Brand::Firefox => "browser.close",
        };
        if self.control.get_mut().send(json!({ "method": method, "params": {} })).is_ok() {
            self.process.wait_for_exit();
        }
    }
}

/// An open page. Dropping it closes it.
pub struct Tab<'a> {
    browser: &'a Browser,
    id: Value,
}

impl Tab<'_> {
    /// Closes the page as a player would.
    pub fn close(&self) -> Result<()> {
        let (method, params) = match self.browser.brand {
            Brand::Chromium => ("Target.closeTarget", json!({ "targetId": self.id })),
            Brand::Firefox => ("browsingContext.close", json!({ "context": self.id })),
        };
        self.browser.call(method, params).map(drop)
    }

    /// Hides the page as a player would, until the result is dropped.
    pub fn hide(&self) -> Result<Hidden<'_>> {
        let browser = self.browser;
        let cover = match browser.brand {
            Brand::Chromium => {
                self.set_window_state("minimized")?;
                None
            }
            Brand::Firefox => {
                let params = json!({ "type": "tab", "referenceContext": self.id });
                let id = browser.call("browsingContext.create", params)?["context"].take();
                Some(Tab { browser, id })
            }
        };
        Ok(Hidden { tab: self, cover })
    }

    fn set_window_state(&self, state: &str) -> Result<()> {
        let window =
            self.browser.call("Browser.getWindowForTarget", json!({ "targetId": self.id }))?;
        let params = json!({ "windowId": window["windowId"], "bounds": { "windowState": state } });
        self.browser.call("Browser.setWindowBounds", params).map(drop)
    }

    /// Freezes or thaws a hidden page, as Chromium does by itself to save power.
    pub fn set_frozen(&self, is_frozen: bool) -> Result<()> {
        let params = json!({ "targetId": self.id, "flatten": true });
        let session = self.browser.call("Target.attachToTarget", params)?;
        let command = json!({
            "sessionId": session["sessionId"],
            "method": "Page.setWebLifecycleState",
            "params": { "state": if is_frozen { "frozen" } else { "active" } },
        });
        self.browser.control.lock().call(command).map(drop)
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        // If this fails, the tab is closed already or goes with its browser.
        _ = self.close();
    }
}

/// Keeps a tab hidden.
pub struct Hidden<'a> {
    tab: &'a Tab<'a>,
    /// The tab in front of it. Without one, its window is minimized.
    cover: Option<Tab<'a>>,
}

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        if self.cover.is_none() {
            _ = self.tab.set_window_state("normal");
        }
    }
}
