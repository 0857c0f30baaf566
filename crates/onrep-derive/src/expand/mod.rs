//! Writes the code for input that has been validated, and stubs for input that was refused.
//!
//! The code must compile, without warnings, whatever is in scope. So it names everything by a full
//! path or through `__p`, which is `onrep::__private`, and its own variables start with `__`.

/// `quote!`, with errors shown at `span`. Names still resolve as in the rest of the expansion, even
/// when `span` comes from the caller of a `macro_rules!` macro.
macro_rules! quote_at {
    ($span:expr=> $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::call_site().located_at($span)=> $($tokens)*)
    };
}

mod actor;
mod arguments;
mod bevy;
mod bounds;
mod calls;
mod components;
mod field;
mod root;
mod value;

pub(crate) use self::actor::{actor, refused_actor};
pub(crate) use self::bevy::{bevy_actor, refused_bevy_actor};
pub(crate) use self::calls::{calls, refused_block, stray_call};
pub(crate) use self::root::Root;
pub(crate) use self::value::{refused_value, value};
