//! Finds what each top-level module of a crate imports from the others.
//!
//! Every path in the source counts, in a `use`, an expression, an attribute or a macro's tokens.
//! Doc links are text, so they do not. Nor does a `#[cfg(test)]` module, which no game compiles.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemMod, UseTree};

/// One mention, in a top-level module, of something outside it.
#[derive(Debug)]
pub struct Import {
    pub from: String,
    /// The name that follows `crate::`, or `*` for all of them.
    pub name: String,
    pub file: PathBuf,
}

/// What a name at the root of the crate stands for.
#[derive(Debug)]
pub enum Origin {
    Module(String),
    AnotherCrate,
}

#[derive(Debug, Default)]
pub struct Source {
    pub modules: BTreeSet<String>,
    pub imports: Vec<Import>,
    /// The modules and the re-exports of `lib.rs`, or of `main.rs` in a crate with no library.
    pub root_names: BTreeMap<String, Origin>,
    /// `crate`, and any name from `extern crate self as name`.
    own_names: Vec<String>,
}

/// Where some tokens stand.
#[derive(Clone)]
struct Place {
    module: Vec<String>,
    file: PathBuf,
    /// Holds the files of the modules that are declared here.
    folder: PathBuf,
}

impl Source {
    pub fn read(src: &Path) -> Self {
        let library = src.join("lib.rs");
        let file = if library.exists() { library } else { src.join("main.rs") };
        let root = Place { module: Vec::new(), file, folder: src.into() };
        let items = parse(&root.file);
        let mut source = Self { own_names: vec!["crate".into()], ..Self::default() };
        for item in &items {
            match item {
                Item::Mod(module) if !is_for_tests(module) => {
                    let name = module.ident.to_string();
                    source.root_names.insert(name.clone(), Origin::Module(name.clone()));
                    source.modules.insert(name);
                }
                Item::ExternCrate(item) if item.ident == "self" => {
                    source.own_names.extend(item.rename.iter().map(|(_, name)| name.to_string()));
                }
                _ => {}
            }
        }
        for item in &items {
            match item {
                Item::Use(export) => source.add_root_names(&export.tree, None),
                Item::Mod(module) => source.read_module(module, &root),
                _ => {}
            }
        }
        source
    }

    /// `first` is the first name on the way to `tree`, not counting `crate` and `self`.
    fn add_root_names(&mut self, tree: &UseTree, first: Option<&syn::Ident>) {
        let (first, name) = match tree {
            UseTree::Path(path) if path.ident == "crate" || path.ident == "self" => {
                return self.add_root_names(&path.tree, first);
            }
            UseTree::Path(path) => {
                return self.add_root_names(&path.tree, first.or(Some(&path.ident)));
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_root_names(tree, first);
                }
                return;
            }
            // Its names stay unknown, so a module that imports one is reported.
            UseTree::Glob(_) => return,
            UseTree::Name(name) => (first.unwrap_or(&name.ident), &name.ident),
            UseTree::Rename(name) => (first.unwrap_or(&name.ident), &name.rename),
        };
        let origin = match self.modules.get(&first.to_string()) {
            Some(module) => Origin::Module(module.clone()),
            None => Origin::AnotherCrate,
        };
        self.root_names.entry(name.to_string()).or_insert(origin);
    }

    fn read_module(&mut self, module: &ItemMod, parent: &Place) {
        if is_for_tests(module) {
            return;
        }
        let name = module.ident.to_string();
        let mut place = parent.clone();
        place.folder.push(&name);
        place.module.push(name);
        let items = match &module.content {
            Some((_, items)) => items,
            None => {
                place.file = place.folder.with_extension("rs");
                if !place.file.exists() {
                    place.file = place.folder.join("mod.rs");
                }
                &parse(&place.file)
            }
        };
        for item in items {
            match item {
                Item::Mod(inner) => self.read_module(inner, &place),
                _ => self.scan(item.to_token_stream(), &place),
            }
        }
    }

    /// Looks for the start of each path that can lead out of a module.
    fn scan(&mut self, tokens: TokenStream, place: &Place) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match first {
                TokenTree::Group(group) => {
                    self.scan(group.stream(), place);
                    after
                }
                TokenTree::Ident(name) if let Some(after) = after_colons(after) => {
                    if self.own_names.iter().any(|own| name == own) {
                        self.follow(after, 0, place)
                    } else if name == "super" || name == "self" {
                        self.follow(rest, place.module.len(), place)
                    } else {
                        after
                    }
                }
                _ => after,
            };
        }
    }

    /// Follows a path from a module `depth` below the root, and gives the tokens that remain.
    /// It leaves the top-level module only if it reaches the root.
    fn follow<'a>(
        &mut self,
        path: &'a [TokenTree],
        depth: usize,
        place: &Place,
    ) -> &'a [TokenTree] {
        let [first, after @ ..] = path else { return path };
        match (first, after_colons(after)) {
            (TokenTree::Ident(name), Some(after)) if name == "super" => {
                return self.follow(after, depth.saturating_sub(1), place);
            }
            (TokenTree::Ident(name), Some(after)) if name == "self" => {
                return self.follow(after, depth, place);
            }
            (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Brace => {
                let branches: Vec<TokenTree> = group.stream().into_iter().collect();
                for branch in branches.split(|token| is_punct(token, ',')) {
                    self.follow(branch, depth, place);
                }
            }
            _ if depth == 0 => self.imports.push(Import {
                from: place.module[0].clone(),
                name: first.to_string(),
                file: place.file.clone(),
            }),
            _ => {}
        }
        after
    }
}

fn parse(file: &Path) -> Vec<Item> {
    let text = std::fs::read_to_string(file);
    let text = text.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn is_for_tests(module: &ItemMod) -> bool {
    let mut conditions = module.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|cfg| cfg.parse_args::<syn::Ident>().is_ok_and(|name| name == "test"))
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn after_colons(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [first, second, rest @ ..] if is_punct(first, ':') && is_punct(second, ':') => Some(rest),
        _ => None,
    }
}
