//! The path by which an expansion reaches onrep.
//!
//! The other files write it as `::__onrep`, which is replaced last. So a Bevy game needs no dependency
//! but `onrep-bevy`, and any `onrep` in the game's own tokens is left as it is.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote_spanned;

/// The crate that the game took the macro from.
#[derive(Clone, Copy)]
pub(crate) enum Root {
    Onrep,
    Bevy,
}

impl Root {
    pub(crate) fn fill_in(self, code: TokenStream) -> TokenStream {
        let mut filled = TokenStream::new();
        for tree in code {
            match tree {
                TokenTree::Ident(name) if name == "__onrep" => filled.extend(match self {
                    Self::Onrep => quote_spanned!(name.span()=> onrep),
                    Self::Bevy => quote_spanned!(name.span()=> onrep_bevy::onrep),
                }),
                // A rebuilt body would lose the invisible groups of `macro_rules!`, and with them their precedence.
                TokenTree::Group(group) if names_root(group.stream()) => {
                    let mut new = Group::new(group.delimiter(), self.fill_in(group.stream()));
                    new.set_span(group.span());
                    filled.extend([TokenTree::Group(new)]);
                }
                other => filled.extend([other]),
            }
        }
        filled
    }
}

fn names_root(code: TokenStream) -> bool {
    code.into_iter().any(|tree| match tree {
        TokenTree::Ident(name) => name == "__onrep",
        TokenTree::Group(group) => names_root(group.stream()),
        _ => false,
    })
}
