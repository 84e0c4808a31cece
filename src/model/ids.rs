//! The small values that name things. Each is checked once, where it enters.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::text;

/// The most characters in a task's name or a note.
pub(crate) const MAX_LINE: usize = 80;
/// How the operator is named wherever a worker could be.
pub(crate) const OPERATOR: &str = "operator";
/// The programs that agents call, which also answer as `NAME.sh`.
pub(crate) const HELPERS: [&str; 5] =
    ["swarm_handoff", "ready_for_next", "merge_and_process", "done_with_current", "pack_dashboard_request"];
/// The lane of finished cards.
pub(crate) const DONE: &str = "done";

/// The lane of cards that have no mail on purpose, unless a role has this name.
pub(crate) const WAITING: &str = "waiting";

/// The fields of a stored record that this release does not know. They are written back as they were read.
pub(crate) type UnknownFields = serde_json::Map<String, serde_json::Value>;

macro_rules! string_name {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name(String);

        impl $name {
            /// Takes the text as a file or a person gave it, unchecked.
            pub(crate) fn as_written(text: &str) -> Self {
                Self(text.to_owned())
            }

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

/// A name that people type. It keeps its spelling, and is the same name in any letter case.
macro_rules! name_type {
    ($(#[$attribute:meta])* $name:ident) => {
        string_name! { $(#[$attribute])* $name }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                text::folded(&self.0).cmp(text::folded(&other.0))
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}
    };
}

name_type! {
    /// A role's name. One from the roster is safe in a file name, a ref name and a header.
    RoleName
}

name_type! {
    /// A route's name, which SwarmForge calls a card's type.
    RouteName
}

name_type! {
    /// A worker's name.
    WorkerName
}

name_type! {
    /// The name of a machine that runs workers for a hub. A parsed one is safe in a file name and in a NATS subject.
    HostName
}

name_type! {
    /// What people call a task. A cancelled task's name may be used again, so only a [`TaskId`] identifies one.
    TaskName
}

string_name! {
    /// What identifies a task for good. A task without a card has its name for an id.
    #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
    TaskId
}

string_name! {
    /// What a message shares with each recipient's copy of it.
    #[derive(PartialEq, Eq, Hash)]
    MessageId
}

string_name! {
    /// A commit as mail names it: by its full id, or in SwarmForge's mail by ten digits. It may not exist.
    #[derive(PartialEq, Eq, Hash)]
    CommitRef
}

impl RoleName {
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        if text::same_name(name, OPERATOR) || text::same_name(name, DONE) {
            return Err(format!("the role name '{name}' is reserved"));
        }
        check_word("role", name)?;
        Ok(Self(name.to_owned()))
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

impl WorkerName {
    /// A role's first worker has the role's name, in paths, panes and stored keys alike.
    pub(crate) fn first_of(role: &RoleName) -> Self {
        Self::as_written(role.as_str())
    }

    /// The name that a host gives its worker of this name.
    pub(crate) fn on(name: &str, host: &HostName) -> Self {
        Self(format!("{name}@{host}"))
    }

    pub(crate) fn host(&self) -> Option<HostName> {
        let (name, host) = self.0.split_once('@')?;
        check_word("worker", name).and(HostName::parse(host)).ok()
    }

    pub(crate) fn is_on(&self, host: &HostName) -> bool {
        self.host().as_ref() == Some(host)
    }
}

impl HostName {
    pub(crate) fn parse(typed: &str) -> Result<Self, String> {
        let name = typed.trim().to_ascii_lowercase();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if is_plain && (1..=32).contains(&name.len()) && !name.starts_with('-') {
            return Ok(Self::as_written(&name));
        }
        Err(format!("'{}' cannot be a host's name: use at most 32 of a-z, 0-9 and '-'", text::excerpt(typed, 80)))
    }
}

/// A full object id, SHA-1 or SHA-256, never all zeros.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CommitId(String);

/// One that a host has sent becomes an argument of git.
impl TryFrom<String> for CommitId {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Self::parse(&hex).ok_or("not a commit's id")
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl CommitRef {
    pub(crate) fn full(commit: &CommitId) -> Self {
        Self::as_written(commit.as_str())
    }

    pub(crate) fn abbreviated(commit: &CommitId) -> Self {
        Self::as_written(commit.short())
    }

    /// The id, if the name is a full one.
    pub(crate) fn id(&self) -> Option<CommitId> {
        CommitId::parse(&self.0)
    }

    /// The name as output shows it: a full id is cut to ten digits.
    pub(crate) fn short(&self) -> &str {
        if self.id().is_some() { &self.0[..10] } else { &self.0 }
    }
}

impl CommitId {
    pub(crate) fn parse(hex: &str) -> Option<Self> {
        let valid = matches!(hex.len(), 40 | 64) && is_hex(hex) && hex.bytes().any(|b| b != b'0');
        valid.then(|| Self(hex.to_ascii_lowercase()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The ten digits that messages show.
    pub(crate) fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

pub(crate) fn is_hex(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_hexdigit())
}

/// The order in which mail is claimed: `00` to `99`. Lower comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Priority(u8);

impl Priority {
    pub(crate) const FIRST: Self = Self(0);

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = matches!(text.len(), 1 | 2) && text.bytes().all(|b| b.is_ascii_digit());
        if digits { text.parse().ok().map(Self) } else { None }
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

impl TaskName {
    /// Checks a new card's name, which must be safe as a file name and a TSV cell.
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

/// A task as mail and records refer to it. Two of these are equal when their ids are.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub(crate) struct TaskRef {
    pub(crate) id: TaskId,
    pub(crate) name: TaskName,
}

impl PartialEq for TaskRef {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl TaskRef {
    /// A task that is known by its name alone.
    pub(crate) fn named(name: &str) -> Self {
        Self { id: TaskId::as_written(name), name: TaskName::as_written(name) }
    }

    pub(crate) fn has_own_id(&self) -> bool {
        self.id.as_str() != self.name.as_str()
    }

    /// Whether somebody who typed this meant the task.
    pub(crate) fn answers_to(&self, typed: &str) -> bool {
        self.id.as_str() == typed || text::same_name(self.name.as_str(), typed)
    }
}

/// The tasks' names, with commas between them.
pub(crate) fn task_names(tasks: &[TaskRef]) -> String {
    text::join(tasks.iter().map(|task| &task.name), ", ")
}

/// Lower-case ASCII letters and digits, with `-` for each run of anything else.
pub(crate) fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = text::join(words, "-");
    if slug.is_empty() { "task".into() } else { slug }
}

/// A readable file name for any key, distinct for distinct keys.
pub(crate) fn file_key(key: &str) -> String {
    let readable: String = slug(key).chars().take(80).collect();
    format!("{readable}-{}", &text::digest(key)[..12])
}

/// For a stored field that is left out while it is unused, so that the files of a project without it stay as they were.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
