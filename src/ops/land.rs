//! Between the swarm and the operator's branch: `land` brings finished work in, and `sync` hands a commit out.

use super::deliver::{self, Courier};
use super::merge::Merger;
use super::merge::trouble::Inbound;
use super::{Sink, change, post};
use crate::error::{Error, Result};
use crate::model::ids::{CommitId, DONE, OPERATOR};
use crate::store::WorktreeLock;
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::text;
use crate::views::tasks::{self, TaskView};
use crate::views::{Project, mailbox, messages};

/// A card that SwarmForge finished has no record, but the last role's handoff is among the sent mail.
fn commit_of(project: &Project, view: &TaskView, past: &[messages::Located]) -> Option<CommitId> {
    let is_last = |name: &str| project.roster.find(name).is_some_and(|seat| project.roster.is_last(&seat.role));
    let sent = past
        .iter()
        .map(|located| &located.mail.message)
        .rfind(|m| m.is_git() && is_last(m.sender()) && m.carries(&view.task()));
    view.commit.clone().or_else(|| project.repo().resolve(sent?.commit()?).ok()?)
}

fn merge(project: &Project, merger: &Merger, view: &TaskView, commit: &CommitId) -> Result<()> {
    let what = format!("{} ({})", view.name, commit.short());
    merger
        .merge(commit.as_str(), &format!("Land {}", view.name))
        .map_err(|trouble| trouble.explain(merger.repo, &what, Inbound::Landing))?;
    let place = merger.repo.branch()?.map(|branch| format!("on {branch}")).unwrap_or_default();
    change(project, |tx| {
        tx.task(&view.task())?.landed_at = Some(tx.now);
        tx.log(Event::new("landed", OPERATOR).tasks([&view.task()]).commit(commit).detail(place));
        Ok(())
    })
}

/// Merges one finished task, or all of them, into ROOT's branch. Reports each through `say`, and never pushes.
pub(crate) fn land(project: &Project, name: Option<&str>, say: Sink, sink: Sink) -> Result<()> {
    // The last handoff finishes its card on delivery, and with no daemon that may not have happened yet.
    deliver::pass(project, Courier::Operator)?;
    let (repo, lock, board) = (project.repo(), WorktreeLock::take(project.root())?, project.store.whole_board()?);
    let named = name.map(|name| tasks::find(&board, name)).transpose()?;
    if let Some(card) = named.as_ref().filter(|card| !card.is_done()) {
        return Err(Error::refused(format!("{} is not finished: it is with {}", card.task.name, card.lane))
            .hint("`swarmctl status` shows what it waits for."));
    }
    let (mut finished, unfinished): (Vec<_>, Vec<_>) =
        tasks::views(project, &board, usize::MAX)?.into_iter().partition(|view| view.lane == DONE);
    let merger = Merger { repo: &repo, state: Some((&project.store, &lock)), role: None, sink };
    // Merged by hand, or by a run that was killed: then git may not have cleared up after the merge either.
    for (view, commit) in
        finished.iter().filter(|view| view.landed).filter_map(|view| Some((view, view.commit.as_ref()?)))
    {
        if project.store.task(&view.task())?.landed_at.is_none() {
            merge(project, &merger, view, commit)?;
        }
    }
    finished.retain(|view| !view.landed && named.as_ref().is_none_or(|card| card.task.id == view.id));
    finished.sort_by_key(|view| view.updated);
    let past = if finished.iter().any(|view| view.commit.is_none()) {
        messages::past(project, usize::MAX)?
    } else {
        Vec::new()
    };
    let due: Vec<_> = finished.iter().filter_map(|view| Some((view, commit_of(project, view, &past)?))).collect();
    if due.is_empty() {
        match (&named, finished.first()) {
            (Some(card), Some(_)) => {
                return Err(Error::failed(format!("no commit is recorded for {}", card.task.name)).hint(format!(
                    "Merge the master's branch yourself: git merge {}",
                    project.roster.master().branch()
                )));
            }
            (Some(card), None) => say(&format!("{} has landed already.", card.task.name)),
            (None, _) => say("Nothing to land: no finished task is missing from this branch."),
        }
        return Ok(());
    }
    let branch = repo.branch()?.ok_or_else(|| {
        Error::refused("the main checkout is on no branch")
            .hint(format!("Run `git -C {} switch BRANCH`, then `swarmctl land`.", project.root().display()))
    })?;

    for (view, commit) in due {
        let before = repo.require_head()?;
        merge(project, &merger, view, &commit)?;
        say(&format!("Landed {} ({}) on {branch}.", view.name, commit.short()));
        let arrived = repo.commits_between(&[commit], &[before])?;
        for other in &unfinished {
            let record = project.store.task(&other.task())?;
            if record
                .work
                .iter()
                .chain(record.commits.iter().map(|made| &made.commit))
                .any(|work| arrived.contains(work))
            {
                say(&format!("  It brought along work on {}, which is unfinished (with {}).", other.name, other.lane));
            }
        }
    }
    Ok(())
}

/// Gives every role a commit to merge, unless that already waits for it: `name`, or else ROOT's HEAD.
pub(crate) fn sync(project: &Project, name: Option<&str>) -> Result<CommitId> {
    let (repo, name) = (project.repo(), name.unwrap_or("HEAD"));
    let commit = repo.revision(name)?.ok_or_else(|| {
        Error::failed(format!("'{}' names no commit", text::excerpt(name, 80)))
            .hint("`git branch --all` lists the branches; fetch first if it is a remote's.")
    })?;
    let _ = repo.pin(&commit, project.roster.seats().iter().map(|seat| &seat.role));
    change(project, |tx| {
        let (outbox, mut is_new) = (mailbox::outbox(project)?, false);
        for seat in project.roster.seats() {
            let item = post::merge_only("(Sync)", &seat.role, &commit);
            let coming = outbox.iter().filter(|mail| mailbox::is_on_its_way(project, seat, mail));
            if !coming.chain(&mailbox::inbox(project, seat)?).any(|mail| mail.message.body == item.body) {
                post::post(tx, project, Folder::Outbox, item);
                is_new = true;
            }
        }
        if is_new {
            tx.log(Event::new("synced", OPERATOR).commit(&commit).detail(name));
        }
        Ok(commit)
    })
}
