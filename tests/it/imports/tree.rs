//! A crate's source, and which file imports which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::parse::{self, Module, Segments};

/// More `use` items than this in a row can only be a name that leads back to itself.
const MAX_HOPS: usize = 16;

pub struct Tree {
    modules: BTreeMap<Segments, Module>,
}

fn read_files(src: &Path, folder: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(read_files(src, &path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(src).unwrap().display().to_string();
            files.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    files
}

impl Tree {
    pub fn read(src: &Path) -> Self {
        Self { modules: parse::modules(&read_files(src, src)) }
    }

    /// A made-up crate, from each file's path and text.
    pub fn of(files: &[(&str, &str)]) -> Self {
        let files: Vec<_> = files.iter().map(|(file, text)| (file.to_string(), text.to_string())).collect();
        Self { modules: parse::modules(&files) }
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.values()
    }

    /// For each file, the other files that define something which it names.
    pub fn imports(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut imports: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (place, module) in &self.modules {
            let files = module.mentions.iter().filter_map(|path| self.definer(place, path, MAX_HOPS));
            imports.entry(&module.file).or_default().extend(files.filter(|file| *file != module.file));
        }
        imports
    }

    fn child(&self, place: &[String], name: &str) -> Option<Segments> {
        let child = [place, &[name.to_owned()]].concat();
        let (next, _) = self.modules.range(child.clone()..).next()?;
        next.starts_with(&child).then_some(child)
    }

    /// The module that one segment leads to, where no `use` is involved.
    fn step(&self, place: &[String], segment: &str) -> Option<Segments> {
        match segment {
            "crate" => Some(Vec::new()),
            "self" => Some(place.to_vec()),
            "super" => Some(place.split_last()?.1.to_vec()),
            name => self.child(place, name),
        }
    }

    /// The module from which one of this module's globs brings in the name.
    fn glob_source(&self, place: &[String], name: &str) -> Option<Segments> {
        for glob in &self.modules.get(place)?.globs {
            let Some(source) = glob.iter().try_fold(place.to_vec(), |at, segment| self.step(&at, segment)) else {
                continue;
            };
            let declares = |module: &Module| module.items.contains(name) || module.bindings.contains_key(name);
            if self.modules.get(&source).is_some_and(declares) || self.child(&source, name).is_some() {
                return Some(source);
            }
        }
        None
    }

    /// The file that defines what a path names in this module. `None` for a module, and for what is not ours.
    fn definer(&self, place: &[String], path: &[String], hops: usize) -> Option<&str> {
        let hops = hops.checked_sub(1)?;
        let mut at = place.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            let module = self.modules.get(&at);
            let binding = module.and_then(|module| module.bindings.get(segment));
            let is_own_item = module.is_some_and(|module| module.items.contains(segment));
            // A function may have the name of a module, and only the module can have more segments after it.
            let is_function = rest.is_empty() && (binding.is_some() || is_own_item);
            if !is_function && let Some(next) = self.step(&at, segment) {
                at = next;
                continue;
            }
            if let Some(target) = binding {
                return self.definer(&at, &[target, rest].concat(), hops);
            }
            if !is_own_item && let Some(source) = self.glob_source(&at, segment) {
                return self.definer(&source, &path[index..], hops);
            }
            // An unknown first segment is another crate or a local name. A later one is an item that a macro defines.
            if segment == "*" || (index == 0 && !is_own_item) {
                return None;
            }
            return Some(&module?.file);
        }
        None
    }
}
