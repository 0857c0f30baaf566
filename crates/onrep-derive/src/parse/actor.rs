//! Reads the input of `#[derive(Actor)]`, and its `#[actor(..)]`.

use syn::{Data, DeriveInput, Error, Ident, Result};

use super::setting::{Setting, each_setting};
use super::{field, refuse_rep_on_type};
use crate::ast::{Actor, ActorSettings, Holder, OnLeave, Relevancy};

const KNOWN: &str = "`cull_distance`, `always_relevant`, `owner_only`, `relevant_with_owner`, `stays_relevant`, \
    `priority`, `frequency`, `on_leave`, `on_spawn`, `with_motion`, `history`, `predicted_spawn`, \
    `local`, `name`, `alias`";

pub(crate) fn actor(input: &DeriveInput) -> Result<Actor> {
    refuse_rep_on_type(&input.attrs)?;
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, syn::Fields::Unnamed(_)) => &data.fields,
        _ => {
            let message = "an actor is a struct with named fields; put this type in a field of one, with `#[derive(Replicate)]`";
            return Err(Error::new_spanned(&input.ident, message));
        }
    };
    let mut settings = ActorSettings::default();
    each_setting(&input.attrs, "actor", |setting| read(setting, &mut settings))?;
    Ok(Actor {
        name: input.ident.clone(),
        generics: input.generics.clone(),
        settings,
        fields: field::fields(fields, Holder::Actor)?,
    })
}

fn read(setting: &Setting<'_>, settings: &mut ActorSettings) -> Result<()> {
    let relevancy = &mut settings.relevancy;
    match setting.key.to_string().as_str() {
        "always_relevant" => setting.choose_flag(relevancy, Relevancy::Always)?,
        "owner_only" => setting.choose_flag(relevancy, Relevancy::OwnerOnly)?,
        "relevant_with_owner" => setting.choose_flag(relevancy, Relevancy::WithOwner)?,
        "cull_distance" => {
            let distance = setting.positive("150.0")?;
            setting.choose(relevancy, Relevancy::CullDistance(Box::new(distance)))?;
        }
        "stays_relevant" => {
            setting.flag()?;
            settings.stays_relevant = true;
        }
        "local" => {
            setting.flag()?;
            settings.is_local = true;
        }
        "with_motion" => settings.with_motion = Some(setting.flag()?),
        "history" => settings.history = Some(setting.positive("0.5")?),
        "predicted_spawn" => settings.predicted_spawn = Some(setting.flag()?),
        "priority" => settings.priority = Some(setting.positive("2.0")?),
        "frequency" => settings.frequency = Some(setting.positive("10.0")?),
        "on_leave" => settings.on_leave = on_leave(&setting.value("release")?)?,
        "on_spawn" => settings.on_spawn = Some(setting.value("method")?),
        "name" => settings.name = Some(setting.value("\"Name\"")?),
        "alias" => settings.aliases.push(setting.value("\"OldName\"")?),
        _ => return Err(setting.unknown(KNOWN)),
    }
    Ok(())
}

fn on_leave(choice: &Ident) -> Result<OnLeave> {
    match choice.to_string().as_str() {
        "despawn" => Ok(OnLeave::Despawn),
        "release" => Ok(OnLeave::Release),
        "keep" => Ok(OnLeave::Keep),
        _ => Err(Error::new(choice.span(), "write `despawn`, `release` or `keep`")),
    }
}
