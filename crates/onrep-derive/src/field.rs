//! One field of a derived type: its attributes, and the code that moves it to and from a row.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitInt, LitStr, Member, Path, Result, Type};

use crate::attributes::{Setting, choose, each_setting};

const KNOWN: &str = "`owner_only`, `skip_owner`, `initial_only`, `initial_or_owner`, `simulated_only`, \
    `autonomous_only`, `save_only`, `when`, `group`, `notify`, `edits`, `quantise`, `angle`, `rotation`, \
    `with`, `interpolate`, `position`, `alias`, `skip`";

/// What holds the field.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Actor,
    Struct,
    Variant,
}

enum Condition {
    Plain(Ident),
    SaveOnly,
    When(Ident),
    Group(Ident),
}

enum Encoding {
    Step(Expr),
    Angle(u8),
    Rotation(u8),
    With(Path),
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    pub(crate) ty: &'a Type,
    /// Neither sent nor saved.
    pub(crate) skipped: bool,
    aliases: Vec<LitStr>,
    condition: Option<(Ident, Condition)>,
    encoding: Option<(Ident, Encoding)>,
    notify: Option<Ident>,
    edits: Option<Ident>,
    interpolate: Option<Span>,
    pub(crate) position: Option<Span>,
}

fn bits(setting: &Setting<'_>, range: std::ops::RangeInclusive<u8>) -> Result<u8> {
    let literal: LitInt = setting.value("12")?;
    let message = format!(
        "`{}` takes a number of bits from {} to {}",
        setting.key,
        range.start(),
        range.end()
    );
    literal
        .base10_parse()
        .ok()
        .filter(|bits| range.contains(bits))
        .ok_or_else(|| Error::new(literal.span(), message))
}

impl<'a> Field<'a> {
    pub(crate) fn parse_all(fields: &'a syn::Fields, holder: Holder) -> Result<Vec<Self>> {
        let parsed: Vec<Self> = fields
            .iter()
            .zip(fields.members())
            .map(|(field, member)| Self::parse(field, member, holder))
            .collect::<Result<_>>()?;
        let mut names: Vec<String> =
            parsed.iter().filter(|field| !field.skipped).map(Self::name).collect();
        for alias in parsed.iter().flat_map(|field| &field.aliases) {
            if names.contains(&alias.value()) {
                return Err(Error::new(
                    alias.span(),
                    "another field has this name or alias; remove the alias",
                ));
            }
            names.push(alias.value());
        }
        Ok(parsed)
    }

    fn parse(source: &'a syn::Field, member: Member, holder: Holder) -> Result<Self> {
        let marked = source.attrs.iter().any(|attribute| attribute.path().is_ident("rep"));
        let mut field = Self {
            member,
            ty: &source.ty,
            skipped: holder == Holder::Actor && !marked,
            aliases: Vec::new(),
            condition: None,
            encoding: None,
            notify: None,
            edits: None,
            interpolate: None,
            position: None,
        };
        if let Some(attribute) =
            source.attrs.iter().find(|attribute| attribute.path().is_ident("actor"))
        {
            return Err(Error::new_spanned(
                attribute,
                "`#[actor(..)]` goes on the struct; on a field write `#[rep(..)]`",
            ));
        }
        let mut keys = Vec::new();
        each_setting(&source.attrs, "rep", |setting| {
            keys.push(setting.key.clone());
            field.read(setting)
        })?;
        for key in &keys {
            let anywhere = ["quantise", "angle", "rotation", "with", "alias", "skip"]
                .iter()
                .any(|name| key == name);
            let unsent = matches!(field.condition, Some((_, Condition::SaveOnly)));
            let message = if field.skipped && key != "skip" {
                format!("a skipped field is neither sent nor saved; remove `{key}` or `skip`")
            } else if holder == Holder::Variant && !anywhere {
                format!(
                    "`{key}` does not apply inside an enum; put it on the field that holds the enum"
                )
            } else if holder != Holder::Actor && key == "position" {
                "`position` goes on a field of the actor; implement `Position` for this type and mark the field that holds it".into()
            } else if unsent
                && ["notify", "edits", "interpolate", "quantise", "angle", "rotation"]
                    .iter()
                    .any(|name| key == name)
            {
                format!("a `save_only` field is never sent; remove `{key}` or `save_only`")
            } else if key == "edits"
                && matches!(field.encoding, Some((_, Encoding::With(_) | Encoding::Rotation(_))))
            {
                "`edits` needs a collection that is sent as it is; write `notify = method`".into()
            } else {
                continue;
            };
            return Err(Error::new(key.span(), message));
        }
        Ok(field)
    }

    fn read(&mut self, setting: &Setting<'_>) -> Result<()> {
        let mut plain = |name: &str| {
            let variant = Ident::new(name, setting.flag()?);
            choose(&mut self.condition, setting, Condition::Plain(variant))
        };
        match setting.key.to_string().as_str() {
            "owner_only" => plain("OwnerOnly")?,
            "skip_owner" => plain("SkipOwner")?,
            "initial_only" => plain("InitialOnly")?,
            "initial_or_owner" => plain("InitialOrOwner")?,
            "simulated_only" => plain("SimulatedOnly")?,
            "autonomous_only" => plain("AutonomousOnly")?,
            "save_only" => {
                choose(&mut self.condition, setting, setting.flag().map(|_| Condition::SaveOnly)?)?
            }
            "when" => {
                choose(&mut self.condition, setting, Condition::When(setting.value("method")?))?
            }
            "group" => {
                choose(&mut self.condition, setting, Condition::Group(setting.value("method")?))?
            }
            "quantise" => {
                choose(&mut self.encoding, setting, Encoding::Step(setting.positive("0.01")?))?
            }
            "angle" => {
                choose(&mut self.encoding, setting, Encoding::Angle(bits(setting, 2..=24)?))?
            }
            "rotation" => {
                choose(&mut self.encoding, setting, Encoding::Rotation(bits(setting, 4..=24)?))?
            }
            "with" => {
                choose(&mut self.encoding, setting, Encoding::With(setting.value("module")?))?
            }
            "notify" => self.notify = Some(setting.value("method")?),
            "edits" => self.edits = Some(setting.value("method")?),
            "alias" => self.aliases.push(setting.value("\"old_name\"")?),
            "interpolate" => self.interpolate = Some(setting.flag()?),
            "position" => self.position = Some(setting.flag()?),
            "skip" => self.skipped = setting.flag().map(|_| true)?,
            "quantize" => return Err(setting.error("write `quantise`")),
            _ => return Err(setting.unknown(KNOWN)),
        }
        Ok(())
    }

    fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => String::new(),
        }
    }

    /// The variable that a pattern binds the field to.
    pub(crate) fn binding(&self) -> Ident {
        match &self.member {
            Member::Named(name) => format_ident!("__field_{}", name, span = Span::call_site()),
            Member::Unnamed(index) => format_ident!("__field_{}", index.index),
        }
    }

    pub(crate) fn is_save_only(&self) -> bool {
        matches!(self.condition, Some((_, Condition::SaveOnly)))
    }

    /// The type that goes in the row, as a qualified path to `Replicate`.
    fn stored(&self) -> TokenStream {
        let ty = self.ty;
        match &self.encoding {
            Some((_, Encoding::With(module))) => {
                quote_spanned!(module.span()=> <#module::Wire as ::onrep::Replicate>)
            }
            _ => quote_spanned!(ty.span()=> <#ty as ::onrep::Replicate>),
        }
    }

    /// A qualified path. If the type lacks the trait, every use gives the same error, shown once.
    fn as_trait(&self, name: &str) -> TokenStream {
        let (ty, name) = (self.ty, Ident::new(name, self.ty.span()));
        quote_spanned!(ty.span()=> <#ty as ::onrep::__private::#name>)
    }

    /// Whether the field's own `Replicate` handles it, part by part.
    pub(crate) fn is_direct(&self) -> bool {
        !matches!(self.encoding, Some((_, Encoding::With(_) | Encoding::Rotation(_))))
    }

    fn size(&self) -> TokenStream {
        let stored = self.stored();
        match self.encoding {
            Some((_, Encoding::Rotation(_))) => quote!(__p::ROTATION),
            _ => quote!(#stored::SIZE),
        }
    }

    fn condition(&self) -> TokenStream {
        match self.condition.as_ref().map(|(_, condition)| condition) {
            None => quote!(__p::Condition::Always),
            Some(Condition::Plain(variant)) => quote!(__p::Condition::#variant),
            Some(Condition::SaveOnly) => quote!(__p::Condition::SaveOnly),
            Some(Condition::When(_)) => quote!(__p::Condition::When),
            Some(Condition::Group(method)) => quote!(__p::Condition::Group(stringify!(#method))),
        }
    }

    /// Its size with its condition's state.
    pub(crate) fn stride(&self) -> TokenStream {
        let (condition, size) = (self.condition(), self.size());
        quote!(#condition.lead().plus(#size))
    }

    fn floats(&self) -> Option<TokenStream> {
        match &self.encoding.as_ref()?.1 {
            Encoding::Step(step) => Some(quote_at!(step.span()=> const {
                assert!((#step) as f32 >= 1e-30 && (#step) as f32 <= 1e30, "`quantise` must be above zero");
                __p::Floats::Step((#step) as f64)
            })),
            Encoding::Angle(bits) => Some(quote!(__p::Floats::Angle(#bits))),
            Encoding::Rotation(_) | Encoding::With(_) => None,
        }
    }

    fn mode(&self) -> TokenStream {
        self.floats().map_or(quote!(__mode), |floats| quote!(__mode.with(#floats)))
    }

    /// Moves `__next` past the field and sets `__at` to its value, then runs `code`.
    pub(crate) fn then(&self, code: impl ToTokens) -> TokenStream {
        let (condition, size) = (self.condition(), self.size());
        quote! {
            let __start = __next;
            let __at = __start.plus(#condition.lead());
            let __size = #size;
            let __next = __at.plus(__size);
            #code
        }
    }

    pub(crate) fn describe(&self) -> TokenStream {
        let (name, aliases, condition, stored) =
            (self.name(), &self.aliases, self.condition(), self.stored());
        let floats = self.floats().unwrap_or(quote!(__floats));
        let node = match self.encoding {
            Some((_, Encoding::Rotation(bits))) => quote!(__p::Node::rotation(#bits)),
            _ => quote!(#stored::describe(__describer, #floats)),
        };
        let watched = self.notify.is_some() || self.edits.is_some();
        let (interpolated, quantised) = (self.interpolate.is_some(), self.floats().is_some());
        quote!(__p::Field::new(#name, #node).aliases(&[#(#aliases),*]).condition(#condition).flags(#watched, #interpolated, #quantised))
    }

    /// Stores the field that `value` borrows.
    pub(crate) fn store(&self, value: &TokenStream) -> TokenStream {
        let (stored, mode, out) = (self.stored(), self.mode(), quote!(__out.part(__at, __size)));
        let quaternion = self.as_trait("Quaternion");
        let store = match &self.encoding {
            Some((key, Encoding::Rotation(bits))) => {
                quote_at!(key.span()=> #quaternion::store_in(#value, #out, __mode, #bits);)
            }
            Some((_, Encoding::With(module))) => {
                quote!(#stored::store(&#module::to_wire(#value), #out, __mode.untracked());)
            }
            _ => quote!(#stored::store(#value, #out, #mode);),
        };
        self.then(match self.condition.as_ref().map(|(_, condition)| condition) {
            Some(Condition::SaveOnly) => quote!(if __mode.is_saving() { #store } else { #out.clear(); }),
            Some(Condition::When(method)) => {
                let answer = quote_at!(method.span()=> let __ask: fn(&Self) -> bool = Self::#method; let __answer = __ask(self););
                quote!(#answer __out.part(__start, __p::Size::bytes(1)).set(0, 1, __answer as u64); #store)
            }
            Some(Condition::Group(method)) => {
                let group = quote_at!(method.span()=> let __ask: fn(&Self) -> ::onrep::Group = Self::#method; let __group = __ask(self););
                quote!(#group __out.part(__start, __p::Size::bytes(8)).set(0, 8, __group.get()); #store)
            }
            _ => store,
        })
    }

    /// An `Option` of the field's value in `row`, which holds just that value.
    fn load_from(&self, row: &TokenStream) -> TokenStream {
        let (stored, mode, quaternion) = (self.stored(), self.mode(), self.as_trait("Quaternion"));
        match &self.encoding {
            Some((key, Encoding::Rotation(bits))) => {
                quote_at!(key.span()=> #quaternion::load_from(#row, __mode, #bits))
            }
            Some((_, Encoding::With(module))) => {
                quote!(#stored::load(#row, __mode).map(#module::from_wire))
            }
            _ => quote!(#stored::load(#row, #mode)),
        }
    }

    /// Binds the field's value.
    pub(crate) fn load(&self) -> TokenStream {
        let (binding, ty) = (self.binding(), self.ty);
        let default = quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default());
        let value = self.load_from(&quote!(__row.part(__at, __size)));
        if self.skipped {
            quote!(let #binding = #default;)
        } else if self.is_save_only() {
            self.then(quote!(let #binding = if __mode.is_saving() { #value? } else { #default };))
        } else {
            self.then(quote!(let #binding = #value?;))
        }
    }

    /// Sets the field of `__actor`, which starts as the default.
    pub(crate) fn load_in_place(&self) -> TokenStream {
        let (member, sent) = (&self.member, !self.is_save_only());
        let value = self.load_from(&quote!(__row.part(__at, __size)));
        self.then(quote!(if #sent || __mode.is_saving() { __actor.#member = #value?; }))
    }

    pub(crate) fn assign(&self) -> TokenStream {
        let (member, stored, mode, sent) =
            (&self.member, self.stored(), self.mode(), !self.is_save_only());
        let collection = self.as_trait("Collection");
        let note = self.edits.as_ref().map(
            |edits| quote_at!(edits.span()=> #collection::note(&self.#member, __part, #mode);),
        );
        let value = self.load_from(&quote!(__part.new_row()));
        let assign = match self.is_direct() {
            true => quote!(#stored::assign(&mut self.#member, __part, #mode)?;),
            false => quote!(if __part.is_changed() { self.#member = #value?; }),
        };
        self.then(quote!(if #sent || __mode.is_saving() { let __part = __update.part(__at, __size); #note #assign }))
    }

    /// `context` is the actor type that this type's handlers are given.
    pub(crate) fn notify(&self, context: &TokenStream) -> TokenStream {
        let (member, stored, mode, ty) = (&self.member, self.stored(), self.mode(), self.ty);
        let inner = self
            .is_direct()
            .then(|| quote!(#stored::notify(&mut self.#member, __cx, __part, #mode);));
        let old = self.load_from(&quote!(__part.old_row()));
        let cx = quote!(&mut __p::notification_context::<#context>(__cx));
        let notify = self.notify.as_ref().map(|method| {
            let call =
                quote_at!(method.span()=> __p::OnChange::<Self, #context, #ty, _>::run(Self::#method, self, #cx, &__old));
            quote!(if let ::core::option::Option::Some(__old) = #old { #call; })
        });
        let collection = self.as_trait("Collection");
        let key = quote_spanned!(ty.span()=> #collection::Key);
        let item = quote_spanned!(ty.span()=> #collection::Item);
        let edits = self.edits.as_ref().map(|method| {
            quote_at!(method.span()=> let __edits = #collection::report(__part, #mode); __p::OnEdits::<Self, #context, #key, #item, _>::run(Self::#method, self, #cx, &__edits);)
        });
        self.then(quote!(let __part = __update.part(__at, __size); if __part.is_changed() { #inner #notify #edits }))
    }

    pub(crate) fn blend(&self) -> TokenStream {
        let (member, stored, mode) = (&self.member, self.stored(), self.mode());
        let (from, to) = (quote!(__from.part(__at, __size)), quote!(__to.part(__at, __size)));
        let Some(span) = self.interpolate else {
            return self.then(
                self.is_direct()
                    .then(|| quote!(#stored::blend(&mut self.#member, #from, #to, __t, #mode);)),
            );
        };
        let between = match self.encoding {
            Some((_, Encoding::Angle(_))) => {
                quote_at!(span=> __p::Angle::turn_towards(&__a, &__b, __t))
            }
            Some((_, Encoding::Rotation(_))) => {
                quote_at!(span=> __p::rotate_towards(&__a, &__b, __t))
            }
            _ => quote_at!(span=> ::onrep::Interpolate::interpolate(&__a, &__b, __t)),
        };
        let (from, to) = (self.load_from(&from), self.load_from(&to));
        self.then(quote! {
            if let ::core::option::Option::Some((__a, __b)) = #from.zip(#to) {
                self.#member = if __t == 0.0 { __a } else { #between };
            }
        })
    }
}
