//! Refuses what is well formed but makes no sense, such as two settings that defeat each other.
//!
//! What passes here expands to code whose only errors are about the user's own types and methods.

mod calls;
mod field;

use syn::{Error, Generics, Result};

pub(crate) use self::calls::{calls, is_component};
use crate::ast::{Actor, Body, Chosen, Holder, Relevancy, Value};

/// An enum's tag takes at most two bytes.
const MAX_VARIANTS: usize = u16::MAX as usize;

pub(crate) fn value(value: &Value) -> Result<()> {
    owns_its_data(&value.generics)?;
    let variants = match &value.body {
        Body::Struct(fields) => return field::fields(fields, Holder::Struct),
        Body::Enum(variants) => variants,
    };
    if variants.is_empty() || variants.len() > MAX_VARIANTS {
        let message = "a replicated enum needs from 1 to 65,535 variants";
        return Err(Error::new_spanned(&value.name, message));
    }
    for variant in variants {
        field::fields(&variant.fields, Holder::Variant)?;
        if let Some(fallback) = &variant.fallback
            && (*fallback == variant.name || variants.iter().all(|it| it.name != *fallback))
        {
            let message =
                "a fallback is another variant of this enum; name one that older builds have";
            return Err(Error::new(fallback.span(), message));
        }
    }
    Ok(())
}

pub(crate) fn actor(actor: &Actor) -> Result<()> {
    owns_its_data(&actor.generics)?;
    if !actor.generics.params.is_empty() {
        let message = "an actor cannot be generic; make the generic part a field, with `#[derive(Replicate)]`";
        return Err(Error::new_spanned(&actor.generics, message));
    }
    field::fields(&actor.fields, Holder::Actor)?;

    let mut positions = actor.fields.all.iter().filter_map(|field| field.settings.position);
    let has_position = positions.next().is_some();
    if let Some(second) = positions.next() {
        return Err(Error::new(second, "an actor has one `position`; remove one of them"));
    }
    if let Some(Chosen { key, value: Relevancy::CullDistance(_) }) = &actor.settings.relevancy
        && !has_position
    {
        let message =
            "`cull_distance` needs to know where the actor is; mark a field `#[rep(position)]`";
        return Err(Error::new(key.span(), message));
    }
    Ok(())
}

fn owns_its_data(generics: &Generics) -> Result<()> {
    let Some(lifetime) = generics.lifetimes().next() else { return Ok(()) };
    let message = "a replicated type cannot borrow; use owned fields, such as `String`";
    Err(Error::new_spanned(lifetime, message))
}
