//! How the budgets stand. It reads only the meters' sums, so it costs no more as the ledgers grow.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::hosts;
use super::project::Project;
use crate::error::Result;
use crate::format::board::Board;
use crate::model::ids::{TaskRef, WorkerName};
use crate::model::meter::Meter;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::{text, time};

/// The budgeted tokens of a task or of the day, and how many it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Balance {
    pub(crate) spent: u64,
    /// With what the operator has granted.
    pub(crate) limit: u64,
}

impl Balance {
    pub(crate) fn is_overrun(self) -> bool {
        self.spent > self.limit
    }
}

impl std::fmt::Display for Balance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} tokens", text::grouped(self.spent), text::grouped(self.limit))
    }
}

/// A budget that has been passed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Overrun {
    /// `None` for the day's.
    pub(crate) task: Option<TaskRef>,
    pub(crate) balance: Balance,
}

impl Overrun {
    pub(crate) fn id(&self) -> String {
        self.task.as_ref().map_or_else(|| "budget-today".into(), |task| format!("budget-task-{}", task.name))
    }
}

/// What all workers have spent, beside the budgets.
pub(crate) struct Budgets<'a> {
    project: &'a Project,
    state: &'a State,
    meters: Vec<Meter>,
}

impl<'a> Budgets<'a> {
    pub(crate) fn read(project: &'a Project, state: &'a State) -> Result<Self> {
        let store = &project.store;
        let workers = if project.settings.budget.is_set() { store.metered_workers()? } else { Vec::new() };
        Ok(Self { project, state, meters: workers.iter().filter_map(|worker| store.meter(worker)).collect() })
    }

    /// `None` if tasks have no budget.
    pub(crate) fn of_task(&self, task: &TaskRef) -> Option<Balance> {
        let budget = self.project.settings.budget.task_tokens?.get();
        let spent = self.meters.iter().filter_map(|meter| meter.by_task.get(&task.id).copied());
        let granted = self.state.grants.tasks.get(&task.id).copied().unwrap_or_default();
        Some(Balance { spent: spent.fold(0, u64::saturating_add), limit: granted.saturating_add(budget) })
    }

    /// `None` if a day has no budget.
    pub(crate) fn of_day(&self, now: Timestamp) -> Option<Balance> {
        let budget = self.project.settings.budget.day_tokens?.get();
        let midnight = midnight(self.project, now);
        let spent = self.meters.iter().map(|meter| meter.spent_since(midnight)).fold(0, u64::saturating_add);
        let granted = match self.state.grants.day {
            Some((day, tokens)) if day == midnight => tokens,
            _ => 0,
        };
        Some(Balance { spent, limit: granted.saturating_add(budget) })
    }

    pub(crate) fn overrun_of(&self, task: &TaskRef) -> Option<Overrun> {
        let balance = self.of_task(task)?;
        balance.is_overrun().then(|| Overrun { task: Some(task.clone()), balance })
    }

    /// The day's, and those of the unfinished cards.
    pub(crate) fn overruns(&self, board: &Board, now: Timestamp) -> Vec<Overrun> {
        let day =
            self.of_day(now).filter(|balance| balance.is_overrun()).map(|balance| Overrun { task: None, balance });
        let unfinished = board.rows().iter().filter(|row| row.lane.is_some());
        day.into_iter().chain(unfinished.filter_map(|row| self.overrun_of(&row.task))).collect()
    }
}

/// When the budget's day began. A running daemon has the say, since an agent may have been given another time zone.
pub(crate) fn midnight(project: &Project, now: Timestamp) -> Timestamp {
    let is_recent = |midnight: &Timestamp| *midnight <= now && time::since(*midnight, now) <= Duration::from_hours(25);
    let noted = if project.store.daemon_is_running() { project.store.daemons_midnight() } else { None };
    noted.filter(is_recent).unwrap_or_else(|| time::midnight(now))
}

/// Whether the day is past its budget, so that nothing new is claimed.
pub(crate) fn day_is_spent(project: &Project, state: &State) -> Result<bool> {
    if project.settings.budget.day_tokens.is_none() {
        return Ok(false);
    }
    Ok(Budgets::read(project, state)?.of_day(project.now()).is_some_and(Balance::is_overrun))
}

/// A worker whose spending the budgets do not see, or not in full.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Unmeasured {
    pub(crate) worker: WorkerName,
    pub(crate) why: String,
}

impl Unmeasured {
    pub(crate) fn of(project: &Project, state: &State, worker: &Worker) -> Option<Self> {
        if !worker.is_here() {
            let why = hosts::agent(project, state, worker)?.unmeasured?;
            return Some(Self { worker: worker.name.clone(), why: text::excerpt(&why, 400) });
        }
        let store = &project.store;
        let transcripts = store.meter(&worker.name).map(|meter| meter.transcripts).unwrap_or_default();
        let started = store.started(worker);
        let started_at = started.as_ref().map(|started| started.at);
        let has_worked = state.of(worker).last_active > started_at;
        let has_named = transcripts.last().is_some_and(|present| Some(present.named_at) >= started_at);
        let why = match started.and_then(|started| started.unguarded) {
            Some(why) if !has_named => format!("its client runs without our hooks, since {why}"),
            _ if has_worked && !has_named => "its client has named no transcript".into(),
            // A conversation that has just begun shows nothing either way.
            _ => transcripts.into_iter().rfind(|known| known.has_counts || known.trouble.is_some())?.trouble?,
        };
        Some(Self { worker: worker.name.clone(), why })
    }
}

impl std::fmt::Display for Unmeasured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "The budget cannot be measured for {}: {}", self.worker, self.why)
    }
}

/// The budgets as `status` and `usage` show them.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct BudgetView {
    pub(crate) task_tokens: Option<u64>,
    pub(crate) today: Option<Balance>,
    pub(crate) unmeasured: Vec<Unmeasured>,
}

impl BudgetView {
    /// `None` if no budget is set.
    pub(crate) fn of(project: &Project, state: &State) -> Result<Option<Self>> {
        let budget = project.settings.budget;
        if !budget.is_set() {
            return Ok(None);
        }
        let workers = project.team.workers().iter();
        Ok(Some(Self {
            task_tokens: budget.task_tokens.map(u64::from),
            today: Budgets::read(project, state)?.of_day(project.now()),
            unmeasured: workers.filter_map(|worker| Unmeasured::of(project, state, worker)).collect(),
        }))
    }

    /// `None` if a day has no budget.
    pub(crate) fn describe_today(&self) -> Option<String> {
        let at_least = if self.unmeasured.is_empty() { "" } else { "at least " };
        Some(match self.today? {
            Balance { spent: 0, limit } if !self.unmeasured.is_empty() => {
                format!("Today's budget is {} tokens, and how many are spent is unknown.", text::grouped(limit))
            }
            today => format!("Today's budget: {at_least}{today} are spent."),
        })
    }
}
