//! The rules for imports. Each function returns the breaches of one rule, a line each.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::Tree;

/// The folders of `src/`, from the top down. Those of one layer do not import each other.
/// `lib.rs` is above them all. `exec/` and the other top-level files are the base.
pub const LAYERS: [&[&str]; 9] = [
    &["cli"],
    &["web"],
    &["daemon"],
    &["commands"],
    &["ops"],
    &["views"],
    &["store", "git", "agents", "github", "cluster"],
    &["rules", "format"],
    &["model"],
];

/// The name of the file or folder that this path begins with.
fn first_entry(path: &str) -> &str {
    path.split('/').next().unwrap().trim_end_matches(".rs")
}

/// How far down a file is. `None` in a folder that has no layer.
fn depth(file: &str) -> Option<usize> {
    match LAYERS.iter().position(|layer| layer.contains(&first_entry(file))) {
        Some(layer) => Some(layer + 1),
        None if file == "lib.rs" => Some(0),
        None if file.contains('/') && first_entry(file) != "exec" => None,
        None => Some(LAYERS.len() + 1),
    }
}

pub fn layers(tree: &Tree) -> Vec<String> {
    let base = LAYERS.len() + 1;
    let mut breaches = Vec::new();
    for (file, imports) in tree.imports() {
        let Some(own) = depth(file) else {
            breaches.push(format!("{file} is in a folder that has no layer"));
            continue;
        };
        for import in imports {
            let Some(other) = depth(import) else { continue };
            let is_beside = first_entry(file) == first_entry(import) || (own == base && other == base);
            if other <= own && !is_beside {
                breaches.push(format!("{file} imports {import}"));
            }
        }
    }
    breaches
}

/// A search in depth for cycles of imports.
struct CycleSearch<'t> {
    imports: &'t BTreeMap<&'t str, BTreeSet<&'t str>>,
    /// The files that led to the present one.
    trail: Vec<&'t str>,
    seen: BTreeSet<&'t str>,
    cycles: Vec<String>,
}

impl<'t> CycleSearch<'t> {
    fn visit(&mut self, file: &'t str) {
        if let Some(start) = self.trail.iter().position(|earlier| *earlier == file) {
            self.cycles.push(format!("{} -> {file}", self.trail[start..].join(" -> ")));
        } else if self.seen.insert(file) {
            self.trail.push(file);
            for import in &self.imports[file] {
                self.visit(import);
            }
            self.trail.pop();
        }
    }
}

pub fn cycles(tree: &Tree) -> Vec<String> {
    let imports = tree.imports();
    let mut search = CycleSearch { imports: &imports, trail: Vec::new(), seen: BTreeSet::new(), cycles: Vec::new() };
    for file in imports.keys() {
        search.visit(file);
    }
    search.cycles
}

/// The command that a file belongs to. `commands/mod.rs` only lists them.
fn command(file: &str) -> Option<&str> {
    let entry = first_entry(file.strip_prefix("commands/")?);
    if entry == "mod" { None } else { Some(entry) }
}

pub fn commands(tree: &Tree) -> Vec<String> {
    let mut breaches = Vec::new();
    for (file, imports) in tree.imports() {
        let Some(own) = command(file) else { continue };
        for import in imports {
            if command(import).is_some_and(|other| other != own) {
                breaches.push(format!("{file} imports {import}"));
            }
        }
    }
    breaches
}

/// The files that have a path of some kind, sorted.
fn files_naming(tree: &Tree, is_of_the_kind: fn(&[String]) -> bool) -> Vec<String> {
    let mut files = BTreeSet::new();
    for module in tree.modules() {
        if module.mentions.iter().chain(&module.exports).any(|path| is_of_the_kind(path)) {
            files.insert(module.file.clone());
        }
    }
    files.into_iter().collect()
}

pub fn gix(tree: &Tree) -> Vec<String> {
    let mut files = files_naming(tree, |path| path[0] == "gix");
    files.retain(|file| first_entry(file) != "git");
    files
}

pub fn nats(tree: &Tree) -> Vec<String> {
    let mut files = files_naming(tree, |path| path[0] == "async_nats");
    files.retain(|file| first_entry(file) != "cluster");
    files
}

/// Whether a segment after an enum's name is one variant or all of them, and not a function or a constant.
fn is_variant(segment: &str) -> bool {
    segment == "*" || (segment.starts_with(char::is_uppercase) && segment.contains(char::is_lowercase))
}

pub fn flow_variants(tree: &Tree) -> Vec<String> {
    let mut files = files_naming(tree, |path| path.windows(2).any(|pair| pair[0] == "Flow" && is_variant(&pair[1])));
    files.retain(|file| file != "model/flow.rs");
    files
}
