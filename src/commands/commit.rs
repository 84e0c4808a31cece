//! The commit gate: what our git hooks do.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::format::byline;
use crate::git::hooks::{Installer, Mode, Theirs};
use crate::git::{Checkout, MERGE_VARIABLE, Repo};
use crate::model::event::{Event, EventKind};
use crate::model::ids::CommitId;
use crate::model::settings::Before;
use crate::model::state::State;
use crate::model::team::Actor;
use crate::ops::gate::Case;
use crate::ops::sink::Sink;
use crate::ops::{leftovers, programs, transact};
use crate::rules::judge::{Gate, Ruling, Verdict};
use crate::store::commits::CommitRecord;
use crate::store::files;
use crate::store::mailroom::read::Mailroom;
use crate::text::{self, MIB};
use crate::views::authored::Pending;
use crate::views::project::Project;
use crate::views::{identity, mailbox};
use crate::{on_disk, process};

const FORCE_VARIABLE: &str = "SWARMFORGE_FORCE";

/// The git command that has just made a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Maker {
    Commit,
    Merge,
    /// It runs none of the hooks that judge.
    Am,
}

impl Maker {
    pub(crate) fn of_hook(name: &str) -> Option<Self> {
        match name {
            "post-commit" => Some(Self::Commit),
            "post-merge" => Some(Self::Merge),
            "post-applypatch" => Some(Self::Am),
            _ => None,
        }
    }
}

/// A commit in the making, seen from one of its hooks.
pub(crate) struct Committing<'a> {
    project: &'a Project,
    checkout: &'a Checkout,
    repo: Repo,
    actor: Actor<'a>,
    force: Option<String>,
}

impl<'a> Committing<'a> {
    pub(crate) fn new(project: &'a Project, checkout: &'a Checkout) -> Result<Self> {
        let force = std::env::var(FORCE_VARIABLE).ok().filter(|reason| !reason.trim().is_empty());
        Ok(Self {
            project,
            checkout,
            repo: Repo::in_hook(&checkout.top),
            actor: identity::actor(project, &checkout.top)?,
            force,
        })
    }

    /// Judges the index, and hands the verdicts to `then`.
    fn judge<T: Default>(&self, then: impl FnOnce(&Case, &[Verdict]) -> Result<T>) -> Result<T> {
        let merging = self.repo.merge_heads()?;
        let by_helper =
            std::env::var(MERGE_VARIABLE).is_ok_and(|commit| merging.iter().any(|head| head.as_str() == commit));
        // A veto would leave a rebase half done, and the send gate sees those commits anyway.
        if by_helper || self.checkout.is_rebasing() {
            return Ok(T::default());
        }
        let state = match self.actor {
            Actor::Operator => State::default(),
            Actor::Worker(_) => self.project.store.read_state()?,
        };
        let claim = Mailroom::with_state(&self.project.store, self.project.chain(), &state).claim_of(self.actor)?;
        let mut case = Case::open(self.project, &self.repo, self.actor, &state, &claim, Gate::Commit)?;
        case.judge.force = self.force.as_deref();

        let concludes_inbound = !merging.is_empty()
            && mailbox::inbound(&self.repo, &claim)?.iter().any(|(_, commit)| merging.contains(commit));
        let mut findings = if concludes_inbound { Vec::new() } else { case.requirements(Before::Commit, &state)? };
        let staged = self.repo.staged()?;
        let is_plain = merging.is_empty()
            && staged.resolved.is_empty()
            && !staged.changes.iter().any(|change| case.is_suspect(&change.path));
        if !is_plain || !findings.is_empty() {
            let stages_something = merging.is_empty() && !staged.changes.is_empty();
            let pending = Pending {
                amends_merge: self.amends_merge()?,
                merging,
                picked: self.repo.cherry_picked()?,
                staged: staged.changes,
                resolved: staged.resolved,
            };
            let authored = case.authored(Some(pending))?;
            // Putting a path back has no prerequisites.
            if stages_something && !findings.is_empty() && authored.changes(|_| true)?.is_empty() {
                findings.clear();
            }
            findings.extend(case.audit(&authored)?);
        }
        let home = identity::home_for(self.project, self.actor, &self.checkout.top);
        if home != self.actor.worktree(self.project.root()) {
            let owner = identity::describe_worktree(self.project, home);
            findings.extend(case.judge.foreign_worktree(&self.checkout.top.to_string_lossy(), &owner));
        }
        if self.checkout.top != self.project.root()
            && let Some(branch) = self.repo.branch()?.filter(|branch| self.project.is_main_branch(branch))
        {
            findings.extend(case.judge.foreign_branch(&branch));
        }
        then(&case, &case.judge.decide(findings))
    }

    /// Git does not tell its hooks of `--amend`, but the shim has made it this process's parent. Where a sandbox hides
    /// that, the author's date tells: git passes it to its hooks, and an amend keeps it.
    fn amends_merge(&self) -> Result<bool> {
        let Some(head) = self.repo.head()? else { return Ok(false) };
        let head = self.repo.commit(&head)?;
        if head.parents.len() < 2 {
            return Ok(false);
        }
        Ok(match process::arguments(parent_id()).as_slice() {
            [] => std::env::var("GIT_AUTHOR_DATE").is_ok_and(|date| date.starts_with(&format!("@{} ", head.authored))),
            words => words.iter().any(|word| word == "--amend"),
        })
    }

    /// `pre-commit`: stops a doomed commit before the user's slower hooks run. It leaves warnings to the next hook.
    pub(crate) fn judge_early(&self) -> Result<()> {
        self.judge(|case, verdicts| case.refuse_if_blocked(verdicts))
    }

    /// `prepare-commit-msg`, which `--no-verify` does not skip. Returns the reason, if force was used.
    pub(crate) fn judge_finally(&self, sink: Sink) -> Result<Option<String>> {
        self.judge(|case, verdicts| {
            case.record(case.enforce(verdicts, sink)?);
            Ok(self.override_reason(verdicts))
        })
    }

    /// `commit-msg`: signs a message that was still empty when the commit was judged. Only an editor can have filled it.
    pub(crate) fn sign_edited(&self, file: &Path) -> Result<()> {
        let template = files::read(&template_copy(file), 16 * MIB)?;
        on_disk::remove(&template_copy(file))?;
        if !has_editor() || (template.is_some() && template == files::read(file, 16 * MIB)?) {
            return Ok(());
        }
        let reason =
            if self.force.is_some() { self.judge(|_, verdicts| Ok(self.override_reason(verdicts)))? } else { None };
        self.sign(file, reason.as_deref())
    }

    fn override_reason(&self, verdicts: &[Verdict]) -> Option<String> {
        let is_forced = verdicts.iter().any(|verdict| matches!(verdict.ruling, Ruling::Forced(_)));
        if is_forced { self.force.clone() } else { None }
    }

    /// From `prepare-commit-msg`: sees to it that git finds a `commit-msg` shim, if this commit has a use for one.
    pub(crate) fn provide_commit_msg(checkout: &Checkout, theirs: &Theirs) -> Result<()> {
        const NAME: &str = "commit-msg";
        if can_skip(NAME) && !theirs.has(NAME) {
            return Ok(());
        }
        Installer::of(checkout, &programs::path("swarm_hook"), Mode::Mend)
            .map_or(Ok(()), |mut installer| installer.provide(NAME))
    }

    /// Git aborts on a template that was not edited, and a byline would count as an edit. So it waits for one.
    pub(crate) fn keep_template(&self, file: &Path) -> Result<()> {
        if self.actor != Actor::Operator {
            fs::copy(file, template_copy(file)).on("copy", file)?;
        }
        Ok(())
    }

    /// Adds the byline, and the `Override:` trailer if the commit was forced.
    pub(crate) fn sign(&self, file: &Path, override_reason: Option<&str>) -> Result<()> {
        let Actor::Worker(worker) = self.actor else { return Ok(()) };
        let is_replay = self.checkout.is_rebasing() || self.repo.cherry_picked()?.is_some();
        if is_replay && override_reason.is_none() {
            return Ok(());
        }
        // A message need not be UTF-8, so each byte is taken as one character and written back as it was.
        let widen = |bytes: &[u8]| bytes.iter().map(|byte| char::from(*byte)).collect::<String>();
        let message = widen(&fs::read(file).on("read", file)?);
        let comment =
            has_editor().then(|| self.repo.comment_prefix()).transpose()?.map(|prefix| widen(prefix.as_bytes()));
        let reason = override_reason.map(|reason| widen(byline::fold(&text::excerpt(reason, 500)).as_bytes()));
        let signed =
            byline::sign(&message, &widen(worker.role.name.as_str().as_bytes()), reason.as_deref(), comment.as_deref());
        if signed == message {
            return Ok(());
        }
        fs::write(file, signed.chars().map(|c| c as u8).collect::<Vec<_>>()).on("write", file)
    }

    fn changed_by(&self, commit: &CommitId) -> Result<impl Iterator<Item = String>> {
        Ok(self.repo.diff(self.repo.first_parent(commit)?.as_ref(), commit)?.into_iter().map(|change| change.path))
    }

    /// `post-rewrite`: a commit that is amended or rebased keeps the leave that it had, and its open conflicts.
    pub(crate) fn carry_over(&self, command: &OsStr, rewritten: &str) -> Result<()> {
        let store = &self.project.store;
        let pair = |line: &str| {
            let mut ids = line.split(' ').map(CommitId::parse);
            ids.next()?.zip(ids.next()?)
        };
        for (old, new) in rewritten.lines().filter_map(pair) {
            // An amend replaces a commit on purpose. A rebase may skip one.
            if command == "amend" && old != new {
                self.repo.forget_unsent(std::slice::from_ref(&old))?;
            }
            let (Some(before), Some(recorded)) = (store.made(&old), store.made(&new)) else { continue };
            let mut made = recorded.clone();
            made.hotfix.extend(before.hotfix);
            made.conflicted.extend(before.conflicted);
            let trailer = byline::override_reason(&self.repo.commit(&old)?.message);
            made.forced = made.forced.or(trailer).or(before.forced);
            if made != recorded {
                store.record_commit(&new, &made)?;
            }
        }
        Ok(())
    }

    /// Whether the commit is neither a merge nor a revert.
    fn is_new_work(&self, id: &CommitId) -> Result<bool> {
        let commit = self.repo.commit(id)?;
        Ok(commit.parents.len() == 1 && byline::reverted_commits(&commit.message).is_empty())
    }

    /// Notes who made HEAD.
    pub(crate) fn record(&self, maker: Maker, sink: Sink) -> Result<()> {
        let store = &self.project.store;
        let head = self.repo.require_head()?;
        if maker == Maker::Merge {
            // A fast-forward runs this hook too, and makes no commit.
            let parents = self.repo.commit(&head)?.parents;
            if parents.len() < 2
                || store.made(&head).is_some()
                || self.repo.revision("ORIG_HEAD")?.as_ref() != parents.first()
            {
                return Ok(());
            }
        }
        if self.actor != Actor::Operator {
            self.repo.add_unsent(&head)?;
        }
        let by = self.actor.role_name().to_owned();
        let mut made =
            CommitRecord { by, judged: maker != Maker::Am && !self.checkout.is_rebasing(), ..CommitRecord::default() };
        if self.actor != Actor::Operator && !made.judged && maker != Maker::Merge {
            let resolved = self.repo.staged()?.resolved;
            made.conflicted = self.changed_by(&head)?.filter(|path| resolved.contains(path)).collect();
        }
        let worker = match self.actor {
            Actor::Worker(worker) if maker == Maker::Commit && made.judged => worker,
            _ => return store.record_commit(&head, &made),
        };
        let state = store.read_state()?;
        let lifted = &state.of(worker).hotfix;
        if !lifted.is_empty() {
            made.hotfix = self.changed_by(&head)?.filter(|path| lifted.contains(path)).collect();
        }
        store.record_commit(&head, &made)?;
        if let Some(task) = state.of(worker).unheard_withdrawal()
            && !self.project.team.has_task_branches()
            && store.task(task)?.is_cancelled()
            && self.is_new_work(&head)?
        {
            leftovers::add_late_commit(self.project, worker, task, &head, sink)?;
        }
        if made.hotfix.is_empty() {
            return Ok(());
        }
        transact::change(self.project, |tx| {
            let tasks = tx.mailroom().claim(worker)?.tasks();
            tx.log(
                Event::new(EventKind::HotfixUsed, &worker.name)
                    .tasks(&tasks)
                    .commit(&head)
                    .detail(text::join(&made.hotfix, " ")),
            );
            tx.state.of_mut(worker).hotfix.retain(|path| !made.hotfix.contains(path));
            Ok(())
        })
    }
}

/// Whether a hook has nothing to add to this commit, given that the user has none of that name.
pub(crate) fn can_skip(hook: &str) -> bool {
    match hook {
        // `git commit` names the index, and goes straight on to `prepare-commit-msg`, which gives the same verdict.
        "pre-commit" => std::env::var_os("GIT_INDEX_FILE").is_some(),
        "commit-msg" => !has_editor(),
        _ => false,
    }
}

fn template_copy(message: &Path) -> PathBuf {
    message.with_extension("template")
}

/// Git tells its hooks that no editor will open by setting this variable so.
fn has_editor() -> bool {
    std::env::var_os("GIT_EDITOR").is_none_or(|editor| editor != ":")
}
