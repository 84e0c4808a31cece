//! Merging, and working out what a merge would do by itself.

use std::fs::{self, File};

use super::change::Change;
use super::hooks::{self, Theirs};
use super::repo::Repo;
use super::run::NO_HOOK_FILES;
use super::trial::Trial;
use crate::atomic;
use crate::error::{IoContext, Result, tolerate};
use crate::model::ids::CommitId;
use crate::model::ids::OPERATOR;

/// The variable that tells our hooks which commit the helper itself is merging.
pub(crate) const MERGE_VARIABLE: &str = "SWARMFORGE_MERGING";

/// The hooks that `git merge` may run.
const MERGE_HOOKS: [&str; 6] = [
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-merge",
    "reference-transaction",
    "post-index-change",
];

/// What git makes of two commits with no help.
#[derive(Debug, Default)]
pub(crate) struct AutoMerge {
    /// The result against the first of the two.
    pub(crate) changes: Vec<Change>,
    pub(crate) conflicted: Vec<String>,
}

impl Repo {
    /// Tries a merge. It leaves no object behind, so it works where git's directory is read-only.
    pub(crate) fn auto_merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<AutoMerge> {
        let trial = Trial::new(self)?;
        let merged = trial.merge(ours, theirs)?;
        Ok(AutoMerge { changes: trial.changes(ours, &merged.tree)?, conflicted: merged.conflicted_under_any_name() })
    }

    /// The commits of the merge that is under way, if one is.
    pub(crate) fn merge_heads(&self) -> Result<Vec<CommitId>> {
        // This file is a list and no ref, so neither git nor gix gives more than its first line.
        let Some(listed) = atomic::read(&self.checkout()?.git_dir.join("MERGE_HEAD"))? else { return Ok(Vec::new()) };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(CommitId::parse).collect())
    }

    /// The branch that is checked out, or `None` on a detached HEAD.
    pub(crate) fn branch(&self) -> Result<Option<String>> {
        let name = self.read(
            |repo| Ok(repo.head_name()?.map(|name| name.to_string())),
            || self.git(["symbolic-ref", "--quiet", "HEAD"]).answer(),
        )?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(String::from)))
    }

    /// Merges exactly this commit, whatever the configuration prefers. Returns git's words if it failed.
    ///
    /// Git inherits `lock`, so that it stays held if we are killed and git runs on.
    pub(crate) fn merge(
        &self,
        commit: &CommitId,
        message: &str,
        actor: &str,
        lock: Option<File>,
        sink: &dyn Fn(&str),
    ) -> Result<Option<String>> {
        let checkout = self.checkout()?;
        let mut git = self.git_merging_into(self.branch()?.as_deref());
        // The message has its byline already, so our shims would only be started to find nothing to forward to.
        let theirs = Theirs::of(&checkout);
        if hooks::is_installed(&checkout) && !MERGE_HOOKS.iter().any(|name| theirs.has(name)) {
            git = git.args(["-c", NO_HOOK_FILES]);
        }
        git = git
            .args(["merge", "--ff", "--commit", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-edit"])
            .args(["--strategy=ort", "--no-stat", "--no-log", "--no-verify-signatures", "--cleanup=whitespace"])
            .args(["-m", message, commit.as_str()])
            .env("SWARMFORGE_ROLE", actor)
            .env(MERGE_VARIABLE, commit.as_str());
        // An agent that has amended the first commit would otherwise never merge anything again.
        git = git.args((actor != OPERATOR).then_some("--allow-unrelated-histories"));
        if let Some(lock) = lock {
            git.command.stdin(lock);
        }
        git.merge_outcome(sink)
    }

    /// Forgets a merge that was cut short, and makes these paths what HEAD has. Other files stay as they are.
    pub(crate) fn undo_merge(&self, paths: &[String]) -> Result<()> {
        self.git_quietly(["merge", "--quit"]).run()?;
        if paths.is_empty() {
            return Ok(());
        }
        let head = self.require_head()?;
        self.git_quietly(["reset", "--quiet", "HEAD"]).paths_as_input(paths).run()?;
        let mut tracked = Vec::new();
        for path in paths {
            let file = self.file(path);
            if self.version(&head, path)?.is_some() {
                tracked.push(path.clone());
            } else if file.symlink_metadata().is_ok_and(|meta| !meta.is_dir()) {
                fs::remove_file(&file).on("remove", &file)?;
            }
        }
        if tracked.is_empty() {
            return Ok(());
        }
        self.git_quietly(["checkout", "--quiet", "--ignore-skip-worktree-bits", "HEAD"]).paths_as_input(tracked).run()
    }

    /// Gives up a merge that has conflicts. Save the worktree first.
    pub(crate) fn abort_merge(&self) -> Result<()> {
        self.refresh_index()?;
        self.git_quietly(["merge", "--abort"]).run()
    }

    /// Updates the index's file times. Otherwise `git reset` refuses a file that was only touched.
    fn refresh_index(&self) -> Result<()> {
        self.git_quietly(["update-index", "-q", "--unmerged", "--refresh"]).answer()?;
        Ok(())
    }

    /// The commit that is being cherry-picked, if one is.
    pub(crate) fn cherry_picked(&self) -> Result<Option<CommitId>> {
        let with_gix = |repo: &gix::Repository| {
            let Some(mut picked) = repo.try_find_reference("CHERRY_PICK_HEAD")? else { return Ok(None) };
            Ok(CommitId::parse(&picked.peel_to_id()?.to_string()))
        };
        self.read(with_gix, || self.revision("CHERRY_PICK_HEAD"))
    }

    /// What starts a comment in a commit message. The setting has two names, and the last one that is set counts.
    pub(crate) fn comment_prefix(&self) -> Result<String> {
        // Before 2.45, git does not know the second name.
        let keys = if self.git_version()? < [2, 45] { r"^core\.commentchar$" } else { r"^core\.comment(char|string)$" };
        let listed = self.git(["config", "-z", "--get-regexp", keys]).answer()?.unwrap_or_default();
        let last = listed.split('\0').filter_map(|setting| setting.split_once('\n')).next_back();
        Ok(last.map(|(_, prefix)| prefix).filter(|prefix| *prefix != "auto").unwrap_or("#").to_owned())
    }

    fn git_version(&self) -> Result<[u32; 2]> {
        let printed = self.git(["version"]).text()?;
        let mut numbers = printed.split([' ', '.']).filter_map(|word| word.parse().ok());
        Ok([(); 2].map(|()| numbers.next().unwrap_or(0)))
    }

    /// Moves the branch back. Git refuses if that would lose a local change.
    pub(crate) fn rewind(&self, commit: &CommitId) -> Result<()> {
        self.refresh_index()?;
        let reset = self.git(["reset", "--quiet", "--keep", commit.as_str()]).run();
        // Git changes the files before the branch, so they are put back if the branch would not move.
        if reset.is_err() {
            tolerate(self.git_quietly(["read-tree", "-m", "-u", commit.as_str(), "HEAD"]).run(), "put the index back");
            tolerate(self.git_quietly(["checkout-index", "--all", "--quiet"]).run(), "put the files back");
        }
        reset
    }
}
