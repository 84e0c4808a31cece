//! The small values that name things. Each is checked once, where it enters.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::text;

/// The most characters in a task's name or a note.
pub(crate) const MAX_LINE: usize = 80;
/// Who acts when no role does.
pub(crate) const OPERATOR: &str = "operator";
/// The programs that agents call, which also answer as `NAME.sh`.
pub(crate) const HELPERS: [&str; 5] =
    ["swarm_handoff", "ready_for_next", "merge_and_process", "done_with_current", "pack_dashboard_request"];
/// The lane of finished cards.
pub(crate) const DONE: &str = "done";

macro_rules! string_name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name(String);

        impl $name {
            pub(crate) fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

string_name! {
    /// A role's name as the roster spells it. It is safe in a file name, a ref name and a header.
    RoleName
}

impl RoleName {
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        if text::same_name(name, OPERATOR) || text::same_name(name, DONE) {
            return Err(format!("the role name '{name}' is reserved"));
        }
        check_word("role", name).map(|()| Self(name.to_owned()))
    }
}

/// Checks a role or worktree name, which becomes part of paths, refs and tmux targets.
pub(crate) fn check_word(what: &str, name: &str) -> Result<(), String> {
    // Combining marks are letters' parts in many scripts, and `is_alphanumeric` leaves them out.
    let allowed = |c: char| {
        c.is_ascii_alphanumeric() || "-_.+".contains(c) || !(c.is_ascii() || c.is_whitespace() || text::is_active(c))
    };
    let fits = (1..=64).contains(&name.len())
        && name.chars().all(allowed)
        && !name.starts_with(['-', '.'])
        && !name.ends_with('.')
        && !name.ends_with(".lock")
        && !name.contains("..");
    if fits {
        return Ok(());
    }
    Err(format!("'{}' cannot be a {what} name: use letters, digits and '-', at most 64 bytes", text::excerpt(name, 80)))
}

string_name! {
    /// A full object id, SHA-1 or SHA-256, never all zeros.
    CommitId
}

impl CommitId {
    pub(crate) fn parse(hex: &str) -> Option<Self> {
        let valid = matches!(hex.len(), 40 | 64) && is_hex(hex) && hex.bytes().any(|b| b != b'0');
        valid.then(|| Self(hex.to_ascii_lowercase()))
    }

    /// The ten digits that messages show.
    pub(crate) fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

pub(crate) fn is_hex(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_hexdigit())
}

/// `00` to `99`. Lower comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Priority(u8);

impl Priority {
    pub(crate) const FIRST: Self = Self(0);

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = matches!(text.len(), 1 | 2) && text.bytes().all(|b| b.is_ascii_digit());
        text.parse().ok().filter(|_| digits).map(Self)
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(50)
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}", self.0)
    }
}

string_name! {
    /// A new card's name. It is safe as a file name and a TSV cell.
    TaskName
}

impl TaskName {
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let name = name.trim();
        let fault = if name.is_empty() {
            "is empty"
        } else if name.contains(|c| text::is_active(c) || c == '\u{feff}') {
            "holds a tab, a line break or another control character"
        } else if name.contains(['/', '\\']) {
            "holds a slash"
        } else if name.starts_with(['-', '.']) {
            "starts with a dash or a dot"
        } else if name.chars().count() > MAX_LINE || name.len() > 240 {
            "is over the limit of 80 characters (240 bytes)"
        } else {
            return Ok(Self(name.to_owned()));
        };
        Err(format!("the task name '{}' {fault}", text::excerpt(&text::one_line(name), 90)))
    }
}

/// A task as mail carries it: the key that identifies it, and the name that people use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) id: String,
    pub(crate) name: String,
}

impl Task {
    /// A task with no card, known by its name alone.
    pub(crate) fn named(name: &str) -> Self {
        Self { id: name.to_owned(), name: name.to_owned() }
    }

    pub(crate) fn answers_to(&self, key: &str) -> bool {
        self.id == key || text::same_name(&self.name, key)
    }

    /// SwarmForge's mail may give a card's name where its id belongs.
    pub(crate) fn is(&self, other: &Task) -> bool {
        let by_name = |a: &Task, b: &Task| a.id == a.name && text::same_name(&a.name, &b.name);
        self.id == other.id || by_name(self, other) || by_name(other, self)
    }
}

/// Lower-case ASCII letters and digits, with `-` for each run of anything else.
pub(crate) fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Some(text::join(words, "-")).filter(|slug| !slug.is_empty()).unwrap_or_else(|| "task".into())
}

/// A readable file name for any key, distinct for distinct keys.
pub(crate) fn file_key(key: &str) -> String {
    let readable: String = slug(key).chars().take(80).collect();
    format!("{readable}-{}", &text::digest(key)[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_break_a_path_or_a_ref_are_refused() {
        for name in ["", "a b", "a/b", "-a", ".a", "a..b", "a.lock", "a,b", "a\x1b", "Operator", "done"] {
            assert!(RoleName::parse(name).is_err(), "{name:?}");
        }
        for name in ["QA", "code-review", "réviseur", "審査"] {
            assert_eq!(RoleName::parse(name).unwrap().as_str(), name);
        }
        for name in ["", "a\tb", "a\nb", "../x", "-rf", "\x1b[2J", &"é".repeat(81)] {
            assert!(TaskName::parse(name).is_err(), "{name:?}");
        }
        assert!(TaskName::parse(&"é".repeat(80)).is_ok());
    }

    #[test]
    fn priorities_and_slugs() {
        assert_eq!(Priority::parse("5").unwrap().to_string(), "05");
        assert_eq!([Priority::parse("100"), Priority::parse("+5"), Priority::parse("NN")], [None; 3]);
        assert_eq!(slug(" Fix: the Login! "), "fix-the-login");
        assert_eq!(slug("日本語"), "task");
        assert_ne!(file_key("日本"), file_key("中国"));
    }
}
