//! Taking a task's mail out of circulation, and giving a task back to a role.

use super::{Sink, finish, post};
use crate::error::Result;
use crate::format::message::Message;
use crate::format::roster::{Receive, Seat};
use crate::git::Repo;
use crate::model::ids::{self, Task};
use crate::store::journal::Event;
use crate::store::queue::{self, Folder, Mail};
use crate::store::state::NoticeKind;
use crate::store::{TaskRecord, Tx};
use crate::views::Project;
use crate::views::authored::AuthoredChanges;
use crate::views::mailbox::{self, Work};
use crate::views::messages::Located;
use crate::{text, time};

/// Keeps the commit of mail that will not be merged, and returns the ref.
pub(super) fn keep_commit(project: &Project, mail: &Mail) -> Result<Option<String>> {
    let repo = project.repo();
    let Some(commit) = mail.message.commit().map(|name| repo.resolve(name)).transpose()?.flatten() else {
        return Ok(None);
    };
    let task = mail.message.task().map_or("no-task".into(), |task| ids::slug(&task.name));
    let saved = repo.keep(&format!("withdrawn/{task}/{commit}"), &commit)?;
    let roles =
        [post::roles_in(project, &mail.message, "to"), post::roles_in(project, &mail.message, post::COPIES)].concat();
    // A pin that stays does no harm, so a lock that git has left must not stop the operator.
    let _ = repo.unpin(&commit, &roles);
    Ok(Some(saved))
}

/// Moves a message to ROOT's `withdrawn/`, where it stays for the record.
pub(super) fn file_away(tx: &mut Tx, project: &Project, mail: &Mail) {
    tx.move_to(mail, &Folder::Withdrawn.of(project.root()));
    tx.clear_sidecars(mail);
}

/// Takes the task out of each message, in a transaction each. A role that had claimed it is told `why`.
pub(super) fn task(tx: &mut Tx, project: &Project, task: &Task, mail: &[Located], why: &str, sink: Sink) -> Result<()> {
    let mut kept = std::collections::BTreeSet::new();
    for Located { folder, holder, mail } in mail {
        let seat = holder.as_ref().and_then(|role| project.roster.find(role));
        let others: Vec<_> = mail.message.tasks().into_iter().filter(|other| !other.is(task)).collect();
        let claimer = seat.filter(|_| *folder == Folder::InProcess);
        if !others.is_empty() {
            let mut rest = mail.clone();
            tx.rewrite(mail, rest.message.set_tasks(&others));
            seat.inspect(|seat| tx.open_receipt(&seat.role, &rest));
        } else if let Some(seat) = claimer {
            let rest = mailbox::work(project, seat)?.items.len().saturating_sub(1);
            let batches = Vec::from_iter(mail.batch().filter(|_| rest == 0).map(Into::into));
            finish::close(
                tx,
                seat,
                &Work { items: vec![mail.clone()], batches },
                (rest == 0).then_some("it was taken from you"),
            )?;
        } else {
            kept.extend(keep_commit(project, mail)?);
            file_away(tx, project, mail);
            seat.inspect(|seat| tx.close_receipt(&seat.role, mail));
        }
        if let Some(seat) = seat {
            tx.role(&seat.role)?.notices.retain(|notice| !notice.task.as_ref().is_some_and(|about| about.is(task)));
        }
        if let Some(seat) = claimer {
            let notice = format!("{}: {why}. Stop working on it, and do not hand it on.", task.name);
            tx.tell(&seat.role, NoticeKind::Cancelled, notice, Some(task))?;
        }
        tx.log(
            Event::new("withdrawn", holder.as_deref().unwrap_or(mail.message.sender()))
                .tasks([task])
                .id(mail.id())
                .detail(why),
        );
        tx.commit()?;
    }
    kept.iter().for_each(|saved| sink(&format!("NOTICE: a withdrawn handoff's commit is saved as {saved}")));
    Ok(())
}

/// Adds what a role has committed on work that is being taken from it to the task's record.
pub(super) fn note_commits(project: &Project, seat: &Seat, task: &Task, record: &mut TaskRecord) -> Result<()> {
    let (repo, work) = (Repo::at(&seat.path), mailbox::work(project, seat)?);
    let own = AuthoredChanges::gather(project, &repo, Some(&seat.role), &project.store.state()?, &work, None)?;
    let commits = own.plain_commits_since(work.base(&repo)?.as_ref())?;
    record.add_commits(&seat.role, &commits, work.tasks().iter().any(|other| !other.is(task)));
    Ok(())
}

/// Says which of a task's commits are still on the role's branch, and how to undo them.
pub(super) fn left_behind(seat: &Seat, record: &TaskRecord) -> Option<String> {
    let repo = Repo::at(&seat.path);
    let head = repo.head().ok()??;
    let own = record.commits.iter().rev().filter(|made| made.role == seat.role);
    let left: Vec<_> = own.filter(|made| repo.is_ancestor(&made.commit, &head).unwrap_or(false)).collect();
    let caution = if left.iter().any(|made| made.shared) { " Some of it may be for other tasks." } else { "" };
    (!left.is_empty()).then(|| {
        format!(
            "The branch of {} keeps {} for it. That work would travel with its next handoff.{caution} To undo it:\n  \
             git -C {} revert --no-edit {}",
            seat.role,
            text::count(left.len(), "commit"),
            text::quote(&seat.path.to_string_lossy()),
            text::join(left.iter().map(|made| made.commit.short()), " ")
        )
    })
}

/// Makes tasks the role's current work again, by reopening the mail with which it last had them. If the role is busy
/// with something else, they wait in its inbox. No branch moves.
pub(super) fn give_back(tx: &mut Tx, project: &Project, seat: &Seat, tasks: &[Task], base: Option<&str>) -> Result<()> {
    let (now, work) = (tx.now, mailbox::work(project, seat)?);
    let tasks: Vec<_> = tasks.iter().filter(|task| !work.holds(task)).cloned().collect();
    let mut past = queue::list_deep(&Folder::Completed.of(&seat.path))?;
    past.retain(|mail| {
        !mail.message.is_merge_only() && mail.message.get("recipient").is_none_or(|name| name == seat.role.as_str())
    });
    past.sort_by_cached_key(|mail| mail.time("completed_at"));
    let batch = (seat.receive == Receive::Batch).then(|| tx.new_batch(&seat.path));
    let mut is_free = work.is_empty();
    let mut covered: Vec<Task> = Vec::new();
    for task in &tasks {
        if let Some(card) = tx.board()?.find_mut(task) {
            card.move_to(seat.role.as_str(), now);
        }
        if covered.iter().any(|known| known.is(task)) {
            continue;
        }
        let last = past.iter().rfind(|mail| mail.message.carries(task));
        let mut message = last.map_or_else(|| fresh(project, seat, task, base), |mail| mail.message.clone());
        let carried: Vec<_> = tasks.iter().filter(|task| message.carries(task)).cloned().collect();
        message.set_tasks(&carried).unset(&["completed_at", "dequeued_at"]);
        covered.extend(carried);
        let dir = match &batch {
            _ if !is_free => Folder::New.of(&seat.path),
            Some(batch) => batch.clone(),
            None => Folder::InProcess.of(&seat.path),
        };
        if is_free {
            message.set("dequeued_at", time::iso(now));
        }
        let reopened = match last {
            Some(mail) => tx.move_as(mail, &dir, &message),
            None => {
                post::stamp(tx, &mut message);
                tx.put(
                    &dir,
                    &queue::file_name(&format!("50_retry_{}", ids::slug(&task.id).replace('-', "_"))),
                    &message,
                )
            }
        };
        last.and_then(Mail::batch).inspect(|old| tx.remove_dir(old));
        tx.open_receipt(&seat.role, &reopened);
        is_free &= batch.is_some();
    }
    let own = tx.role(&seat.role)?;
    (own.closed, own.last_send, own.last_draft, own.audit) = (None, None, None, None);
    Ok(())
}

/// The task as a note, for a role that has no mail to reopen.
pub(super) fn fresh(project: &Project, seat: &Seat, task: &Task, base: Option<&str>) -> Message {
    let text = project.store.task_text(&task.name).unwrap_or_else(|| task.name.clone());
    let priority = project.store.task(task).ok().and_then(|record| record.priority).unwrap_or_default();
    let mut note = post::assignment("(Retry)", &seat.role, priority, task, &text);
    if let Some(base) = base {
        note.set("task_base_commit", base);
    }
    note
}
