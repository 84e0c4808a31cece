//! `swarmctl task new`: put a card on the board, and unless it is to wait, queue its text for its first role.

use crate::error::{Error, Result};
use crate::format::{lineage, pull_request};
use crate::model::event::{Event, EventKind};
use crate::model::globs::Globs;
use crate::model::ids::RouteName;
use crate::model::ids::{Priority, TaskName, UnknownFields};
use crate::model::message::Origin;
use crate::model::pull_request::Issue;
use crate::model::task::{Stage, Task};
use crate::model::task_record::TaskRecord;
use crate::model::team::Actor;
use crate::model::team::Routes;
use crate::model::transition::PlanStep;
use crate::model::transition::Transition;
use crate::ops::deliver::{self, Courier};
use crate::ops::dependencies;
use crate::ops::sink::Sink;
use crate::ops::{post, remote, transact};
use crate::store::mailroom::moves::Destination;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::task_texts;
use crate::store::tx::Tx;
use crate::text::{self};
use crate::views::project::Project;
use crate::views::tasks;

pub(crate) struct NewTask<'a> {
    pub(crate) name: &'a str,
    /// The name stands in if this is blank.
    pub(crate) text: &'a str,
    /// `A/B/C`
    pub(crate) under: Option<&'a str>,
    pub(crate) scope: Globs,
    /// `None` is its parent's, or else the usual one.
    pub(crate) priority: Option<Priority>,
    pub(crate) route: Option<&'a str>,
    pub(crate) parent: Option<&'a str>,
    pub(crate) after: &'a [String],
    pub(crate) is_parked: bool,
    pub(crate) title: Option<String>,
    /// No handoff of it waits for approval.
    pub(crate) is_approved: bool,
    pub(crate) issue: Option<Issue>,
}

/// What an issue on GitHub gives a new task.
pub(crate) struct FromIssue {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) issue: Issue,
}

/// Only the operator may ask for this, since anybody can write an issue.
pub(crate) fn read_issue(project: &Project, number: u64, sink: Sink) -> Result<FromIssue> {
    let found = remote::ask(project, |github| github.issue(number))?;
    let is_for_it = |task: &Task| task.record().issue.as_ref().is_some_and(|issue| issue.url == found.url);
    if let Some(other) = project.store.cards()?.into_iter().find(is_for_it) {
        sink(&format!(
            "NOTICE: issue #{number} has the task {} already, which is {}.",
            other.name(),
            other.whereabouts()
        ));
    }
    if found.is_closed {
        sink(&format!("NOTICE: issue #{number} is closed."));
    }
    if !found.author.is_trusted {
        sink(&format!(
            "NOTICE: {} wrote issue #{number}, and is no owner, member or collaborator. The team gets its text when \
             the task starts. `swarmctl task show` has all of it, even what GitHub's page hides.",
            found.author.login
        ));
    }
    Ok(FromIssue {
        name: pull_request::name_for_issue(number, &found.title),
        text: pull_request::text_for_issue(number, &found),
        issue: Issue { number, url: found.url, unknown: UnknownFields::new() },
    })
}

/// Returns the task as it is once all that can start has.
pub(crate) fn create(project: &Project, actor: Actor, new: NewTask, sink: Sink) -> Result<Task> {
    let name = TaskName::parse(new.name).map_err(|fault| {
        Error::refused(fault)
            .hint("Use a short plain name and put the rest into the text: swarmctl task new fix-login --text \"...\"")
    })?;
    task_texts::check(new.text)?;
    let body = if new.text.trim().is_empty() { name.as_str() } else { new.text };
    let waits = new.is_parked || new.parent.is_some() || !new.after.is_empty();
    if waits {
        dependencies::require_waiting_lane(&project.store)?;
    }
    let (task, in_the_way) = transact::change(project, |tx| {
        if let Some(other) = tx.store().card_named(&name)? {
            let lane = other.lane_name();
            return Err(Error::failed(format!("Duplicate task name: '{}' is in lane {lane}", other.name()))
                .hint("Choose another name; `swarmctl task list` shows those in use."));
        }
        let mut task = draw_up(tx, actor, &name, &new)?;
        tx.log(Event::new(EventKind::Created, actor).tasks([task.key()]).detail(text::excerpt(body, 200)));
        if task.card().is_some_and(|card| card.route.is_some()) {
            tx.require_format(SECOND_FORMAT)?;
        }
        let mut in_the_way = None;
        if waits {
            tx.add_task(&task)?;
            tx.store_task_text(&name, body);
        } else {
            let first = project.worker(project.chain().of(&task).first().name.as_str())?;
            task = task.started_with(&first.role.name);
            tx.add_task(&task)?;
            if project.team.has_task_branches() {
                tx.store_task_text(&name, body);
            } else {
                in_the_way = tx.write_task_text(&name, body, &first.workspace.path)?;
            }
            tx.post(Destination::Outbox, post::assignment(Origin::NewTask, &first.role.name, &task, body))?;
        }
        if let Some(parent) = task.parent() {
            tx.apply(parent, Transition::Plan(PlanStep::AddSubtask(task.key().clone())))?;
        }
        Ok((task, in_the_way))
    })?;
    if let Some(file) = in_the_way {
        sink(&format!("NOTICE: {} exists and is left as it is. The master gets the text by mail.", file.display()));
    }
    if new.is_parked && !new.after.is_empty() {
        sink("NOTICE: --park adds nothing to --after. The card starts by itself once those tasks have landed.");
    }
    say_what_follows(project, actor, &task, sink)?;
    if !waits {
        return Ok(task);
    }
    // What it waits for may be there already.
    deliver::follow_up(project, Courier::of(actor));
    project.store.task(task.key())
}

/// What its maker may not expect of a new card.
fn say_what_follows(project: &Project, actor: Actor, task: &Task, sink: Sink) -> Result<()> {
    let Some(parent) = task.parent().map(|parent| project.store.task(parent)).transpose()? else {
        if let Some(level) = project.settings.level_of(&task.record().lineage) {
            let levels = text::quote(&project.settings.lineage.join("/").to_uppercase());
            sink(&format!(
                "NOTICE: its level is {level}, so its holder must split it. Otherwise it needs a full lineage before it is \
                 handed on: swarmctl task set {} --under {levels}",
                text::quote(task.name().as_str())
            ));
        }
        return Ok(());
    };
    if let (Actor::Operator, Stage::With(role)) = (actor, parent.stage())
        && let Some(taker) = project.chain().of(&parent).taker_of_subtasks(role, None)
    {
        sink(&format!(
            "NOTICE: {} is with {role} already, so this subtask begins with {}. Those of a task that is made with --park \
             begin with its first role.",
            parent.name(),
            taker.name
        ));
    }
    Ok(())
}

/// The task with all that it is given or inherits.
fn draw_up(tx: &Tx, actor: Actor, name: &TaskName, new: &NewTask) -> Result<Task> {
    let mut record = TaskRecord {
        lineage: new.under.map(lineage::parse).transpose()?.unwrap_or_default(),
        scope: new.scope.clone(),
        priority: Some(new.priority.unwrap_or_default()),
        title: new.title.clone(),
        is_approved: new.is_approved,
        issue: new.issue.clone(),
        ..TaskRecord::default()
    };
    let mut route = find_route(&tx.chain.team.routes, new.route)?;
    if let Some(typed) = new.parent {
        let parent = tx.store().task_of(&tasks::look_up(tx.store(), typed)?)?;
        refuse_unless_divisible(tx, actor, &parent)?;
        record.lineage = parent.lineage_below();
        record.priority = Some(new.priority.unwrap_or(parent.priority()));
        record.is_approved |= parent.record().is_approved;
        record.ties.parent = Some(parent.key().clone());
        if let Actor::Worker(worker) = actor {
            record.ties.maker = Some(worker.role.name.clone());
        }
        route = parent.card().and_then(|card| card.route.clone());
    }
    record.ties.after = dependencies::find(tx.store(), name, record.ties.parent.as_ref(), new.after)?;
    record.ties.is_parked = new.is_parked && new.after.is_empty();
    Ok(Task::new(name.clone(), route, record, tx.now))
}

/// The card gets the default route by name, so that a later change of the default leaves it alone.
fn find_route(routes: &Routes, typed: Option<&str>) -> Result<Option<RouteName>> {
    let Some(typed) = typed else { return Ok(routes.default.clone()) };
    let route = routes.named(&RouteName::as_written(typed.trim())).ok_or_else(|| {
        let hint = match text::join(routes.names(), ", ") {
            names if names.is_empty() => {
                "There are none. Add it under [routes] in .swarmforge/config.toml: NAME = [\"ROLE\", ...]".into()
            }
            names => format!("Use one of: {names}."),
        };
        Error::failed(format!("Unknown route '{}'{}", text::excerpt(typed, 64), text::suggest(typed, routes.names())))
            .hint(hint)
    })?;
    Ok(Some(route.name.clone()))
}

fn refuse_unless_divisible(tx: &Tx, actor: Actor, parent: &Task) -> Result<()> {
    let name = parent.name();
    if let Actor::Worker(worker) = actor
        && !tx.mailroom().claim(worker)?.holds(parent.key())
    {
        return Err(Error::refused(format!("only the operator and the worker that holds {name} may split it"))
            .hint("Run ready_for_next.sh to see what is yours."));
    }
    let has_taker = |role| tx.chain.of(parent).taker_of_subtasks(role, tx.state.owed(role, parent.key())).is_some();
    if parent.is_waiting() || parent.lane().is_some_and(has_taker) {
        return Ok(());
    }
    let error = Error::refused(format!("no role is left to take subtasks of {name}: it is {}", parent.whereabouts()));
    Err(error.hint(match actor {
        Actor::Operator => {
            format!("Make a task that follows it: swarmctl task new NAME --after {}", text::quote(name.as_str()))
        }
        Actor::Worker(_) => "Do the work as one task, or send it back as ready_for_next.sh shows.".to_owned(),
    }))
}
