//! The syntax that all our attributes share: a list of `key` and `key = value`.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::{Attribute, Error, Expr, Ident, Lit, Meta, Result, Token};

use crate::ast::Chosen;
use crate::fragments::bare_expr;

/// One `key` or `key = value` of an attribute.
pub(super) struct Setting<'a> {
    pub(super) key: Ident,
    meta: ParseNestedMeta<'a>,
}

impl Setting<'_> {
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.key.span(), message)
    }

    /// Checks that the key stands alone, and gives its place.
    pub(super) fn flag(&self) -> Result<Span> {
        if self.meta.input.is_empty() || self.meta.input.peek(Token![,]) {
            return Ok(self.key.span());
        }
        Err(self.error(format!("`{0}` takes no value; write just `{0}`", self.key)))
    }

    /// The value, where `example` shows what one looks like.
    pub(super) fn value<T: Parse>(&self, example: &str) -> Result<T> {
        let message = format!("write `{} = {example}`", self.key);
        let value = self
            .meta
            .value()
            .map_err(|_| self.error(format!("`{}` needs a value; {message}", self.key)))?;
        value.parse().map_err(|error| Error::new(error.span(), message))
    }

    /// A constant, refused now if it is a literal that is not above zero.
    pub(super) fn positive(&self, example: &str) -> Result<Expr> {
        let value: Expr = self.value(example)?;
        let is_valid = match bare_expr(&value) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Float(number) => number.base10_parse::<f32>().is_ok_and(f32::is_normal),
                Lit::Int(number) => number.base10_parse::<u64>().is_ok_and(|number| number > 0),
                _ => false,
            },
            Expr::Unary(_) => false,
            // The expansion checks it, once the compiler knows its value.
            _ => true,
        };
        let message =
            format!("`{0}` must be a number above zero, as in `{0} = {example}`", self.key);
        if is_valid { Ok(value) } else { Err(Error::new_spanned(value, message)) }
    }

    /// Makes this the one of several settings that exclude each other.
    pub(super) fn choose<T>(&self, choice: &mut Option<Chosen<T>>, value: T) -> Result<()> {
        if let Some(first) = choice {
            let message = format!("`{}` cannot go with `{}`; keep one", self.key, first.key);
            return Err(self.error(message));
        }
        *choice = Some(Chosen { key: self.key.clone(), value });
        Ok(())
    }

    /// As [`choose`](Self::choose), for a setting that takes no value.
    pub(super) fn choose_flag<T>(&self, choice: &mut Option<Chosen<T>>, value: T) -> Result<()> {
        self.flag()?;
        self.choose(choice, value)
    }

    pub(super) fn unknown(&self, known: &str) -> Error {
        self.error(format!("unknown setting `{}`; write one of {known}", self.key))
    }
}

/// Calls `read` with each setting of the attributes with this name. Only `alias` may repeat.
pub(super) fn each_setting(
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

pub(super) fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.path().is_ident(name))
}
