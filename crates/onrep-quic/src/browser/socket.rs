//! A WebSocket, whose events are passed on until it is dropped.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, CloseEvent, MessageEvent, WebSocket};

use super::bindings::describe;
use super::dispatch;
use crate::mailbox::SessionId;
use crate::web::Event;

pub struct Socket {
    socket: WebSocket,
    /// wasm-bindgen frees a closure that is dropped while it runs only once it has returned.
    _on_message: Closure<dyn Fn(MessageEvent)>,
    _on_close: Closure<dyn Fn(CloseEvent)>,
}

impl Socket {
    pub fn open(id: SessionId, url: &str) -> Result<Self, String> {
        let socket = WebSocket::new(url).map_err(|error| describe(&error))?;
        socket.set_binary_type(BinaryType::Arraybuffer);
        let on_message = Closure::<dyn Fn(_)>::new(move |event: MessageEvent| {
            // Text is not from onrep, and `Uint8Array` would take it for a length.
            let data = Some(event.data()).filter(JsValue::is_object);
            let batch = data.map_or(Vec::new(), |data| Uint8Array::new(&data).to_vec());
            dispatch(id, Event::SocketMessage(&batch));
        });
        let url = url.to_owned();
        // An error event tells nothing, and a close follows it.
        let on_close = Closure::<dyn Fn(_)>::new(move |event: CloseEvent| {
            dispatch(id, Event::SocketClosed(format!("{url} closed with code {}", event.code())));
        });
        socket.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        socket.set_onclose(Some(on_close.as_ref().unchecked_ref()));
        Ok(Self { socket, _on_message: on_message, _on_close: on_close })
    }

    /// The window bounds what the browser holds.
    pub fn send(&self, batch: &[u8]) {
        // Sending on a socket that is closing would be an error in the console.
        if self.socket.ready_state() == WebSocket::OPEN {
            self.socket.send_with_u8_array(batch).ok();
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        self.socket.close().ok();
    }
}
