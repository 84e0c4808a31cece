//! `merge_and_process`: merge one commit. It also works outside a project.

use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::model::claim::Claim;
use crate::model::team::Actor;
use crate::ops::merge::attempt;
use crate::ops::merge::merger::Merger;
use crate::ops::merge::trouble::Inbound;
use crate::ops::sink::Sink;
use crate::ops::workspace::OpenWorkspace;
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::identity;
use crate::views::project::Project;

pub(crate) fn merge(sender: &str, commit: &str, sink: Sink) -> Result<()> {
    let dir = Project::current_dir()?;
    let project = Project::root_around(&dir).map(|root| Project::open(&root)).transpose()?;
    let checkout = Checkout::around(&dir).next().ok_or_else(|| {
        Error::failed(format!("{} is not in a git repository", dir.display()))
            .hint("Change to your worktree, then run the command again.")
    })?;
    let what = format!("{} {}", text::one_line(sender), text::one_line(commit));
    let mut lock = None;
    if let Some(project) = &project {
        project.store.refuse_beside_swarmforge()?;
        if let Ok(worker) = identity::worker(project) {
            return as_worker(
                &OpenWorkspace::open(project, worker, sink)?,
                &project.mailroom().claim(worker)?,
                commit,
                &what,
            );
        }
        lock = Some(WorktreeLock::take(&checkout.top)?);
    }
    let repo = Repo::at(&checkout.top);
    let merger = Merger { repo: &repo, within: project.as_ref().zip(lock.as_ref()), actor: Actor::Operator, sink };
    match attempt::merge(&merger, commit, &what) {
        Ok(_) => Ok(()),
        Err(trouble) => Err(trouble.explain(&repo, &what, Inbound::Work)),
    }
}

fn as_worker(workspace: &OpenWorkspace, claim: &Claim, commit: &str, what: &str) -> Result<()> {
    if let Some(commit) = workspace.repo.resolve(commit)? {
        workspace.refuse_other_tasks(claim, &commit)?;
    }
    let merged = workspace.merge(commit, what);
    let mut inbound = Inbound::Work;
    for message in claim.messages() {
        if let Some(own) = message.inbound().into_iter().find(|own| own.as_str().starts_with(commit)) {
            workspace.note_merge(message, &own, &merged)?;
            inbound = OpenWorkspace::describe(message, &own).1;
            break;
        }
    }
    merged.map(drop).map_err(|trouble| trouble.explain(&workspace.repo, what, inbound))
}
