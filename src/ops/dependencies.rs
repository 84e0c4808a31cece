//! Checking the tasks that one is to come after.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::model::ids::{TaskName, TaskRef, WAITING};
use crate::store::disk::Store;
use crate::text;
use crate::views::tasks;

/// Refuses to make a card wait where there is no lane for that.
pub(crate) fn require_waiting_lane(store: &Store) -> Result<()> {
    if store.has_waiting_lane() {
        return Ok(());
    }
    Err(Error::refused(format!("no card can wait here, since a role is named '{WAITING}' and has that lane"))
        .hint("Rename that role in roles.tsv, or do without --park, --after and --parent."))
}

/// The tasks with these names, each once, for the task `name` with this parent.
pub(crate) fn find(store: &Store, name: &TaskName, parent: Option<&TaskRef>, typed: &[String]) -> Result<Vec<TaskRef>> {
    let mut after = Vec::new();
    if typed.is_empty() {
        return Ok(after);
    }
    let board = store.whole_board()?;
    for typed in typed {
        if text::same_name(typed.trim(), name.as_str()) {
            return Err(cycle(&[name.clone(), name.clone()]));
        }
        let other = tasks::find(&board, typed)?.task.clone();
        match (parent, store.record_of(&other)?.ties.parent) {
            (own, theirs) if own == theirs.as_ref() => {}
            (Some(parent), _) => {
                return Err(Error::refused(format!(
                    "a subtask comes only after its siblings, and {} is no subtask of {}",
                    other.name, parent.name
                ))
                .hint(format!(
                    "Name a sibling, or make {} itself wait. `swarmctl task list --tree` shows them.",
                    parent.name
                )));
            }
            (None, _) => {
                let whole = store.ancestors(&store.record_of(&other)?)?.pop().unwrap_or(other.clone());
                return Err(Error::refused(format!("{} is a subtask, which only its siblings may name", other.name))
                    .hint(format!("Wait for the whole instead: --after {}", text::quote(whole.name.as_str()))));
            }
        }
        if !after.contains(&other) {
            after.push(other);
        }
    }
    Ok(after)
}

/// Refuses if any of `after` comes after `task` itself, however indirectly.
pub(crate) fn refuse_cycle(store: &Store, task: &TaskRef, after: &[TaskRef]) -> Result<()> {
    let mut seen = HashSet::new();
    let mut ways: Vec<_> = after.iter().map(|other| (other.clone(), vec![task.name.clone()])).collect();
    while let Some((other, mut way)) = ways.pop() {
        way.push(other.name.clone());
        if other == *task {
            return Err(cycle(&way));
        }
        if seen.insert(other.id.clone()) {
            ways.extend(store.record_of(&other)?.ties.after.into_iter().map(|next| (next, way.clone())));
        }
    }
    Ok(())
}

fn cycle(way: &[TaskName]) -> Error {
    Error::refused(format!(
        "that would be a cycle, in which nothing could start: {}",
        text::excerpt(&text::join(way, " after "), 500)
    ))
    .hint("Nothing was changed. `swarmctl task list --tree` shows what each card waits for.")
}
