//! The rules about handing on and finishing.

use super::judge::{Finding, Judge};
use super::report::COMMIT_THE_REST;
use crate::model::delegation::Delegation;
use crate::model::flow::{Course, DueHandoff, WayBack};
use crate::model::ids::{CommitId, RoleName};
use crate::model::message::{Message, Purpose};
use crate::model::rule::Rule;
use crate::model::settings::Require;
use crate::model::task::Task;
use crate::{text, time};

/// A task may go from one role to the same other this often before the operator is asked.
const MAX_HOPS: u32 = 2;

impl Judge<'_> {
    /// `chain` and `depth`.
    pub(crate) fn course(&self, course: Course) -> Vec<Finding> {
        Vec::from_iter(self.out_of_chain(course).into_iter().chain(self.too_deep(course)))
    }

    fn out_of_chain(&self, course: Course) -> Option<Finding> {
        let allowed = self.chain.allowed_recipients(course);
        let strays: Vec<_> = course.to.iter().filter(|role| !allowed.contains(role)).collect();
        if strays.is_empty() {
            return None;
        }
        let cause = format!("{} may not hand this to {}.", course.sender.name, text::join(strays, ", "));
        let mut finding = Finding::new(Rule::Chain, cause);
        if !allowed.is_empty() {
            let to = text::join(allowed, ",");
            finding = finding.remedy(if self.has_draft {
                format!("Write `to: {to}` in the draft and send it again.")
            } else {
                format!("Send it again with --to {to}")
            });
        }
        Some(finding.remedy(match self.chain.way_back(course) {
            WayBack::ReturnTo(delegator) if !self.has_draft => {
                format!("Return the task: send it again with --to {delegator}")
            }
            WayBack::ReturnTo(delegator) => {
                format!("Return the task: write `to: {delegator}` alone in the draft and send it again.")
            }
            WayBack::Rework => {
                "To send the work back, address only earlier roles and add --status fail --reason \"why\".".into()
            }
            WayBack::Operator => {
                "No role before you is on this task's route. To leave it to the operator: swarm_handoff.sh --next --status fail --reason \"why\"".into()
            }
            WayBack::Nowhere => {
                "Nobody waits for a return of this task from you. Run ready_for_next.sh to see what is yours.".into()
            }
        }))
    }

    fn too_deep(&self, course: Course) -> Option<Finding> {
        let limit = self.chain.team.max_depth;
        let depth = self.chain.depth(course.owed);
        if self.chain.purpose(course) != Purpose::Delegation || depth < limit {
            return None;
        }
        let cause = format!("this delegation would reach depth {}, and max_depth is {limit}.", depth + 1);
        Some(Finding::new(Rule::Depth, cause).remedy(match self.chain.way_back(course) {
            WayBack::ReturnTo(delegator) => {
                format!("Do the work yourself, or return it: `to: {delegator}`, with --status fail --reason \"why\".")
            }
            WayBack::Rework | WayBack::Operator | WayBack::Nowhere => {
                "Do the work yourself, then run done_with_current.sh.".into()
            }
        }))
    }

    pub(crate) fn looping(&self, task: &Task, to: &RoleName) -> Option<Finding> {
        let (sender, _) = self.own_settings()?;
        let hops = task.hops(sender, to);
        (hops >= MAX_HOPS).then(|| {
            Finding::new(Rule::Loop, format!("{} has gone from {sender} to {to} {hops} times already.", task.name()))
        })
    }

    pub(crate) fn unmerged(&self, message: &Message, commit: &CommitId) -> Finding {
        if message.start.as_ref().is_some_and(|start| start.tip == *commit) {
            return self.dropped_tip(commit);
        }
        let sender = match &message.start {
            Some(start) if start.parent.as_ref() == Some(commit) => "the parent task".to_owned(),
            Some(_) => "the trunk or the operator".to_owned(),
            None => message.from.to_string(),
        };
        let commit = commit.short();
        let send_back =
            if message.is_merge_only { "" } else { "send the task back with --status fail --reason \"why\", or " };
        Finding::new(Rule::Unmerged, format!("the commit {commit} from {sender} is not merged into your HEAD."))
            .remedy("Run ready_for_next.sh, which merges it or says what is in the way. Then run this command again.")
            .remedy(format!(
                "If it cannot be merged, {send_back}ask the operator to skip it: pack_dashboard_request.sh clarify FILE"
            ))
    }

    pub(crate) fn dropped_tip(&self, tip: &CommitId) -> Finding {
        let cause =
            format!("your HEAD has lost the task's tip, {}, as after a reset, a rebase or an amend.", tip.short());
        Finding::new(Rule::Unmerged, cause).remedy(
            "Run ready_for_next.sh, which merges it again. \
             Undo earlier work with new commits: they are all squashed when the task lands.",
        )
    }

    pub(crate) fn untracked(&self, path: &str) -> Finding {
        if path.ends_with('/') {
            let finding =
                Finding::new(Rule::Uncommitted, "these are repositories of their own, which no handoff carries.");
            return finding
                .at(path)
                .remedy("Move them to ./tmp/. One that the task needs must be added with `git submodule add`.");
        }
        let finding =
            Finding::new(Rule::Uncommitted, "these new files are in no commit, so the handoff would leave them out.");
        Finding { mend: Some("add".into()), is_new_file: true, ..finding.at(path) }.remedy(
            "If they are no part of the task, delete them or move them to ./tmp/. \
             What a build makes belongs in .gitignore.",
        )
    }

    pub(crate) fn uncommitted(&self, path: &str) -> Finding {
        let finding =
            Finding::new(Rule::Uncommitted, "these changes are in no commit, so the handoff would leave them out.");
        Finding { mend: Some(COMMIT_THE_REST.into()), ..finding.at(path) }
    }

    /// A note between the two ends of an open delegation is always allowed.
    pub(crate) fn note(&self, to: &[RoleName], open: &[Delegation]) -> Option<Finding> {
        let (role, own) = self.own_settings()?;
        let is_linked = |other| open.iter().any(|open| open.involves(role) && open.involves(other));
        if own.notes || to.iter().all(is_linked) {
            return None;
        }
        Some(
            Finding::new(Rule::Note, format!("{role} does not send notes."))
                .remedy("Put instructions into your git_handoff with --brief FILE.")
                .remedy("Ask the operator a question: pack_dashboard_request.sh clarify ./tmp/question.txt"),
        )
    }

    /// For a task without subtasks, on any way but a return.
    pub(crate) fn traceable(&self, task: &Task, owed: Option<&Delegation>) -> Option<Finding> {
        let (role, _) = self.own_settings()?;
        let wanted = &self.settings.lineage;
        if task.record().lineage.len() >= wanted.len() || task.is_at_home_with(role) {
            return None;
        }
        let name = text::quote(task.name().as_str());
        let levels = wanted.join("/");
        let mut finding =
            Finding::new(Rule::Traceable, format!("the task {name} has no card that traces to {levels}."));
        if task.card().is_some() && self.chain.taker_of_subtasks(role, owed).is_some() {
            let part = wanted.get(task.record().lineage.len() + 1).map_or("task", String::as_str);
            finding = finding.remedy(format!(
                "Split it, with this command for each {part}. Then send again.\nswarmctl task new NAME --parent {name} --text \"what is wanted\""
            ));
        }
        if !self.settings.leaves_lineage_open(task) {
            return Some(finding);
        }
        let under = text::quote(&levels.to_uppercase());
        Some(finding.remedy(match task.card() {
            Some(_) => format!("Give the card its lineage, then send again: swarmctl task set {name} --under {under}"),
            None => format!("Name an existing card in `task:` (see `swarmctl task list`), or make one, claim it and send again:\nswarmctl task new {name} --under {under}\nready_for_next.sh"),
        }))
    }

    /// For a return that says `pass`, with no change and no check behind it.
    pub(crate) fn no_evidence(&self) -> Finding {
        let finding =
            Finding::new(Rule::Evidence, "this return says `pass`, and nothing was changed or checked for it.")
                .remedy("Commit the work, then send again.");
        let finding = if self.settings.checks.is_empty() {
            finding
        } else {
            finding.remedy("If nothing needed changing, show that. Then send again.\nswarmctl verify")
        };
        finding.remedy("If it is not done, say so: add --status fail (or partial) --reason \"why\".")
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
        Finding { severity: require.severity, ..finding }.remedy(if require.wants_commit() {
            "Write that file in your worktree and commit it, then run the command again."
        } else {
            "Write that file in your worktree, then run the command again."
        })
    }

    pub(crate) fn pass_required(&self, require: &Require, check: &str) -> Finding {
        let when =
            require.within.map_or("on these files".into(), |within| format!("within the last {}", time::age(within)));
        let finding = Finding::new(Rule::Require, format!("the check '{check}' must have passed {when}."));
        Finding { severity: require.severity, ..finding }
            .remedy(format!("Run it, then run the command again:\nswarmctl verify {}", text::quote(check)))
    }

    /// Finishing without a send, when a role waits for the work.
    pub(crate) fn forward_required(&self, awaited: &DueHandoff) -> Finding {
        let next = &awaited.by;
        if self.chain.team.has_task_branches() {
            let cause = "this work has not been handed on, so the task would go no further.";
            // A delegate's next role may be another than the one that waits.
            let to = if self.chain.flow.has_returns() { format!("--to {next}") } else { "--next".to_owned() };
            return Finding::new(Rule::ForwardRequired, cause)
                .remedy(format!("Commit, then hand it on. Do so even if nothing changed.\nswarm_handoff.sh {to}"));
        }
        let finding =
            Finding::new(Rule::ForwardRequired, format!("this work has not been handed on, and {next} waits for it."));
        let name = awaited.task.as_ref().map_or("<short-stable-task-name>", |task| task.name.as_str());
        finding.remedy(format!(
            "Commit, write these lines to ./tmp/handoff.txt, and run `swarm_handoff.sh ./tmp/handoff.txt`, which also \
             finishes the task. Do so even if nothing changed.\ntype: git_handoff\nto: {next}\npriority: 50\ntask: {name}"
        ))
    }
}
