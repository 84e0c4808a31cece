//! A message file: `name: value` headers, an empty line, a body.

use jiff::Timestamp;

use crate::error::Result;
use crate::model::globs::Globs;
use crate::model::ids::{CommitId, Priority, Task};
use crate::text;

pub(crate) const GIT_HANDOFF: &str = "git_handoff";
pub(crate) const NOTE: &str = "note";
pub(crate) const NON_FORWARDING: &str = "non-forwarding";

/// The order of an inbox copy's headers. All others follow alphabetically.
const ORDER: [&str; 17] = [
    "id",
    "from",
    "to",
    "recipient",
    "priority",
    "type",
    "role",
    "task_id",
    "task",
    "commit",
    "artifacts",
    "task_base_commit",
    "message",
    "created_at",
    "enqueued_at",
    "dequeued_at",
    "completed_at",
];

macro_rules! header_words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub(crate) fn parse(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }

            pub(crate) fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }
    };
}

header_words! {
    /// What a git handoff means to the chain. The sender decides, and SwarmForge's own mail does not say.
    Route {
        Forward = "forward",
        /// A failed task, on its way back to an earlier role of a pipeline.
        Rework = "rework",
        /// From the last role: it finishes the card.
        Terminal = "terminal",
        /// Merge-only, and moves no card.
        Copy = "copy",
        Delegation = "delegation",
        Return = "return",
    }
}

header_words! {
    /// The sender's verdict on its own work.
    Status {
        Pass = "pass",
        Fail = "fail",
        Partial = "partial",
    }
}

header_words! {
    /// Why a handoff waits for the operator.
    Hold {
        Approval = "approval",
        Loop = "loop",
        Fail = "fail",
        Partial = "partial",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Message {
    headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Message {
    /// Any header may be missing, but a file that was cut short or holds no headers is no message.
    pub(crate) fn parse(source: &str) -> Result<Self, String> {
        if source.contains('\0') {
            return Err("the file holds binary data".into());
        }
        let source = source.trim_start_matches('\n');
        let mut message = Self::default();
        let mut rest = source;
        for (line, number) in source.split_inclusive('\n').zip(1..) {
            rest = &rest[line.len()..];
            if line.trim().is_empty() {
                break;
            }
            let header = line.split_once(':').filter(|(name, _)| !name.is_empty() && !name.contains(' '));
            let Some((name, value)) = header else {
                return Err(format!("line {number} is not a `name: value` header"));
            };
            if !line.ends_with('\n') {
                return Err(format!("the file ends in the middle of line {number}"));
            }
            message.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if message.headers.is_empty() {
            return Err("the file is empty".into());
        }
        message.body = rest.to_owned();
        Ok(message)
    }

    pub(crate) fn render(&self) -> String {
        let mut file: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        file.push('\n');
        file.push_str(&self.body);
        if !self.body.is_empty() && !self.body.ends_with('\n') {
            file.push('\n');
        }
        file
    }

    pub(crate) fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// An empty header counts as missing.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str()).filter(|v| !v.is_empty())
    }

    /// Replaces the header in place, or appends it.
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        let value = text::one_line(value.to_string().trim()).into_owned();
        match self.headers.iter_mut().find(|(known, _)| known == name) {
            Some(header) => header.1 = value,
            None => self.headers.push((name.to_owned(), value)),
        }
        self
    }

    pub(crate) fn unset(&mut self, names: &[&str]) -> &mut Self {
        self.headers.retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }

    pub(crate) fn sort_headers(&mut self) {
        let rank = |name: &str| ORDER.iter().position(|known| *known == name).unwrap_or(ORDER.len());
        self.headers.sort_by(|(a, _), (b, _)| (rank(a), a).cmp(&(rank(b), b)));
    }

    pub(crate) fn sender(&self) -> &str {
        self.get("from").unwrap_or("unknown")
    }

    /// The items of a comma-joined header.
    pub(crate) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub(crate) fn is_git(&self) -> bool {
        self.get("type") == Some(GIT_HANDOFF)
    }

    pub(crate) fn is_merge_only(&self) -> bool {
        self.get(NON_FORWARDING) == Some("true")
    }

    pub(crate) fn priority(&self) -> Priority {
        self.get("priority").and_then(Priority::parse).unwrap_or_default()
    }

    pub(crate) fn route(&self) -> Option<Route> {
        self.get("route").and_then(Route::parse)
    }

    pub(crate) fn status(&self) -> Status {
        self.get("status").and_then(Status::parse).unwrap_or(Status::Pass)
    }

    pub(crate) fn hold(&self) -> Hold {
        self.get("held").and_then(Hold::parse).unwrap_or(Hold::Approval)
    }

    pub(crate) fn time(&self, name: &str) -> Option<Timestamp> {
        self.get(name)?.parse().ok()
    }

    /// The commit to merge: the full id when the message has one that agrees with the short one.
    pub(crate) fn commit(&self) -> Option<&str> {
        let short = self.get("commit").filter(|_| self.is_git())?;
        Some(self.get("commit_id").filter(|full| full.starts_with(short)).unwrap_or(short))
    }

    pub(crate) fn set_commit(&mut self, commit: &CommitId) -> &mut Self {
        self.set("commit", commit.short()).set("commit_id", commit)
    }

    pub(crate) fn scope(&self) -> Globs {
        self.get("scope").and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    pub(crate) fn task(&self) -> Option<Task> {
        let id = self.get("task_id").or(self.get("task"))?;
        Some(Task { id: id.to_owned(), name: self.get("task").unwrap_or(id).to_owned() })
    }

    /// Every task that the message carries, the first one first.
    pub(crate) fn tasks(&self) -> Vec<Task> {
        let unescape = |item: &&str| item.replace("%2C", ",").replace("%25", "%");
        let names = self.list("task_names");
        let mut tasks = Vec::from_iter(self.task());
        for (index, id) in self.list("task_ids").iter().enumerate() {
            let task = Task { id: unescape(id), name: unescape(names.get(index).unwrap_or(id)) };
            if !tasks.iter().any(|known| known.id == task.id) {
                tasks.push(task);
            }
        }
        tasks
    }

    pub(crate) fn carries(&self, task: &Task) -> bool {
        self.tasks().iter().any(|carried| carried.is(task))
    }

    pub(crate) fn set_tasks(&mut self, tasks: &[Task]) -> &mut Self {
        let escape = |item: &str| item.replace('%', "%25").replace(',', "%2C");
        self.unset(&["task_ids", "task_names"]);
        if let Some(first) = tasks.first() {
            self.set("task_id", &first.id).set("task", &first.name);
        }
        if tasks.len() > 1 {
            self.set("task_ids", text::join(tasks.iter().map(|task| escape(&task.id)), ","));
            self.set("task_names", text::join(tasks.iter().map(|task| escape(&task.name)), ","));
        }
        self
    }

    /// Equal for a message and its copies at every stage. Without an `id`, the file's name stands in.
    pub(crate) fn fingerprint(&self, file_name: &str) -> String {
        let part = |name| self.get(name).unwrap_or_default();
        let parts =
            [self.get("id").unwrap_or(file_name), part("from"), part("type"), part("commit"), self.body.trim_end()];
        text::digest(parts.join("\0"))[..32].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_or_empty_file_is_no_message() {
        for source in ["", "\n\n", "id: 1\nfro", "id: 1\nfrom: co", "just prose: here\n", "id: \0\n\n"] {
            assert!(Message::parse(source).is_err(), "{source:?}");
        }
        assert_eq!(Message::parse("to: a\n").unwrap().list("to"), ["a"]);
    }

    #[test]
    fn several_tasks_survive_commas_in_their_names() {
        let tasks = [Task::named("a, b"), Task { id: "2".into(), name: "100%2C".into() }];
        let mut message = Message::default();
        message.set_tasks(&tasks).set("reason", "two\nlines");
        let read = Message::parse(&message.render()).unwrap();
        assert_eq!(read.tasks(), tasks);
        assert_eq!(read.get("reason"), Some("two\\nlines"));
    }
}
