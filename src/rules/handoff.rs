//! The rules about handing on and finishing, and what a handoff means to the chain.

use super::{Finding, Judge};
use crate::format::message::{Route, Status};
use crate::format::settings::{Flow, Require};
use crate::model::ids::{RoleName, Task};
use crate::model::rule::Rule;
use crate::{text, time};

/// A task may go from one role to the same other this often before the operator is asked.
const MAX_HOPS: u32 = 2;

/// Where a git handoff is going.
pub(crate) struct Course<'a> {
    pub(crate) sender: &'a RoleName,
    pub(crate) to: &'a [RoleName],
    pub(crate) status: Status,
    /// Who delegated this task to the sender and waits for it, in a hierarchy.
    pub(crate) delegator: Option<&'a RoleName>,
    /// The sender's depth.
    pub(crate) depth: usize,
}

impl Judge<'_> {
    fn is_earlier(&self, role: &RoleName, than: &RoleName) -> bool {
        self.roster.position(role) < self.roster.position(than)
    }

    pub(crate) fn route(&self, course: &Course) -> Route {
        let Course { sender, to, status, delegator, .. } = course;
        let delegates = self.settings.delegates_of(self.roster, sender);
        match self.settings.flow {
            Flow::Pipeline if *status == Status::Fail && to.iter().all(|role| self.is_earlier(role, sender)) => {
                Route::Rework
            }
            Flow::Pipeline if self.roster.is_last(sender) => Route::Terminal,
            Flow::Hierarchy if to.iter().all(|role| Some(role) == *delegator) => Route::Return,
            Flow::Hierarchy if to.iter().all(|role| delegates.contains(&role) || self.is_earlier(sender, role)) => {
                Route::Delegation
            }
            _ => Route::Forward,
        }
    }

    /// `chain` and `depth`.
    pub(crate) fn course(&self, course: &Course) -> Vec<Finding> {
        let (sender, route) = (course.sender, self.route(course));
        let valid = match (self.settings.flow, route) {
            (_, Route::Rework | Route::Terminal | Route::Return) => return Vec::new(),
            (Flow::Pipeline, _) => Vec::from_iter(self.roster.after(sender).map(|seat| &seat.role)),
            (Flow::Hierarchy, _) => self.settings.delegates_of(self.roster, sender),
        };
        let mut findings = Vec::new();
        let stray: Vec<_> = course.to.iter().filter(|role| !valid.contains(role)).collect();
        if !stray.is_empty() {
            let mut finding =
                Finding::new(Rule::Chain, format!("{sender} may not hand this to {}.", text::join(stray, ", ")));
            if !valid.is_empty() {
                finding =
                    finding.remedy(format!("Write `to: {}` in the draft and send it again.", text::join(valid, ",")));
            }
            findings.push(match course.delegator {
                Some(delegator) => finding
                    .remedy(format!("Return the task: write `to: {delegator}` alone in the draft and send it again.")),
                None if self.settings.flow == Flow::Pipeline => finding.remedy(
                    "To send the work back, address only earlier roles and add --status fail --reason \"why\".",
                ),
                None => finding.remedy(
                    "Nobody waits for a return of this task from you. Run ready_for_next.sh to see what is yours.",
                ),
            });
        }
        let limit = self.settings.max_depth();
        if route == Route::Delegation && course.depth >= limit {
            let cause = format!("this delegation would reach depth {}, and max_depth is {limit}.", course.depth + 1);
            findings.push(Finding::new(Rule::Depth, cause).remedy(match course.delegator {
                Some(delegator) => format!(
                    "Do the work yourself, or return it: `to: {delegator}`, with --status fail --reason \"why\"."
                ),
                None => "Do the work yourself, then run done_with_current.sh.".into(),
            }));
        }
        findings
    }

    /// `hops` is how often the task has gone this way before.
    pub(crate) fn looping(&self, task: &Task, to: &RoleName, hops: u32) -> Option<Finding> {
        let sender = self.role?;
        (hops >= MAX_HOPS).then(|| {
            Finding::new(Rule::Loop, format!("{} has gone from {sender} to {to} {hops} times already.", task.name))
        })
    }

    pub(crate) fn unmerged(&self, sender: &str, commit: &str, merge_only: bool) -> Finding {
        let send_back = if merge_only { "" } else { "send the task back with --status fail --reason \"why\", or " };
        Finding::new(Rule::Unmerged, format!("the commit {commit} from {sender} is not merged into your HEAD."))
            .remedy("Run ready_for_next.sh, which merges it or says what is in the way. Then run this command again.")
            .remedy(format!(
                "If it cannot be merged, {send_back}ask the operator to skip it: pack_dashboard_request.sh clarify FILE"
            ))
    }

    pub(crate) fn uncommitted(&self, path: &str) -> Finding {
        let finding =
            Finding::new(Rule::Uncommitted, "these changes are in no commit, so the handoff would leave them out.");
        Finding { mend: Some("commit -m 'Say what changed'".into()), ..finding.at(path) }
    }

    /// `along_delegation` is true if every recipient is at the other end of an open delegation.
    pub(crate) fn note(&self, along_delegation: bool) -> Option<Finding> {
        let (role, _) = self.own_settings().filter(|(_, own)| !own.notes && !along_delegation)?;
        Some(
            Finding::new(Rule::Note, format!("{role} does not send notes."))
                .remedy("Put instructions into your git_handoff with --brief FILE.")
                .remedy("Ask the operator a question: pack_dashboard_request.sh clarify ./tmp/question.txt"),
        )
    }

    /// `lineage` is that of the task's card, if it has one.
    pub(crate) fn traceable(&self, task: &Task, lineage: Option<&[String]>) -> Option<Finding> {
        let wanted = &self.settings.lineage;
        if lineage.map_or(0, <[String]>::len) >= wanted.len() {
            return None;
        }
        let (name, levels) = (text::quote(&task.name), wanted.join("/"));
        let finding = Finding::new(Rule::Traceable, format!("the task {name} has no card that traces to {levels}."));
        let under = text::quote(&levels.to_uppercase());
        Some(finding.remedy(match lineage {
            Some(_) => format!("Give the card its lineage, then send again: swarmctl task set {name} --under {under}"),
            None => format!("Name an existing card in `task:` (see `swarmctl task list`), or make one, claim it and send again:\nswarmctl task new {name} --under {under}\nready_for_next.sh"),
        }))
    }

    pub(crate) fn check_failed(&self, name: &str, summary: &str, tail: &str) -> Finding {
        Finding::new(Rule::Check, format!("{summary}\n{tail}"))
            .remedy(format!(
                "Fix it and commit; `swarmctl verify {}` runs it again. Then send again.",
                text::quote(name)
            ))
            .remedy("Report it as it is: add --status fail (or partial) --reason \"why\".")
    }

    pub(crate) fn file_required(&self, require: &Require, pattern: &str) -> Finding {
        let finding = Finding::new(Rule::Require, format!("a file matching {pattern} must exist first."));
        Finding { severity: require.severity, ..finding }
            .remedy("Write that file in your worktree, then run the command again.")
    }

    pub(crate) fn pass_required(&self, require: &Require, check: &str) -> Finding {
        let when =
            require.within.map_or("on these files".into(), |within| format!("within the last {}", time::age(within)));
        let finding = Finding::new(Rule::Require, format!("the check '{check}' must have passed {when}."));
        Finding { severity: require.severity, ..finding }
            .remedy(format!("Run it, then run the command again:\nswarmctl verify {}", text::quote(check)))
    }

    /// Finishing without a send, when `next` waits for the work.
    pub(crate) fn forward_required(&self, task: Option<&Task>, next: &RoleName) -> Finding {
        let name = task.map_or("<short-stable-task-name>", |task| &task.name);
        Finding::new(Rule::ForwardRequired, format!("this work has not been handed on, and {next} waits for it.")).remedy(format!(
            "Commit, write these lines to ./tmp/handoff.txt, and run `swarm_handoff.sh ./tmp/handoff.txt`, which also \
             finishes the task. Do so even if nothing changed.\ntype: git_handoff\nto: {next}\npriority: 50\ntask: {name}"
        ))
    }
}
