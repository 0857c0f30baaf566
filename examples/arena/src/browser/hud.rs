//! What is shown beside and over the arena: the meters, the banner, the sticks and the panel.

use std::time::Duration;

use onrep::FixedStep;
use onrep::quic::Transport;
use wasm_bindgen::prelude::*;
use web_sys::HtmlElement;

use super::dom::{self, append, css, set_class, set_text, set_variable};
use crate::colour::Colour;
use crate::game::{self, FULL_AMMO, FULL_HEALTH, RECHARGE};
use crate::page::controls::Controls;
use crate::page::stick::Stick;
use crate::session::{Session, Status};
use crate::switches::{Switch, Switches};

/// Figures that changed in every frame could not be read.
const FIGURES_PER_SECOND: u32 = 4;

pub struct Hud {
    figures: FixedStep,
    stage: HtmlElement,
    banner_title: HtmlElement,
    banner_detail: HtmlElement,
    run_stick: HtmlElement,
    aim_stick: HtmlElement,
    link: HtmlElement,
    scores: HtmlElement,
    readings: HtmlElement,
    /// Where each switch shows its setting.
    settings: Vec<HtmlElement>,
}

/// The id of a switch's button.
pub fn button_id(switch: Switch) -> String {
    format!("switch-{}", switch as usize + 1)
}

impl Hud {
    pub fn new() -> Result<Self, JsValue> {
        let switches = dom::find("switches")?;
        let mut settings = Vec::new();
        for (key, switch) in (1..).zip(Switch::ALL) {
            let button = append(&switches, "button")?;
            button.set_id(&button_id(switch));
            set_text(&append(&button, "kbd")?, &key.to_string());
            set_text(&append(&button, "span")?, switch.label());
            settings.push(append(&button, "b")?);
        }
        Ok(Self {
            figures: FixedStep::per_second(FIGURES_PER_SECOND),
            stage: dom::find("stage")?,
            banner_title: dom::find("banner-title")?,
            banner_detail: dom::find("banner-detail")?,
            run_stick: dom::find("run-stick")?,
            aim_stick: dom::find("aim-stick")?,
            link: dom::find("link")?,
            scores: dom::find("scores")?,
            readings: dom::find("readings")?,
            settings,
        })
    }

    pub fn show(
        &mut self,
        session: &Session,
        controls: &Controls,
        transport: Option<Transport>,
        now: Duration,
    ) -> Result<(), JsValue> {
        self.show_meters(session)?;
        self.show_banner(session)?;
        self.show_switches(session.switches())?;
        show_stick(&self.run_stick, &controls.run_stick)?;
        show_stick(&self.aim_stick, &controls.aim_stick)?;
        if self.figures.tick(now) {
            self.show_scores(session)?;
            self.show_readings(session, transport)?;
        }
        Ok(())
    }

    fn show_meters(&self, session: &Session) -> Result<(), JsValue> {
        let Some(me) = game::own_player(session.world()) else { return Ok(()) };
        let share = |part: u8, whole: u8| format!("{:.2}", f32::from(part) / f32::from(whole));
        set_variable(&self.stage, "--own", &css(Colour::of_player(me.number)))?;
        set_variable(&self.stage, "--health", &share(me.health, FULL_HEALTH))?;
        set_variable(&self.stage, "--ammo", &share(me.ammo, FULL_AMMO))?;
        set_variable(
            &self.stage,
            "--charge",
            &share(RECHARGE.saturating_sub(me.recharge), RECHARGE),
        )
    }

    fn show_banner(&self, session: &Session) -> Result<(), JsValue> {
        let banner = session.banner();
        set_class(&self.stage, "has-banner", banner.is_some())?;
        set_text(&self.banner_title, banner.as_ref().map_or("", |it| &it.title));
        set_text(&self.banner_detail, banner.as_ref().map_or("", |it| &it.detail));

        let kill_cam = session.kill_cam.viewer();
        if let Some(viewer) = kill_cam {
            let played = viewer.share_of(viewer.playback.position());
            set_variable(&self.stage, "--played", &format!("{played:.3}"))?;
        }
        set_class(&self.stage, "has-kill-cam", kill_cam.is_some())
    }

    fn show_switches(&self, switches: &Switches) -> Result<(), JsValue> {
        for (element, switch) in self.settings.iter().zip(Switch::ALL) {
            let setting = switches.setting(switch);
            set_class(element, "changed", setting != Switches::default().setting(switch))?;
            set_text(element, &setting);
        }
        Ok(())
    }

    fn show_scores(&self, session: &Session) -> Result<(), JsValue> {
        self.scores.set_text_content(None);
        for (id, player) in game::leaders(session.world()) {
            let row = append(&self.scores, "li")?;
            set_variable(&row, "--colour", &css(Colour::of_player(player.number)))?;
            set_class(&row, "own", session.world().is_mine(id))?;
            // `bdi` keeps a name that reads from right to left from reordering its row.
            set_text(&append(&row, "bdi")?, &player.name());
            set_text(&append(&row, "b")?, &player.score.to_string());
        }
        Ok(())
    }

    fn show_readings(&self, session: &Session, by: Option<Transport>) -> Result<(), JsValue> {
        let transport = by.map_or("-".into(), |transport| transport.to_string());
        let readings = session.readings();
        let [(_, ping), (_, loss), ..] = &readings;
        let summary = match session.status() {
            Status::Playing => format!("{transport}\n{ping} · {loss} lost"),
            _ => "no connection".into(),
        };
        set_text(&self.link, &summary);

        self.readings.set_text_content(None);
        for (label, value) in [("transport", transport)].into_iter().chain(readings) {
            set_text(&append(&self.readings, "dt")?, label);
            set_text(&append(&self.readings, "dd")?, &value);
        }
        Ok(())
    }
}

/// A stick that is not held rests where the style sheet puts it.
fn show_stick(element: &HtmlElement, stick: &Stick) -> Result<(), JsValue> {
    if let Some(grip) = stick.grip() {
        let pixels = [grip.centre.x, grip.centre.y, grip.knob.x, grip.knob.y];
        for (name, pixels) in ["--x", "--y", "--knob-x", "--knob-y"].into_iter().zip(pixels) {
            set_variable(element, name, &format!("{pixels:.1}px"))?;
        }
    }
    set_class(element, "held", stick.grip().is_some())
}
