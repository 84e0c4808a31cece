//! Landing with role branches: merging each finished task's commit into the operator's branch.

use super::order::{Order, would_land};
use crate::error::{Error, Result};
use crate::format::byline;
use crate::git::{Effect, Operation, Preview};
use crate::model::ids::{CommitId, CommitRef};
use crate::model::landing::UnwantedCommits;
use crate::model::message::{Message, Purpose};
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::model::team::Actor;
use crate::model::transition::Transition;
use crate::ops::merge::attempt;
use crate::ops::merge::merger::Merger;
use crate::ops::merge::trouble::{Inbound, Trouble};
use crate::ops::sink::Sink;
use crate::ops::{ending, transact};
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::landing::{Cargo, Undo};
use crate::views::project::Project;
use crate::views::revision;
use crate::views::snapshot::Snapshot;
use crate::views::tasks::{self, TaskView};
use crate::views::{leftovers, mailbox};

pub(super) fn land(project: &Project, order: &Order, named: &[Task], say: Sink, sink: Sink) -> Result<()> {
    let repo = project.repo();
    let _deciding = project.store.lock_finished_tasks()?;
    let lock = WorktreeLock::take(project.root())?;
    let merger = Merger { repo: &repo, within: Some((project, &lock)), actor: Actor::Operator, sink };
    if !order.is_dry_run {
        // A run that was killed may have merged, and git may not have cleared up after it.
        merger.recover()?;
    }

    let landing = Landing { project, merger, all: project.store.all_tasks()?, say };
    revision::require_reviewed(project, order.reviewed, &landing.all)?;
    let finished = landing.finished()?;
    let left = if named.is_empty() {
        tasks::name_those_that_left(finished.iter().map(|(_, view)| view), "this branch")
    } else {
        None
    };
    let due = landing.due(finished, named)?;
    match left {
        Some(sentence) if due.is_empty() => say(&format!("Nothing to land. {sentence}")),
        Some(sentence) => say(&sentence),
        None if due.is_empty() && named.is_empty() => {
            say("Nothing to land: no finished task is missing from this branch.");
        }
        None => {}
    }
    for task in named.iter().filter(|task| due.iter().all(|(due, _)| due.key() != task.key())) {
        say(&format!("{} has landed already.", task.name()));
    }

    let mut preview = if order.is_dry_run { Some(Preview::of(&repo, &repo.require_head()?)?) } else { None };
    let mut kept_back = Vec::new();
    for (task, commit) in &due {
        if !order.is_dry_run {
            ending::keep_commit(project, task.key(), commit);
        }
        let cargo = landing.cargo(task, commit)?;
        if cargo.undo.is_some() && order.unwanted == UnwantedCommits::Refuse {
            kept_back.push((*task, commit));
            continue;
        }
        landing.name_cargo(task, &cargo);
        match &mut preview {
            Some(preview) => landing.try_out(preview, task, commit)?,
            None => landing.land(task, commit)?,
        }
    }
    if !order.is_dry_run {
        landing.record_other_landings()?;
        forget_settled_leftovers(project)?;
    }
    landing.refuse(&kept_back)
}

struct Landing<'a> {
    project: &'a Project,
    merger: Merger<'a>,
    /// Every task that there has been, since any of them may have work in a commit.
    all: Vec<Task>,
    say: Sink<'a>,
}

impl Landing<'_> {
    /// The finished tasks, each with git's word on whether this branch has it.
    fn finished(&self) -> Result<Vec<(&Task, TaskView)>> {
        let views = tasks::describe(self.project, &Snapshot::take(self.project)?, &self.all)?;
        Ok(self.all.iter().zip(views).filter(|(task, _)| task.is_finished()).collect())
    }

    /// Which of the finished tasks are to be merged, oldest first. A task that has no commit to merge stops no other.
    fn due<'t>(&self, mut waiting: Vec<(&'t Task, TaskView)>, named: &[Task]) -> Result<Vec<(&'t Task, CommitId)>> {
        waiting.retain(|(task, view)| {
            !view.landed
                && if named.is_empty() {
                    !view.has_left() && task.parent().is_none()
                } else {
                    named.iter().any(|named| named.key() == task.key())
                }
        });
        waiting.sort_by_key(|(_, view)| view.updated);
        let needs_mail = waiting.iter().any(|(_, view)| view.commit.is_none());
        let past = if needs_mail { self.project.mailroom().past(usize::MAX)? } else { Vec::new() };
        let mut due = Vec::new();
        for (task, view) in waiting {
            // A card that SwarmForge finished has no record, but the last role's handoff is among the sent mail.
            let finishes =
                |message: &&Message| message.purpose() == Some(Purpose::Terminal) && message.carries(task.key());
            let sent = past.iter().map(|mail| &mail.message).rfind(finishes).and_then(Message::commit);
            let recorded = view.commit.as_ref().map(CommitRef::full);
            if let Some(commit) = mailbox::resolve(self.merger.repo, recorded.as_ref().or(sent))? {
                due.push((task, commit));
                continue;
            }
            let lack = match &recorded {
                Some(commit) => {
                    format!("the commit of {}, {}, is no longer in this repository", task.name(), commit.short())
                }
                None => format!("no commit is recorded for {}", task.name()),
            };
            if !named.is_empty() {
                let branch = self.project.team.master().workspace.branch();
                return Err(Error::failed(lack).hint(format!("Merge the master's branch yourself: git merge {branch}")));
            }
            if recorded.is_some() {
                (self.merger.sink)(&format!("WARNING land: {lack}, so it is left out."));
            }
        }
        Ok(due)
    }

    fn cargo(&self, task: &Task, commit: &CommitId) -> Result<Cargo<'_>> {
        let repo = self.merger.repo;
        Cargo::of(repo, commit, &repo.require_head()?, std::slice::from_ref(task.key()), &self.all)
    }

    fn name_cargo(&self, task: &Task, cargo: &Cargo) {
        for sentence in cargo.sentences(task.name().as_str()) {
            (self.say)(&sentence);
        }
    }

    fn try_out(&self, preview: &mut Preview, task: &Task, commit: &CommitId) -> Result<()> {
        match preview.merge(commit)? {
            Effect::Conflicts(paths) => Err(Error::failed(format!("{} would conflict in {paths}", task.name()))
                .hint("Nothing was changed. `swarmctl land` stops at that merge, for you to resolve it.")),
            effect => {
                (self.say)(&would_land(task, &effect));
                Ok(())
            }
        }
    }

    fn land(&self, task: &Task, commit: &CommitId) -> Result<()> {
        let repo = self.merger.repo;
        let name = task.name();
        if let Some(operation) = repo.unfinished()?.filter(|operation| *operation != Operation::Merge) {
            return Err(Trouble::Unfinished(operation).explain(repo, name.as_str(), Inbound::Landing));
        }
        let branch = repo.branch()?.ok_or_else(|| {
            Error::refused("the main checkout is on no branch")
                .hint(format!("Run `{} switch BRANCH`, then `swarmctl land`.", text::git_in(repo.dir())))
        })?;
        attempt::merge(&self.merger, commit.as_str(), &format!("task {name}"))
            .map_err(|trouble| trouble.explain(repo, &format!("{name} ({})", commit.short()), Inbound::Landing))?;
        let landed = Transition::Land { commit: commit.clone(), branch: Some(&branch) };
        transact::change(self.project, |tx| tx.apply(task.key(), landed))?;
        (self.say)(&format!("Landed {name} ({}) on {branch}.", commit.short()));
        Ok(())
    }

    /// Fails for those tasks that cancelled work still keeps back. A later task may have brought one along with the
    /// revert of that work.
    fn refuse(&self, kept_back: &[(&Task, &CommitId)]) -> Result<()> {
        let mut refusal = None;
        let mut others = Vec::new();
        for (task, commit) in kept_back {
            let cargo = self.cargo(task, commit)?;
            let Some(undo) = &cargo.undo else { continue };
            // Following one way out changes the next, so only the first is given.
            if refusal.is_some() {
                others.push(task.name());
            } else {
                self.name_cargo(task, &cargo);
                refusal = Some(self.refusal(task, commit, &cargo.cancelled, undo));
            }
        }
        match refusal {
            None => Ok(()),
            Some(refusal) if others.is_empty() => Err(refusal),
            Some(refusal) => Err(refusal.hint(format!(
                "Then run `swarmctl land` again. Cancelled work also keeps back: {}",
                text::join(others, ", ")
            ))),
        }
    }

    fn refusal(&self, task: &Task, commit: &CommitId, cancelled: &[&Task], undo: &Undo) -> Error {
        let name = task.name();
        let git = text::git_in(self.project.root());
        let subject = byline::merge_subject(&format!("task {name}"), Some("this branch"));
        let merge = format!("{git} merge --ff -m {} {}", text::quote(&subject), commit.short());
        let caution = undo.caution().map(|caution| format!(" {caution}")).unwrap_or_default();
        Error::refused(format!(
            "{name} is not landed: it would bring changes of {}, which {} cancelled, in {}",
            text::join(cancelled.iter().map(|task| task.name()), " and "),
            if cancelled.len() > 1 { "were" } else { "was" },
            text::excerpt(&undo.paths.join(", "), 300)
        ))
        .hint(format!("Land it without them.{caution}\n    {merge} && {}", undo.command(&git)))
        .hint(format!("To land them all the same: {} --force", Remedy::Land(name.clone())))
    }

    /// Journals the tasks that reached the branch some other way: with another task, by hand, or in a run that was killed.
    fn record_other_landings(&self) -> Result<()> {
        let branch = self.merger.repo.branch()?;
        for (task, view) in self.finished()? {
            if view.landed
                && task.record().landed_at.is_none()
                && let Some(commit) = view.commit
            {
                transact::change(self.project, |tx| {
                    if tx.store().task(task.key())?.record().landed_at.is_none() {
                        tx.apply(task.key(), Transition::Land { commit, branch: branch.as_deref() })?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

/// Stops looking for cancelled work that is gone from every worktree.
fn forget_settled_leftovers(project: &Project) -> Result<()> {
    let snapshot = Snapshot::take(project)?;
    for leftover in &snapshot.leftovers {
        if leftovers::remainders(project, &snapshot, leftover)?.is_empty() {
            transact::change(project, |tx| {
                tx.forget_leftover(&leftover.task);
                Ok(())
            })?;
        }
    }
    Ok(())
}
