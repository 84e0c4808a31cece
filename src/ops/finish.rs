//! `done_with_current`, and closing work, which a send and a cancel do too.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::gate::Case;
use super::{Sink, begin, delegation, programs, tasks};
use crate::error::{Error, Result};
use crate::format::message::{Route, Status};
use crate::format::roster::Seat;
use crate::format::settings::{Before, Flow};
use crate::git::Repo;
use crate::model::ids::{CommitId, Task};
use crate::rules::{Finding, Gate};
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::state::AlertKind;
use crate::store::{Tx, WorktreeLock};
use crate::views::Project;
use crate::views::mailbox::{self, Misfit, Work};
use crate::{text, time};

/// What there is for a role once its work is closed.
#[derive(Default)]
pub(crate) struct Outlook {
    pub(crate) mail_waits: bool,
    /// An answer, feedback or chat that it has not been shown.
    pub(crate) has_news: bool,
}

#[derive(Default)]
pub(crate) struct Closed {
    pub(crate) items: Vec<PathBuf>,
    pub(crate) batch: Option<PathBuf>,
    pub(crate) outlook: Outlook,
}

pub(crate) enum Outcome {
    Closed(Closed),
    /// Something else closed the work, which the text names.
    AlreadyCompleted(String, Outlook),
    NothingCurrent,
    Misfit(Misfit, Vec<PathBuf>),
}

/// The work is closed whatever this finds. If it cannot look, `ready_for_next` will say why.
fn outlook(project: &Project, seat: &Seat) -> Outlook {
    let look = || {
        let _paused = project.store.pause_writers();
        let state = project.store.state()?;
        Ok::<_, Error>(Outlook {
            mail_waits: mailbox::mail_waits(project, seat, &state)?,
            has_news: state.role(&seat.role).has_news(),
        })
    };
    look().unwrap_or(Outlook { mail_waits: true, has_news: false })
}

impl Closed {
    pub(super) fn with_outlook(self, project: &Project, seat: &Seat) -> Self {
        Self { outlook: outlook(project, seat), ..self }
    }
}

/// The work as it is now, under the lock. The operator may have taken it away since the gate judged it.
pub(super) fn unchanged(project: &Project, seat: &Seat, judged: &Work) -> Result<Work> {
    let work = mailbox::work(project, seat)?;
    if work.items.iter().map(|item| &item.message).eq(judged.items.iter().map(|item| &item.message)) {
        return Ok(work);
    }
    Err(Error::refused("the operator changed your current work while this command ran, so nothing was done")
        .hint("Run ready_for_next.sh."))
}

/// Moves the work to `completed/`. `instead` says what closed it, if the role's own `done_with_current` did not.
pub(super) fn close(tx: &mut Tx, seat: &Seat, work: &Work, instead: Option<&str>) -> Result<Closed> {
    let completed = Folder::Completed.of(&seat.path);
    let mut closed = Closed::default();
    for item in &work.items {
        let dir =
            item.batch().and_then(|batch| batch.file_name()).map_or(completed.clone(), |batch| completed.join(batch));
        let mut message = item.message.clone();
        message.set("completed_at", time::iso(tx.now));
        closed.items.push(tx.move_as(item, &dir, &message).path);
        closed.batch = item.batch().map(|_| dir);
        tx.close_receipt(&seat.role, item);
        tx.log(Event::stage("completed", &seat.role, &message));
    }
    work.batches.iter().for_each(|batch| tx.remove_batch(&seat.path, batch));
    let own = tx.role(&seat.role)?;
    own.notices.retain(|notice| !notice.shown);
    (own.merge, own.closed) = (None, instead.map(String::from));
    Ok(closed)
}

/// Marks HEAD as having passed a gate. A hotfix that no hook saw is used up with it.
pub(super) fn accept(tx: &mut Tx, seat: &Seat, head: &CommitId, touched: &BTreeSet<String>) -> Result<()> {
    let own = tx.role(&seat.role)?;
    own.hotfix.retain(|path| !touched.contains(path));
    own.settle(head);
    Ok(())
}

pub(crate) fn done(project: &Project, seat: &Seat, force: Option<&str>, sink: Sink) -> Result<Outcome> {
    let _lock = WorktreeLock::take(&seat.path)?;
    programs::mend_hooks(project, seat, sink);
    let (state, work) = begin(project).and_then(|mut tx| Ok((tx.state()?.clone(), mailbox::work(project, seat)?)))?;
    if let Some(misfit) = work.misfit(seat.receive) {
        return Ok(Outcome::Misfit(misfit, work.paths()));
    }
    if work.is_empty() {
        let closed = state.role(&seat.role).closed.clone();
        return Ok(closed.map_or(Outcome::NothingCurrent, |by| Outcome::AlreadyCompleted(by, outlook(project, seat))));
    }

    let repo = Repo::at(&seat.path);
    let mut case = Case::open(project, &repo, Some(&seat.role), &state, &work, Gate::Done)?;
    case.judge.force = force;
    let mut findings = unsent(&case, seat)?;
    findings.extend(
        case.requirements(Before::Done, &state)?
            .into_iter()
            .filter(|_| !work.items.iter().all(|item| item.message.is_merge_only())),
    );
    let head = if repo.checkout().is_ok() { repo.head()? } else { None };
    if let Some(head) = &head {
        findings.extend(case.unmerged(head)?);
        findings.extend(case.audit(&case.own(None)?)?);
    }
    let events = case.enforce(&case.judge.decide(findings), sink)?;

    let mut tx = begin(project)?;
    let work = unchanged(project, seat, &work)?;
    events.into_iter().for_each(|event| tx.log(event));
    let closed = close(&mut tx, seat, &work, None)?;
    if let Some(head) = &head {
        accept(&mut tx, seat, head, &BTreeSet::new())?;
    }
    let (now, names) = (
        tx.now,
        text::join(work.items.iter().map(|item| item.message.task().map_or("a note".into(), |task| task.name)), ", "),
    );
    tx.role(&seat.role)?.act(now, format!("finished with {names}"));
    if ends_cards(project, seat) {
        end_cards(&mut tx, project, seat, &work, head.as_ref())?;
    }
    tx.commit()?;
    drop(tx);
    Ok(Outcome::Closed(closed.with_outlook(project, seat)))
}

/// The top of a hierarchy has nobody to hand to, and neither has a team of one.
pub(super) fn ends_cards(project: &Project, seat: &Seat) -> bool {
    project.roster.master().role == seat.role
        && (project.settings.flow == Flow::Hierarchy || project.roster.seats().len() == 1)
}

fn end_cards(tx: &mut Tx, project: &Project, seat: &Seat, work: &Work, head: Option<&CommitId>) -> Result<()> {
    for task in work.tasks() {
        let task = tx.board()?.identify(&task);
        let result = work
            .items
            .iter()
            .map(|item| &item.message)
            .find(|m| m.route() == Some(Route::Return) && m.status() != Status::Pass);
        if let Some(result) = result {
            let (status, reason) = (result.status().word(), result.get("reason").unwrap_or("no reason given"));
            let summary = format!("{} came back from {} as {status}: {reason}", task.name, result.sender());
            tx.alert(AlertKind::FailedTask, &seat.role, Some(&task), summary)?;
        }
        let state = tx.state()?;
        let has_failed =
            state.alerts.iter().any(|alert| alert.kind == AlertKind::FailedTask && alert.task.as_ref() == Some(&task));
        if !has_failed && delegation::open_below(project, state, seat, &task)?.is_empty() {
            tasks::finish(tx, project, &task, seat.role.as_str(), head)?;
        }
    }
    Ok(())
}

/// The `forward-required` rule.
fn unsent(case: &Case, seat: &Seat) -> Result<Vec<Finding>> {
    let Case { project, state, work, judge, .. } = case;
    let tasks = work.tasks();
    if ends_cards(project, seat) {
        return Ok(Vec::new());
    }
    if project.settings.flow == Flow::Hierarchy {
        for task in &tasks {
            if let Some(owed) = state.owed(&seat.role, task)
                && delegation::open_below(project, state, seat, task)?.is_empty()
            {
                return Ok(vec![judge.forward_required(Some(task), &owed.from)]);
            }
        }
        return Ok(Vec::new());
    }
    let next = project.roster.after(&seat.role);
    let is_forward = work.items.iter().any(|item| item.message.is_git() && !item.message.is_merge_only());
    let in_lane = |tasks: &[Task]| {
        let board = if tasks.is_empty() { Default::default() } else { project.store.board()? };
        Ok::<_, Error>(
            tasks
                .iter()
                .any(|task| board.find(task).is_some_and(|card| text::same_name(&card.lane, seat.role.as_str()))),
        )
    };
    let fires = (is_forward && next.is_some()) || in_lane(&tasks)?;
    Ok(Vec::from_iter(fires.then(|| judge.forward_required(tasks.first(), &mailbox::successor(project, seat).role))))
}
