//! Moving the trunk to a commit that has passed, and nowhere else.

use std::path::Path;

use crate::error::{Error, Result, tolerate};
use crate::git::{RefMove, Repo, branch_ref};
use crate::model::ids::CommitId;
use crate::model::team::Actor;
use crate::ops::merge::merger::Merger;
use crate::ops::sink::Sink;
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::project::Project;
use crate::views::trunk::Trunk;

/// How often one candidate is built again because the trunk has moved under it.
pub(crate) const MAX_REBUILDS: usize = 10;

pub(crate) fn keeps_moving(trunk: &str) -> Error {
    Error::failed(format!(
        "{trunk} has moved during each of {MAX_REBUILDS} runs of the checks, so nothing was landed on it"
    ))
    .hint("Run the command again when nobody is committing there.")
}

pub(crate) enum Advance {
    Done,
    /// It is no longer where the commit was built on.
    TrunkHasMoved,
    /// Its checkout cannot take the commit, and is untouched.
    Obstructed(Error),
}

/// Clears up after a fast-forward that was killed.
pub(crate) fn recover(project: &Project, trunk: &Trunk, sink: Sink) -> Result<()> {
    let Some(worktree) = project.repo().worktree_of(&trunk.name)? else { return Ok(()) };
    let lock = WorktreeLock::take(&worktree)?;
    let repo = Repo::at(&worktree);
    Merger { repo: &repo, within: Some((project, &lock)), actor: Actor::Operator, sink }.recover()
}

/// What keeps the trunk's checkout, if it has one, from taking this commit.
pub(crate) fn obstruction(project: &Project, trunk: &Trunk, commit: &CommitId) -> Result<Option<Error>> {
    match project.repo().worktree_of(&trunk.name)? {
        Some(worktree) => obstruction_in(&worktree, trunk, commit),
        None => Ok(None),
    }
}

fn obstruction_in(worktree: &Path, trunk: &Trunk, commit: &CommitId) -> Result<Option<Error>> {
    let repo = Repo::at(worktree);
    let place = format!("{}, where {} is checked out", worktree.display(), trunk.name);
    if let Some(operation) = repo.unfinished()? {
        let error = Error::failed(format!("a {operation} is under way in {place}. Nothing was touched there."));
        return Ok(Some(error.hint(format!("{} Then land again.", operation.ways_out(&repo)))));
    }
    let merger = Merger { repo: &repo, within: None, actor: Actor::Operator, sink: &|_| {} };
    let paths = merger.obstacles(&trunk.commit, commit)?;
    if paths.is_empty() {
        return Ok(None);
    }
    let paths = text::excerpt(&paths.join(", "), 500);
    let error = Error::failed(format!("local files are in the way in {place}: {paths}. Nothing was touched there."));
    Ok(Some(error.hint("Commit them, move them aside or put them back as they were. Then land again.")))
}

/// Moves the trunk from where `trunk` has it to a descendant of that.
pub(crate) fn advance(project: &Project, trunk: &Trunk, commit: &CommitId, sink: Sink) -> Result<Advance> {
    let main = project.repo();
    let has_moved = || Ok::<_, Error>(main.branch_tip(&trunk.name)?.as_ref() != Some(&trunk.commit));
    let Some(worktree) = main.worktree_of(&trunk.name)? else {
        let forward =
            RefMove { name: branch_ref(&trunk.name), from: Some(trunk.commit.clone()), to: Some(commit.clone()) };
        return match main.move_refs(&[forward]) {
            Ok(()) => Ok(Advance::Done),
            Err(_) if has_moved()? => Ok(Advance::TrunkHasMoved),
            Err(error) => Err(error),
        };
    };

    let lock = WorktreeLock::take(&worktree)?;
    let repo = Repo::at(&worktree);
    if has_moved()? {
        return Ok(Advance::TrunkHasMoved);
    }
    if let Some(error) = obstruction_in(&worktree, trunk, commit)? {
        return Ok(Advance::Obstructed(error));
    }
    // The operator may have switched to another branch this instant.
    if repo.branch()?.as_ref() != Some(&trunk.name) {
        return Ok(Advance::TrunkHasMoved);
    }
    let merger = Merger { repo: &repo, within: Some((project, &lock)), actor: Actor::Operator, sink };
    merger.clear_leaving_submodules(&trunk.commit, commit)?;
    lock.mark_merge(&trunk.commit, commit)?;
    let complaint = repo.fast_forward(&trunk.name, commit, lock.share()?, sink)?;
    let head = repo.require_head()?;
    if head != trunk.commit {
        let has_it = repo.is_ancestor(commit, &head)?;
        // A git that fails after it has moved the branch was killed, and may have left its locks.
        if has_it && complaint.is_some() {
            merger.recover()?;
        }
        merger.follow_submodules(&trunk.commit);
        lock.clear_merge()?;
        return Ok(if has_it { Advance::Done } else { Advance::TrunkHasMoved });
    }
    // It saves the files before it puts them back, since the operator may have edited one just now.
    tolerate(merger.recover(), "back out of a failed fast-forward");
    let said = complaint.unwrap_or_else(|| "git reported success, yet it has not moved".into());
    Err(Error::failed(format!("{} could not be moved in {}:\n  {}", trunk.name, worktree.display(), text::hang(&said)))
        .hint("Put right what git reports, then land again."))
}

/// Fast-forwards the operator's own branch to the remote's trunk. No task depends on that.
pub(crate) fn follow_remote(project: &Project, sink: Sink) -> Result<()> {
    let repo = project.repo();
    let remote = project.trunk()?;
    recover(project, &remote, sink)?;
    let Some(commit) = repo.branch_tip(&remote.name)? else { return Ok(()) };
    // `status` tells of one that has commits of its own.
    if commit == remote.commit || !repo.is_ancestor(&commit, &remote.commit)? {
        return Ok(());
    }
    let own = Trunk { name: remote.name.clone(), commit, remote: None };
    match advance(project, &own, &remote.commit, sink) {
        Ok(Advance::Done) => sink(&format!("{own} is fast-forwarded to {remote} ({}).", remote.commit.short())),
        Ok(Advance::TrunkHasMoved) => {}
        Ok(Advance::Obstructed(error)) | Err(error) => {
            sink(&format!("NOTICE: {own} stays behind {remote}: {}", error.message()));
        }
    }
    Ok(())
}
