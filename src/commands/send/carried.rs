//! Which tasks a git handoff carries.

use super::sending::Sending;
use crate::error::{Error, Result};
use crate::format::board::BoardRow;
use crate::format::draft::Draft;
use crate::format::fault::Fault;
use crate::model::delegation::Delegation;
use crate::model::ids::{TaskId, TaskName, TaskRef};
use crate::model::message::Purpose;
use crate::model::task::{Stage, Task};
use crate::text;

/// The claim's tasks, or else the one that the draft means. What is wrong with `draft` is added to its faults.
pub(super) fn tasks(sending: &Sending, draft: &mut Draft) -> Result<Vec<Task>> {
    let store = &sending.project.store;
    if let Some(why) = sending.claim.ambiguity() {
        draft.faults.push(Fault::new(format!("Ambiguous current work: {why}. Run `swarmctl doctor --fix`.")));
    }
    let mut tasks = store.tasks(&sending.claim.tasks())?;
    match (tasks.first(), &draft.task_id) {
        (Some(current), Some(id)) if !tasks.iter().any(|task| task.key().id.as_str() == id) => {
            let id = text::excerpt(id, 120);
            let fault = format!(
                "task_id '{id}' does not match current in-process task_id '{}'; remove that line",
                current.key().id
            );
            draft.faults.push(Fault::new(fault));
        }
        (Some(_), _) => {}
        (None, _) => {
            tasks.extend(unclaimed(sending)?);
            draft.faults.extend(tasks.first().and_then(why_it_has_ended).map(Fault::new));
        }
    }
    match (tasks.first(), &draft.task) {
        (None, _) => draft.missing("task"),
        (Some(first), Some(typed)) if !tasks.iter().any(|task| task.name().as_str() == typed) => {
            draft.notices.push(format!("the task name '{typed}' is replaced by '{}'.", first.name()));
        }
        (Some(_), _) => {}
    }
    for mark in tasks.iter().filter_map(|task| store.rejection(task.name())) {
        let mark = text::quote(&mark.to_string_lossy());
        draft.faults.push(Fault::new(format!("the card is REJECTED; the operator lifts that with `rm {mark}`")));
    }
    Ok(tasks)
}

/// What a worker with no claim means: the task that it names, or else the one card in its lane.
fn unclaimed(sending: &Sending) -> Result<Option<Task>> {
    let store = &sending.project.store;
    let name = sending.draft.task.as_deref().map(TaskName::as_written);
    let card = name.as_ref().map(|name| store.card_named(name)).transpose()?.flatten();
    let board = store.board()?;
    if let Some(id) = sending.draft.task_id.as_deref().map(TaskId::as_written) {
        let Some(name) = name else { return Ok(None) };
        // A draft may give the name for an id, as SwarmForge's mail does.
        let is_name = TaskName::as_written(id.as_str()) == name;
        return if is_name && card.is_some() { Ok(card) } else { store.task(&TaskRef { id, name }).map(Some) };
    }
    if card.is_some() {
        return Ok(card);
    }
    let named = name.map(|name| store.task(&TaskRef::named(name.as_str()))).transpose()?;
    // A card that the worker has just sent stays in its lane until the delivery.
    let last_send = sending.state.of(sending.worker).last_send.as_ref();
    let is_waiting = |row: &&BoardRow| {
        row.lane.as_ref() == Some(sending.role()) && last_send.is_none_or(|last| !last.tasks.contains(&row.task))
    };
    match board.rows().iter().filter(is_waiting).collect::<Vec<_>>()[..] {
        [only] if !named.as_ref().is_some_and(Task::is_cancelled) => store.task_of(only).map(Some),
        _ => Ok(named),
    }
}

fn why_it_has_ended(task: &Task) -> Option<String> {
    match task.stage() {
        Stage::Finished(_) => Some(format!("the card '{}' is in lane done; new work needs a new task", task.name())),
        Stage::Cancelled => Some(format!("the task '{}' was cancelled; run ready_for_next.sh", task.name())),
        Stage::OffBoard | Stage::Waiting | Stage::With(_) | Stage::Failed { .. } => None,
    }
}

/// Refuses a task that the worker has not claimed and may not move.
pub(super) fn refuse_anothers(sending: &Sending, task: &Task, open: &[Delegation]) -> Result<()> {
    let may_send =
        sending.project.chain().of(task).may_send_unclaimed(sending.course(std::slice::from_ref(task)), task, open);
    match task.lane() {
        Some(_) if !may_send && !sending.claim.holds(task.key()) => Err(Error::refused(format!(
            "{} is {}, so {} cannot hand it on",
            task.name(),
            task.whereabouts(),
            sending.role()
        ))
        .hint("Nothing was sent. Run ready_for_next.sh, and send what that gives you.")),
        _ => Ok(()),
    }
}

/// Warns of a name that no card has, on a board that has cards. It is more often a slip than a new task.
pub(super) fn warn_if_made_up(sending: &Sending, task: &Task) -> Result<()> {
    if task.card().is_some() || sending.claim.holds(task.key()) {
        return Ok(());
    }
    let board = sending.project.store.board()?;
    if !board.rows().is_empty() {
        let nearest = text::suggest(task.name().as_str(), board.rows().iter().map(|row| row.task.name.as_str()));
        (sending.sink)(&format!(
            "WARNING task: no card is named '{}'{nearest}. It is sent as a task without a card, which the board does not show.",
            task.name()
        ));
    }
    Ok(())
}

/// Refuses a send that can mean only the claimed task, where there is none.
pub(super) fn require_claim(sending: &Sending) -> Result<()> {
    let needs_claim = sending.file.is_none() || sending.project.team.has_task_branches();
    if !needs_claim || !sending.claim.tasks().is_empty() {
        return Ok(());
    }
    let next = if sending.claim.is_empty() {
        "Run ready_for_next.sh, and send what that gives you."
    } else {
        "What you hold is a note: finish it with done_with_current.sh."
    };
    Err(Error::refused("you hold no task, and this handoff needs a claimed one")
        .hint(format!("Nothing was sent. {next}")))
}

/// A task's own branch has one tip, so only one role can work on it at a time.
pub(super) fn too_many_recipients(sending: &Sending, tasks: &[Task]) -> Option<Fault> {
    let finishes = sending.chain(tasks).purpose(sending.course(tasks)) == Purpose::Terminal;
    (sending.project.team.has_task_branches() && sending.draft.to.len() > 1 && !finishes).then(|| {
        Fault::new("with task branches a git handoff has one recipient; name only the role that works on it next")
    })
}
