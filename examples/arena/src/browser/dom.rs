//! Finding and changing elements. Words go in only as text, never as markup, since players write
//! some of them.

use wasm_bindgen::prelude::*;
use web_sys::{Document, HtmlElement, Window};

use crate::colour::Colour;

pub fn window() -> Window {
    web_sys::window().expect("the page runs in a window")
}

pub fn document() -> Document {
    window().document().expect("a window has a document")
}

pub fn find<T: JsCast>(id: &str) -> Result<T, JsValue> {
    let element = document().get_element_by_id(id).and_then(|it| it.dyn_into().ok());
    element.ok_or_else(|| format!("index.html has no #{id} of the right kind").into())
}

/// Adds an element at the end of `parent`.
pub fn append(parent: &HtmlElement, tag: &str) -> Result<HtmlElement, JsValue> {
    let child = document().create_element(tag)?;
    parent.append_child(&child)?;
    Ok(child.unchecked_into())
}

/// Leaves the same text alone, which spares a layout, and a screen reader saying it again.
pub fn set_text(element: &HtmlElement, text: &str) {
    if element.text_content().as_deref() != Some(text) {
        element.set_text_content(Some(text));
    }
}

/// Sets a custom property, for the style sheet to use.
pub fn set_variable(element: &HtmlElement, name: &str, value: &str) -> Result<(), JsValue> {
    element.style().set_property(name, value)
}

pub fn set_class(element: &HtmlElement, class: &str, is_on: bool) -> Result<(), JsValue> {
    element.class_list().toggle_with_force(class, is_on).map(drop)
}

pub fn css(colour: Colour) -> String {
    format!("#{:06x}{:02x}", colour.rgb, (colour.alpha * 255.0) as u8)
}
