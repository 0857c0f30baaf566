//! Globals that a window and a worker both have, and that web-sys offers only for one or the other.

use js_sys::{Promise, Reflect};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setInterval)]
    pub fn set_interval(callback: &Closure<dyn Fn(usize)>, millis: u32, argument: usize)
    -> JsValue;

    #[wasm_bindgen(js_name = clearInterval)]
    pub fn clear_interval(timer: &JsValue);

    /// Adding the same listener again does nothing.
    #[wasm_bindgen(js_name = addEventListener)]
    pub fn add_event_listener(event: &str, listener: &Closure<dyn Fn()>);
}

/// A property of an object, or `undefined`.
pub fn get(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or(JsValue::UNDEFINED)
}

/// Sets a property that only some browsers know.
pub fn set(object: &JsValue, name: &str, value: u32) {
    Reflect::set(object, &name.into(), &value.into()).ok();
}

/// A global, or `undefined`.
pub fn global(name: &str) -> JsValue {
    get(&js_sys::global(), name)
}

/// The browser's words for an error.
pub fn describe(error: &JsValue) -> String {
    let words = get(error, "message").as_string().or_else(|| error.as_string());
    words.filter(|words| !words.is_empty()).unwrap_or_else(|| "the browser gave no reason".into())
}

/// Keeps a promise's failure out of the console. For those whose failure is reported another way.
pub fn ignore(promise: Promise) {
    thread_local! {
        static NOTHING: Closure<dyn FnMut(JsValue)> = Closure::new(|_| {});
    }
    _ = NOTHING.with(|nothing| promise.catch(nothing));
}
