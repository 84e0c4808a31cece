//! The send gate: whether a git handoff may go, and whether it is held.

use std::collections::BTreeSet;

use super::{Outcome, Sending};
use crate::error::{Cause, Error, Result};
use crate::format::message::{Hold, Message, Route, Status};
use crate::format::roster::Propagation;
use crate::format::settings::{Before, Flow};
use crate::model::ids::{CommitId, RoleName, Task};
use crate::model::rule::Rule;
use crate::ops::gate::Case;
use crate::ops::{checks, delegation};
use crate::rules::handoff::Course;
use crate::rules::{Finding, Ruling};
use crate::store::journal::Event;
use crate::store::state::Delegation;
use crate::text;
use crate::views::authored::AuthoredChanges;
use crate::views::progress::{changed_since, kind_of};

/// The header would otherwise grow with the repository.
const MAX_ARTIFACTS: usize = 5000;

/// A handoff that has passed the gate.
pub(super) struct Handoff {
    pub(super) message: Message,
    pub(super) head: CommitId,
    pub(super) tasks: Vec<Task>,
    /// Who gets a merge-only copy.
    pub(super) copies: Vec<RoleName>,
    pub(super) held: Option<(Hold, String)>,
    pub(super) events: Vec<Event>,
    /// What the sender has committed since its claim.
    pub(super) commits: Vec<CommitId>,
    pub(super) has_new_work: bool,
    /// The sender's own paths, where a delegation or a hotfix needs to know them.
    pub(super) touched: BTreeSet<String>,
}

/// A handoff on its way through the gate.
pub(super) struct Composing<'a> {
    pub(super) sending: &'a Sending<'a>,
    case: Case<'a>,
    pub(super) own: AuthoredChanges<'a>,
    pub(super) head: CommitId,
    pub(super) base: Option<CommitId>,
    /// As their cards name them.
    pub(super) tasks: Vec<Task>,
    /// The delegation that the sender has yet to return.
    pub(super) owed: Option<&'a Delegation>,
    pub(super) route: Route,
}

/// Judges the handoff, runs its checks and writes its message. `Err` inside is the self-audit's first answer.
pub(super) fn handoff(sending: &Sending, head: CommitId, tasks: Vec<Task>) -> Result<Result<Handoff, Outcome>> {
    let Sending { project, seat, draft, repo, options, sink, .. } = sending;
    let base = match sending.work.base(repo)? {
        Some(base) if repo.is_ancestor(&base, &head)? => Some(base),
        Some(rewritten) => repo.merge_base(&rewritten, &head)?,
        None => repo.first_parent(&head)?,
    };
    let changes = repo.diff(base.as_ref(), &head)?;
    let mut case = sending.case()?;
    case.judge.tasks.clone_from(&tasks);
    let board = project.store.board()?;
    let identified: Vec<_> = tasks.iter().map(|task| board.identify(task)).collect();
    let owed = identified.first().and_then(|task| sending.state.owed(&seat.role, task));
    let in_hierarchy = owed.filter(|_| project.settings.flow == Flow::Hierarchy);
    let (delegator, depth) = (in_hierarchy.map(|open| &open.from), owed.map_or(1, |open| open.depth));
    let course = Course { sender: &seat.role, to: &draft.to, status: options.status, delegator, depth };
    let route = case.judge.route(&course);
    // A delegation or a return says something even with no change, and an orchestrator seldom has one.
    if sending.work.is_empty() && changes.is_empty() && !matches!(route, Route::Delegation | Route::Return) {
        return Err(Error::failed(format!("commit {} has no changed files, and no task is in process", head.short()))
            .hint("Commit your work and send again, or run ready_for_next.sh to claim a task."));
    }
    let composing = Composing { own: case.own(None)?, sending, case, head, base, tasks: identified, owed, route };
    composing.refuse_early_return()?;

    let Composing { case, head, own, .. } = &composing;
    let mut findings = case.judge.course(&course);
    for task in composing.tasks.iter().filter(|_| !project.settings.lineage.is_empty()) {
        let lineage = board.find(task).map(|_| project.store.task(task)).transpose()?.map(|record| record.lineage);
        findings.extend(case.judge.traceable(task, lineage.as_deref()));
    }
    findings.extend(composing.worktree_findings()?);
    case.refuse_if_blocked(&case.judge.decide(findings.clone()))?;
    if let Some(audit) = sending.audit_step(head, &tasks)? {
        return Ok(Err(audit));
    }
    let runs = checks::run(project, Some(seat), &project.settings.checks_for(&project.roster, &seat.role), true, sink)?;
    if !runs.is_empty() && repo.require_head()? != *head {
        return Err(Error::refused(format!(
            "HEAD moved while the checks ran, so they say nothing about it (it was {})",
            head.short()
        ))
        .hint("Finish committing, then run the same command again."));
    }
    findings.extend(composing.proof_findings(&runs)?);
    findings.extend(composing.loops()?);

    let mut verdicts = case.judge.decide(findings);
    let looping = verdicts.extract_if(.., |v| v.rule == Rule::Loop && v.ruling == Ruling::Blocked).last();
    let events = case.enforce(&verdicts, sink)?;
    let needs_paths = !sending.state.role(&seat.role).hotfix.is_empty()
        || sending
            .state
            .delegations
            .iter()
            .any(|open| !open.scope.is_empty() && tasks.iter().any(|task| task.is(&open.task)));
    let touched = if needs_paths {
        own.changes(|_| true)?.into_iter().map(|change| change.path).collect()
    } else {
        BTreeSet::new()
    };
    let artifacts = changes.iter().filter(|change| change.new.is_some()).map(|change| &change.path).take(MAX_ARTIFACTS);
    Ok(Ok(Handoff {
        message: composing.message(&tasks, text::join(artifacts, ","), &runs)?,
        head: head.clone(),
        tasks,
        copies: composing.copies(),
        held: composing.hold(looping.map(|verdict| verdict.cause().to_owned())),
        events,
        commits: own.plain_commits_since(sending.work.base(repo)?.as_ref())?,
        has_new_work: own.commits().next().is_some(),
        touched,
    }))
}

impl Composing<'_> {
    fn refuse_early_return(&self) -> Result<()> {
        let Sending { project, seat, state, .. } = self.sending;
        let Some(task) = self.tasks.first().filter(|_| self.route == Route::Return) else { return Ok(()) };
        let below = delegation::open_below(project, state, seat, task)?;
        if below.is_empty() {
            return Ok(());
        }
        let name = text::quote(&task.name);
        let finish = if self.sending.work.is_empty() { "" } else { "Run done_with_current.sh. " };
        let report = format!(
            "BLOCKED chain: {name} cannot be returned while your delegation of it to {} is open.",
            text::join(below, ", ")
        );
        Err(Error::new(Cause::Blocked { reports: vec![report] })
            .hint(format!("{finish}Wait for that result, which ready_for_next.sh brings; or take the task back with `swarmctl recall {name}`.")))
    }

    /// The rules that need no check to have run.
    fn worktree_findings(&self) -> Result<Vec<Finding>> {
        let Sending { repo, work, options, .. } = self.sending;
        let mut findings = self.case.audit(&self.own)?;
        if options.status != Status::Fail {
            let unmerged = self.case.unmerged(&self.head)?;
            // What a stopped merge has staged is not the role's to commit as it stands.
            let edits =
                if unmerged.is_empty() { changed_since(repo, repo.modified()?, work.claimed_at()) } else { Vec::new() };
            let writable =
                edits.iter().filter(|(path, _)| self.case.judge.may_write(path, kind_of(path), &self.case.delegated));
            findings.extend(writable.map(|(path, _)| self.case.judge.uncommitted(path)).chain(unmerged));
        }
        Ok(findings)
    }

    fn proof_findings(&self, runs: &[checks::Run]) -> Result<Vec<Finding>> {
        let Sending { project, options, work, .. } = self.sending;
        let failed = runs.iter().filter(|run| !run.passed && options.status == Status::Pass);
        let mut findings: Vec<_> =
            failed.map(|run| self.case.judge.check_failed(&run.name, &run.summary(), &run.tail())).collect();
        if options.status != Status::Fail {
            let state = if runs.is_empty() { self.sending.state.clone() } else { project.store.state()? };
            findings.extend(self.case.requirements(Before::Send, &state)?);
            // A send finishes the work too.
            if !work.is_empty() {
                findings.extend(self.case.requirements(Before::Done, &state)?);
            }
            if self.own.has_unjudged() {
                findings.extend(self.case.requirements(Before::Commit, &state)?);
            }
        }
        Ok(findings)
    }

    fn loops(&self) -> Result<Vec<Finding>> {
        let Sending { project, seat, draft, .. } = self.sending;
        let mut findings = Vec::new();
        for task in
            self.tasks.iter().filter(|_| matches!(self.route, Route::Forward | Route::Rework | Route::Delegation))
        {
            let record = project.store.task(task)?;
            findings.extend(
                draft.to.iter().filter_map(|to| self.case.judge.looping(task, to, record.hops(&seat.role, to))),
            );
        }
        Ok(findings)
    }

    fn hold(&self, looping: Option<String>) -> Option<(Hold, String)> {
        let Sending { project, seat, options, .. } = self.sending;
        let goes_on = !matches!(self.route, Route::Rework | Route::Return);
        let by_status =
            |hold| Some((hold, "the operator decides what becomes of a result that did not pass.".to_owned()));
        match (looping, options.status) {
            (_, Status::Fail) if goes_on && project.settings.flow == Flow::Pipeline => by_status(Hold::Fail),
            (Some(cause), _) => Some((Hold::Loop, cause)),
            (_, Status::Partial) if project.settings.flow == Flow::Pipeline => by_status(Hold::Partial),
            _ => (goes_on && project.settings.needs_approval(&project.roster, &seat.role))
                .then(|| (Hold::Approval, format!("the operator approves what {} hands on.", seat.role))),
        }
    }

    fn copies(&self) -> Vec<RoleName> {
        let Sending { project, seat, draft, .. } = self.sending;
        let earlier = project.roster.before(&seat.role);
        let behind = match seat.propagation {
            _ if self.route == Route::Rework => &[],
            Propagation::ForwardOnly => &[],
            Propagation::BackOne => &earlier[earlier.len().saturating_sub(1)..],
            Propagation::BackAll => earlier,
        };
        let mut copies: Vec<_> = behind.iter().map(|seat| seat.role.clone()).collect();
        let master = &project.roster.master().role;
        if self.route == Route::Terminal
            && *master != seat.role
            && !draft.to.contains(master)
            && !copies.contains(master)
        {
            copies.push(master.clone());
        }
        copies
    }
}
