//! What a cancelled or recalled task has left in the worktrees, and the steps that take it out.

use std::collections::{BTreeMap, HashSet};

use super::landing::{self, Undo};
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use crate::error::Result;
use crate::git::{Dirty, Repo};
use crate::model::ids::CommitId;
use crate::model::remedy::Remedy;
use crate::model::settings::Before;
use crate::model::task_record::Contribution;
use crate::model::team::Worker;
use crate::store::leftovers::Leftover;
use crate::text;

/// The most paths for one `git clean`, which reads no list from a file. A longer line could be more than a shell can be given.
const MAX_PATHS: usize = 400;

/// What is left in one workspace.
pub(crate) struct Remainder {
    /// What it is, in whole sentences.
    pub(crate) account: String,
    /// To be run in this order.
    pub(crate) steps: Vec<Remedy>,
}

/// The uncommitted files that must go.
#[derive(Default)]
struct Edits {
    to_drop: Vec<Dirty>,
    /// Some of them differ from what a checkpoint has saved.
    are_unsaved: bool,
    /// Files of the worker's present task stand in a revert's way.
    are_in_use: bool,
    /// Files that had edits for the task, and that the worker has changed again for its present one.
    mixed: Vec<String>,
}

/// One for each workspace that still has any of the work.
pub(crate) fn remainders(project: &Project, snapshot: &Snapshot, leftover: &Leftover) -> Result<Vec<Remainder>> {
    let mut remainders = Vec::new();
    for worker in project.team.workspace_owners() {
        let is_busy = |queue: &Queue| queue.worker.workspace.path == worker.workspace.path && !queue.claim.is_empty();
        let workspace = Inspection {
            project,
            worker,
            repo: Repo::at(&worker.workspace.path),
            is_idle: !snapshot.queues.iter().any(is_busy),
        };
        if workspace.repo.checkout().is_ok() {
            remainders.extend(workspace.remainder(leftover)?);
        }
    }
    Ok(remainders)
}

/// A look at one workspace.
struct Inspection<'p> {
    project: &'p Project,
    worker: &'p Worker,
    repo: Repo,
    is_idle: bool,
}

impl Inspection<'_> {
    fn remainder(&self, leftover: &Leftover) -> Result<Option<Remainder>> {
        let unwanted = self.unwanted(&leftover.commits)?;
        let range = range_with(&self.repo, &unwanted)?;
        let undo = Undo::of(&self.repo, &range, &unwanted.iter().collect())?;
        let name = &self.worker.name;
        let git = text::git_in(self.repo.dir());
        let committing_git =
            if self.can_commit_as_itself() { git.clone() } else { format!("SWARMFORGE_ROLE=operator {git}") };
        if undo.is_some() && self.repo.is_reverting()? {
            let account = format!(
                "A revert has stopped in the worktree of {name}. Resolve and `git add` its conflicts first, or give it up \
                 with `git revert --abort`."
            );
            let steps = vec![Remedy::Shell(format!("{committing_git} -c core.editor=true revert --continue"))];
            return Ok(Some(Remainder { account, steps }));
        }

        let edits = self.edits(leftover, undo.as_ref())?;
        let mut sentences = Vec::new();
        let mut steps = Vec::new();
        if !edits.mixed.is_empty() {
            let files = text::excerpt(&edits.mixed.join(", "), 200);
            sentences.push(format!(
                "Its edits to {files} are mixed with the present work of {name}: take them out by hand."
            ));
            steps.push(Remedy::Shell(format!("{git} diff HEAD -- {}", pathspecs(&edits.mixed))));
        }
        if !edits.to_drop.is_empty() {
            sentences
                .push(format!("The worktree of {name} has {}.", text::count(edits.to_drop.len(), "uncommitted file")));
            if edits.are_unsaved {
                steps.push(Remedy::Checkpoint(name.clone()));
            }
            let (untracked, tracked): (Vec<_>, Vec<_>) = edits.to_drop.iter().partition(|file| file.untracked);
            if !tracked.is_empty() {
                let paths: Vec<_> = tracked.iter().map(|file| file.path.as_str()).collect();
                let restore = self.repo.command_on("restore --source=HEAD --staged --worktree", &paths);
                steps.push(Remedy::Shell(format!("{git} {restore}")));
            }
            for some in untracked.chunks(MAX_PATHS) {
                steps.push(Remedy::Shell(format!(
                    "{git} clean -fq -- {}",
                    pathspecs(some.iter().map(|file| &file.path))
                )));
            }
        }
        if let Some(undo) = undo {
            sentences.push(self.count_commits(&undo, &leftover.commits));
            sentences.extend(undo.caution());
            if edits.are_in_use {
                sentences.push(format!("Git will revert only once {name} has committed its present edits."));
            }
            steps.push(Remedy::Shell(undo.command(&committing_git)));
        } else {
            let missing = landing::missing_common_reverts(&self.repo, &range, &self.also_elsewhere(&unwanted)?)?;
            if !missing.is_empty() {
                sentences.push(format!(
                    "The branch of {name} has undone it apart from the others, so a merge could drop the same work if \
                     it is done again."
                ));
                steps.push(Remedy::Shell(landing::merge_command(&committing_git, &missing)));
            }
        }
        Ok((!steps.is_empty()).then(|| Remainder { account: sentences.join(" "), steps }))
    }

    /// What the operator has landed all the same is no longer a worker's to undo.
    fn unwanted(&self, commits: &[Contribution]) -> Result<Vec<CommitId>> {
        let mut unwanted = Vec::new();
        for made in commits {
            unwanted.extend(self.repo.resolve(made.commit.as_str())?);
        }
        if self.repo.dir() != self.project.root() {
            let root = self.project.repo();
            if let Some(landed) = Undo::of(&root, &range_with(&root, &unwanted)?, &unwanted.iter().collect())? {
                unwanted.retain(|commit| !landed.commits.contains(commit));
            }
        }
        Ok(unwanted)
    }

    /// Those of the commits that the history of some other checkout has.
    fn also_elsewhere<'c>(&self, commits: &'c [CommitId]) -> Result<HashSet<&'c CommitId>> {
        let mut found = HashSet::new();
        for other in self.project.worktrees().filter(|other| *other != self.repo.dir()).map(Repo::at) {
            let head = if other.checkout().is_ok() { other.head()? } else { None };
            let Some(head) = head else { continue };
            for commit in commits {
                if self.repo.is_ancestor(commit, &head)? {
                    found.insert(commit);
                }
            }
        }
        Ok(found)
    }

    fn edits(&self, leftover: &Leftover, undo: Option<&Undo>) -> Result<Edits> {
        let here = leftover.edits.iter().filter(|(name, _)| {
            self.project.team.worker(name).is_some_and(|holder| holder.workspace.path == self.worker.workspace.path)
        });
        let saved: BTreeMap<_, _> = here.flat_map(|(_, files)| files).collect();
        let mut edits = Edits::default();
        if saved.is_empty() && undo.is_none() {
            return Ok(edits);
        }
        let reverted: HashSet<_> = undo.iter().flat_map(|undo| &undo.paths).collect();
        for file in self.repo.dirty()? {
            let digest = saved.get(&file.path);
            let is_in_the_way = reverted.contains(&file.path) || (undo.is_some() && file.staged);
            if digest.is_some_and(|digest| **digest == self.repo.hash_file(&file.path)) {
                edits.to_drop.push(file);
            } else if self.is_idle && (is_in_the_way || digest.is_some()) {
                edits.are_unsaved = true;
                edits.to_drop.push(file);
            } else {
                edits.are_in_use |= is_in_the_way;
                if digest.is_some() {
                    edits.mixed.push(file.path);
                }
            }
        }
        Ok(edits)
    }

    fn count_commits(&self, undo: &Undo, made: &[Contribution]) -> String {
        let is_own = |id: &&CommitId| made.iter().any(|made| made.commit == **id && made.role == self.worker.role.name);
        let own = undo.commits.iter().filter(is_own).count();
        let kept = match (own, undo.commits.len() - own) {
            (own, 0) => format!("{} for it", text::count(own, "commit")),
            (0, others) => format!("{} that other roles made for it", text::count(others, "commit")),
            (own, others) => format!("{} for it, and {others} that other roles made", text::count(own, "commit")),
        };
        format!("The branch of {} keeps {kept}.", self.worker.name)
    }

    /// Whether no rule could block the role's revert, and no task would be credited with it.
    fn can_commit_as_itself(&self) -> bool {
        let settings = &self.project.settings;
        let role = &self.worker.role;
        self.is_idle
            && !role.is_orchestrator
            && settings.role(&role.name).writes.is_none()
            && settings.owners().next().is_none()
            && settings.requirements(&role.name, Before::Commit).is_empty()
    }
}

/// A checkout's history from the oldest of these commits on, parents first. They are given oldest first.
fn range_with(repo: &Repo, commits: &[CommitId]) -> Result<Vec<CommitId>> {
    let (Some(head), Some(oldest)) = (repo.head()?, commits.first()) else { return Ok(Vec::new()) };
    repo.commits_between(&[head], repo.first_parent(oldest)?.as_slice())
}

fn pathspecs<'p>(paths: impl IntoIterator<Item = &'p String>) -> String {
    text::join(paths.into_iter().map(|path| text::pathspec(path)), " ")
}

/// The remainders as a command prints them, a few lines each.
pub(crate) fn describe(remainders: &[Remainder]) -> Vec<String> {
    let describe = |remainder: &Remainder| {
        let steps = text::join(remainder.steps.iter().map(|step| format!("\n  {step}")), "");
        format!("{} That work would travel with its next handoff. To undo it:{steps}", remainder.account)
    };
    remainders.iter().map(describe).collect()
}
