//! Passes the browser's events to the controls and the flow.

use glam::{Vec2, vec2};
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, EventTarget, HtmlElement, KeyboardEvent, MouseEvent, PointerEvent};

use super::{App, Shared, dom, hud};
use crate::page::controls::{Pad, switch_of};
use crate::switches::Switch;

/// The handler stays for as long as the page does.
fn on<E: JsCast>(
    app: &Shared,
    target: &EventTarget,
    name: &str,
    handle: impl Fn(&mut App, E) + 'static,
) -> Result<(), JsValue> {
    let app = app.clone();
    let closure = Closure::<dyn Fn(Event)>::new(move |event: Event| {
        // The cast fails for the bare `keydown` that a browser sends when it fills a form in.
        if let Ok(event) = event.dyn_into() {
            handle(&mut app.borrow_mut(), event);
        }
    });
    target.add_event_listener_with_callback(name, closure.into_js_value().unchecked_ref())
}

fn on_click(app: &Shared, id: &str, handle: impl Fn(&mut App) + 'static) -> Result<(), JsValue> {
    let button: HtmlElement = dom::find(id)?;
    // A button that took the focus from a click would take the next Space from the game too.
    on(app, &button, "mousedown", |_, event: MouseEvent| event.prevent_default())?;
    on(app, &button, "click", move |app, _: Event| handle(app))
}

pub fn listen(app: &Shared) -> Result<(), JsValue> {
    listen_to_buttons(app)?;
    listen_to_pointers(app)?;
    let window = dom::window();
    on(app, &window, "keydown", key_down)?;
    on(app, &window, "keyup", |app, event: KeyboardEvent| {
        app.controls.set_key(&event.code(), false);
    })?;
    on(app, &window, "blur", |app, _: Event| app.controls.release_all())?;
    on(app, &dom::document(), "visibilitychange", |app, _: Event| app.controls.release_all())?;
    // Firefox has closed a WebSocket by `pagehide`, and phones may skip `beforeunload`.
    on(app, &window, "beforeunload", |app, _: Event| app.flow.leave())?;
    on(app, &window, "pagehide", |app, _: Event| app.flow.leave())
}

fn listen_to_buttons(app: &Shared) -> Result<(), JsValue> {
    on(app, &dom::find("form")?, "submit", |app, event: Event| {
        event.prevent_default();
        app.flow.join(&app.dialog.name());
    })?;
    on_click(app, "cancel", |app| app.flow.leave())?;
    on_click(app, "leave", |app| app.flow.leave())?;
    on_click(app, "skip", skip_kill_cam)?;
    for switch in Switch::ALL {
        on_click(app, &hud::button_id(switch), move |app| flip(app, switch))?;
    }
    let page: HtmlElement = dom::find("page")?;
    let menu: HtmlElement = dom::find("menu")?;
    on_click(app, "menu", move |_| {
        let is_open = page.class_list().toggle("has-panel").unwrap_or_default();
        _ = menu.set_attribute("aria-expanded", &is_open.to_string());
    })
}

fn flip(app: &mut App, switch: Switch) {
    if let Some(session) = app.flow.game_mut() {
        session.flip(switch);
    }
}

fn skip_kill_cam(app: &mut App) {
    if let Some(session) = app.flow.game_mut() {
        session.kill_cam.skip();
    }
}

fn key_down(app: &mut App, event: KeyboardEvent) {
    if app.flow.game().is_none() {
        return;
    }
    if event.ctrl_key() || event.meta_key() || event.alt_key() {
        // It is the browser's shortcut, and macOS sends no `keyup` while Command is down.
        return app.controls.release_all();
    }
    let code = event.code();
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let is_on_button = target.is_some_and(|target| target.tag_name() == "BUTTON");
    match code.as_str() {
        "Space" | "Enter" if is_on_button => return,
        "Enter" | "NumpadEnter" => skip_kill_cam(app),
        code if let Some(switch) = switch_of(code) => {
            if !event.repeat() {
                flip(app, switch);
            }
        }
        code if app.controls.set_key(code, true) => {}
        _ => return,
    }
    event.prevent_default();
}

fn is_mouse(event: &PointerEvent) -> bool {
    event.pointer_type() == "mouse"
}

/// In the window.
fn position(event: &PointerEvent) -> Vec2 {
    vec2(event.client_x() as f32, event.client_y() as f32)
}

/// A second button's press or release comes as a move, so each event gives all the buttons.
fn set_mouse(app: &mut App, event: &PointerEvent) {
    app.controls.set_mouse(app.canvas.locate(position(event)), event.buttons());
}

fn listen_to_pointers(app: &Shared) -> Result<(), JsValue> {
    // The sticks are shown to whoever last used a finger.
    let page: HtmlElement = dom::find("page")?;
    on(app, &dom::window(), "pointerdown", move |_, event: PointerEvent| {
        _ = dom::set_class(&page, "touch", !is_mouse(&event));
    })?;

    for (id, pad) in [("run-pad", Pad::Run), ("aim-pad", Pad::Aim), ("beam", Pad::Beam)] {
        let element: HtmlElement = dom::find(id)?;
        let captor = element.clone();
        on(app, &element, "pointerdown", move |app, event: PointerEvent| {
            // So that the release comes here, wherever it happens.
            _ = captor.set_pointer_capture(event.pointer_id());
            if is_mouse(&event) {
                set_mouse(app, &event);
            } else {
                app.controls.press(event.pointer_id(), pad, position(&event));
            }
        })?;
        on(app, &element, "pointermove", |app, event: PointerEvent| {
            if is_mouse(&event) {
                set_mouse(app, &event);
            } else {
                app.controls.drag(event.pointer_id(), position(&event));
            }
        })?;
        for name in ["pointerup", "pointercancel"] {
            on(app, &element, name, |app, event: PointerEvent| {
                if is_mouse(&event) {
                    set_mouse(app, &event);
                } else {
                    app.controls.lift(event.pointer_id());
                }
            })?;
        }
        // The right button is the beam, and a long press is a held stick.
        on(app, &element, "contextmenu", |_, event: Event| event.prevent_default())?;
    }
    Ok(())
}
