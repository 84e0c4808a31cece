//! Making one commit of all that a task changed, and finding such commits again.

use std::fs::File;
use std::slice;

use super::history::MAX_ARGUMENTS;
use super::objects::Commit;
use super::repo::Repo;
use super::run::said;
use super::trial::MergedTree;
use crate::error::{Error, IoContext, Result};
use crate::model::ids::{CommitId, OPERATOR};
use crate::text;

impl Repo {
    /// Merges two commits, and touches no worktree, index or ref.
    pub(crate) fn merge_trees(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergedTree> {
        MergedTree::by(self.git(["merge-tree"]), ours, theirs)
    }

    /// A commit with the files of `trunk`, whose merge with a descendant of `base` has `base` in common with it.
    ///
    /// That is `trunk` itself, unless it has been reset or rebased since `base`. A merge with it would then take the
    /// commits that it has dropped for the task's own, and bring them back.
    pub(crate) fn continuing(&self, base: &CommitId, trunk: &CommitId) -> Result<CommitId> {
        if self.is_ancestor(base, trunk)? {
            return Ok(trunk.clone());
        }
        self.commit_tree(&self.commit(trunk)?.tree, &[trunk.clone(), base.clone()], "Follow the rewritten trunk")
    }

    /// A child of `commit` with the files of `before`. To merge it is to revert what lies between the two.
    pub(crate) fn undoing(&self, commit: &CommitId, before: Option<&CommitId>) -> Result<CommitId> {
        self.commit_tree(&format!("{}^{{tree}}", self.tree_name(before)?), slice::from_ref(commit), "Undo")
    }

    /// Commits this tree on top of HEAD as the operator would, with their hooks, name and signature. Returns the
    /// words of a hook that refuses. Git inherits `lock`, so that it stays held if we are killed and git runs on.
    pub(crate) fn commit_as_operator(&self, tree: &str, message: &str, lock: File) -> Result<Option<String>> {
        let mut fill = self.git_quietly(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree]);
        fill.command.stdin(lock.try_clone().on("share a lock for", self.dir())?);
        fill.run()?;
        let git = self.git(["commit", "--quiet", "--cleanup=whitespace", "-m", message]);
        let mut git = git.env("SWARMFORGE_ROLE", OPERATOR);
        git.command.stdin(lock);
        let output = git.output()?;
        // Git exits with 128 for its own trouble, such as a full disk, or the want of a name or a signature.
        match output.status.code() {
            Some(0) => Ok(None),
            Some(1) => Ok(Some(said(&output))),
            _ => Err(Error::failed(format!("git could not make a landing commit.\n  {}", text::hang(&said(&output))))
                .hint("Put right what git reports, then run the command again.")),
        }
    }

    /// Makes `other` the second parent of the next commit, and changes no file.
    pub(crate) fn begin_merge(&self, other: &CommitId) -> Result<()> {
        let options = ["--quiet", "--no-commit", "--no-ff", "--no-verify-signatures", "--allow-unrelated-histories"];
        self.git_quietly(["merge", "--strategy=ours"]).args(options).args([other.as_str()]).run()
    }

    /// Moves the checked-out branch forward to `commit`, or else changes nothing and returns git's words.
    pub(crate) fn fast_forward(
        &self,
        branch: &str,
        commit: &CommitId,
        lock: File,
        sink: &dyn Fn(&str),
    ) -> Result<Option<String>> {
        let mut git = self
            .git_merging_into(Some(branch))
            .args(["merge", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"])
            .args(["--no-verify-signatures", "--quiet", commit.as_str()])
            .env("SWARMFORGE_ROLE", OPERATOR);
        git.command.stdin(lock);
        git.merge_outcome(sink)
    }

    /// The commits of `head`, newest first, that have a line starting with one of `starts`. It looks no further back
    /// than to what all of `since` have in common, unless one of those is gone, as after a prune and a rebase.
    pub(crate) fn commits_with_line(
        &self,
        head: &CommitId,
        starts: &[&str],
        since: &[&CommitId],
    ) -> Result<Vec<Commit>> {
        if since == [head] {
            return Ok(Vec::new());
        }
        let mut are_present = true;
        for commit in since {
            are_present = are_present && self.has_object(commit)?;
        }
        let common = match since {
            _ if !are_present || since.len() > MAX_ARGUMENTS => None,
            [only] if self.is_ancestor(only, head)? => Some(only.to_string()),
            _ => self
                .git(["merge-base", "--octopus", head.as_str()])
                .args(since.iter().map(|id| id.as_str()))
                .answer()?,
        };
        let git = self.git(["rev-list", "--topo-order", "--basic-regexp"]);
        let git = git.args(starts.iter().map(|start| format!("--grep=^{start}"))).args([head.as_str()]);
        git.args(common.map(|common| format!("^{common}")))
            .args(["--"])
            .commits()?
            .iter()
            .map(|id| self.commit(id))
            .collect()
    }
}
