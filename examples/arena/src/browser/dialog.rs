//! The card in front of the arena. The style sheet shows its parts by the body's `data-screen`.

use wasm_bindgen::prelude::*;
use web_sys::{HtmlElement, HtmlInputElement};

use super::dom;
use crate::page::flow::Screen;

pub struct Dialog {
    shown: Option<Screen>,
    body: HtmlElement,
    title: HtmlElement,
    message: HtmlElement,
    name: HtmlInputElement,
    play: HtmlElement,
}

impl Dialog {
    pub fn new() -> Result<Self, JsValue> {
        Ok(Self {
            shown: None,
            body: dom::find("page")?,
            title: dom::find("title")?,
            message: dom::find("message")?,
            name: dom::find("name")?,
            play: dom::find("play")?,
        })
    }

    pub fn name(&self) -> String {
        self.name.value()
    }

    pub fn show(&mut self, screen: &Screen) -> Result<(), JsValue> {
        if self.shown.as_ref() == Some(screen) {
            return Ok(());
        }
        self.shown = Some(screen.clone());
        let (key, title, message) = match screen {
            Screen::Welcome => ("welcome", "Join the game", "Take gems, and shoot the others."),
            Screen::Connecting => ("connecting", "Connecting", ""),
            Screen::Playing => ("playing", "", ""),
            Screen::Resuming => ("resuming", "", ""),
            Screen::Refused(why) => ("refused", "Refused by the server", why.as_str()),
            Screen::Unreachable(why) => ("unreachable", "Cannot connect", why.as_str()),
            Screen::Disconnected(why) => ("disconnected", "Disconnected", why.as_str()),
            Screen::Outdated(why) => ("outdated", "This page is out of date", why.as_str()),
        };
        self.body.set_attribute("data-screen", key)?;
        dom::set_text(&self.title, title);
        dom::set_text(&self.play, if *screen == Screen::Welcome { "Play" } else { "Try again" });
        self.set_message(message)?;

        let focused = match screen {
            Screen::Welcome | Screen::Refused(_) => "name",
            Screen::Playing | Screen::Resuming => "stage",
            // Not its button, which a key that is still held would press.
            _ => "dialog",
        };
        dom::find::<HtmlElement>(focused)?.focus()
    }

    /// What is between backticks is set as code.
    fn set_message(&self, message: &str) -> Result<(), JsValue> {
        self.message.set_text_content(None);
        // A refusal quotes a name, whose backticks are its own.
        if matches!(self.shown, Some(Screen::Refused(_))) {
            dom::set_text(&self.message, message);
            return Ok(());
        }
        for (part, tag) in message.split('`').zip(["span", "code"].into_iter().cycle()) {
            dom::set_text(&dom::append(&self.message, tag)?, part);
        }
        Ok(())
    }
}
