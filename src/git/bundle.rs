//! Commits on their way between two machines: making a bundle, taking one in, and what no bundle can carry.

use std::fs;
use std::slice;

use super::change::Version;
use super::repo::Repo;
use super::run::said;
use super::scratch::Scratch;
use crate::error::{Error, IoContext, Result};
use crate::model::ids::CommitId;
use crate::text;

/// Git bundles only what has a ref. These are set anew for each bundle, and keep its commits until the next.
const OUTGOING: &str = "refs/swarmforge/outgoing";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

impl Repo {
    /// A bundle of what `wanted` reach and `known` do not. It is empty if there is nothing of that kind. Only one may
    /// be made at a time.
    pub(crate) fn bundle(&self, wanted: &[CommitId], known: &[CommitId]) -> Result<Vec<u8>> {
        let new = self.commits_between(wanted, known)?;
        let tips = new.iter().filter(|commit| wanted.contains(commit));
        let refs: Vec<_> = tips.enumerate().map(|(index, tip)| (format!("{OUTGOING}/{index}"), Some(tip))).collect();
        if refs.is_empty() {
            return Ok(Vec::new());
        }
        self.set_refs(refs.clone())?;
        let mut range: String = refs.iter().map(|(name, _)| format!("{name}\n")).collect();
        range.extend(self.present(known)?.iter().map(|commit| format!("^{commit}\n")));
        self.git_quietly(["bundle", "create", "--quiet", "-", "--stdin"]).input(range).bytes()
    }

    /// Takes in a bundle, after which these commits must be here with all that they need. No ref moves.
    pub(crate) fn unbundle(&self, bundle: &[u8], wanted: &[CommitId]) -> Result<()> {
        if bundle.is_empty() {
            let ids: String = wanted.iter().map(|commit| format!("{commit}^{{commit}}\n")).collect();
            let mut walk = self.git(["rev-list", "--quiet", "--objects", "--stdin", "--not", "--all"]).input(ids);
            let is_whole = wanted.is_empty() || walk.output()?.status.success();
            return if is_whole { Ok(()) } else { Err(Error::refused("it names a commit that it does not bring")) };
        }
        let common = self.checkout()?.common;
        let scratch = Scratch::new_in(&common).on("write in", &common)?;
        let file = scratch.path().join("bundle");
        fs::write(&file, bundle).on("write", &file)?;
        let options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        // Each bundle becomes a pack, and many packs slow every read. At a hub where nobody commits, only the maintenance
        // that this fetch starts will join them.
        let fetch = self.git_quietly(["-c", "protocol.file.allow=always", "fetch"]);
        let output = fetch.args(options).args([&file]).args(wanted.iter().map(CommitId::as_str)).output()?;
        if !output.status.success() {
            return Err(Error::refused(format!("its bundle cannot be used: {}", text::excerpt(&said(&output), 300))));
        }
        wanted.iter().try_for_each(|commit| self.commit(commit).map(drop))
    }

    /// A few commits from all along this one's history, by which two clones find what they have in common.
    pub(crate) fn landmarks(&self, head: &CommitId) -> Result<Vec<CommitId>> {
        let line = self.git(["rev-list", "--first-parent", head.as_str()]).commits()?;
        let is_landmark = |index: usize| (index + 1).is_power_of_two() || index + 1 == line.len();
        Ok(line.iter().enumerate().filter(|(index, _)| is_landmark(*index)).map(|(_, id)| id.clone()).collect())
    }

    pub(crate) fn is_shallow(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--is-shallow-repository"]).text()? == "true")
    }

    /// Those of the commits that are here, each once.
    pub(crate) fn present(&self, commits: &[CommitId]) -> Result<Vec<CommitId>> {
        let mut present = Vec::new();
        for commit in commits {
            if !present.contains(commit) && self.has_object(commit)? {
                present.push(commit.clone());
            }
        }
        Ok(present)
    }

    /// The first path at which the commits up to `head` bring in an LFS file or a submodule's commit that `known` do
    /// not have there. Its object lies outside the repository.
    pub(crate) fn first_outside_object(&self, head: &CommitId, known: &[CommitId]) -> Result<Option<String>> {
        for id in self.commits_between(slice::from_ref(head), known)? {
            let parents = self.commit(&id)?.parents;
            let changes = self.diff(parents.first(), &id)?;
            for change in &changes {
                let Some(new) = &change.new else { continue };
                let is_moved = changes.iter().any(|other| other.old.as_ref() == Some(new));
                if !is_moved
                    && self.points_outside(new)?
                    && !self.is_in_any(parents.iter().chain(known), &change.path, new)?
                {
                    return Ok(Some(change.path.clone()));
                }
            }
        }
        Ok(None)
    }

    fn points_outside(&self, version: &Version) -> Result<bool> {
        Ok(version.is_submodule() || self.contents(version)?.starts_with(LFS_POINTER))
    }

    fn is_in_any<'c>(
        &self,
        commits: impl Iterator<Item = &'c CommitId>,
        path: &str,
        version: &Version,
    ) -> Result<bool> {
        for commit in commits {
            if self.version(commit, path)?.as_ref() == Some(version) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
