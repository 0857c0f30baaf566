//! `#[derive(Actor)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Fields, Ident, LitStr, Result};

use crate::attributes::{Setting, choose, each_setting};
use crate::field::{Field, Holder};
use crate::replicate;

const KNOWN: &str = "`cull_distance`, `always_relevant`, `owner_only`, `relevant_with_owner`, `stays_relevant`, \
    `priority`, `frequency`, `on_leave`, `on_spawn`, `name`, `alias`";

#[derive(Default)]
struct Settings {
    name: Option<LitStr>,
    aliases: Vec<LitStr>,
    /// The variant of `Relevancy`.
    relevancy: Option<(Ident, TokenStream)>,
    cull_distance: Option<Expr>,
    stays_relevant: bool,
    priority: Option<Expr>,
    frequency: Option<Expr>,
    on_leave: Option<TokenStream>,
    on_spawn: Option<Ident>,
}

impl Settings {
    fn read(&mut self, setting: &Setting<'_>) -> Result<()> {
        let mut relevancy =
            |variant| setting.flag().and_then(|_| choose(&mut self.relevancy, setting, variant));
        match setting.key.to_string().as_str() {
            "always_relevant" => relevancy(quote!(Always))?,
            "owner_only" => relevancy(quote!(OwnerOnly))?,
            "relevant_with_owner" => relevancy(quote!(WithOwner))?,
            "cull_distance" => {
                choose(&mut self.relevancy, setting, quote!(Distance))?;
                self.cull_distance = Some(setting.positive("150.0")?);
            }
            "stays_relevant" => self.stays_relevant = setting.flag().map(|_| true)?,
            "priority" => self.priority = Some(setting.positive("2.0")?),
            "frequency" => self.frequency = Some(setting.positive("10.0")?),
            "on_spawn" => self.on_spawn = Some(setting.value("method")?),
            "name" => self.name = Some(setting.value("\"Name\"")?),
            "alias" => self.aliases.push(setting.value("\"OldName\"")?),
            "on_leave" => {
                let choice: Ident = setting.value("release")?;
                self.on_leave = Some(match choice.to_string().as_str() {
                    "despawn" => quote!(Despawn),
                    "release" => quote!(Release),
                    "keep" => quote!(Keep),
                    _ => {
                        return Err(Error::new(
                            choice.span(),
                            "write `despawn`, `release` or `keep`",
                        ));
                    }
                });
            }
            _ => return Err(setting.unknown(KNOWN)),
        }
        Ok(())
    }
}

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    replicate::check_type(input)?;
    let source = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            return Err(Error::new_spanned(
                &input.ident,
                "an actor is a struct with named fields; put this type in a field of one, with `#[derive(Replicate)]`",
            ));
        }
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "an actor cannot be generic; make the generic part a field, with `#[derive(Replicate)]`",
        ));
    }
    let mut settings = Settings::default();
    each_setting(&input.attrs, "actor", |setting| settings.read(setting))?;
    let fields = Field::parse_all(source, Holder::Actor)?;
    let mut positions = fields.iter().filter_map(|field| Some((field.position?, &field.member)));
    let position = positions
        .next()
        .map(|(span, member)| quote_at!(span=> ::onrep::Position::position(&self.#member)));
    if let Some((span, _)) = positions.next() {
        return Err(Error::new(span, "an actor has one `position`; remove one of them"));
    } else if let (Some((key, _)), Some(_), None) =
        (&settings.relevancy, &settings.cull_distance, &position)
    {
        return Err(Error::new(
            key.span(),
            "`cull_distance` needs to know where the actor is; mark a field `#[rep(position)]`",
        ));
    }
    let (replicate, actor) = (
        replicate::structure(input, source, &fields, Holder::Actor),
        implement(input, &settings, position),
    );
    Ok(quote!(#replicate #actor))
}

/// The error, and implementations that keep it from causing others.
pub(crate) fn fallback(input: &DeriveInput, error: &Error) -> TokenStream {
    let replicate = replicate::fallback(input, error);
    let actor =
        input.generics.params.is_empty().then(|| implement(input, &Settings::default(), None));
    quote!(#replicate #actor)
}

fn implement(
    input: &DeriveInput,
    settings: &Settings,
    position: Option<TokenStream>,
) -> TokenStream {
    let Settings { aliases, stays_relevant, .. } = settings;
    let ident = &input.ident;
    let name = settings.name.as_ref().map_or(ident.unraw().to_string(), LitStr::value);
    let relevancy =
        settings.relevancy.as_ref().map_or(quote!(Distance), |(_, variant)| variant.clone());
    let on_leave = settings.on_leave.clone().unwrap_or(quote!(Despawn));
    let number = |value: &Expr| {
        quote_at!(value.span()=> {
            assert!((#value) as f32 >= 1e-6 && (#value) as f32 <= 1e30, "write a finite number above zero");
            (#value) as f32
        })
    };
    let optional = |value: &Option<Expr>| match value.as_ref().map(number) {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    };
    let (cull_distance, frequency) =
        (optional(&settings.cull_distance), optional(&settings.frequency));
    let priority = settings.priority.as_ref().map_or(quote!(1.0), number);
    let (has_position, has_on_spawn) = (position.is_some(), settings.on_spawn.is_some());
    let position = position.map(|position| {
        quote!(#[inline] fn position(&self) -> ::core::option::Option<[f64; 3]> { ::core::option::Option::Some(#position) })
    });
    let spawned = settings.on_spawn.as_ref().map(|method| {
        let call =
            quote_at!(method.span()=> ::onrep::__private::OnSpawn::run(Self::#method, self, __cx));
        quote!(fn spawned(&mut self, __cx: &mut ::onrep::Context<'_, Self>) { #call })
    });
    quote! {
        #[automatically_derived]
        #[allow(unused_imports, unused_parens, clippy::all, clippy::pedantic)]
        impl ::onrep::Actor for #ident {
            const SPEC: ::onrep::__private::ActorSpec = ::onrep::__private::ActorSpec {
                name: #name,
                aliases: &[#(#aliases),*],
                relevancy: ::onrep::Relevancy::#relevancy,
                cull_distance: #cull_distance,
                stays_relevant: #stays_relevant,
                priority: #priority,
                frequency: #frequency,
                on_leave: ::onrep::OnLeave::#on_leave,
                has_position: #has_position,
                has_on_spawn: #has_on_spawn,
            };

            fn calls(__calls: &mut ::onrep::__private::Calls<'_, Self>) {
                // The function that `#[rpcs]` adds takes precedence over the trait's.
                use ::onrep::__private::NoCalls as _;
                Self::__onrep_calls(__calls);
            }

            #position
            #spawned
        }
    }
}
