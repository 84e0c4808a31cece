//! Who merges, and where.

use crate::error::Result;
use crate::git::{Change, Repo};
use crate::model::ids::CommitId;
use crate::model::team::Actor;
use crate::ops::sink::Sink;
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::project::Project;

pub(crate) struct Merger<'a> {
    pub(crate) repo: &'a Repo,
    /// The project, with the worktree's lock. Outside a project we keep no files.
    pub(crate) within: Option<(&'a Project, &'a WorktreeLock)>,
    pub(crate) actor: Actor<'a>,
    pub(crate) sink: Sink<'a>,
}

impl Merger<'_> {
    pub(super) fn lock(&self) -> Option<&WorktreeLock> {
        self.within.map(|(_, lock)| lock)
    }

    /// Makes way for a merge that removes, moves or replaces a submodule.
    pub(crate) fn clear_leaving_submodules(&self, head: &CommitId, commit: &CommitId) -> Result<()> {
        if self.within.is_some() && self.repo.has_submodule_clones() {
            self.repo.clear_leaving_submodules(&self.effect(head, commit)?, self.sink)?;
        }
        Ok(())
    }

    /// Brings along the submodules that a merge into `before` has moved. The merge stands even if this fails.
    pub(crate) fn follow_submodules(&self, before: &CommitId) {
        if let Some((project, _)) = self.within
            && let Err(error) = project.follow_submodules(self.repo, Some(before))
        {
            let ways_out = error.hints.join(" ");
            (self.sink)(&format!(
                "WARNING {}\n{ways_out} Until then, `git commit -a` would undo its change.",
                text::hang(&error.message())
            ));
        }
    }

    /// Removes the mark that says that a merge is running.
    pub(super) fn clear_mark(&self) -> Result<()> {
        self.lock().map_or(Ok(()), WorktreeLock::clear_merge)
    }

    /// What merging the commit would change in the worktree.
    pub(super) fn effect(&self, head: &CommitId, commit: &CommitId) -> Result<Vec<Change>> {
        if self.repo.is_ancestor(head, commit)? {
            self.repo.diff(Some(head), commit)
        } else {
            Ok(self.repo.auto_merge(head, commit)?.changes)
        }
    }
}
