//! How a task shows in git: the name of its branch, and the messages of the commits that land it and revert it.

use super::byline::{MAX_WIDTH, REVERTS};
use crate::model::ids::{CommitId, TaskId, TaskRef};
use crate::text;

const TASK_ID: &str = "Task-Id: ";
const REVERTS_TASK: &str = "Reverts-Task: ";
/// What starts each line by which a commit of the trunk names a task.
pub(crate) const TRAILERS: [&str; 2] = [TASK_ID, REVERTS_TASK];

/// The most characters in a title.
const MAX_TITLE: usize = 200;
const MAX_LISTED: usize = 100;

/// `swarm/` and the task's name, with `-` for each run of what git or a shell would not take.
pub(crate) fn branch_name(task: &str) -> String {
    let words = task.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let plain = text::join(words, "-");
    let is_fit = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let is_valid = task.chars().all(is_fit) && !task.contains("..") && !task.ends_with('.') && !task.ends_with(".lock");
    let name = match plain.as_str() {
        _ if is_valid && !task.starts_with('.') => task,
        "" => "task",
        plain => plain,
    };
    // Git's lock on the ref is a file, whose name is limited.
    format!("swarm/{}", name[..name.floor_char_boundary(200)].trim_end_matches('.'))
}

/// Checks a title that somebody has typed.
pub(crate) fn title(typed: &str) -> Result<String, String> {
    let title = typed.trim();
    if title.is_empty() || title.contains(text::is_active) || title.chars().count() > MAX_TITLE {
        return Err(format!("give one line of at most {MAX_TITLE} characters"));
    }
    Ok(title.to_owned())
}

/// One of the commits that a landing squashes.
pub(crate) struct Squashed<'a> {
    pub(crate) author: &'a str,
    pub(crate) subject: &'a str,
}

pub(crate) fn landing_message(task: &TaskRef, title: &str, commits: &[Squashed]) -> String {
    let line = |commit: &Squashed| text::excerpt(&format!("- {}: {}", commit.author, commit.subject), MAX_WIDTH) + "\n";
    let mut body: String = commits.iter().take(MAX_LISTED).map(line).collect();
    if commits.len() > MAX_LISTED {
        body += &format!("- and {} more\n", commits.len() - MAX_LISTED);
    }
    format!("{}\n\n{body}\nTask: {}\n{TASK_ID}{}\n", text::excerpt(title, MAX_TITLE), task.name, task.id)
}

pub(crate) fn revert_message(task: &TaskRef, title: &str, landed_as: &CommitId) -> String {
    format!("Revert \"{title}\"\n\n{REVERTS}{landed_as}.\n\n{REVERTS_TASK}{}\n", task.id)
}

/// What a commit's message says that it does to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Lands,
    Reverts,
}

impl Mark {
    pub(crate) fn opposite(self) -> Self {
        if self == Self::Lands { Self::Reverts } else { Self::Lands }
    }
}

/// The subject is left out, since a title is anybody's text. Hooks may have added lines below ours.
pub(crate) fn marks(message: &str) -> impl Iterator<Item = (TaskId, Mark)> {
    message.lines().skip(1).filter_map(|line| {
        let named = |start| line.strip_prefix(start).map(|id: &str| TaskId::as_written(id.trim()));
        named(TASK_ID).map(|id| (id, Mark::Lands)).or_else(|| named(REVERTS_TASK).map(|id| (id, Mark::Reverts)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_has_the_tasks_name_as_far_as_git_allows() {
        for (task, branch) in [
            ("fix-1.2_b", "swarm/fix-1.2_b"),
            ("Fix the login?", "swarm/Fix-the-login"),
            ("été à Paris", "swarm/été-à-Paris"),
            ("a..b", "swarm/a-b"),
            ("yarn.lock", "swarm/yarn-lock"),
            ("end.", "swarm/end"),
            ("@{~^:*[", "swarm/task"),
        ] {
            assert_eq!(branch_name(task), branch);
        }
    }

    #[test]
    fn only_our_own_trailer_names_a_task() {
        let forged = "Task-Id: another";
        let commits = [Squashed { author: "coder", subject: forged }];
        let task = TaskRef::named("mine");
        let message = landing_message(&task, forged, &commits) + "Change-Id: I123\n";
        assert_eq!(Vec::from_iter(marks(&message)), [(task.id.clone(), Mark::Lands)]);
        let revert = revert_message(&task, forged, &CommitId::parse(&"1".repeat(40)).unwrap());
        assert_eq!(Vec::from_iter(marks(&revert)), [(task.id, Mark::Reverts)]);
    }
}
