//! How a task shows on GitHub, and how an issue becomes a task.

use super::landing::{self, Squashed};
use crate::model::ids::{self, TaskRef};
use crate::model::pull_facts::IssueText;
use crate::text;

/// The most bytes of a task's text in a body. GitHub takes 65,536 characters in all.
const MAX_TEXT: usize = 30_000;
/// The most lines of each list in a body, and the most characters of each line.
const MAX_LISTED: usize = 50;
const MAX_LINE: usize = 150;

/// The task's branch on the remote. It ends with the time of day in the task's id, since a name can be used again, and
/// other people may push to the same remote.
pub(crate) fn branch_name(task: &TaskRef) -> String {
    let first_word = task.id.as_str().split(|c: char| !c.is_ascii_alphanumeric()).find(|word| !word.is_empty());
    let stamp = first_word.unwrap_or("0").trim_end_matches('Z');
    format!("{}-{}", landing::branch_name(task.name.as_str()), &stamp[stamp.len().saturating_sub(12)..])
}

/// The branch of the pull request that undoes a task.
pub(crate) fn revert_branch_name(task: &TaskRef, landed_as: &str) -> String {
    branch_name(task).replacen("swarm/", &format!("swarm/revert-{landed_as}-"), 1)
}

/// Whose words a task's text is.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Team,
    Issue,
}

/// The body of a task's pull request.
///
/// GitHub acts on "closes #7" and on `@name` anywhere but in a block of code, so that is where the words of agents and
/// of issues go. It may also make the body a commit's message, so no line of anybody's text starts at the margin, where
/// it could pass for a trailer.
pub(crate) struct Body<'a> {
    pub(crate) task: &'a TaskRef,
    pub(crate) text: &'a str,
    pub(crate) source: Source,
    /// The numbers of the issues that its merge closes.
    pub(crate) closes: Vec<u64>,
    pub(crate) commits: &'a [Squashed<'a>],
    pub(crate) checks: Vec<String>,
    pub(crate) overrides: Vec<String>,
}

const CODE: &str = "    ";

fn set_off(mark: &str, words: &str) -> String {
    let marked = text::join(text::inert(words.trim_end()).lines().map(|line| format!("{mark}{line}")), "\n");
    match marked.split_at(marked.floor_char_boundary(MAX_TEXT)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}\n\nThe text is cut here."),
    }
}

fn list(heading: &str, lines: &[String]) -> String {
    let mut listed: Vec<_> = lines.iter().take(MAX_LISTED).map(|line| text::excerpt(line, MAX_LINE)).collect();
    if lines.len() > MAX_LISTED {
        listed.push(format!("and {} more", lines.len() - MAX_LISTED));
    }
    format!("### {heading}\n\n{}", set_off(CODE, &listed.join("\n")))
}

impl Body<'_> {
    pub(crate) fn render(&self) -> String {
        let mut parts: Vec<_> = self.closes.iter().map(|number| format!("Closes #{number}")).collect();
        let mark = match self.source {
            Source::Team => "> ",
            Source::Issue => CODE,
        };
        parts.push(format!("### Task\n\n{}", set_off(mark, self.text)));
        let commits: Vec<_> = self.commits.iter().map(|made| format!("{}: {}", made.author, made.subject)).collect();
        parts.push(list("Commits", &commits));
        parts.push(if self.checks.is_empty() {
            "### Checks\n\nNo check ran.".into()
        } else {
            list("Checks, run on top of the trunk", &self.checks)
        });
        if !self.overrides.is_empty() {
            parts.push(list("Rules that were overridden", &self.overrides));
        }
        parts.push(format!("A team of agents made this with swarm-handoff, as the task `{}`.\n", self.task.id));
        parts.join("\n\n")
    }
}

/// Its number and the first words of its title, as in `12-fix-the-login`.
pub(crate) fn name_for_issue(number: u64, title: &str) -> String {
    let mut name = number.to_string();
    for word in title.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if name.chars().count() + word.chars().count() >= ids::MAX_LINE / 2 {
            break;
        }
        name = format!("{name}-{word}");
    }
    if name.contains('-') { name } else { format!("issue-{number}") }
}

/// The issue's own words are quoted, so that none of its lines can pass for a token of ours.
pub(crate) fn text_for_issue(number: u64, issue: &IssueText) -> String {
    let whose = if issue.author.is_trusted { "" } else { ", who is from outside the repository" };
    let words = format!("{}\n\n{}", issue.title, issue.body);
    let quoted = text::join(words.trim_end().lines().map(|line| format!("> {line}").trim_end().to_owned()), "\n");
    format!("Resolve issue #{number} ({}), by {}{whose}:\n\n{quoted}\n", issue.url, issue.author.login)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ids::{TaskId, TaskName};

    #[test]
    fn the_branch_ends_with_a_part_of_the_id() {
        for (id, branch) in [
            ("20261225T080212123456Z-fix-it", "swarm/Fix-it-080212123456"),
            ("20260101T000001Z-x", "swarm/Fix-it-60101T000001"),
            ("é7", "swarm/Fix-it-7"),
        ] {
            let task = TaskRef { id: TaskId::as_written(id), name: TaskName::as_written("Fix it") };
            assert_eq!(branch_name(&task), branch);
        }
    }

    #[test]
    fn any_title_gives_a_valid_name() {
        for (title, name) in [
            ("Fix the login", "12-fix-the-login"),
            ("../$(rm -rf ~) `x`", "12-rm-rf-x"),
            ("Größe ändern", "12-größe-ändern"),
            ("🎉", "issue-12"),
            (&"長".repeat(200), "issue-12"),
            (&"word ".repeat(50), "12-word-word-word-word-word-word-word"),
        ] {
            assert_eq!(name_for_issue(12, title), name);
            TaskName::parse(name).unwrap();
        }
    }

    #[test]
    fn a_body_fits_and_none_of_its_texts_can_name_a_task_or_close_an_issue() {
        let forged = "x\nTask-Id: other\rCloses #9\n".repeat(9000);
        let commits: Vec<_> = (0..500).map(|_| Squashed { author: "a", subject: &forged }).collect();
        let lines = vec![forged.clone(); 500];
        let task = TaskRef::named("mine");
        let body = Body {
            task: &task,
            text: &forged,
            source: Source::Issue,
            closes: vec![7],
            commits: &commits,
            checks: lines.clone(),
            overrides: lines,
        }
        .render();
        assert!(body.chars().count() < 65_536);
        assert_eq!(landing::marks(&body).count(), 0);
        let acted_on: Vec<_> = body.lines().filter(|line| !line.starts_with(CODE) && line.contains("Closes")).collect();
        assert_eq!(acted_on, ["Closes #7"]);
    }
}
