//! `swarmctl sync`: give every role a commit to merge.

use crate::error::{Error, Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, OPERATOR};
use crate::model::mail::Mail;
use crate::model::message::{Origin, Sender};
use crate::ops::{post, transact};
use crate::store::mailroom::moves::Destination;
use crate::text;
use crate::views::project::Project;

/// Queues the commit that `name` names, or else ROOT's HEAD, for each role for which it does not wait already.
pub(crate) fn sync(project: &Project, name: Option<&str>) -> Result<CommitId> {
    let repo = project.repo();
    let name = name.unwrap_or("HEAD");
    let commit = repo.revision(name)?.ok_or_else(|| {
        Error::failed(format!("'{}' names no commit", text::excerpt(name, 80)))
            .hint("`git branch --all` lists the branches; fetch first if it is a remote's.")
    })?;
    tolerate(
        repo.pin(&commit, project.team.roles().map(|role| &role.name)),
        "pin a commit, which delivery tries again",
    );
    let sender = Sender::Operator(Origin::Sync);
    let is_same = |mail: &Mail| mail.message.from == sender && mail.message.commit() == Some(&CommitRef::full(&commit));
    transact::change(project, |tx| {
        let mut is_new = false;
        for worker in project.team.workers() {
            let mailroom = tx.mailroom();
            if !mailroom.on_its_way(&worker.role.name)?.iter().chain(&mailroom.inbox(worker)?).any(is_same) {
                tx.post(Destination::Outbox, post::merge_only(sender.clone(), &worker.role.name, &commit))?;
                is_new = true;
            }
        }
        if is_new {
            tx.log(Event::new(EventKind::Synced, OPERATOR).commit(&commit).detail(name));
        }
        Ok(())
    })?;
    Ok(commit)
}
