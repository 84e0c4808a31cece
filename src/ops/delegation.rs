//! Opening and closing delegations, and the hotfix that reaches into one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::gate::Case;
use super::{change, edit, post};
use crate::error::{Error, Result};
use crate::format::message::{Message, Route};
use crate::format::roster::Seat;
use crate::git::Repo;
use crate::model::ids::{CommitId, RoleName, Task};
use crate::model::rule::Rule;
use crate::rules::{Gate, Ruling};
use crate::store::journal::Event;
use crate::store::state::{AlertKind, Delegation, State};
use crate::store::{Tx, files};
use crate::text;
use crate::views::mailbox::{self, Work};
use crate::views::snapshot::{Queue, Snapshot};
use crate::views::{Project, identity, overview, progress};

/// Opens one delegation for each task of a message that has just been delivered, if the message is one.
pub(super) fn open(tx: &mut Tx, project: &Project, message: &Message, to: &RoleName) -> Result<()> {
    let (Some(id), Some(from)) = (message.get("delegation_id"), project.roster.find(message.sender())) else {
        return Ok(());
    };
    for task in message.tasks() {
        let task = tx.board()?.identify(&task);
        let scope = Some(message.scope()).filter(|scope| !scope.is_empty()).unwrap_or(tx.task(&task)?.scope.clone());
        tx.log(Event::new("delegated", &from.role).tasks([&task]).id(id).detail(format!("to {to}")));
        let (opened_at, open) = (tx.now, &mut tx.state()?.delegations);
        let earlier = open.extract_if(.., |old| old.from == from.role && old.to == *to && old.task.is(&task));
        let touched = earlier.flat_map(|old| old.touched).collect();
        let (commit, depth) = (
            message.commit().and_then(CommitId::parse),
            message.get("depth").and_then(|d| d.parse().ok()).unwrap_or(2),
        );
        open.push(Delegation {
            id: id.into(),
            task,
            from: from.role.clone(),
            to: to.clone(),
            commit,
            scope,
            touched,
            depth,
            opened_at,
            returned: false,
        });
    }
    Ok(())
}

/// Closes delegations. This is the last chance to judge what their orchestrators committed behind the hooks' back.
pub(super) fn close(tx: &mut Tx, project: &Project, closes: impl Fn(&Delegation) -> bool) -> Result<()> {
    let closing: Vec<_> = tx.state()?.delegations.iter().filter(|open| closes(open)).cloned().collect();
    for open in closing {
        let mut alone = tx.state()?.clone();
        alone.delegations = vec![open.clone()];
        // If the worktree cannot be read from here, the delegation must still close.
        let breached = project
            .roster
            .find(open.from.as_str())
            .and_then(|seat| breach(project, seat, &alone).ok())
            .unwrap_or_default();
        if !breached.is_empty() {
            let paths = text::excerpt(&breached.join(", "), 300);
            let summary = format!(
                "{} changed what it had delegated to {}, in commits that no hook saw: {paths}",
                open.from, open.to
            );
            tx.alert(AlertKind::Breach, &open.from, Some(&open.task), summary)?;
        }
        tx.log(
            Event::new("delegation_closed", &open.from)
                .tasks([&open.task])
                .id(&open.id)
                .detail(format!("to {}", open.to)),
        );
    }
    tx.state().map(|state| state.delegations.retain(|open| !closes(open)))
}

fn breach(project: &Project, seat: &Seat, state: &State) -> Result<Vec<String>> {
    if !project.settings.role(&seat.role).orchestrator {
        return Ok(Vec::new());
    }
    let (repo, work) = (Repo::at(&seat.path), Work::default());
    let case = Case::open(project, &repo, Some(&seat.role), state, &work, Gate::Send)?;
    let verdicts = case.judge.decide(case.audit(&case.own(None)?)?);
    let breaches =
        verdicts.iter().filter(|verdict| verdict.rule == Rule::Delegated && verdict.ruling == Ruling::Blocked);
    Ok(breaches.flat_map(|verdict| verdict.paths()).map(String::from).collect())
}

/// The roles to which this one has delegated the task, counting a delegation that is still on its way.
pub(super) fn open_below(project: &Project, state: &State, seat: &Seat, task: &Task) -> Result<BTreeSet<RoleName>> {
    let mut below: BTreeSet<_> =
        state.delegations_by(&seat.role).filter(|open| open.task.is(task)).map(|open| open.to.clone()).collect();
    for mail in [mailbox::outbox(project)?, mailbox::held(project)?].concat() {
        if mailbox::is_from(&mail, seat)
            && mail.message.route() == Some(Route::Delegation)
            && mail.message.carries(task)
        {
            below.extend(
                post::roles_in(project, &mail.message, "to")
                    .into_iter()
                    .filter(|to| !project.store.was_delivered(to, &mail)),
            );
        }
    }
    Ok(below)
}

/// The orchestrator that the operator means: the one whose worktree this is, or else the highest with a delegation.
pub(super) fn orchestrator<'p>(project: &'p Project, state: &State, task: Option<&Task>) -> Option<&'p Seat> {
    let delegates =
        |seat: &&Seat| state.delegations_by(&seat.role).any(|open| task.is_none_or(|task| open.task.is(task)));
    let here = identity::role(project).ok().filter(delegates);
    here.or_else(|| project.roster.seats().iter().find(delegates))
}

/// Lifts `delegated` and `writes` for the next commit of these paths. `actor` is `None` for the operator.
pub(crate) fn hotfix(
    project: &Project,
    actor: Option<&Seat>,
    paths: &[PathBuf],
    reason: &str,
) -> Result<(RoleName, Vec<String>)> {
    let snapshot = Snapshot::take(project)?;
    let seat = actor.or_else(|| orchestrator(project, &snapshot.state, None));
    let open: Vec<_> = seat.iter().flat_map(|seat| snapshot.state.delegations_by(&seat.role)).collect();
    let (Some(seat), Some(first)) = (seat, open.first()) else {
        return Err(Error::refused("a hotfix reaches into an open delegation, and there is none")
            .hint("The operator can lift a rule with `swarmctl allow ROLE RULE --path GLOB --reason TEXT`."));
    };
    let relative = |typed: &PathBuf| {
        let file = files::canonical(typed);
        let path = edit::worktree_of(project, &file)
            .and_then(|top| Some(file.strip_prefix(top).ok()?.to_string_lossy().into_owned()));
        path.filter(|_| !file.is_dir()).ok_or_else(|| {
            Error::failed(format!("{} is not a file of this project", typed.display()))
                .hint("Name each file that the hotfix changes.")
        })
    };
    let paths: Vec<_> = paths.iter().map(relative).collect::<Result<_>>()?;

    let scopes = progress::delegated(project, &snapshot.state, &seat.role)?;
    let covering: Vec<_> =
        scopes.iter().filter(|open| paths.iter().any(|path| open.covers(path))).map(|open| &open.task).collect();
    let tasks = if covering.is_empty() { open.iter().map(|open| &open.task).collect() } else { covering };
    for task in tasks.iter().filter(|_| actor.is_some()) {
        let has_it = |queue: &&Queue| {
            queue.seat.role != seat.role
                && (queue.work.holds(task) || queue.inbox.iter().any(|mail| mail.message.carries(task)))
        };
        let views: Vec<_> =
            snapshot.queues.iter().filter(has_it).map(|queue| overview::role(project, &snapshot, queue)).collect();
        if views.is_empty() || !views.iter().all(|view| view.state.is_out_of_action()) {
            let states = text::join(views.iter().map(|view| format!("; {} is {}", view.role, view.state.name())), "");
            return Err(Error::refused(format!("a hotfix is only for when the delegate is stalled or dead{states}"))
                .hint(format!(
                    "Wait for the result, or take the task back with `swarmctl recall {}`.",
                    text::quote(&task.name)
                )));
        }
    }
    change(project, |tx| {
        let lifted = &mut tx.role(&seat.role)?.hotfix;
        let is_new = paths.iter().any(|path| !lifted.contains(path));
        lifted.extend(paths.clone());
        let summary = format!(
            "{} makes a hotfix in {}: {}",
            seat.role,
            text::excerpt(&paths.join(", "), 300),
            text::excerpt(reason, 300)
        );
        if !is_new && tx.state()?.alerts.iter().any(|alert| alert.summary == summary) {
            return Ok(());
        }
        tx.alert(AlertKind::Hotfix, &seat.role, Some(tasks.first().unwrap_or(&&first.task)), summary)
    })?;
    Ok((seat.role.clone(), paths))
}
