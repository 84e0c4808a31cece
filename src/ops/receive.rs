//! `ready_for_next`: deliver, claim or resume, merge, and gather what the agent must be told.

use std::path::PathBuf;

use jiff::Timestamp;

use super::deliver::{self, Courier};
use super::merge::trouble::{Inbound, Trouble};
use super::merge::{self, Merger};
use super::{Sink, begin, change, checkpoint, delegation, programs};
use crate::error::{Error, Result};
use crate::format::message::{Message, Route};
use crate::format::roster::{Receive, Seat};
use crate::format::settings::Flow;
use crate::git::Repo;
use crate::model::ids::{CommitId, RoleName};
use crate::model::rule::Level;
use crate::store::journal::Event;
use crate::store::queue::{self, Folder, Mail};
use crate::store::state::{MergeTrouble, Notice, NoticeKind, State, TroubleKind};
use crate::store::{Tx, WorktreeLock};
use crate::views::context::Context;
use crate::views::mailbox::{self, Misfit, Next, Work};
use crate::views::session::{self, Staleness};
use crate::views::{Project, tasks};
use crate::{text, time};

pub(crate) struct Received {
    /// These print first, whatever else there is.
    pub(crate) notices: Vec<Notice>,
    pub(crate) outcome: Outcome,
}

pub(crate) enum Outcome {
    NoTask,
    Held(Vec<PathBuf>),
    Stale(Staleness),
    Misfit(Misfit, Vec<PathBuf>),
    InvalidMode,
    Work(Box<Assignment>),
}

pub(crate) struct Assignment {
    pub(crate) batch: Option<PathBuf>,
    pub(crate) items: Vec<Briefing>,
    /// The role's context, after a long pause.
    pub(crate) resumed: Option<String>,
    /// The work stays claimed, and is still printed.
    pub(crate) trouble: Option<Error>,
}

/// One item, with what the agent needs beyond its payload.
pub(crate) struct Briefing {
    pub(crate) mail: Mail,
    pub(crate) next_role: Option<RoleName>,
    pub(crate) send_back_to: Option<RoleName>,
    pub(crate) task_files: Vec<PathBuf>,
    pub(crate) lineage: Option<String>,
    pub(crate) depth: Option<usize>,
    pub(crate) attempt: Option<u32>,
}

pub(crate) fn ready(project: &Project, seat: &Seat, sink: Sink) -> Result<Received> {
    // File times lag the clock by a tick, so the claim is dated as early as it can be: no later edit looks older.
    let started = Timestamp::now();
    let lock = WorktreeLock::take(&seat.path)?;
    programs::mend_hooks(project, seat, sink);
    queue::create_inbox(&seat.path)?;
    merge::give_up_orphan(project, seat, sink)?;
    let repo = Repo::at(&seat.path);

    let mut tx = begin(project)?;
    deliver::pass_within(&mut tx, project, Courier::Helper(seat))?;
    let before = tx.state()?.clone();
    let found = find_work(&mut tx, project, seat, &repo, started, sink)?;
    let notices = before.role(&seat.role).notices.clone();
    let work = match found {
        Ok(work) => work,
        Err(outcome) => return tx.commit().map(|()| Received { notices, outcome }),
    };
    let away = session::resumed(project, &before, &seat.role, started);
    if let Some(away) = away {
        tx.log(
            Event::new("session_resumed", &seat.role).tasks(&work.tasks()).detail(format!("after {}", time::age(away))),
        );
        tx.role(&seat.role)?.last_active = Some(started);
    }
    let state = tx.state()?.clone();
    tx.commit()?;
    drop(tx);

    if let (Some(old), Some(new)) = (&before.role(&seat.role).lineage, &state.role(&seat.role).lineage)
        && old != new
    {
        checkpoint::automatic(project, seat, "a task of another lineage begins", sink);
    }
    let trouble = merge_all(
        project,
        seat,
        &Merger { repo: &repo, state: Some((&project.store, &lock)), role: Some(&seat.role), sink },
        &work,
    );
    let resumed =
        away.filter(|_| project.settings.level != Level::Minimal).map(|_| Context::of(project, seat)).transpose()?;
    let items = work.items.iter().map(|mail| brief(project, seat, &state, mail)).collect::<Result<_>>()?;
    let assignment = Assignment {
        batch: work.batches.first().cloned(),
        items,
        resumed: resumed.map(|context| context.render()),
        trouble,
    };
    Ok(Received { notices, outcome: Outcome::Work(Box::new(assignment)) })
}

/// The work in process, or else a new claim, or else the reason for neither.
fn find_work(
    tx: &mut Tx,
    project: &Project,
    seat: &Seat,
    repo: &Repo,
    started: Timestamp,
    sink: Sink,
) -> Result<Result<Work, Outcome>> {
    if seat.receive == Receive::Invalid {
        return Ok(Err(Outcome::InvalidMode));
    }
    let (mut work, inbox) = (mailbox::work(project, seat)?, mailbox::inbox(project, seat)?);
    for (mail, why) in work.items.iter().chain(&inbox).filter_map(|mail| Some((mail, mail.broken.as_ref()?))) {
        sink(&format!("NOTICE: {} cannot be read ({why}). It is set aside for the operator.", mail.name()));
        tx.fail(mail, &format!("unreadable message in the inbox of {}: {why}", seat.role));
        mail.batch().inspect(|batch| tx.remove_batch(&seat.path, batch));
        tx.log(Event::new("failed", &seat.role).id(mail.id()).detail(why));
        tx.commit()?;
    }
    if work.items.iter().any(|mail| mail.broken.is_some()) {
        work = mailbox::work(project, seat)?;
    }
    if let Some(misfit) = work.misfit(seat.receive) {
        return Ok(Err(Outcome::Misfit(misfit, work.paths())));
    }
    let claimable = match mailbox::next(project, seat, tx.state()?, inbox)? {
        _ if !work.is_empty() => Vec::new(),
        Next::Nothing => return Ok(Err(Outcome::NoTask)),
        Next::Held(held) => return Ok(Err(Outcome::Held(held.into_iter().map(|mail| mail.path).collect()))),
        Next::Claim(mail) => mail,
    };
    if let Some(stale) = session::staleness(project, tx.state()?, started) {
        if tx.state()?.stale_since.is_none() {
            tx.log(
                Event::new("session_stale", &seat.role)
                    .detail(format!("the swarm was idle for {}", time::age(stale.idle))),
            );
        }
        let blocks = project.settings.level != Level::Minimal;
        tx.state()?.stale_since = blocks.then_some(stale.since);
        if blocks {
            return Ok(Err(Outcome::Stale(stale)));
        }
    }
    Ok(Ok(if work.is_empty() { claim(tx, project, seat, repo, &claimable, started)? } else { work }))
}

fn claim(tx: &mut Tx, project: &Project, seat: &Seat, repo: &Repo, mail: &[Mail], started: Timestamp) -> Result<Work> {
    let head = if repo.checkout().is_ok() { repo.head()? } else { None };
    let batch = (seat.receive == Receive::Batch).then(|| tx.new_batch(&seat.path));
    let dir = batch.clone().unwrap_or_else(|| Folder::InProcess.of(&seat.path));
    let mut work = Work { items: Vec::new(), batches: Vec::from_iter(batch) };
    for mail in mail {
        let mut message = mail.message.clone();
        let delivered = message.time("enqueued_at").filter(|at| *at <= tx.now);
        message.set("dequeued_at", time::iso(started.max(delivered.unwrap_or(started))));
        match &head {
            Some(head) => message.set("task_base_commit", head.short()),
            None => message.unset(&["task_base_commit"]),
        };
        if message.route() == Some(Route::Return) {
            delegation::close(tx, project, |open| {
                open.from == seat.role && open.to.as_str() == message.sender() && message.carries(&open.task)
            })?;
        }
        tx.log(Event::stage("claimed", &seat.role, &message).detail(format!("from {}", message.sender())));
        work.items.push(tx.move_as(mail, &dir, &message));
    }
    let inbound = if head.is_some() { work.inbound(repo)? } else { Vec::new() };
    let lineage = work.tasks().first().map(|task| project.store.task(task)).transpose()?.map(|record| record.lineage);
    let describe = |item: &Mail| {
        format!("{} from {}", item.message.task().map_or("a note".into(), |task| task.name), item.message.sender())
    };
    let (now, own) = (tx.now, tx.role(&seat.role)?);
    inbound.iter().for_each(|(_, commit)| own.settle(commit));
    own.lineage = lineage.or(own.lineage.take());
    (own.closed, own.merge, own.last_send) = (None, None, None);
    own.act(now, format!("claimed {}", text::excerpt(&text::join(work.items.iter().map(describe), ", "), 200)));
    Ok(work)
}

/// Merges each item in turn, and stops at the first that cannot be.
fn merge_all(project: &Project, seat: &Seat, merger: &Merger, work: &Work) -> Option<Error> {
    let named = work.items.iter().filter_map(|item| Some((item, item.message.get("from")?, item.message.commit()?)));
    let mut missing = None;
    for (item, sender, commit) in named {
        let what = format!("{sender} {}", item.message.get("commit").unwrap_or(commit));
        let merged = merger.merge(commit, &format!("Merge {what}"));
        if missing.is_none() || merged.is_err() {
            // The merge has happened or not, whether or not this can be written down.
            let _ = note_merge(project, seat, merger.repo, item, &merged);
        }
        let Err(trouble) = merged else { continue };
        let error = trouble.explain(
            merger.repo,
            &what,
            if item.message.is_merge_only() { Inbound::MergeOnly } else { Inbound::Work },
        );
        // A commit that no longer exists can never be merged, so it must not hold up the rest of a batch.
        if !matches!(merger.repo.resolve(commit), Ok(None)) {
            return Some(error);
        }
        missing = Some(Error::new(error.cause).hint("It cannot be recovered from here. Send the task back with --status fail, or end your turn: the operator has been told."));
    }
    missing
}

/// Records how a merge went, for `status`, and lets go of the pin once it is done.
pub(super) fn note_merge(
    project: &Project,
    seat: &Seat,
    repo: &Repo,
    item: &Mail,
    merged: &Result<CommitId, Trouble>,
) -> Result<()> {
    if let Ok(commit) = merged {
        let _ = repo.unpin(commit, [&seat.role]);
    }
    let commit = item.message.get("commit").unwrap_or_default();
    let known = project.store.state()?.role(&seat.role).merge.clone().filter(|known| known.commit == commit);
    let found = merged.as_ref().err().map(Trouble::summary);
    if known.as_ref().map(|known| (known.kind, known.detail.clone())) == found {
        return Ok(());
    }
    change(project, |tx| {
        let event = match found.as_ref().map(|(kind, _)| kind) {
            None => "merged",
            Some(TroubleKind::Conflict) => "merge_conflict",
            Some(TroubleKind::Blocked) => "merge_blocked",
            Some(TroubleKind::Failed) => "merge_failed",
        };
        tx.log(
            Event::new(event, &seat.role)
                .message(&item.message)
                .detail(found.as_ref().map_or("", |(_, detail)| detail)),
        );
        let trouble = found.map(|(kind, detail)| {
            let at = known.filter(|known| known.kind == kind).map_or(tx.now, |known| known.at);
            MergeTrouble { kind, commit: commit.to_owned(), detail, at }
        });
        tx.role(&seat.role).map(|own| own.merge = trouble)
    })
}

fn brief(project: &Project, seat: &Seat, state: &State, mail: &Mail) -> Result<Briefing> {
    let message: &Message = &mail.message;
    let (task, sender) = (message.task(), project.roster.find(message.sender()).map(|seat| &seat.role));
    let record = task.as_ref().map(|task| project.store.task(task)).transpose()?.unwrap_or_default();
    let goes_on = !message.is_merge_only() && (message.is_git() || task.is_some());
    let owed = task.as_ref().and_then(|task| state.owed(&seat.role, task));
    let (next_role, send_back_to, depth) = match project.settings.flow {
        Flow::Pipeline => {
            let is_earlier = |role: &&RoleName| {
                message.is_git() && project.roster.position(role) < project.roster.position(&seat.role)
            };
            let next = Some(&mailbox::successor(project, seat).role).filter(|next| **next != seat.role);
            (next, sender.filter(is_earlier), None)
        }
        Flow::Hierarchy => {
            let (delegator, depth) = (owed.map(|open| &open.from), owed.map_or(1, |open| open.depth));
            let may_delegate = message.route() != Some(Route::Return) && depth < project.settings.max_depth();
            let delegate =
                project.settings.delegates_of(&project.roster, &seat.role).first().copied().filter(|_| may_delegate);
            (delegate.or(delegator), delegator, Some(depth))
        }
    };
    let attempt = (record.setbacks + 1).max(sender.map_or(0, |sender| record.hops(sender, &seat.role)));
    Ok(Briefing {
        mail: mail.clone(),
        next_role: next_role.filter(|_| goes_on).cloned(),
        send_back_to: send_back_to.filter(|_| goes_on).cloned(),
        task_files: message.tasks().iter().filter_map(|task| project.store.task_file(&task.name)).collect(),
        lineage: tasks::describe_lineage(project, &record.lineage),
        depth: depth.filter(|_| goes_on),
        attempt: Some(attempt).filter(|attempt| goes_on && *attempt > 1),
    })
}

/// Call this once the notices are printed: a kill before then must leave them unread.
pub(crate) fn acknowledge(project: &Project, seat: &Seat, printed: &[Notice], has_work: bool) -> Result<()> {
    if printed.iter().all(|notice| notice.shown && has_work) {
        return Ok(());
    }
    change(project, |tx| {
        let notices = &mut tx.role(&seat.role)?.notices;
        notices.retain(|notice| !printed.contains(notice) || (has_work && notice.kind != NoticeKind::Cancelled));
        notices.iter_mut().filter(|notice| printed.contains(notice)).for_each(|notice| notice.shown = true);
        Ok(())
    })
}
