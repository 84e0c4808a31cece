//! Merging, and working out what a merge would do by itself.

use std::fs::{self, File};
use std::path::Path;

use super::hooks::forward::Theirs;
use super::objects::{RAW, parse_raw};
use super::run::{said, split_fields};
use super::scratch::Scratch;
use super::{Change, Repo, hooks};
use crate::error::{IoContext, Result};
use crate::model::ids::CommitId;

/// Tells our hooks that the commit being made is the helper's own merge of the commit in this variable.
pub(crate) const MERGE_VARIABLE: &str = "SWARMFORGE_MERGING";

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
    /// Against the first of the two.
    pub(crate) changes: Vec<Change>,
    pub(crate) conflicted: Vec<String>,
}

impl Repo {
    /// Leaves no object behind, so it works where git's directory is read-only.
    pub(crate) fn auto_merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<AutoMerge> {
        let state = self.dir.join(".swarmforge");
        let objects =
            Scratch::new_in(&state).or_else(|_| Scratch::new_in(&std::env::temp_dir())).on("write in", &state)?;
        let alternates = objects.path().join("info/alternates");
        let real = self.checkout()?.common.join("objects");
        fs::create_dir(objects.path().join("info"))
            .and_then(|()| fs::write(&alternates, real.as_os_str().as_encoded_bytes()))
            .on("write", &alternates)?;
        let git = |args: &[&str]| self.git(args).env("GIT_OBJECT_DIRECTORY", objects.path());

        let options =
            ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let mut merge = git(&options).args([ours.as_str(), theirs.as_str()]);
        let output = merge.output()?;
        // Exit status 1 means a conflict, and also a bad revision. Only the first prints a tree.
        let fields = split_fields(&output.stdout);
        let Some((tree, conflicted)) = fields.split_first().filter(|(tree, _)| CommitId::parse(tree).is_some()) else {
            return Err(merge.failure(&output));
        };
        let changes = parse_raw(&git(&["diff-tree", "-r"]).args(RAW).args([ours.as_str(), tree]).fields()?);
        // A file in a directory's way is listed as `name~<commit>`, and is resolved under its own name.
        let unsuffixed =
            conflicted.iter().filter_map(|path| path.rsplit_once('~')).filter(|(_, id)| CommitId::parse(id).is_some());
        let conflicted = unsuffixed.map(|(path, _)| path.to_owned()).chain(conflicted.iter().cloned()).collect();
        Ok(AutoMerge { changes, conflicted })
    }

    /// The commits of the merge that is under way, if one is.
    pub(crate) fn merge_heads(&self) -> Result<Vec<CommitId>> {
        let listed = fs::read_to_string(self.checkout()?.git_dir.join("MERGE_HEAD")).unwrap_or_default();
        Ok(listed.lines().filter_map(CommitId::parse).collect())
    }

    /// `None` on a detached HEAD.
    pub(crate) fn branch(&self) -> Result<Option<String>> {
        let name = self.read(
            |repo| Some(repo.head_name().ok()?.map(|name| name.to_string())),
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
    ) -> Result<Option<String>> {
        let checkout = self.checkout()?;
        // The message has its byline already, so our shims would only be started to find nothing to forward to.
        let theirs = Theirs::of(&checkout);
        let only_ours = hooks::is_installed(&checkout) && !MERGE_HOOKS.iter().any(|name| theirs.has(name));
        let mut git = if only_ours { self.git_quietly([""; 0]) } else { self.git([""; 0]) };
        if let Some(branch) = self.branch()? {
            git = git.args([format!("--config-env=branch.{branch}.mergeOptions=SWARMFORGE_EMPTY")]);
        }
        git = git
            .args(["merge", "--ff", "--commit", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-edit"])
            .args(["--strategy=ort", "--no-stat", "--no-log", "-m", message, commit.as_str()])
            .env("SWARMFORGE_EMPTY", "")
            .env("SWARMFORGE_ROLE", actor)
            .env(MERGE_VARIABLE, commit.as_str());
        if let Some(lock) = lock {
            git.command.stdin(lock);
        }
        let output = git.output()?;
        Ok((!output.status.success()).then(|| said(&output)))
    }

    /// Forgets a merge that was cut short, and makes these paths what HEAD has. Other files stay as they are.
    pub(crate) fn undo_merge(&self, paths: &[String]) -> Result<()> {
        self.git_quietly(["merge", "--quit"]).run()?;
        if paths.is_empty() {
            return Ok(());
        }
        let head = self.require_head()?;
        let git = |args: &[&str], paths: &[String]| self.git_quietly(args).paths_as_input(paths).run();
        git(&["reset", "--quiet", "HEAD"], paths)?;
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
            Ok(())
        } else {
            git(&["checkout", "--quiet", "--ignore-skip-worktree-bits", "HEAD"], &tracked)
        }
    }

    /// Gives up a merge that has conflicts. Save the worktree first.
    pub(crate) fn abort_merge(&self) -> Result<()> {
        self.refresh_index()?;
        self.git_quietly(["merge", "--abort"]).run()
    }

    /// `git reset` takes a file that was only touched for one with changes, and refuses.
    fn refresh_index(&self) -> Result<()> {
        self.git_quietly(["update-index", "-q", "--unmerged", "--refresh"]).answer().map(drop)
    }

    /// The commit that is being cherry-picked, if one is.
    pub(crate) fn cherry_picked(&self) -> Result<Option<CommitId>> {
        let fast = |repo: &gix::Repository| {
            Some(CommitId::parse(
                fs::read_to_string(repo.git_dir().join("CHERRY_PICK_HEAD")).unwrap_or_default().trim(),
            ))
        };
        self.read(fast, || self.revision("CHERRY_PICK_HEAD"))
    }

    /// What starts a comment in a commit message.
    pub(crate) fn comment_prefix(&self) -> Result<String> {
        Ok(self
            .git(["config", "core.commentChar"])
            .answer()?
            .filter(|prefix| prefix != "auto")
            .unwrap_or_else(|| "#".into()))
    }

    /// The lock files that a git killed in mid-merge can leave here.
    pub(crate) fn lock_files(&self) -> Result<Vec<std::path::PathBuf>> {
        let checkout = self.checkout()?;
        let own =
            ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"].map(|name| checkout.git_dir.join(name));
        let branch = self.branch()?.map(|branch| checkout.common.join(format!("refs/heads/{branch}.lock")));
        // A merge takes this one for an instant, to delete AUTO_MERGE. Whoever holds it for long is writing a new file.
        let is_packing = checkout.common.join("packed-refs.new").exists();
        let shared = (!is_packing).then(|| checkout.common.join("packed-refs.lock"));
        Ok(own.into_iter().chain(branch).chain(shared).filter(|lock| Path::exists(lock)).collect())
    }

    /// Moves the branch back. Git refuses if that would lose a local change.
    pub(crate) fn rewind(&self, commit: &CommitId) -> Result<()> {
        self.refresh_index()?;
        // It changes the files before the branch, so they are put back if the branch would not move.
        let put_back = |_: &_| {
            let _ = self.git_quietly(["read-tree", "-m", "-u", commit.as_str(), "HEAD"]).run();
            let _ = self.git_quietly(["checkout-index", "--all", "--quiet"]).run();
        };
        self.git(["reset", "--quiet", "--keep", commit.as_str()]).run().inspect_err(put_back)
    }
}
