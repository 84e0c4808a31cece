//! Saving a worktree under a ref and bringing it back. Both use a private index, and neither uses the stash.

use std::fs;

use jiff::Timestamp;
use serde::Serialize;

use super::pins::KeptRef;
use super::repo::Repo;
use super::scratch::Scratch;
use crate::error::{IoContext, Result, tolerate};
use crate::model::ids::CommitId;
use crate::{text, time};

const CHECKPOINTS: &str = "refs/swarmforge/checkpoints/";

/// A saved worktree.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Checkpoint {
    #[serde(rename = "ref")]
    pub(crate) name: String,
    pub(crate) role: String,
    pub(crate) commit: CommitId,
    pub(crate) at: Timestamp,
    pub(crate) reason: String,
}

impl Repo {
    /// The same worktree with a copy of its index, which lives as long as the folder does.
    fn with_private_index(&self) -> Result<(Repo, Scratch)> {
        let git_dir = self.checkout()?.git_dir;
        let folder = Scratch::new_in(&git_dir).on("write in", &git_dir)?;
        let index = git_dir.join("index");
        let copy = folder.path().join("index");
        if index.try_exists().on("read", &index)? {
            let modified = fs::metadata(&index).and_then(|meta| meta.modified()).on("read", &index)?;
            fs::copy(&index, &copy).on("write", &copy)?;
            // Git distrusts entries as new as the index. A newer copy would make it trust them.
            let file = fs::File::options().write(true).open(&copy).on("write", &copy)?;
            file.set_modified(modified).on("write", &copy)?;
        }
        Ok((self.with_index(copy), folder))
    }

    /// A commit for our own bookkeeping, on no branch.
    pub(crate) fn commit_tree(&self, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
        self.git(["commit-tree"]).commit_of(tree, parents, message)
    }

    /// Stages every file that git does not ignore, and returns the tree. Only for a private index.
    ///
    /// Ignored files go in too where restoring the checkpoint `coming` would replace them.
    fn stage_everything(&self, coming: Option<&CommitId>) -> Result<String> {
        let mut add = self.git_quietly(["add", "--all", "--sparse", "--ignore-errors"]);
        let added = add.output()?;
        // Git cannot add a nested repository that has no commit. Any file that it left out would be lost unsaved.
        let left_out = || self.git(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]).fields();
        if !added.status.success() && left_out()?.iter().any(|path| !path.ends_with('/')) {
            return Err(add.failure(&added));
        }
        if let Some(coming) = coming {
            let absent = ["diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D"];
            let absent = self.git(absent).args([coming.as_str()]).fields()?;
            let in_the_way: Vec<_> = absent.iter().filter_map(|path| self.occupying(path)).collect();
            if !in_the_way.is_empty() {
                self.git_quietly(["add", "--force", "--sparse"]).paths_as_input(in_the_way).run()?;
            }
        }
        let runtime = ["--", ".worktrees", ".swarmforge", ":(exclude).swarmforge/config.toml"];
        self.git_quietly(["rm", "-r", "-f", "--cached", "--sparse", "--quiet", "--ignore-unmatch"])
            .args(runtime)
            .run()?;
        self.git_quietly(["write-tree"]).text()
    }

    /// What is on disk at the path, or the file that stands where a folder above it would.
    pub(super) fn occupying<'p>(&self, path: &'p str) -> Option<&'p str> {
        let is_present = |path: &str| self.file(path).symlink_metadata().is_ok();
        let is_no_folder = |path: &&str| self.file(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.find(is_no_folder).or_else(|| is_present(path).then_some(path))
    }

    /// Saves the commits, the staged and unstaged changes and the untracked files, and returns the ref. `coming` is a
    /// checkpoint that is about to be restored.
    pub(crate) fn checkpoint(
        &self,
        owner: &str,
        reason: &str,
        coming: Option<&CommitId>,
        now: Timestamp,
    ) -> Result<String> {
        let (private, _folder) = self.with_private_index()?;
        let head = Vec::from_iter(self.head()?);
        let mut parents = head.clone();
        // An index with conflicts has no tree; its versions are all in commits.
        let staged = tolerate(private.git_quietly(["write-tree"]).text(), "save what is staged");
        let tree = private.stage_everything(coming)?;
        let committed = match head.first() {
            Some(head) => Some(self.commit(head)?.tree),
            None => None,
        };
        if let Some(staged) = staged
            && staged != tree
            && Some(&staged) != committed.as_ref()
        {
            parents.push(self.commit_tree(&staged, &head, "What was staged")?);
        }
        let commit = self.commit_tree(&tree, &parents, &text::excerpt(reason, 200))?;
        self.keep(&format!("checkpoints/{owner}/{}", time::fine(now)), &commit)
    }

    /// Every checkpoint of the repository, oldest first.
    pub(crate) fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let checkpoint = |KeptRef { name, commit, at, subject }| {
            let role = name.strip_prefix(CHECKPOINTS)?.split('/').next()?.into();
            Some(Checkpoint { name, role, commit, at, reason: subject })
        };
        let mut all: Vec<_> = self.kept_refs(&[CHECKPOINTS])?.into_iter().filter_map(checkpoint).collect();
        all.sort_by(|a, b| a.name.rsplit('/').next().cmp(&b.name.rsplit('/').next()));
        Ok(all)
    }

    /// Makes the files those of the checkpoint. HEAD, the index and other ignored files stay as they are.
    pub(crate) fn restore_files(&self, checkpoint: &CommitId) -> Result<()> {
        let (private, _folder) = self.with_private_index()?;
        let now = private.stage_everything(Some(checkpoint))?;
        private.git_quietly(["read-tree", "-m", "-u", &now, checkpoint.as_str()]).run()
    }
}
