//! Finding the file that a client will change, from the path that its model has named.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Lookup {
    #[default]
    Literal,
    /// Gemini CLI drops an `@` in front of a path, unless something has that name.
    WithoutAt,
    /// To replace text, it then looks through its folder for a file whose path ends with the one that it lacks.
    Search,
    /// Grok Build drops spaces and quotes around a path, and takes `~` for the home.
    Tidied,
}

impl Lookup {
    /// Several if the client may pick any of them.
    pub(crate) fn files(self, cwd: &Path, named: &Path) -> Vec<PathBuf> {
        if self == Self::Literal {
            return vec![cwd.join(named)];
        }
        if self == Self::Tidied {
            return vec![cwd.join(tidied(&named.to_string_lossy()))];
        }
        let has_such_name = named.iter().next().is_some_and(|first| cwd.join(first).exists());
        let path = match named.to_str().and_then(|text| text.strip_prefix('@')) {
            Some(rest) if !has_such_name => Path::new(rest.trim_start_matches('/')),
            _ => named,
        };
        let file = cwd.join(path);
        if self == Self::WithoutAt || path.is_absolute() || file.exists() {
            return vec![file];
        }
        let walk =
            ignore::WalkBuilder::new(cwd).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
        let is_meant = |found: &PathBuf| {
            found.file_name() == path.file_name() && found.to_string_lossy().ends_with(&*path.to_string_lossy())
        };
        let found: Vec<_> = walk.flatten().map(ignore::DirEntry::into_path).filter(is_meant).collect();
        if found.is_empty() { vec![file] } else { found }
    }
}

fn tidied(named: &str) -> PathBuf {
    let path = Path::new(named.trim().trim_matches(['"', '\'']));
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
