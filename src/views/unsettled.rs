//! The work that keeps a project from changing its kind of branches, since only the old kind can carry it to its end.

use std::collections::BTreeSet;

use super::landed::{self, Presence};
use crate::error::Result;
use crate::git::Repo;
use crate::model::ids::CommitId;
use crate::store::mailroom::read::Mailroom;
use crate::text;

/// Each task that is unfinished or waits to land, and each git handoff that is live, in a few words.
pub(super) fn work(mailroom: &Mailroom, trunk: Option<&CommitId>) -> Result<Vec<String>> {
    let store = mailroom.store();
    let cards = store.cards()?;
    let mut found = Vec::new();
    for (task, presence) in cards.iter().zip(landed::presence(&Repo::at(store.root()), trunk, &cards)?) {
        let waits =
            presence == Presence::Absent && task.finished_commit().is_some() && task.record().landed_at.is_none();
        match task.lane() {
            Some(_) => found.push(format!("{} ({})", task.name(), task.whereabouts())),
            None if waits => found.push(format!("{} (waiting to land)", task.name())),
            None => {}
        }
    }

    let mut live = [mailroom.outbox()?, mailroom.held()?, mailroom.failed()?].concat();
    for worker in mailroom.team().workers() {
        let mailbox = mailroom.own_mailbox(worker)?;
        live.extend(mailbox.inbox.into_iter().chain(mailbox.claim.items));
    }
    let unfinished: BTreeSet<_> =
        cards.iter().filter(|task| task.lane().is_some()).map(|task| &task.key().id).collect();
    let mut handoffs = BTreeSet::new();
    for mail in live.iter().filter(|mail| mail.message.handoff().is_some()) {
        if !mail.message.tasks.iter().any(|task| unfinished.contains(&task.id)) {
            let about = mail.message.tasks.first().map_or("a commit", |task| task.name.as_str());
            handoffs.insert(format!("{about} (mail for {})", text::join(&mail.message.to, ", ")));
        }
    }
    found.extend(handoffs);
    Ok(found)
}
