//! Saving a worktree under a ref and bringing it back. Both use a private index, and neither uses the stash.

use std::fs;

use jiff::Timestamp;
use serde::Serialize;

use super::Repo;
use super::scratch::Scratch;
use crate::error::{Error, IoContext, Result};
use crate::model::ids::CommitId;
use crate::{text, time};

const CHECKPOINTS: &str = "refs/swarmforge/checkpoints/";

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
        let (index, copy) = (git_dir.join("index"), folder.path().join("index"));
        if let Ok(modified) = fs::metadata(&index).and_then(|meta| meta.modified()) {
            fs::copy(&index, &copy).on("write", &copy)?;
            // Git distrusts entries as new as the index. A newer copy would make it trust them.
            fs::File::options()
                .write(true)
                .open(&copy)
                .and_then(|file| file.set_modified(modified))
                .on("write", &copy)?;
        }
        Ok((Repo { index: Some(copy), ..Repo::at(&self.dir) }, folder))
    }

    fn commit_tree(&self, tree: &str, parents: &[CommitId], message: &str) -> Result<Vec<CommitId>> {
        let mut git = self.git(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        for who in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{who}_NAME"), "swarm-handoff").env(&format!("GIT_{who}_EMAIL"), "");
        }
        git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()])).commits()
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
    fn occupying<'p>(&self, path: &'p str) -> Option<&'p str> {
        let found = |path: &str| self.file(path).symlink_metadata().ok();
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.find(|folder| found(folder).is_some_and(|meta| !meta.is_dir())).or_else(|| found(path).map(|_| path))
    }

    /// Saves the commits, the staged and unstaged changes and the untracked files, and returns the ref. `coming` is a
    /// checkpoint that is about to be restored.
    pub(crate) fn checkpoint(&self, owner: &str, reason: &str, coming: Option<&CommitId>) -> Result<String> {
        let (private, _folder) = self.with_private_index()?;
        let head = Vec::from_iter(self.head()?);
        let mut parents = head.clone();
        // An index with conflicts has no tree; its versions are all in commits.
        let staged = private.git_quietly(["write-tree"]).text().ok();
        let tree = private.stage_everything(coming)?;
        let committed = head.first().map(|head| self.commit(head)).transpose()?.map(|commit| commit.tree);
        if let Some(staged) = staged.filter(|staged| *staged != tree && Some(staged) != committed.as_ref()) {
            parents.extend(self.commit_tree(&staged, &head, "What was staged")?);
        }
        let commit = self.commit_tree(&tree, &parents, &text::excerpt(reason, 200))?;
        let commit = commit.first().ok_or_else(|| Error::failed("git made no commit for the checkpoint"))?;
        self.keep(&format!("checkpoints/{owner}/{}", time::fine(Timestamp::now())), commit)
    }

    /// Oldest first.
    pub(crate) fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let format = "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)";
        let checkpoint = |line: &str| {
            let [name, commit, at, reason] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
            Some(Checkpoint {
                name: name.into(),
                role: name.strip_prefix(CHECKPOINTS)?.split('/').next()?.into(),
                commit: CommitId::parse(commit)?,
                at: Timestamp::from_second(at.parse().ok()?).ok()?,
                reason: reason.into(),
            })
        };
        let mut all: Vec<_> =
            self.git(["for-each-ref", format, CHECKPOINTS]).text()?.lines().filter_map(checkpoint).collect();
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
