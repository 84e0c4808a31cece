//! Taking in the commits that others have added to a finished task: on its branch here, and on the remote.
//!
//! A merge that this takes is pushed. So it is made as a landing commit is, with the user's name, hooks and signature.

use crate::error::Result;
use crate::format::byline;
use crate::model::ids::CommitId;
use crate::model::landing::UnwantedCommits;
use crate::model::pull_request::Merge;
use crate::model::task::Task;
use crate::ops::landing::bench::{Bench, Committed};
use crate::text;
use crate::views::project::Project;
use crate::views::task_refs::HandEdit;

pub(super) enum Joined {
    /// The tip that has them all.
    Tip(CommitId),
    /// A role must resolve what this says, by merging this commit if it is not on the task's own branch.
    Conflict(String, Option<CommitId>),
    /// The operator must see to what this says.
    Stopped(String),
    /// A push would bring back commits that somebody has dropped, as this says.
    Refused(String),
}

pub(super) struct Joining<'a> {
    pub(super) project: &'a Project,
    pub(super) bench: &'a Bench<'a>,
    pub(super) task: &'a Task,
    pub(super) unwanted: UnwantedCommits,
}

impl Joining<'_> {
    /// `head` is where the task's `branch` is on the remote.
    pub(super) fn all(&self, tip: &CommitId, branch: &str, head: Option<&CommitId>) -> Result<Joined> {
        let tip = match HandEdit::of(&self.bench.repo, self.task)? {
            HandEdit::None => tip.clone(),
            HandEdit::Rewritten => return Ok(Joined::Stopped(HandEdit::explain_rewrite(self.task))),
            HandEdit::Added(added) => match self.merge(tip, &added, &added, "the operator's commits")? {
                Joined::Tip(tip) => tip,
                Joined::Conflict(reason, _) => return Ok(Joined::Conflict(reason, None)),
                stopped => return Ok(stopped),
            },
        };
        let joined = head.map_or(Ok(Joined::Tip(tip.clone())), |head| self.remote_commits(&tip, branch, head))?;
        match (joined, self.task.partial_merge()) {
            // After a squash or a rebase, git cannot tell that the trunk has the task's earlier commits. It would miss
            // that the task has since taken some of their changes back.
            (Joined::Tip(tip), Some(Merge { commit, head, .. })) => self.merge(
                &tip,
                commit,
                &self.bench.repo.continuing(head, commit)?,
                "the commits of its merged pull request",
            ),
            (joined, _) => Ok(joined),
        }
    }

    fn remote_commits(&self, tip: &CommitId, branch: &str, head: &CommitId) -> Result<Joined> {
        let repo = self.project.repo();
        let remote = self.project.settings.land.remote();
        repo.fetch_from(remote, head)?;
        let pushed = self.task.unmerged_pull_request().map(|pull| &pull.pushed);
        let is_taken_in = repo.is_ancestor(head, tip)?;
        let side = match pushed {
            Some(pushed) if !repo.is_ancestor(pushed, head)? && !is_taken_in => {
                if self.unwanted == UnwantedCommits::Refuse {
                    return Ok(Joined::Refused(format!(
                        "somebody has rewritten {remote}/{branch}, and the task still has the commits that they dropped. \
                         `land --force` puts its new work on top of their files, and brings those commits back into the history."
                    )));
                }
                repo.continuing(pushed, head)?
            }
            _ => head.clone(),
        };
        self.merge(tip, head, &side, &format!("the commits on {remote}/{branch}"))
    }

    /// `side` has the files of `other`, and a history that gives the right base for a merge with `tip`.
    fn merge(&self, tip: &CommitId, other: &CommitId, side: &CommitId, what: &str) -> Result<Joined> {
        let repo = &self.bench.repo;
        if repo.is_ancestor(other, tip)? {
            return Ok(Joined::Tip(tip.clone()));
        }
        if repo.is_ancestor(tip, other)? {
            return Ok(Joined::Tip(other.clone()));
        }
        let merged = repo.merge_trees(tip, side)?;
        if let Some(paths) = merged.conflict() {
            return Ok(Joined::Conflict(format!("{what} conflict with it in {paths}"), Some(side.clone())));
        }
        self.bench.reset(tip)?;
        repo.begin_merge(other)?;
        let branch = self.task.record().branch.as_ref().map(|branch| branch.name.as_str());
        Ok(match self.bench.commit(tip, &merged.tree, &byline::merge_subject(what, branch))? {
            Committed::As(commit) => Joined::Tip(commit),
            Committed::Refused(said) => {
                Joined::Stopped(format!("a hook refused the merge of {what}. It said:\n{}", text::excerpt(&said, 4000)))
            }
        })
    }
}

/// Why a task may not be pushed, if it is built on commits that the remote has never had, or has dropped.
pub(crate) fn foreign_commits(project: &Project, task: &Task, unwanted: UnwantedCommits) -> Result<Option<String>> {
    let (Some(own), UnwantedCommits::Refuse) = (&task.record().branch, unwanted) else { return Ok(None) };
    let trunk = project.trunk()?;
    let mut public = vec![trunk.commit.clone()];
    public.extend(task.pull_request().map(|pull| pull.pushed.clone()));
    let count = project.repo().commits_between(std::slice::from_ref(&own.base), &public)?.len();
    Ok((count > 0).then(|| {
        format!(
            "it is built on {} that {trunk} lacks, up to {}. Land it once {trunk} has them, or let `land --force` push \
             them with it.",
            text::count(count, "commit"),
            own.base.short()
        )
    }))
}
