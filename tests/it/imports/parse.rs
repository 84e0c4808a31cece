//! What each module of a source file declares and names. Code under `#[cfg(test)]` is left out.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItemFn, Item, ItemImpl, ItemMod, ItemUse, Macro, Type, UseTree, Visibility};

/// The segments of a path. A module's are counted from the crate's root.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// Relative to `src/`.
    pub file: String,
    /// The names of its own items.
    pub items: BTreeSet<String>,
    /// The path that each name of a `use` stands for.
    pub bindings: BTreeMap<String, Segments>,
    /// The paths of its `use ...::*`.
    pub globs: Vec<Segments>,
    /// The paths of its `pub use`, which pass a name on and do not use it.
    pub exports: Vec<Segments>,
    /// The paths in its code and in its private `use`.
    pub mentions: Vec<Segments>,
}

/// The modules of these files, which are given as path and text.
pub fn modules(files: &[(String, String)]) -> BTreeMap<Segments, Module> {
    let mut reader = Reader::default();
    for (file, text) in files {
        reader.file = file.clone();
        reader.place = file.trim_end_matches(".rs").split('/').map(String::from).collect();
        if file == "lib.rs" || file.ends_with("/mod.rs") {
            reader.place.pop();
        }
        reader.module();
        reader.visit_file(&syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}")));
    }
    reader.modules.retain(|place, _| !reader.test_modules.iter().any(|test| place.starts_with(test)));
    reader.modules
}

#[derive(Default)]
struct Reader {
    modules: BTreeMap<Segments, Module>,
    test_modules: Vec<Segments>,
    file: String,
    /// The module that is being read.
    place: Segments,
    /// What `Self` stands for in the `impl` that is being read.
    self_type: Option<String>,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args::<syn::Ident>().is_ok_and(|word| word == "test"))
}

/// An item's name and attributes, for the kinds of item that have a name.
fn heading(item: &Item) -> Option<(&syn::Ident, &[Attribute])> {
    match item {
        Item::Const(item) => Some((&item.ident, &item.attrs)),
        Item::Enum(item) => Some((&item.ident, &item.attrs)),
        Item::Fn(item) => Some((&item.sig.ident, &item.attrs)),
        Item::Static(item) => Some((&item.ident, &item.attrs)),
        Item::Struct(item) => Some((&item.ident, &item.attrs)),
        Item::Trait(item) => Some((&item.ident, &item.attrs)),
        Item::Type(item) => Some((&item.ident, &item.attrs)),
        _ => None,
    }
}

/// Each name that a `use` tree brings in, with its path. A glob's name is `*`, and its path ends so.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let extended = |segment: String| {
        if segment == "self" && !prefix.is_empty() { prefix.to_vec() } else { [prefix, &[segment]].concat() }
    };
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &extended(path.ident.to_string())),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, prefix)).collect(),
        UseTree::Glob(_) => vec![("*".to_owned(), extended("*".to_owned()))],
        UseTree::Rename(name) => vec![(name.rename.to_string(), extended(name.ident.to_string()))],
        UseTree::Name(name) => {
            let path = extended(name.ident.to_string());
            vec![(path[path.len() - 1].clone(), path)]
        }
    }
}

impl Reader {
    fn module(&mut self) -> &mut Module {
        let module = self.modules.entry(self.place.clone()).or_default();
        module.file.clone_from(&self.file);
        module
    }

    fn mention(&mut self, mut path: Segments) {
        if let Some(name) = &self.self_type
            && path[0] == "Self"
        {
            path[0].clone_from(name);
        }
        self.module().mentions.push(path);
    }

    /// A macro's input need not be Rust, so every run of words joined by `::` counts as a path.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let mut paths: Vec<Segments> = Vec::new();
        let mut colons = 0;
        for token in tokens {
            match &token {
                TokenTree::Ident(word) => match paths.last_mut() {
                    Some(path) if colons == 2 => path.push(word.to_string()),
                    _ => paths.push(vec![word.to_string()]),
                },
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
            let is_colon = matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
            colons = if is_colon { colons + 1 } else { 0 };
        }
        for path in paths {
            self.mention(path);
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        if let Some((name, attributes)) = heading(item) {
            if is_for_tests(attributes) {
                return;
            }
            self.module().items.insert(name.to_string());
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.place.push(item.ident.to_string());
        if is_for_tests(&item.attrs) {
            self.test_modules.push(self.place.clone());
        } else if item.content.is_some() {
            self.module();
            visit::visit_item_mod(self, item);
        }
        self.place.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        if is_for_tests(&item.attrs) {
            return;
        }
        let module = self.module();
        for (name, path) in flatten(&item.tree, &[]) {
            if name == "*" {
                module.globs.push(path[..path.len() - 1].to_vec());
            } else {
                module.bindings.insert(name, path.clone());
            }
            match item.vis {
                Visibility::Inherited => module.mentions.push(path),
                _ => module.exports.push(path),
            }
        }
    }

    fn visit_item_impl(&mut self, item: &ItemImpl) {
        if is_for_tests(&item.attrs) {
            return;
        }
        let outer = self.self_type.take();
        if let Type::Path(own) = &*item.self_ty {
            self.self_type = own.path.segments.last().map(|segment| segment.ident.to_string());
        }
        visit::visit_item_impl(self, item);
        self.self_type = outer;
    }

    fn visit_impl_item_fn(&mut self, method: &ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }
}
