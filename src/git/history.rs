//! Questions about ranges of commits, which always go to git.

use std::collections::HashSet;
use std::io::Read;

use super::Repo;
use super::objects::{Commit, oid};
use crate::error::Result;
use crate::model::ids::CommitId;

fn range(heads: &[CommitId], hidden: &[CommitId]) -> String {
    let heads = heads.iter().map(|id| format!("{id}\n"));
    heads.chain(hidden.iter().map(|id| format!("^{id}\n"))).collect()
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

    /// Those of the commits that HEAD has, in one walk however many they are.
    pub(crate) fn reached_by_head<'c>(&self, commits: impl Iterator<Item = &'c CommitId>) -> Result<HashSet<CommitId>> {
        let exists = |id| {
            self.read(|repo| repo.has_object(oid(id)?).then_some(true), || Ok(self.revision(id.as_str())?.is_some()))
        };
        let present: Vec<_> = commits.filter(|id| exists(id).unwrap_or(false)).cloned().collect();
        let beyond: HashSet<_> = self.commits_between(&present, &[self.require_head()?])?.into_iter().collect();
        Ok(present.into_iter().filter(|id| !beyond.contains(id)).collect())
    }

    /// The part of that range that no remote-tracking ref reaches.
    pub(crate) fn unpushed(&self, heads: &[CommitId], hidden: &[CommitId]) -> Result<HashSet<CommitId>> {
        let git = self.git(["rev-list", "--ignore-missing", "--stdin", "--not", "--remotes"]);
        Ok(git.input(range(heads, hidden)).commits()?.into_iter().collect())
    }

    /// Commits that this worktree's reflog shows being made, as against fetched or checked out.
    pub(crate) fn made_here(&self) -> Result<HashSet<CommitId>> {
        let log = self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]).text()?;
        let made = |line: &str| {
            let (id, entry) = line.split_once(' ')?;
            let (action, detail) = entry.split_once(':')?;
            let makes = ["commit", "cherry-pick", "revert", "am"].contains(&action.split(' ').next()?)
                || ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)"]
                    .iter()
                    .any(|step| action.ends_with(step))
                || detail.starts_with(" Merge made");
            CommitId::parse(id).filter(|_| makes && detail != " fast-forward")
        };
        Ok(log.lines().filter_map(made).collect())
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

    /// Every commit that a ref or HEAD points to, without those that another of them reaches anyway.
    pub(crate) fn tips(&self) -> Result<Vec<CommitId>> {
        let mut tips = self.git(["rev-list", "--no-walk", "--all"]).commits()?;
        if tips.len() <= 2000 {
            tips = self.git(["merge-base", "--independent"]).args(tips.iter().map(CommitId::as_str)).commits()?;
        }
        Ok(tips)
    }

    /// A unified diff for people to read.
    pub(crate) fn patch(&self, old: Option<&CommitId>, new: &CommitId, limit: usize) -> Result<(String, bool)> {
        let options = ["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-color"];
        let mut git = self.git(options).args([&self.tree_name(old)?, new.as_str()]);
        let piped = git.command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null());
        let Ok(mut child) = piped.spawn() else { return git.text().map(|patch| (patch, false)) };
        let mut patch = Vec::new();
        let read = child.stdout.take().map(|stdout| stdout.take(limit as u64 + 1).read_to_end(&mut patch));
        let cut = patch.len() > limit;
        // Closing the pipe has told git to stop, so only a whole diff has an exit status that matters.
        if !child.wait().is_ok_and(|status| status.success() || cut) || !matches!(read, Some(Ok(_))) {
            git.run()?;
        }
        patch.truncate(limit);
        Ok((String::from_utf8_lossy(&patch).into_owned(), cut))
    }
}
