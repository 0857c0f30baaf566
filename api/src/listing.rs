//! Turns a crate into lines, each of which is a promise to games.
//!
//! A change that can break a game removes a line, and any other change only adds lines.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use public_api::PublicItem;
use rustdoc_types::{
    Attribute, Crate, Id, Impl, Item, ItemEnum, StructKind, Trait, Type, VariantKind,
};

/// Traits that no game can rely on: stable Rust cannot name most of them, or call `Drop`.
const IGNORED_TRAITS: [&str; 5] =
    ["Drop", "Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"];

/// Lists the public items of `krate`.
pub fn lines(krate: &Crate) -> Result<BTreeSet<String>> {
    let file = tempfile::NamedTempFile::new()?;
    let mut simplified = krate.clone();
    shorten_prelude(&mut simplified);
    hide_private_tuples(&mut simplified);
    std::fs::write(&file, serde_json::to_vec(&simplified)?)?;
    let api =
        public_api::Builder::from_rustdoc_json(file.path()).omit_blanket_impls(true).build()?;

    let nameable: HashSet<Id> = api.items().map(PublicItem::id).collect();
    let mut lines = BTreeSet::new();
    for public in api.items().filter(|public| is_promise(krate, &nameable, public)) {
        let item = &krate.index[&public.id()];
        if let Some(members) = closed_members(krate, item) {
            lines.insert(format!("{public} {members}"));
        } else {
            lines.insert(public.to_string());
        }
        if let ItemEnum::Trait(Trait { is_dyn_compatible: true, .. }) = item.inner {
            lines.insert(format!("{public} is dyn compatible"));
        }
    }
    Ok(lines)
}

/// Cuts the prelude's re-exports from their items, so that each is one line and not a second copy
/// of the item's lines.
fn shorten_prelude(krate: &mut Crate) {
    let prelude = krate.index.values().find_map(|item| match &item.inner {
        ItemEnum::Module(module) if item.name.as_deref() == Some("prelude") => {
            Some(module.items.clone())
        }
        _ => None,
    });
    for id in prelude.unwrap_or_default() {
        if let Some(Item { inner: ItemEnum::Use(export), .. }) = krate.index.get_mut(&id) {
            export.id = None;
        }
    }
}

/// Lists `struct A(_)` as `struct A`, since a game cannot tell how private fields are declared.
fn hide_private_tuples(krate: &mut Crate) {
    for item in krate.index.values_mut() {
        if let ItemEnum::Struct(body) = &mut item.inner
            && let StructKind::Tuple(fields) = &body.kind
            && fields.iter().all(Option::is_none)
        {
            body.kind = StructKind::Plain { fields: Vec::new(), has_stripped_fields: true };
        }
    }
}

fn is_promise(krate: &Crate, nameable: &HashSet<Id>, public: &PublicItem) -> bool {
    let parent = public.parent_id().map(|id| &krate.index[&id].inner);
    match (&krate.index[&public.id()].inner, parent) {
        (ItemEnum::Impl(block), _) => is_promised_impl(krate, nameable, block),
        // A trait fixes these signatures, and which defaults an `impl` overrides is its own affair.
        (ItemEnum::Function(_), Some(ItemEnum::Impl(block))) => block.trait_.is_none(),
        (_, Some(ItemEnum::Impl(block))) => is_promised_impl(krate, nameable, block),
        _ => true,
    }
}

fn is_promised_impl(krate: &Crate, nameable: &HashSet<Id>, block: &Impl) -> bool {
    let Some(implemented) = &block.trait_ else { return true };
    // Merging leaves the paths of our own items one name long.
    let is_ours = |id| krate.paths.get(id).is_none_or(|summary| summary.path.len() == 1);
    let is_hidden = |id| is_ours(id) && !nameable.contains(id);
    let is_for_hidden = matches!(&block.for_, Type::ResolvedPath(path) if is_hidden(&path.id));
    if is_hidden(&implemented.id) || is_for_hidden {
        return false;
    }
    // `impl !Send` is no promise, since to gain `Send` breaks nothing.
    !block.is_negative && !IGNORED_TRAITS.contains(&implemented.path.as_str())
}

/// The members of an item to which even an addition breaks games: those that a `match`, a pattern
/// or an `impl` has to name in full.
fn closed_members(krate: &Crate, item: &Item) -> Option<String> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    let members = match &item.inner {
        ItemEnum::Enum(body) => &body.variants,
        ItemEnum::Struct(body) => match &body.kind {
            StructKind::Plain { fields, has_stripped_fields: false } => fields,
            StructKind::Unit => &Vec::new(),
            _ => return None,
        },
        ItemEnum::Variant(body) => match &body.kind {
            VariantKind::Struct { fields, .. } => fields,
            _ => return None,
        },
        ItemEnum::Trait(body) => {
            let required = body.items.iter().filter(|id| is_required(&krate.index[id]));
            return Some(format!("requires {{{}}}", sorted_names(krate, required)));
        }
        _ => return None,
    };
    Some(format!("has exactly {{{}}}", sorted_names(krate, members.iter())))
}

fn is_required(member: &Item) -> bool {
    match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        ItemEnum::AssocType { type_, .. } => type_.is_none(),
        _ => false,
    }
}

fn sorted_names<'a>(krate: &Crate, ids: impl Iterator<Item = &'a Id>) -> String {
    let mut names: Vec<&str> = ids.filter_map(|id| krate.index[id].name.as_deref()).collect();
    names.sort_unstable();
    names.join(", ")
}
