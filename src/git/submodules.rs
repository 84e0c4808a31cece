//! Keeping a worktree's submodules at the commits that it records.
//!
//! Git gives each worktree a clone of its own of each submodule. Ours are cloned from the main checkout's, and fetch
//! from each other, so a commit that one role has made in a submodule reaches the next without a push.

use std::fs;
use std::path::{Path, PathBuf};

use super::change::{Change, Version};
use super::paths::path_bytes;
use super::run::Git;
use super::{Checkout, Repo};
use crate::error::IoContext;
use crate::error::{Error, Result, tolerate};
use crate::model::ids::CommitId;
use crate::text;

/// The folder in a worktree's git directory that has the clones of its submodules.
pub(super) const CLONES: &str = "modules";

/// One that the index records.
struct Submodule {
    name: String,
    path: String,
    commit: CommitId,
    /// It is in conflict, and `commit` is the inbound side's.
    is_in_conflict: bool,
}

impl Submodule {
    /// The git directory of that worktree's clone. It stays when the worktree goes to a commit without the submodule.
    fn clone_in(&self, worktree: &Path) -> Option<PathBuf> {
        let set_up = Checkout::at(&worktree.join(path_bytes(&self.path))).map(|inner| inner.git_dir);
        set_up
            .or_else(|| Some(Checkout::at(worktree)?.git_dir.join(CLONES).join(&self.name)).filter(|dir| dir.is_dir()))
    }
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

    /// Sets up the submodules that the first of the `donors` has set up or has yet to hear of, and checks out the commits
    /// that the index records. One that `before` records alike stays where it is: somebody may have moved it on purpose.
    pub(crate) fn follow_submodules(&self, donors: &[PathBuf], before: Option<&CommitId>) -> Result<()> {
        for submodule in self.recorded_submodules()? {
            self.follow(&submodule, donors, before).map_err(|error| {
                let Submodule { path, commit, .. } = &submodule;
                let git = text::git_in(self.dir());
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
        let clones: Vec<_> = donors.iter().filter_map(|donor| submodule.clone_in(donor)).collect();
        let recorded_before = before.map(|before| self.version(before, &submodule.path)).transpose()?.flatten();
        if inner.checkout().is_err() {
            let Some((main, source)) = donors.first().map(|main| Repo::at(main)).zip(clones.first()) else {
                return Ok(());
            };
            let main_knows_it = match main.head()? {
                _ if main.dir() == self.dir() => before.is_none() || recorded_before.is_some(),
                Some(head) => main.version(&head, &submodule.path)?.is_some(),
                None => false,
            };
            // The operator has chosen to do without it.
            if main_knows_it && !main.is_submodule(&submodule.path) {
                return Ok(());
            }
            self.clone_submodule(submodule, source)?;
        }
        if submodule.is_in_conflict {
            return inner.fetch_commit(&submodule.commit, &clones);
        }
        // A clone has no index until its first checkout.
        let is_new = !inner.checkout()?.git_dir.join("index").exists();
        if !is_new && recorded_before.is_some_and(|version| version.id == submodule.commit.as_str()) {
            return Ok(());
        }
        let head = inner.head()?;
        if is_new || head.as_ref() != Some(&submodule.commit) {
            // It may be a commit that only this clone has.
            if let Some(head) = head
                && !is_new
            {
                inner.keep(&format!("left/{head}"), &head)?;
            }
            inner.fetch_commit(&submodule.commit, &clones)?;
            let checkout = inner.git_quietly(["checkout", "--quiet", "--detach"]).args(is_new.then_some("--force"));
            checkout.args([submodule.commit.as_str(), "--"]).run()?;
        }
        let inner_donors = donors.iter().map(|donor| donor.join(path_bytes(&submodule.path)));
        inner.follow_submodules(&inner_donors.filter(|donor| Checkout::at(donor).is_some()).collect::<Vec<_>>(), None)
    }

    /// Whether git keeps the clone of any submodule for this worktree.
    pub(crate) fn has_submodule_clones(&self) -> bool {
        self.checkout().is_ok_and(|checkout| checkout.git_dir.join(CLONES).is_dir())
    }

    /// Empties the submodules that these changes remove, move or replace. Git would leave their files where they are, and
    /// the next `git add -A` would bring them back.
    pub(crate) fn clear_leaving_submodules(&self, changes: &[Change], sink: &dyn Fn(&str)) -> Result<()> {
        let is_one = |version: &Option<Version>| version.as_ref().is_some_and(Version::is_submodule);
        let leaving = changes.iter().filter(|change| is_one(&change.old) && !is_one(&change.new));
        leaving
            .filter(|change| self.is_submodule(&change.path))
            .try_for_each(|change| self.set_aside(&change.path, sink))
    }

    /// Empties the submodules whose clones are gone. Git can do nothing in a worktree that has one.
    pub(crate) fn clear_broken_submodules(&self, sink: &dyn Fn(&str)) -> Result<()> {
        let is_broken = |path: &&String| self.is_submodule(path) && Checkout::at(&self.file(path)).is_none();
        let recorded = self.recorded_submodules()?;
        recorded
            .iter()
            .map(|submodule| &submodule.path)
            .filter(is_broken)
            .try_for_each(|path| self.set_aside(path, sink))
    }

    fn set_aside(&self, path: &str, sink: &dyn Fn(&str)) -> Result<()> {
        let folder = self.file(path);
        let drafts = self.file("tmp");
        let move_files = || {
            fs::create_dir_all(&drafts)?;
            let aside = tempfile::Builder::new().prefix("submodule-").tempdir_in(&drafts)?.keep();
            fs::rename(&folder, &aside)?;
            fs::create_dir(&folder).map(|()| aside)
        };
        let aside = move_files().on("move", &folder)?;
        sink(&format!("NOTICE: the old files of the submodule {path} are moved to {}", aside.display()));
        Ok(())
    }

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
            let (commit, rest) = entry.strip_prefix("160000 ")?.split_once(' ')?;
            let (stage, path) = rest.split_once('\t').filter(|(stage, _)| ["0", "3"].contains(stage))?;
            let (key, _) = named.iter().find(|(_, named)| *named == path)?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            Some(Submodule {
                name: name.into(),
                path: path.into(),
                commit: CommitId::parse(commit)?,
                is_in_conflict: stage == "3",
            })
        };
        Ok(entries.iter().filter_map(submodule).collect())
    }

    /// A git command that may read the clones on this machine, which git forbids to submodules by default.
    fn git_among_clones(&self) -> Git {
        self.git_quietly(["-c", "protocol.file.allow=always", "-c", "protocol.version=2"])
    }

    /// Clones another worktree's submodule, and makes it look like a clone of where that came from.
    fn clone_submodule(&self, submodule: &Submodule, source: &Path) -> Result<()> {
        let Submodule { name, path, .. } = submodule;
        let clone = self.git_among_clones().args([format!("--config-env=submodule.{name}.url=SWARMFORGE_SOURCE")]);
        let clone =
            clone.env("SWARMFORGE_SOURCE", source).args(["submodule", "--quiet", "update", "--init", "--checkout"]);
        let cloned = clone.paths([path]).run();
        // It also fails if the source lacks the commit, which is then fetched from elsewhere.
        let inner = Repo::at(&self.file(path));
        if inner.checkout().is_err() {
            return cloned.and_then(|()| inner.checkout().map(drop));
        }
        if let Some(url) =
            self.git(["config", "--file"]).args([source.join("config")]).args(["remote.origin.url"]).answer()?
        {
            let fetch = inner.git_among_clones().args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
            fetch.args([source]).args(["+refs/remotes/origin/*:refs/remotes/origin/*"]).run()?;
            inner.git(["config", "remote.origin.url", &url]).run()?;
        }
        Ok(())
    }

    /// Gets a commit from a clone on this machine that has it, or else from the submodule's own remote.
    fn fetch_commit(&self, commit: &CommitId, clones: &[PathBuf]) -> Result<()> {
        if self.has_object(commit)? {
            return Ok(());
        }
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        for clone in clones {
            if self.git_among_clones().args(fetch).args([clone]).args([commit.as_str()]).output()?.status.success() {
                return Ok(());
            }
        }
        self.git_quietly(fetch).args(["origin", commit.as_str()]).run()
    }
}
