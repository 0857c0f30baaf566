//! The page's entry point and its frame. `page/index.html` has the elements that it fills in.

mod canvas;
mod connect;
mod dialog;
mod dom;
mod events;
mod hud;

use std::cell::RefCell;
use std::rc::Rc;

use js_sys::Function;
use onrep::{Clock, quic};
use wasm_bindgen::prelude::*;

use self::canvas::Canvas;
use self::dialog::Dialog;
use self::hud::Hud;
use crate::game;
use crate::page::controls::Controls;
use crate::page::flow::{Attempt, Flow};

struct App {
    clock: Clock,
    flow: Flow,
    controls: Controls,
    /// Of the latest connection.
    transport: Option<quic::TransportHandle>,
    canvas: Canvas,
    dialog: Dialog,
    hud: Hud,
}

/// No borrow is held across an `await`, or a call that makes the browser send us an event at once.
type Shared = Rc<RefCell<App>>;

/// The running page, whose [`Page::frame`] is to be called for each animation frame.
#[wasm_bindgen]
pub struct Page(Shared);

#[wasm_bindgen]
impl Page {
    /// Takes the document over. `on_panic` is given the message of a panic.
    #[wasm_bindgen(constructor)]
    pub fn new(on_panic: Function) -> Result<Page, JsValue> {
        std::panic::set_hook(Box::new(move |panic| {
            _ = on_panic.call1(&JsValue::NULL, &panic.to_string().into());
        }));
        let protocol = game::protocol().map_err(|error| error.to_string())?;
        let app = Rc::new(RefCell::new(App {
            clock: Clock::start(),
            flow: Flow::new(protocol),
            controls: Controls::default(),
            transport: None,
            canvas: Canvas::new()?,
            dialog: Dialog::new()?,
            hud: Hud::new()?,
        }));
        events::listen(&app)?;
        Ok(Self(app))
    }

    /// Runs the game and draws it.
    pub fn frame(&self) -> Result<(), JsValue> {
        let App { clock, flow, controls, transport, canvas, dialog, hud } =
            &mut *self.0.borrow_mut();
        let now = clock.now();
        flow.frame(now, |_, me| controls.take_input(me, canvas.camera()));
        if let Some(attempt) = flow.take_attempt(now) {
            wasm_bindgen_futures::spawn_local(make_attempt(self.0.clone(), attempt));
        }

        if let Some(session) = flow.game() {
            hud.show(session, controls, transport.as_ref().and_then(|it| it.get()), now)?;
        } else {
            controls.release_all();
        }
        dialog.show(flow.screen())?;
        canvas.draw(flow.game(), now)
    }
}

async fn make_attempt(app: Shared, attempt: Attempt) {
    let connection = connect::connect().await;
    let transport = connection.as_ref().ok().map(|connection| connection.transport());
    let app = &mut *app.borrow_mut();
    if app.flow.finish_attempt(attempt, connection, app.clock.now()) {
        app.transport = transport;
    }
}
