//! Reads `#[rep(..)]`, on a field or on a call's argument.

use std::ops::RangeInclusive;

use syn::{Attribute, Error, Ident, LitInt, Result};

use super::setting::{Setting, each_setting, find};
use crate::ast::{Condition, Encoding, Field, FieldSettings, Fields, Holder};

const KNOWN: &str = "`owner_only`, `skip_owner`, `initial_only`, `initial_or_owner`, `simulated_only`, \
    `autonomous_only`, `replay_only`, `replay_or_owner`, `skip_replay`, `save_only`, `when`, `group`, \
    `notify`, `edits`, `quantise`, `angle`, `rotation`, `with`, `interpolate`, `position`, \
    `from_owner`, `alias`, `skip`";
const KNOWN_ON_ARGUMENTS: &str = "`quantise`, `angle`, `rotation`, `with`, `alias`, `default`";

pub(super) fn fields(source: &syn::Fields, holder: Holder) -> Result<Fields> {
    let mut all = Vec::new();
    for (field, member) in source.iter().zip(source.members()) {
        if let Some(attribute) = find(&field.attrs, "actor") {
            let message = "`#[actor(..)]` goes on the struct; on a field write `#[rep(..)]`";
            return Err(Error::new_spanned(attribute, message));
        }
        let settings = settings(&field.attrs, KNOWN)?;
        // An actor opts its fields in, and other types opt theirs out.
        let is_unmarked = holder == Holder::Actor && find(&field.attrs, "rep").is_none();
        let is_skipped = is_unmarked || settings.skip.is_some();
        all.push(Field { member, ty: field.ty.clone(), is_skipped, settings });
    }
    Ok(Fields { are_named: matches!(source, syn::Fields::Named(_)), all })
}

pub(super) fn argument_settings(attributes: &[Attribute]) -> Result<FieldSettings> {
    settings(attributes, KNOWN_ON_ARGUMENTS)
}

/// `known` is what to suggest for a key that means nothing.
fn settings(attributes: &[Attribute], known: &str) -> Result<FieldSettings> {
    let mut settings = FieldSettings::default();
    each_setting(attributes, "rep", |setting| {
        if let Some(condition) = condition(setting)? {
            setting.choose(&mut settings.condition, condition)?;
        } else if let Some(encoding) = encoding(setting)? {
            setting.choose(&mut settings.encoding, encoding)?;
        } else {
            match setting.key.to_string().as_str() {
                "notify" => settings.notify = Some(setting.value("method")?),
                "edits" => settings.edits = Some(setting.value("method")?),
                "from_owner" => settings.from_owner = Some(setting.value("validator")?),
                "alias" => settings.aliases.push(setting.value("\"old_name\"")?),
                "interpolate" => settings.interpolate = Some(setting.flag()?),
                "position" => settings.position = Some(setting.flag()?),
                "skip" => settings.skip = Some(setting.flag()?),
                "skip_replay" => settings.skip_replay = Some(setting.flag()?),
                "default" => settings.default = Some(Box::new(setting.value("value")?)),
                "quantize" => return Err(setting.error("write `quantise`")),
                _ => return Err(setting.unknown(known)),
            }
        }
        settings.keys.push(setting.key.clone());
        Ok(())
    })?;
    Ok(settings)
}

fn condition(setting: &Setting<'_>) -> Result<Option<Condition>> {
    let plain = |variant| setting.flag().map(|span| Condition::Plain(Ident::new(variant, span)));
    Ok(Some(match setting.key.to_string().as_str() {
        "owner_only" => plain("OwnerOnly")?,
        "skip_owner" => plain("SkipOwner")?,
        "initial_only" => plain("InitialOnly")?,
        "initial_or_owner" => plain("InitialOrOwner")?,
        "simulated_only" => plain("SimulatedOnly")?,
        "autonomous_only" => plain("AutonomousOnly")?,
        "replay_only" => plain("ReplayOnly")?,
        "replay_or_owner" => plain("ReplayOrOwner")?,
        "save_only" => {
            setting.flag()?;
            Condition::SaveOnly
        }
        "when" => Condition::When(setting.value("method")?),
        "group" => Condition::Group(setting.value("method")?),
        _ => return Ok(None),
    }))
}

fn encoding(setting: &Setting<'_>) -> Result<Option<Encoding>> {
    Ok(Some(match setting.key.to_string().as_str() {
        "quantise" => Encoding::Step(Box::new(setting.positive("0.01")?)),
        // An `f32` has no more than 24 bits of precision to send.
        "angle" => Encoding::Angle { bits: bits(setting, 2..=24)? },
        "rotation" => Encoding::Rotation { bits: bits(setting, 4..=24)? },
        "with" => Encoding::With(setting.value("module")?),
        _ => return Ok(None),
    }))
}

fn bits(setting: &Setting<'_>, range: RangeInclusive<u8>) -> Result<u8> {
    let literal: LitInt = setting.value("12")?;
    if let Ok(bits) = literal.base10_parse()
        && range.contains(&bits)
    {
        return Ok(bits);
    }
    let (least, most) = range.into_inner();
    let message = format!("`{}` takes a number of bits from {least} to {most}", setting.key);
    Err(Error::new(literal.span(), message))
}
