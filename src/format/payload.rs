//! The bodies that the helper writes, so that no agent has to.

use std::path::Path;

use crate::model::ids::CommitId;
use crate::model::message::{Purpose, Sender, Status};
use crate::text;

pub(crate) const OPENING: &str = "Re-read your role and constitution.";
/// The finding of a send at which no check ran.
pub(crate) const NO_CHECK: &str = "no check ran";

/// Evidence is for reading; git has the full lists.
const MAX_LISTED: usize = 200;

pub(crate) fn note(message: &str) -> String {
    format!("{OPENING}\n\n{message}\n")
}

/// Whose layout wins a conflict with a merge-only item, and with any other.
pub(crate) const INBOUND_STRUCTURE: &str =
    "The inbound tree is the structure: where the two disagree, keep its layout and redo your own work on it.";
pub(crate) const OWN_STRUCTURE: &str =
    "Your current tree is the structure: where the two disagree, keep its layout and redo the inbound work on it.";

/// How a handoff's body opens. `structure` is one of the two sentences above.
pub(crate) fn handoff(sender: &Sender, commit: &CommitId, structure: &str) -> String {
    format!(
        "{OPENING}\n\nmerge_and_process.sh {} {}\n\n{structure}\n",
        text::quote(&sender.to_string()),
        commit.short()
    )
}

/// Clients cut long output, and may cut it in the middle.
pub(crate) const MAX_PRINTED: usize = 16_000;

/// What the claimer of a task with a branch of its own reads. `from_sender` is the brief and the evidence.
pub(crate) fn short(reason: Option<&str>, task_text: &str, from_sender: &str) -> String {
    let reason = reason.map(|reason| format!("REASON: {}", text::hang(reason))).unwrap_or_default();
    let parts = [reason.as_str(), task_text, from_sender].map(|part| part.trim_matches('\n'));
    text::join(parts.into_iter().filter(|part| !part.is_empty()), "\n\n") + "\n"
}

/// The start of a payload that is too long to print, and where the whole of it is.
pub(crate) fn cut(payload: &str, file: &Path) -> String {
    let pointer = format!("\n[Cut here. Read the rest in {}]\n", file.display());
    let start = &payload[..payload.floor_char_boundary(MAX_PRINTED.saturating_sub(pointer.len()))];
    format!("{start}{pointer}")
}

/// The checks and the sender's reason, as [`Evidence`] lists them in a body. What a sender adds is indented further.
pub(crate) fn findings_in(body: &str) -> Vec<&str> {
    let listed = body.rsplit_once("\nevidence:\n").map_or("", |(_, listed)| listed);
    listed.lines().map_while(|line| line.strip_prefix("  - ")).collect()
}

/// The sender's own instructions, as [`brief`] has put them into a body.
pub(crate) fn brief_in(body: &str) -> Option<String> {
    let (_, rest) = body.split_once("\nbrief:\n").or(body.strip_prefix("brief:\n").map(|rest| ("", rest)))?;
    Some(text::join(rest.lines().map_while(|line| line.strip_prefix("  ")), "\n"))
}

fn list(name: &str, items: &[String]) -> String {
    let mut lines: String =
        items.iter().take(MAX_LISTED).map(|item| format!("\n  - {}", text::one_line(item))).collect();
    if items.len() > MAX_LISTED {
        lines += &format!("\n  - and {} more", items.len() - MAX_LISTED);
    }
    format!("{name}:{}\n", if items.is_empty() { " none" } else { &lines })
}

/// The sender's own instructions.
pub(crate) fn brief(text: &str) -> String {
    format!("\nbrief:\n  {}\n", text::hang(text.trim()))
}

/// What a delegate needs in order to start.
pub(crate) struct DelegationBrief<'a> {
    pub(crate) id: &'a str,
    /// Who gets the result. In a pipeline nobody does: the work goes on down the chain.
    pub(crate) return_to: Option<&'a str>,
    pub(crate) lineage: Option<String>,
    pub(crate) anchors: Vec<String>,
    pub(crate) scope: String,
    /// Each delegate, with what it may write.
    pub(crate) may_write: Vec<String>,
}

impl DelegationBrief<'_> {
    pub(crate) fn render(&self) -> String {
        let Self { id, return_to, lineage, anchors, scope, may_write } = self;
        let recipient = return_to.unwrap_or("the next role");
        format!(
            "\ndelegation_id: {id}\nlineage: {}\n{}scope: {scope}\nmay_write: {}\n\
             must_return: a git_handoff to {recipient} with the result committed. If it is not all done, add \
             --status fail or --status partial, and --reason TEXT. The helper writes the evidence.\n",
            lineage.as_deref().unwrap_or("none"),
            list("critical_anchors", anchors),
            may_write.join("; "),
        )
    }
}

/// What the helper saw, for whoever reviews the work.
pub(crate) struct Evidence<'a> {
    pub(crate) purpose: Purpose,
    pub(crate) status: Status,
    pub(crate) delegation: Option<&'a str>,
    /// Each check with its result and duration, then the sender's reason.
    pub(crate) findings: Vec<String>,
    pub(crate) subjects: Vec<String>,
    pub(crate) files: Vec<String>,
}

impl Evidence<'_> {
    pub(crate) fn render(&self) -> String {
        let next = match (self.purpose, self.status) {
            (Purpose::Rework, _) => "fix what the reason names, commit, and forward the task again",
            (Purpose::Return, Status::Pass) => {
                "review the result, then pass it up (at the top: finish) or delegate again"
            }
            (Purpose::Return, _) => "read the reason, then delegate again with a new brief or pass the failure up",
            (Purpose::Terminal | Purpose::Copy, _) => "merge, then run done_with_current.sh",
            (Purpose::Forward | Purpose::Delegation, _) => "do your role's part of the task, then hand it on",
        };
        format!(
            "\nstatus: {}\ndelegation_id: {}\n{}{}{}next_action: {next}\n",
            self.status,
            self.delegation.unwrap_or("none"),
            list("evidence", &self.findings),
            list("actions_taken", &self.subjects),
            list("files_modified", &self.files),
        )
    }
}
