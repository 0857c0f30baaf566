//! The code that moves one field to and from its type's row.
//!
//! A row is flat: the fields lie one after another, each behind a *lead* in which a `when` or
//! `group` condition keeps its answer. Only the compiler knows their sizes, so every method walks
//! the row with the same variables, which fold to constants:
//!
//! ```text
//! ... | lead | value  | next field ...
//!     ^      ^        ^
//!  __start  __at    __next          __size = __next - __at
//! ```
//!
//! `__mode` says whether the row is for the wire or for a save, and how floats are packed in it.
//! `__packing` says whether the variants of an enum share their place, which decides the sizes.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Member};

use crate::ast::{Chosen, Condition, Encoding, Field};

/// The variable that a pattern binds the field to.
pub(super) fn binding(field: &Field) -> Ident {
    match &field.member {
        Member::Named(name) => format_ident!("__field_{}", name, span = Span::call_site()),
        Member::Unnamed(index) => format_ident!("__field_{}", index.index),
    }
}

/// `<T as Replicate>`, for the type that goes in the row.
pub(super) fn stored_type(field: &Field) -> TokenStream {
    let ty = &field.ty;
    match field.encoding() {
        Some(Encoding::With(module)) => {
            quote_spanned!(module.span()=> <#module::Wire as ::__onrep::Replicate>)
        }
        _ => quote_spanned!(ty.span()=> <#ty as ::__onrep::Replicate>),
    }
}

/// `<T as Trait>`. If the type lacks the trait, every use gives the same error, which is shown once.
fn as_trait(field: &Field, name: &str) -> TokenStream {
    let ty = &field.ty;
    let name = Ident::new(name, ty.span());
    quote_spanned!(ty.span()=> <#ty as ::__onrep::__private::#name>)
}

/// `measure` is the item of `Replicate` that gives the size which is wanted.
fn size(field: &Field, measure: &TokenStream) -> TokenStream {
    if let Some(Encoding::Rotation { .. }) = field.encoding() {
        return quote!(__p::ROTATION);
    }
    let stored = stored_type(field);
    quote!(#stored::#measure)
}

fn condition(field: &Field) -> TokenStream {
    match field.condition() {
        None => quote!(__p::Condition::Always),
        Some(Condition::Plain(variant)) => quote!(__p::Condition::#variant),
        Some(Condition::SaveOnly) => quote!(__p::Condition::SaveOnly),
        Some(Condition::When(_)) => quote!(__p::Condition::When),
        Some(Condition::Group(method)) => {
            quote!(__p::Condition::Group(::core::stringify!(#method)))
        }
    }
}

/// The size of its lead and its value together.
pub(super) fn stride(field: &Field, measure: &TokenStream) -> TokenStream {
    let condition = condition(field);
    let size = size(field, measure);
    quote!(#condition.lead().plus(#size))
}

/// How it packs every float inside it. With `None` they are packed as its holder's are.
fn floats(field: &Field) -> Option<TokenStream> {
    match field.encoding()? {
        Encoding::Step(step) => Some(quote_at!(step.span()=> const {
            ::core::assert!((#step) as f32 >= 1e-30 && (#step) as f32 <= 1e30, "`quantise` must be above zero");
            __p::Floats::Step((#step) as f64)
        })),
        Encoding::Angle { bits } => Some(quote!(__p::Floats::Angle(#bits))),
        Encoding::Rotation { .. } | Encoding::With(_) => None,
    }
}

fn mode(field: &Field) -> TokenStream {
    match floats(field) {
        Some(floats) => quote!(__mode.with(#floats)),
        None => quote!(__mode),
    }
}

/// Moves the walk on to this field, and then runs `code`.
fn at_field(field: &Field, code: impl ToTokens) -> TokenStream {
    let condition = condition(field);
    let size = size(field, &quote!(size_in(__packing)));
    quote! {
        let __start = __next;
        let __at = __start.plus(#condition.lead());
        let __size = #size;
        let __next = __at.plus(__size);
        #code
    }
}

/// Runs `code` unless the field is `save_only` and the row is for the wire.
fn if_in_row(field: &Field, code: TokenStream) -> TokenStream {
    if field.is_save_only() { quote!(if __mode.is_saving() { #code }) } else { code }
}

/// Its entry in the schema.
pub(super) fn describe(field: &Field) -> TokenStream {
    let name = field.name();
    let aliases = &field.settings.aliases;
    let condition = condition(field);
    let own_floats = floats(field);
    let is_watched = field.settings.notify.is_some() || field.settings.edits.is_some();
    let is_interpolated = field.settings.interpolate.is_some();
    let from_owner = field.settings.from_owner.as_ref().map(|_| quote!(.written_by_owner()));
    let position = field.settings.position.map(|_| quote!(.position()));
    let skip_replay = field.settings.skip_replay.map(|_| quote!(.skip_replay()));
    let is_quantised = own_floats.is_some();
    let node = if let Some(Encoding::Rotation { bits }) = field.encoding() {
        quote!(__p::Node::rotation(#bits))
    } else {
        let stored = stored_type(field);
        let floats = own_floats.unwrap_or(quote!(__floats));
        quote!(#stored::describe_part(__describer, #floats))
    };
    quote! {
        __p::Field::new(#name, #node)
            .aliases(&[#(#aliases),*])
            .condition(#condition)
            .flags(#is_watched, #is_interpolated, #is_quantised)
            #from_owner
            #position
            #skip_replay
    }
}

/// Writes the field, which `value` borrows, and its lead to `__out`.
pub(super) fn store(field: &Field, value: &TokenStream) -> TokenStream {
    let out = quote!(__out.part(__at, __size));
    let store = store_value(field, value, &out);
    // Each method goes through a function pointer, so that a wrong one is told what is expected.
    let code = match field.condition() {
        Some(Condition::SaveOnly) => quote! {
            if __mode.is_saving() { #store } else { #out.clear(); }
        },
        Some(Condition::When(method)) => {
            let ask = quote_at!(method.span()=> let __ask: fn(&Self) -> bool = Self::#method;);
            quote! {
                #ask
                __out.part(__start, __p::Size::bytes(1)).set(0, 1, __ask(self) as u64);
                #store
            }
        }
        Some(Condition::Group(method)) => {
            let ask = quote_at!(method.span()=> let __ask: fn(&Self) -> ::__onrep::Group = Self::#method;);
            quote! {
                #ask
                __out.part(__start, __p::Size::bytes(8)).set(0, 8, __ask(self).get());
                #store
            }
        }
        Some(Condition::Plain(_)) | None => store,
    };
    at_field(field, code)
}

fn store_value(field: &Field, value: &TokenStream, out: &TokenStream) -> TokenStream {
    let stored = stored_type(field);
    match &field.settings.encoding {
        Some(Chosen { key, value: Encoding::Rotation { bits } }) => {
            let quaternion = as_trait(field, "Quaternion");
            quote_at!(key.span()=> #quaternion::store_in(#value, #out, __mode, #bits);)
        }
        // What `to_wire` gives is new each time, so a `Tracked` in it cannot know what changed.
        Some(Chosen { value: Encoding::With(module), .. }) => {
            quote!(#stored::store(&#module::to_wire(#value), #out, __mode.untracked());)
        }
        _ => {
            let mode = mode(field);
            quote!(#stored::store(#value, #out, #mode);)
        }
    }
}

/// An `Option` of the field's value in `row`, which holds just that value.
fn load_value(field: &Field, row: &TokenStream) -> TokenStream {
    let stored = stored_type(field);
    match &field.settings.encoding {
        Some(Chosen { key, value: Encoding::Rotation { bits } }) => {
            let quaternion = as_trait(field, "Quaternion");
            quote_at!(key.span()=> #quaternion::load_from(#row, __mode, #bits))
        }
        Some(Chosen { value: Encoding::With(module), .. }) => {
            quote!(#stored::load(#row, __mode).map(#module::from_wire))
        }
        _ => {
            let mode = mode(field);
            quote!(#stored::load(#row, #mode))
        }
    }
}

/// The default of the field's type.
pub(super) fn default(field: &Field) -> TokenStream {
    let ty = &field.ty;
    quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())
}

/// Sets the field's [`binding`] from `__row`, or to its type's default if the row lacks it.
pub(super) fn load(field: &Field) -> TokenStream {
    let binding = binding(field);
    let default = default(field);
    if field.is_skipped {
        return quote!(let #binding = #default;);
    }
    let value = load_value(field, &quote!(__row.part(__at, __size)));
    if field.is_save_only() {
        at_field(field, quote!(let #binding = if __mode.is_saving() { #value? } else { #default };))
    } else {
        at_field(field, quote!(let #binding = #value?;))
    }
}

/// Sets the field of `__actor` from `__row`. An actor starts as its own `Default`, so what the row
/// lacks needs no default of its type.
pub(super) fn load_in_place(field: &Field) -> TokenStream {
    let member = &field.member;
    let value = load_value(field, &quote!(__row.part(__at, __size)));
    at_field(field, if_in_row(field, quote!(__actor.#member = #value?;)))
}

/// Sets the field of `self` from `__row`, and keeps what a `Tracked` in it already has.
pub(super) fn reload(field: &Field) -> TokenStream {
    let member = &field.member;
    let row = quote!(__row.part(__at, __size));
    let code = if field.is_converted() {
        let value = load_value(field, &row);
        quote!(self.#member = #value?;)
    } else {
        let stored = stored_type(field);
        let mode = mode(field);
        quote!(#stored::reload(&mut self.#member, #row, #mode)?;)
    };
    at_field(field, if_in_row(field, code))
}

/// Applies what `__update` changes in the field, which is at `place`, and leaves the rest of it as
/// the game has it.
pub(super) fn assign(field: &Field, place: &TokenStream) -> TokenStream {
    let mode = mode(field);
    // This goes first, since it compares the update with the collection as it was.
    let note_edits = field.settings.edits.as_ref().map(|method| {
        let collection = as_trait(field, "Collection");
        quote_at!(method.span()=> #collection::note(&#place, __part, #mode);)
    });
    let assign = if field.is_converted() {
        let value = load_value(field, &quote!(__part.new_row()));
        quote!(if __part.is_changed() { #place = #value?; })
    } else {
        let stored = stored_type(field);
        quote!(#stored::assign(&mut #place, __part, #mode)?;)
    };
    let code = quote! {
        let __part = __update.part(__at, __size);
        #note_edits
        #assign
    };
    at_field(field, if_in_row(field, code))
}

/// If `__update` changed the field, runs the notifications inside it and then its own.
/// `actor` is the type in the `Context` that those take.
pub(super) fn notify(field: &Field, actor: &TokenStream) -> TokenStream {
    let Field { member, ty, settings, .. } = field;
    let mode = mode(field);
    let cx = quote!(&mut __p::notification_context::<#actor>(__cx));
    let inner = (!field.is_converted()).then(|| {
        let stored = stored_type(field);
        quote!(#stored::notify(&mut self.#member, __cx, __part, #mode);)
    });
    // `OnChange` and `OnEdits` call the method, and word the error if its signature is wrong.
    let on_change = settings.notify.as_ref().map(|method| {
        let old = load_value(field, &quote!(__part.old_row()));
        // Only what is `Replicate` itself is sure to be `Send` and `Sync`, as a kept value has to be.
        let old = match field.is_converted() {
            true => quote!(#old.as_ref()),
            false => quote!(__cx.old_value(__part, || #old).as_deref()),
        };
        let call = quote_at! {method.span()=>
            __p::OnChange::<Self, #actor, #ty, _>::run(Self::#method, self, #cx, __old)
        };
        quote!(if let ::core::option::Option::Some(__old) = #old { #call; })
    });
    let on_edits = settings.edits.as_ref().map(|method| {
        let collection = as_trait(field, "Collection");
        let key = quote_spanned!(ty.span()=> #collection::Key);
        let item = quote_spanned!(ty.span()=> #collection::Item);
        quote_at! {method.span()=>
            let __edits = #collection::report(__part, #mode);
            __p::OnEdits::<Self, #actor, #key, #item, _>::run(Self::#method, self, #cx, &__edits);
        }
    });
    let code = quote! {
        let __part = __update.part(__at, __size);
        if __part.is_changed() { #inner #on_change #on_edits }
    };
    at_field(field, code)
}

/// Returns the verdict on the field's value in `__row`, if it is the `from_owner` field `__name`.
pub(super) fn check_write(field: &Field) -> TokenStream {
    let code = field.settings.from_owner.as_ref().map(|method| {
        let name = field.name();
        let ty = &field.ty;
        let value = load_value(field, &quote!(__row.part(__at, __size)));
        let check = quote_at! {method.span()=>
            let __check: fn(&Self, &::__onrep::Context<'_, Self>, &#ty) -> ::__onrep::Verdict = Self::#method;
        };
        quote! {
            if __name == #name {
                #check
                return ::core::option::Option::Some(__check(self, __cx, &#value?));
            }
        }
    });
    at_field(field, code)
}

/// Sets what is marked `interpolate` in the field to `__t` of the way from `__from` to `__to`.
pub(super) fn blend(field: &Field) -> TokenStream {
    let member = &field.member;
    let from = quote!(__from.part(__at, __size));
    let to = quote!(__to.part(__at, __size));
    let Some(span) = field.settings.interpolate else {
        // A component may have the mark on fields of its own.
        let inner = (!field.is_converted()).then(|| {
            let stored = stored_type(field);
            let mode = mode(field);
            quote!(#stored::blend(&mut self.#member, #from, #to, __t, #mode);)
        });
        return at_field(field, inner);
    };
    let between = match field.encoding() {
        Some(Encoding::Angle { .. }) => quote_at!(span=> __p::Angle::turn_towards(&__a, &__b, __t)),
        Some(Encoding::Rotation { .. }) => quote_at!(span=> __p::rotate_towards(&__a, &__b, __t)),
        _ => quote_at!(span=> ::__onrep::Interpolate::interpolate(&__a, &__b, __t)),
    };
    let from = load_value(field, &from);
    let to = load_value(field, &to);
    // At rest the field is exactly what was received, whatever a blend would round it to.
    let code = quote! {
        if let ::core::option::Option::Some((__a, __b)) = #from.zip(#to) {
            self.#member = if __t == 0.0 { __a } else { #between };
        }
    };
    at_field(field, code)
}
