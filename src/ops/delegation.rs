//! Opening and closing delegations.

use super::gate::Case;
use crate::error::Result;
use crate::format::payload::DelegationBrief;
use crate::git::Repo;
use crate::model::claim::Claim;
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::globs;
use crate::model::ids::{CommitRef, RoleName, TaskRef};
use crate::model::message::Message;
use crate::model::message::Terms;
use crate::model::notice::AlertKind;
use crate::model::notice::Weight;
use crate::model::rule::Rule;
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::{Actor, Worker};
use crate::rules::judge::{Gate, Verdict};
use crate::store::tx::Tx;
use crate::text;
use crate::views::identity;
use crate::views::project::Project;
use crate::views::tasks;

/// The terms, as the delegates read them.
pub(crate) fn describe(
    project: &Project,
    state: &State,
    task: &Task,
    terms: &Terms,
    from: &RoleName,
    to: &[RoleName],
) -> String {
    let record = task.record();
    let scope = terms.scope_for(&record.scope);
    let critical = state.anchors.iter().filter(|anchor| anchor.priority == Weight::Critical);
    let brief = DelegationBrief {
        id: &terms.id,
        return_to: project.settings.flow.has_returns().then_some(from.as_str()),
        lineage: tasks::describe_lineage(project, &record.lineage),
        anchors: critical.map(|anchor| anchor.text.clone()).collect(),
        scope: globs::describe_scope(scope.patterns()),
        may_write: to.iter().map(|to| format!("{to}: {}", project.settings.role(to).describe_writes())).collect(),
    };
    brief.render()
}

/// Opens one delegation for each task of a message that has just been delivered, if the message has terms for one.
pub(crate) fn open(tx: &mut Tx, message: &Message, to: &RoleName) -> Result<()> {
    let terms = message.handoff().and_then(|handoff| handoff.terms.as_ref());
    let from = message.from.role().and_then(|name| tx.chain.team.role(name));
    let (Some(terms), Some(from)) = (terms, from) else { return Ok(()) };
    for task in tx.store().tasks(&message.tasks)? {
        let mut delegation = Delegation {
            commit: message.commit().and_then(CommitRef::id),
            scope: terms.scope_for(&task.record().scope).clone(),
            ..Delegation::new(terms.id.clone(), task.key().clone(), from.name.clone(), to.clone(), terms.depth, tx.now)
        };
        let earlier: Vec<_> = tx.state.delegations.extract_if(.., |old| old.is_same_as(&delegation)).collect();
        delegation.touched.extend(earlier.into_iter().flat_map(|old| old.touched));
        tx.state.delegations.push(delegation);
        tx.log(
            Event::new(EventKind::Delegated, &from.name).tasks([task.key()]).id(&terms.id).detail(format!("to {to}")),
        );
    }
    Ok(())
}

/// What orchestrators committed behind the hooks' back. A delegation's close is the last chance to judge that, and it
/// takes git, so it is done before the transaction that closes it.
#[derive(Default)]
pub(crate) struct Audits {
    /// Each delegation that was looked at, with what the operator must be told.
    findings: Vec<(Delegation, Option<String>)>,
}

impl Audits {
    pub(crate) fn take(project: &Project, state: &State, closes: impl Fn(&Delegation) -> bool) -> Self {
        let audit = |open: &Delegation| {
            let Delegation { from, to, .. } = open;
            let finding = match breached_paths(project, state, open) {
                Ok(paths) if paths.is_empty() => None,
                Ok(paths) => Some(format!(
                    "{from} changed what it had delegated to {to}, in commits that no hook saw: {}",
                    text::excerpt(&paths.join(", "), 300)
                )),
                // The delegation must still close.
                Err(error) => Some(format!(
                    "whether {from} changed what it had delegated to {to} is unknown: {}",
                    error.message()
                )),
            };
            (open.clone(), finding)
        };
        Self { findings: state.delegations.iter().filter(|open| closes(open)).map(audit).collect() }
    }

    /// For all that ends with a task.
    pub(crate) fn of_task(project: &Project, state: &State, task: &TaskRef) -> Self {
        Self::take(project, state, |open| open.task == *task)
    }

    pub(crate) fn cover(&self, open: &Delegation) -> bool {
        self.findings.iter().any(|(audited, _)| audited.is_same_as(open))
    }

    fn finding(&self, open: &Delegation) -> Option<String> {
        self.findings.iter().find(|(audited, _)| audited.is_same_as(open))?.1.clone()
    }
}

fn breached_paths(project: &Project, state: &State, open: &Delegation) -> Result<Vec<String>> {
    // What an orchestrator commits after it has handed a task down is on no task's branch, and goes nowhere.
    if project.team.has_task_branches() {
        return Ok(Vec::new());
    }
    let Some(worker) = project.team.worker_of(&open.from).filter(|worker| worker.role.is_orchestrator) else {
        return Ok(Vec::new());
    };
    let mut alone = state.clone();
    alone.delegations = vec![open.clone()];
    let repo = Repo::at(&worker.workspace.path);
    let claim = Claim::default();
    let case = Case::open(project, &repo, Actor::Worker(worker), &alone, &claim, Gate::Send)?;
    let verdicts = case.judge.decide(case.audit(&case.authored(None)?)?);
    let breaches = verdicts.iter().filter(|verdict| verdict.rule == Rule::Delegated && verdict.blocks());
    Ok(breaches.flat_map(Verdict::paths).map(String::from).collect())
}

pub(crate) fn close(tx: &mut Tx, audits: &Audits, closes: impl Fn(&Delegation) -> bool) {
    let closing: Vec<_> = tx.state.delegations.extract_if(.., |open| closes(open)).collect();
    for open in closing {
        if let Some(finding) = audits.finding(&open) {
            tx.alert(AlertKind::Breach, &open.from, Some(&open.task), finding);
        }
        let event = Event::new(EventKind::DelegationClosed, &open.from).tasks([&open.task]).id(&open.id);
        tx.log(event.detail(format!("to {}", open.to)));
    }
}

/// The orchestrator that acts, or that the operator means: the one whose worktree this is, or else the highest with a
/// delegation of the task.
pub(crate) fn orchestrator<'p>(
    project: &'p Project,
    actor: Actor<'p>,
    state: &State,
    task: Option<&TaskRef>,
) -> Option<&'p Worker> {
    if let Actor::Worker(worker) = actor {
        return Some(worker);
    }
    let delegates = |worker: &&Worker| {
        state.delegations_by(&worker.role.name).any(|open| task.is_none_or(|task| open.task == *task))
    };
    match identity::worker(project) {
        Ok(here) if delegates(&here) => Some(here),
        _ => project.team.workers().iter().find(delegates),
    }
}
