//! What a cancelled or recalled task has left in the worktrees, and the steps that take it out.

use std::collections::{BTreeMap, HashSet};

use super::landing::Undo;
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use crate::error::Result;
use crate::git::{Dirty, Repo};
use crate::model::ids::CommitId;
use crate::model::remedy::Remedy;
use crate::model::settings::Before;
use crate::model::task::Contribution;
use crate::model::team::Worker;
use crate::store::leftovers::Leftover;
use crate::text;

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
        let undo = self.undo(&leftover.commits)?;
        let edits = self.edits(leftover, undo.as_ref())?;
        let name = &self.worker.name;
        let git = format!("git -C {}", text::quote(&self.repo.dir().to_string_lossy()));
        let mut sentences = Vec::new();
        let mut steps = Vec::new();
        if !edits.to_drop.is_empty() {
            sentences
                .push(format!("The worktree of {name} has {}.", text::count(edits.to_drop.len(), "uncommitted file")));
            if edits.are_unsaved {
                steps.push(Remedy::Checkpoint(name.clone()));
            }
            let (untracked, tracked): (Vec<_>, Vec<_>) = edits.to_drop.iter().partition(|file| file.untracked);
            for (command, files) in [("restore --source=HEAD --staged --worktree", tracked), ("clean -fq", untracked)] {
                if !files.is_empty() {
                    let paths = text::join(files.iter().map(|file| text::pathspec(&file.path)), " ");
                    steps.push(Remedy::Shell(format!("{git} {command} -- {paths}")));
                }
            }
        }
        if let Some(undo) = undo {
            sentences.push(self.count_commits(&undo, &leftover.commits));
            sentences.extend(undo.caution());
            if edits.are_in_use {
                sentences.push(format!("Git will revert only once {name} has committed its present edits."));
            }
            let identity = if self.can_commit_as_itself() { "" } else { "SWARMFORGE_ROLE=operator " };
            steps.push(Remedy::Shell(format!("{identity}{git} {}", undo.revert())));
        }
        Ok((!steps.is_empty()).then(|| Remainder { account: sentences.join(" "), steps }))
    }

    /// What the operator has landed all the same is no longer a worker's to undo.
    fn undo(&self, commits: &[Contribution]) -> Result<Option<Undo>> {
        let mut unwanted = Vec::new();
        for made in commits {
            unwanted.extend(self.repo.resolve(made.commit.as_str())?);
        }
        if self.repo.dir() != self.project.root()
            && let Some(landed) = in_effect(&self.project.repo(), &unwanted)?
        {
            unwanted.retain(|commit| !landed.commits.contains(commit));
        }
        in_effect(&self.repo, &unwanted)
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
            } else if is_in_the_way {
                edits.are_in_use = true;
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

/// What a checkout's HEAD still has of these commits, which are given oldest first.
fn in_effect(repo: &Repo, unwanted: &[CommitId]) -> Result<Option<Undo>> {
    let (Some(head), Some(oldest)) = (repo.head()?, unwanted.first()) else { return Ok(None) };
    let range = repo.commits_between(&[head], repo.first_parent(oldest)?.as_slice())?;
    Undo::of(repo, &range, &unwanted.iter().collect())
}

/// The remainders as a command prints them, a few lines each.
pub(crate) fn describe(remainders: &[Remainder]) -> Vec<String> {
    let describe = |remainder: &Remainder| {
        let steps = text::join(remainder.steps.iter().map(|step| format!("\n  {step}")), "");
        format!("{} That work would travel with its next handoff. To undo it:{steps}", remainder.account)
    };
    remainders.iter().map(describe).collect()
}
