//! Tokens by task, role and day, beside what they bought.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::budget::{Balance, BudgetView, Budgets};
use super::delivery::{self, Delivered, Histories, RoleTime};
use super::project::Project;
use super::sum::Sum;
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{HostName, RoleName, TaskId, TaskName, TaskRef, WorkerName};
use crate::model::task::Task;
use crate::model::usage::{Amount, Entry, Tokens};
use crate::{text, time};

/// A shorter wait in a queue is only the time that a wake takes.
const NOTABLE_QUEUE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskUsage {
    pub(crate) task: TaskName,
    pub(crate) id: TaskId,
    #[serde(flatten)]
    pub(crate) sum: Sum,
    pub(crate) rework: usize,
    pub(crate) cancelled: bool,
}

impl TaskUsage {
    /// A later task may have a cancelled one's name.
    pub(crate) fn label(&self) -> String {
        if self.cancelled { format!("{} (cancelled)", self.task) } else { self.task.to_string() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RoleUsage {
    pub(crate) role: RoleName,
    #[serde(flatten)]
    pub(crate) sum: Sum,
    #[serde(flatten)]
    pub(crate) time: RoleTime,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DayUsage {
    pub(crate) day: Date,
    #[serde(flatten)]
    pub(crate) sum: Sum,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct HostUsage {
    pub(crate) host: HostName,
    #[serde(flatten)]
    pub(crate) sum: Sum,
    /// What it has spent since is not counted yet.
    pub(crate) reported_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Usage {
    pub(crate) since: Option<Timestamp>,
    pub(crate) total: Sum,
    /// The costliest first.
    pub(crate) tasks: Vec<TaskUsage>,
    /// Turns in which no task was held, such as an agent's first.
    pub(crate) no_task: Sum,
    /// In chain order.
    pub(crate) roles: Vec<RoleUsage>,
    pub(crate) days: Vec<DayUsage>,
    /// The other machines, with the part of the total that their workers have spent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) hosts: Vec<HostUsage>,
    pub(crate) delivered: Delivered,
    /// The role in whose queue tasks spent the most time.
    pub(crate) bottleneck: Option<RoleName>,
    /// Why usage is unknown, once for each worker and cause.
    pub(crate) notices: BTreeSet<String>,
    /// The reported models that have no price.
    pub(crate) unpriced: BTreeSet<String>,
    pub(crate) budget: Option<BudgetView>,
}

/// What `task show` has of it: the task's tokens, with those of its subtasks.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskCost {
    #[serde(flatten)]
    pub(crate) total: Sum,
    pub(crate) roles: Vec<RoleUsage>,
    pub(crate) notices: BTreeSet<String>,
    /// Of the task alone, since each subtask has its own.
    pub(crate) budget: Option<Balance>,
    #[serde(skip)]
    has_subtasks: bool,
}

impl TaskCost {
    pub(crate) fn of(project: &Project, task: &Task) -> Result<Self> {
        let Usage { total, roles, notices, .. } = Usage::of(project, Some(task), None)?;
        let budget = Budgets::read(project, &project.store.read_state()?)?.of_task(task.key());
        Ok(Self { total, roles, notices, budget, has_subtasks: !task.ties().subtasks.is_empty() })
    }

    pub(crate) fn describe_budget(&self) -> Option<String> {
        let budget = self.budget?;
        let its_budget = if self.has_subtasks { "Its own budget, without its subtasks" } else { "Its budget" };
        Some(match self.total.tokens() {
            None => format!("Its budget of {} tokens cannot be measured.", text::grouped(budget.limit)),
            Some(_) if self.total.is_complete() => format!("{its_budget}: {budget} are spent."),
            Some(_) => format!("{its_budget}: at least {budget} are spent."),
        })
    }
}

/// The task and its subtasks, however deep.
fn family(project: &Project, task: &Task) -> Result<Vec<TaskRef>> {
    let mut all = vec![task.key().clone()];
    for subtask in project.store.subtasks(task)? {
        all.extend(family(project, &subtask)?);
    }
    Ok(all)
}

/// Every ledger's entries, and an unknown one for each claim of which its worker's ledger says nothing.
fn entries(project: &Project, histories: &Histories) -> Result<Vec<(WorkerName, Entry)>> {
    let mut entries = Vec::new();
    for worker in project.store.metered_workers()? {
        entries.extend(project.store.usage_entries(&worker)?.into_iter().map(|entry| (worker.clone(), entry)));
    }
    let on_record: BTreeSet<_> =
        entries.iter().filter_map(|(worker, entry)| Some((worker.clone(), entry.task.as_ref()?.id.clone()))).collect();
    for (task, events) in histories.iter() {
        for claim in events.iter().filter(|event| event.kind == EventKind::Claimed) {
            let (Some(worker), Some(role)) = (claim.who().map(WorkerName::as_written), &claim.role) else { continue };
            if !on_record.contains(&(worker.clone(), task.id.clone())) {
                let why = if project.store.is_metered(&worker) {
                    "its client has recorded nothing for a task that it claimed"
                } else {
                    "its client has named no transcript to our hooks"
                };
                let amount = Amount::Unknown { why: why.into() };
                let role = RoleName::as_written(role);
                entries.push((worker, Entry { at: claim.at, role, task: Some(task.clone()), amount }));
            }
        }
    }
    Ok(entries)
}

impl Usage {
    /// Of one task with its subtasks, or else of all.
    pub(crate) fn of(project: &Project, task: Option<&Task>, since: Option<Timestamp>) -> Result<Self> {
        let family = task.map(|task| family(project, task)).transpose()?;
        let is_wanted =
            |task: Option<&TaskRef>| family.as_ref().is_none_or(|all| task.is_some_and(|t| all.contains(t)));
        let mut histories = Histories::default();
        let add = |event: Event| {
            for task in event.tasks.iter().filter(|task| is_wanted(Some(task))) {
                histories.add(task, &event);
            }
            Ok(())
        };
        match &family {
            Some(family) => {
                project.store.read_journal_of(&Vec::from_iter(family.iter().map(|task| task.id.as_str())), add)?
            }
            None => project.store.read_journal(0, add)?,
        };
        let mut entries = entries(project, &histories)?;
        entries.retain(|(_, entry)| Some(entry.at) >= since && is_wanted(entry.task.as_ref()));

        let budget = BudgetView::of(project, &project.store.read_state()?)?;
        let mut usage = Self { since, budget, ..Self::default() };
        usage.add_tokens(project, &entries);
        usage.add_hosts(project, &entries);
        usage.add_deliveries(project, &histories)?;
        Ok(usage)
    }

    fn add_tokens(&mut self, project: &Project, entries: &[(WorkerName, Entry)]) {
        let settings = &project.settings;
        let mut tasks: BTreeMap<&TaskId, (&TaskName, Sum)> = BTreeMap::new();
        let mut days: BTreeMap<Date, Sum> = BTreeMap::new();
        for role in project.team.roles() {
            self.role(&role.name);
        }
        for (worker, Entry { at, role, task, amount }) in entries {
            let of_task = match task {
                Some(task) => &mut tasks.entry(&task.id).or_insert((&task.name, Sum::default())).1,
                None => &mut self.no_task,
            };
            for sum in [of_task, &mut self.total, days.entry(time::local_date(*at)).or_default()] {
                sum.add(amount, settings);
            }
            self.role(role).sum.add(amount, settings);
            match amount {
                Amount::Unknown { why } => {
                    self.notices.insert(format!("Some usage of {worker} is unknown: {why}"));
                }
                Amount::Counted { model, alias, .. } if settings.price([model, alias]).is_none() => {
                    self.unpriced.extend(model.clone());
                }
                Amount::Counted { .. } => {}
            }
        }
        let row = |(id, (name, sum)): (&TaskId, (&TaskName, Sum))| TaskUsage {
            task: name.clone(),
            id: id.clone(),
            sum,
            rework: 0,
            cancelled: false,
        };
        self.tasks = tasks.into_iter().map(row).collect();
        self.tasks.sort_by_key(|task| std::cmp::Reverse(task.sum.tokens().map(Tokens::budgeted)));
        self.days = days.into_iter().map(|(day, sum)| DayUsage { day, sum }).collect();
    }

    fn add_hosts(&mut self, project: &Project, entries: &[(WorkerName, Entry)]) {
        let present = project.team.workers().iter().filter_map(|worker| worker.name.host());
        let mut sums: BTreeMap<_, _> = present.map(|host| (host, Sum::default())).collect();
        for (worker, entry) in entries {
            if let Some(host) = worker.host() {
                sums.entry(host).or_default().add(&entry.amount, &project.settings);
            }
        }
        let row = |(host, sum)| HostUsage { reported_at: project.store.heard(&host).map(|heard| heard.at), host, sum };
        self.hosts = sums.into_iter().map(row).collect();
    }

    fn role(&mut self, name: &RoleName) -> &mut RoleUsage {
        let index = self.roles.iter().position(|known| known.role == *name).unwrap_or_else(|| {
            self.roles.push(RoleUsage { role: name.clone(), sum: Sum::default(), time: RoleTime::default() });
            self.roles.len() - 1
        });
        &mut self.roles[index]
    }

    fn add_deliveries(&mut self, project: &Project, histories: &Histories) -> Result<()> {
        let since = self.since.unwrap_or(Timestamp::MIN);
        let mut times = BTreeMap::new();
        let mut fates = BTreeMap::new();
        for (task, events) in histories.iter() {
            delivery::add_times(&mut times, events, since, project.now());
            let delivered = delivery::delivered(events, since);
            if delivered.finished + delivered.landed > 0 && project.store.record_of(task)?.ties.parent.is_none() {
                self.delivered.finished += delivered.finished;
                self.delivered.landed += delivered.landed;
            }
            self.delivered.rework += delivered.rework;
            fates.insert(&task.id, (delivered.rework, events.iter().any(|event| event.kind == EventKind::Cancelled)));
        }
        for task in &mut self.tasks {
            (task.rework, task.cancelled) = fates.get(&task.id).copied().unwrap_or_default();
        }
        for role in &mut self.roles {
            role.time = times.get(role.role.as_str()).copied().unwrap_or_default();
        }
        self.roles.retain(|RoleUsage { sum, time, .. }| !sum.is_empty() || !(time.queued + time.working).is_zero());
        let slowest =
            self.roles.iter().filter(|role| role.time.queued >= NOTABLE_QUEUE).max_by_key(|role| role.time.queued);
        self.bottleneck = slowest.map(|role| role.role.clone());
        Ok(())
    }

    /// What the period delivered, in a sentence or two.
    pub(crate) fn describe_delivery(&self) -> String {
        let Delivered { finished, landed, rework } = self.delivered;
        let mut said = format!(
            "{} landed, {finished} finished, and work was sent back {}.",
            text::count(landed, "task"),
            text::count(rework, "time")
        );
        if let Some(slowest) = self.roles.iter().find(|role| Some(&role.role) == self.bottleneck.as_ref()) {
            let queued = time::length(slowest.time.queued);
            said += &format!(" The bottleneck is {}: tasks spent {queued} in its queue.", slowest.role);
        }
        said
    }

    /// `None` unless some models have a price and others none.
    pub(crate) fn describe_unpriced(&self) -> Option<String> {
        let names = text::join(&self.unpriced, ", ");
        (self.total.has_dollars() && !names.is_empty())
            .then(|| format!("The dollars leave out what has no price: {names}."))
    }
}
