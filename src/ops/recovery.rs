//! Starting the project's records, and making them anew once they are damaged or gone.

use crate::error::Result;
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::ids::UnknownFields;
use crate::model::ids::{OPERATOR, RoleName, WorkerName};
use crate::model::notice::{Anchor, Notice, NoticeKind, Weight};
use crate::model::state::State;
use crate::ops::sink::Sink;
use crate::ops::transact;
use crate::text;
use crate::views::project::Project;
use crate::views::wiped;

/// Records which commits are older than the swarm, unless that is known.
pub(crate) fn begin_history(project: &Project, say: Sink) -> Result<()> {
    if project.store.baseline()?.is_some() {
        return Ok(());
    }
    let loss = wiped::account(project)?;
    let tips = project.repo().tips()?;
    transact::change(project, |tx| {
        tx.write_baseline(&tips);
        tx.log(Event::new(EventKind::Initialised, OPERATOR));
        tx.log_all(loss.iter().map(|loss| Event::new(EventKind::Mended, OPERATOR).detail(loss)));
        Ok(())
    })?;
    if let Some(loss) = loss {
        say(&format!("NOTICE: {loss}"));
    }
    Ok(())
}

/// Replaces a damaged live state by what the journal knows of it, and says what is and is not back.
pub(crate) fn rebuild_state(project: &Project, say: Sink) -> Result<()> {
    let mut state = State::default();
    project.store.read_journal(0, |event| {
        replay(project, &mut state, &event);
        Ok(())
    })?;
    let damaged = project.store.replace_damaged_state(&state, project.now())?;
    let answers = state.workers.values().map(|own| own.notices.len()).sum();
    let pauses = state.workers.values().filter(|own| own.paused).count();
    let account = format!(
        "Restored from the journal: {}, {}, {} and {}. A restored delegation covers all files. \
         Not restored: allowances, hotfixes, reports of a breach or a failed task, unread feedback and chat, and \
         passes of checks. `swarmctl log` shows those, and the damaged file is {}",
        text::count(state.anchors.len(), "anchor"),
        text::count(answers, "answer"),
        text::count(state.delegations.len(), "delegation"),
        text::count(pauses, "pause"),
        damaged.display()
    );
    transact::log(project, [Event::new(EventKind::Mended, OPERATOR).detail(&account)])?;
    say(&account);
    Ok(())
}

fn replay(project: &Project, state: &mut State, event: &Event) {
    let id = event.id.clone().unwrap_or_default();
    let role = event.who().unwrap_or_default();
    match (&event.kind, project.team.worker(&WorkerName::as_written(role))) {
        (EventKind::AnchorAdded, _) => {
            state.count_past(&id);
            // An anchor of unknown weight must still reach every context.
            let priority = event.priority.unwrap_or(Weight::High);
            state.anchors.push(Anchor { id, priority, text: event.detail.clone(), unknown: UnknownFields::new() });
        }
        (EventKind::AnchorRemoved, _) => state.anchors.retain(|anchor| anchor.id != id),
        (EventKind::Breach | EventKind::Hotfix | EventKind::FailedTask, _) => state.count_past(&id),
        (EventKind::Paused, Some(worker)) => state.of_mut(worker).paused = true,
        (EventKind::Resumed, Some(worker)) => state.of_mut(worker).paused = false,
        (EventKind::Answered, Some(worker)) => {
            let text = format!("{}\n[{id}] This answers your question.", event.detail);
            state.of_mut(worker).notices.push(Notice::new(NoticeKind::Answer, text, event.at).on(event.tasks.first()));
        }
        (EventKind::Completed | EventKind::Skipped, Some(worker)) => state.of_mut(worker).notices.clear(),
        (EventKind::Delegated | EventKind::DelegationClosed, _) => {
            let Some(delegation) = delegation_in(state, event) else { return };
            state.delegations.retain(|open| !open.is_same_as(&delegation));
            if event.kind == EventKind::Delegated {
                state.delegations.push(delegation);
            }
        }
        _ => {}
    }
}

fn delegation_in(state: &State, event: &Event) -> Option<Delegation> {
    let from = RoleName::as_written(event.role.as_deref()?);
    let task = event.tasks.first()?.clone();
    let to = RoleName::as_written(event.detail.strip_prefix("to ")?);
    let depth = state.owed(&from, &task).map_or(1, |above| above.depth) + 1;
    Some(Delegation::new(event.id.clone()?, task, from, to, depth, event.at))
}
