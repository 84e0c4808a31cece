//! `swarmctl recall`: an orchestrator takes a delegated task back.

use std::collections::BTreeSet;

use super::deliver::{self, Courier};
use super::{Sink, begin, change, checkpoint, delegation, merge, withdraw};
use crate::error::{Error, Result};
use crate::format::roster::Seat;
use crate::format::settings::Flow;
use crate::model::ids::{RoleName, Task};
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::state::{NoticeKind, State};
use crate::text;
use crate::views::messages::{self, Located};
use crate::views::snapshot::Snapshot;
use crate::views::{Project, progress};

/// The orchestrator, and every role that has the task from it.
fn chain_below(project: &Project, state: &State, top: &RoleName, task: &Task) -> BTreeSet<RoleName> {
    let mut roles = BTreeSet::from([top.clone()]);
    if project.settings.flow == Flow::Pipeline {
        roles
            .extend(project.roster.seats().iter().skip(project.roster.before(top).len()).map(|seat| seat.role.clone()));
    }
    while let Some(open) = state
        .delegations
        .iter()
        .find(|open| open.task.is(task) && roles.contains(&open.from) && !roles.contains(&open.to))
    {
        roles.insert(open.to.clone());
    }
    roles
}

/// `actor` is `None` for the operator. Returns what was done, a line each.
pub(crate) fn recall(
    project: &Project,
    actor: Option<&Seat>,
    name: &str,
    force: bool,
    sink: Sink,
) -> Result<Vec<String>> {
    deliver::pass(project, Courier::Operator)?;
    let state = begin(project)?.state()?.clone();
    let named =
        state.delegations.iter().find(|open| open.task.answers_to(name) || open.id == name).map(|open| &open.task);
    let seat = actor.or_else(|| delegation::orchestrator(project, &state, named));
    let open =
        seat.zip(named).and_then(|(seat, task)| state.delegations_by(&seat.role).find(|open| open.task.is(task)));
    let (Some(seat), Some(open)) = (seat, open) else {
        let whose = actor.map(|seat| format!(" by {}", seat.role)).unwrap_or_default();
        let near = text::suggest(
            name,
            state.delegations.iter().map(|open| open.task.name.as_str()).filter(|_| named.is_none()),
        );
        return Err(Error::refused(format!("'{}' has no open delegation{whose}{near}", text::excerpt(name, 90)))
            .hint("`swarmctl status` lists the open ones."));
    };
    let (task, roles) = (&open.task, chain_below(project, &state, &seat.role, &open.task));

    let mut holders = progress::holders(project, &state, open)?;
    holders.retain(|holder| roles.contains(&holder.seat.role));
    let is_new = |work| {
        open.commit.as_ref().is_some_and(|delegated| !project.repo().is_ancestor(work, delegated).unwrap_or(false))
    };
    let has_progress = holders.iter().any(|holder| !holder.progress.is_empty())
        || project.store.task(task)?.work.last().is_some_and(is_new);
    if has_progress && !force {
        let evidence = text::hang(&progress::evidence(project, &state, open, &holders));
        return Err(Error::refused(format!("work on {} has begun.\n  {evidence}", task.name)).hint(format!(
            "Wait for the result, or run `swarmctl recall {} --force`, which saves that work under a ref.",
            text::quote(&task.name)
        )));
    }
    let mut saved = Vec::new();
    for holder in &holders {
        let name = checkpoint::create(project, Some(holder.seat), &format!("before recalling {}", task.name))?;
        saved.push(format!("The worktree of {} is saved as {name}", holder.seat.role));
    }
    // Once their mail is withdrawn, nothing else tells which commits were for this task.
    let record = change(project, |tx| {
        let record = tx.task(task)?;
        holders.iter().try_for_each(|holder| withdraw::note_commits(project, holder.seat, task, record))?;
        Ok(record.clone())
    })?;
    let delegates =
        project.roster.seats().iter().filter(|other| roles.contains(&other.role) && other.role != seat.role);
    let left: Vec<_> = delegates.filter_map(|delegate| withdraw::left_behind(delegate, &record)).collect();

    change(project, |tx| {
        let is_below = |located: &Located| {
            let is_own_work =
                located.folder == Folder::InProcess && located.holder.as_deref() == Some(seat.role.as_str());
            let is_inside = |name: &str| roles.iter().any(|role| role.as_str() == name);
            let is_inside =
                is_inside(located.mail.message.sender()) || located.holder.as_deref().is_some_and(is_inside);
            located.mail.message.carries(task) && is_inside && !is_own_work
        };
        let mail: Vec<_> = messages::live(&Snapshot::under_lock(project)?).into_iter().filter(is_below).collect();
        withdraw::task(tx, project, task, &mail, &format!("{} has recalled this task", seat.role), sink)?;
        delegation::close(tx, project, |open| open.task.is(task) && roles.contains(&open.from))?;
        withdraw::give_back(tx, project, seat, std::slice::from_ref(task), None)?;
        tx.log(Event::new("recalled", &seat.role).tasks([task]).id(&open.id).detail(saved.join("; ")));
        tx.log(Event::new("retried", &seat.role).tasks([task]));
        if actor.is_none() {
            let said = format!("The operator recalled {} for you; it is yours again.\n{}", task.name, saved.join("\n"));
            tx.tell(&seat.role, NoticeKind::Feedback, said, Some(task))?;
        }
        Ok(())
    })?;
    holders.iter().for_each(|holder| merge::give_up_if_orphaned(project, holder.seat, sink));
    Ok([format!("Recalled {}: it is with {} again.", task.name, seat.role)]
        .into_iter()
        .chain(left)
        .chain(saved)
        .collect())
}
