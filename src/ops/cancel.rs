//! `swarmctl task cancel`: take a card off the board and its mail out of the queues, and lose no work.

use super::{Sink, begin, change, checkpoint, merge, tasks, withdraw};
use crate::error::{Error, Result};
use crate::format::roster::Seat;
use crate::git::Repo;
use crate::model::ids::{self, CommitId, OPERATOR, Task};
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::{TaskRecord, WorktreeLock};
use crate::text;
use crate::views::messages::{self, Located};
use crate::views::snapshot::Snapshot;
use crate::views::{self, Project};

fn mail_of(snapshot: &Snapshot, task: &Task) -> Vec<Located> {
    messages::live(snapshot).into_iter().filter(|located| located.mail.message.carries(task)).collect()
}

/// Returns what was done, and what is left for the operator, a line each.
pub(crate) fn cancel(project: &Project, name: &str, sink: Sink) -> Result<Vec<String>> {
    let snapshot = begin(project).and_then(|_locked| Snapshot::under_lock(project))?;
    let carried = messages::live(&snapshot)
        .iter()
        .flat_map(|located| located.mail.message.tasks())
        .find(|task| task.answers_to(name));
    let task = match views::tasks::find(&project.store.whole_board()?, name) {
        Ok(card) if card.is_done() => {
            return Err(Error::refused(format!("{} is finished, so there is nothing to cancel", card.task.name))
                .hint("To undo it, give the team a task that reverts it: swarmctl task new NAME --text \"...\""));
        }
        Ok(card) => card.task,
        Err(unknown) => carried.ok_or(unknown)?,
    };
    // Whoever has worked on it last: the role that claimed it, or the sender of its held handoff.
    let worker = |located: &Located| match located.folder {
        Folder::InProcess if !located.mail.message.is_merge_only() => project.roster.find(located.holder.as_deref()?),
        Folder::Held => project.roster.find(located.mail.message.sender()),
        _ => None,
    };
    let mail = mail_of(&snapshot, &task);
    let workers: Vec<_> = mail.iter().filter_map(|located| Some((worker(located)?, located))).collect();
    let mut lines = vec![format!("Cancelled {}.", task.name)];
    for (seat, _) in &workers {
        match checkpoint::create(project, Some(seat), &format!("before cancelling {}", task.name)) {
            Ok(saved) => lines.push(format!("The worktree of {} is saved as {saved}", seat.role)),
            Err(error) => lines.push(format!(
                "The worktree of {} could not be saved, and stays as it is: {}",
                seat.role,
                error.message()
            )),
        }
    }
    let mut record = project.store.task(&task)?;
    for (seat, located) in workers.iter().filter(|(seat, _)| Repo::at(&seat.path).checkout().is_ok()) {
        match located.folder {
            // If this fails its commits would travel with the next handoff, so the cancel must fail too.
            Folder::Held => lines.extend(rewind(project, seat, located, &task, &mut record)?),
            _ => drop(withdraw::note_commits(project, seat, &task, &mut record)),
        }
    }
    lines.extend(project.roster.seats().iter().filter_map(|seat| withdraw::left_behind(seat, &record)));

    // The card goes last, so that a cancel that is cut short can be repeated by name.
    change(project, |tx| {
        let mail = mail_of(&Snapshot::under_lock(project)?, &task);
        withdraw::task(tx, project, &task, &mail, "the operator cancelled this task", sink)?;
        tasks::forget(tx, project, &task)?;
        for key in [&task, &Task::named(&task.name)] {
            tx.task(key)?.cancelled_at = Some(tx.now);
        }
        tx.log(Event::new("cancelled", OPERATOR).tasks([&task]));
        tx.remove_card(&task)
    })?;
    for seat in mail
        .iter()
        .filter(|located| located.folder == Folder::InProcess)
        .filter_map(|l| project.roster.find(l.holder.as_deref()?))
    {
        merge::give_up_if_orphaned(project, seat, sink);
    }
    Ok(lines)
}

/// Takes a held handoff's commits off its sender's branch where that is plainly safe, and otherwise notes them.
fn rewind(
    project: &Project,
    seat: &Seat,
    held: &Located,
    task: &Task,
    record: &mut TaskRecord,
) -> Result<Option<String>> {
    let (repo, message) = (Repo::at(&seat.path), &held.mail.message);
    let resolve = |name: Option<&str>| name.map(|name| repo.resolve(name)).transpose().map(Option::flatten);
    let head = repo.require_head()?;
    let tip = resolve(message.commit())?.unwrap_or(head.clone());
    let base = resolve(message.get("task_base_commit"))?.or(repo.first_parent(&tip)?);
    let (Some(base), true) = (base, repo.is_ancestor(&tip, &head)?) else { return Ok(None) };
    let range = repo.commits_between(std::slice::from_ref(&tip), std::slice::from_ref(&base))?;
    // What came in as mail is not the sender's, though a fast-forward makes it look so.
    let state = project.store.state()?;
    let inbound =
        state.role(&seat.role).settled.iter().filter(|commit| record.work.last() != Some(commit) && **commit != tip);
    let others = state.roles.iter().filter(|(role, _)| **role != seat.role).flat_map(|(_, other)| &other.settled);
    let is_senders = |id: &CommitId| project.store.made(id).is_some_and(|made| made.by == seat.role.as_str());
    let hidden: Vec<_> = inbound.chain(others).filter(|id| !is_senders(id)).chain([&base]).cloned().collect();
    let mut own = Vec::new();
    for id in repo.commits_between(std::slice::from_ref(&tip), &hidden)? {
        if project.store.made(&id).is_none_or(|made| made.by == seat.role.as_str())
            && repo.commit(&id)?.parents.len() == 1
        {
            own.push(id);
        }
    }
    let is_shared = message.tasks().len() > 1;
    record.add_commits(&seat.role, &own, is_shared);
    if own.is_empty() || own != range || is_shared {
        return Ok(None);
    }
    let _lock = WorktreeLock::take(&seat.path)?;
    let is_idle = views::mailbox::work(project, seat)?.is_empty()
        && repo.require_head()? == tip
        && repo.is_ancestor(&base, &tip)?
        // An approval may have come in between.
        && held.mail.path.exists();
    if !is_idle || !repo.modified()?.is_empty() || repo.unpushed(&own, std::slice::from_ref(&base))?.len() < own.len() {
        return Ok(None);
    }
    let saved = repo.keep(&format!("withdrawn/{}/{tip}", ids::slug(&task.name)), &tip)?;
    repo.rewind(&base)?;
    Ok(Some(format!("Took {} off the branch of {}, saved as {saved}", text::count(own.len(), "commit"), seat.role)))
}
