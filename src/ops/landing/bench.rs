//! The queue's own worktree, in which candidates are committed and tested. Nobody's work is ever in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result, tolerate};
use crate::exec::Leash;
use crate::git::hooks::Mode;
use crate::git::{Checkout, Repo, locks};
use crate::model::ids::{CommitId, TaskRef};
use crate::model::team::Actor;
use crate::ops::checks::Job;
use crate::ops::checks::{self, Run};
use crate::ops::setup::Site;
use crate::ops::sink::Sink;
use crate::ops::{programs, setup, transact};
use crate::store::disk::Store;
use crate::store::locks::QueueLock;
use crate::store::worktree_notes::SetupRecord;
use crate::views::progress;
use crate::views::project::Project;

/// Its folder beside the roles' worktrees, and its name in the journal. No role can have a name with a dot in front.
const NAME: &str = ".landing";

pub(crate) fn path(project: &Project) -> PathBuf {
    project.root().join(".worktrees").join(NAME)
}

pub(crate) struct Bench<'p> {
    project: &'p Project,
    lock: &'p QueueLock,
    pub(crate) repo: Repo,
    say: Sink<'p>,
}

/// What came of committing one change.
pub(crate) enum Committed {
    As(CommitId),
    /// By a hook, with its words.
    Refused(String),
}

/// The first check that a commit fails, or its set-up.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) run: Run,
    /// Its result, and the end of its output.
    pub(crate) account: String,
}

impl<'p> Bench<'p> {
    /// Makes the worktree, or makes it anew if a kill, a move or a hand has broken it.
    pub(crate) fn open(project: &'p Project, lock: &'p QueueLock, trunk: &CommitId, say: Sink<'p>) -> Result<Self> {
        let path = path(project);
        if !is_whole(project, &path)? {
            if path.exists() {
                fs::remove_dir_all(&path).on("remove", &path)?;
            }
            project.repo().add_detached_worktree(&path, trunk)?;
            Store::create_worktree_state(&path)?;
        }
        let bench = Self { project, lock, repo: Repo::at(&path.canonicalize().on("read", &path)?), say };
        // The user's hooks may need what it installs. If it fails, the first candidate says so.
        if setup::is_due(project, bench.repo.dir()) {
            bench.reset(trunk)?;
            setup::run(project, bench.repo.dir(), Site::Queue, say)?;
        }
        Ok(bench)
    }

    /// Makes the files exactly those of a commit. Ignored files stay, so that builds are warm.
    pub(crate) fn reset(&self, commit: &CommitId) -> Result<()> {
        // This lets the user's hooks run even where a manager keeps them in a folder that only ROOT has.
        tolerate(programs::hooks_in(self.project, self.repo.dir(), Mode::Mend), "give the landing worktree its hooks");
        self.project.repo().share_keys(self.repo.dir())?;
        if self.repo.has_submodule_clones() {
            self.repo.clear_leaving_submodules(&self.repo.diff(self.repo.head()?.as_ref(), commit)?, &|_| {})?;
        }
        self.repo.switch(None, commit, self.lock.share()?, self.say)?;
        self.project.follow_submodules(&self.repo, None)?;
        // A stray `.gitignore` may have hidden more.
        loop {
            let strays: Vec<_> = progress::uncommitted(&self.repo)?.into_iter().filter(|file| file.untracked).collect();
            for stray in &strays {
                let file = self.repo.file(&stray.path);
                if stray.path.ends_with('/') {
                    fs::remove_dir_all(&file).on("remove", &file)?;
                } else {
                    self.repo.remove_untracked(&stray.path)?;
                }
            }
            if !strays.iter().any(|stray| stray.path.ends_with(".gitignore")) {
                return Ok(());
            }
        }
    }

    /// Commits a tree on top of `parent`, which must be checked out.
    pub(crate) fn commit(&self, parent: &CommitId, tree: &str, message: &str) -> Result<Committed> {
        match self.repo.commit_as_operator(tree, message, self.lock.share()?)? {
            None => Ok(Committed::As(self.repo.require_head()?)),
            Some(said) => {
                self.reset(parent)?;
                Ok(Committed::Refused(said))
            }
        }
    }

    /// Sets a commit up and runs every check on it, until one fails. The journal has each run under these tasks.
    pub(crate) fn test(&self, commit: &CommitId, tasks: &[TaskRef]) -> Result<Option<Failure>> {
        let Self { project, repo, say, .. } = self;
        // A hook may have changed files and left them out of its commit. What the last set-up made goes too.
        Store::keep_setup_record(repo.dir(), &SetupRecord::default())?;
        self.reset(commit)?;
        let mut failed = setup::run(project, repo.dir(), Site::Queue, say)?.filter(|run| !run.passed);
        for check in &project.settings.checks {
            if failed.is_some() {
                break;
            }
            // An earlier step may be one that mends files, and what it has mended is in no commit.
            if repo.head()?.as_ref() != Some(commit) || !repo.modified()?.is_empty() {
                repo.switch(None, commit, self.lock.share()?, say)?;
            }
            checks::announce(check, say);
            let leash = Leash::take(&Store::leash_path(repo.dir())).on("run a check in", repo.dir())?;
            let job = Job { dir: repo.dir(), owner: NAME, actor: Actor::Operator, leash: Some(leash) };
            let run = checks::execute(project, check, job, say)?;
            let event = run.event(project, "landing").tasks(tasks).commit(commit);
            transact::log(project, [event])?;
            if !run.passed {
                failed = Some(run);
            }
        }
        if !project.is_current() {
            return Err(Error::failed(
                "the roster or the settings have changed while the checks ran, so those no longer count",
            )
            .hint("Run the command again."));
        }
        let Some(run) = failed else { return Ok(None) };
        Ok(Some(Failure { account: run.account()?, run }))
    }
}

/// Clears up after a run that was killed: ends its check, which could still write here, and removes git's locks.
pub(super) fn recover(project: &Project, lock: &QueueLock) -> Result<()> {
    let Some(began) = lock.interrupted else { return Ok(()) };
    let path = path(project);
    if Store::has_worktree_state(&path) {
        Leash::take(&Store::leash_path(&path)).on("end a check in", &path)?;
    }
    let left = if is_whole(project, &path)? {
        Repo::at(&path).lock_files()?
    } else {
        locks::shared_locks(&project.repo().checkout()?)
    };
    locks::remove_stale(locks::made_since(began, left))
}

/// Whether the worktree was made to its end, and is this repository's.
fn is_whole(project: &Project, path: &Path) -> Result<bool> {
    let common = project.repo().checkout()?.common;
    Ok(Checkout::at(path).is_some_and(|checkout| checkout.common == common) && Store::has_worktree_state(path))
}
