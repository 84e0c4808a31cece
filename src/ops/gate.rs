//! What the gates share: turning a role's own changes into findings, and verdicts into a refusal or a record.

use super::{Sink, checks};
use crate::error::{Cause, Error, Result};
use crate::format::settings::Before;
use crate::git::Repo;
use crate::model::globs::Globs;
use crate::model::ids::{CommitId, OPERATOR, RoleName};
use crate::rules::paths::{Delegated, PathKind, Touch};
use crate::rules::{Finding, Gate, Judge, Ruling, Verdict};
use crate::store::journal::Event;
use crate::store::state::State;
use crate::views::Project;
use crate::views::authored::{AuthoredChanges, Pending};
use crate::views::mailbox::Work;
use crate::views::progress::{self, kind_of};

/// One actor at one gate, in one worktree.
pub(super) struct Case<'a> {
    pub(super) project: &'a Project,
    pub(super) repo: &'a Repo,
    pub(super) state: &'a State,
    pub(super) work: &'a Work,
    pub(super) judge: Judge<'a>,
    pub(super) delegated: Vec<Delegated>,
}

impl<'a> Case<'a> {
    pub(super) fn open(
        project: &'a Project,
        repo: &'a Repo,
        role: Option<&'a RoleName>,
        state: &'a State,
        work: &'a Work,
        gate: Gate,
    ) -> Result<Self> {
        let delegated = role.map_or(Ok(Vec::new()), |role| progress::delegated(project, state, role))?;
        let mut tasks = work.tasks();
        tasks.extend(delegated.iter().map(|open| open.task.clone()));
        let worktree = repo.dir().to_string_lossy().into_owned();
        let (settings, roster, allowances) = (&project.settings, &project.roster, &state.allowances);
        let judge = Judge { settings, roster, gate, role, worktree, tasks, force: None, allowances };
        Ok(Self { project, repo, state, work, judge, delegated })
    }

    pub(super) fn own(&self, pending: Option<Pending>) -> Result<AuthoredChanges<'a>> {
        AuthoredChanges::gather(self.project, self.repo, self.judge.role, self.state, self.work, pending)
    }

    /// The file as its name alone describes it.
    pub(super) fn touch(&self, path: &str) -> Touch {
        let hotfix = self.judge.role.is_some_and(|role| self.state.role(role).hotfix.contains(path));
        Touch { path: path.to_owned(), kind: kind_of(path), hotfix, ..Touch::default() }
    }

    /// Whether a change to the path could break a rule. Only such paths are worth tracing through history.
    pub(super) fn is_suspect(&self, path: &str) -> bool {
        !self.judge.touch(&self.touch(path), &self.delegated).is_empty()
    }

    /// The rules about files, over the role's own changes.
    pub(super) fn audit(&self, own: &AuthoredChanges) -> Result<Vec<Finding>> {
        let mut findings: Vec<_> = own.with_markers()?.iter().map(|path| self.judge.conflict_markers(path)).collect();
        for change in own.changes(|path| self.is_suspect(path))? {
            let mut touch = self.touch(&change.path);
            if let (Some(version), Some(given)) = (&change.version, self.project.store.task_document(&change.path))
                && self.repo.contents(version)? == given.as_bytes()
            {
                continue;
            }
            touch.keep_file = touch.kind == PathKind::Settings && self.repo.dir() == self.project.root();
            touch.deleted = change.version.is_none();
            touch.hotfix |= change.hotfix;
            touch.source = change.source.as_ref().map(|commit| commit.short().to_owned());
            findings.extend(
                self.judge.touch(&Touch { judged: change.judged, forced: change.forced, ..touch }, &self.delegated),
            );
        }
        Ok(findings)
    }

    pub(super) fn unmerged(&self, head: &CommitId) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (item, commit) in self.work.inbound(self.repo)? {
            if !self.repo.is_ancestor(&commit, head)? {
                findings.push(self.judge.unmerged(item.message.sender(), commit.short(), item.message.is_merge_only()));
            }
        }
        Ok(findings)
    }

    /// The prerequisites that are missing. `state` has the passes, which may be newer than the case.
    pub(super) fn requirements(&self, before: Before, state: &State) -> Result<Vec<Finding>> {
        let Some(role) = self.judge.role else { return Ok(Vec::new()) };
        let mut findings = Vec::new();
        for require in self.project.settings.requirements(role, before) {
            let files = if require.exists.is_empty() { Vec::new() } else { self.repo.files()? };
            for pattern in require.exists.patterns() {
                let one = Globs::try_from(vec![pattern.clone()]).unwrap_or_default();
                // A plan that git ignores is not listed, and can still be named outright.
                let mut candidates = files
                    .iter()
                    .map(String::as_str)
                    .filter(|file| one.matches(file))
                    .chain([pattern.trim_start_matches('/')]);
                if !candidates.any(|file| self.repo.file(file).exists()) {
                    findings.push(self.judge.file_required(require, pattern));
                }
            }
            if let Some(check) = require.passed.as_ref().and_then(|name| self.project.settings.check(name))
                && !checks::has_passed(self.repo, state.role(role), check, require.within)?
            {
                findings.push(self.judge.pass_required(require, check.name()));
            }
        }
        Ok(findings)
    }

    fn event(&self, verdict: &Verdict) -> Event {
        let (event, reason) = match &verdict.ruling {
            Ruling::Blocked => ("blocked", None),
            Ruling::Warned => ("warned", None),
            Ruling::Logged => ("logged", None),
            Ruling::Forced(reason) => ("forced", Some(reason)),
            Ruling::Allowed(reason) => ("allowed", Some(reason)),
        };
        let reason = reason.map(|reason| format!("reason: {reason}; ")).unwrap_or_default();
        let cause = verdict.cause().lines().next().unwrap_or_default();
        let detail = format!("{reason}at {}: {cause} {}", self.judge.gate.name(), verdict.paths().join(" "));
        let event = Event::new(event, self.judge.role.map_or(OPERATOR, RoleName::as_str))
            .tasks(&self.judge.tasks)
            .detail(detail);
        Event { rule: Some(verdict.rule.to_string()), ..event }
    }

    /// Journals verdicts. A journal that cannot be written never changes one.
    pub(super) fn record(&self, events: Vec<Event>) {
        if !events.is_empty() {
            let _ = super::change(self.project, |tx| {
                events.into_iter().for_each(|event| tx.log(event));
                Ok(())
            });
        }
    }

    /// Refuses if a verdict blocks, and journals why.
    pub(super) fn refuse_if_blocked(&self, verdicts: &[Verdict]) -> Result<()> {
        let blocks: Vec<_> = verdicts.iter().filter(|verdict| verdict.blocks()).collect();
        if blocks.is_empty() {
            return Ok(());
        }
        self.record(blocks.iter().map(|verdict| self.event(verdict)).collect());
        Err(Error::new(Cause::Blocked {
            reports: blocks.iter().filter_map(|verdict| self.judge.report(verdict)).collect(),
        }))
    }

    /// Refuses, or else prints the warnings and returns the events for the caller's transaction.
    pub(super) fn enforce(&self, verdicts: &[Verdict], sink: Sink) -> Result<Vec<Event>> {
        self.refuse_if_blocked(verdicts)?;
        verdicts.iter().filter_map(|verdict| self.judge.report(verdict)).for_each(|warning| sink(&warning));
        Ok(verdicts.iter().map(|verdict| self.event(verdict)).collect())
    }
}
