//! Lists of path patterns with gitignore meaning.

use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::text;

/// The matcher's memory grows with the square of their number.
const MAX_PATTERNS: usize = 5000;

/// The matcher is built on first use, since most commands never match a path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub(crate) struct Globs {
    patterns: Vec<String>,
    matcher: OnceLock<Gitignore>,
}

fn builder(patterns: &[String]) -> Result<GitignoreBuilder, String> {
    if patterns.len() > MAX_PATTERNS {
        return Err(format!(
            "a list may have {MAX_PATTERNS} globs, and this one has {}; name folders instead of their files",
            patterns.len()
        ));
    }
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        // People write `./src`, which gitignore would never match.
        let line = pattern.strip_prefix("./").map_or(pattern.clone(), |rest| format!("/{rest}"));
        if line.trim().is_empty() || line.contains(char::is_control) {
            return Err(format!("{pattern:?} is not a glob"));
        }
        builder.add_line(None, &line).map_err(|error| error.to_string())?;
    }
    Ok(builder)
}

/// The pattern that matches this path and no other, as far as it can be printed.
pub(crate) fn only(path: &str) -> String {
    let mut pattern = "/".to_owned();
    for c in path.trim_matches('/').chars() {
        match c {
            '*' | '?' | '[' | ']' | '{' | '}' | '\\' => pattern.extend(['\\', c]),
            _ if text::is_unprintable(c) => {
                if !pattern.ends_with('*') {
                    pattern.push('*');
                }
            }
            _ => pattern.push(c),
        }
    }
    // A space at the end would be dropped.
    if pattern.ends_with(' ') {
        pattern.insert(pattern.len() - 1, '\\');
    }
    pattern
}

/// A scope in words. One without a pattern leaves nothing out.
pub(crate) fn describe_scope(patterns: &[String]) -> String {
    if patterns.is_empty() { "everything".into() } else { patterns.join(", ") }
}

impl Globs {
    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether a file, given relative to the top of its worktree, is covered.
    pub(crate) fn matches(&self, path: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let build = || builder(&self.patterns).ok().and_then(|b| b.build().ok()).unwrap_or_else(Gitignore::empty);
        self.matcher.get_or_init(build).matched_path_or_any_parents(path.trim_start_matches('/'), false).is_ignore()
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        builder(&patterns)?;
        Ok(Self { patterns, matcher: OnceLock::new() })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl std::fmt::Display for Globs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.patterns.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_to_git() {
        let patterns = ["docs/", "*.md", "!SECRET.md", "/top.txt", "./lib/**/*.rs"];
        let globs = Globs::try_from(patterns.map(String::from).to_vec()).unwrap();
        for path in ["docs/a/b.rs", "x/docs/c", "deep/README.md", "top.txt", "lib/a/b.rs"] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["docs", "SECRET.md", "sub/top.txt", "x/lib/b.rs"] {
            assert!(!globs.matches(path), "{path}");
        }
    }
}
