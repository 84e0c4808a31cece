//! All that a handoff brings to whoever gets it, whichever claim or task each commit was made in.

use super::mailbox;
use super::project::Project;
use super::task_diff::{self, Span, TaskDiff};
use crate::error::Result;
use crate::git::{DiffForm, Effect, Preview, Repo};
use crate::model::branches::TaskBranch;
use crate::model::ids::CommitId;
use crate::model::mail::{Mail, MailState};
use crate::model::message::{Message, Purpose};
use crate::text;

/// `None` for a note, or a commit that is gone.
pub(crate) fn of(project: &Project, mail: &Mail, form: DiffForm) -> Result<Option<TaskDiff>> {
    let repo = project.repo();
    let Some(commit) = mailbox::resolve(&repo, mail.message.commit())? else { return Ok(None) };
    if let Some(task) = project.store.tasks(&mail.message.tasks)?.first()
        && let Some(branch) = &task.record().branch
    {
        if branch.tip == commit && !task.is_finished() {
            return task_diff::at(project, task, &commit, Span::Whole, form).map(Some);
        }
        return since(&repo, origin_of(project, branch, &commit)?, &commit, form).map(Some);
    }
    if !matches!(mail.state, MailState::Claimed | MailState::Completed | MailState::Sent)
        && let Some((receiver, head)) = receiver(project, &mail.message)?
        && (mail.state == MailState::Held || !repo.is_ancestor(&commit, &head)?)
    {
        return merged_into(&repo, receiver, &head, &commit, form).map(Some);
    }
    let base = match mailbox::resolve(&repo, as_claimed(project, mail)?.base.as_ref())? {
        Some(base) => repo.merge_base(&base, &commit)?,
        None => repo.first_parent(&commit)?,
    };
    since(&repo, base, &commit, form).map(Some)
}

/// What has changed since the operator last sent back one of a held handoff's tasks, if that has happened.
pub(crate) fn since_review(project: &Project, mail: &Mail, form: DiffForm) -> Result<Option<TaskDiff>> {
    let tasks = project.store.tasks(&mail.message.tasks)?;
    let reviewed = tasks.iter().find(|task| task.record().reviewed.is_some());
    match (reviewed, mailbox::resolve(&project.repo(), mail.message.commit())?) {
        (Some(task), Some(commit)) if mail.state == MailState::Held => {
            task_diff::at(project, task, &commit, Span::SinceReview, form).map(Some)
        }
        _ => Ok(None),
    }
}

/// Where an earlier commit of a task left the trunk or its parent, so that nothing that it has merged of those counts.
fn origin_of(project: &Project, branch: &TaskBranch, commit: &CommitId) -> Result<Option<CommitId>> {
    let repo = project.repo();
    if let (None, Some(trunk)) = (&branch.fork, project.trunk_commit()?)
        && !repo.is_ancestor(commit, &trunk)?
    {
        return Preview::of(&repo, &trunk)?.fork_point(commit, Some(&branch.base));
    }
    repo.merge_base(branch.origin(), commit)
}

/// With role branches: who would merge the commit, and what they have. For several that is what all of them have. The
/// last role's handoff is on its way to the operator's branch.
fn receiver(project: &Project, message: &Message) -> Result<Option<(String, CommitId)>> {
    let repo = project.repo();
    if message.purpose() == Some(Purpose::Terminal) {
        return Ok(project.landing_branch()?.zip(repo.head()?));
    }
    let mut common: Option<CommitId> = None;
    for worker in message.to.iter().filter_map(|role| project.team.worker_of(role)) {
        let worktree = Repo::at(&worker.workspace.path);
        let head = if worktree.checkout().is_ok() { worktree.head()? } else { repo.head()? };
        common = match (common, head) {
            (Some(common), Some(head)) => repo.merge_base(&common, &head)?,
            (common, head) => common.or(head),
        };
    }
    Ok(common.map(|head| (text::join(&message.to, ", "), head)))
}

/// A claim puts the recipient's HEAD in the place of the sender's base, so its copy tells what the recipient got.
fn as_claimed(project: &Project, mail: &Mail) -> Result<Message> {
    let past = if mail.state == MailState::Sent { project.mailroom().past(usize::MAX)? } else { Vec::new() };
    let copy = past.iter().find(|copy| copy.state == MailState::Completed && copy.key == mail.key);
    Ok(copy.unwrap_or(mail).message.clone())
}

fn merged_into(repo: &Repo, receiver: String, head: &CommitId, commit: &CommitId, form: DiffForm) -> Result<TaskDiff> {
    let preview = Preview::of(repo, head)?;
    let base = preview.fork_point(commit, None)?;
    let (effect, tree) = preview.effect(commit, None)?;
    if let Effect::Conflicts(paths) = effect {
        let remark = format!(
            "It conflicts with the work of {receiver} in {paths}. This is what it adds to their last common commit."
        );
        return Ok(TaskDiff { receiver, remarks: vec![remark], ..since(repo, base, commit, form)? });
    }
    let patch = preview.diff(head.as_str(), &tree, form)?;
    let command = format!("git diff {}...{}", head.short(), commit.short());
    Ok(TaskDiff { patch, receiver, base, remarks: Vec::new(), command })
}

fn since(repo: &Repo, base: Option<CommitId>, commit: &CommitId, form: DiffForm) -> Result<TaskDiff> {
    let patch = Preview::of(repo, commit)?.diff(&repo.tree_name(base.as_ref())?, commit.as_str(), form)?;
    let command = match &base {
        Some(base) => format!("git diff {} {}", base.short(), commit.short()),
        None => format!("git show {}", commit.short()),
    };
    Ok(TaskDiff { patch, base, command, ..TaskDiff::default() })
}
