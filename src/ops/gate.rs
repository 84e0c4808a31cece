//! What the gates share: turning a role's own changes into findings, and verdicts into a refusal or a record.

use super::sink::Sink;
use super::{checks, transact};
use crate::error::{Cause, Error, Result, tolerate};
use crate::git::Repo;
use crate::model::claim::Claim;
use crate::model::event::{Event, EventKind};
use crate::model::ids::CommitId;
use crate::model::rule::Rule;
use crate::model::settings::Before;
use crate::model::state::State;
use crate::model::team::Actor;
use crate::rules::judge::{Finding, Gate, Judge, Ruling, Verdict};
use crate::rules::paths::{Delegated, PathKind, Touch};
use crate::views::authored::{AuthoredChanges, Pending};
use crate::views::mailbox;
use crate::views::progress::{self, kind_of};
use crate::views::project::Project;
use crate::views::required;

/// One actor at one gate, in one worktree.
pub(crate) struct Case<'a> {
    pub(crate) project: &'a Project,
    pub(crate) repo: &'a Repo,
    pub(crate) state: &'a State,
    pub(crate) claim: &'a Claim,
    pub(crate) judge: Judge<'a>,
    pub(crate) delegated: Vec<Delegated>,
}

impl<'a> Case<'a> {
    pub(crate) fn open(
        project: &'a Project,
        repo: &'a Repo,
        actor: Actor<'a>,
        state: &'a State,
        claim: &'a Claim,
        gate: Gate,
    ) -> Result<Self> {
        let mut delegated = match actor {
            Actor::Operator => Vec::new(),
            Actor::Worker(worker) => progress::delegated(project, state, &worker.role)?,
        };
        // The files of a task with a branch of its own are not those that were delegated with another.
        if claim.start().is_some() {
            delegated.retain(|open| claim.holds(&open.task));
        }
        let mut tasks = claim.tasks();
        tasks.extend(delegated.iter().map(|open| open.task.clone()));
        let mut scopes = Vec::new();
        if let Actor::Worker(worker) = actor
            && project.settings.is_on(Rule::Scope)
        {
            for task in claim.tasks() {
                let ancestors = project.store.ancestors(&project.store.record_of(&task)?)?;
                scopes.push(state.scopes(&worker.role.name, &task, &ancestors));
            }
        }
        let worktree = repo.dir().to_string_lossy().into_owned();
        let judge = Judge {
            settings: &project.settings,
            chain: project.chain(),
            gate,
            actor,
            worktree,
            tasks,
            scopes,
            force: None,
            has_draft: true,
            allowances: &state.allowances,
        };
        Ok(Self { project, repo, state, claim, judge, delegated })
    }

    pub(crate) fn authored(&self, pending: Option<Pending>) -> Result<AuthoredChanges<'a>> {
        AuthoredChanges::gather(self.project, self.repo, self.judge.actor, self.state, self.claim, pending)
    }

    /// The file as its name alone describes it.
    pub(crate) fn touch(&self, path: &str) -> Touch {
        let hotfix = matches!(self.judge.actor, Actor::Worker(worker) if self.state.of(worker).hotfix.contains(path));
        Touch { path: path.to_owned(), kind: kind_of(path), hotfix, ..Touch::default() }
    }

    /// Whether a change to the path could break a rule. Only such paths are worth tracing through history.
    pub(crate) fn is_suspect(&self, path: &str) -> bool {
        !self.judge.touch(&self.touch(path), &self.delegated).is_empty()
    }

    /// The rules about files, over the role's own changes.
    pub(crate) fn audit(&self, authored: &AuthoredChanges) -> Result<Vec<Finding>> {
        let mut findings: Vec<_> =
            authored.with_markers()?.iter().map(|path| self.judge.conflict_markers(path)).collect();
        for change in authored.changes(|path| self.is_suspect(path))? {
            let mut touch = self.touch(&change.path);
            if let (Some(version), Some(given)) = (&change.version, self.project.store.task_document(&change.path)?)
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

    pub(crate) fn unmerged(&self, head: &CommitId) -> Result<Vec<Finding>> {
        let unmerged = mailbox::unmerged(self.repo, self.claim, head)?;
        Ok(unmerged.iter().map(|(message, commit)| self.judge.unmerged(message, commit)).collect())
    }

    /// The prerequisites that are missing. `state` has the passes, which may be newer than the case.
    pub(crate) fn requirements(&self, before: Before, state: &State) -> Result<Vec<Finding>> {
        let Actor::Worker(worker) = self.judge.actor else { return Ok(Vec::new()) };
        // They are about files and passes that only its host has, and has judged.
        if !worker.is_here() {
            return Ok(Vec::new());
        }
        let mut findings = Vec::new();
        // The judge's tasks may also be ones that the role has given away.
        let tasks = if self.judge.gate == Gate::Send { self.judge.tasks.clone() } else { self.claim.tasks() };
        for binding in required::bindings(self.project, &worker.role.name, before, &tasks)? {
            let require = binding.require;
            findings.extend(
                binding.missing_files(self.repo)?.iter().map(|pattern| self.judge.file_required(require, pattern)),
            );
            if let Some(check) = require.passed.as_ref().and_then(|name| self.project.settings.check(name))
                && !checks::has_passed(self.repo, state.of(worker), check, require.within, self.project.now())?
            {
                findings.push(self.judge.pass_required(require, check.name()));
            }
        }
        Ok(findings)
    }

    fn report(&self, verdict: &Verdict) -> Option<String> {
        self.judge.report(verdict, &|command, paths| self.repo.command_on(command, paths))
    }

    fn event(&self, verdict: &Verdict) -> Event {
        let (event, reason) = match &verdict.ruling {
            Ruling::Blocked => (EventKind::Blocked, None),
            Ruling::Warned => (EventKind::Warned, None),
            Ruling::Logged => (EventKind::Logged, None),
            Ruling::Forced(reason) => (EventKind::Forced, Some(reason)),
            Ruling::Allowed(reason) => (EventKind::Allowed, Some(reason)),
        };
        let reason = reason.map(|reason| format!("reason: {reason}; ")).unwrap_or_default();
        let cause = verdict.cause().lines().next().unwrap_or_default();
        let detail = format!("{reason}at {}: {cause} {}", self.judge.gate, verdict.paths().join(" "));
        Event::new(event, self.judge.actor).tasks(&self.judge.tasks).rule(verdict.rule).detail(detail)
    }

    /// Journals verdicts. A journal that cannot be written never changes one.
    pub(crate) fn record(&self, events: Vec<Event>) {
        if !events.is_empty() {
            tolerate(transact::log(self.project, events), "journal a gate's verdicts");
        }
    }

    /// Refuses if a verdict blocks, and journals why.
    pub(crate) fn refuse_if_blocked(&self, verdicts: &[Verdict]) -> Result<()> {
        let blocks: Vec<_> = verdicts.iter().filter(|verdict| verdict.blocks()).collect();
        if blocks.is_empty() {
            return Ok(());
        }
        self.record(blocks.iter().map(|verdict| self.event(verdict)).collect());
        Err(Error::new(Cause::Blocked { reports: blocks.iter().filter_map(|verdict| self.report(verdict)).collect() }))
    }

    /// Refuses, or else prints the warnings and returns the events for the caller's transaction.
    pub(crate) fn enforce(&self, verdicts: &[Verdict], sink: Sink) -> Result<Vec<Event>> {
        self.refuse_if_blocked(verdicts)?;
        for warning in verdicts.iter().filter_map(|verdict| self.report(verdict)) {
            sink(&warning);
        }
        Ok(verdicts.iter().map(|verdict| self.event(verdict)).collect())
    }
}
