//! Which settings of `#[rep(..)]` may go where, and with which others. None is ever ignored.

use syn::{Error, Ident, Result, Type};

use crate::ast::{Field, FieldSettings, Fields, Holder};
use crate::fragments::{bare_type, inner_types, is_named};

const ENCODINGS: &[&str] = &["quantise", "angle", "rotation", "with"];
/// With the encodings, all that a field of a variant takes: an enum is sent and replaced whole.
const FOR_VARIANTS: &[&str] = &["alias", "skip"];
/// Those that act only on the wire or on a client. `with` is missing because saves use it too.
const FOR_SENT_FIELDS: &[&str] =
    &["notify", "edits", "interpolate", "quantise", "angle", "rotation", "skip_replay"];
/// With the encodings, all that an argument takes.
const FOR_ARGUMENTS: &[&str] = &["alias", "default"];

/// The conditions under which a direct owner always gets a field.
const FOR_OWNER_FIELDS: &[&str] = &["owner_only", "autonomous_only", "replay_or_owner"];

pub(super) fn fields(fields: &Fields, holder: Holder) -> Result<()> {
    for field in &fields.all {
        for key in &field.settings.keys {
            if let Some(message) = objection(key, field, holder) {
                return Err(Error::new(key.span(), message));
            }
        }
        if !field.is_skipped && !field.is_converted() {
            references(&field.ty)?;
        }
    }
    // A save finds a field by its name or by any alias, so each must lead to one field.
    let mut names: Vec<String> = fields.stored().map(Field::name).collect();
    for alias in fields.all.iter().flat_map(|field| &field.settings.aliases) {
        if names.contains(&alias.value()) {
            let message = "another field has this name or alias; remove the alias";
            return Err(Error::new(alias.span(), message));
        }
        names.push(alias.value());
    }
    Ok(())
}

/// Why this setting would have no effect on this field, if so.
fn objection(key: &Ident, field: &Field, holder: Holder) -> Option<String> {
    if field.is_skipped && key != "skip" {
        return Some(format!(
            "a skipped field is neither sent nor saved; remove `{key}` or `skip`"
        ));
    }
    if key == "default" {
        let message = "`default` goes on a call's argument; a field takes its value from the `Default` of its struct, or else of its type";
        return Some(message.into());
    }
    if key == "skip_replay"
        && let Some(condition) = &field.settings.condition
        && is_among(&condition.key, &["replay_only", "replay_or_owner"])
    {
        return Some(format!(
            "`{}` puts a field in replays; remove it or `skip_replay`",
            condition.key
        ));
    }
    if holder == Holder::Variant && !is_among(key, ENCODINGS) && !is_among(key, FOR_VARIANTS) {
        return Some(format!(
            "`{key}` does not apply inside an enum; put it on the field that holds the enum"
        ));
    }
    if holder != Holder::Actor && key == "position" {
        let message = "`position` goes on a field of the actor; implement `Position` for this type and mark the field that holds it";
        return Some(message.into());
    }
    if holder != Holder::Actor && key == "from_owner" {
        return Some(
            "`from_owner` goes on a field of the actor; mark the field that holds this type".into(),
        );
    }
    if key == "from_owner"
        && let Some(condition) = &field.settings.condition
        && !is_among(&condition.key, FOR_OWNER_FIELDS)
    {
        let condition = &condition.key;
        return Some(format!(
            "the owner has to follow a `from_owner` field, or the server could not overrule it; remove `{condition}`"
        ));
    }
    if field.is_save_only() && is_among(key, FOR_SENT_FIELDS) {
        return Some(format!("a `save_only` field is never sent; remove `{key}` or `save_only`"));
    }
    if key == "edits" && field.is_converted() {
        let message = "`edits` needs a collection that is sent as it is; write `notify = method`";
        return Some(message.into());
    }
    None
}

/// An argument is sent whole and once, to whoever gets the call, so no condition means anything.
pub(super) fn argument(settings: &FieldSettings) -> Result<()> {
    let applies = |key| is_among(key, ENCODINGS) || is_among(key, FOR_ARGUMENTS);
    let Some(key) = settings.keys.iter().find(|key| !applies(key)) else {
        return Ok(());
    };
    let message = format!(
        "`{key}` does not apply to an argument, which takes only `quantise`, `angle`, `rotation`, `with`, `alias` or `default`; remove it"
    );
    Err(Error::new(key.span(), message))
}

/// Refuses `Ref<dyn Trait>`, of which the compiler would say only that it has no size.
pub(super) fn references(ty: &Type) -> Result<()> {
    for inner in inner_types(ty) {
        if is_named(ty, &["Ref"]) && matches!(bare_type(inner), Type::TraitObject(_)) {
            let message = "a `Ref` names one type of actor, not a trait; write `AnyRef`, and find its type with `world.cast::<T>(actor)`";
            return Err(Error::new_spanned(ty, message));
        }
        references(inner)?;
    }
    Ok(())
}

fn is_among(key: &Ident, names: &[&str]) -> bool {
    names.iter().any(|name| key == name)
}
