//! What `page/scenario.js` offers the module.

use wasm_bindgen::prelude::*;

use crate::side::Notes;

#[wasm_bindgen(js_namespace = runner)]
extern "C" {
    pub fn post(label: &str, text: &str);

    fn note(label: &str) -> Option<String>;

    /// The size of the module's memory. It never shrinks, so it is also the peak.
    #[wasm_bindgen(js_name = memoryBytes)]
    pub fn memory_bytes() -> u32;

    /// Stops this thread, and so every event and timer. Only a worker may.
    pub fn block(milliseconds: u32);

    /// What has happened to the document: `hidden`, `frozen` and `visible`, with spaces between.
    pub fn lifecycle() -> String;
}

/// The page's way to the runner.
pub struct Runner;

impl Notes for Runner {
    fn post(&self, label: &str, text: &str) {
        post(label, text);
    }

    fn get(&self, label: &str) -> Option<String> {
        note(label)
    }
}
