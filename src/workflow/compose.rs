//! The send gate: which tasks a git handoff carries, whether it may go, and what it says.

use std::collections::BTreeSet;

use super::gate::Case;
use super::send::{Outcome, Sending};
use super::{checks, delegation, post};
use crate::error::{Error, Result};
use crate::facts::own::Own;
use crate::facts::progress::{changed_since, kind_of};
use crate::facts::tasks;
use crate::policy::handoff::Course;
use crate::policy::{Finding, Outcome as Ruling};
use crate::protocol::message::{self, Hold, Message, NON_FORWARDING, Route, Status};
use crate::protocol::names::{CommitId, Role, Task};
use crate::protocol::payload::{self, Evidence, Terms};
use crate::protocol::roster::Propagation;
use crate::protocol::rule::Rule;
use crate::protocol::settings::{Before, Flow};
use crate::protocol::{Fault, text};
use crate::store::journal::Event;
use crate::store::state::{Delegation, Weight};

/// The header would otherwise grow with the repository.
const MAX_ARTIFACTS: usize = 5000;

/// A handoff that has passed the gate.
pub(super) struct Handoff {
    pub(super) message: Message,
    pub(super) head: CommitId,
    pub(super) tasks: Vec<Task>,
    /// Who gets a merge-only copy.
    pub(super) copies: Vec<Role>,
    pub(super) held: Option<(Hold, String)>,
    pub(super) events: Vec<Event>,
    pub(super) has_new_work: bool,
    /// The sender's own paths, where a delegation or a hotfix needs to know them.
    pub(super) touched: BTreeSet<String>,
}

/// The tasks that the handoff carries, or all that is wrong with the draft.
pub(super) fn tasks(sending: &Sending) -> Result<Result<Vec<Task>, Vec<Fault>>> {
    let (store, role, mut draft) = (&sending.project.store, &sending.seat.role, sending.draft.clone());
    if let Some(why) = sending.work.ambiguity() {
        draft.faults.push(Fault::new(format!("Ambiguous current work: {why}. Run `swarmctl doctor --fix`.")));
    }
    let mut tasks = sending.work.tasks();
    if let (Some(id), Some(current)) = (&draft.task_id, tasks.first())
        && !tasks.iter().any(|task| task.id == *id)
    {
        let fault = format!(
            "task_id '{}' does not match current in-process task_id '{}'; remove that line",
            text::excerpt(id, 120),
            current.id
        );
        draft.faults.push(Fault::new(fault));
    }
    if tasks.is_empty() {
        let board = draft.task.as_ref().map_or_else(|| store.board(), |name| store.board_with(name))?;
        let named = draft.task.as_deref().map(Task::named);
        let is_cancelled = |task: &Task| store.task(task).is_ok_and(|record| record.cancelled_at.is_some());
        // A card that the role has just sent stays in its lane until the delivery.
        let sent =
            sending.state.role(role).last_send.iter().filter(|last| last.commit.is_some()).flat_map(|last| &last.tasks);
        let lane: Vec<_> = board
            .cards
            .iter()
            .filter(|card| card.lane == role.as_str() && !sent.clone().any(|t| t.id == card.task.id))
            .collect();
        tasks.extend(match (&draft.task_id, named.as_ref().and_then(|task| board.find(task)), lane.as_slice()) {
            (Some(id), ..) => named.map(|task| Task { id: id.clone(), ..task }),
            (None, Some(card), _) => Some(card.task.clone()),
            (None, None, [card]) if !named.as_ref().is_some_and(is_cancelled) => Some(card.task.clone()),
            _ => named,
        });
        let fault = tasks.first().and_then(|task| match board.find(task) {
            Some(card) if card.is_done() => {
                Some(format!("the card '{}' is in lane done; new work needs a new task", task.name))
            }
            None if is_cancelled(task) => {
                Some(format!("the task '{}' was cancelled; run ready_for_next.sh", task.name))
            }
            _ => None,
        });
        draft.faults.extend(fault.map(Fault::new));
    }
    match tasks.first() {
        None => draft.missing("task"),
        Some(first) if draft.task.as_ref().is_some_and(|typed| !tasks.iter().any(|task| task.name == *typed)) => {
            draft.notices.push(format!(
                "the task name '{}' is replaced by '{}'.",
                draft.task.clone().unwrap_or_default(),
                first.name
            ));
        }
        Some(_) => {}
    }
    for mark in tasks.iter().filter_map(|task| store.rejection(&task.name)) {
        draft.faults.push(Fault::new(format!(
            "the card is REJECTED; the operator lifts that with `rm {}`",
            text::quote(&mark.to_string_lossy())
        )));
    }
    if !draft.faults.is_empty() {
        return Ok(Err(draft.faults));
    }
    draft.notices.iter().for_each(|notice| sending.notice(notice));
    Ok(Ok(tasks))
}

/// A handoff on its way through the gate.
struct Composing<'a> {
    sending: &'a Sending<'a>,
    case: Case<'a>,
    own: Own<'a>,
    head: CommitId,
    base: Option<CommitId>,
    /// As their cards name them.
    tasks: Vec<Task>,
    /// The delegation that the sender has yet to return.
    owed: Option<&'a Delegation>,
    route: Route,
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
    let looping = verdicts.extract_if(.., |v| v.rule == Rule::Loop && v.outcome == Ruling::Blocked).last();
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
        Err(Error::refused(format!("BLOCKED chain: {name} cannot be returned while your delegation of it to {} is open.", text::join(below, ", ")))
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
        let Sending { project, options, .. } = self.sending;
        let failed = runs.iter().filter(|run| !run.passed && options.status == Status::Pass);
        let mut findings: Vec<_> =
            failed.map(|run| self.case.judge.check_failed(&run.name, &run.summary(), &run.tail())).collect();
        if options.status != Status::Fail {
            let state = if runs.is_empty() { self.sending.state.clone() } else { project.store.state()? };
            findings.extend(self.case.requirements(Before::Send, &state)?);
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
            (Some(cause), _) => Some((Hold::Loop, cause)),
            (_, Status::Fail) if goes_on && project.settings.flow == Flow::Pipeline => by_status(Hold::Fail),
            (_, Status::Partial) if project.settings.flow == Flow::Pipeline => by_status(Hold::Partial),
            _ => (goes_on && project.settings.needs_approval(&project.roster, &seat.role))
                .then(|| (Hold::Approval, format!("the operator approves what {} hands on.", seat.role))),
        }
    }

    fn copies(&self) -> Vec<Role> {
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

    fn message(&self, tasks: &[Task], artifacts: String, runs: &[checks::Run]) -> Result<Message> {
        let Sending { project, seat, draft, options, work, .. } = self.sending;
        let merge_only = self.route == Route::Terminal;
        let mut message = post::envelope(seat.role.as_str(), &draft.to, draft.priority, message::GIT_HANDOFF);
        message
            .set("role", &seat.role)
            .set_tasks(&tasks[..1])
            .set("commit", self.head.short())
            .set("artifacts", artifacts);
        if let Some(base) = work.items.first().and_then(|item| item.message.get("task_base_commit")) {
            message.set("task_base_commit", base);
        }
        if merge_only {
            message.set(NON_FORWARDING, "true");
        }
        message.set("created_at", "").set_tasks(tasks).set_commit(&self.head).set("route", self.route.word());
        if options.status != Status::Pass {
            message
                .set("status", options.status.word())
                .set("reason", text::excerpt(options.reason.as_deref().unwrap_or_default(), 500));
        }
        message.body = payload::handoff(seat.role.as_str(), &self.head, merge_only);
        message.body.extend(self.sending.brief.as_deref().map(payload::brief));

        let orchestrates = self.route == Route::Forward
            && project.settings.flow == Flow::Pipeline
            && project.settings.role(&seat.role).orchestrator;
        if self.route == Route::Delegation || orchestrates {
            self.add_terms(&mut message)?;
        } else if !options.scope.is_empty() {
            self.sending.notice("--scope is dropped, since this handoff is no delegation.");
        }
        if matches!(self.route, Route::Return | Route::Rework) || !runs.is_empty() || options.reason.is_some() {
            let evidence = self.evidence(message.get("delegation_id"), runs)?;
            message.body += &evidence;
        }
        Ok(message)
    }

    fn add_terms(&self, message: &mut Message) -> Result<()> {
        let Sending { project, seat, draft, options, state, .. } = self.sending;
        let record = project.store.task(&self.tasks[0])?;
        let inherited = self.owed.map(|open| &open.scope).filter(|scope| !scope.is_empty());
        // A scope for the message would hold for all its tasks; without one, each card brings its own at delivery.
        let declared = Some(&options.scope).filter(|scope| !scope.is_empty()).or(inherited);
        let id = format!("d-{}", &text::digest(format!("{}{}", seat.role, jiff::Timestamp::now()))[..8]);
        message.set("delegation_id", &id).set("depth", self.owed.map_or(1, |open| open.depth) + 1);
        if let Some(scope) = declared {
            message.set("scope", serde_json::json!(scope));
        }
        let scope = declared.unwrap_or(&record.scope);
        let terms = Terms {
            id: &id,
            return_to: (self.route == Route::Delegation).then_some(seat.role.as_str()),
            lineage: tasks::describe_lineage(project, &record.lineage),
            anchors: state
                .anchors
                .iter()
                .filter(|anchor| anchor.priority == Weight::Critical)
                .map(|anchor| anchor.text.clone())
                .collect(),
            scope: if scope.is_empty() { "everything".into() } else { scope.to_string() },
            may_write: draft
                .to
                .iter()
                .map(|to| format!("{to}: {}", project.settings.role(to).describe_writes()))
                .collect(),
        };
        message.body += &terms.render();
        Ok(())
    }

    fn evidence(&self, opened: Option<&str>, runs: &[checks::Run]) -> Result<String> {
        let Sending { repo, work, options, project, .. } = self.sending;
        // A return accounts for all that was done below the delegator; any other handoff, for the sender's own part.
        let commits = match self.owed.and_then(|open| open.commit.clone()).filter(|_| self.route == Route::Return) {
            Some(delegated) => {
                let relays = work.items.iter().any(|item| item.message.route() == Some(Route::Return));
                let mut hidden = project.store.baseline()?.unwrap_or_default();
                hidden.extend([delegated].into_iter().chain(self.base.clone().filter(|_| !relays && !work.is_empty())));
                repo.commits_between(std::slice::from_ref(&self.head), &hidden)?
                    .iter()
                    .map(|id| repo.commit(id))
                    .collect::<Result<_>>()?
            }
            None => self.own.commits().cloned().collect::<Vec<_>>(),
        };
        let (mut subjects, mut files) = (Vec::new(), BTreeSet::new());
        for commit in commits.iter().filter(|commit| commit.parents.len() < 2) {
            subjects.push(commit.subject().to_owned());
            files.extend(
                repo.diff(repo.first_parent(&commit.id)?.as_ref(), &commit.id)?.into_iter().map(|change| change.path),
            );
        }
        let reason = options.reason.as_ref().map(|reason| format!("reason: {reason}"));
        let no_checks = runs.is_empty().then(|| "no check ran".to_owned());
        let evidence = Evidence {
            route: self.route,
            status: options.status,
            delegation: opened.or(self.owed.map(|open| open.id.as_str())),
            findings: runs.iter().map(checks::Run::summary).chain(no_checks).chain(reason).collect(),
            subjects,
            files: files.into_iter().collect(),
        };
        Ok(evidence.render())
    }
}
