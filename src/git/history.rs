//! Questions about ranges of commits, which go to git.

use std::collections::HashSet;

use super::objects::Commit;
use super::repo::{Repo, oid};
use crate::error::Result;
use crate::model::ids::CommitId;

/// The most commits that are put on one command line.
pub(super) const MAX_ARGUMENTS: usize = 2000;

/// For so few commits, a walk of gix's for each is quicker than starting git for one.
const FEW: usize = 8;

/// A range as `git rev-list --stdin` reads it.
fn range(heads: &[CommitId], hidden: &[CommitId]) -> String {
    let heads = heads.iter().map(|id| format!("{id}\n"));
    heads.chain(hidden.iter().map(|id| format!("^{id}\n"))).collect()
}

/// Whether a reflog entry is for making a commit. Git records the command only in these words.
fn makes_a_commit(entry: &str) -> bool {
    let Some((action, detail)) = entry.split_once(':') else { return false };
    let command = action.split_once(' ').map_or(action, |(command, _)| command);
    let commits = ["commit", "cherry-pick", "revert", "am"].contains(&command);
    let replays = ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)"].iter().any(|step| action.ends_with(step));
    (commits || replays || detail.starts_with(" Merge made")) && detail != " fast-forward"
}

impl Repo {
    /// What `heads` reach and `hidden` does not, parents first. A hidden commit may be gone from the repository.
    pub(crate) fn commits_between(&self, heads: &[CommitId], hidden: &[CommitId]) -> Result<Vec<CommitId>> {
        if heads.iter().all(|head| hidden.contains(head)) {
            return Ok(Vec::new());
        }
        self.git(["rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin"])
            .input(range(heads, hidden))
            .commits()
    }

    /// Those of the commits that `head` has. Many take one walk.
    pub(crate) fn reached_by<'c>(
        &self,
        head: &CommitId,
        commits: impl Iterator<Item = &'c CommitId>,
    ) -> Result<HashSet<CommitId>> {
        let mut present = Vec::new();
        for commit in commits {
            if self.has_object(commit)? {
                present.push(commit.clone());
            }
        }
        if present.len() <= FEW {
            let mut reached = HashSet::new();
            for commit in present {
                if self.is_ancestor(&commit, head)? {
                    reached.insert(commit);
                }
            }
            return Ok(reached);
        }
        let beyond: HashSet<_> = self.commits_between(&present, std::slice::from_ref(head))?.into_iter().collect();
        Ok(present.into_iter().filter(|id| !beyond.contains(id)).collect())
    }

    /// Those of the commits whose changes `head` has all of, though in other commits, as after a rebase. Asking is cheapest
    /// with the newest first.
    pub(crate) fn replayed_in<'c>(
        &self,
        head: &CommitId,
        commits: impl Iterator<Item = &'c CommitId>,
    ) -> Result<HashSet<CommitId>> {
        let mut replayed = HashSet::new();
        let mut lacking = HashSet::new();
        for tip in commits {
            if replayed.contains(tip) || lacking.contains(tip) || !self.has_object(tip)? {
                continue;
            }
            let options = ["rev-list", "--topo-order", "--reverse", "--parents", "--right-only", "--cherry-mark"];
            // Each line is `=` if `head` has an equal commit, or else another mark; then the commit and its parents.
            for line in self.git(options).args([format!("{head}...{tip}")]).text()?.lines() {
                let Some((mark, ids)) = line.split_at_checked(1) else { continue };
                let ids: Vec<_> = ids.split(' ').filter_map(CommitId::parse).collect();
                let Some((commit, parents)) = ids.split_first() else { continue };
                // A rebase drops merges.
                let is_there = mark == "=" || parents.len() > 1;
                if is_there && !parents.iter().any(|parent| lacking.contains(parent)) {
                    replayed.insert(commit.clone());
                } else {
                    lacking.insert(commit.clone());
                }
            }
        }
        Ok(replayed)
    }

    /// Whether the index has any file in this folder.
    pub(crate) fn tracks_any(&self, folder: &str) -> Result<bool> {
        Ok(!self.git(["ls-files"]).paths([folder]).text()?.is_empty())
    }

    /// Whether any commit that these revisions reach has changed the file.
    pub(crate) fn has_ever_had(&self, revisions: &[&str], path: &str) -> Result<bool> {
        Ok(!self
            .git(["rev-list", "-1", "--full-history", "--ignore-missing"])
            .args(revisions)
            .paths([path])
            .text()?
            .is_empty())
    }

    pub(crate) fn has_object(&self, commit: &CommitId) -> Result<bool> {
        // gix cannot tell a missing object from one that it fails to read.
        let with_gix = |repo: &gix::Repository| {
            if repo.has_object(oid(commit)?) { Ok(true) } else { Err("the object was not found".into()) }
        };
        self.read(with_gix, || Ok(self.revision(commit.as_str())?.is_some()))
    }

    /// What `heads` reach, and neither `hidden` nor a remote-tracking ref does.
    pub(crate) fn unpushed(&self, heads: &[CommitId], hidden: &[CommitId]) -> Result<HashSet<CommitId>> {
        let git = self.git(["rev-list", "--ignore-missing", "--stdin", "--not", "--remotes"]);
        Ok(git.input(range(heads, hidden)).commits()?.into_iter().collect())
    }

    /// What `head` reaches, and neither `hidden` nor a ref under `prefix` does.
    pub(crate) fn not_under(&self, prefix: &str, head: &CommitId, hidden: &[CommitId]) -> Result<HashSet<CommitId>> {
        let git = self.git(["rev-list", "--ignore-missing", "--stdin", "--not", &format!("--glob={prefix}/*")]);
        Ok(git.input(range(std::slice::from_ref(head), hidden)).commits()?.into_iter().collect())
    }

    /// Commits that this worktree's reflog shows being made, as against fetched or checked out.
    pub(crate) fn made_here(&self) -> Result<HashSet<CommitId>> {
        let log = self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]).text()?;
        let made = log.lines().filter_map(|line| line.split_once(' ')).filter(|(_, entry)| makes_a_commit(entry));
        Ok(made.filter_map(|(id, _)| CommitId::parse(id)).collect())
    }

    /// Commits that these may be replays of: they have the same author and author date.
    pub(crate) fn lookalikes(&self, commits: &[&Commit], also_from: &[CommitId]) -> Result<Vec<Commit>> {
        let Some(oldest) = commits.iter().map(|commit| commit.authored).min() else { return Ok(Vec::new()) };
        let since = format!("--max-age={}", (oldest - 86_400).max(1));
        let git = self.git(["rev-list", "--ignore-missing", "--all", "--reflog", "--no-merges", &since]);
        let listed =
            git.args(["--no-commit-header", "--format=%H %at", "--stdin"]).input(range(also_from, &[])).text()?;
        let dates: HashSet<String> = commits.iter().map(|commit| commit.authored.to_string()).collect();
        let same_date =
            listed.lines().filter_map(|line| line.split_once(' ')).filter(|(_, date)| dates.contains(*date));
        same_date.filter_map(|(id, _)| CommitId::parse(id)).map(|id| self.commit(&id)).collect()
    }

    /// HEAD, and every other commit that a ref points to and that none of the others reaches.
    pub(crate) fn tips(&self) -> Result<Vec<CommitId>> {
        let beyond_head = ["rev-list", "--topo-order", "--parents", "--ignore-missing", "--all", "--not", "HEAD", "--"];
        let listed = self.git(beyond_head).text()?;
        let mut tips = Vec::from_iter(self.head()?);
        let mut reached = HashSet::new();
        // Each line is a commit and its parents, and comes before theirs.
        for mut ids in listed.lines().map(|line| line.split(' ')) {
            tips.extend(ids.next().filter(|id| !reached.contains(id)).and_then(CommitId::parse));
            reached.extend(ids);
        }
        Ok(tips)
    }
}
