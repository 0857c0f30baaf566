//! Reading attributes. Every refusal points at the user's own tokens and says what to write.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{Attribute, Error, Expr, Ident, Lit, Meta, Result, Token};

/// One `key` or `key = value` of an attribute.
pub(crate) struct Setting<'a> {
    pub(crate) key: Ident,
    meta: ParseNestedMeta<'a>,
}

impl Setting<'_> {
    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.key.span(), message)
    }

    /// Checks that the key stands alone, and gives its place.
    pub(crate) fn flag(&self) -> Result<Span> {
        if self.meta.input.is_empty() || self.meta.input.peek(Token![,]) {
            return Ok(self.key.span());
        }
        Err(self.error(format!("`{0}` takes no value; write just `{0}`", self.key)))
    }

    /// The value, where `example` shows what one looks like.
    pub(crate) fn value<T: Parse>(&self, example: &str) -> Result<T> {
        let message = format!("write `{} = {example}`", self.key);
        let value = self
            .meta
            .value()
            .map_err(|_| self.error(format!("`{}` needs a value; {message}", self.key)))?;
        value.parse().map_err(|error| Error::new(error.span(), message))
    }

    /// A constant, refused now if it is a literal that is not above zero.
    pub(crate) fn positive(&self, example: &str) -> Result<Expr> {
        let value: Expr = self.value(example)?;
        let valid = match &value {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Float(number) => number.base10_parse::<f32>().is_ok_and(f32::is_normal),
                Lit::Int(number) => number.base10_parse::<u64>().is_ok_and(|number| number > 0),
                _ => false,
            },
            Expr::Unary(_) => false,
            _ => true,
        };
        let message =
            format!("`{0}` must be a number above zero, as in `{0} = {example}`", self.key);
        if valid { Ok(value) } else { Err(Error::new_spanned(value, message)) }
    }

    pub(crate) fn unknown(&self, known: &str) -> Error {
        self.error(format!("unknown setting `{}`; write one of {known}", self.key))
    }
}

/// Calls `read` with each setting of the attributes with this name. Only `alias` may repeat.
pub(crate) fn each_setting(
    attributes: &[Attribute],
    name: &str,
    mut read: impl FnMut(&Setting<'_>) -> Result<()>,
) -> Result<()> {
    let mut seen = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
        match attribute.meta {
            Meta::Path(_) => {}
            Meta::NameValue(_) => {
                return Err(Error::new_spanned(
                    attribute,
                    format!("write `#[{name}]` or `#[{name}(..)]`"),
                ));
            }
            Meta::List(ref list) if syn::parse2::<Lit>(list.tokens.clone()).is_ok() => {
                let message = "a setting starts with its name; write `name` or `name = value`, without quotes";
                return Err(Error::new_spanned(&list.tokens, message));
            }
            Meta::List(_) => attribute.parse_nested_meta(|meta| {
                let setting = Setting { key: meta.path.require_ident()?.clone(), meta };
                if seen.contains(&setting.key) && setting.key != "alias" {
                    return Err(
                        setting.error(format!("`{}` is given twice; remove one", setting.key))
                    );
                }
                seen.push(setting.key.clone());
                read(&setting)
            })?,
        }
    }
    Ok(())
}

/// Sets one of several settings that exclude each other.
pub(crate) fn choose<T>(
    choice: &mut Option<(Ident, T)>,
    setting: &Setting<'_>,
    value: T,
) -> Result<()> {
    match choice.replace((setting.key.clone(), value)) {
        Some((first, _)) => {
            Err(setting.error(format!("`{}` cannot go with `{first}`; keep one", setting.key)))
        }
        None => Ok(()),
    }
}
