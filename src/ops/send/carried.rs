//! Which tasks a git handoff carries.

use super::Sending;
use crate::error::Result;
use crate::format::fault::Fault;
use crate::model::ids::Task;
use crate::text;

/// The tasks, or all that is wrong with the draft.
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
        let sent = sending.state.role(role).last_send.iter().flat_map(|last| &last.tasks);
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
