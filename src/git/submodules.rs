//! Keeping a worktree's submodules at the commits that it records.
//!
//! Git gives each worktree a clone of its own of each submodule. Ours are cloned from the main checkout's, and fetch
//! from each other, so a commit that one role has made in a submodule reaches the next without a push.

use std::path::{Path, PathBuf};

use super::paths::path_bytes;
use super::run::Git;
use super::{Checkout, Repo};
use crate::error::{Error, Result, tolerate};
use crate::model::ids::CommitId;
use crate::text;

/// One that the index records.
struct Submodule {
    name: String,
    path: String,
    commit: CommitId,
}

impl Repo {
    /// Whether a submodule is set up at this path.
    pub(crate) fn is_submodule(&self, path: &str) -> bool {
        self.file(path).join(".git").exists()
    }

    /// The submodules that have been set up here, at any depth.
    pub(crate) fn submodules(&self) -> Result<Vec<Repo>> {
        let mut all = Vec::new();
        for inner in self.recorded_submodules()?.iter().map(|submodule| Repo::at(&self.file(&submodule.path))) {
            if inner.checkout().is_ok() {
                all.extend(inner.submodules()?);
                all.push(inner);
            }
        }
        Ok(all)
    }

    /// Sets up the submodules that the first of the `donors` has set up, and checks out the commits that the index
    /// records. One that `before` records alike stays where it is, since somebody may have moved it on purpose.
    pub(crate) fn follow_submodules(&self, donors: &[PathBuf], before: Option<&CommitId>) -> Result<()> {
        for submodule in self.recorded_submodules()? {
            let donors: Vec<_> = donors.iter().map(|donor| donor.join(path_bytes(&submodule.path))).collect();
            self.follow(&submodule, &donors, before).map_err(|error| {
                let Submodule { path, commit, .. } = &submodule;
                let git = format!("git -C {}", text::quote(&self.dir().to_string_lossy()));
                Error::failed(format!(
                    "the submodule {path} could not be set to {}: {}",
                    commit.short(),
                    error.message()
                ))
                .hint(format!("Put that right, and run `{git} submodule update --init -- {}`.", text::pathspec(path)))
            })?;
        }
        Ok(())
    }

    fn follow(&self, submodule: &Submodule, donors: &[PathBuf], before: Option<&CommitId>) -> Result<()> {
        let inner = Repo::at(&self.file(&submodule.path));
        if inner.checkout().is_err() {
            match donors.first() {
                Some(main) if Checkout::at(main).is_some() => self.clone_submodule(submodule, main)?,
                _ => return Ok(()),
            }
        }
        // A clone has no index until its first checkout.
        let is_new = !inner.checkout()?.git_dir.join("index").exists();
        let recorded_before = before.map(|before| self.version(before, &submodule.path)).transpose()?.flatten();
        if !is_new && recorded_before.is_some_and(|version| version.id == submodule.commit.as_str()) {
            return Ok(());
        }
        let head = inner.head()?;
        if is_new || head.as_ref() != Some(&submodule.commit) {
            // It may be a commit that only this clone has.
            if let Some(head) = head.filter(|_| !is_new) {
                inner.keep(&format!("left/{head}"), &head)?;
            }
            inner.fetch_commit(&submodule.commit, donors)?;
            let checkout = inner.git_quietly(["checkout", "--quiet", "--detach"]).args(is_new.then_some("--force"));
            checkout.args([submodule.commit.as_str(), "--"]).run()?;
        }
        inner.follow_submodules(donors, None)
    }

    /// Those that are in conflict are left out.
    fn recorded_submodules(&self) -> Result<Vec<Submodule>> {
        if !self.file(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listing = self.git(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..+\.path$"]);
        // The file may hold conflict markers.
        let listed = tolerate(listing.answer(), "read .gitmodules").flatten().unwrap_or_default();
        let named: Vec<_> = listed.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
        if named.is_empty() {
            return Ok(Vec::new());
        }
        let entries = self.git(["ls-files", "-z", "--stage"]).paths(named.iter().map(|(_, path)| path)).fields()?;
        let submodule = |entry: &String| {
            let (commit, path) = entry.strip_prefix("160000 ")?.split_once(" 0\t")?;
            let (key, _) = named.iter().find(|(_, named)| *named == path)?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            Some(Submodule { name: name.into(), path: path.into(), commit: CommitId::parse(commit)? })
        };
        Ok(entries.iter().filter_map(submodule).collect())
    }

    /// A git command that may read the clones on this machine, which git forbids to submodules by default.
    fn git_among_clones(&self) -> Git {
        self.git_quietly(["-c", "protocol.file.allow=always", "-c", "protocol.version=2"])
    }

    /// Clones the main checkout's submodule, and makes it look like a clone of where that came from.
    fn clone_submodule(&self, submodule: &Submodule, main: &Path) -> Result<()> {
        let Submodule { name, path, .. } = submodule;
        let clone = self.git_among_clones().args([format!("--config-env=submodule.{name}.url=SWARMFORGE_SOURCE")]);
        let clone =
            clone.env("SWARMFORGE_SOURCE", main).args(["submodule", "--quiet", "update", "--init", "--checkout"]);
        let cloned = clone.paths([path]).run();
        // It also fails if the main checkout lacks the commit, which is then fetched from elsewhere.
        let inner = Repo::at(&self.file(path));
        if inner.checkout().is_err() {
            return cloned.and_then(|()| inner.checkout().map(drop));
        }
        if let Some(url) = Repo::at(main).git(["config", "remote.origin.url"]).answer()? {
            let fetch = inner.git_among_clones().args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
            fetch.args([main]).args(["+refs/remotes/origin/*:refs/remotes/origin/*"]).run()?;
            inner.git(["config", "remote.origin.url", &url]).run()?;
        }
        Ok(())
    }

    /// Gets a commit from a clone on this machine that has it, or else from the submodule's own remote.
    fn fetch_commit(&self, commit: &CommitId, donors: &[PathBuf]) -> Result<()> {
        if self.has_object(commit)? {
            return Ok(());
        }
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        for donor in donors.iter().filter(|donor| Checkout::at(donor).is_some()) {
            if Repo::at(donor).has_object(commit)? {
                return self.git_among_clones().args(fetch).args([donor]).args([commit.as_str()]).run();
            }
        }
        self.git_quietly(fetch).args(["origin", commit.as_str()]).run()
    }
}
